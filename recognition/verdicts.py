"""From segments of a recording to verdicts: what each holds, how surely, and its rate, carrier and SNR."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recognition.features.traces import SAMPLES_PER_BAND, Traces
from recognition.fit_check import misfit, shows_a_prefix, shows_its_points
from recognition.model import Recognizer
from recognition.parameters import Parameters, measure
from recognition.settings import NOISE, NRZ, UNKNOWN
from signals.bursts import Segment
from signals.observation import Observation, observe

__all__ = ["NOISE", "UNKNOWN", "Verdict", "judge"]

_REFUSED = 0.1
"""The confidence that a class keeps when it fails the check of fit, which still makes it the runner-up."""
_UNPROVEN = 0.8
"""The most that a class gets by its outline alone, which something that no model knows may share."""
_STEADY_OFDM_KEEPS = 2 / 3
"""Of its confidence, if it is short, never starts or stops, and shows no prefix. Noise behind a receiver's
filter looks the same, and is the likelier answer unless the model gave OFDM 0.75."""
_PREFIX_SAMPLES = 1700 * SAMPLES_PER_BAND  # In a longer stretch of the catalogue's OFDM, the prefix shows.


@dataclass(frozen=True)
class Verdict:
    """What one segment holds. Rates and frequencies are those of the recording, not of the segment.

    Attributes:
        probabilities: Of each of the model's classes, of `noise` and of `unknown`; they sum to 1.
        reason: Why the answer is `unknown`, in a few words; otherwise empty.
        symbol_rate: Symbols a sample; None for a class that has no symbols.
        carrier_offset: Cycles a sample; None for `noise`, as is `snr_db`.
        snr_db: Over the recording's whole band.
    """

    probabilities: dict[str, float]
    reason: str
    symbol_rate: float | None
    carrier_offset: float | None
    snr_db: float | None
    observation: Observation = field(repr=False)

    @property
    def modulation(self) -> str:
        """The likeliest answer."""
        return _likeliest(self.probabilities)

    @property
    def confidence(self) -> float:
        """Its probability."""
        return self.probabilities[self.modulation]


def judge(segments: Sequence[Segment], model: Recognizer) -> list[Verdict]:
    """A verdict on each segment."""
    if not segments:
        return []
    frames = [observe(segment.samples, segment.keyed_rate) for segment in segments]
    features = model.features(frames)
    rows = zip(segments, frames, model.decide(features), model.is_unlike(features), strict=True)
    return [_verdict(model, *row) for row in rows]


def _verdict(
    model: Recognizer, segment: Segment, frame: Observation, row: np.ndarray, is_unlike: np.ndarray
) -> Verdict:
    probabilities = {NOISE: 0.0, UNKNOWN: 0.0} | dict(zip(model.classes, row.tolist(), strict=True))
    if {NRZ, "BPSK"} <= set(model.classes):  # They differ only in the kind of recording.
        kept, dropped = (NRZ, "BPSK") if segment.baseband else ("BPSK", NRZ)
        probabilities |= {kept: probabilities[kept] + probabilities[dropped], dropped: 0.0}
    winner = _likeliest(probabilities)
    doubt = _doubt(model, segment, frame, winner, probabilities[winner], is_unlike[row.argmax()])
    if doubt:
        share = max(1 - doubt.most_confidence / probabilities[winner], 0)
        probabilities = {
            name: (1 - share) * p + share * (name == doubt.answer) for name, p in probabilities.items()
        }
    name = _likeliest(probabilities)
    found = Parameters(None, None, None) if name == NOISE else measure(name, segment, frame)
    reason = doubt.reason if doubt else "like none of the known classes"
    return Verdict(probabilities, reason if name == UNKNOWN else "", *found, frame)


class _Doubt(NamedTuple):
    """The winning class keeps at most this confidence, and what it loses goes to `answer`."""

    reason: str
    most_confidence: float
    answer: str = UNKNOWN


def _doubt(
    model: Recognizer, segment: Segment, frame: Observation, name: str, confidence: float, is_unlike: bool
) -> _Doubt | None:
    """What speaks against the winning class `name`, if anything does."""
    if name in (NOISE, UNKNOWN):
        return None
    constellation = model.constellations.get(name)
    # A model that knows `unknown` has learned the check of a constellation, from the same numbers.
    if constellation and UNKNOWN not in model.classes:
        is_keyed = constellation.keyed and segment.keyed_rate  # The front end has seen its edges' clock.
        reason = "" if is_keyed else misfit(frame, name, model.constellations)
    else:
        reason = f"unlike all {name} that the model has seen" if is_unlike else ""
    if reason:
        return _Doubt(reason, _REFUSED, UNKNOWN if segment.detected else NOISE)
    if constellation and not shows_its_points(frame, constellation):
        return _Doubt("the points do not stand apart", _UNPROVEN)
    if name == "OFDM" and not shows_a_prefix(traces := Traces.of(frame.baseband)):
        if len(traces.narrow) > _PREFIX_SAMPLES:
            most = _REFUSED
        else:
            most = _UNPROVEN if segment.gated else _STEADY_OFDM_KEEPS * confidence
        return _Doubt("no cyclic prefix", most, UNKNOWN if segment.gated else NOISE)
    return None


def _likeliest(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)
