"""What a stage hands back for the summary, the report and a sweep, and how it writes its numbers."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import matplotlib.figure
    from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Headline:
    """A number at the top of the report: `Headline("eta at 0 dB", "95.1%", "ceiling 95.2%")`."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Link:
    """A table's cell that leads to the `Figure` or `Preview` named `target`. Elsewhere it is its text."""

    text: str
    target: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """A table in the report. Its cells are text or `Link`s, so write numbers with `shown`.

    Attributes:
        printed: Print it in the terminal too.
        folded: It is for looking things up, so the page shows only its caption until that is clicked.
    """

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    printed: bool = False
    folded: bool = False


@dataclass(frozen=True)
class Figure:
    """A figure, saved as `figures/NAME.png`, `.pdf` and `.csv`, and shown in the report.

    Attributes:
        picture: Drawn on `style.canvas()`.
        data: The plotted values, as columns of one length.
        views: Plotly figures as plain dicts, by label. On a screen the reader chooses among them, and they
            take the picture's place.
    """

    name: str
    caption: str
    picture: matplotlib.figure.Figure
    data: Mapping[str, Any]
    views: Mapping[str, Any] = field(default_factory=dict)


class Columns(dict[str, list[Any]]):
    """A figure's data, gathered one curve after another. A single value fills its column for that curve.

    >>> data = Columns("planner", "x_km")
    >>> data.add("A*", [0.1 + 0.2, 1])
    >>> data
    {'planner': ['A*', 'A*'], 'x_km': [0.3, 1.0]}
    """

    def __init__(self, *names: str) -> None:
        super().__init__({name: [] for name in names})

    def add(self, *columns: ArrayLike) -> None:
        """Append a curve, to nine decimals."""
        for stored, values in zip(self.values(), np.broadcast_arrays(*columns), strict=True):
            stored += (values.round(9) if values.dtype.kind == "f" else values).ravel().tolist()


@dataclass(frozen=True)
class Span:
    """An axis of a `Panel`: what it measures, and its values at the image's two edges."""

    label: str
    low: float
    high: float


@dataclass(frozen=True)
class Box:
    """A labelled rectangle on a `Panel`, from and to, in the units of its axes."""

    label: str
    x: tuple[float, float]
    y: tuple[float, float]


@dataclass(frozen=True)
class Panel:
    """A small image with axes. `report.previews.picture` makes the `webp`."""

    title: str
    webp: bytes
    x: Span
    y: Span
    boxes: Sequence[Box] = ()
    wide: bool = False


@dataclass(frozen=True)
class Preview:
    """A row of panels that is only in the page. It takes milliseconds, so a report can hold hundreds."""

    name: str
    caption: str
    panels: Sequence[Panel]


@dataclass(frozen=True)
class Series:
    """A curve of one run. A sweep draws the curves of one `name` on one plot, with their mean over seeds."""

    name: str
    caption: str
    x_label: str
    y_label: str
    x: ArrayLike
    y: ArrayLike


@dataclass(frozen=True)
class Section:
    """One stage's results.

    Attributes:
        summary: Lines for the terminal. The report shows them where there are no `findings`.
        figures: `functools.partial(draw, *arguments)`, where `draw` is a module's function that returns a
            `Figure`. Each is drawn once and cached, so the arguments must suit `fingerprint`.
        metrics: This run's columns in a sweep's table.
        error: If part of the work failed, one line that says so. The run ends with it, after the report.
        findings: What was found, in a few plain sentences, beside the paper and the limit. They open the
            page, which explains each term of `report.glossary` where it first appears.
        previews: Shown after the figures.
        series: This run's curves in a sweep's report.
    """

    title: str
    summary: Sequence[str] = ()
    headlines: Sequence[Headline] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Callable[[], Figure]] = ()
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    error: str = ""
    findings: Sequence[str] = ()
    previews: Sequence[Preview] = ()
    series: Sequence[Series] = ()


def shown(value: float | None, form: str, unit: str = "", limit: float | None = None) -> str:
    """A number as text, never rounded onto `limit`, which for a percentage is 100%. None reads "none".

    `form` is a format that ends in a count of decimals and `f` or `%`.

    >>> shown(0.996, ".0%"), shown(1, ".0%"), shown(0.09997, ".3f", limit=0.1), shown(12.34, ".1f", " km")
    ('99%', '100%', '0.099', '12.3 km')
    """
    if value is None:
        return "none"
    is_percent = form.endswith("%")
    if limit is None and is_percent:
        limit = 1
    if limit is not None and value != limit and format(value, form) == format(limit, form):
        last_digit = 10.0 ** -int(form[:-1].rpartition(".")[2]) / (100 if is_percent else 1)
        value = limit + math.copysign(last_digit, value - limit)
    return f"{value:{form}}{unit}"


def shown_interval(interval: Sequence[float], form: str) -> str:
    """A mean with the ends of its interval, unless those are NaN or the same.

    >>> shown_interval((0.95, 0.9, 0.9999), ".1%"), shown_interval((2, math.nan, math.nan), ".0f")
    ('95.0% (90.0% to 99.9%)', '2')
    """
    mean, low, high = (shown(value, form) for value in interval)
    return mean if low == high else f"{mean} ({low} to {high})"


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """A CSV file in which no text can pass for a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerows(
        [_inert(cell) for cell in row] for row in [columns, *rows]
    )
    return text.getvalue().encode(errors="backslashreplace")


def _inert(cell: object) -> object:
    if isinstance(cell, Link):
        cell = cell.text
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
