"""Whole commands, from the start of Python to its exit, each group with an empty cache of its own."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import signals
from benchmarks.harness import Row, time_command


def _row(work: str, target: str, folder: str, *arguments: str, fails: bool = False) -> Row:
    seconds, peak_gb = time_command(Path(folder), *arguments, fails=fails)
    return Row(work, seconds, target=target, note=f"{peak_gb:.1f} GB" if seconds > 2 else "")


def bench_start() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield _row("`--help`", "1 s", folder, "--help")
        yield _row("a mistake in the settings", "1 s", folder, "signals.frame_samples=-1", fails=True)


def bench_smoke() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield _row("`experiment=smoke`, empty cache", "45 s", folder, "experiment=smoke")


def bench_all() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield _row("`stage=all`, empty cache", "300 s, 3 GB", folder, "stage=all")
        yield _row("the same again, cached", "10 s", folder, "stage=all")


def bench_classify() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for count, first in ((16384, True), (16384, False), (1_000_000, False)):
            settings = signals.SignalSettings(frame_samples=count)
            frame = signals.generate_frame("QPSK", 10, np.random.default_rng(0), settings)
            np.save(Path(folder, "frame.npy"), frame.samples)
            work = "first use, which trains the model" if first else f"{count:,} samples"
            target = "" if first else "10 s"
            yield _row(f"`stage=classify`, {work}", target, folder, "stage=classify", "input=frame.npy")
