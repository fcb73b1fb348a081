"""Cyclic spectra by the FFT accumulation method (FAM). Frequencies are in cycles a sample.

The plain spectrum S(f, alpha) is the correlation of the components of x at f + alpha/2 and f - alpha/2, and
the conjugate spectrum is the mean product of those at alpha/2 + f and alpha/2 - f:

    plain      < X(t, alpha/2 + f) conj X(t, f - alpha/2) >
    conjugate  < X(t, alpha/2 + f)      X(t, alpha/2 - f) >

A short FFT splits x into channels X(t, f). The product of two channels holds every alpha near the
difference (or sum) of their centres, and a long FFT over t resolves those: a *tile* of the (f, alpha) plane.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from signals.errors import require, require_range
from signals.settings import MAX_FRAME_SAMPLES, MIN_FRAME_SAMPLES

MAX_CELLS = 2**27
"""The largest `channels * len(x)` that `cyclic_spectrum` takes; its result is then 1 GiB."""

IMAGE_F = (np.arange(64) - 32) / 128
"""The frequency of each row of `cyclic_images`."""
IMAGE_ALPHA = (np.arange(64) - 32) / 64
"""The cycle frequency at the middle of each column of `cyclic_images`."""

_IMAGE_CHANNELS = 32
_HOPS = 4  # A window is this many hops long. Squared Hann windows then sum to a constant.
_CACHED_CELLS = 2**16  # Products are made and transformed this many at a time, to stay in the CPU's cache.


@dataclass(frozen=True)
class CyclicSpectrum:
    """A spectral correlation density on an even grid. It unpacks as `f, alpha, values`.

    The grid is the whole plane, since sampling makes S(f, alpha + 1) equal to S(f + 1/2, alpha).

    Attributes:
        f: `(channels,)`, rising from -1/2.
        alpha: `(cycles,)`, rising from -1/2, in steps of at most one over the number of samples.
        values: complex64 `(channels, cycles)`, in power per cycle a sample: the plain spectrum at alpha = 0
            is the power spectral density, whose mean over f is the power. Phases refer to sample 0.
    """

    f: np.ndarray
    alpha: np.ndarray
    values: np.ndarray

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.f, self.alpha, self.values))

    def cut(self, alpha: float) -> np.ndarray:
        """The spectrum along `f` at the grid's cycle frequency nearest to `alpha`, complex `(channels,)`."""
        require_range("alpha", alpha, -1, 1)
        turns, column = divmod(round((alpha + 0.5) * len(self.alpha)), len(self.alpha))
        return np.roll(self.values[:, column], turns * len(self.f) // 2)

    def peaks(self, columns: int = 256) -> tuple[np.ndarray, np.ndarray]:
        """The magnitude, narrowed for a plot. A feature is one alpha wide, so a plot of `values` can miss it.

        Returns:
            The middle alpha of each of `columns` bands, and each band's highest magnitude
            `(channels, columns)`: `plt.pcolormesh(alpha, spectrum.f, magnitude)`.
        """
        require_range("columns", columns, 1, len(self.alpha))
        alpha = np.arange(columns) / columns - 0.5
        half = len(self.alpha) // (2 * columns)
        starts = np.arange(columns) * len(self.alpha) // columns - half
        return alpha, np.maximum.reduceat(np.abs(self.values), starts.clip(0), axis=1)


def cyclic_spectrum(
    x: ArrayLike, channels: int = 64, conjugate: bool = False, workers: int | None = None
) -> CyclicSpectrum:
    """The plain or conjugate cyclic spectrum of the real or complex samples `x`.

    Args:
        channels: The length of the Hann window, a multiple of 4; the hop is a quarter of it. More channels
            resolve f more finely, and give a noisier estimate.
        workers: Threads; by default one for each core.

    >>> tone = np.exp(2j * np.pi * 0.125 * np.arange(1024))
    >>> f, alpha, values = cyclic_spectrum(tone, conjugate=True)
    >>> float(alpha[np.abs(values).max(axis=0).argmax()])
    0.25
    """
    require(
        isinstance(channels, int | np.integer) and channels >= _HOPS and channels % _HOPS == 0,
        f"channels is {channels!r}; give a positive multiple of {_HOPS}, such as 64",
    )
    channels = int(channels)
    samples, peak = _checked(x, 2 * channels, MAX_CELLS // channels, f"a spectrum of {channels} channels")
    require(peak == 0 or 1e-12 < peak < 1e12, f"x peaks at {peak:g}, beyond single precision; rescale it")
    workers = _cores() if workers is None else workers
    require_range("workers", workers, 1)
    bank = _ChannelBank(samples.astype(np.complex64, copy=False), channels)
    half, width = channels // 2, bank.tile_width
    grid = np.empty((channels + 1, channels + 1, width), np.complex64)  # f, tile, alpha within the tile

    def fill(rows: np.ndarray) -> None:
        band = slice(half + rows[0], half + rows[-1] + 1)
        if conjugate:  # S(-f, alpha) = S(f, alpha)
            tiles = bank.tiles(rows, np.arange(-half, half + 1), conjugate)
            grid[band] = grid[::-1][band] = tiles[..., :-1]
        else:  # S(f, -alpha) = conj S(f, alpha)
            tiles = bank.tiles(rows, np.arange(half + 1), conjugate)
            grid[band, half:] = tiles[..., :-1]
            np.conjugate(tiles[:, :0:-1, :0:-1], out=grid[band, :half])

    rows = np.arange(half + 1) if conjugate else np.arange(-half, half)
    batches = bank.batches(rows, channels if conjugate else half)
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(fill, batches) if workers > 1 and len(batches) > 4 else map(fill, batches))
    cycles = channels * width
    values = grid[:-1].reshape(channels, -1)[:, width // 2 : width // 2 + cycles]
    return CyclicSpectrum(np.arange(-half, half) / channels, np.arange(cycles) / cycles - 0.5, values)


def cyclic_images(x: ArrayLike) -> np.ndarray:
    """The plain and the conjugate spectrum as images, uint8 `(2, 64, 64)`, on `IMAGE_F` by `IMAGE_ALPHA`.

    The span suits a signal at f = 0 with about 4 samples a symbol. A pixel is 255 sqrt(|S| / max |S|),
    the maximum being over both images, so gain does not matter. |S| is the highest in the column's band of
    alpha, which keeps narrow features, and it is interpolated in f between the rows of a 32-channel FAM.
    """
    samples, peak = _checked(x, MIN_FRAME_SAMPLES, MAX_FRAME_SAMPLES, "an image")
    if peak == 0:
        return np.zeros((2, len(IMAGE_F), len(IMAGE_ALPHA)), np.uint8)
    bank = _ChannelBank((samples / peak).astype(np.complex64, copy=False), _IMAGE_CHANNELS)
    top, half, width = _IMAGE_CHANNELS // 4, _IMAGE_CHANNELS // 2, bank.tile_width

    def pooled(rows: np.ndarray, tiles: np.ndarray, conjugate: bool) -> np.ndarray:
        """Two columns for each tile: one on its centre, and one across the border with the next."""
        parts = [np.abs(bank.tiles(batch, tiles, conjugate)) for batch in bank.batches(rows, len(tiles))]
        magnitude = np.concatenate(parts)[..., :-1].reshape(len(rows), -1)
        starts = np.arange(width // 4, magnitude.shape[1], width // 2)
        return np.maximum.reduceat(magnitude, starts, axis=1)[:, :-1]

    plain = pooled(np.arange(-top, top + 1), np.arange(half + 1), False)
    conjugate = pooled(np.arange(top + 1), np.arange(-half, half + 1), True)
    both = np.stack([np.hstack([plain[:, :0:-1], plain]), np.vstack([conjugate[:0:-1], conjugate])])[..., :-1]
    row, share = np.divmod(IMAGE_F[:, None] * _IMAGE_CHANNELS + top, 1)
    below = row[:, 0].astype(int)
    images = (1 - share) * both[:, below] + share * both[:, below + 1]
    return np.rint(255 * np.sqrt(images / max(images.max(), 1e-30))).astype(np.uint8)


class _ChannelBank:
    """The two FFTs of the FAM.

    The textbook bank has a channel at every multiple of 1/channels, so a pair an odd number of channels
    apart has its f midway between two rows. This one also has the channels midway between those (the short
    FFT is zero-padded) and uses them for such pairs, which puts every tile on the same f axis.
    """

    def __init__(self, x: np.ndarray, channels: int) -> None:
        hop = channels // _HOPS
        self.tile_width = 4 * scipy.fft.next_fast_len(-(-len(x) // (4 * channels)), real=True)
        window, to_baseband, self._droop = _constants(channels, self.tile_width)
        blocks = sliding_window_view(x, channels)[::hop]
        spectra = scipy.fft.fft(blocks * (window / np.float32(np.sqrt(len(blocks)))), 2 * channels)
        # Column t holds the block centred on sample t * hop, so that phases refer to sample 0.
        self._outputs = np.zeros((2 * channels, _HOPS * self.tile_width), np.complex64)
        self._outputs[:, _HOPS // 2 : _HOPS // 2 + len(blocks)] = spectra.T
        self._outputs *= np.tile(to_baseband, self.tile_width // 2)
        self._conjugates = self._outputs.conj()

    def batches(self, rows: np.ndarray, tiles: int) -> list[np.ndarray]:
        """Split `rows`, each of so many `tiles`, into runs that fit the CPU's cache."""
        size = max(1, _CACHED_CELLS // (tiles * self._outputs.shape[1]))
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def tiles(self, rows: np.ndarray, tiles: np.ndarray, conjugate: bool) -> np.ndarray:
        """The spectrum at f = row / channels and alpha = (tile - 1/2 ... tile + 1/2) / channels.

        Returns:
            complex64 `(rows, tiles, tile_width + 1)`, both borders included.
        """
        twice_f = 2 * rows[:, None]
        products = self._outputs.take(tiles + twice_f, axis=0, mode="wrap")
        if conjugate:
            products *= self._outputs.take(tiles - twice_f, axis=0, mode="wrap")
        else:
            products *= self._conjugates.take(twice_f - tiles, axis=0, mode="wrap")
        cycles = scipy.fft.fft(products, overwrite_x=True)
        reach = self.tile_width // 2
        kept = np.concatenate([cycles[..., -reach:], cycles[..., : reach + 1]], axis=-1)
        kept *= self._droop
        return kept


@lru_cache(maxsize=16)
def _constants(channels: int, tile_width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window of unit energy, each channel's local oscillator over its period, and a tile's equaliser.

    Away from a tile's centre the two channels' passbands overlap less, by the transform of the squared
    window (down to 0.91 at the border); the equaliser undoes that.
    """
    window = np.sin(np.pi * np.arange(channels) / channels) ** 2
    window /= np.linalg.norm(window)
    block_start = np.arange(2 * _HOPS) - _HOPS // 2
    to_baseband = np.exp(-1j * np.pi * np.outer(np.arange(2 * channels), block_start) / _HOPS)
    offset = np.linspace(-0.5, 0.5, tile_width + 1)
    overlap = np.sinc(offset[:, None] + np.arange(-2, 3)) @ np.array([1, 4, 6, 4, 1]) / 6
    return window.astype(np.float32), to_baseband.astype(np.complex64), (1 / overlap).astype(np.complex64)


def _checked(x: ArrayLike, fewest: int, most: int, purpose: str) -> tuple[np.ndarray, float]:
    """`x` as an array of floating-point samples, and its largest magnitude."""
    samples = np.asarray(x)
    require(samples.dtype.kind in "iufc", f"x holds {samples.dtype}; give real or complex numbers")
    require(samples.ndim == 1, f"x has shape {samples.shape}; give one row of samples, as I + jQ if complex")
    require(
        fewest <= len(samples) <= most, f"x has {len(samples)} samples; {purpose} takes {fewest} to {most}"
    )
    samples = samples.astype(np.result_type(samples, np.float32), copy=False)
    peak = float(np.abs(samples).max())
    require(np.isfinite(peak), "x holds NaN or infinity; remove those samples or set them to 0")
    return samples, peak


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
