"""Training a recogniser: it learns from the training split and chooses on the validation split."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from recognition.classifiers.novelty import fit_novelty
from recognition.classifiers.perceptron import Perceptron
from recognition.classifiers.svm import Examples, Svm, fit_svm, log_loss
from recognition.features.extraction import Extractor, Features, OwnExtractor, join, known_constellations
from recognition.features.images import draw
from recognition.model import Projection, Recognizer, project
from recognition.settings import RECOGNIZERS, RecognizerSettings
from recognition.weights import Weights, first_stages, load_weights
from signals.dataset import Dataset
from signals.errors import require
from signals.observation import Observation
from signals.storage.user_code import object_name

CHUNK_FRAMES = 512
_LEAST_GAIN = 0.97
"""A later candidate in `components` is kept only if it cuts the validation loss to this share."""


def train(
    path: str | Path,
    settings: RecognizerSettings = RECOGNIZERS["fused"],
    seed: int = 0,
    device: str = "auto",
    extractor: OwnExtractor | None = None,
) -> Recognizer:
    """Train on the data set at `path`. Only fine-tuning draws on `seed`.

    `extractor` is your own function from observations to features `(frames, features)`, which the SVM gets
    beside those that `settings` names.
    """
    require(isinstance(settings, RecognizerSettings), "settings is no recogniser; give RECOGNIZERS[name]")
    if extractor is None:
        extractor = settings.own_extractor()
    else:
        require(callable(extractor), "extractor is no function; give one that takes a list of observations")
        settings = replace(settings, extractor=object_name(extractor))
    frames = Dataset(path, split=("train", "validation"))
    require_splits(frames, ("train", "validation"))
    settings = settings.spelled_out(frames.has_baseband)
    weights = pretrained(settings)
    if settings.finetune_steps:
        from recognition.finetune import best_weights

        states = finetuning(path, settings, seed, device)
        weights = best_weights(deque(states, maxlen=1)[0])
    extract = Extractor(settings, known_constellations(frames.classes), weights, device, extractor)
    features = join(map(extract, chunks(frames)))
    return replace(fit_dataset(settings, features, frames, weights), device=device, extractor=extractor)


def chunks(frames: Dataset, progress: Callable[[range], Iterable[int]] = iter) -> Iterator[list[Observation]]:
    """The observations, a few hundred at a time."""
    return (
        frames.observations(start, start + CHUNK_FRAMES)
        for start in progress(range(0, len(frames), CHUNK_FRAMES))
    )


def require_splits(frames: Dataset, splits: Sequence[str]) -> None:
    """Refuse a data set with fewer than two classes, or a class that is missing from one of `splits`."""
    require(len(frames.classes) > 1, f"{frames.path} has one class; a recogniser needs at least two")
    for split in splits:
        counts = np.bincount(frames.label[frames.split == split], minlength=len(frames.classes))
        fewest = frames.classes[counts.argmin()]
        require(counts.all(), f"{frames.path} has no {split} frame of {fewest!r}; add recordings of it")


def pretrained(settings: RecognizerSettings) -> Weights:
    """The stages of pretrained ResNet18 that `settings` uses."""
    return first_stages(load_weights(settings.weights), settings.stages[1]) if settings.views else {}


def finetuning(
    path: str | Path,
    settings: RecognizerSettings,
    seed: int,
    device: str,
    state: dict[str, np.ndarray] | None = None,
) -> Iterator[dict[str, np.ndarray]]:
    """The states of `recognition.finetune.finetune` on the data set at `path`."""
    from recognition.finetune import finetune

    def examples(split: str) -> tuple[np.ndarray, np.ndarray]:
        frames = Dataset(path, split=split)
        return np.concatenate([draw(settings.views[0], chunk) for chunk in chunks(frames)]), frames.label

    start, steps = pretrained(settings), settings.finetune_steps
    return finetune(start, examples("train"), examples("validation"), seed, steps, device=device, state=state)


def fit_dataset(
    settings: RecognizerSettings, features: Features, frames: Dataset, weights: Weights
) -> Recognizer:
    """`fit` to the `features` of a data set's `frames`. The model remembers which it learned from."""
    model = fit(settings, features, frames.label, frames.split, frames.classes, weights)
    return replace(model, learned=np.unique(frames.identity[frames.split != "test"]), source=frames.settings)


def fit(
    settings: RecognizerSettings,
    features: Features,
    labels: np.ndarray,
    split: np.ndarray,
    classes: Sequence[str],
    weights: Weights,
    fit_classifier: Callable[[Examples, Examples, int], Svm | Perceptron] = fit_svm,
) -> Recognizer:
    """Fit the projections and the classifier to computed features. `split` names each frame's split."""
    training, validation = (
        ({block: x[split == name] for block, x in features.items()}, labels[split == name])
        for name in ("train", "validation")
    )
    whole = {block: _projection(training[0][block], block in settings.views) for block in settings.blocks}
    best_loss = np.inf
    for counts in settings.components:
        kept = dict(zip(settings.views, counts, strict=True))
        projections = {
            block: Projection(p.mean, p.matrix[:, : kept.get(block)]) for block, p in whole.items()
        }
        seen, held = ((project(x, projections), y) for x, y in (training, validation))
        classifier = fit_classifier(seen, held, len(classes))
        loss = log_loss(classifier.log_probabilities(held[0]), held[1])
        if loss < _LEAST_GAIN * best_loss:
            best_loss, best = loss, (projections, classifier, fit_novelty(seen, held, len(classes)))
    return Recognizer(settings, tuple(classes), known_constellations(classes), weights, *best)


def _projection(x: np.ndarray, principal: bool) -> Projection:
    """Standardise, and for a view turn to principal components, whitened halfway."""
    mean, spread = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float)
    scale = 1 / (spread + 0.01 * spread.mean() + 1e-9)
    if not principal:
        return Projection(mean, np.diag(scale))
    standard = (x - mean) * scale
    variances, directions = np.linalg.eigh(standard.T @ standard / len(x))
    return Projection(mean, (scale[:, None] * directions / np.maximum(variances, 1e-3) ** 0.25)[:, ::-1])
