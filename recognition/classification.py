"""What a recording holds: each signal of the front end, named, and split where its class changes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from pathlib import Path
from statistics import median_high, mode

import numpy as np

from recognition.answers import Answer, Box, Classification, SegmentResult, Signal
from recognition.model import Recognizer
from recognition.selection import Selection
from recognition.verdicts import NOISE, UNKNOWN, Verdict, judge
from signals.bursts import MOST_SEGMENTS, Piece, Track, find_tracks
from signals.errors import require
from signals.receiver.lines import wrap
from signals.recordings import Recording, open_recording
from signals.settings import MIN_FRAME_SAMPLES

MOST_TRACKS = 32
"""In one capture. The weaker ones are counted in a note."""
SEGMENT_BUDGET, FEWEST_SEGMENTS = 48, 3
"""The tracks of a capture share the budget, and each gets from 3 to `MOST_SEGMENTS` of it."""
MIXED_SEGMENTS = 256
"""A track that proves to hold several classes is classified in up to so many segments."""
SURE = 0.8
"""The confidence from which a segment is evidence of another class than its neighbours'."""
PART_SURE = 0.85
"""That from which a part may name a signal that is `unknown` as a whole: more than an outline alone gets."""
PROBE_SYMBOLS = 200
"""The shortest stretch that is classified to place a change. Fewer do not tell the constellations apart."""
FULL_WIDTH = 1.25
"""A signal's bandwidth over that which holds 90% of its power. With shaped pulses it holds 99%."""
GLITCH_SAMPLES = 512
"""What is shorter once it is cut out, about 80 symbols, does not outweigh the noise in its track."""
PREAMBLES = {"Barker": {"BPSK", "NRZ"}, "FM": {"FSK2", "FSK4", "MSK"}, "AM": {"ASK"}}
"""What a repeated pattern looks like in these classes. In their track it is part of them, as a tone is."""
SKIRT_TIME = 0.9
"""The share of its time for which a sidelobe's own signal is on too: all, but for errors in the edges."""
SKIRT_SURE = 0.9
"""The confidence from which a signal is listed although it may be a stronger one's sidelobe."""

_SILENCE = Answer(NOISE, 1.0, None, None, None, None, 0.0, "")


def classify(
    source: np.ndarray | Recording | str | Path,
    model: Recognizer,
    sample_rate_hz: float | None = None,
    select: Selection | None = None,
) -> Classification:
    """Find and name every signal in an array of samples, a file or an open `Recording`."""
    require(hasattr(model, "classes"), f"the model is a {type(model).__name__}; load it with Recognizer.load")
    recording, select = open_recording(source, sample_rate_hz=sample_rate_hz), select or Selection()
    require(isinstance(select, Selection), f"select is a {type(select).__name__}; give a Selection")
    notes, found = list(recording.notes), list[Signal]()
    for samples, band, centre_hz in select.parts(recording):
        if len(samples) < MIN_FRAME_SAMPLES:
            notes.append(f"samples {samples.start:,} to {samples.stop:,} are too few to search")
            continue
        tracks = find_tracks(recording, band, samples)
        if len(tracks) > MOST_TRACKS:
            notes.append(f"{len(tracks) - MOST_TRACKS} weaker signals are not classified")
        limit = int(np.clip(SEGMENT_BUDGET // max(len(tracks), 1), FEWEST_SEGMENTS, MOST_SEGMENTS))
        namer = _Namer(recording, model, limit, centre_hz)
        found += namer.merged(namer.signals(tracks[:MOST_TRACKS]))
    found.sort(key=lambda signal: (-signal.track.amplitude, signal.start - signal.stop))
    heard = [signal for signal in found if signal.modulation != NOISE]
    signals = tuple(
        weak for at, weak in enumerate(heard) if not any(_is_skirt(weak, by) for by in heard[:at])
    )
    first = (*signals, *found, None)[0]
    return Classification(
        **{name: getattr(first or _SILENCE, name) for name in Answer.__annotations__},
        sample_rate_hz=recording.sample_rate_hz,
        notes=(*notes, *(_notes(first) if first else ())),
        signals=signals,
        segments=first.segments if first else (),
    )


def every_segment(
    source: np.ndarray | Recording | str | Path, signal: Signal, model: Recognizer
) -> Iterator[SegmentResult]:
    """All the segments of a `signal` that `classify` found in `source`, with their samples and symbols."""
    namer = _Namer(open_recording(source), model)
    for piece in signal.track.pieces():
        yield from namer.judge([piece])


@dataclass(frozen=True)
class _Namer:
    """Names the tracks of one capture, each from up to `limit` segments."""

    recording: Recording
    model: Recognizer
    limit: int = MOST_SEGMENTS
    centre_hz: float | None = None

    def judge(self, pieces: Sequence[Piece]) -> list[SegmentResult]:
        segments = [piece.cut(self.recording) for piece in pieces]
        results = []
        for segment, verdict in zip(segments, judge(segments, self.model), strict=True):
            answer = _answer(verdict.probabilities, verdict.modulation, [verdict])
            kept = ("start", "stop", "tuned_to", "decimation", "clipped", "samples")
            results.append(
                SegmentResult(
                    **vars(answer),
                    **{name: getattr(segment, name) for name in kept},
                    probabilities=verdict.probabilities,
                    observation=verdict.observation,
                )
            )
        return results

    def signals(self, tracks: Sequence[Track]) -> list[Signal]:
        """The signals of all the `tracks`, whose segments the network is shown in one batch."""
        samples = [self._sample(track) for track in tracks]
        judged = iter(self.judge([piece for sample in samples for piece in sample]))
        wholes = [
            self.signal(track, list(islice(judged, len(sample))))
            for track, sample in zip(tracks, samples, strict=True)
        ]
        return [signal for whole in wholes for signal in self._by_class(whole)]

    def _sample(self, track: Track) -> list[Piece]:
        return track.sample(self.limit if track.bursts[0].burst.detected else FEWEST_SEGMENTS)

    def _by_class(self, whole: Signal) -> list[Signal]:
        """A whole track as one signal, or as one for each class that it surely holds."""
        track, quarters = whole.track, list[SegmentResult]()
        if len(whole.segments) <= FEWEST_SEGMENTS and track.bursts[0].burst.detected:
            # A change may lie within one segment: of the class, or of the tuning, which spoils the whole.
            quarters = self.judge([part for piece in track.pieces() for part in _quarters(piece, False)])
        probes = (*whole.segments, *quarters)
        if whole.modulation == UNKNOWN and quarters:
            by_parts = self.signal(track, quarters)
            best = max(quarter.probabilities[by_parts.modulation] for quarter in quarters)
            if best >= PART_SURE and by_parts.modulation not in (UNKNOWN, NOISE):
                whole = by_parts
        classes = _sure_classes(probes)
        # Noise that is as loud as a packet shares its track. OFDM is too like noise to be parted from it.
        if set(classes) - {"OFDM"} and any(probe.modulation == NOISE for probe in probes):
            classes.append(NOISE)
        if len(classes) < 2:
            return [whole]
        parts = [part for part in map(self.signal, self._split(track, classes)) if part.modulation != NOISE]
        return parts if parts and len(_sure_classes(parts)) == len(parts) else [whole]

    def signal(self, track: Track, segments: Sequence[SegmentResult] = ()) -> Signal:
        """The track as one signal, going by these segments or else by a sample of its own."""
        bursts = [piece.burst for piece in track.bursts]
        segments = segments or self.judge(self._sample(track))
        boxes = _boxes(track)
        longest = max(boxes, key=lambda box: box.stop - box.start)
        return Signal(
            **vars(_combine(segments, any(burst.gated for burst in bursts))),
            bandwidth=longest.high - longest.low,
            start=boxes[0].start,
            stop=max(box.stop for box in boxes),
            centre_hz=self.centre_hz,
            bursts=boxes,
            segments=tuple(sorted(segments, key=lambda segment: segment.start)),
            track=track,
        )

    def merged(self, signals: Sequence[Signal]) -> list[Signal]:
        """`signals`, of which those are joined that have one class and one symbol rate in one band."""
        kept: list[Signal] = []
        for signal in signals:
            for at, other in enumerate(kept):
                if _is_same(signal, other):
                    track = Track.of(other.track.bursts + signal.track.bursts)
                    kept[at] = self.signal(track, other.segments + signal.segments)
                    break
            else:
                kept.append(signal)
        return kept

    def _split(self, track: Track, classes: Sequence[str]) -> list[Track]:
        """A track for each of `classes`, of the stretches in which it is the likeliest of them."""
        pieces = track.sample(MIXED_SEGMENTS)
        if 4 * len(pieces) <= MOST_SEGMENTS:
            pieces = [part for piece in pieces for part in _quarters(piece, True)]
        judged = [
            (piece, _likeliest(found, classes))
            for piece, found in zip(pieces, self.judge(pieces), strict=True)
        ]
        changes = [self._change(*early, *late) for early, late in pairwise(judged) if early[1] != late[1]]
        names = [name for name, _ in groupby(name for _, name in judged)]
        parts: dict[str, list[Piece]] = {name: [] for name in names}
        for name, (start, stop) in zip(names, pairwise([0, *changes, len(self.recording)]), strict=True):
            for piece in track.bursts:
                first, end = max(piece.burst.start, start), min(piece.burst.stop, stop)
                if end - first >= MIN_FRAME_SAMPLES:
                    parts[name].append(piece.part(first, end))
        return [Track.of(bursts) for bursts in parts.values() if bursts]

    def _change(self, early: Piece, before: str, late: Piece, after: str) -> int:
        """The sample at which one class gives way to another: in a gap, or else found by bisection."""
        if early.burst.stop != late.burst.start:
            return late.burst.start
        low, high = early.burst.start + len(early) // 2, late.burst.stop - len(late) // 2
        reach = min(int(PROBE_SYMBOLS / early.burst.band.width), len(early), len(late)) // 2
        while high - low > reach:
            middle = (low + high) // 2
            (found,) = self.judge([early.part(middle - reach, middle + reach)])
            low, high = (middle, high) if _likeliest(found, (before, after)) == before else (low, middle)
        return (low + high) // 2


def _quarters(piece: Piece, or_whole: bool) -> list[Piece]:
    """Up to four equal parts of at least `PROBE_SYMBOLS`."""
    count = min(int(piece.burst.symbols / PROBE_SYMBOLS), 4)
    return piece.parts(max(count, 1)) if count > 1 or or_whole else []


def _sure_classes(answers: Sequence[Answer]) -> list[str]:
    sure = {answer.modulation for answer in answers if answer.confidence >= SURE} - {NOISE, UNKNOWN}
    return sorted(sure - _idle(sure))


def _idle(classes: set[str]) -> set[str]:
    """The classes that a signal of one of these `classes` passes for while it sends no data."""
    preambles = {name for name, senders in PREAMBLES.items() if senders & classes}
    return preambles | ({"tone"} if classes - {"tone"} else set())


def _likeliest(segment: SegmentResult, classes: Sequence[str]) -> str:
    return max(classes, key=segment.probabilities.__getitem__)


def _combine(segments: Sequence[SegmentResult], gated: bool) -> Answer:
    """Average the segments' probabilities by length.

    Segments of one recording share its faults, so their evidence is averaged and not multiplied. Among
    bursts, those of noise are left out: a receiver's gain control makes them.
    """
    heard = sum(len(segment.samples) for segment in segments if segment.modulation != NOISE)
    idle = _idle(set(_sure_classes(segments))) | ({NOISE} if gated and heard >= GLITCH_SAMPLES else set())
    live = [segment for segment in segments if segment.modulation not in idle] or segments
    total, shares = sum(segment.stop - segment.start for segment in live), Counter[str]()
    for segment in live:
        shares.update(
            {name: p * (segment.stop - segment.start) / total for name, p in segment.probabilities.items()}
        )
    name = max(sorted({segment.modulation for segment in live}), key=shares.__getitem__)
    return _answer(shares, name, [segment for segment in live if segment.modulation == name])


def _answer(probabilities: Mapping[str, float], name: str, agreeing: Sequence[Answer | Verdict]) -> Answer:
    """The answer `name`, with the median estimates and the commonest reason of the answers that agree."""

    def median(key: str) -> float | None:
        values = [value for answer in agreeing if (value := getattr(answer, key)) is not None]
        return float(median_high(values)) if values else None

    runner_up = max((other for other in probabilities if other != name), key=probabilities.__getitem__)
    return Answer(
        modulation=name,
        confidence=min(float(probabilities[name]), 1.0),
        symbol_rate=median("symbol_rate"),
        carrier_offset=median("carrier_offset"),
        snr_db=median("snr_db"),
        runner_up=runner_up,
        runner_up_confidence=float(probabilities[runner_up]),
        reason=mode(answer.reason for answer in agreeing),
    )


def _boxes(track: Track) -> tuple[Box, ...]:
    """The track's bursts, of which those are joined that only the end of a window parts."""
    boxes: list[Box] = []
    for piece in track.bursts:
        band = piece.burst.band.widened(FULL_WIDTH).within(piece.burst.room.band)
        turns = round(band.centre)  # of a band that wraps round
        box = Box(piece.burst.start, piece.burst.stop, band.low - turns, band.high - turns)
        if boxes and boxes[-1].stop == box.start:
            last = boxes.pop()
            box = Box(last.start, box.stop, min(last.low, box.low), max(last.high, box.high))
        boxes.append(box)
    return tuple(boxes)


def _is_same(one: Signal, other: Signal) -> bool:
    if one.modulation != other.modulation or one.carrier_offset is None or other.carrier_offset is None:
        return False
    same_rate = np.isclose(one.symbol_rate or 0, other.symbol_rate or 0, rtol=0.1, atol=0)
    return (
        bool(same_rate)
        and abs(one.carrier_offset - other.carrier_offset) < max(one.bandwidth, other.bandwidth) / 2
    )


def _is_skirt(weak: Signal, strong: Signal) -> bool:
    """Whether a doubtful signal is no denser than rectangular pulses would make the skirt of `strong`."""
    distance = abs(wrap((weak.carrier_offset or 0) - (strong.carrier_offset or 0)))
    shared = min(weak.stop, strong.stop) - max(weak.start, strong.start)
    is_beside = distance > strong.bandwidth / 2 and shared > SKIRT_TIME * (weak.stop - weak.start)
    share = (weak.track.amplitude / (strong.track.amplitude or 1)) ** 2
    is_under = share * (np.pi * distance) ** 2 < 2 * weak.bandwidth * strong.bandwidth and share < 1 / 10
    return bool(is_beside and is_under and weak.confidence < SKIRT_SURE)


def _notes(signal: Signal) -> Iterator[str]:
    """What the user should know of how the strongest signal was read."""
    if signal.track.bursts[0].calibration.axis is not None:
        yield "real-valued (no I/Q)"
    if clipped := max(segment.clipped for segment in signal.segments):
        yield f"clipped in up to {clipped:.1%} of the samples"
    if (count := len(signal.track.pieces())) > len(signal.segments):
        yield f"judged on {len(signal.segments)} of its {count:,} segments"
