"""The reader of MATLAB files: version 7.3, which is HDF5, and versions 5 to 7.

The older layout is mapped here, because `scipy.io.loadmat` would load a long recording whole.
"""

import math
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from signals.errors import require
from signals.recordings.recording import ReadSettings, Recording, damaged, from_arrays, release
from signals.settings import MIN_FRAME_SAMPLES

_NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MATRIX, _COMPRESSED = 14, 15
_STRUCT_CLASS, _NUMBER_CLASSES, _COMPLEX_FLAG = 2, range(6, 16), 0x800

Variables = dict[str, list[Any]]
"""Each numeric variable's real part, and its imaginary part if it has one. A field is `struct.field`."""


def read_mat(path: Path, settings: ReadSettings) -> Recording:
    """The only variable that is long enough to be a signal, or the one that the user names."""
    import h5py

    variables = _hdf5_variables(path) if h5py.is_hdf5(path) else _level5_variables(path)
    long = [name for name, parts in variables.items() if math.prod(parts[0].shape) >= MIN_FRAME_SAMPLES]
    require(long, f"{path} holds no array of {MIN_FRAME_SAMPLES} numbers or more; save the samples as one")
    names = settings.variable.split("+") if settings.variable else long[: len(long) == 1]
    require(
        1 <= len(names) <= 2 and set(names) <= set(long),
        f"{path} holds {', '.join(map(repr, long))}; name one with read.variable=NAME, or two as I+Q",
    )
    parts = [part for name in names for part in variables[name]]
    require(len(parts) <= 2, f"{path}: I and Q must be real; name one complex variable, or two real ones")
    recording = from_arrays(str(path), *parts)
    return replace(recording, notes=(f"variable {'+'.join(names)}", *recording.notes))


def _hdf5_variables(path: Path) -> Variables:
    import h5py

    variables: Variables = {}

    def note(name: str, item: Any) -> None:
        if (
            isinstance(item, h5py.Dataset)
            and not name.startswith("#")
            and not (item.external or item.is_virtual)
        ):
            if item.dtype.names == ("real", "imag"):
                variables[name.replace("/", ".")] = [_Part(item, part) for part in item.dtype.names]
            elif item.dtype.kind in "iufc":
                variables[name.replace("/", ".")] = [item]

    h5py.File(path).visititems(note)
    return variables


class _Part:
    """One field of an HDF5 array of (real, imag) records."""

    def __init__(self, records: Any, field: str) -> None:
        self.records, self.field, self.shape, self.dtype = records, field, records.shape, records.dtype[field]

    def __getitem__(self, key: Any) -> np.ndarray:
        return self.records[key][self.field]


class _Doubles:
    """MATLAB stores small whole doubles as unsigned integers, which have no offset as unsigned samples do."""

    def __init__(self, stored: np.ndarray) -> None:
        self.stored, self.shape, self.dtype = stored, stored.shape, np.dtype(float)

    def __getitem__(self, key: Any) -> np.ndarray:
        return self.stored[key].astype(float)


def _level5_variables(path: Path) -> Variables:
    content = np.memmap(path, np.uint8, "r")
    order = {b"IM": "<", b"MI": ">"}.get(content[126:128].tobytes(), "")
    require(order, f"{path} is not a MATLAB file of version 5 or later; save it with -v7 or -v7.3")
    variables: Variables = {}
    for kind, body in _elements(content[128:], order):
        if kind == _COMPRESSED:
            kind, body = next(_elements(_inflate(path, body), order))
        if kind == _MATRIX:
            variables |= _matrix(body, order, None)
    return variables


def _elements(content: np.ndarray, order: str) -> Iterator[tuple[int, np.ndarray]]:
    """Each element is a type, a size and a body, padded to 8 bytes. One of up to 4 bytes is packed into 8."""
    while len(content):
        kind, size = content[:8].view(order + "u4").tolist()
        start, kind, size = (4, kind & 0xFFFF, kind >> 16) if kind >> 16 else (8, kind, size)
        if start + size > len(content):
            raise EOFError("an element reaches past the end")
        yield kind, content[start : start + size]
        content = content[start + size + (0 if kind == _COMPRESSED else -(start + size) % 8) :]


def _matrix(body: np.ndarray, order: str, name: str | None) -> Variables:
    elements = list(_elements(body, order))
    flags = int(elements[0][1].view(order + "u4")[0]) if elements else 0
    if flags & 0xFF not in (_STRUCT_CLASS, *_NUMBER_CLASSES):
        return {}
    shape = elements[1][1].view(order + "i4").tolist()
    name = name or elements[2][1].tobytes().decode()
    if flags & 0xFF == _STRUCT_CLASS:
        fields = elements[4][1].view(f"S{max(int(elements[3][1].view(order + 'i4')[0]), 1)}")
        inner = [
            _matrix(value, order, f"{name}.{field.decode()}")
            for field, (_, value) in zip(fields, elements[5:], strict=False)
        ]
        return {key: parts for found in inner for key, parts in found.items()}
    stored = [elements[3 + part] for part in range(1 + bool(flags & _COMPLEX_FLAG))]
    parts: list[Any] = [
        data.view(order + _NUMBER_TYPES[kind]).reshape(shape, order="F") for kind, data in stored
    ]
    floating = flags & 0xFF in _NUMBER_CLASSES[:2]
    return {name: [_Doubles(p) if floating and p.dtype.kind == "u" else p for p in parts]} if name else {}


def _inflate(path: Path, body: np.ndarray) -> np.ndarray:
    """Unpack into a temporary file, so that a large variable takes no memory."""
    inflater, step = zlib.decompressobj(), 2**16
    with tempfile.TemporaryFile() as file:
        try:
            for start in range(0, len(body), step):
                file.write(inflater.decompress(body[start : start + step].tobytes()))
                if start % 2**24 == 0:
                    release(body)
        except zlib.error as error:
            raise damaged(path) from error
        if not inflater.eof:
            raise damaged(path)
        return np.memmap(file, np.uint8, "r")
