from dataclasses import astuple, replace

import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from signals import PAPER, VARIED, WAVEFORMS, CyclopathError, estimate, generate_frame, observe
from signals.modulations import MODULATIONS, Modulation, psk
from signals.receiver import synchronise
from signals.receiver.estimation import receive
from signals.receiver.lines import measure_line, neighbour_sums, wrap
from signals.receiver.tuning import excerpt
from signals.waveforms import carrier, white_noise


def symbol_error(frame, symbols):
    """The share of the recovered symbols' power that the sent ones do not explain, at the best alignment."""
    sent = (frame.symbols[lag : lag + len(symbols)] for lag in range(4))
    return min(1 - abs(np.vdot(a, symbols)) ** 2 / (np.vdot(a, a).real * len(a)) for a in sent)


@pytest.mark.parametrize("rectangular", [0.0, 1.0])
@pytest.mark.parametrize("name", PAPER.classes)
def test_every_parameter_is_found_blind(name, rectangular):
    rng = np.random.default_rng(PAPER.classes.index(name))
    for _ in range(4):
        frame = generate_frame(name, 10, rng, replace(VARIED, rectangular_share=rectangular))
        truth, found = frame.conditions, estimate(frame.samples)
        assert found.symbol_rate * truth.samples_per_symbol == pytest.approx(1, abs=1e-3)
        assert found.carrier_offset == pytest.approx(truth.carrier_offset, abs=0.2 / 16384)
        assert found.carrier_drift == pytest.approx(truth.carrier_drift, abs=0.6 / 16384)
        assert found.rectangular == bool(rectangular)
        assert found.roll_off == pytest.approx(truth.roll_off or 0, abs=0.08)
        assert found.staggered == (name == "OQPSK")
        cycle = 0.5 if found.staggered else 1  # either branch may be taken for the earlier
        assert abs(wrap((found.timing - truth.timing) / cycle)) * cycle < 0.06
        assert found.snr_db == pytest.approx(10, abs=0.5)
        assert found.noise_power == pytest.approx(truth.gain**2 / 10, rel=0.12)
        nulls = 2 if rectangular else 1 + truth.roll_off
        assert found.bandwidth * truth.samples_per_symbol == pytest.approx(nulls, abs=0.08)


@pytest.mark.parametrize("name", ["BPSK", "QPSK", "ASK", "QAM16", "QAM64"])
@pytest.mark.parametrize("snr_db", [-4, 6])
def test_recovered_symbols_are_as_clean_as_an_ideal_matched_filters(name, snr_db):
    frame = generate_frame(name, snr_db, np.random.default_rng(3), PAPER)
    reception = receive(frame.samples)
    ideal = 1 / (1 + 16 * 10 ** (snr_db / 10))
    assert symbol_error(frame, reception.symbols) == pytest.approx(ideal, rel=0.15)
    assert reception.estimate.symbol_noise == pytest.approx(ideal, rel=0.1)


@pytest.mark.parametrize("samples_per_symbol", [2, 2.7, 64])
def test_the_ends_of_the_range_of_symbol_rates(samples_per_symbol):
    conditions = replace(PAPER, samples_per_symbol=(samples_per_symbol,) * 2)
    frame = generate_frame("QPSK", 20, np.random.default_rng(0), conditions)
    assert symbol_error(frame, receive(frame.samples).symbols) < 0.015


@pytest.mark.parametrize("name", ["PAM4", "16PSK", "PI4QPSK", "APSK16", "APSK32", "QAM128"])
def test_the_catalogues_other_constellations_stand_still(name):
    rng = np.random.default_rng(7)
    for _ in range(3):
        frame = generate_frame(name, 10, rng, replace(VARIED, rectangular_share=0))
        reception = receive(frame.samples)
        assert reception.estimate.carrier_offset == pytest.approx(frame.conditions.carrier_offset, abs=2e-5)
        assert symbol_error(frame, reception.symbols) < 1.5 / (10 * frame.conditions.samples_per_symbol)


@pytest.mark.parametrize("name", ["BPSK", "ASK", "PI4QPSK", "8PSK", "QAM16", "APSK16", "QAM64"])
def test_symbols_at_one_sample_each_are_taken_as_they_are(name):
    conditions = replace(PAPER, samples_per_symbol=(1, 1), rectangular_share=1, frame_samples=2000)
    x = generate_frame(name, 20, np.random.default_rng(8), conditions).samples
    reception = receive(x * carrier(2000, 0.004))
    assert reception.estimate.symbol_rate == 1
    assert reception.estimate.carrier_offset == pytest.approx(0.004, abs=1e-4)
    assert reception.estimate.snr_db == pytest.approx(20, abs=1.1)
    assert abs(np.vdot(reception.symbols, x)) > 0.99 * np.linalg.norm(x) * np.sqrt(2000)


def test_white_noise_and_a_buried_signal_are_not_taken_for_symbols():
    rng = np.random.default_rng(9)
    buried = generate_frame("BPSK", -4, rng, replace(PAPER, samples_per_symbol=(2, 2))).samples
    assert estimate(buried).symbol_rate == pytest.approx(0.5, rel=1e-3)
    assert all(estimate(white_noise(n, 1, rng)).symbol_rate < 1 for n in (128, 500, 4000))


def test_a_new_class_changes_nothing(monkeypatch):
    x = generate_frame("8PSK", -6, np.random.default_rng(10), VARIED).samples
    before = estimate(x)
    monkeypatch.setitem(MODULATIONS, "3PSK", Modulation(psk(3)))
    synchronise._weights.cache_clear()
    assert estimate(x) == before


def test_a_burst_of_fifty_symbols_has_its_clock_found():
    rng, short = np.random.default_rng(1), replace(PAPER, frame_samples=800)
    found = [estimate(generate_frame("QPSK", 10, rng, short).samples) for _ in range(20)]
    assert sum(abs(16 * e.symbol_rate - 1) < 0.01 and not e.staggered for e in found) >= 18


def test_an_echo_is_equalised():
    frame = generate_frame("QAM16", 20, np.random.default_rng(2), replace(PAPER, samples_per_symbol=(4, 4)))
    echoed = frame.samples + 0.3j * np.roll(frame.samples, 4)
    assert symbol_error(frame, receive(echoed).symbols) < 0.02  # the echo alone would leave 0.08


def test_slow_fading_is_levelled_out():
    frame = generate_frame("QAM16", 20, np.random.default_rng(2), replace(PAPER, samples_per_symbol=4))
    faded = frame.samples * (1 + 0.4 * np.sin(np.linspace(0, 15, 16384)))
    assert symbol_error(frame, receive(faded).symbols) < 0.01  # the fading alone would leave 0.07


@pytest.mark.parametrize("name", WAVEFORMS)
def test_every_class_gives_finite_estimates_even_without_noise(name):
    rng = np.random.default_rng(11)
    for samples, samples_per_symbol in ((128, 8), (2000, 1), (3000, 20)):
        sent = replace(VARIED, frame_samples=samples, samples_per_symbol=samples_per_symbol)
        reception = receive(generate_frame(name, 0, rng, sent).clean)
        assert np.isfinite(astuple(reception.estimate)).all() and np.isfinite(reception.symbols).all()


def test_a_long_pause_in_the_middle_does_not_hide_the_carrier():
    rng, sent = (
        np.random.default_rng(12),
        replace(VARIED, frame_samples=2**15, samples_per_symbol=4, gain_db=0),
    )
    for _ in range(3):
        frame = generate_frame("8PSK", 20, rng, sent)
        x = frame.samples - frame.clean * (np.abs(np.arange(2**15) - 2**14) < 2**12)
        assert estimate(x).carrier_offset == pytest.approx(frame.conditions.carrier_offset, abs=1e-5)


def test_rectangular_pulses_behind_an_anti_alias_filter_have_their_true_snr():
    rng, sent = np.random.default_rng(13), replace(PAPER, samples_per_symbol=24, rectangular_share=1)
    for _ in range(4):
        x = scipy.signal.resample(generate_frame("QPSK", 12, rng, sent).samples, 16384 // 3)
        assert estimate(x).snr_db == pytest.approx(12 + 10 * np.log10(3), abs=1.5)


def test_a_wandering_carrier_is_followed():
    frame = generate_frame("QPSK", 10, np.random.default_rng(4), replace(PAPER, phase_noise_deg=2))
    assert symbol_error(frame, receive(frame.samples).symbols) < 0.03


def test_a_line_is_measured_near_its_cramer_rao_bound():
    rng, n = np.random.default_rng(5), 1000
    lines = [measure_line(carrier(n, 0.1234, 0, 1) + white_noise(n, 4, rng), 0.123) for _ in range(300)]
    bound = np.sqrt(6 * 4 / ((2 * np.pi) ** 2 * n**3))  # Rife and Boorstyn, 1974
    assert np.sqrt(np.mean([(line.frequency - 0.1234) ** 2 for line in lines])) == pytest.approx(
        bound, rel=0.15
    )
    assert np.mean([line.strength for line in lines]) == pytest.approx(n / 5, rel=0.05)


@pytest.mark.parametrize("width", [0.25, 2])
def test_an_excerpt_tunes_and_resamples(width):
    cut = excerpt(np.fft.fft(np.exp(2j * np.pi * 0.25 * np.arange(1000))), 0.2, width)
    times = np.arange(len(cut.bins)) * cut.step
    np.testing.assert_allclose(cut.samples(), np.exp(2j * np.pi * 0.05 * times), atol=1e-5)


@settings(max_examples=15)
@given(st.floats(-30, 30), st.floats(-0.5, 0.5), st.floats(0, 1))
def test_gain_phase_and_frequency_change_nothing_else(decades, shift, turn):
    x = generate_frame("QAM16", 10, np.random.default_rng(6), replace(PAPER, frame_samples=4096)).samples
    found = estimate(10**decades * x.astype(complex) * np.exp(2j * np.pi * (turn + shift * np.arange(4096))))
    assert found.symbol_rate == pytest.approx(1 / 16, rel=1e-3)
    assert abs(wrap(found.carrier_offset - shift)) < 3e-5
    assert found.snr_db == pytest.approx(10, abs=0.6)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([0, 1, -1, 1j, 0.3 - 2j]), min_size=1, max_size=12).filter(any),
    st.integers(1, 300),
    st.integers(128, 1500),
    st.sampled_from([0, 1e-4, 1, 100]),
    st.booleans(),
)
def test_any_samples_give_a_finite_observation(pattern, hold, samples, noise, once):
    steps = np.repeat(np.array([1, *pattern], complex), hold)
    x = np.pad(steps, (0, samples))[:samples] if once else np.resize(steps, samples)
    seen = observe(x + white_noise(samples, noise, np.random.default_rng(samples)))
    assert np.isfinite(seen.estimates).all() and np.isfinite(seen.symbols).all()
    assert len(seen.symbols) and 0 < seen["symbol_rate"] <= 1


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.ones(100), "100 samples"),
        (np.zeros(200), "all zero"),
        (np.r_[np.ones(200), np.nan], "NaN"),
        (np.ones((200, 2)), "a row of numbers"),
    ],
)
def test_bad_samples_are_refused(x, cause):
    with pytest.raises(CyclopathError, match=cause):
        estimate(x)


@pytest.mark.parametrize("window", [1, 5, 17, 99])
def test_neighbour_sums_are_a_convolution_that_leaves_out_the_middle(window):
    z = np.random.default_rng(0).normal(size=80).astype(np.float32).view(np.complex64)
    expected = np.convolve(z, np.ones(window))[window // 2 :][: len(z)] - z
    assert neighbour_sums(z, window) == pytest.approx(expected, abs=1e-5)
    assert neighbour_sums(z.real.copy(), window) == pytest.approx(expected.real, abs=1e-5)
