"""Readers of raw samples, CSPB `.tim`, NumPy and sound files."""

import re
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from signals.errors import require
from signals.recordings.recording import (
    Channel,
    ReadSettings,
    Recording,
    damaged,
    first_of,
    from_arrays,
    from_channels,
    pair,
    split_channels,
)

RAW_SUFFIXES = {
    **dict.fromkeys((".cf32", ".cfile", ".complex", ".fc32"), "cf32"),
    **dict.fromkeys((".cs16", ".ci16", ".sc16", ".complex32s"), "ci16"),
    **dict.fromkeys((".cs8", ".ci8", ".sc8", ".complex16s"), "ci8"),
    **dict.fromkeys((".cu8", ".complex16u"), "cu8"),
    **dict.fromkeys((".cu16", ".complex32u"), "cu16"),
    ".cf64": "cf64",
}

_ALIASES = {"complex64": "cf32", "complex128": "cf64"} | {key[1:]: name for key, name in RAW_SUFFIXES.items()}
_UNKNOWN_WAV_BYTES = 0x7FFF0000
"""A program that streams a WAV cannot know its size, and writes this or more."""


def parse_sample_type(name: str, sample_type: str) -> tuple[np.dtype, int]:
    """The type of one number, and the numbers in a sample, for SigMF's names. Little-endian unless `_be`."""
    text = _ALIASES.get(sample_type.lower(), sample_type.lower())
    require(
        re.fullmatch(r"[cr](f(32|64)|[iu](8|16|32))(_[lb]e)?", text),
        f"{name}: unknown sample type {sample_type!r}; give cf32, cs16, cs8, cu8, rf32, ri16 or the like",
    )
    from sigmf.sigmffile import dtype_info

    info = dtype_info(text if "_" in text else text + "_le")
    return info["component_dtype"], 1 + info["is_complex"]


def map_samples(
    name: str, file: Path | IO[bytes], offset: int, size: int, sample_type: str, channels: int = 1
) -> tuple[int, Channel]:
    """The length and the first channel of `size` bytes of interleaved samples, which start at `offset`."""
    dtype, parts = parse_sample_type(name, sample_type)
    length, spare = divmod(size, dtype.itemsize * parts * channels)
    if spare or length <= 0:
        raise damaged(name, f"{size} bytes are not a whole number of {sample_type} samples")
    values = np.memmap(file, dtype, "r", offset, (length, channels, parts))[:, 0]
    if parts == 2 and dtype.kind == "f":
        values = values.view(np.dtype(f"{dtype.byteorder}c{2 * dtype.itemsize}"))
    columns = [split_channels(name, values[:, part])[1][0] for part in range(values.shape[1])]
    return length, pair(*columns) if len(columns) == 2 else columns[0]


def read_raw(path: Path, settings: ReadSettings) -> Recording:
    """Samples with no header. The suffix tells their type, or else the user does."""
    sample_type = RAW_SUFFIXES.get(path.suffix.lower(), settings.sample_type)
    require(
        sample_type,
        f"{path} does not say what its samples are; add read.sample_type=cf32 (or cs16, cs8, cu8, rf32...)",
    )
    return Recording(str(path), *map_samples(str(path), path, 0, path.stat().st_size, str(sample_type)))


def read_tim(path: Path, settings: ReadSettings) -> Recording:
    """An int32 (1 real, 2 complex), an int32 count of samples, then float32s."""
    parts, count = np.fromfile(path, "<i4", 2).tolist()
    size = path.stat().st_size - 8
    if parts not in (1, 2) or size != 4 * parts * count:
        raise damaged(path, "its header does not match its size")
    return Recording(str(path), *map_samples(str(path), path, 8, size, "cf32" if parts == 2 else "rf32"))


def read_npy(path: Path, settings: ReadSettings) -> Recording:
    """A NumPy array of numbers. Pickled objects are never loaded."""
    try:
        values = np.lib.format.open_memmap(path, "r")
    except Exception as error:  # the header is Python text, and its parser raises errors of many kinds
        raise damaged(path, "or it holds Python objects instead of numbers") from error
    return from_arrays(str(path), values)


def read_sound(path: Path, settings: ReadSettings) -> Recording:
    """WAV and its kin: one channel is a real signal, and two are I and Q."""
    import soundfile

    with path.open("rb") as file:
        info = soundfile.info(file)
    sizes = re.search(r"^data *: (\d+) \(should be (\d+)\)", info.extra_info, re.MULTILINE)
    if sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_WAV_BYTES:
        raise damaged(path, f"{sizes[2]} of {sizes[1]} bytes of samples are there")
    paired = info.channels % 2 == 0

    def channel(start: int, stop: int) -> np.ndarray:
        dtype = np.dtype("float64" if info.subtype == "DOUBLE" else "float32")
        with path.open("rb") as file:
            frames = soundfile.read(file, start=start, stop=stop, dtype=dtype.name, always_2d=True)[0]
        first = np.ascontiguousarray(frames[:, : 1 + paired])
        return (first.view(np.result_type(dtype, np.complex64)) if paired else first)[:, 0]

    return replace(
        from_channels(str(path), info.frames, [channel]),
        sample_rate_hz=float(info.samplerate),
        notes=first_of(info.channels // 2, "I and Q pairs") if paired else first_of(info.channels),
    )
