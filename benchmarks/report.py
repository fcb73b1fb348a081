"""The report: the flight figures, a picture for each of many recordings, and a sweep's answer."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import planning
from benchmarks.harness import Row
from pipelines.context import Context
from pipelines.report.examples import examples
from pipelines.report.page import write_report
from pipelines.report.plan_figures import flight_figures
from pipelines.report.previews import picture
from pipelines.report.sweep_report import Job, sweep_section
from pipelines.results import Panel, Preview, Section, Series, Span
from pipelines.settings import Settings

RECORD = {"settings": {}, "started": "", "versions": {}}


def _written(work: str, section: Section) -> Row:
    """The second of two writings, each with an empty cache, so that imports do not count."""
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            page = write_report(Context(Settings(cache=f"{folder}/cache"), Path(folder)), [section], RECORD)
            row = Row(work, time.perf_counter() - start, note=f"{page.stat().st_size / 1e6:.1f} MB")
    return row


def bench_flights() -> Iterator[Row]:
    scenario = planning.Scenario("ucav3d")
    layouts = planning.evaluation_layouts(scenario, 200)
    flown = {"greedy": planning.fly_greedy(scenario, layouts), "A*": planning.fly_astar(scenario, layouts)}
    figures = flight_figures(scenario.settings, examples(flown, layouts))
    yield _written("the report of 3D flights", Section("Flights", figures=figures))


def bench_previews() -> Iterator[Row]:
    axis = Span("time, s", 0, 1)
    noise = np.random.default_rng(0).normal(0.3, 0.05, (128, 192))  # which compresses worst
    wide, square = picture(noise), picture(noise[:64, :64])
    panels = [Panel("", wide, axis, axis, wide=True), *[Panel("", square, axis, axis)] * 3]
    for files in (1, 500):
        previews = [Preview(f"file {number}", "", panels) for number in range(files)]
        yield _written(f"a report with pictures of {files} recording(s)", Section("Files", previews=previews))


def bench_sweep() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    curve = Series("learning", "", "step", "arrivals", np.arange(50), rng.random(50))
    for settings in (2, 200):
        jobs = [
            Job({"planner.batch": batch, "seed": seed}, {"success_rate": rng.random()}, [curve])
            for batch in range(settings)
            for seed in range(5)
        ]
        yield _written(f"the report of a sweep of {len(jobs):,} jobs", sweep_section(jobs))
