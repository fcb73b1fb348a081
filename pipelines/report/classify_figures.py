"""The evidence for a recording: its spectrogram with a box round each signal, and views of each signal.

`evidence` draws the images, as plain values for the cache, and `previews` lays them out for the page.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelines.report.previews import picture
from pipelines.results import Box, Panel, Preview, Span, shown

if TYPE_CHECKING:
    from recognition.answers import Classification, Signal
    from signals.recordings import Recording

COLUMNS, ROWS = 300, 140
"""Of the spectrogram: the pixels of its panel."""
AVERAGES = 8
"""A column shows the loudest run of so many frames in it, so that a brief burst is not averaged away."""
READ_SAMPLES = 2**20
RANGE_DB = 60
SIDE = 64
"""Of a signal's square images."""
CLOSE_UP_SYMBOLS = 160
MOST_BOXES = 60
"""Of one signal. If it has more bursts, one box holds them all."""
BAR_LEVEL = 0.8
"""The colour of a histogram's bars: green."""
REACH = 1.8
"""Of a constellation's axes. The corners of QAM256 lie at 1.63."""


def evidence(recording: Recording, span: range, result: Classification) -> dict[str, Any]:
    """The images of the samples `span`, of which every one is read, and of each signal."""
    return {
        "span": (span.start, span.stop),
        "lowest": -0.5 if recording.is_complex else 0.0,
        "spectrogram": picture(_overview(recording, span)),
        "signals": [_views(signal) for signal in result.signals],
    }


def previews(name: str, title: str, item: dict[str, Any], images: dict[str, Any]) -> list[Preview]:
    """The preview `name` of an item of `classification.json`, and `name-N` of its Nth signal."""
    rate = item["sample_rate_hz"] or 1
    time, frequency = ("time, s", "offset, Hz") if item["sample_rate_hz"] else ("sample", "cycles a sample")
    boxes, rows = [], []
    for number, (signal, views) in enumerate(zip(item["signals"], images["signals"], strict=True), 1):
        label, bursts = f"{number} {signal['modulation']}", signal["bursts"]
        if len(bursts) > MOST_BOXES:
            bursts = [bursts[0] | {"stop": signal["stop"]}]
        for burst in bursts:
            ends, edges = (
                (burst["start"] / rate, burst["stop"] / rate),
                (burst["low"] * rate, burst["high"] * rate),
            )
            boxes.append(Box(label if burst is bursts[0] else "", ends, edges))
        caption = f"{title}, signal {number}: {signal['modulation']}, {shown(signal['confidence'], '.0%')}."
        rows.append(
            Preview(f"{name}-{number}", caption, [_panel(view, rate, time, frequency) for view in views])
        )
    axes = (
        Span(time, *(at / rate for at in images["span"])),
        Span(frequency, images["lowest"] * rate, rate / 2),
    )
    whole = Panel("Spectrogram", images["spectrogram"], *axes, boxes, wide=True)
    return [Preview(name, f"{title}: {len(rows) or 'no'} signal{'s' * (len(rows) != 1)}.", [whole]), *rows]


def _panel(view: dict[str, Any], rate: float, time: str, frequency: str) -> Panel:
    """One of `_views`, with its times and frequencies in the recording's units."""
    units = {
        "time": (time, 1 / rate),
        "frequency": (frequency, rate),
        "alpha": (f"α, {frequency.removeprefix('offset, ')}", rate),
    }
    spans = []
    for kind, low, high in view["axes"]:
        label, scale = units.get(kind, (kind, 1))
        spans.append(Span(label, low * scale, high * scale))
    return Panel(view["title"], view["webp"], spans[0], spans[1])


def _overview(recording: Recording, span: range) -> np.ndarray:
    """The spectrogram `(frequencies, times)`."""
    from signals.bursts.spectra import spectrogram

    is_real = not recording.is_complex
    cells = 2 * int(np.clip(np.sqrt(len(span)) / 2, 8, ROWS / 2)) * (1 + is_real)
    count, columns = min(COLUMNS, max(2 * len(span) // cells - 1, 1)), []
    for start, stop in pairwise(span.start + (len(span) - cells // 2) * k // count for k in range(count + 1)):
        loudest = np.zeros(cells)
        for at in range(start, stop, READ_SAMPLES):
            first = min(at, span.stop - cells)
            x = recording.read(first, max(min(at + READ_SAMPLES, stop) + cells // 2 - first, cells))
            peak = float(np.abs(x).max()) or 1.0  # taken out first, so that no square overflows
            frames = spectrogram((x / peak).astype(np.complex64), cells)
            runs = np.add.reduceat(frames, np.arange(0, len(frames), AVERAGES)) / min(AVERAGES, len(frames))
            loudest = np.maximum(loudest, np.sqrt(runs.max(axis=0), dtype=float) * peak)
        columns.append(np.fft.fftshift(loudest)[cells // 2 if is_real else 0 :])
    return _shades(np.transpose(columns))


def _views(signal: Signal) -> list[dict[str, Any]]:
    """The surest segment's close-up and cyclic spectra, and its constellation or else a histogram."""
    from signals.bursts.spectra import spectrogram
    from signals.cyclic import IMAGE_ALPHA, IMAGE_F, cyclic_images
    from signals.modulations import CONSTELLATIONS

    def view(
        title: str, level: np.ndarray, x: tuple[str, float, float], y: tuple[str, float, float]
    ) -> dict[str, Any]:
        return {"title": title, "webp": picture(level), "axes": [x, y]}

    best = max(signal.segments, key=lambda segment: segment.probabilities[signal.modulation])
    samples, step = best.samples, best.decimation
    band = ("frequency", best.tuned_to - 0.5 / step, best.tuned_to + 0.5 / step)
    # A signal with symbols is shown so that they can be told apart, and any other at length.
    near = (
        samples[: max(int(CLOSE_UP_SYMBOLS / (signal.symbol_rate * step)), 256)]
        if signal.symbol_rate
        else samples[:4096]
    )
    close_up = np.fft.fftshift(spectrogram(near, 32), axes=1).T
    views = [
        view(
            "Close-up", _shades(np.sqrt(close_up)), ("time", best.start, best.start + len(near) * step), band
        )
    ]
    alphas, offsets = (
        ("alpha", IMAGE_ALPHA[0] / step, IMAGE_ALPHA[-1] / step),
        ("frequency", IMAGE_F[0] / step, IMAGE_F[-1] / step),
    )
    for title, level in zip(
        ("Cyclic spectrum", "Conjugate cyclic spectrum"), cyclic_images(samples), strict=True
    ):
        views.append(view(title, level / 255, alphas, offsets))
    if signal.modulation in CONSTELLATIONS:
        counts = np.histogram2d(best.symbols.imag, best.symbols.real, SIDE, [(-REACH, REACH)] * 2)[0]
        level = np.sqrt(counts / max(counts.max(), 1))
        return [*views, view("Constellation", level, ("I", -REACH, REACH), ("Q", -REACH, REACH))]
    if not samples.imag.any():
        return [*views, view("Levels", _bars(samples.real, 3, None), ("level", -3, 3), ("share", 0, 1))]
    steps = np.convolve(samples[1:] * samples[:-1].conj(), np.ones(3), "valid")
    reach = min(signal.bandwidth * step, 0.5)
    level = _bars(np.angle(steps) / (2 * np.pi), reach, np.abs(steps))
    around = ("frequency", best.tuned_to - reach / step, best.tuned_to + reach / step)
    return [*views, view("Instantaneous frequency", level, around, ("share", 0, 1))]


def _bars(values: np.ndarray, reach: float, weights: np.ndarray | None) -> np.ndarray:
    """A histogram from -`reach` to `reach` as an image, with its tallest bar at full height."""
    heights = np.histogram(values, SIDE, (-reach, reach), weights=weights)[0]
    return BAR_LEVEL * (np.arange(SIDE)[:, None] * heights.max() < SIDE * heights)


def _shades(amplitude: np.ndarray) -> np.ndarray:
    """Amplitudes in dB on a scale of 0 to 1, from the quietest tenth, or `RANGE_DB` down, to the loudest."""
    level_db = 20 * np.log10(np.maximum(amplitude / (amplitude.max() or 1), 10 ** (-RANGE_DB / 20)))
    lowest_db = min(np.quantile(level_db, 0.1), -RANGE_DB / 3)
    return np.clip(1 - level_db / lowest_db, 0, 1)
