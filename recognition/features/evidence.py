"""How well each constellation explains the recovered symbols.

The evidence is the likelihood averaged over what is not known: the phase, and the noise, which fixes the
gain. With the symbols counted on a polar grid, their log-likelihood at every phase is a circular correlation
with the log density, so a few matrix products give it for every constellation and noise level.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.interpolate import CubicSpline

from signals.modulations import Modulation
from signals.observation import Observation
from signals.receiver.density import ANGLES, NOISE_SHARES, RADII, log_density, ring_of, to_snr_index
from signals.receiver.lines import power
from signals.receiver.pauses import has_carrier
from signals.receiver.synchronise import OFFSET_PENALTY
from signals.waveforms import phasor

_DEPTHS = (1.0, 0.7, 0.45)  # that a keyed carrier is tried at
_SNR_INDICES = np.arange(len(NOISE_SHARES))
_FINE_INDICES = np.linspace(0, _SNR_INDICES[-1], 10 * _SNR_INDICES[-1] + 1)
_TO_FINE_INDICES = CubicSpline(_SNR_INDICES, np.eye(len(_SNR_INDICES)))(_FINE_INDICES).T
_FLOOR_DOUBT = 0.03
"""The prior chance that the symbols' noise is not what the noise floor says, as with echoes or distortion."""
_RECEIVER_NOISE = 0.0004  # the share of the symbols' power that the receiver's own errors add
_CHANCE_LINE = 9.0  # the strength that the search for a carrier finds in noise
_WRONG_STAGGER = 10.0  # nats against a constellation if the receiver found the other kind of clock
_IMPOSSIBLE = -1e9
_CELLS = np.linspace(-2.5, 2.5, 101)  # of I and of Q, for the density that assumes no constellation
_BLURS = (0.04, 0.08, 0.16, 0.32)  # the widths of its kernel that are tried


class Fit(NamedTuple):
    """How well one constellation explains one frame. The first two are as in `Evidence`.

    Attributes:
        unexplained: The nats a symbol by which a density of any shape does better. It is about 0 or less
            for the right constellation.
    """

    nats: float
    noise_share: float
    unexplained: float


@dataclass(frozen=True)
class Evidence:
    """Both are `(frames, constellations)`.

    Attributes:
        nats: The log-likelihood ratio against Gaussian symbols.
        noise_share: The share of the symbols' power that the constellation must call noise.
    """

    nats: np.ndarray
    noise_share: np.ndarray

    def fit(self, row: int, symbols: np.ndarray, column: int | None = None) -> Fit:
        """Of the frame `row`, which has these `symbols`, to the constellation `column` or else the best."""
        column = int(self.nats[row].argmax()) if column is None else column
        nats = float(self.nats[row, column])
        return Fit(nats, float(self.noise_share[row, column]), _free_nats(symbols) - nats / len(symbols))


def weigh(observations: Sequence[Observation], constellations: Sequence[Modulation]) -> Evidence:
    """The evidence of each frame for each of `constellations`."""
    turns = {0.0, *(constellation.rotation_rad for constellation in constellations)}
    counts = {
        turn: np.array([_polar_counts(frame.symbols, turn) for frame in observations]) for turn in turns
    }
    harmonics = {
        turn: np.ascontiguousarray(scipy.fft.rfft(counts[turn]).conj().transpose(2, 0, 1)) for turn in turns
    }
    symbols = counts[0].sum(axis=(1, 2))
    gaussian = counts[0].sum(axis=2) @ (-np.log(np.pi) - RADII**2)
    floor, cost, staggered = (
        np.array([frame[name] for frame in observations])
        for name in ("symbol_noise", "carrier_search_cost", "staggered")
    )
    prior = _noise_prior(floor, symbols)
    with_carrier = np.flatnonzero([has_carrier(frame.symbols) for frame in observations])
    nats = np.full((len(observations), len(constellations)), _IMPOSSIBLE)
    noise_share = np.ones_like(nats)
    for column, constellation in enumerate(constellations):
        rows = with_carrier if constellation.keyed else slice(None)
        seen = harmonics[constellation.rotation_rad][:, rows]
        depths = _DEPTHS if constellation.keyed else _DEPTHS[:1]
        by_snr = [_likelihood(seen, symbols[rows], cost[rows], constellation.points(d)) for d in depths]
        posterior = (np.array(by_snr) - gaussian[rows, None]) @ _TO_FINE_INDICES + prior[rows]
        nats[rows, column] = _log_mean_exp(posterior, axis=(0, 2))
        nats[:, column] -= _WRONG_STAGGER * (staggered != constellation.staggered)
        best = _FINE_INDICES[posterior.max(axis=0).argmax(axis=1)]
        noise_share[rows, column] = np.exp(np.interp(best, _SNR_INDICES, np.log(NOISE_SHARES)))
    return Evidence(nats, noise_share)


def _polar_counts(symbols: np.ndarray, rotation_rad: float) -> np.ndarray:
    """The symbols on the polar grid, once a turn of `rotation_rad` from each to the next is undone."""
    if rotation_rad:
        symbols = symbols * phasor(np.arange(len(symbols)) * (-rotation_rad / (2 * np.pi)))
    sector = np.rint(np.angle(symbols) * (ANGLES / (2 * np.pi))).astype(int)
    sector += ANGLES * (sector < 0)
    counts = np.bincount(ring_of(symbols) * ANGLES + sector, minlength=len(RADII) * ANGLES)
    return counts.astype(np.float32).reshape(len(RADII), ANGLES)


def _likelihood(
    harmonics: np.ndarray, symbols: np.ndarray, search_cost: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """The log-likelihood `(frames, SNRs)`, averaged over phase and over whether the carrier lock is real."""
    table = _table(tuple(points.tolist()))
    by_phase = scipy.fft.irfft(harmonics[:: table.symmetry] @ table.harmonics, axis=0, norm="forward")
    locked = _log_mean_exp(by_phase, axis=0) - search_cost[:, None]
    # A line too weak to stand out of the noise may have been missed, leaving only the radii to judge by.
    expected = np.sqrt(symbols[:, None] * table.line_strength)
    missed = -(np.maximum(expected - np.sqrt(_CHANCE_LINE), 0) ** 2) - OFFSET_PENALTY
    return np.logaddexp(locked, harmonics[0].real @ table.rings + missed)


class _Table(NamedTuple):
    """A constellation's log density.

    Attributes:
        harmonics: Over the angle, `(harmonics, RADII, SNRs)`.
        rings: Its value at a random phase, `(RADII, SNRs)`.
        line_strength: The nats a symbol between the two `(SNRs,)`, the growth of the carrier's line.
    """

    symmetry: int
    harmonics: np.ndarray
    rings: np.ndarray
    line_strength: np.ndarray


@cache
def _table(points: tuple[complex, ...]) -> _Table:
    constellation = Modulation(np.array(points))
    logs = np.array([log_density(constellation, index) for index in range(len(NOISE_SHARES))], float)
    density = np.exp(logs)
    ring = np.log(density.mean(axis=2, keepdims=True) + 1e-300)
    line_strength = (density * (logs - ring)).mean(axis=2) @ (2 * np.pi * RADII * RADII[1])
    series = scipy.fft.rfft(logs, norm="forward")[..., : ANGLES // 2 // constellation.symmetry + 1]
    harmonics = np.ascontiguousarray(series.T, np.complex64)
    return _Table(constellation.symmetry, harmonics, ring[..., 0].T, np.maximum(line_strength, 0))


def _noise_prior(floor: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """The log prior density over `_FINE_INDICES`, relative to a flat one: a peak at the floor, on a slab."""
    spread = np.hypot(0.1, 3 / np.sqrt(symbols))[:, None] / (1 - np.minimum(floor, 0.8))[:, None]
    peak = np.exp(-0.5 * ((_FINE_INDICES - to_snr_index(floor + _RECEIVER_NOISE)[:, None]) / spread) ** 2)
    return np.log(_FLOOR_DOUBT + (1 - _FLOOR_DOUBT) * peak / peak.mean(axis=1, keepdims=True))


def _free_nats(symbols: np.ndarray) -> float:
    """The nats a symbol, against Gaussian symbols, of a kernel density that predicts each from the others."""
    step, size = _CELLS[1] - _CELLS[0], len(_CELLS)
    i, q = (
        np.clip(np.rint((x - _CELLS[0]) / step), 0, size - 1).astype(int)
        for x in (symbols.real, symbols.imag)
    )
    counts = np.bincount(i * size + q, minlength=size**2).reshape(size, size).astype(np.float32)
    gaussian = np.exp(-np.minimum(power(symbols), 20)) / np.pi
    # The Gaussian counts as a few symbols more, so that a lone symbol is not impossible.
    others = [(kernel @ counts @ kernel)[i, q] - kernel[0, 0] ** 2 for kernel in _kernels()]
    return float(np.log((np.maximum(others, 0) / gaussian + 2) / (len(symbols) + 1)).mean(axis=1).max())


@cache
def _kernels() -> list[np.ndarray]:
    distances = np.abs(_CELLS[:, None] - _CELLS)
    bells = [np.exp(-0.5 * (distances / blur) ** 2) * (distances < 5 * blur) / blur for blur in _BLURS]
    return [(bell / np.sqrt(2 * np.pi)).astype(np.float32) for bell in bells]


def _log_mean_exp(x: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    top = x.max(axis=axis, keepdims=True)
    return np.squeeze(top, axis) + np.log(np.exp(np.maximum(x - top, -50)).mean(axis=axis))
