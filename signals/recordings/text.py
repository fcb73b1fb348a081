"""The reader of text: a row a sample, as I and Q columns, one real column or complex numbers."""

import csv
import re
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from signals.errors import CyclopathError, require
from signals.recordings.recording import ReadSettings, Recording, from_channels, split_channels

_HEAD_LINES = 400
_BLOCK_LINES = 2**16
_LONGEST_LINE = 2**12
_COMMENTS = ("#", "%", "//", "!")
_PAIR = re.compile(r"[(\[]([^()]*,[^()]*)[)\]],?\s*")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_I_NAME = re.compile(r"(i|re|real|in[-_ ]?phase)([-_ ]?(\d+|data|part))?\b", re.IGNORECASE)
_Q_NAME = re.compile(r"(q|im|imag|imaginary|quad|quadrature)([-_ ]?(\d+|data|part))?\b", re.IGNORECASE)
_POLAR_NAME = re.compile(r"(phase|angle)\b", re.IGNORECASE)


def read_text(path: Path, settings: ReadSettings) -> Recording:
    """Skip the titles, parse the rows block by block into a temporary file, and pick the columns."""
    with path.open(encoding="utf-8-sig", errors="replace") as file, tempfile.TemporaryFile() as parsed:
        lines = _lines(path, iter(lambda: file.readline(_LONGEST_LINE), ""))
        head = list(islice(lines, _HEAD_LINES))
        separator, first, kept = _layout(path, [line for _, line in head])
        titles = _cells(head[first - 1][1].lstrip("#%/! "), separator) if first else []
        width = len(_cells(head[first][1], separator))
        dtype = complex if any(re.search(r"\d[ij]\b", line) for _, line in head[first:]) else float
        rows = (row for row in chain(head[first:], lines) if not row[1].startswith(_COMMENTS))
        while block := list(islice(rows, _BLOCK_LINES)):
            parsed.write(_parse(path, block, separator, width, kept, dtype).tobytes())
        table = np.memmap(parsed, dtype, "r").reshape(-1, len(kept))
    titles = [""] * (width - len(titles)) + titles if width - 1 <= len(titles) <= width else [""] * width
    names = [titles[column] or str(column + 1) for column in kept]
    chosen = _choose(path, names, table[:_BLOCK_LINES], settings.variable)
    if dtype is complex:  # a real column beside complex ones is not a channel of its own
        chosen = [column for column in chosen if table[:_BLOCK_LINES, column].imag.any()] or chosen
    channels = [split_channels(str(path), table[:, column])[1][0] for column in chosen]
    recording = from_channels(str(path), len(table), channels)
    notes = (f"columns {', '.join(names[column] for column in chosen)}",) * (len(chosen) < width)
    notes += (f"samples start at line {head[first][0]}",) * (first > 0)
    return replace(recording, notes=notes + recording.notes)


def _lines(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, with their numbers."""
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise CyclopathError(
                f"{path} is not UTF-8 text; save it as UTF-8, or give raw samples their suffix"
            )
        if len(line) == _LONGEST_LINE:
            raise CyclopathError(f"{path}, line {number} is too long; save one sample a row")
        if line.startswith(("(", "[")) and "j" not in line and (pair := _PAIR.fullmatch(line)):
            line = pair[1]
        if line.strip(' \t\n,;"\x1a'):
            yield number, line.strip(" \n").rstrip("\t,; ")


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _number(cell: str) -> complex | None:
    """A comma inside a cell is a decimal mark."""
    text = re.sub(r"\s*([-+])\s*", r"\1", cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if text.startswith("(") and not re.search("[ij]", text):  # an accountant's minus, which Python would drop
        return None
    try:
        return complex(re.sub(r"(?<=[\d.])i\b", "j", text).replace("+-", "-").strip("[]"))
    except ValueError:
        return None


def _layout(path: Path, head: list[str]) -> tuple[str, int, list[int]]:
    """The separator, the first row of samples, and the columns that hold numbers."""
    data = [line for line in head if not line.startswith(_COMMENTS)]
    require(data, f"{path} holds no samples; give rows of I and Q")
    typical = data[len(data) * 3 // 4]
    # A comma in front of a space, or in a line with decimal points, is no decimal mark.
    spaced = re.search(r"\d\s+[-+]?\.?\d", typical) and not re.search(r",\s|\..*,|,.*\.", typical)
    separator = next(
        (mark for mark in ";\t|" if mark in typical.strip()), "," if "," in typical and not spaced else " "
    )
    if separator == "\t" and ",\t" in typical:
        separator = ","
    if separator == " " and _number(typical) is not None:
        separator = ","

    def pattern(line: str) -> list[bool]:
        return [_number(cell) is not None for cell in _cells(line, separator)]

    numeric = pattern(typical)
    require(any(numeric), f"{path} holds no columns of numbers; give rows of I and Q")
    first = next(at for at, line in enumerate(head) if pattern(line) == numeric)
    cells = [cell for line in head[first:] for cell in _cells(line, separator)]
    marked = [cell for cell in cells if "." in cell or "," in cell]
    if (
        marked
        and all(map(_GROUPED.fullmatch, marked))
        and any(re.fullmatch(r"-\d{3}", cell) for cell in cells)
    ):
        raise CyclopathError(
            f"{path}: {marked[0]!r} may hold a thousands separator; save the numbers without any"
        )
    return separator, first, np.flatnonzero(numeric).tolist()


def _parse(
    path: Path, block: list[tuple[int, str]], separator: str, width: int, kept: list[int], dtype: type
) -> np.ndarray:
    """NumPy's parser takes plain rows fast. Others go cell by cell, which also finds the line at fault."""
    try:
        table: np.ndarray = np.loadtxt(
            [line for _, line in block], dtype, comments=None, delimiter=separator.strip() or None, ndmin=2
        )
        if table.shape[1] == width:
            return table[:, kept]
    except ValueError:
        pass
    rows = []
    for number, line in block:
        cells = _cells(line, separator)
        row = [_number(cells[column]) for column in kept] if len(cells) == width else [None]
        if None in row:
            raise CyclopathError(
                f"{path}, line {number}: {line[:60]!r} is not a row of {len(kept)} numbers; mend or delete it"
            )
        rows.append(row)
    table = np.array(rows, complex)
    require(
        dtype is complex or not table.imag.any(), f"{path} mixes real and complex rows; save I and Q columns"
    )
    return table if dtype is complex else table.real


def _choose(path: Path, names: list[str], table: np.ndarray, variable: str | None) -> list[int]:
    """The columns that the user names, or that are titled I and Q, or else all but a time or an index."""
    ask = f"{path} has the columns {', '.join(map(repr, names))}; name I and Q with read.variable=I+Q"
    if variable:
        wanted = variable.split("+")
        require(len(wanted) <= 2 and set(wanted) <= set(names), ask)
        return [names.index(name) for name in wanted]
    i, q = ([at for at, name in enumerate(names) if kind.match(name)] for kind in (_I_NAME, _Q_NAME))
    rising = (table.real[1:] >= table.real[:-1]).all(axis=0) & (table.real[-1] > table.real[0])
    i = [at for at in i if not rising[at]]
    if i and len(i) == len(q):
        return [at for both in zip(i, q, strict=True) for at in both]
    chosen = np.flatnonzero(~rising).tolist() or [0]
    polar = any(_POLAR_NAME.match(name) for name in names)
    require(not polar and (len(chosen) == 1 or len(chosen) % 2 == 0 or np.iscomplexobj(table)), ask)
    return chosen
