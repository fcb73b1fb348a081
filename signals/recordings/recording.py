"""What every reader returns: one channel of samples that is read piece by piece."""

import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from signals.errors import CyclopathError, require, require_range
from signals.settings import MIN_FRAME_SAMPLES

Channel = Callable[[int, int], np.ndarray]
"""Takes `(start, stop)` and returns those samples."""

DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    EOFError,
)
"""What parsers raise on meeting a damaged file."""

_MOST_COLUMNS = 16


@dataclass(frozen=True)
class ReadSettings:
    """What a file may be unable to tell. Each applies only to the files that need it.

    Attributes:
        sample_type: Of a raw file whose suffix does not say, such as `cf32`, `cs16`, `cu8` or `ri16_be`.
        variable: The variable of a `.mat` file or the column of a text file; `I+Q` names a pair.
        sample_rate_hz: For a file that does not state it.
    """

    sample_type: str | None = None
    variable: str | None = None
    sample_rate_hz: float | None = None

    def __post_init__(self) -> None:
        if self.sample_rate_hz is not None:
            require_range("read.sample_rate_hz", self.sample_rate_hz, 1e-6, 1e15)


@dataclass(frozen=True)
class Annotation:
    """A labelled stretch `start:stop`, with its `band` (lowest, highest) in cycles a sample, if given."""

    label: str
    start: int
    stop: int
    band: tuple[float, float] | None = None

    def __len__(self) -> int:
        return max(self.stop - self.start, 0)


@dataclass(frozen=True)
class Recording:
    """One channel of real or complex samples.

    Attributes:
        name: The file's path, for messages.
        sample_rate_hz: None if unknown.
        notes: What the reader chose, in words, such as the first of several channels.
    """

    name: str
    length: int
    channel: Channel = field(repr=False)
    sample_rate_hz: float | None = None
    notes: tuple[str, ...] = ()
    annotations: tuple[Annotation, ...] = ()

    def __post_init__(self) -> None:
        require(
            self.length >= MIN_FRAME_SAMPLES,
            f"{self.name} holds {self.length} samples; give at least {MIN_FRAME_SAMPLES}",
        )

    def __len__(self) -> int:
        return self.length

    @property
    def is_complex(self) -> bool:
        return np.iscomplexobj(self.read(0, 1))

    def part(self, start: int, stop: int) -> "Recording":
        """The samples `start:stop` as a recording of their own."""
        return Recording(
            self.name, stop - start, lambda a, b: self.read(start + a, b - a), self.sample_rate_hz
        )

    def read(self, start: int = 0, count: int | None = None) -> np.ndarray:
        """`count` samples from `start`, or as many as are left, as 32- or 64-bit floats. NaN is refused."""
        start = min(start, self.length)
        stop = self.length if count is None else min(start + count, self.length)
        try:
            samples = self.channel(start, stop)
        except CyclopathError:
            raise
        except DAMAGE as error:
            raise damaged(self.name) from error
        if len(samples) != stop - start:
            raise damaged(self.name)
        finite = np.isfinite(samples.view(samples.real.dtype))
        if not finite.all():
            first = start + int(np.argmin(np.isfinite(samples)))
            raise CyclopathError(
                f"{self.name}: sample {first} is NaN or infinite; cut it out, or check the sample type"
            )
        return samples


def damaged(name: object, cause: str = "") -> CyclopathError:
    """The error for a file that cannot be read to its end."""
    return CyclopathError(
        f"{name} is cut short or damaged{f' ({cause})' * bool(cause)}; copy or save it again"
    )


def from_arrays(name: str, values: Any, imaginary: Any = None) -> Recording:
    """A recording of an array (NumPy's or h5py's) whose longest axis is time."""
    length, channels = split_channels(name, values)
    if imaginary is not None:
        other_length, others = split_channels(name, imaginary)
        require(
            (length, len(channels)) == (other_length, len(others)) and values.dtype.kind != "c",
            f"{name}: I and Q must be real and of one size; name two that are",
        )
        channels = [pair(*parts) for parts in zip(channels, others, strict=True)]
    return from_channels(name, length, channels)


def from_channels(name: str, length: int, channels: Sequence[Channel]) -> Recording:
    """The first of `channels`. Two or more real ones are pairs of I and Q."""
    if len(channels) > 1 and not np.iscomplexobj(channels[0](0, 1)):
        require(
            len(channels) % 2 == 0 and len(channels) <= _MOST_COLUMNS,
            f"{name} has {len(channels)} real columns; keep one (a real signal) or two (I and Q)",
        )
        channels = [pair(i, q) for i, q in zip(channels[::2], channels[1::2], strict=True)]
    return Recording(name, length, channels[0], notes=first_of(len(channels)))


def first_of(count: int, what: str = "channels") -> tuple[str, ...]:
    """The note that says so, if there was a choice."""
    return (f"first of {count} {what}",) if count > 1 else ()


def split_channels(name: str, values: Any) -> tuple[int, list[Channel]]:
    """The length of the longest axis, and a `Channel` for each place along the other."""
    shape = tuple(values.shape)
    require(
        values.dtype.kind in "iufc" and shape and 0 not in shape and sum(size > 1 for size in shape) <= 2,
        f"{name} holds {values.dtype} of shape {shape}; give a vector of samples, or columns of I and Q",
    )
    time, *others = sorted(range(len(shape)), key=lambda axis: -shape[axis])

    def channel(number: int) -> Channel:
        def read(start: int, stop: int) -> np.ndarray:
            places = dict(zip(others[:1], [number], strict=False)) | {time: slice(start, stop)}
            samples = as_floats(values[tuple(places.get(axis, 0) for axis in range(len(shape)))])
            release(values)
            return samples

        return read

    return shape[time], [channel(number) for number in range(shape[others[0]] if others else 1)]


def pair(in_phase: Channel, quadrature: Channel) -> Channel:
    """Two real channels as one complex channel."""

    def read(start: int, stop: int) -> np.ndarray:
        parts = np.stack([in_phase(start, stop), quadrature(start, stop)], axis=1)
        return parts.view(np.result_type(parts, np.complex64))[:, 0]

    return read


def as_floats(values: np.ndarray) -> np.ndarray:
    """A copy in the narrowest type that holds `values`. Unsigned samples have their zero at mid-scale."""
    narrow, wide = (np.complex64, np.complex128) if values.dtype.kind == "c" else (np.float32, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        floats: np.ndarray = np.array(values, narrow if np.can_cast(values.dtype, narrow) else wide)
    if values.dtype.kind == "u":
        floats -= 2.0 ** (8 * values.dtype.itemsize - 1)
    return floats


def release(values: Any) -> None:
    """Hand the pages of a read-only mapped file back, or reading it through would fill the memory."""
    if isinstance(values, np.memmap) and values.mode == "r" and hasattr(mmap, "MADV_DONTNEED"):
        values._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]
