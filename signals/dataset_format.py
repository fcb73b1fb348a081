"""The layout of `dataset.h5` (see docs/dataset.md), and the streaming writer."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from signals.storage import atomic_write

FORMAT = "cyclopath data set"
VERSION = 1
SPLITS = ("train", "validation", "test")
SYMBOL_STEP = 2.0**-11
"""Symbols are stored as int16 multiples of this, so the rounding noise is 74 dB below them."""

_CHUNK_BYTES = 2**14


@dataclass(frozen=True)
class Variable:
    """One array of the file."""

    dtype: str
    axes: tuple[str, ...]
    meaning: str


VARIABLES = {
    "spectra": Variable("u1", ("frame", "spectrum", "f", "alpha"), "cyclic spectra, as images"),
    "symbols": Variable("<i2", ("symbol", "part"), "recovered symbols of all frames, end to end"),
    "symbol_count": Variable("<i4", ("frame",), "how many of the symbols belong to each frame"),
    "estimates": Variable("<f4", ("frame", "estimate"), "blind estimates"),
    "label": Variable("<i4", ("frame",), "index into class_name"),
    "snr_db": Variable("<f8", ("frame",), "signal over noise power in the sampled band; NaN if unknown"),
    "split": Variable("u1", ("frame",), "index into split_name"),
    "group": Variable("<i8", ("frame",), "the source recording; all its frames lie in one split"),
    "iq": Variable("<f4", ("frame", "sample", "part"), "samples, padded with zeros"),
    "sample_count": Variable("<i4", ("frame",), "samples in each frame"),
}


@dataclass(frozen=True)
class Description:
    """What a data set says about itself.

    Attributes:
        settings: JSON-able. Its key `signals` holds the generator's settings, or None for users' data.
        recordings: The name of each group, for users' data.
    """

    classes: tuple[str, ...]
    settings: Mapping[str, Any]
    recordings: tuple[str, ...] = ()


def write_dataset(
    path: str | Path, description: Description, shards: Iterable[Mapping[str, np.ndarray]]
) -> int:
    """Write each shard as it comes, and return the count of frames. `path` ends whole or untouched."""
    # Format 1.10 checksums HDF5's own structures. With no chunk cache, a full disk fails at once.
    with (
        atomic_write(path) as partial,
        h5py.File(partial, "w", libver=("v110", "v110"), rdcc_nbytes=0) as file,
    ):
        for shard in shards:
            for name in VARIABLES:
                if name in shard:
                    _append(file, name, shard[name])
        _describe(file, description)
        return len(file["label"])


def _append(file: h5py.File, name: str, rows: np.ndarray) -> None:
    if name not in file:
        dtype, row = np.dtype(VARIABLES[name].dtype), rows.shape[1:]
        file.create_dataset(
            name,
            (0, *row),
            dtype,
            maxshape=tuple(None if axis in ("frame", "symbol", "sample") else size
                           for axis, size in zip(VARIABLES[name].axes, rows.shape, strict=True)),
            chunks=(int(np.clip(_CHUNK_BYTES // (dtype.itemsize * np.prod(row)), 1, 1024)), *row),
            fletcher32=True,
        )  # fmt: skip
    stored = file[name]
    start = len(stored)
    stored.resize((start + len(rows), *np.maximum(stored.shape[1:], rows.shape[1:]).astype(int)))
    stored[(slice(start, None), *map(slice, rows.shape[1:]))] = rows


def _describe(file: h5py.File, description: Description) -> None:
    """Add the attributes, and the axes as HDF5 dimension scales, which xarray reads as named axes."""
    from signals.cyclic import IMAGE_ALPHA, IMAGE_F
    from signals.observation import ESTIMATES

    file.attrs.update(format=_text(FORMAT), version=VERSION, settings=_text(json.dumps(description.settings)))
    axes = {
        "class_name": _text(description.classes),
        "split_name": _text(SPLITS),
        "spectrum": _text(("plain", "conjugate")),
        "estimate": _text(ESTIMATES),
        "part": _text(("I", "Q")),
        "f": IMAGE_F,
        "alpha": IMAGE_ALPHA,
    }
    if description.recordings:
        axes["recording"] = _text(description.recordings)
    for axis, values in axes.items():
        file.create_dataset(axis, data=values, fletcher32=True).make_scale(axis)
        if values.dtype.kind == "S":
            file[axis].attrs["_Encoding"] = _text("utf-8")
    for axis in ("f", "alpha"):
        file[axis].attrs["units"] = _text("cycles a sample")
    file["symbols"].attrs["scale_factor"] = np.float32(SYMBOL_STEP)
    for name in sorted(VARIABLES.keys() & file.keys()):
        file[name].attrs["long_name"] = _text(VARIABLES[name].meaning)
        for dimension, axis, size in zip(
            file[name].dims, VARIABLES[name].axes, file[name].shape, strict=True
        ):
            if axis not in file:  # netCDF's mark for an axis that has no values, and so takes no space
                mark = f"This is a netCDF dimension but not a netCDF variable.{size:10}"
                file.create_dataset(axis, (size,), "u1").make_scale(mark)
            dimension.attach_scale(file[axis])


def _text(text: str | Sequence[str]) -> np.ndarray:
    """UTF-8 of fixed length, because HDF5 keeps no checksum over strings of varying length."""
    encoded = np.strings.encode(text, errors="backslashreplace")
    return encoded.astype(h5py.string_dtype(length=encoded.dtype.itemsize))
