"""Fixtures for tests that run the command line."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # each core has a pytest worker already
    os.environ.setdefault("OMP_NUM_THREADS", "1")

COMMAND = (sys.executable, str(Path(__file__).parent.parent / "pipelines" / "run.py"))


@dataclass(frozen=True)
class Run:
    out: Path
    cache: Path
    stdout: str


@pytest.fixture(scope="session")
def command():
    """The start of a command line that runs cyclopath in a process of its own."""
    return COMMAND


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder that all of pytest's workers see."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def shared_run(shared):
    """`shared_run(name, *overrides)` runs a command line once a session. Leave its files alone."""

    def run(name, *overrides):
        out, cache, log = shared / name, shared / "cache", shared / f"{name}.txt"
        with FileLock(shared / f"{name}.lock"):
            if not log.exists():
                line = [*COMMAND, *overrides, f"out={out}", f"cache={cache}"]
                done = subprocess.run(line, cwd=shared, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
                log.write_text(done.stdout)
        return Run(out, cache, log.read_text())

    return run


@pytest.fixture(scope="session")
def smoke(shared_run):
    """A finished `stage=all experiment=smoke`."""
    return shared_run("smoke", "stage=all", "experiment=smoke", "workers=1")


@pytest.fixture
def cyclopath(tmp_path, monkeypatch, capsys, shared):
    """`cyclopath(*overrides)` runs a command line in this process and in `tmp_path`, with the shared cache.

    It returns what was printed, and fails the test unless the exit status is `status`.
    """
    from pipelines.run import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        found = main([f"cache={shared / 'cache'}", "workers=1", *map(str, arguments)])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return run
