"""Spectral lines: finding one among noise, and measuring its frequency, drift and phase.

A line's *strength* is |sum z|^2 / sum |z|^2 once z is tuned to it. White noise gives an exponential variable
of mean 1, so a strength is also a log-likelihood ratio in nats, and can be weighed against a log prior.
"""

import cmath
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft

from signals.storage.jit import jit
from signals.waveforms import carrier, phasor

CERTAIN = 25.0
"""A strength that noise reaches about once in 10^11 cells."""

DRIFT_SYMBOL_RATES = 0.0012
"""The drift of a carrier over a record that is always searched for: a little more than `signals=varied`'s."""

SUB_GAUSSIAN = 1.75
"""A kurtosis above any constellation's (PAM4 has 1.64), and below a buried signal's (1.89) or noise's (2)."""

_BLOCKS = 64
_FINE_STEPS = 8  # to a bin; a parabola through the best three does the rest
_PRIOR_FREEDOM = 5  # Student's t
_MOST_SURPRISE = 12.0  # nats: half of `CERTAIN`, so that a certain line anywhere beats none where expected
_MOST_SCANNED = 2**20  # samples times drifts either way, which bounds time and memory


@dataclass(frozen=True)
class Line:
    """A line in a record, described as `signals.waveforms.carrier` describes a carrier."""

    frequency: float
    drift: float
    phase_rad: float
    strength: float

    def wave(self, samples: int) -> np.ndarray:
        """The line at unit amplitude, complex64 `(samples,)`."""
        return carrier(samples, self.frequency, self.drift, self.phase_rad)


def power(z: np.ndarray) -> np.ndarray:
    """|z|^2."""
    return np.abs(z) ** 2


def energy(z: np.ndarray) -> float:
    """The sum of |z|^2, never quite 0."""
    return float(np.vdot(z, z).real) + 1e-30


def kurtosis(z: np.ndarray) -> float:
    """E|z|^4 / (E|z|^2)^2: 1 for a constant modulus, 1.3 to 1.4 for QAM, and 2 for complex Gaussian noise."""
    return len(z) * energy(power(z)) / energy(z) ** 2


@jit()
def neighbour_sums(z: np.ndarray, window: int) -> np.ndarray:
    """For each value, the sum of the others in an odd `window` about it."""
    reach, sums = window // 2, np.empty_like(z)
    total = z[:reach].sum() * np.float64(1)  # in double precision, since its errors add up
    for n in range(len(z)):
        if n + reach < len(z):
            total += z[n + reach]
        sums[n] = total - z[n]
        if n >= reach:
            total -= z[n - reach]
    return sums


def autocorrelation(x: np.ndarray, size: int | None = None) -> np.ndarray:
    """|sum of x[n + lag] x*[n]| for each lag, circular over `x` padded with zeros to `size`."""
    return np.abs(scipy.fft.ifft(power(scipy.fft.fft(x, size))))


def wrap(cycles: np.ndarray | float) -> np.ndarray:
    """The same frequency or phase within half a cycle of 0."""
    return cycles - np.rint(cycles)


@jit(fastmath=True)
def likeliest(strengths: np.ndarray, expected: float, spread: float, certain: float) -> tuple[int, float]:
    """The index of the likeliest line among `strengths`, and its log posterior odds in nats.

    The prior is centred on the index `expected`. It has heavy tails, so a weak line counts only within
    about `spread` of there, and a certain one anywhere. A strength levels off above `certain`, so that the
    prior chooses among a line and its harmonics.
    """
    best, best_odds = 0, -1e30
    for index, strength in enumerate(strengths):
        if strength > best_odds:  # which spares most of the logarithms
            belief = strength if strength < certain else certain + 3 * math.log(strength / certain)
            deviation = ((index - expected) / spread) ** 2 / _PRIOR_FREEDOM
            odds = belief - min((_PRIOR_FREEDOM + 1) / 2 * math.log1p(deviation), _MOST_SURPRISE)
            if odds > best_odds:
                best, best_odds = index, odds
    return best, best_odds


def line_at(z: np.ndarray, frequency: float, drift: float = 0.0) -> Line:
    """The phase and strength of the line in `z` that has exactly this frequency and drift."""
    total = complex(_tuned_sums(z, float(frequency), float(drift), 1)[0])
    return Line(frequency, drift, cmath.phase(total), abs(total) ** 2 / energy(z))


def measure_line(z: np.ndarray, frequency: float, drift: float = 0.0, drift_bins: int = 0) -> Line:
    """The maximum-likelihood line near `frequency`, with a drift within `drift_bins` bins of `drift`.

    Sums over blocks keep all that is near the line, so the fine search is over 64 numbers.
    """
    n = len(z)
    sums = _tuned_sums(z, float(frequency), float(drift), min(n, _BLOCKS))
    chirps, tones = _steering(len(sums), drift_bins)
    surface = np.abs((chirps * sums) @ tones)
    row, column = divmod(int(surface.argmax()), surface.shape[1])
    extra_drift = _vertex(surface[:, column], row) - drift_bins
    offset = (_vertex(surface[row], column) - surface.shape[1] // 2) / _FINE_STEPS
    return line_at(z, frequency + offset / n, drift + extra_drift / n)


@jit(fastmath=True)
def _tuned_sums(z: np.ndarray, frequency: float, drift: float, blocks: int) -> np.ndarray:
    """Sums over equal `blocks` of z times the conjugate of `carrier(len(z), frequency, drift)`."""
    n, sums = len(z), np.empty(blocks, np.complex64)
    oscillator = cmath.exp(1j * math.pi * n * (frequency - drift / 4))
    step = cmath.exp(-1j * math.pi * (2 * frequency - drift + drift / n))
    acceleration = cmath.exp(-2j * math.pi * drift / n)
    for block in range(blocks):
        total = 0j
        for sample in z[block * n // blocks : (block + 1) * n // blocks]:
            total += sample * oscillator
            oscillator, step = oscillator * step, step * acceleration
        sums[block] = total
    return sums


def scan_drifts(z: np.ndarray, drift_bins: float) -> tuple[np.ndarray, np.ndarray]:
    """Line strengths `(drifts, frequencies)` in half-bin steps and FFT order, and the drifts `(drifts,)`."""
    n = len(z)
    steps = min(int(drift_bins / 2 + 0.5), _MOST_SCANNED // n)
    padded = np.zeros((2 * steps + 1, 2 * scipy.fft.next_fast_len(n)), np.complex64)
    np.multiply(_chirps(n, steps), z * energy(z) ** -0.5, out=padded[:, :n])
    return power(scipy.fft.fft(padded, overwrite_x=True)), np.arange(-steps, steps + 1) * (2 / n)


@lru_cache(maxsize=8)
def _chirps(n: int, steps: int) -> np.ndarray:
    return phasor(-np.arange(-steps, steps + 1)[:, None] * (np.arange(n) / n - 0.5) ** 2)


@lru_cache(maxsize=64)
def _steering(blocks: int, drift_bins: int) -> tuple[np.ndarray, np.ndarray]:
    """What takes out each drift `(drifts, blocks)`, and then each fine offset `(blocks, offsets)`."""
    t = (np.arange(blocks) + 0.5) / blocks - 0.5
    reach = (1 + drift_bins // 2) * _FINE_STEPS
    drifts, offsets = np.arange(-drift_bins, drift_bins + 1), np.arange(-reach, reach + 1) / _FINE_STEPS
    return phasor(-drifts[:, None] * t**2 / 2), phasor(-t[:, None] * offsets)


def _vertex(values: np.ndarray, peak: int) -> float:
    """The fractional index of the top of the parabola through `peak` and its neighbours."""
    if not 0 < peak < len(values) - 1:
        return peak
    left, top, right = values[peak - 1 : peak + 2].tolist()
    return peak + 0.5 * (right - left) / (2 * top - left - right + 1e-30)
