"""What real transmitters and receivers do, and generated frames do not."""

import numpy as np
import pytest
from scipy import ndimage, signal

from recognition import classify
from signals import MODULATIONS
from signals.channel import carrier, white_noise
from signals.waveforms import modulate

seeds = pytest.mark.parametrize("seed", range(3))


def draw(name, count, rng):
    return rng.choice(MODULATIONS[name].points(), count)


def shaped(symbols, period):
    return modulate(np.pad(symbols, 20), np.arange(len(symbols) * period) / period + 19.5, 0.35)


def noisy(x, snr_db, rng, offset=0.03):
    return x * carrier(len(x), offset) + white_noise(len(x), 10 ** (-snr_db / 10), rng)


def assert_answer(x, model, name, period):
    result = classify(x, model)
    assert (result.modulation, 1 / result.symbol_rate) == (name, pytest.approx(period, rel=0.01))


@pytest.mark.parametrize("seed", range(8))
def test_rectangular_pulses_after_an_alternating_preamble(varied_model, seed):
    rng = np.random.default_rng(seed)
    symbols = np.r_[np.resize([1, -1], 32), draw("BPSK", 60, rng)]
    assert_answer(noisy(np.repeat(np.tile(symbols, 3), 50), 30, rng), varied_model, "BPSK", 50)


@seeds
def test_data_that_is_not_scrambled(varied_model, seed):
    rng = np.random.default_rng(seed)
    bits = np.r_[np.tile([0, 1, 1, 1, 1, 1, 1, 0], 50), rng.random(1500) < 0.2]
    x = shaped((-1) ** np.cumsum(bits == 0), 10)
    assert_answer(noisy(x * carrier(len(x), 0, 0.002), 10, rng), varied_model, "BPSK", 10)


@pytest.mark.parametrize("pause", [4, 20])
@pytest.mark.parametrize("name", ["QPSK", "8PSK"])
def test_short_pauses_do_not_make_psk_a_qam(varied_model, name, pause):
    rng = np.random.default_rng(0)
    symbols = np.concatenate([np.pad(draw(name, 100, rng), (0, pause)) for _ in range(8)])
    assert_answer(noisy(shaped(symbols, 8), 30, rng), varied_model, name, 8)


@pytest.mark.parametrize("pause", [8, 30])
def test_short_pauses_do_not_make_gmsk_an_oqpsk(varied_model, pause):
    rng = np.random.default_rng(0)
    frequency = ndimage.gaussian_filter1d(np.repeat(rng.choice([-1.0, 1.0], 1000), 8), 2.4) / 32
    x = np.exp(2j * np.pi * np.cumsum(frequency)) * (np.arange(8000) // 8 % (100 + pause) < 100)
    assert classify(noisy(x, 20, rng), varied_model).modulation == "unknown"


@pytest.mark.parametrize("seed", range(6))
def test_a_burst_that_gain_control_makes_no_louder_than_the_noise(varied_model, seed):
    rng = np.random.default_rng(seed)
    x = noisy(np.pad(shaped(draw("BPSK", 1500, rng), 5), (50_000, 20_000)), 18, rng, offset=0)
    x = signal.fftconvolve(x, signal.firwin(201, 0.22, fs=1), "same")
    x /= np.sqrt(signal.filtfilt([1], [3000, -2999], abs(x) ** 2, padtype="even", padlen=2000))
    assert_answer((x * carrier(len(x), 0.25)).real, varied_model, "BPSK", 5)


@pytest.mark.parametrize(("name", "period"), [("QAM16", 4), ("8PSK", 8)])
def test_the_symbols_of_a_looped_waveform_count_once(varied_model, name, period):
    rng = np.random.default_rng(0)
    x = noisy(np.tile(shaped(draw(name, 256, rng), period), 8), 20, rng)
    (segment,) = classify(x, varied_model).segments
    assert (segment.modulation, len(segment.observation.symbols)) == (name, pytest.approx(256, abs=6))


@seeds
@pytest.mark.parametrize(("low", "pull"), [(0.3, 0), (0.1, 0.3)])
def test_pulse_width_keying_that_is_shallow_or_pulls_the_carrier(varied_model, low, pull, seed):
    rng = np.random.default_rng(seed)
    chips = np.array([[1, 0, 0, 0], [1, 1, 1, 0]])[rng.integers(2, size=50)].ravel()
    size = ndimage.gaussian_filter1d(np.repeat(np.tile(np.pad(low + (1 - low) * chips, 40), 3), 40), 2)
    x = size * np.exp(2j * np.pi * np.cumsum(size) * pull / 40)
    assert_answer(noisy(x, 20, rng), varied_model, "ASK", 40)


def test_real_bpsk_of_two_samples_a_symbol_is_not_keying(varied_model):
    t = np.arange(4096) / 2 + 20
    x = modulate(draw("BPSK", 2100, np.random.default_rng(0)), t, 1.0).real
    assert_answer(x, varied_model, "BPSK", 2)


@pytest.mark.parametrize("seed", range(8))
def test_audio_fsk_and_its_mirror_image_are_not_baseband_bpsk(varied_model, seed):
    hertz = np.repeat(np.random.default_rng(seed).choice([1200, 2200], 800), 40)
    assert classify(np.cos(2 * np.pi * np.cumsum(hertz) / 48000), varied_model).modulation == "unknown"
