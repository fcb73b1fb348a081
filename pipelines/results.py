"""What a stage hands back for the summary, the report and a sweep's table."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from signals.storage import write_bytes

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Headline:
    """A number at the top of the report: `Headline("eta at 0 dB", "95.1%", "ceiling 95.2%")`."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Table:
    """A table in the report, and in the terminal too if `printed`. Cells show as text, so format numbers."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    printed: bool = False


@dataclass(frozen=True)
class Figure:
    """A figure, saved as `figures/NAME.png`, `.pdf` and `.csv`, and shown in the report.

    Attributes:
        picture: Drawn on `style.canvas()`.
        data: The plotted values, as columns of one length.
        interactive: A plotly figure, which the report shows beside the picture.
    """

    name: str
    caption: str
    picture: matplotlib.figure.Figure
    data: Mapping[str, Any]
    interactive: Any = None


@dataclass(frozen=True)
class Section:
    """One stage's results.

    Attributes:
        summary: Lines for the terminal, which also open the section in the report.
        figures: `functools.partial(draw, *arguments)`, where `draw` is a module's function that returns a
            `Figure`. Each is drawn once and cached, so the arguments must suit `fingerprint`.
        metrics: This run's columns in a sweep's table.
        error: If part of the work failed, one line that says so. The run ends with it, after the report.
    """

    title: str
    summary: Sequence[str] = ()
    headlines: Sequence[Headline] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Callable[[], Figure]] = ()
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    error: str = ""


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A CSV file in which no text can pass for a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerows(
        [_inert(cell) for cell in row] for row in [columns, *rows]
    )
    return text.getvalue().encode(errors="backslashreplace")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `csv_bytes` atomically."""
    write_bytes(path, csv_bytes(columns, rows))


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
