"""From IQ samples to what the recogniser sees, for generated frames and recordings alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields

import numpy as np
import scipy.fft

from signals.baseband import to_baseband
from signals.cyclic import cyclic_images
from signals.modulations import CONSTELLATIONS
from signals.receiver.estimation import Estimate, receive
from signals.receiver.tuning import excerpt
from signals.settings import MAX_FRAME_SAMPLES

ESTIMATES: tuple[str, ...] = tuple(estimate.name for estimate in fields(Estimate))
IMAGE_SAMPLES_PER_SYMBOL = 4


@dataclass(frozen=True)
class Observation:
    """All that the recogniser reads of one frame. Every part is computed from the samples alone.

    Attributes:
        spectra: The plain and conjugate cyclic spectra, uint8 `(2, 64, 64)`, of the frame tuned to its
            estimated carrier and resampled to about `IMAGE_SAMPLES_PER_SYMBOL` samples a symbol.
        symbols: The recovered symbols, complex64 of unit mean power.
        estimates: The blind estimates, float32, in the order of `ESTIMATES`.
        baseband: The frame tuned to its occupied band and decimated, complex64 of unit power (see
            `signals.baseband`). It shows what is not a constellation, and is empty if it was not asked for.
    """

    spectra: np.ndarray
    symbols: np.ndarray
    estimates: np.ndarray
    baseband: np.ndarray = field(default_factory=lambda: np.zeros(0, np.complex64))

    def __getitem__(self, name: str) -> float:
        """One of the `ESTIMATES`."""
        return float(self.estimates[ESTIMATES.index(name)])


def needs_baseband(classes: Iterable[str]) -> bool:
    """Whether any of `classes` is no constellation, so that the recovered symbols cannot describe it."""
    return not set(classes) <= set(CONSTELLATIONS)


def image_width(symbol_rate: float, samples: int) -> float:
    """The band, in cycles a sample, that a frame is resampled to for `Observation.spectra`."""
    return min(IMAGE_SAMPLES_PER_SYMBOL * symbol_rate, MAX_FRAME_SAMPLES / samples)


def observe(x: np.ndarray, keyed_rate: float | None = None, baseband: bool = True) -> Observation:
    """Observe one frame of 128 to 2**20 complex samples.

    Args:
        keyed_rate: As in `signals.bursts.Segment`.
        baseband: Whether to keep `Observation.baseband`, which a recogniser of constellations does not read.
    """
    reception = receive(x, keyed_rate)
    found = reception.estimate
    width = image_width(found.symbol_rate, len(x))
    tuned = excerpt(reception.spectrum, found.carrier_offset, width).samples()
    largest = np.finfo(np.float32).max
    estimates = np.clip([getattr(found, name) for name in ESTIMATES], -largest, largest).astype(np.float32)
    parts = cyclic_images(tuned), reception.symbols, estimates
    if not baseband:
        return Observation(*parts)
    scaled = scipy.fft.ifft(reception.spectrum)
    return Observation(*parts, to_baseband(scaled if np.imag(x).any() else scaled.real))
