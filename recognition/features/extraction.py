"""From observations to named blocks of features: one block for each view and each kind of numbers.

`describe` draws the images and computes the numbers, and needs no torch, so workers run it. `Extractor.embed`
then shows the images to the network.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recognition.features.evidence import Evidence, weigh
from recognition.features.family_images import FAMILY_VIEWS
from recognition.features.images import VIEWS, draw
from recognition.features.measures import measures
from recognition.features.statistics import cumulants, statistics
from recognition.features.traces import Traces
from recognition.settings import OWN_BLOCK, RecognizerSettings
from recognition.weights import WIDTHS, Weights
from signals.errors import require
from signals.modulations import CONSTELLATIONS, Modulation
from signals.observation import Observation

Features = dict[str, np.ndarray]
"""float32 `(frames, features)` under each block's name."""
OwnExtractor = Callable[[Sequence[Observation]], np.ndarray]
"""A user's function from observations to features `(frames, features)`."""
Network = Callable[[np.ndarray], np.ndarray]
"""From images to features, as `ResNet.features`."""

_BATCH = 32  # frames, whose tables of evidence stay in the CPU's cache


def known_constellations(classes: Sequence[str]) -> dict[str, Modulation]:
    """The constellations to weigh the evidence for: the classes, if each is one, and otherwise all."""
    names = classes if set(classes) <= set(CONSTELLATIONS) else CONSTELLATIONS
    return {name: CONSTELLATIONS[name] for name in names}


def describe(
    blocks: Sequence[str], constellations: Mapping[str, Modulation], observations: Sequence[Observation]
) -> dict[str, np.ndarray]:
    """Each of `blocks` that is ours: numbers as float32, and views as uint8 `(frames, 3, height, width)`."""
    batches = (
        _Batch(observations[start : start + _BATCH], list(constellations.values()))
        for start in range(0, len(observations), _BATCH)
    )
    return join({name: batch.block(name) for name in blocks if name != OWN_BLOCK} for batch in batches)


@dataclass(frozen=True)
class _Batch:
    """Frames, with the work that several blocks share."""

    frames: Sequence[Observation]
    constellations: list[Modulation]

    def block(self, name: str) -> np.ndarray:
        if name in VIEWS:
            return draw(name, self.frames)
        if name in FAMILY_VIEWS:
            return np.array([FAMILY_VIEWS[name](traces) for traces in self.traces])
        if name == "measures":
            fits = (self.evidence.fit(row, frame.symbols) for row, frame in enumerate(self.frames))
            return np.array(list(map(measures, self.frames, self.traces, fits)))
        if name == "statistics":
            return statistics(self.frames, self.evidence).astype(np.float32)
        # The receiver has undone any stagger, which the cumulants of a plain receiver would have shown.
        return np.array([[*np.arcsinh(cumulants(f)), f["staggered"]] for f in self.frames], np.float32)

    @cached_property
    def evidence(self) -> Evidence:
        return weigh(self.frames, self.constellations)

    @cached_property
    def traces(self) -> list[Traces]:
        require(
            all(len(frame.baseband) for frame in self.frames),
            "the recogniser reads each frame's baseband, which these frames lack; generate them again, "
            "with a class that is no constellation among them",
        )
        return [Traces.of(frame.baseband) for frame in self.frames]


@dataclass(frozen=True)
class Extractor:
    """Computes the blocks of one recogniser. Torch is loaded when the first view is asked for."""

    settings: RecognizerSettings
    constellations: Mapping[str, Modulation]
    weights: Weights
    device: str = "auto"
    own: OwnExtractor | None = None
    network: Network | None = None  # by default the ResNet of `weights`, in this process

    def __call__(self, observations: Sequence[Observation]) -> Features:
        features = self.embed(describe(self.settings.blocks, self.constellations, observations))
        return features | ({OWN_BLOCK: own_features(self.own, observations)} if self.own else {})

    def embed(self, described: Mapping[str, np.ndarray]) -> Features:
        """What `describe` gave, with the network's features in place of the images."""
        first, last = self.settings.stages
        columns = slice(sum(WIDTHS[: first - 1]), sum(WIDTHS[:last]))
        return {
            name: (self.network or self._resnet)(block)[:, columns] if name in self.settings.views else block
            for name, block in described.items()
        }

    @cached_property
    def _resnet(self) -> Network:
        from recognition.resnet import ResNet

        return ResNet(self.weights, self.device).features


def own_features(extractor: OwnExtractor, observations: Sequence[Observation]) -> np.ndarray:
    """What a user's `extractor` gives, checked."""
    features = np.asarray(extractor(observations))
    require(
        features.dtype.kind in "biuf" and features.ndim == 2 and len(features) == len(observations),
        f"recognizer.extractor gave {features.dtype} {features.shape} for {len(observations)} observations; "
        "return real numbers, (frames, features)",
    )
    require(
        features.size and np.isfinite(features).all(), "recognizer.extractor gave no, or not finite, numbers"
    )
    return features.astype(np.float32)


def join(parts: Iterable[Features]) -> Features:
    """The frames of all `parts`, in order."""
    parts = list(parts)
    return {block: np.concatenate([part[block] for part in parts]) for block in parts[0]}
