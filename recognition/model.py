"""A trained recogniser."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recognition.classifiers.novelty import Novelty
from recognition.classifiers.perceptron import Perceptron
from recognition.classifiers.svm import Svm
from recognition.features.extraction import Extractor, Features, Network, OwnExtractor
from recognition.model_file import NETWORK, load_groups, save_groups
from recognition.settings import RecognizerSettings
from recognition.weights import Weights, check_weights
from signals.errors import CyclopathError, require
from signals.modulations import CONSTELLATIONS, Modulation
from signals.observation import Observation


class Projection(NamedTuple):
    """`(x - mean) @ matrix` takes a block of features to the classifier's inputs."""

    mean: np.ndarray
    matrix: np.ndarray


@dataclass(frozen=True, eq=False)
class Recognizer:
    """Everything that turns an `Observation` into class probabilities.

    A model of format version 1 has no `novelty`, `learned` or `source`.

    Attributes:
        constellations: Those whose evidence the statistics hold.
        weights: The stages of ResNet18 that are used, so that a saved model needs no other file.
        learned: The `Dataset.identity` of what it was trained and validated on, and is never scored on.
        source: The `Dataset.settings` of that data set.
        device: Where the network runs. It is not saved.
        extractor: The function of `settings.extractor`. It is not saved, since a file never causes an import.
        network: Stands for the network of `weights`, where that runs in another process. It is not saved.
    """

    settings: RecognizerSettings
    classes: tuple[str, ...]
    constellations: Mapping[str, Modulation]
    weights: Weights
    projections: dict[str, Projection]
    classifier: Svm | Perceptron
    novelty: Novelty | None = None
    learned: np.ndarray | None = field(default=None, repr=False)
    source: Mapping[str, Any] | None = None
    device: str = "auto"
    extractor: OwnExtractor | None = None
    network: Network | None = None

    def probabilities(self, observations: Sequence[Observation]) -> np.ndarray:
        """Calibrated probabilities `(frames, classes)`."""
        return self.decide(self.features(observations))

    def predict(self, observations: Sequence[Observation]) -> list[str]:
        """The likeliest class of each frame."""
        return [self.classes[index] for index in self.probabilities(observations).argmax(axis=1)]

    def features(self, observations: Sequence[Observation]) -> Features:
        """The blocks of features that `decide` takes."""
        require(
            isinstance(observations, Sequence)
            and observations
            and all(isinstance(frame, Observation) for frame in observations),
            "a recogniser takes a list of observations; make each with signals.observe(samples)",
        )
        require(
            self.extractor or not self.settings.extractor,
            f"the model was trained with the extractor {self.settings.extractor!r}, which no file holds; "
            "name it again, as recognizer.extractor=module:function or load(path, extractor=...)",
        )
        return self._extractor(observations)

    def decide(self, features: Features) -> np.ndarray:
        """`probabilities`, from features that are already computed."""
        return np.exp(self.classifier.log_probabilities(project(features, self.projections)))

    def is_unlike(self, features: Features) -> np.ndarray:
        """Whether each frame is unlike all that the model saw of each class, `(frames, classes)`."""
        x = project(features, self.projections)
        return self.novelty.distances(x) > 1 if self.novelty else np.zeros((len(x), len(self.classes)), bool)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file."""
        groups: dict[str, Mapping[str, np.ndarray]] = {
            NETWORK: self.weights,
            "svm" if isinstance(self.classifier, Svm) else "perceptron": vars(self.classifier),
            "novelty": vars(self.novelty) if self.novelty else {},
            "constellation": {
                name: np.stack([c.shape.real, c.shape.imag]).astype(float)
                for name, c in self.constellations.items()
            },
            "data": {} if self.learned is None else {"learned": self.learned},
            **{block: projection._asdict() for block, projection in self.projections.items()},
        }
        info = {
            "settings": asdict(replace(self.settings, weights=None, compare=())),
            "classes": self.classes,
            "constellations": {
                name: {"staggered": c.staggered, "keyed": c.keyed, "rotation_rad": c.rotation_rad}
                for name, c in self.constellations.items()
            },
            "source": self.source,
        }
        save_groups(path, groups, info)

    @classmethod
    def load(
        cls, path: str | Path, device: str = "auto", extractor: OwnExtractor | None = None
    ) -> "Recognizer":
        """Read what `save` wrote. A model that was trained with your own `extractor` needs it again."""
        groups, info = load_groups(path)
        try:
            settings = RecognizerSettings(**{"families": False, **info["settings"]})
            model = cls(
                settings,
                tuple(info["classes"]),
                _stored_constellations(info, groups["constellation"], path),
                groups[NETWORK],
                {block: Projection(**groups[block]) for block in settings.blocks},
                Svm(**groups["svm"]) if groups["svm"] else Perceptron(**groups["perceptron"]),
                Novelty(**groups["novelty"]) if groups["novelty"] else None,
                groups["data"].get("learned"),
                info.get("source"),
                device,
                extractor,
            )
        except (AttributeError, KeyError, TypeError) as error:
            raise CyclopathError(f"{path} lacks a part of a recogniser; train and save it again") from error
        require(settings.extractor or not extractor, f"{path} was trained without an extractor; leave it out")
        if settings.views:
            check_weights(model.weights, path)
        return model

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(
            self.settings, self.constellations, self.weights, self.device, self.extractor, self.network
        )


def project(features: Features, projections: dict[str, Projection]) -> np.ndarray:
    """The classifier's inputs `(frames, inputs)`."""
    for block, (mean, _) in projections.items():
        width = features[block].shape[1]
        require(width == len(mean), f"the model learned from {len(mean)} {block} features, and got {width}")
    return np.hstack([(features[block] - mean) @ matrix for block, (mean, matrix) in projections.items()])


def _stored_constellations(
    info: Mapping[str, Any], points: Mapping[str, np.ndarray], path: str | Path
) -> dict[str, Modulation]:
    if "modulations" not in info:
        kinds = info["constellations"]
        return {name: Modulation(points[name].T @ [1, 1j], **kind) for name, kind in kinds.items()}
    for name in info["modulations"]:  # version 1 stored the names alone
        require(name in CONSTELLATIONS, f"{path} was trained with {name}; add it to signals/modulations.py")
    return {name: CONSTELLATIONS[name] for name in info["modulations"]}
