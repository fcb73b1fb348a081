from dataclasses import replace

import numpy as np
import pytest

from recognition import classify
from signals import PAPER, VARIED, generate_frame
from signals.channel import white_noise
from signals.outsiders import OUTSIDERS, generate_outsider


@pytest.mark.parametrize("name", PAPER.classes)
def test_scale_phase_frequency_and_swapped_parts_leave_the_class(varied_model, name):
    frame = generate_frame(name, 15, np.random.default_rng(PAPER.classes.index(name)), VARIED)
    x = frame.samples
    shifted = x * np.exp(2j * np.pi * 0.31 * np.arange(len(x)))
    for changed in (x, 1e-9 * np.exp(1j) * x, shifted, x.imag + 1j * x.real):
        result = classify(changed, varied_model)
        assert result.modulation == name
        assert result.symbol_rate * frame.conditions.samples_per_symbol == pytest.approx(1, abs=0.002)
        assert result.snr_db == pytest.approx(15, abs=1.5)


@pytest.mark.parametrize("kind", OUTSIDERS)
def test_other_signals_get_no_class(varied_model, kind):
    rng = np.random.default_rng(0)
    answers = [classify(generate_outsider(kind, 10, 8192, rng), varied_model).modulation for _ in range(6)]
    allowed = {"noise": {"noise"}, "ofdm": {"noise", "unknown"}}.get(kind, {"unknown"})
    assert set(answers) <= allowed


def test_bursts_in_noise_are_reported_one_by_one_and_in_hertz(varied_model):
    rng, conditions = np.random.default_rng(1), replace(PAPER, frame_samples=8000)
    x = white_noise(60000, 0.05, rng)
    for start in (10000, 40000):
        x[start : start + 8000] += generate_frame("QPSK", 10, rng, conditions).clean
    result = classify(x, varied_model, sample_rate_hz=48000).as_dict()
    assert (result["modulation"], result["symbol_rate_hz"]) == ("QPSK", pytest.approx(3000, rel=0.002))
    assert [segment["start"] for segment in result["segments"]] == pytest.approx([10000, 40000], abs=300)


def test_silence_is_noise(varied_model):
    result = classify(np.zeros(5000, complex), varied_model)
    assert (result.modulation, result.symbol_rate) == ("noise", None)
