"""Which signals are found, and where. Nothing here runs the receiver."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, signal

from benchmarks.scenes import make_scene
from signals import CATALOGUE, generate_frame, open_recording
from signals.bursts import find_segments, find_tracks
from signals.receiver.lines import wrap
from signals.waveforms import carrier, phasor, white_noise

seeds = pytest.mark.parametrize("seed", range(3))


def sent(name, samples, period, centre, rng, **conditions):
    """A clean signal of unit power, with shaped pulses unless `conditions` say otherwise."""
    plain = {"carrier_offset": 0, "carrier_drift": 0, "gain_db": 0, "rectangular_share": 0}
    settings = replace(CATALOGUE, frame_samples=samples, samples_per_symbol=period, **plain | conditions)
    return generate_frame(name, 0, rng, settings).clean * carrier(samples, centre)


def noisy(x, snr_db, rng):
    return x + white_noise(len(x), 10 ** (-snr_db / 10), rng)


def found(x, **where):
    """Each track's centre, start and stop, strongest first."""
    tracks = find_tracks(open_recording(x), **where)
    return [
        (wrap(t.bursts[0].burst.band.centre), t.bursts[0].burst.start, t.bursts[-1].burst.stop)
        for t in tracks
    ]


def about(*places, band=0.01, time=400):
    return [
        (pytest.approx(centre, abs=band), pytest.approx(start, abs=time), pytest.approx(stop, abs=time))
        for centre, start, stop in places
    ]


@pytest.mark.parametrize("name", CATALOGUE.classes)
def test_each_class_is_one_signal(name):
    rng = np.random.default_rng(0)
    frames = [generate_frame(name, snr_db, rng, CATALOGUE) for snr_db in (5, 15, 30)]
    assert [len(found(frame.samples)) for frame in frames] == [1, 1, 1]


def test_nearly_every_signal_of_a_scene_is_found_and_little_else():
    scenes = [make_scene(np.random.default_rng(seed)) for seed in range(12)]
    hits = listed = 0
    for x, truths in scenes:
        places = found(x)
        hits += sum(any(truth.holds(*place) for place in places) for truth in truths)
        listed += len(places)
    assert hits >= 0.95 * sum(len(truths) for _, truths in scenes)
    assert hits >= 0.9 * listed


@seeds
def test_signals_come_strongest_first_down_to_25_db(seed):
    rng = np.random.default_rng(seed)
    levels_db = {0.1: 0, -0.3: -12, 0.19: -25, -0.1: -40}
    x = sum(10 ** (db / 20) * sent("QPSK", 40_000, 20, at, rng) for at, db in levels_db.items())
    assert found(noisy(x, 45, rng)) == about(*[(at, 0, 40_000) for at in (0.1, -0.3, 0.19)])


@pytest.mark.parametrize("name", ["QPSK", "MSK", "QAM64"])
def test_a_row_of_like_channels_that_start_and_stop_together_stays_apart(name):
    rng = np.random.default_rng(0)
    x = sum(gain * sent(name, 30_000, 25, at, rng) for at, gain in ((0, 1), (-0.1, 0.3), (0.1, 0.3)))
    places = found(noisy(np.pad(x, 5000), 25, rng))
    assert sorted(places) == about(*[(at, 5000, 35_000) for at in (-0.1, 0, 0.1)])


@seeds
@pytest.mark.parametrize("gap", [0, 2000])
def test_a_wide_signal_does_not_join_two_that_take_its_band_later(seed, gap):
    rng = np.random.default_rng(seed)
    later = sent("BPSK", 30_000, 30, 0.05, rng) + np.pad(sent("QPSK", 20_000, 30, 0.15, rng), (10_000, 0))
    x = np.r_[2 * sent("QAM16", 20_000, 6, 0.1, rng), np.zeros(gap), later]
    expected = (0.05, 20_000 + gap, 50_000 + gap), (0.1, 0, 20_000), (0.15, 30_000 + gap, 50_000 + gap)
    assert sorted(found(noisy(x, 20, rng))) == about(*expected)


@seeds
@pytest.mark.parametrize(("index", "symbols"), [(1, 300), (4, 80), (9.5, 300), (16, 60)])
def test_the_tones_of_fsk_are_one_signal(seed, index, symbols):
    rng = np.random.default_rng(seed)
    bits = np.r_[np.resize([0, 1], symbols // 3), rng.random(symbols) < 0.35]
    x = phasor(np.cumsum(np.repeat(bits - 0.5, 100) * index / 100 + 0.1))
    assert found(noisy(np.pad(x, 9000), 10, rng)) == about((0.1, 9000, 9000 + len(x)), time=600)


def test_two_tones_are_two_signals():
    x = carrier(20_000, 0.1) + 0.5 * carrier(20_000, -0.23)
    assert found(noisy(x, 30, np.random.default_rng(0))) == about((0.1, 0, 20_000), (-0.23, 0, 20_000))


@seeds
def test_a_signal_may_lie_across_the_edge_of_the_band(seed):
    rng = np.random.default_rng(seed)
    ((centre, *_),) = found(noisy(sent("QPSK", 9000, 8, 0.48, rng), 10, rng))
    assert centre == pytest.approx(0.48, abs=0.01)


@pytest.mark.parametrize("period", [4, 40])
def test_a_burst_of_a_thousandth_of_the_recording_is_found(period):
    rng = np.random.default_rng(0)
    x = np.pad(sent("QPSK", 1000 + 100 * period, period, -0.2, rng), (700_000, 300_000))
    snr_db = 12 - 10 * np.log10(period)
    assert found(noisy(x, snr_db, rng)) == about((-0.2, 700_000, 701_000 + 100 * period), band=0.1 / period)


@seeds
def test_signals_are_found_on_a_receivers_passband(seed):
    rng = np.random.default_rng(seed)
    x = sent("QPSK", 60_000, 30, 0.1, rng) + np.pad(0.5 * sent("MSK", 20_000, 50, -0.2, rng), 20_000)
    x = signal.fftconvolve(noisy(x, 0, rng), signal.firwin(41, 0.36, fs=1), "same") + 0.3
    assert found(x) == about((0.1, 0, 60_000), (-0.2, 20_000, 40_000))


def test_a_band_and_a_stretch_of_time_can_be_picked():
    rng = np.random.default_rng(0)
    x = noisy(sent("QPSK", 30_000, 20, 0.1, rng) + 0.01 * sent("BPSK", 30_000, 20, -0.2, rng), 55, rng)
    assert found(x, band=(-0.3, -0.1), span=range(4000, 9000)) == about((-0.2, 4000, 9000), time=0)


@pytest.mark.parametrize("samples", [200, 4000, 100_000])
def test_white_noise_holds_no_signal(samples):
    rng = np.random.default_rng(0)
    for _ in range(10):
        x = white_noise(samples, 1, rng) + 0.5
        for saved in (x, x.real, np.round(x)):
            assert not any(segment.detected for segment in find_segments(open_recording(saved), 1).segments)


@seeds
@pytest.mark.parametrize("period", [5, 10, 40])
def test_the_packets_of_an_fm_receiver_are_quieter_than_its_hiss(seed, period):
    rng = np.random.default_rng(seed)
    bits = signal.convolve(np.repeat(rng.choice([-1, 1], 600), period), np.hanning(period + 2), "same")
    packet = phasor(np.cumsum(bits / bits.max() / (4 * period) + 0.01 / period))
    channel = signal.firwin(20 * period + 1, min(1.2 / period, 0.4), fs=1)
    radio = signal.fftconvolve(
        noisy(np.pad(packet, (20_000, 30_000)), 22 - 10 * np.log10(period), rng), channel, "same"
    )
    audio = signal.fftconvolve(np.angle(radio[1:] * radio[:-1].conj()), channel, "same")
    (segment,) = find_segments(open_recording(audio)).segments
    assert segment.baseband
    assert (segment.start, segment.stop) == pytest.approx((20_000, 20_000 + len(packet)), abs=120 * period)


@seeds
def test_a_burst_is_found_under_a_gain_control(seed):
    rng = np.random.default_rng(seed)
    x = noisy(np.pad(sent("MSK", 12_000, 10, 0, rng), 30_000), 5, rng)
    x = signal.fftconvolve(x, signal.firwin(101, 0.075, fs=1), "same")
    levelled = x / np.sqrt(ndimage.uniform_filter1d(np.abs(x) ** 2, 600))
    assert found(levelled * carrier(len(x), 0.2)) == about((0.2, 30_000, 42_000), time=1500)


def line_share(x):
    """The share of the power in the strongest spectral line."""
    return np.abs(np.fft.fft(x, 8 * len(x))).max() ** 2 / (len(x) * np.vdot(x, x).real)


@pytest.mark.parametrize("name", ["QAM16", "BPSK", "OFDM"])
@pytest.mark.parametrize(("offset", "level_db"), [(0.02, -13), (0.0, -10), (-0.04, -5)])
def test_a_tone_within_a_signal_is_removed(name, offset, level_db):
    rng = np.random.default_rng(0)
    x = sent(name, 16_000, 8, 0.1, rng) + 10 ** (level_db / 20) * carrier(16_000, 0.101 + offset)
    (segment,) = find_segments(open_recording(noisy(x, 20, rng))).segments
    assert line_share(segment.samples) < 0.01


@pytest.mark.parametrize("centre", [0, 0.1])
@pytest.mark.parametrize("name", ["AM", "ASK", "FSK2"])
@seeds
def test_a_signals_own_lines_stay(name, centre, seed):
    rng = np.random.default_rng(seed)
    x = noisy(sent(name, 16_000, 16, centre, rng), 30, rng)
    segment = find_segments(open_recording(x)).segments[0]
    assert line_share(segment.samples) == pytest.approx(line_share(x[segment.start : segment.stop]), abs=0.05)


def test_clicks_are_bridged_and_clipping_is_measured():
    rng = np.random.default_rng(0)
    x = noisy(sent("QAM16", 16_000, 8, 0.1, rng), 25, rng)
    hit = x.copy()
    hit[rng.integers(len(x), size=30)] += 20 * white_noise(30, 1, rng)
    hit[5000] = 1e4
    (clean,), (mended,) = (find_segments(open_recording(each)).segments for each in (x, hit))
    assert (clean.clipped, mended.snr_db) == (0, pytest.approx(23, abs=3))
    rail = np.clip(x.view(np.float32), -1, 1)
    (clipped,) = find_segments(open_recording(rail.view(np.complex64))).segments
    assert clipped.clipped == pytest.approx(np.mean(np.abs(rail).reshape(-1, 2).max(axis=1) == 1), abs=0.001)


def test_symbols_at_one_sample_each_come_as_they_are():
    rng = np.random.default_rng(0)
    x = noisy(phasor(rng.integers(4, size=2000) / 4), 20, rng)
    (segment,) = find_segments(open_recording(x)).segments
    assert segment.samples == pytest.approx(x, abs=0.1)


@pytest.mark.parametrize("name", ["QPSK", "FSK2", "OFDM"])
@pytest.mark.parametrize("es_n0_db", [15, 30])
def test_a_burst_shorter_than_one_frame_of_the_spectrum_is_one_signal(name, es_n0_db):
    rng = np.random.default_rng(0)
    x = np.pad(sent(name, 1440, 8, 0.1, rng), (200_000, 180_000))
    assert found(noisy(x, es_n0_db - 9, rng)) == about((0.1, 200_000, 201_440), band=0.03, time=100)


def test_the_silence_of_a_squelch_is_not_taken_for_the_noise_floor():
    rng = np.random.default_rng(0)
    x = np.pad(noisy(sent("QPSK", 8000, 16, 0.1, rng), 0, rng), 30_000)
    (segment,) = find_segments(open_recording(x)).segments
    assert (segment.snr_db, segment.bandwidth * 16) == (pytest.approx(0, abs=1.5), pytest.approx(1, abs=0.15))
