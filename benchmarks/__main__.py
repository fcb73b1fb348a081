"""Time cyclopath beside its baselines, and print a Markdown table. Use a machine that is otherwise idle."""

import argparse
import importlib
import platform
import re
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.harness import Row


def benchmarks() -> dict[str, Callable[[], Iterable[Row]]]:
    """Every function `bench_NAME` in this folder, as `module.NAME`."""
    modules = sorted((path.stem for path in Path(__file__).parent.glob("[!_]*.py")), reverse=True)
    return {
        f"{module}.{name.removeprefix('bench_')}": function
        for module in modules
        for name, function in vars(importlib.import_module(f"benchmarks.{module}")).items()
        if name.startswith("bench_")
    }


def hardware() -> str:
    """The CPU, the cores that this process may use, and the versions that matter to speed."""
    info, process = Path("/proc/cpuinfo"), psutil.Process()
    named = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "torch"))
    cpu = named[1] if named else platform.processor()
    return f"{cpu}, {cores} cores; Python {platform.python_version()}, {versions}"


def duration(seconds: float) -> str:
    """Three figures and a unit."""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def markdown(row: Row) -> str:
    """The row as a line of the table."""
    ours = ", ".join(filter(None, (duration(row.seconds), row.note)))
    baseline, ratio = row.baseline, ""
    if row.baseline_seconds is not None:
        baseline += f": {duration(row.baseline_seconds)}"
        ratio = f"{row.baseline_seconds / row.seconds:.1f}\N{MULTIPLICATION SIGN}"
    return f"| {row.work} | {ours} | {baseline} | {ratio} | {row.target} |"


def main() -> None:
    known = benchmarks()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"any part of these names (default: all): {', '.join(known)}"
    )
    wanted = parser.parse_args().names or [""]
    for part in wanted:
        if not any(part in name for name in known):
            parser.error(f"no benchmark matches {part!r}; choose from {', '.join(known)}")
    print(f"{hardware()}\n\n| work | cyclopath | baseline | speed-up | target |\n{'| --- ' * 5}|", flush=True)
    for name, benchmark in known.items():
        if any(part in name for part in wanted):
            for row in benchmark():
                print(markdown(row), flush=True)


if __name__ == "__main__":
    main()
