"""The samples to analyse, from an array or a recording: checked once, then read in blocks."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from signals.errors import CyclopathError, as_type, require

READ_SAMPLES = 2**16
_COPIED_SAMPLES = 2**22  # An array up to this size is copied, so that its owner may fill it again.


@runtime_checkable
class Readable(Protocol):
    """What is used of a `signals.Recording`."""

    @property
    def sample_rate_hz(self) -> float | None: ...

    def __len__(self) -> int: ...

    def read(self, start: int, count: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Record:
    """One row of samples, or several of equal length.

    Attributes:
        source: Gives the samples `start:stop` of each row as they are stored.
        shape: `(samples,)` or `(records, samples)`.
        peaks: Each row's largest magnitude, or 1 for silence: `(records, 1)`.
        sample_rate_hz: None if frequencies are to be in cycles a sample.
    """

    source: Callable[[int, int], np.ndarray]
    shape: tuple[int, ...]
    peaks: np.ndarray
    is_real: bool
    sample_rate_hz: float | None

    def __len__(self) -> int:
        return self.shape[-1]

    @property
    def rate(self) -> float:
        """The factor from cycles a sample to the unit of the axes."""
        return self.sample_rate_hz or 1.0

    def read(self, start: int, stop: int) -> np.ndarray:
        """The samples `start:stop` over `peaks`, complex64 `(records, samples)`."""
        return (self.source(start, stop) / self.peaks).astype(np.complex64, copy=False)

    def block_length(self, longest: int) -> int:
        """The length, up to `longest`, of the fewest equal blocks that cover the record."""
        return math.ceil(len(self) / math.ceil(len(self) / longest))

    def blocks(self, longest: int) -> Iterator[np.ndarray]:
        """Each of those blocks, as `read` gives it. Two neighbours may share a sample."""
        length = self.block_length(longest)
        for start in np.linspace(0, len(self) - length, math.ceil(len(self) / length)).round().astype(int):
            yield self.read(start, start + length)


def open_record(x: ArrayLike | Readable, fewest: int, sample_rate_hz: float | None = None) -> Record:
    """Check that each row of `x` has at least `fewest` samples, all finite."""
    source: Callable[[int, int], np.ndarray]
    if not isinstance(x, np.ndarray) and isinstance(x, Readable):
        shape: tuple[int, ...] = (len(x),)
        sample_rate_hz = x.sample_rate_hz if sample_rate_hz is None else sample_rate_hz

        def source(start: int, stop: int) -> np.ndarray:
            return x.read(start, stop - start)
    else:
        array = _numbers(x)
        shape = array.shape

        def source(start: int, stop: int) -> np.ndarray:
            return array[..., start:stop].astype(np.result_type(array, np.float32), copy=False)

    require(
        shape[-1] >= fewest,
        f"x has {shape[-1]} samples in a row (shape {shape}); give at least {fewest}, as I + jQ if complex",
    )
    if sample_rate_hz is not None:
        sample_rate_hz = as_type(float, sample_rate_hz, "sample_rate_hz")
        require(0 < sample_rate_hz < np.inf, f"sample_rate_hz is {sample_rate_hz}; give a rate above 0")
    peaks, is_real = np.zeros((), np.float32), True
    for start in range(0, shape[-1], READ_SAMPLES):
        samples = source(start, start + READ_SAMPLES)
        peaks = np.maximum(peaks, np.abs(samples).max(axis=-1))
        is_real = is_real and not np.imag(samples).any()
    require(np.isfinite(peaks).all(), "x holds NaN or infinity; remove those samples or set them to 0")
    return Record(source, shape, np.where(peaks > 0, peaks, 1).reshape(-1, 1), is_real, sample_rate_hz)


def _numbers(x: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(x)
    except ValueError:  # rows of unequal lengths
        array = np.zeros((0, 0, 0))
    if array.dtype.kind not in "iufc":
        raise CyclopathError(f"x holds {array.dtype}; give real or complex numbers, or a Recording")
    require(
        array.ndim == 1 or (array.ndim == 2 and len(array) > 0),
        "x has the wrong shape; give one row of samples, or several rows of equal length",
    )
    return array.copy() if array.size <= _COPIED_SAMPLES else array
