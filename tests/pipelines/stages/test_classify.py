import csv
import io
import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
import sigmf
import sigmf.validate
import soundfile
from PIL import Image

from pipelines.classify import classify_samples
from pipelines.report.classify_figures import evidence
from recognition import classification
from signals import SignalSettings, generate_frame, open_recording
from signals.waveforms import carrier, white_noise

CONDITIONS = SignalSettings(frame_samples=8192, samples_per_symbol=(40.0, 40.0))
X = 0.2 * generate_frame("BPSK", 10, np.random.default_rng(0), CONDITIONS).samples * carrier(8192, 0.25)
IQ = np.c_[X.real, X.imag]


@pytest.fixture
def model(smoke):
    return f"model={smoke.out / 'model.safetensors'}"


def test_a_folder_gives_one_answer_for_every_format_and_reports_its_bad_file(cyclopath, model, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    soundfile.write(folder / "<b>$x$.wav", IQ, 48000)
    soundfile.write(folder / "real.wav", X.real, 48000)
    X.tofile(folder / os.fsdecode(b"caf\xe9.cf32" if sys.platform == "linux" else b"cafe.cf32"))
    np.rint(IQ * 128 + 127.5).astype("u1").tofile(folder / "a.cu8")
    scipy.io.savemat(folder / "a.mat", {"x": X})
    np.savetxt(folder / "a.csv", IQ, delimiter=",")
    (folder / "cut.cs16").write_bytes(bytes(4001))
    (folder / "a.xyz").write_text("?")
    printed = cyclopath("stage=classify", "input=in", model, "out=out", "workers=1", status=1)
    items = {
        item["file"][3:]: item for item in json.loads((tmp_path / "out/classification.json").read_text())
    }
    assert "cut short" in items.pop("cut.cs16")["error"]
    assert "1 of 7 files could not be read" in printed
    assert re.search(r"real.wav +BPSK .* 1,(199|200)[.0-9]* Bd", printed)
    assert [item["modulation"] for item in items.values()] == ["BPSK"] * 6
    for item in items.values():
        assert (item["symbol_rate"], item["carrier_offset"]) == pytest.approx((1 / 40, 0.25), rel=1e-3)
        assert item["snr_db"] == pytest.approx(10, abs=4)
    assert items["real.wav"]["carrier_offset_hz"] == pytest.approx(12000, abs=1)
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;$x$.wav" in page
    assert "<b>$x$" not in page
    assert re.search(r"a.xyz +has no suffix", printed)
    assert "a.xyz" in (tmp_path / "out/skipped.csv").read_text()
    targets = set(re.findall(r'href="#([^"]*recording_[^"]*)"', page))
    assert len(targets) == 2 * 6
    assert all(f'id="{target}"' in page for target in targets)


def two_signals():
    """BPSK throughout, and a weaker burst of QPSK from sample 8,192 to 24,576."""
    rng, settings = np.random.default_rng(0), SignalSettings(frame_samples=2**15, samples_per_symbol=16)
    steady, burst = generate_frame("BPSK", 15, rng, settings), generate_frame("QPSK", 0, rng, settings)
    gated = np.pad(burst.clean[: 2**14], 2**13) * carrier(2**15, -0.3)
    return steady.samples * carrier(2**15, 0.2) + np.float32(0.7) * gated


def test_signals_are_handed_on_as_rows_annotations_and_samples(cyclopath, model, tmp_path):
    two_signals().tofile(tmp_path / "gqrx_20240101_120000_433000000_48000_fc.raw")
    cyclopath("stage=classify", "input=.", model, "out=out", "save_signals=true")
    rows = list(csv.DictReader((tmp_path / "out/classification.csv").read_text().splitlines()))
    assert [(row["signal"], row["modulation"]) for row in rows] == [("1", "BPSK"), ("2", "QPSK")]
    assert float(rows[1]["frequency_hz"]) == pytest.approx(433e6 - 0.3 * 48000, abs=5)
    (meta,) = (tmp_path / "out/annotations").iterdir()
    sigmf.validate.validate(json.loads(meta.read_text()))
    sigmf.fromfile(str(meta)).validate()
    recording = open_recording(meta)
    assert np.array_equal(recording.read(), two_signals())
    mark = recording.annotations[1]
    assert (mark.label, mark.start, mark.stop) == (
        "QPSK",
        pytest.approx(8192, abs=99),
        pytest.approx(24576, abs=99),
    )
    assert mark.band == pytest.approx((-0.3 - 0.6 / 16, -0.3 + 0.6 / 16), abs=0.005)
    saved = np.load(next((tmp_path / "out/signals").glob("*.2.npz")))
    assert len(saved["symbols"]) == saved["symbols_count"].sum() == pytest.approx(1024, abs=20)
    assert abs(np.mean(saved["symbols"] ** 4)) > 0.9
    assert "Classified" not in cyclopath(
        "stage=classify", "input=.", model, "out=again"
    )  # results are no input


def test_only_files_and_settings_that_changed_are_classified_again(cyclopath, model, tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    for name in "abc":
        X.tofile(tmp_path / f"in/{name}.cf32")
    opened, classify = [], classification.classify

    def watched(recording, *others, **keys):
        opened.append(recording.name[-6])
        if opened == ["a", "b"]:
            raise MemoryError
        return classify(recording, *others, **keys)

    monkeypatch.setattr(classification, "classify", watched)
    command = ("stage=classify", "input=in", model, "workers=1")
    cyclopath(*command, status=1)
    cyclopath(*command)
    assert "".join(opened) == "abbc"
    X.conj().tofile(tmp_path / "in/c.cf32")
    assert re.search(r"c.cf32 +BPSK .* -0.25", cyclopath(*command))
    assert "0 to 4,000" in cyclopath(*command, "select.samples=[0,4000]")
    assert "".join(opened) == "abbc" + "c" + "abc"


def test_workers_give_the_same_answers(cyclopath, model, tmp_path):
    for workers in (1, 2):
        (tmp_path / f"in{workers}").mkdir()
        X.tofile(tmp_path / f"in{workers}/a.cf32")
        two_signals().tofile(tmp_path / f"in{workers}/b.cf32")
        cyclopath("stage=classify", f"input=in{workers}", model, f"workers={workers}", f"out=out{workers}")
    one, two = ((tmp_path / f"out{workers}/classification.json").read_text() for workers in (1, 2))
    assert one == two.replace("in2", "in1")


def test_one_file_leaves_torch_to_another_process_and_gets_the_same_answer(cyclopath, model, tmp_path):
    two_signals().tofile(tmp_path / "a.cf32")
    command = ["stage=classify", "input=a.cf32", model, "device=cpu"]
    cyclopath(*command, "out=here")
    script = "import sys, pipelines.run as run; sys.exit(run.main() or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, *command, "workers=2", "out=there"], check=True)
    here, there = ((tmp_path / out / "classification.json").read_text() for out in ("here", "there"))
    assert here == there


def test_a_burst_of_30_ms_in_8_s_shows_in_the_spectrogram():
    x = white_noise(384_000, 1, np.random.default_rng(0))
    x[200_000:201_440] += 5 * X[:1440]
    silence = SimpleNamespace(signals=())
    webp = evidence(open_recording(x), range(len(x)), silence)["spectrogram"]
    image = np.asarray(Image.open(io.BytesIO(webp)).convert("L"))[::-1]  # the colours grow ever lighter
    row, column = np.unravel_index(image.argmax(), image.shape)
    assert (row / len(image) - 0.5, column / image.shape[1]) == pytest.approx(
        (0.25, 200_720 / 384_000), abs=0.02
    )
    assert image.max() > 3 * np.median(image)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "needs input="),
        (["input=a.bin", "read.sample_type=cf32", "select.time_s=[0,1]"], "no sample rate"),
        (["input=a.bin"], "read.sample_type="),
        (["input=a.npy"], "NaN"),
    ],
)
def test_bad_input_is_refused_before_a_model_is_trained(cyclopath, tmp_path, arguments, cause):
    X.tofile(tmp_path / "a.bin")
    np.save(tmp_path / "a.npy", np.r_[X, np.nan])
    assert cause in cyclopath("stage=classify", *arguments, status=1)
    assert not list(tmp_path.glob("outputs/*/run.json"))


@pytest.mark.parametrize(
    ("x", "offset"),
    [(X, 0.25), (1e-9 * 1j * X, 0.25), (X * carrier(8192, -0.6), -0.35), (1j * X.conj(), -0.25)],
)
def test_scale_phase_shift_and_swapping_leave_the_class(model, x, offset):
    result = classify_samples(x, 1000.0, [model])
    assert (result.modulation, result.sample_rate_hz) == ("BPSK", 1000)
    assert result.carrier_offset == pytest.approx(offset, abs=1e-4)
