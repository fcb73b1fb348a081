"""A `Panel` in pixels, ready for the page's SVG. It needs no Matplotlib, which takes 100 times as long."""

import io
import math
from functools import cache
from typing import Any

import numpy as np

from pipelines.results import Panel, Span

HEIGHT_PX = 140
WIDE_PX = 300
LEAST_BOX_PX = 3  # so that a brief or narrow signal's box still shows
PX_A_CHARACTER = 7
MOST_GAPS = 5  # between ticks


def picture(level: np.ndarray) -> bytes:
    """`level`, which is `(rows, columns)` from 0 to 1, in colour as WebP. Row 0 is at the bottom."""
    from PIL import Image

    shades = (255 * np.nan_to_num(level[::-1]).clip(0, 1)).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(_viridis()[shades]).save(file, "webp", quality=70, method=1)
    return file.getvalue()


def laid_out(panel: Panel) -> dict[str, Any]:
    """The panel's size, and its ticks and boxes, measured from the top left."""
    width, height = WIDE_PX if panel.wide else HEIGHT_PX, HEIGHT_PX

    def across(x: float) -> float:
        return round(width * _share(panel.x, x), 1)

    def down(y: float) -> float:
        return round(height * (1 - _share(panel.y, y)), 1)

    return {
        "width": width,
        "height": height,
        "x_ticks": [(across(x), tick_text(x)) for x in _ticks_that_fit(panel.x, width)],
        "y_ticks": [(down(y), tick_text(y)) for y in ticks(panel.y, MOST_GAPS)],
        "boxes": [
            {
                "label": box.label,
                "x": across(box.x[0]),
                "y": down(box.y[1]),
                "width": max(round(across(box.x[1]) - across(box.x[0]), 1), LEAST_BOX_PX),
                "height": max(round(down(box.y[0]) - down(box.y[1]), 1), LEAST_BOX_PX),
            }
            for box in panel.boxes
        ],
    }


def ticks(span: Span, most_gaps: int) -> list[float]:
    """Round values along an axis.

    >>> ticks(Span("", -0.5, 0.5), 2), ticks(Span("", 3, 47), 5)
    ([-0.5, 0.0, 0.5], [10.0, 20.0, 30.0, 40.0])
    """
    if not span.low < span.high:
        return [span.low]
    least_step = (span.high - span.low) / most_gaps
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(factor * decade for factor in (1, 2, 2.5, 5, 10, 20) if factor * decade >= least_step)
    return [step * index for index in range(math.ceil(span.low / step), math.floor(span.high / step) + 1)]


def tick_text(value: float) -> str:
    """A tick's label.

    >>> tick_text(433.925e6), tick_text(-50_000), tick_text(0.1 * 3)
    ('433.925M', '-50k', '0.3')
    """
    scale, prefix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{value / scale:.9g}{prefix}"


def _ticks_that_fit(span: Span, width_px: int) -> list[float]:
    """As many as leave a gap between their labels."""
    for gaps in range(MOST_GAPS, 0, -1):
        values = ticks(span, gaps)
        label_px = PX_A_CHARACTER * (1 + max((len(tick_text(value)) for value in values), default=0))
        if len(values) < 2 or width_px * (_share(span, values[1]) - _share(span, values[0])) >= label_px:
            break
    return values


def _share(span: Span, value: float) -> float:
    """How far along the axis a value lies, from 0 to 1."""
    return float(np.interp(value, (span.low, span.high), (0, 1)))


@cache
def _viridis() -> np.ndarray:
    """(256, 3) bytes. Plotly's own `sample_colorscale` would import its validators, which is slow."""
    from plotly.colors import hex_to_rgb, sequential

    stops = np.array([hex_to_rgb(colour) for colour in sequential.Viridis])
    shades = np.linspace(0, len(stops) - 1, 256)
    return np.array([np.interp(shades, range(len(stops)), channel) for channel in stops.T], np.uint8).T
