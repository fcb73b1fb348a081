"""The model for recordings: simulated captures, through the same front end as users' files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recognition.captures.habits import HABITS
from recognition.captures.recipe import Shard
from recognition.captures.simulation import simulate_capture
from recognition.classifiers.perceptron import fit_perceptron
from recognition.features.extraction import Features, describe
from recognition.model import Recognizer
from recognition.settings import UNKNOWN, RecognizerSettings
from recognition.training import fit, pretrained
from signals.bursts import Segment, find_segments
from signals.modulations import CONSTELLATIONS
from signals.observation import observe
from signals.recordings import open_recording

LABEL = "label"
"""The block that holds each example's index in `HABITS`."""

_SHARD_CLASSES = [name for name, habits in HABITS.items() for _ in range(habits.share)]
_VALIDATION_EVERY = 10  # shards
_LEAST_OVERLAP = 0.5  # of a segment with the signal, for it to take the signal's label


def draw_segment(name: str, rng: np.random.Generator) -> Segment:
    """A segment of the strongest signal in a capture of this class, in which the front end finds it."""
    while True:
        capture = simulate_capture(name, rng)
        for segment in find_segments(open_recording(capture.samples), limit=1).segments:
            shared = min(segment.stop, capture.on.stop) - max(segment.start, capture.on.start)
            if shared >= _LEAST_OVERLAP * min(segment.stop - segment.start, len(capture.on)):
                return segment


def describe_shard(blocks: Sequence[str], shard: Shard) -> dict[str, np.ndarray]:
    """The `blocks` of a shard's examples, as `describe` gives them, and their `LABEL`."""
    rng = np.random.default_rng(shard)
    segments = (draw_segment(name, rng) for name in _SHARD_CLASSES)
    frames = [observe(segment.samples, segment.keyed_rate) for segment in segments]
    labels = np.array([list(HABITS).index(name) for name in _SHARD_CLASSES])
    return describe(blocks, CONSTELLATIONS, frames) | {LABEL: labels}


def fit_examples(settings: RecognizerSettings, features: Features, classes: Sequence[str]) -> Recognizer:
    """Fit to the joined `features` of all the shards."""
    kept_as = np.array([classes.index(name if name in classes else UNKNOWN) for name in HABITS])
    shards = np.arange(len(features[LABEL])) // len(_SHARD_CLASSES)
    split = np.where(shards % _VALIDATION_EVERY == 0, "validation", "train")
    labels = kept_as[features[LABEL]]
    model = fit(settings, features, labels, split, classes, pretrained(settings), fit_perceptron)
    return replace(model, learned=np.zeros(0, np.uint64), source={"signals": "simulated captures"})
