"""The default model for recordings, and the check of fit that every other model gets."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import recognition
from benchmarks.inputs.outsiders import OUTSIDERS, generate_outsider
from recognition.captures.examples import draw_segment
from recognition.captures.habits import HABITS
from recognition.features.extraction import Extractor, known_constellations
from recognition.training import fit
from recognition.verdicts import judge
from signals import CATALOGUE, VARIED, generate_frame, observe, open_recording
from signals.bursts import find_segments
from signals.waveforms import white_noise

SHORT = replace(CATALOGUE, frame_samples=8192, samples_per_symbol=(4, 16))


def verdicts(model, captures):
    return judge([find_segments(open_recording(x), limit=1).segments[0] for x in captures], model)


def frames(names, seed, settings=SHORT, snr_db=15):
    rng = np.random.default_rng(seed)
    return [generate_frame(name, snr_db, rng, settings) for name in names]


def answers(model, names, seed, settings=SHORT):
    return verdicts(model, [frame.samples for frame in frames(names, seed, settings)])


def sure_and_wrong(found, names):
    return np.mean(
        [
            v.confidence >= 0.9 and v.modulation not in (name, "unknown")
            for v, name in zip(found, names, strict=True)
        ]
    )


def test_the_default_model_names_the_catalogue_and_nrz(recordings_model):
    names = (*CATALOGUE.classes, "NRZ") * 4
    found = answers(recordings_model, names, seed=0)
    assert np.mean(np.equal([verdict.modulation for verdict in found], names)) >= 0.93
    assert [sum(verdict.probabilities.values()) for verdict in found] == pytest.approx([1] * len(names))


def test_it_is_seldom_sure_and_wrong_on_fresh_untidy_captures(recordings_model):
    rng, names = np.random.default_rng(2027), list(HABITS) * 5
    found = judge([draw_segment(name, rng) for name in names], recordings_model)
    assert np.mean(np.equal([verdict.modulation for verdict in found], names)) >= 0.7
    assert sure_and_wrong(found, names) <= 0.03


def test_it_is_seldom_sure_of_kinds_that_it_never_saw(recordings_model):
    rng = np.random.default_rng(1)
    found = verdicts(recordings_model, [generate_outsider(kind, 15, 8192, rng) for kind in [*OUTSIDERS] * 6])
    assert sure_and_wrong(found, ["unknown"] * len(found)) <= 0.05
    assert all(bool(verdict.reason) == (verdict.modulation == "unknown") for verdict in found)


@pytest.mark.parametrize(
    "name", ["QPSK", "ASK", "FSK2", "FSK4", "MSK", "NRZ", "OFDM", "FM", "AM", "tone", "LFM"]
)
def test_rate_carrier_and_snr_are_right_for_every_kind(recordings_model, name):
    sent = frames([name] * 5, seed=2, snr_db=10)
    found = verdicts(recordings_model, [frame.samples for frame in sent])
    pairs = [(v, frame.conditions) for v, frame in zip(found, sent, strict=True) if v.modulation == name]
    assert np.median([verdict.snr_db for verdict, _ in pairs]) == pytest.approx(10, abs=1.5)
    assert np.median([abs(v.carrier_offset - c.carrier_offset) for v, c in pairs]) < 0.01
    if name in ("OFDM", "FM", "AM", "tone", "LFM"):
        assert all(verdict.symbol_rate is None for verdict, _ in pairs)
    else:
        assert np.median([v.symbol_rate / c.symbol_rate for v, c in pairs]) == pytest.approx(1, abs=1e-3)


def test_symbols_at_one_sample_each_are_named(recordings_model):
    names, symbols = ["BPSK", "QPSK", "QAM16"], replace(VARIED, samples_per_symbol=1, rectangular_share=1)
    found = answers(recordings_model, names, 3, replace(symbols, frame_samples=2048, carrier_offset=0))
    assert [(verdict.modulation, verdict.symbol_rate) for verdict in found] == [(name, 1) for name in names]


def test_a_model_of_constellations_keeps_its_own_and_refuses_the_rest(varied_model):
    own, others = VARIED.classes * 3, ("FSK2", "MSK", "FM", "AM", "tone", "OFDM", "LFM", "APSK16", "PAM4") * 3
    assert np.mean(np.equal([v.modulation for v in answers(varied_model, own, 4)], own)) >= 0.9
    refused = answers(varied_model, others, seed=5)
    assert np.mean([verdict.modulation == "unknown" for verdict in refused]) >= 0.9
    assert refused[-2].reason == "APSK16 fits the symbols better"


def test_a_model_of_version_1_with_three_classes_refuses_a_fourth():
    model = recognition.Recognizer.load(Path(__file__).parent / "stored" / "model-v1.safetensors")
    assert [v.modulation for v in answers(model, ["QPSK", "8PSK", "FSK2"], 6)] == [
        "QPSK",
        "unknown",
        "unknown",
    ]


def test_a_model_with_a_users_own_names_refuses_what_is_unlike_them():
    classes, settings = ("telemetry", "pager"), recognition.RECOGNIZERS["statistics"].spelled_out(True)
    segments = [find_segments(open_recording(f.samples)).segments[0] for f in frames(["QPSK", "MSK"] * 30, 7)]
    features = Extractor(settings, known_constellations(classes), {})([observe(s.samples) for s in segments])
    model = fit(
        settings, features, np.arange(60) % 2, np.repeat(["train", "validation"], [44, 16]), classes, {}
    )
    found = answers(model, ["QPSK", "MSK", "OFDM", "LFM", "ASK", "tone"], seed=8)
    assert [verdict.modulation for verdict in found] == [*classes, *["unknown"] * 4]
    assert found[2].reason.startswith("unlike all")


def test_filtered_noise_is_not_ofdm_however_sharp_the_filter(recordings_model):
    rng = np.random.default_rng(9)
    gains = [np.hypot(np.abs(np.fft.fftfreq(16384)) < edge, 0.01) for edge in np.linspace(0.2, 0.45, 20)]
    found = verdicts(recordings_model, [np.fft.ifft(white_noise(16384, 1, rng) * gain) for gain in gains])
    assert sum(verdict.modulation == "noise" for verdict in found) >= 19


def test_short_filtered_noise_is_no_signal_either(recordings_model):
    rng = np.random.default_rng(9)
    gains = [np.abs(np.fft.fftfreq(4096)) < edge for edge in np.linspace(0.05, 0.3, 40)]
    found = verdicts(recordings_model, [np.fft.ifft(white_noise(4096, 1, rng) * gain) for gain in gains])
    assert not any(verdict.modulation == "OFDM" and verdict.confidence > 2 / 3 for verdict in found)
    assert sum(verdict.modulation == "noise" for verdict in found) >= 36


def test_a_constellation_is_never_sure_by_its_outline_alone(recordings_model):
    rng = np.random.default_rng(10)
    found = verdicts(recordings_model, [generate_outsider("QAM512", 10, 16384, rng) for _ in range(5)])
    assert all(verdict.confidence < 0.81 or verdict.modulation == "unknown" for verdict in found)
