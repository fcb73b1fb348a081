import csv
import json
import subprocess

import pytest

TINY = (
    *("stage=generate", "signals.classes=[BPSK,QPSK]", "signals.snr_db=10", "signals.frame_samples=256"),
    *("data.train_frames=1", "data.validation_frames=1"),
)


def table(out):
    return list(csv.DictReader((out / "sweep.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    "launcher",
    [
        ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"],
        ["hydra/launcher=submitit_local"],
    ],
    ids=["joblib", "submitit"],
)
def test_a_sweep_is_gathered_in_one_table(command, shared, tmp_path, launcher):
    line = [
        *command,
        "--multirun",
        *launcher,
        *TINY,
        "data.test_frames=1,2",
        "out=out",
        f"cache={shared}/cache",
    ]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert table(tmp_path / "out") == [
        {"job": "0", "data.test_frames": "1", "frames": "6"},
        {"job": "1", "data.test_frames": "2", "frames": "8"},
    ]
    assert json.loads((tmp_path / "out/1/run.json").read_text())["settings"]["data"]["test_frames"] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_sweep_resumes_and_one_failed_job_spares_the_others(cyclopath, tmp_path):
    sweep = ("--multirun", *TINY, "data.test_frames=1,2", "out=out")
    cyclopath(*sweep)
    (tmp_path / "out/0/run.json").unlink()
    assert "1 of 2 jobs failed" in cyclopath(*sweep, status=1)
    first, second = table(tmp_path / "out")
    assert ("overwrite=true" in first["error"], second["frames"]) == (True, "8")
    assert "other settings (sweep" in cyclopath("-m", *TINY, "data.test_frames=1,3", "out=out", status=1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("1,0", "data.test_frames is 0"),
        ("range(1,99999999)", "10,000"),
        ("interval(1,2)", "no list of values"),
    ],
)
def test_a_mistake_in_any_job_stops_the_sweep_before_it_starts(cyclopath, tmp_path, values, message):
    assert message in cyclopath("--multirun", *TINY, f"data.test_frames={values}", status=1)
    assert not list(tmp_path.iterdir())
