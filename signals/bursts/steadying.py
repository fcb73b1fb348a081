"""Undoing a carrier's drift: it is measured block by block, and fitted over a time from -0.5 to 0.5."""

import numpy as np
import scipy.fft

from signals.receiver.lines import scan_drifts, wrap
from signals.receiver.tuning import excerpt
from signals.waveforms import phasor

BLOCK_SYMBOLS = 256  # in which QAM16 shows a line, and the fastest drift is a few bins
FEWEST_BLOCKS, SHORTEST_BLOCK = 5, 24  # a short signal gets shorter blocks, down to where BPSK shows a line
FASTEST_DRIFT = 1e-4  # symbol rates a symbol: 144 Hz/s at 1,200 baud
LEAST_DRIFT = 5e-4  # symbol rates over the whole signal; the receiver follows a smaller one by itself
LINE_STRENGTH = 16.0  # noise reaches it in one block in a thousand, over all the frequencies and drifts
STRONG_LINE = 100.0  # the data's own jitter keeps a stronger line from being placed any better
BEND = (0.03, 0.2)  # symbol rates by which one line may leave a straight course, for slow and for fast drift
TERM_COST = 3.0  # by which one more term of a polynomial must lower its weighted squared error
OVERSAMPLING = 4  # bandwidths, which leaves room for a power of the signal
PASSBAND_EDGES = (0.4, 0.8)  # bandwidths from the centre, between which the filter falls from 1 to 0
ORDERS = (2, 1, 4, 8)  # the powers that give a line: for BPSK, a carrier, QPSK and QAM, and 8PSK
BEND_SHARE = 1 / 3  # of the whole drift, within the limits of `BEND`
FEWEST_FITTED, MOST_TERMS = 3, 4  # blocks that show one line, and terms of its polynomial: up to a cubic
FEWEST_NEIGHBOURS = 8  # cells either side of a line, whose median is the level that it stands on


def steady(samples: np.ndarray, width: float) -> np.ndarray:
    """Take the carrier's drift out of a signal of this `width` at 0 Hz, if beyond doubt."""
    symbols = len(samples) * width
    count = max(round(symbols / BLOCK_SYMBOLS), FEWEST_BLOCKS)
    if symbols < SHORTEST_BLOCK * count:
        return samples
    cut = excerpt(scipy.fft.fft(samples, scipy.fft.next_fast_len(len(samples))), 0.0, OVERSAMPLING * width)
    response = np.interp(np.abs(cut.offsets) / width, PASSBAND_EDGES, (1, 0))
    y = cut.samples(response)[: int(len(samples) / cut.step)]
    blocks = y[: len(y) // count * count].reshape(count, -1)
    middles = (np.arange(count) + 0.5) * blocks.shape[1] / len(y) - 0.5
    frequency = _drift(blocks, middles, symbols / count) / cut.step
    drifts = np.ptp(np.polyval(frequency, middles)) > LEAST_DRIFT * width
    return _without_drift(samples, frequency) if drifts else samples


def _drift(blocks: np.ndarray, middles: np.ndarray, symbols: float) -> np.ndarray:
    """The carrier's change in cycles a sample of `blocks`, each `symbols` long, as a polynomial.

    A power of the signal that has a line in most blocks shows the carrier, times that power. The square goes
    first, as the signal's own lines move with the data when that is not scrambled.
    """
    cycles, size = np.angle(blocks) / np.float32(2 * np.pi), blocks.shape[1]
    for order in ORDERS:
        raised = np.abs(blocks) ** min(order, 2) * phasor(order * cycles)
        search = order * FASTEST_DRIFT * symbols**2, size / symbols
        if _strongest_line(raised[len(raised) // 2], *search)[1] < LINE_STRENGTH:
            continue
        bins, strengths = np.transpose([_strongest_line(z, *search) for z in raised])
        seen = strengths > LINE_STRENGTH
        if seen.sum() >= max(FEWEST_BLOCKS - 1, len(seen) / 2):
            return _follow(middles[seen], bins[seen], strengths[seen], symbols) / (size * order)
    return np.zeros(1)


def _follow(times: np.ndarray, bins: np.ndarray, strengths: np.ndarray, symbols: float) -> np.ndarray:
    """The change of one line through the blocks, each of which may show it or another a symbol rate away."""
    slope = np.median(np.diff(bins) / np.diff(times))  # such lines run side by side
    rest = bins - slope * times
    bend = np.clip(BEND_SHARE * abs(slope), *np.multiply(BEND, symbols))
    near = np.abs(rest - rest[:, None]) < max(bend, 2)
    kept = near[near.sum(axis=1).argmax()]
    if kept.sum() < max(FEWEST_FITTED, len(kept) / 2):
        return np.zeros(1)
    times, bins, weights = times[kept], bins[kept], np.sqrt(np.minimum(strengths[kept], STRONG_LINE))
    fits = [np.polyfit(times, bins, degree, w=weights) for degree in range(min(len(times) - 1, MOST_TERMS))]
    costs = [np.sum((weights * (np.polyval(fit, times) - bins)) ** 2) + TERM_COST * len(fit) for fit in fits]
    return np.append(fits[int(np.argmin(costs))][:-1], 0)


def _without_drift(z: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """`z` with this polynomial, in cycles a sample, taken out of its frequency."""
    return z * phasor(-np.polyval(np.polyint(frequency), np.arange(len(z)) / len(z) - 0.5) * len(z))


def _strongest_line(z: np.ndarray, drift_bins: float, samples_per_symbol: float) -> tuple[float, float]:
    """The frequency in bins of the strongest line, and its strength over the half symbol rate around it."""
    strengths = scan_drifts(z, drift_bins)[0]
    row, column = np.unravel_index(strengths.argmax(), strengths.shape)
    size = strengths.shape[1]
    left, top, right = np.sqrt(strengths[row].take(column + np.arange(-1, 2), mode="wrap"))
    place = (column + (right - left) / (2 * (2 * top - left - right) + 1e-20)) / size  # a parabola's top
    reach = max(int(size / samples_per_symbol / 4), FEWEST_NEIGHBOURS)
    level = np.sort(strengths[row].take(column + np.arange(-reach, reach), mode="wrap"))[reach] / np.log(2)
    return float(wrap(place) * len(z)), float(top**2 / (level + 1e-20))
