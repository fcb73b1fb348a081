"""The recognition rate eta with its uncertainty, the confusion matrix, and how honest the confidence is."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from recognition.ceiling import ceiling_by_snr
from recognition.model import Recognizer
from recognition.training import chunks
from signals.dataset import Dataset
from signals.errors import require

_Z_95 = 1.959964
_CONFIDENCE_BINS = 15


def evaluate(
    model: Recognizer, frames: Dataset, progress: Callable[[range], Iterable[int]] = iter
) -> dict[str, Any]:
    """Score `model` on `frames`, usually `Dataset(path, split="test")`; see `score`."""
    require(len(frames), f"{frames.path} has no frame to score; add test frames")
    require_classes(model.classes, frames.classes)
    probabilities = np.concatenate([model.probabilities(chunk) for chunk in chunks(frames, progress)])
    return score(probabilities, model.classes, frames)


def require_classes(known: Sequence[str], classes: Sequence[str]) -> None:
    """Refuse frames of a class that a model does not know."""
    for name in classes:
        require(name in known, f"the data set has the class {name!r}, which the model lacks; train on it")


def score(probabilities: np.ndarray, classes: Sequence[str], frames: Dataset) -> dict[str, Any]:
    """What `recognition.json` holds, from the probabilities `(frames, classes)`.

    `eta` and `confusion` are at the SNR nearest to 0 dB, or over all frames where the SNRs are unknown.
    """
    labels = np.array([classes.index(name) for name in frames.classes])[frames.label]
    answers, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right = answers == labels
    snrs = np.unique(frames.snr_db[np.isfinite(frames.snr_db)])
    nearest = snrs[np.abs(snrs).argmin()] if len(snrs) else None
    chosen = np.ones(len(frames), bool) if nearest is None else frames.snr_db == nearest
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (labels[chosen], answers[chosen]), 1)
    by_snr = {_key(snr): right[frames.snr_db == snr] for snr in snrs}
    signals = frames.signal_settings
    ceiling = ceiling_by_snr(signals) if signals and signals.classes == frames.classes else {}
    return {
        "classes": list(classes),
        "test_frames": len(frames),
        "eta": float(right[chosen].mean()),
        "eta_interval": wilson_interval(right[chosen]),
        "eta_snr_db": None if nearest is None else float(nearest),
        "eta_by_snr": {key: float(hits.mean()) for key, hits in by_snr.items()},
        "interval_by_snr": {key: wilson_interval(hits) for key, hits in by_snr.items()},
        "ceiling_by_snr": {_key(snr): value for snr, value in ceiling.items() if _key(snr) in by_snr},
        "es_n0_offset_db": float(10 * np.log10(signals.mean_samples_per_symbol)) if signals else None,
        "confusion": confusion.tolist(),
        "calibration_error": calibration_error(confidence, right),
        "brier": float(np.mean((confidence - right) ** 2)),
        "brier_constant": float(right.var()),
    }


def wilson_interval(right: np.ndarray) -> list[float]:
    """The 95% interval of a rate (Wilson, 1927), from a boolean for each trial."""
    rate, pull = right.mean(), _Z_95**2 / len(right)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.clip((rate + pull / 2 + np.array([-half, half])) / (1 + pull), 0, 1).tolist()


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, over 15 equal bins."""
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _key(snr_db: float) -> str:
    return f"{snr_db + 0.0:g}"
