"""The carrier's offset, drift and phase, from symbols of an unknown constellation.

A constellation that a turn of 2 pi / m maps onto itself gives g(|y|) exp(j m arg y) a line at m times the
carrier (Viterbi and Viterbi, IEEE Trans. Inf. Theory, 1983). The best weight g is the mean of exp(j m arg y)
at that radius. We try the weight of each known constellation, and keep the likeliest line.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import scipy.fft

from signals.receiver.density import CONSTELLATIONS, NOISE_SHARES, RADII, log_density, ring_of, to_snr_index
from signals.receiver.lines import (
    CERTAIN,
    DRIFT_SYMBOL_RATES,
    SUB_GAUSSIAN,
    Line,
    energy,
    kurtosis,
    likeliest,
    line_at,
    measure_line,
    neighbour_sums,
    scan_drifts,
    wrap,
)
from signals.waveforms import phasor

_FAST_DRIFT_SYMBOL_RATES = 0.03  # over a record; a recording's faster drift is compensated beforehand
_LEAST_NOISE = 0.01  # for the weights: sharper ones would need the gain to be exact
_CLEAN_NOISE = 0.03  # with less, every constellation shows a line of about `_WEAK_LINE` or more
_WEAK_LINE, _CLEAR_LINE = 0.04, 0.3  # nats a symbol; a clear line ends the search
_FAINTEST = 2.0  # nats: a constellation whose line would be weaker is lost in the search, so it is not tried
_AMPLE = 300.0  # nats: only enough symbols for such a line are scanned, as the cost grows as their square
_RARE_ORDER_ODDS = 8.0  # nats that a line above the 8th power needs: a false one ruins a short record's QAM
_FEWEST_SEARCHED = 1024  # symbols, which leaves a margin for what the weights do not foresee
_ALIKE = 0.93  # the correlation of two weights at which one finds the other's line, 0.6 dB weaker
_NEAR_SPREADS = 5  # a carrier can be at a special frequency only if it is expected this near to it
_TRACKING_WINDOWS = (17, 65, 257)  # symbols
_MOST_SEARCH_COST = 15.0  # nats: the log of more cells than a search has
_DRIFT_PENALTY = 2.5
OFFSET_PENALTY = 3.0
"""Nats by which a drift, or any offset from zero, is held less likely, beyond the cost of searching."""


class _Weight(NamedTuple):
    """g at each of `RADII` for one order m, and the nats a symbol of its own constellation's line."""

    order: int
    by_ring: np.ndarray
    line_strength: float


class _Candidate(NamedTuple):
    """The best line in `z`, the symbols' weighted m-th power. It was `searched` for, or is at baseband."""

    log_odds: float
    order: int
    z: np.ndarray
    line: Line
    searched: bool


_LOG_ODDS = attrgetter("log_odds")


@dataclass(frozen=True)
class Lock:
    """A recovered carrier.

    Attributes:
        symbols: Turned so that their constellation stands still and upright.
        line: The carrier that was taken out, in cycles a symbol, with the strength of its m-th power.
        order: That m.
        search_cost: The nats of that strength which a search of so many offsets would find in noise.
    """

    symbols: np.ndarray
    line: Line
    order: int
    search_cost: float


def lock_carrier(symbols: np.ndarray, noise_share: float, spread: float, zero: float) -> Lock:
    """Find and remove the carrier of `symbols`, which have unit power.

    The carrier is expected within about `spread` cycles a symbol of 0. `zero` is where it would be if the
    record were exactly at baseband, as simulated and already tuned records are; that is kept unless the
    symbols speak against it.
    """
    n = len(symbols)
    best = _best_candidate(symbols, noise_share, spread, zero)
    order, z, line, cost = best.order, best.z, best.line, 0.0
    if best.searched:
        drifting, steady = measure_line(z, line.frequency, line.drift, 2), measure_line(z, line.frequency)
        line = drifting if drifting.strength > steady.strength + _DRIFT_PENALTY else steady
        cost = min(max(line.strength - best.log_odds, 0), _MOST_SEARCH_COST)
    wander = _track(z * line.wave(n).conj()) / order
    carrier = Line(line.frequency / order, line.drift / order, line.phase_rad / order, line.strength)
    if order == 4 and _alternates(line, order * spread):
        # pi/4-QPSK, or QPSK an eighth of its rate off the centre of its own band, which no transmitter is.
        turn = math.copysign(1 / 8, line.frequency)
        phase_rad = carrier.phase_rad - math.pi * turn * n  # so that symbol 0 is turned as before
        order, carrier = 8, replace(carrier, frequency=carrier.frequency - turn, phase_rad=phase_rad)
    return Lock(symbols * carrier.wave(n).conj() * phasor(-wander), carrier, order, cost)


def _alternates(line: Line, spread: float) -> bool:
    """Whether `line`, which was expected within `spread` of 0, is rather at half a cycle a symbol."""
    off_half = 0.5 - abs(line.frequency)
    return off_half < min(_NEAR_SPREADS * spread, abs(line.frequency) - 2 * spread)


def _best_candidate(symbols: np.ndarray, noise_share: float, spread: float, zero: float) -> _Candidate:
    """Try each weight whose line could be seen, and could beat the best so far."""
    n, ring, cycles = len(symbols), ring_of(symbols), np.angle(symbols) / (2 * math.pi)
    weights = _weights(round(float(to_snr_index(max(noise_share, _LEAST_NOISE)))))

    def search(weight: _Weight, drift_rates: float) -> _Candidate:
        z = weight.by_ring[ring] * phasor(weight.order * cycles)
        return _search(z, weight, spread, zero, drift_rates)

    best = search(weights[0], DRIFT_SYMBOL_RATES)
    for weight in weights[1:]:
        if best.log_odds > max(_CLEAR_LINE * n, CERTAIN):
            return best
        # Up to the 4th power a search is cheap, and a weight also serves the constellations that are alike.
        if weight.order <= 4 or n * weight.line_strength > max(best.log_odds / 2, _FAINTEST):
            found = search(weight, DRIFT_SYMBOL_RATES)
            if weight.order <= 8 or found.log_odds > _RARE_ORDER_ODDS:
                best = max(best, found, key=_LOG_ODDS)
    if noise_share < _CLEAN_NOISE and kurtosis(symbols) < SUB_GAUSSIAN:
        # A clean constellation must show a line. If not, its carrier may drift too fast for the usual search.
        for weight in weights:
            if weight.order == 4 and best.log_odds < _WEAK_LINE * n:
                best = max(best, search(weight, _FAST_DRIFT_SYMBOL_RATES), key=_LOG_ODDS)
    return best


def _search(z: np.ndarray, weight: _Weight, spread: float, zero: float, drift_rates: float) -> _Candidate:
    """Scan the middle of `z` over frequency and drift, and follow the likeliest line out to the ends."""
    n, order = len(z), weight.order
    length = min(n, max(_FEWEST_SEARCHED, int(_AMPLE / weight.line_strength)))
    while length < n and energy(_middle(z, length)) / length < energy(z) / (2 * n):  # a pause or a fade
        length = min(n, 2 * length)
    drift_bins = order * max(drift_rates * length**2 / n, 0.5)
    line, surprise = _scan(_middle(z, length), order * spread, drift_bins, drift_rates > DRIFT_SYMBOL_RATES)
    while length < n:
        growth = min(n / length, 2)
        length = round(growth * length)
        line = measure_line(_middle(z, length), line.frequency, line.drift * growth, drift_bins=4)
    likely_cells = 4 * order * spread * n
    log_odds = line.strength - surprise - math.log1p(likely_cells) - OFFSET_PENALTY
    if abs(zero) < _NEAR_SPREADS * spread and (baseband := line_at(z, order * zero)).strength > log_odds:
        return _Candidate(baseband.strength, order, z, baseband, searched=False)
    return _Candidate(log_odds, order, z, line, searched=True)


def _scan(z: np.ndarray, spread: float, drift_bins: float, is_wide: bool) -> tuple[Line, float]:
    """The likeliest line, to half a bin, and the nats by which its frequency and drift were unexpected."""
    strengths, drifts = scan_drifts(z, drift_bins)
    penalty = _DRIFT_PENALTY + (math.log(len(drifts)) if is_wide else 0)
    scores = strengths - np.float32(penalty) * (drifts != 0)[:, None]
    cells, highest = scores.shape[1], scores.max(axis=0)
    half = cells // 2
    cell, log_odds = likeliest(
        np.concatenate([highest[half:], highest[:half]]), cells / 2, spread * cells, np.inf
    )
    row = scores[:, cell - half].argmax()
    strength = float(strengths[row, cell - half])
    return Line(cell / cells - 0.5, float(drifts[row]), 0.0, strength), strength - log_odds


def _middle(z: np.ndarray, length: int) -> np.ndarray:
    return z[(len(z) - length) // 2 :][:length]


def _track(z: np.ndarray) -> np.ndarray:
    """The phase of a line at frequency 0 that wanders, in cycles `(symbols,)`; zeros if it holds still.

    Each window length is judged by how well it predicts a symbol from its neighbours alone. It must beat a
    steady phase by twice what chance would give.
    """
    n = len(z)
    best, phase = abs(z.sum()) + 2 * math.sqrt(energy(z)), np.zeros(n, np.float32)
    for window in _TRACKING_WINDOWS:
        if 2 * window < n:
            around = neighbour_sums(z, window)
            coherence = np.vdot(around * (1 / (np.abs(around) + 1e-20)), z).real
            if coherence > best:
                best, phase = coherence, np.cumsum(wrap(np.diff(np.angle(around), prepend=0) / (2 * np.pi)))
    return phase


@cache
def _weights(snr_index: int) -> list[_Weight]:
    """The weight of a carrier and of each of `CONSTELLATIONS`, less those that are much like another."""
    kept = [_Weight(1, RADII.astype(np.float32), line_strength=(1 - NOISE_SHARES[snr_index]) / 2)]
    typical = RADII * np.exp(-(RADII**2) / (1 + NOISE_SHARES[snr_index]))  # how often each radius occurs
    for order, modulation in CONSTELLATIONS:
        logs = log_density(modulation, snr_index)
        harmonics = scipy.fft.rfft(np.exp(logs - logs.max(axis=1, keepdims=True)))
        weight = (harmonics[:, order // modulation.symmetry] / harmonics[:, 0]).real
        strength = float(np.average(weight**2, weights=RADII * np.exp(logs).mean(axis=1))) + 1e-12
        weight /= np.sqrt(typical @ weight**2) + 1e-20
        if all(typical @ (weight * other.by_ring) < _ALIKE for other in kept if other.order == order):
            kept.append(_Weight(order, weight.astype(np.float32), strength))
    return kept
