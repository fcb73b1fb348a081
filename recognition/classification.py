"""What a recording holds: its modulation, symbol rate, carrier and SNR, segment by segment and in all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from recognition.model import Recognizer
from recognition.screening import NOISE, screen
from signals.bursts import Segment, find_segments
from signals.modulations import MODULATIONS
from signals.observation import Observation, observe
from signals.recordings import Recording, open_recording


@dataclass(frozen=True)
class Answer:
    """An answer for some samples.

    Attributes:
        modulation: One of the model's classes, `noise` or `unknown`.
        confidence: For a class, its calibrated probability. For the other two, the share of the segments,
            lowered for short bursts.
        symbol_rate: Symbols a sample; None for `noise` and `unknown`.
        carrier_offset: Cycles a sample; None for `noise`, as is `snr_db`.
        snr_db: Over the recording's whole band.
    """

    modulation: str
    confidence: float
    symbol_rate: float | None
    carrier_offset: float | None
    snr_db: float | None

    def _as_dict(self, sample_rate_hz: float | None) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in Answer.__annotations__}
        for name in ("symbol_rate", "carrier_offset") if sample_rate_hz else ():
            fields[f"{name}_hz"] = None if fields[name] is None else fields[name] * sample_rate_hz
        return fields


_FAINTER_DB = 16.0
_SILENCE = Answer(NOISE, 1.0, None, None, None)


@dataclass(frozen=True)
class SegmentResult(Answer):
    """The answer for the samples `start:stop`, with each possible answer's probability."""

    start: int
    stop: int
    probabilities: dict[str, float] = field(repr=False)
    observation: Observation = field(repr=False)


@dataclass(frozen=True)
class Classification(Answer):
    """The answer for a whole recording. `notes` say what was done to it."""

    sample_rate_hz: float | None
    notes: tuple[str, ...]
    segments: tuple[SegmentResult, ...] = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        """An item of `classification.json`, less the file's name."""
        rate = self.sample_rate_hz
        segments = [{"start": s.start, "stop": s.stop, **s._as_dict(rate)} for s in self.segments]
        return {
            **self._as_dict(rate),
            "sample_rate_hz": rate,
            "notes": list(self.notes),
            "segments": segments,
        }


def classify(
    source: np.ndarray | Recording | str | Path, model: Recognizer, sample_rate_hz: float | None = None
) -> Classification:
    """Classify the strongest signal in an array of samples, a file or an open `Recording`."""
    recording = open_recording(source, sample_rate_hz=sample_rate_hz)
    scan = find_segments(recording)
    frames = [observe(segment.samples, segment.keyed_rate) for segment in scan.segments]
    rows = model.probabilities(frames).tolist() if frames else []
    segments = tuple(
        _judge(segment, frame, dict(zip(model.classes, row, strict=True)))
        for segment, frame, row in zip(scan.segments, frames, rows, strict=True)
    )
    notes = (*recording.notes, *scan.notes)
    return Classification(
        **vars(_combine(segments)), sample_rate_hz=recording.sample_rate_hz, notes=notes, segments=segments
    )


def _judge(segment: Segment, frame: Observation, probabilities: dict[str, float]) -> SegmentResult:
    """Screen the segment. A model with classes of its own may know any signal, so only noise is refused."""
    if set(probabilities) <= set(MODULATIONS):
        keyed = segment.keyed_rate and MODULATIONS[max(probabilities, key=probabilities.__getitem__)].keyed
        refusal = {} if keyed else screen(segment, frame)
    else:
        refusal = {} if segment.detected else {NOISE: 1.0}
    rest = 1 - sum(refusal.values())
    probabilities = refusal | {name: rest * p for name, p in probabilities.items()}
    name = max(probabilities, key=probabilities.__getitem__)
    rate, offset, snr_db = segment.in_recording(
        frame["symbol_rate"], frame["carrier_offset"], frame["snr_db"]
    )
    answer = Answer(name, probabilities[name], None if refusal else rate, offset, snr_db)
    return SegmentResult(
        **vars(_SILENCE if name == NOISE else answer),
        start=segment.start,
        stop=segment.stop,
        probabilities=probabilities,
        observation=frame,
    )


def _combine(segments: Sequence[SegmentResult]) -> Answer:
    """Average the probabilities of the segments that hold a signal, by length.

    Segments of one recording share its faults, so their evidence is averaged and not multiplied. Those
    far fainter than the best are left out: a receiver's gain control makes such bursts of the noise.
    """
    heard = [(segment.snr_db, segment) for segment in segments if segment.snr_db is not None]
    if not heard:
        return _SILENCE
    least_db = min(max(snr_db for snr_db, _ in heard), 10) - _FAINTER_DB
    live = [segment for snr_db, segment in heard if snr_db > least_db]
    total = sum(segment.stop - segment.start for segment in live)
    shares: Counter[str] = Counter()
    for segment in live:
        shares.update(
            {name: p * (segment.stop - segment.start) / total for name, p in segment.probabilities.items()}
        )
    name = max({segment.modulation for segment in live}, key=lambda name: (shares[name], name))
    agreeing = [segment for segment in live if segment.modulation == name]

    def median(key: str) -> float | None:
        values = sorted(value for segment in agreeing if (value := getattr(segment, key)) is not None)
        return values[len(values) // 2] if values else None

    return Answer(
        name, min(float(shares[name]), 1.0), *map(median, ("symbol_rate", "carrier_offset", "snr_db"))
    )
