"""Whole commands, from the start of Python to its exit, each group with an empty cache of its own."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import signals
from benchmarks.harness import Row, time_command

FIRST_RELEASE = "751464f"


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
    """Beside the first release, taken from git. A smoke run of each has filled Numba's cache."""
    with tempfile.TemporaryDirectory() as release, tempfile.TemporaryDirectory() as folder:
        checkout = Path(__file__).parents[1]
        subprocess.run(
            ["git", "archive", "-o", f"{release}/code.tar", FIRST_RELEASE], cwd=checkout, check=True
        )
        shutil.unpack_archive(f"{release}/code.tar", release)
        scripts = [Path(root, "pipelines", "run.py") for root in (release, checkout)]
        for script in scripts:
            time_command(Path(release), "experiment=smoke", "cache=smoke", script=script)
        before, _ = time_command(Path(release), "stage=all", script=scripts[0])
        row = _row("`stage=all`, empty cache", "1.5×", folder, "stage=all")
        yield replace(row, baseline=f"commit {FIRST_RELEASE}", baseline_seconds=before)
        yield _row("the same again, cached", "10 s", folder, "stage=all")


def bench_classify() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        frame = signals.generate_frame("QPSK", 10, np.random.default_rng(0))
        np.save(Path(folder, "frame.npy"), frame.samples)
        np.save(Path(folder, "again.npy"), frame.samples)
        work = "`stage=classify`, first use, which trains the model"
        yield _row(work, "180 s, 2 GB", folder, "stage=classify", "input=frame.npy")
        yield _row("`stage=classify`, 16,384 samples", "", folder, "stage=classify", "input=again.npy")
