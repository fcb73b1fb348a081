import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scenes import make_scene
from recognition import classify
from recognition.classification import every_segment
from recognition.selection import Selection
from signals import PAPER, VARIED, CyclopathError, generate_frame, open_recording
from signals.waveforms import carrier, modulate, white_noise


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def sent(name, samples, rng, period=16, centre=0.1):
    settings = replace(PAPER, frame_samples=samples, samples_per_symbol=period)
    return generate_frame(name, 0, rng, settings).clean * carrier(samples, centre)


def noisy(x, rng):
    return x + white_noise(len(x), 0.1, rng)


@pytest.fixture
def three(rng):
    places = [("QPSK", 16, -0.25, 1), ("QAM16", 20, 0.02, 0.8), ("BPSK", 32, 0.3, 0.4)]
    return noisy(sum(gain * sent(name, 32_000, rng, *where) for name, *where, gain in places), rng)


def names(result):
    return [signal.modulation for signal in result.signals]


@pytest.mark.parametrize("name", ["BPSK", "QPSK", "8PSK", "QAM16"])
def test_scale_phase_frequency_and_swapped_parts_leave_the_class(varied_model, name, rng):
    frame = generate_frame(name, 10, rng, VARIED)
    x = frame.samples
    for changed in (x, 1e-9 * np.exp(1j) * x, x * carrier(len(x), 0.31), x.imag + 1j * x.real):
        result = classify(changed, varied_model)
        assert names(result) == [name] == [result.modulation]
        assert result.symbol_rate * frame.conditions.samples_per_symbol == pytest.approx(1, abs=0.002)
        assert result.snr_db == pytest.approx(10, abs=2)


def test_every_signal_is_listed_strongest_first(varied_model, three):
    item = json.loads(json.dumps(classify(three, varied_model, sample_rate_hz=1000).as_dict()))
    assert [signal["modulation"] for signal in item["signals"]] == ["QPSK", "QAM16", "BPSK"]
    keys = ("carrier_offset_hz", "symbol_rate_hz", "stop_s")
    found = np.array([[signal[key] for key in keys] for signal in item["signals"]])
    assert found == pytest.approx(np.array([(-250, 62.5, 32), (20, 50, 32), (300, 31.25, 32)]), rel=0.002)
    for signal in item["signals"]:
        assert 1 < signal["bandwidth"] / signal["symbol_rate"] < 1.4
        assert signal["runner_up"] != signal["modulation"]
        assert signal["runner_up_confidence"] <= 1 - signal["confidence"] + 1e-6
    assert all(item[key] == item["signals"][0][key] for key in ("modulation", "confidence", "snr_db"))


@pytest.mark.parametrize(("first", "second"), [(16_000, 16_000), (9000, 30_000), (150_000, 110_000)])
def test_a_signal_is_split_where_its_modulation_changes(varied_model, first, second, rng):
    x = noisy(np.r_[sent("QPSK", first, rng, 8), sent("QAM16", second, rng, 8)], rng)
    spans = {signal.modulation: (signal.start, signal.stop) for signal in classify(x, varied_model).signals}
    assert spans == {
        "QPSK": pytest.approx((0, first), abs=1600),
        "QAM16": pytest.approx((first, first + second), abs=1600),
    }


def test_bursts_are_grouped_by_their_class(varied_model, rng):
    x = noisy(np.concatenate([np.pad(sent(name, 8000, rng), 2000) for name in ["BPSK", "QPSK"] * 2]), rng)
    starts = {s.modulation: [burst.start for burst in s.bursts] for s in classify(x, varied_model).signals}
    assert starts == {
        "BPSK": pytest.approx([2000, 26_000], abs=100),
        "QPSK": pytest.approx([14_000, 38_000], abs=100),
    }


def test_each_tuning_has_its_own_signals_at_their_radio_frequencies(varied_model, rng):
    recording = open_recording(noisy(sent("QPSK", 20_100, rng), rng), sample_rate_hz=1e6)
    result = classify(replace(recording, tunings={0: 433e6, 10_000: 915e6, 20_000: 1e9}), varied_model)
    found = sorted((s["start"], s["stop"], s["frequency_hz"]) for s in result.as_dict()["signals"])
    assert found == [
        (0, 10_000, pytest.approx(433.1e6, abs=50)),
        (10_000, 20_000, pytest.approx(915.1e6, abs=50)),
    ]
    assert "samples 20,000 to 20,100 are too few to search" in result.notes


@pytest.mark.parametrize(
    "select",
    [
        Selection(band=(0.25, 0.35), samples=(8000, 24_000)),
        Selection(band_hz=(250, 350), time_s=(8, 24)),
        Selection(band_hz=(1_000_250, 2e6), time_s=(8, 24)),
    ],
)
def test_a_band_and_a_time_can_be_selected(varied_model, three, select):
    recording = replace(open_recording(three, sample_rate_hz=1000), tunings={0: 1e6})
    (signal,) = classify(recording, varied_model, select=select).signals
    assert (signal.modulation, signal.start, signal.stop) == ("BPSK", 8000, 24_000)


@pytest.mark.parametrize(
    ("keys", "rate_hz", "cause"),
    [
        ({"band": (0.2, 0.1)}, None, "the lower first"),
        ({"band": (100, 200)}, None, "use select.band_hz"),
        ({"band": (0, 0.1), "band_hz": (0, 1)}, 1, "both set"),
        ({"band_hz": (0, 1)}, None, "no sample rate"),
        ({"band_hz": (600, 700)}, 1000, "outside the recorded"),
        ({"time_s": (-1, 1)}, 1, "before 0"),
        ({"time_s": (5, 6)}, 1000, "holds 0 of its 1,000 samples"),
    ],
)
def test_a_selection_that_cannot_be_met_is_refused(varied_model, keys, rate_hz, cause):
    with pytest.raises(CyclopathError, match=cause):
        classify(np.arange(1000.0), varied_model, rate_hz, Selection(**keys))


def test_a_path_is_no_model():
    with pytest.raises(CyclopathError, match=r"Recognizer\.load"):
        classify(np.arange(1000.0), "model.safetensors")


def test_noise_and_silence_hold_no_signal(varied_model, rng):
    for x in (np.zeros(5000, complex), *(white_noise(8192, 1, rng) for _ in range(6))):
        result = classify(x, varied_model)
        assert (result.modulation, result.symbol_rate, result.signals) == ("noise", None, ())


def test_a_class_that_the_model_lacks_is_unknown_with_a_reason(varied_model, rng):
    (signal,) = classify(noisy(sent("FSK4", 16_000, rng), rng), varied_model).signals
    assert (signal.modulation, signal.symbol_rate) == ("unknown", None)
    assert signal.reason


def test_clipping_is_noted(varied_model, rng):
    x = noisy(sent("QPSK", 16_000, rng), rng)
    assert not classify(x, varied_model).notes
    assert "clipped" in classify(x.real.clip(-1, 1) + 1j * x.imag.clip(-1, 1), varied_model).notes[0]


def test_every_segment_of_a_signal_gives_the_symbols_that_were_sent(varied_model, rng):
    frame = generate_frame("BPSK", 15, rng, replace(PAPER, frame_samples=80_000, samples_per_symbol=8))
    (signal,) = classify(frame.samples, varied_model).signals
    segments = list(every_segment(frame.samples, signal, varied_model))
    assert [0, *(part.stop for part in segments)] == [*(part.start for part in segments), 80_000]
    for part in segments:
        match = np.correlate(frame.symbols, part.symbols[10:-10])
        assert np.abs(match).max() > 0.95 * (len(part.symbols) - 20) > 3000


def test_a_preamble_and_an_idle_carrier_are_no_signals_of_their_own(recordings_model, rng):
    bits = np.r_[np.ones(1200), np.tile([0, 1, 1, 1, 1, 1, 1, 0], 200), rng.integers(2, size=2000)]
    x = modulate(np.pad((-1) ** np.cumsum(bits == 0), 20), np.arange(len(bits) * 8) / 8 + 19.5, 0.35)
    assert names(classify(noisy(x * carrier(len(x), 0.1), rng), recordings_model)) == ["BPSK"]


@pytest.mark.parametrize("name", ["BPSK", "QPSK"])
def test_a_step_in_the_receivers_tuning_leaves_the_class(recordings_model, name, rng):
    x = sent(name, 24_000, rng)
    x[7000:] *= carrier(17_000, 0.09 / 16)  # as when a program follows a satellite's Doppler shift
    assert names(classify(noisy(x, rng), recordings_model)) == [name]


def test_a_weak_signal_that_outlasts_a_strong_one_is_not_its_sidelobe(varied_model, rng):
    strong = np.pad(4 * sent("QPSK", 20_000, rng, centre=0.0), 6000)
    weak = sent("QAM256", 32_000, rng, period=40, centre=0.09)
    result = classify(strong + weak + white_noise(32_000, 1, rng), varied_model)
    assert [signal.carrier_offset for signal in result.signals] == pytest.approx([0, 0.09], abs=0.002)


def test_a_packet_is_parted_from_sound_that_is_as_loud(recordings_model, rng):
    hiss, packet = rng.normal(size=(2, 60_000)), np.repeat(rng.choice([-1.0, 1.0], 3000), 10)
    smooth = [np.convolve(part, np.hanning(14), "same") for part in (hiss[0], packet, hiss[1])]
    x = np.concatenate([part / part.std() for part in smooth])
    (signal,) = classify(x + rng.normal(0, 0.1, len(x)), recordings_model).signals
    assert (signal.modulation, signal.symbol_rate) == ("NRZ", pytest.approx(0.1, rel=0.01))
    assert (signal.start, signal.stop) == pytest.approx((60_000, 90_000), abs=3000)


def test_scenes_of_mixed_classes_are_named(recordings_model, rng):
    sent_count = named = listed = 0
    for x, truths in (make_scene(rng, samples=2**16) for _ in range(5)):
        signals = classify(x, recordings_model).signals
        sent_count, listed = sent_count + len(truths), listed + len(signals)
        for truth in truths:
            named += truth.modulation in [
                s.modulation for s in signals if truth.holds(s.carrier_offset, s.start, s.stop)
            ]
    assert named >= 0.8 * max(sent_count, listed)
