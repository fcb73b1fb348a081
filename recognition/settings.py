"""What a recogniser is made of. The default is `recognizer=fused`; `RECOGNIZERS` holds every named one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from signals.errors import check_fields, require, require_choice, require_range
from signals.storage.user_code import load_object

NOISE, UNKNOWN = "noise", "unknown"
"""The two answers that any model can give for a recording, beside its classes."""
NRZ = "NRZ"

VIEW_NAMES = ("plain_spectrum", "both_spectra", "small_spectra", "higher_order", "side_by_side")
FAMILY_VIEW_NAMES = ("spectrograms", "trajectories")
NUMBER_NAMES = ("statistics", "cumulants", "measures")
OWN_BLOCK = "own"
"""The block that `RecognizerSettings.extractor` gives."""
NAMES = ("paper", "spectra", "traditional", "resnet", "finetuned", "statistics", "fused")

_FAMILY_COMPONENTS = 32


@dataclass(frozen=True)
class RecognizerSettings:
    """Features into a support vector machine.

    Attributes:
        name: The label in results.
        views: The images that ResNet18 is shown, from `VIEW_NAMES` and `FAMILY_VIEW_NAMES`.
        stages: The first and last of ResNet18's four stages whose pooled outputs are the features.
        components: Candidates, of which validation keeps one: how many principal components of each view.
        numbers: Features that need no network: `statistics`, `cumulants` or `measures`.
        families: Where the classes are not all constellations, add what tells families apart:
            `FAMILY_VIEW_NAMES` if there are views, and `measures` if there are numbers.
        extractor: `module:function` of your own features, from observations to `(frames, features)`.
        finetune_steps: Updates of the network on the training split, before the SVM; 0 leaves it frozen.
        weights: A local safetensors file of ResNet18, in place of the download.
        compare: Other recognisers to train and score on the same frames.
    """

    name: str = "fused"
    views: tuple[str, ...] = ("small_spectra", "higher_order")
    stages: tuple[int, int] = (1, 2)
    components: tuple[tuple[int, ...], ...] = ((2, 2), (48, 48))
    numbers: tuple[str, ...] = ("statistics",)
    families: bool = True
    extractor: str | None = None
    finetune_steps: int = 0
    weights: str | None = None
    compare: tuple[str, ...] = ("resnet", "traditional")

    def __post_init__(self) -> None:
        check_fields(self, "recognizer")
        all_views = VIEW_NAMES + FAMILY_VIEW_NAMES
        for key, choices in (("views", all_views), ("numbers", NUMBER_NAMES), ("compare", NAMES)):
            for value in getattr(self, key):
                require_choice(f"recognizer.{key}", value, choices)
        require(self.blocks, "recognizer.views and recognizer.numbers are both empty; name a feature")
        require(
            len(set(self.blocks)) == len(self.blocks), "the recognizer names a feature twice; name each once"
        )
        require(
            1 <= self.stages[0] <= self.stages[1] <= 4,
            f"recognizer.stages is {list(self.stages)}; give [first,last], from 1 to 4",
        )
        require(
            self.components and all(len(counts) == len(self.views) for counts in self.components),
            f"recognizer.components must list candidates of {len(self.views)} counts, one for each view",
        )
        for counts in self.components:
            for count in counts:
                require_range("recognizer.components", count, 1, 960)
        require_range("recognizer.finetune_steps", self.finetune_steps, 0, 10**6)
        require(
            not self.finetune_steps or (len(self.views) == 1 and self.views[0] in VIEW_NAMES),
            "recognizer.finetune_steps needs one view of spectra or symbols; see recognizer=finetuned",
        )

    @property
    def blocks(self) -> tuple[str, ...]:
        """The names of all the features."""
        return self.views + self.numbers + ((OWN_BLOCK,) if self.extractor else ())

    @property
    def reads_baseband(self) -> bool:
        """Whether it names a block that is made from `Observation.baseband`."""
        return not {*FAMILY_VIEW_NAMES, "measures"}.isdisjoint(self.blocks)

    def own_extractor(self) -> Callable[..., Any] | None:
        """Import the function that `extractor` names. The settings must be the user's, and not a file's."""
        if not self.extractor:
            return None
        function = load_object("recognizer.extractor", self.extractor)
        require(callable(function), f"recognizer.extractor is {self.extractor}, which is no function")
        return function

    def spelled_out(self, has_baseband: bool) -> "RecognizerSettings":
        """With what `families` adds named among the views and numbers, if the frames have a baseband."""
        adds = self.families and has_baseband
        adds_views = adds and self.views and not self.finetune_steps
        views = tuple(name for name in FAMILY_VIEW_NAMES if adds_views and name not in self.views)
        numbers = ("measures",) if adds and self.numbers and "measures" not in self.numbers else ()
        return replace(
            self,
            views=self.views + views,
            components=tuple(counts + (_FAMILY_COMPONENTS,) * len(views) for counts in self.components),
            numbers=self.numbers + numbers,
            families=False,
        )


_FUSED = RecognizerSettings()
_RESNET = replace(
    _FUSED, name="resnet", components=((24, 192), (24, 64)), numbers=(), compare=("traditional",)
)
_PAPER = replace(
    _RESNET,
    name="paper",
    views=("plain_spectrum",),
    stages=(4, 4),
    components=((64,), (256,)),
    families=False,
)
_STATISTICS = replace(_FUSED, name="statistics", views=(), components=((),), compare=("traditional",))

RECOGNIZERS: dict[str, RecognizerSettings] = {
    settings.name: settings
    for settings in (
        _PAPER,
        replace(_PAPER, name="spectra", views=("both_spectra",), stages=(1, 4)),
        replace(_STATISTICS, name="traditional", numbers=("cumulants",), families=False, compare=()),
        _RESNET,
        replace(_PAPER, name="finetuned", views=("side_by_side",), stages=(1, 2), finetune_steps=1200),
        _STATISTICS,
        _FUSED,
    )
}
