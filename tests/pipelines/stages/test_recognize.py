import csv
import json
import sys

import numpy as np
import pytest

from recognition import training
from recognition.features import extraction
from signals import Dataset, SignalSettings, generate_frame

TINY = ("stage=recognize", "experiment=smoke", "recognizer=traditional", "signals.classes=[BPSK,QPSK]")
MINE = """
from types import SimpleNamespace

always = SimpleNamespace(classes=["QPSK", "BPSK"], probabilities=lambda frames: [[0.75, 0.25]] * len(frames))

def train(training, validation):
    assert set(training.split) == {"train"} and set(validation.split) == {"validation"}
    return always

def nothing(training, validation):
    pass

number = 3
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "my_rivals.py").write_text(MINE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_rivals", None)


def results(out):
    with (out / "predictions.csv").open() as file:
        return json.loads((out / "recognition.json").read_text()), list(csv.DictReader(file))


def test_each_answer_is_saved_and_the_report_leads_with_the_paper(smoke):
    scores, rows = results(smoke.out)
    at_0_db = [row["true"] == row["fused"] for row in rows if float(row["snr_db"]) == 0]
    assert len(rows) == scores["test_frames"] and np.mean(at_0_db) == pytest.approx(scores["eta"])
    assert "The UCAV paper reports 92.59%" in (smoke.out / "report.html").read_text("utf-8")


def test_features_resume_from_their_last_chunk(cyclopath, tmp_path, monkeypatch):
    described, describe = [], extraction._Batch.block

    def failing_once(batch, name):
        described.append(len(batch.frames))
        if len(described) == 3:
            raise MemoryError
        return describe(batch, name)

    monkeypatch.setattr(training, "CHUNK_FRAMES", 8)
    monkeypatch.setattr(extraction._Batch, "block", failing_once)
    cyclopath(*TINY, "cache=own", status=1)
    cyclopath(*TINY, "cache=own")
    assert sum(described) == len(Dataset(next(tmp_path.glob("own/dataset-*/dataset.h5")))) + 8


def test_chunks_of_one_network_are_not_resumed_by_another(cyclopath, monkeypatch):
    embedded, embed = [], extraction.Extractor.embed

    def failing_once(extractor, described):
        embedded.append(extractor.settings.stages)
        if len(embedded) == 2:
            raise MemoryError
        return embed(extractor, described)

    monkeypatch.setattr(training, "CHUNK_FRAMES", 8)
    monkeypatch.setattr(extraction.Extractor, "embed", failing_once)
    command = (*TINY, "recognizer=fused", "recognizer.compare=[]", "cache=own")
    cyclopath(*command, "recognizer.stages=[1,1]", status=1)
    assert "Recognition (fused)" in cyclopath(*command, "recognizer.stages=[1,2]")


def test_rivals_are_scored_beside_ours(cyclopath, tmp_path, mine):
    printed = cyclopath(*TINY, "rivals=[my_rivals:train,my_rivals:always]", "out=run")
    scores, rows = results(tmp_path / "run")
    assert "my_rivals:train 50.0%, my_rivals:always 50.0%" in printed
    assert scores["compared"]["my_rivals:train"]["calibration_error"] == pytest.approx(0.25)
    assert {(row["my_rivals:always"], row["my_rivals:always confidence"]) for row in rows} == {
        ("QPSK", "0.75")
    }
    assert "eta_my_rivals:train" in (tmp_path / "run" / "figures" / "eta_by_snr.csv").read_text()


@pytest.mark.parametrize(
    ("rival", "cause"),
    [
        ("my_rivals:number", "is a int"),
        ("my_rivals:nothing", "returns is a NoneType"),
        ("recognition:SmallCnn", "store_iq"),
    ],
)
def test_a_mistaken_rival_is_refused(cyclopath, mine, rival, cause):
    assert cause in cyclopath(*TINY, f"rivals=[{rival}]", "out=run", status=1)


def test_a_reshuffled_split_cannot_bring_learned_recordings_back(cyclopath, tmp_path):
    rng, sent = np.random.default_rng(0), SignalSettings(frame_samples=1024, samples_per_symbol=8)

    def record(*numbers):
        for name in ("BPSK", "QPSK"):
            (tmp_path / "in" / name).mkdir(parents=True, exist_ok=True)
            for number in numbers:
                generate_frame(name, 20, rng, sent).samples.tofile(tmp_path / "in" / name / f"{number}.cf32")

    record(*range(10))
    cyclopath("stage=recognize", "recognizer=traditional", "input=in", "out=first")
    _, tested = results(tmp_path / "first")
    record(10, 11)
    printed = cyclopath(
        "stage=recognize", "model=first/model.safetensors", "input=in", "seed=1", "out=second"
    )
    scores, rows = results(tmp_path / "second")
    scored = {row["recording"] for row in rows if row["traditional"]}
    assert all(name in {row["recording"] for row in tested} or name[-7:-5] in ("10", "11") for name in scored)
    assert 0 < scores["left_out"] == len(rows) - len(scored)
    assert f"{scores['left_out']} test frames were left out" in printed
