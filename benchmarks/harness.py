"""What a benchmark yields, and how calls and whole commands are timed."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

_RUN = Path(__file__).parents[1] / "pipelines" / "run.py"
_MEMORY_POLL_S = 0.5
_MEMORY_GROWTH = 1.02  # since the last exact reading, which is then repeated


@dataclass(frozen=True)
class Row:
    """One line of the table. Both times are for the same `work`, in the same run."""

    work: str
    seconds: float
    baseline: str = ""
    baseline_seconds: float | None = None
    target: str = ""
    note: str = ""


def median_seconds(*calls: Callable[[], object], budget_s: float = 2.0) -> list[float]:
    """The median wall time of each call, after a warm-up.

    The calls take turns in five rounds, so that a change in the machine's load falls on all of them.
    """
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(5):
        for call, taken in zip(calls, times, strict=True):
            call()
            deadline = time.perf_counter() + budget_s / (5 * len(calls))
            while (start := time.perf_counter()) < deadline:
                call()
                taken.append(time.perf_counter() - start)
    return [median(taken) for taken in times]


def time_command(
    folder: Path, *arguments: str, fails: bool = False, script: Path = _RUN
) -> tuple[float, float]:
    """Run `cyclopath ARGUMENTS` in `folder`: its wall time, and the peak memory of all its processes in GB.

    `script` may be the `run.py` of another checkout.
    Memory is the proportional set size where the system reports one, so that shared pages count once.
    """
    with tempfile.TemporaryFile("w+") as log:
        start, peak, resident_at_peak = time.perf_counter(), 0, 0
        process = psutil.Popen([sys.executable, script, *arguments], cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                members = (process, *process.children(recursive=True))
                resident = sum(member.memory_info().rss for member in members)
                if resident > _MEMORY_GROWTH * resident_at_peak:  # the exact figure takes time from the run
                    used = [member.memory_full_info() for member in members]
                    peak = max(peak, sum(getattr(memory, "pss", memory.rss) for memory in used))
                    resident_at_peak = resident
            with suppress(psutil.TimeoutExpired):
                process.wait(_MEMORY_POLL_S)
        seconds = time.perf_counter() - start
        if bool(process.returncode) != fails:
            log.seek(0)
            raise subprocess.SubprocessError(f"{arguments} exited with {process.returncode}:\n{log.read()}")
    return seconds, peak / 1e9
