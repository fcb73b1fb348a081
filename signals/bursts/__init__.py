"""The front end: from a recording to its signals, and to segments of each that look like generated frames.
It may import the rest of `signals`; it goes by power alone, and never runs the receiver or a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from signals.bursts.cleaning import calibrate, without_clicks
from signals.bursts.humps import DYNAMIC_RANGE
from signals.bursts.pieces import MOST_SAMPLES, Piece, Segment
from signals.bursts.search import SEARCHED_SYMBOLS, Burst, find_bursts
from signals.bursts.spectra import Band
from signals.recordings import Recording

__all__ = ["MOST_SEGMENTS", "Piece", "Scan", "Segment", "Track", "find_segments", "find_tracks"]

WINDOW_SAMPLES = 2**21  # so many are searched at a time, which bounds the memory
MOST_SEGMENTS = 16
BAND_MARGIN = 1.15  # by which a band that the user gives is widened, to keep the signal's skirts
LEAST_SNR = 2.0  # within its own band, of any signal but the strongest; a fainter one cannot be named
SHORT_RATIO, LONG_RATIO = 4.0, 1.5  # of two bursts' bandwidths in one track: a short one's goes by its data
MINOR_PIECE = 1 / 4  # of the best piece's energy; a lesser one is sampled only if too few others remain


@dataclass(frozen=True)
class Track:
    """The bursts in one band, in order of time: one signal, unless its modulation changes."""

    bursts: tuple[Piece, ...]

    @classmethod
    def of(cls, bursts: Iterable[Piece]) -> "Track":
        return cls(tuple(sorted(bursts, key=lambda piece: piece.burst.start)))

    @cached_property
    def amplitude(self) -> float:
        """That of its strongest burst, by which tracks are ranked."""
        return max(piece.amplitude for piece in self.bursts)

    def pieces(self, most_samples: int = MOST_SAMPLES) -> list[Piece]:
        """All of the track, in pieces that each make one segment."""
        return [part for piece in self.bursts for part in piece.split(most_samples)]

    def sample(self, limit: int, most_samples: int = MOST_SAMPLES) -> list[Piece]:
        """Up to `limit` pieces, spread over the track. Short or faint ones are taken last."""
        pieces = self.pieces(most_samples)
        energies = np.array([len(piece) * (piece.amplitude / (self.amplitude or 1)) ** 2 for piece in pieces])
        least = min(MINOR_PIECE * energies.max(), np.sort(energies)[-limit:][0])
        pieces = [piece for piece, energy in zip(pieces, energies, strict=True) if energy >= least]
        count = min(limit, len(pieces))
        return [pieces[(2 * k + 1) * len(pieces) // (2 * count)] for k in range(count)]


class Scan(NamedTuple):
    """The segments of one signal in order of time; none if the recording is constant."""

    segments: tuple[Segment, ...]


def find_tracks(
    recording: Recording, band: tuple[float, float] | None = None, span: range | None = None
) -> list[Track]:
    """Every signal of the recording, strongest first. There is none only if the recording is constant.

    Args:
        band: The lowest and highest frequency to look at, in cycles a sample.
        span: The samples to look at.
    """
    span, pieces = span or range(recording.length), []
    count, within = -(-len(span) // WINDOW_SAMPLES), Band(*band) if band else None
    within = within and within.widened(min(BAND_MARGIN, 1 / within.width))
    for start, stop in pairwise(span.start + len(span) * k // count for k in range(count + 1)):
        x = without_clicks(recording.read(start, stop - start))
        if calibration := calibrate(x):
            for burst in find_bursts(calibration.apply(x), calibration.axis is not None, within):
                pieces.append(Piece(burst, calibration).part(start + burst.start, start + burst.stop))
    groups: dict[Burst, list[Piece]] = {}
    inside = [piece for piece in pieces if not band or Band(*band).holds(piece.burst.band.centre)] or pieces
    pieces = [piece for piece in inside if piece.burst.detected] or inside
    for piece in sorted(pieces, key=lambda piece: -len(piece) * piece.burst.power):
        first = next((burst for burst in groups if _alike(burst, piece.burst)), piece.burst)
        groups.setdefault(first, []).append(piece)
    tracks = sorted(map(Track.of, groups.values()), key=lambda track: -track.amplitude)
    return tracks[:1] + [
        track
        for track in tracks[1:]
        if track.amplitude > np.sqrt(DYNAMIC_RANGE) * tracks[0].amplitude
        and any(piece.burst.power > LEAST_SNR * piece.burst.noise for piece in track.bursts)
    ]


def find_segments(
    recording: Recording,
    limit: int = MOST_SEGMENTS,
    most_samples: int = MOST_SAMPLES,
    band: tuple[float, float] | None = None,
) -> Scan:
    """Up to `limit` segments, spread over the strongest signal in `band`, of `most_samples` at most."""
    tracks = find_tracks(recording, band)
    pieces = tracks[0].sample(limit, most_samples) if tracks else []
    return Scan(tuple(piece.cut(recording, most_samples) for piece in pieces))


def _alike(one: Burst, other: Burst) -> bool:
    """Whether two bursts have about the same band."""
    narrow, wide = sorted((one.band, other.band), key=lambda band: band.width)
    ratio = LONG_RATIO if min(one.symbols, other.symbols) > SEARCHED_SYMBOLS / 2 else SHORT_RATIO
    return bool(wide.width < ratio * narrow.width and wide.widened(ratio / SHORT_RATIO).holds(narrow.centre))
