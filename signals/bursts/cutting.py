"""Cutting one signal out of a record, and making it look like a generated frame: steady, on a flat floor."""

import numpy as np
import scipy.fft

from signals.bursts.slots import Slot
from signals.channel import phasor, white_noise
from signals.lines import power, scan_drifts, wrap
from signals.settings import MIN_FRAME_SAMPLES
from signals.tuning import excerpt

SAMPLES_PER_SYMBOL = 12
"""What a signal is resampled to, if it has more than twice as many."""

_BLOCK_SYMBOLS = 256
_FASTEST_DRIFT = 1e-4
"""In symbol rates a symbol: 144 Hz/s at 1,200 baud."""

_LINE_STRENGTH = 16.0


def decimation_for(rate: float) -> float:
    """Samples of the record to one of the cut."""
    wanted = 1 / (SAMPLES_PER_SYMBOL * rate)
    return wanted if wanted > 2 else 1.0


def cut_out(x: np.ndarray, slot: Slot) -> tuple[np.ndarray, float, float]:
    """The signal in `slot` as `(samples, tuned_to, decimation)`, with neighbours and stop bands made noise."""
    decimation = decimation_for(slot.width)
    centred = decimation == 1 and abs(slot.centre) < min(0.1, slot.width)
    size = max(round(len(x) / decimation), MIN_FRAME_SAMPLES)
    padded = scipy.fft.next_fast_len(len(x))
    cut = excerpt(scipy.fft.fft(x, padded), 0.0 if centred else slot.centre, size / len(x))
    distance = wrap((cut.offsets - slot.centre * centred) * cut.step) / (cut.step * slot.width)
    bins = _flatten(cut.bins, distance)
    samples = scipy.fft.ifft(bins)[: max(int(len(x) / cut.step), MIN_FRAME_SAMPLES)] / np.float32(cut.step)
    return samples, cut.tuned_to, cut.step


def _flatten(bins: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Bring what lies outside the signal to the level of the noise beside it. `distance` is in symbol rates.

    What rectangular pulses could have made is kept. A stop band is filled with noise, which the matched filter
    shuts out again; without it the receiver's filter would pass for the signal's pulse.
    """
    cell = np.rint(8 * distance).astype(int)
    place, cell = np.arange(cell.min(), cell.max() + 1) / 8, cell - cell.min()
    count = np.maximum(np.bincount(cell), 1)
    level = np.bincount(cell, power(bins)) / count
    if np.abs(place).max() < 1.2 or np.median(count) < 2:
        return bins
    floor = max(level[(side * place > 0.5) & (side * place < 1.15)].min() for side in (-1, 1))
    sidelobes = level[np.abs(place) < 0.4].mean() / (np.pi * np.maximum(np.abs(place), 0.1)) ** 2
    outside, chance = np.abs(place) > 0.8, 1 + 8 / np.sqrt(count)
    loud = outside & (level > 3 * chance * (floor + sidelobes))
    loud = outside & (np.convolve(loud, np.ones(5), "same") > 0) & (level > floor)
    gain = np.where(loud, np.sqrt(floor / (level + 1e-30)), 1).astype(np.float32)
    lacking = np.where((np.abs(place) > 0.7) & (level * chance < 0.7 * floor), floor - level, 0)
    filling = white_noise(len(bins), 1, np.random.default_rng(0)) * np.sqrt(lacking).astype(np.float32)[cell]
    return bins * gain[cell] + filling


def steady(samples: np.ndarray, slot: Slot) -> np.ndarray:
    """Take out the drift of the carrier and slow fading, where they are beyond doubt. `slot` is of `samples`."""
    cut = excerpt(scipy.fft.fft(samples), slot.centre, 4 * slot.width)
    y = cut.samples(np.clip(2 - 2.5 * np.abs(cut.offsets) / slot.width, 0, 1))
    symbols = len(samples) * slot.width
    count = max(round(symbols / _BLOCK_SYMBOLS), 5)
    if symbols < 24 * count:
        return samples
    blocks = y[: len(y) // count * count].reshape(count, -1)
    middles = (np.arange(count) + 0.5) * blocks.shape[1] / len(y) - 0.5
    t = np.arange(len(samples)) / len(samples) - 0.5
    frequency = _drift(blocks, middles, symbols / count) / cut.step
    if np.ptp(np.polyval(frequency, middles)) > 5e-4 * slot.width:
        samples = samples * phasor(-np.polyval(np.polyint(frequency), t) * len(samples))
    # The upper level, unlike the mean, does not depend on how many ones a keyed signal sends.
    upper = np.log(np.quantile(np.abs(blocks), 0.9, axis=1) + 1e-20)
    fading = np.polyfit(middles, upper, 1 + count // 5)
    fitted = np.polyval(fading, middles)
    if max(0.1, 10 * np.std(upper - fitted), 2 / np.sqrt(symbols / count)) < np.ptp(fitted) < 2:
        samples = samples * np.exp(fitted.mean() - np.polyval(fading, t)).astype(np.float32)
    return samples


def _drift(blocks: np.ndarray, middles: np.ndarray, symbols: float) -> np.ndarray:
    """The carrier's change in cycles a sample of `blocks`, as a polynomial in the time that `middles` gives.

    The first power of the signal that has a line in most blocks shows the carrier, times that power.
    """
    cycles, size = np.angle(blocks) / np.float32(2 * np.pi), blocks.shape[1]
    for order in (1, 2, 4, 8):
        lines = [
            _strongest_line(z, order * _FASTEST_DRIFT * symbols**2, size / symbols)
            for z in np.abs(blocks) ** min(order, 2) * phasor(order * cycles)
        ]
        bins, strength = np.transpose(lines)
        seen = strength > _LINE_STRENGTH
        if seen.sum() < max(4, len(seen) / 2):
            continue
        t, bins, weight = middles[seen], bins[seen], np.sqrt(np.minimum(strength[seen], 100)) / 0.5
        # Lines a symbol rate apart run side by side, so the median step between neighbours follows any of them.
        slope = np.median(np.diff(bins) / np.diff(t))
        rest = bins - slope * t
        near = np.abs(rest - rest[:, None]) < max(2, min(0.3 * abs(slope), 0.2 * symbols), 0.03 * symbols)
        kept = near[near.sum(axis=1).argmax()]
        if kept.sum() < max(3, 0.4 * len(seen)):
            continue
        t, bins, weight = t[kept], bins[kept], weight[kept]
        fits = [np.polyfit(t, bins, degree, w=weight) for degree in range(min(len(t) - 1, 4))]
        costs = [np.sum((weight * (np.polyval(fit, t) - bins)) ** 2) + 12 * len(fit) for fit in fits]
        return np.append(fits[int(np.argmin(costs))][:-1], 0) / (order * size)
    return np.zeros(1)


def _strongest_line(z: np.ndarray, drift_bins: float, samples_per_symbol: float) -> tuple[float, float]:
    """The frequency in bins of the strongest line, and its strength over the spectrum's level near the middle."""
    strengths = scan_drifts(z, drift_bins)[0]
    row, column = np.unravel_index(strengths.argmax(), strengths.shape)
    width = strengths.shape[1]
    left, top, right = np.sqrt(strengths[row].take(column + np.arange(-1, 2), mode="wrap"))
    place = (column + 0.5 * (right - left) / (2 * top - left - right + 1e-20)) / width
    reach = max(int(0.25 * width / samples_per_symbol), 8)
    level = np.median(strengths[row].take(column + np.arange(-reach, reach), mode="wrap")) / np.log(2)
    return float(wrap(place) * len(z)), float(top**2 / (level + 1e-20))
