"""Time and peak memory of `generate` and `recognize` at ten times the data set.

`python -m benchmarks.scale [--times N] [KEY=VALUE ...]`
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import time_command
from pipelines.settings import load_settings

STAGES = ("generate", "recognize")
COUNTS = ("train_frames", "validation_frames", "test_frames")


def measure(overrides: list[str], times: int) -> list[tuple[float, float]]:
    """Seconds and GB of each stage, from an empty cache, with `times` as many frames in every split."""
    data = load_settings(*overrides).data
    frames = [f"data.{key}={times * getattr(data, key)}" for key in COUNTS]
    with tempfile.TemporaryDirectory() as folder:
        return [time_command(Path(folder), *overrides, *frames, f"stage={stage}") for stage in STAGES]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--times", type=int, default=10)
    arguments = parser.parse_intermixed_args()
    small, large = (measure(arguments.overrides, times) for times in (1, arguments.times))
    print(f"| stage | once | {arguments.times} times the frames | ratio |\n{'| --- ' * 4}|")
    for stage, (seconds, gb), (more_seconds, more_gb) in zip(STAGES, small, large, strict=True):
        print(
            f"| `{stage}` | {seconds:.0f} s, {gb:.2f} GB | {more_seconds:.0f} s, {more_gb:.2f} GB "
            f"| {more_seconds / seconds:.1f} in time, {more_gb / gb:.2f} in memory |"
        )


if __name__ == "__main__":
    main()
