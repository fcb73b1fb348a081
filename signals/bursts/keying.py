"""On-off keying as cheap transmitters send it.

Their oscillator starts anew for each pulse, their pulses run long or short, and their codes repeat, so
neither the carrier nor the spectrum is that of random symbols. The envelope's edges still show the clock.
"""

import numpy as np
import scipy.fft

from signals.receiver.lines import power, wrap
from signals.waveforms import carrier

OFF, ON = 0.3, 0.6  # the envelope is off under this share of its swing, on over that, and else on an edge
LEAST_OFF = 0.15  # the share of the time that a code is off at least; PSK's dips between symbols take less
FILTERS = {4.0: 0.85, 1.5: 0.8}  # a width (for sharp edges, then less noise), and the time not on an edge
GLITCHES = 0.08  # the share of the shortest runs, and of the highest samples, that is passed over
FASTEST = 2.5  # the symbol rate at most, in bandwidths; faster edges are the noise's
FEWEST_EDGES = 10  # any fewer fit some clock by chance
SHORTEST_PERIOD = 3  # samples; any shorter, and the edges cannot be placed
LONGEST_CYCLE = 9  # symbols; a longer time from one edge to the next of its kind may hold a pause
PERIOD_RANGE = (0.85, 1.6)  # the period over the shortest run, which a transmitter lengthens or cuts short
ON_THE_CLOCK = 0.6  # the mean cosine of the edges' phases on a clock that fits; random edges give 0
COHERENT = 0.8  # the share of the power in one line, from which one carrier runs through all
TRIAL_PERIODS = 200  # over `PERIOD_RANGE`, so 0.3% apart
TIE_BREAK = 1 / 5  # taken off a period's fit, for each factor of e between it and the shortest run
WHOLE_PERIODS = 1 / 4  # a cycle this near to a whole number of periods counts towards the period's mean


def regularise_keying(samples: np.ndarray, width: float) -> tuple[np.ndarray, float | None]:
    """Clear keying of this `width` on one carrier, with its rate; anything else as it is."""
    distance = (np.abs(scipy.fft.fftfreq(len(samples))) / width).astype(np.float32)
    spectrum = scipy.fft.fft(samples)
    for passed, clear in FILTERS.items():
        y = scipy.fft.ifft(spectrum * np.clip(2 - 2 * distance / passed, 0, 1))
        size = np.abs(y) + np.float32(1e-20)
        low, high = np.quantile(size, (LEAST_OFF, 1 - GLITCHES))
        if low > ON * high:
            break
        if low > OFF * high / 2 and not _has_carrier(y, size):
            low = 0  # without a carrier, a low level above zero may be the inner ring of a QAM
        level = (size - low) / (high - low + 1e-20)
        off, on = level < OFF, level > ON
        if off.mean() > LEAST_OFF and on.any() and np.mean(off | on) > clear:
            level = (size - np.median(size[off])) / (np.median(size[on]) - np.median(size[off]))
            edges = _edges(level)
            period = _period(edges)
            if (
                period
                and period > max(1 / (FASTEST * width), SHORTEST_PERIOD)
                and _plain_pulses(y, level, edges, period)
            ):
                return _relock(samples, y, size), 1 / period
    return samples, None


def _edges(level: np.ndarray) -> np.ndarray:
    """When `level` is half way from `OFF` to `ON` or back, between samples."""
    decided = np.flatnonzero((level < OFF) | (level > ON))
    flips = np.flatnonzero(np.diff(level[decided] > ON))
    before, after = decided[flips], decided[flips + 1]
    return before + (after - before) * ((OFF + ON) / 2 - level[before]) / (level[after] - level[before])


def _period(edges: np.ndarray) -> float | None:
    """The symbol period: near the shortest run, and dividing the times between edges of one kind."""
    if len(edges) < FEWEST_EDGES:
        return None
    shortest = np.quantile(np.diff(edges), GLITCHES)
    cycles = edges[2:] - edges[:-2]
    cycles = cycles[cycles < LONGEST_CYCLE * shortest]
    if len(cycles) < len(edges) / 2:
        return None
    trials = shortest * np.geomspace(*PERIOD_RANGE, TRIAL_PERIODS)
    # Of two periods that fit alike, the one nearer the shortest run wins.
    fits = np.cos(2 * np.pi * cycles / trials[:, None]).mean(axis=1)
    fits -= TIE_BREAK * np.abs(np.log(trials / shortest))
    counts = cycles / trials[fits.argmax()]
    whole = np.abs(wrap(counts)) < WHOLE_PERIODS
    return float(cycles[whole].sum() / np.rint(counts[whole]).sum()) if fits.max() > ON_THE_CLOCK else None


def _plain_pulses(y: np.ndarray, level: np.ndarray, edges: np.ndarray, period: float) -> bool:
    """Whether the pulses hold no code or sweep, and the gaps are not the dips in which PSK reverses."""
    lag = min(max(int(period / 4), 1), len(y) - 1)
    steps = y[lag:] * y[:-lag].conj()
    soft = np.count_nonzero((level > OFF) & (level < ON)) > LEAST_OFF * period * len(edges)
    at = np.rint(edges).astype(int)
    if level[: at[0] + 1].min() < OFF:
        at = at[1:]  # start on a falling edge
    falls, rises = at[: len(at) // 2 * 2].reshape(-1, 2).T
    turns = np.angle(y[rises] * y[falls].conj()) - 2 * np.pi * _frequency(y) * (rises - falls)
    reverses = soft and np.median(np.cos(turns)) < -1 / 2
    return bool(abs(steps.sum()) > np.abs(steps).sum() / 2 and not reverses)


def _frequency(y: np.ndarray) -> float:
    """The carrier within the pulses, in cycles a sample."""
    steps = y[1:] * y[:-1].conj()
    return float(np.angle(np.sum(steps * np.abs(steps))) / (2 * np.pi))


def _has_carrier(y: np.ndarray, size: np.ndarray) -> bool:
    """Whether one steady carrier runs through all the pulses of `y`, whose magnitude is `size`."""
    line = power(scipy.fft.fft(y * size, 2 * scipy.fft.next_fast_len(len(y)))).max()
    return bool(line > COHERENT * np.sum(size**2, dtype=float) ** 2)


def _relock(samples: np.ndarray, y: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`samples` on one steady carrier, if they are not. `y` is them filtered, and `size` is |y|."""
    if _has_carrier(y, size):
        return samples
    return samples * (y / size).conj() * carrier(len(y), _frequency(y))
