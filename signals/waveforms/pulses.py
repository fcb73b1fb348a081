"""Pulse shaping: x(t) = sum over k of a[k] p(t - k), with t in symbols (Proakis and Salehi, section 3.2)."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

SPAN_SYMBOLS = 16
"""A root-raised-cosine pulse is cut off this many symbols either side of its peak."""
INTERPOLATION_TAILS = 2 * SPAN_SYMBOLS + 4
INTERPOLATION_PASSBAND = 0.43

_TABLE_STEPS = 256


def root_raised_cosine(t: np.ndarray, roll_off: float) -> np.ndarray:
    """The pulse of unit energy at times `t`, in symbols."""
    edges = [np.sinc(roll_off * t + s / 4) * np.cos(np.pi * (t + s / 4)) for s in (1, -1)]
    return (1 - roll_off) * np.sinc((1 - roll_off) * t) + roll_off * (edges[0] + edges[1])


def pulse_spectrum(frequency: np.ndarray, roll_off: float | None) -> np.ndarray:
    """The pulse's Fourier transform, 1 at the centre, at `frequency` in symbol rates.

    A `roll_off` of None means the rectangular pulse, here and throughout the package.
    """
    if roll_off is None:
        return np.sinc(frequency)
    return np.sin(np.pi / 2 * np.clip(0.5 + (0.5 - np.abs(frequency)) / roll_off, 0, 1))


def modulate(
    symbols: np.ndarray, t: np.ndarray, roll_off: float | None, staggered: bool = False
) -> np.ndarray:
    """The baseband waveform at evenly spaced times `t`, complex64 `(samples,)`. Its power is the symbols'.

    Symbol k peaks at t = k. If `staggered`, its imaginary part peaks at k + 1/2. `symbols` must reach
    `SPAN_SYMBOLS + 1` beyond `t` at both ends.
    """
    if t[0] < SPAN_SYMBOLS + 1 or t[-1] > len(symbols) - SPAN_SYMBOLS - 2:
        raise ValueError(f"{len(symbols)} symbols do not cover t = {t[0]} to {t[-1]} and the pulse's tails")
    waveform = np.empty(len(t), np.complex64)
    branches = ((waveform.real, symbols.real, t), (waveform.imag, symbols.imag, t - 0.5 if staggered else t))
    if roll_off is None:
        for out, levels, times in branches:
            out[:] = levels[np.floor(times + 0.5).astype(int)]
        return waveform
    for out, levels, times in branches:
        out[:] = _compiled_sum()(levels.astype(np.float32), times, _pulse_table(roll_off))
    return waveform


def interpolate(values: np.ndarray, t: np.ndarray) -> np.ndarray:
    """The band-limited signal through `values`, at times `t` from 0 to `len(values) - INTERPOLATION_TAILS`.

    Frequencies up to `INTERPOLATION_PASSBAND` cycles a value pass unchanged.
    """
    return modulate(values, t + (SPAN_SYMBOLS + 1), 1 - 2 * INTERPOLATION_PASSBAND)


@lru_cache(maxsize=2)
def _pulse_table(roll_off: float) -> np.ndarray:
    lag = np.arange(_TABLE_STEPS + 1)[:, None] / _TABLE_STEPS - np.arange(1 - SPAN_SYMBOLS, SPAN_SYMBOLS + 1)
    return root_raised_cosine(lag.astype(np.float32), roll_off)


@cache
def _compiled_sum() -> Callable[..., np.ndarray]:
    from signals.storage.jit import jit  # Numba is slow to import, and checking the settings needs none.

    return jit(fastmath=True, nogil=True)(_sum_pulses)


def _sum_pulses(levels: np.ndarray, t: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[i, j]` is the weight of the j-th symbol in reach, at i steps past a symbol's peak."""
    out = np.empty(len(t), np.float32)
    for n in range(len(t)):
        k = int(t[n])
        # Unsigned indices spare the check for negative ones, which lets the sum vectorise.
        step, first = np.uint64((t[n] - k) * _TABLE_STEPS + 0.5), np.uint64(k + 1 - SPAN_SYMBOLS)
        total = np.float32(0)
        for j in range(table.shape[1]):
            total += levels[first + np.uint64(j)] * table[step, np.uint64(j)]
        out[n] = total
    return out
