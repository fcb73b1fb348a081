"""The pictures that the ResNet is shown: cyclic spectra, and higher-order images of the symbols."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr

from signals.observation import Observation

_PIXELS = np.linspace(-1.9, 1.9, 32)
_CELLS = 64
_REACH = 2.4
_LEVELS = (np.arange(_CELLS) + 0.5) * _REACH / _CELLS
_SQUARED_DISTANCES = (_PIXELS[:, None] - np.array([_LEVELS, -_LEVELS])[:, None]) ** 2
_LEAST_EXPONENT = -40  # smaller weights count for nothing, and are slow to multiply


def plain_spectrum(frame: Observation) -> np.ndarray:
    """The UCAV paper's image: the plain cyclic spectrum in all three colours, uint8 `(3, 64, 64)`."""
    return frame.spectra[[0, 0, 0]]


def both_spectra(frame: Observation) -> np.ndarray:
    """The plain spectrum in red, and the conjugate one in green and blue, uint8 `(3, 64, 64)`."""
    return frame.spectra[[0, 1, 1]]


def small_spectra(frame: Observation) -> np.ndarray:
    """`both_spectra` at half the size, which takes the network a quarter of the time."""
    pixels = both_spectra(frame)
    rows = np.maximum(pixels[:, ::2], pixels[:, 1::2])
    return np.maximum(rows[:, :, ::2], rows[:, :, 1::2])


def higher_order(frame: Observation) -> np.ndarray:
    """The symbols' density in the I-Q plane, folded by the square's symmetries, uint8 `(3, 32, 32)`.

    Red is the density. Dense QAMs differ from each other by a few per cent of it, so green and blue magnify
    how it departs from a filled square in the measured noise: green in the plane, and blue along I and Q
    apart. Both are in standard errors, on a compressed scale.
    """
    count = len(frame.symbols)
    i, q = (
        np.minimum(np.abs(part) * (_CELLS / _REACH), _CELLS - 1).astype(int)
        for part in (frame.symbols.real, frame.symbols.imag)
    )
    share = np.bincount(i * _CELLS + q, minlength=_CELLS**2).reshape(_CELLS, _CELLS) / (2 * count)
    share = share + share.T
    noise = min(max(frame["symbol_noise"], 0.004), 0.9)
    blur = np.sqrt(noise / 2)
    density, smooth = _SHARP_KERNEL @ share @ _SHARP_KERNEL.T, _kernel(blur)
    side, spread = np.sqrt(1.5 * (1 - noise)), np.sqrt(noise / 2 + blur**2)
    square = (ndtr((_PIXELS + side) / spread) - ndtr((_PIXELS - side) / spread)) / (2 * side)
    plane = (smooth @ share @ smooth.T - np.outer(square, square)) * np.sqrt(count) * blur * 20
    axis = (smooth @ share.sum(axis=0) - square) * np.sqrt(count * blur) * 3
    excess = np.arcsinh([plane, axis[:, None] + axis]) / 3
    picture = np.concatenate([[np.sqrt(density / density.max())], 0.5 + excess / 2])
    return (255 * np.clip(picture, 0, 1)).astype(np.uint8)


def side_by_side(frame: Observation) -> np.ndarray:
    """`small_spectra` beside `higher_order` in a thin border, so that fine-tuning sees both at once."""
    return np.pad(
        np.concatenate([small_spectra(frame), higher_order(frame)], axis=2), ((0, 0), (1, 1), (0, 0))
    )


VIEWS: dict[str, Callable[[Observation], np.ndarray]] = {
    view.__name__: view for view in (plain_spectrum, both_spectra, small_spectra, higher_order, side_by_side)
}


def draw(view: str, observations: Sequence[Observation]) -> np.ndarray:
    """One of `VIEWS` for each frame, uint8 `(frames, 3, height, width)`."""
    return np.array([VIEWS[view](frame) for frame in observations])


def _kernel(width: float) -> np.ndarray:
    """Gaussian weights `(pixels, cells)` of each cell and its mirror image."""
    bells = np.exp(np.maximum(_SQUARED_DISTANCES * (-0.5 / width**2), _LEAST_EXPONENT))
    return (bells[0] + bells[1]) / (2 * np.sqrt(2 * np.pi) * width)


_SHARP_KERNEL = _kernel(0.06)  # about half a pixel
