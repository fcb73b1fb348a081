import komm
import numpy as np
import pytest
import sdr

from signals import MODULATIONS
from signals.waveforms import modulate, pulse_spectrum, root_raised_cosine

# Points, rotational symmetry, and the fourth moment E|a|^4 in closed form.
THEORY = {
    "BPSK": (2, 2, 1),
    "QPSK": (4, 4, 1),
    "8PSK": (8, 8, 1),
    "ASK": (2, 1, 2),
    "OQPSK": (4, 4, 1),
    "QAM16": (16, 4, 33 / 25),
    "QAM32": (32, 4, 131 / 100),
    "QAM64": (64, 4, 29 / 21),
    "QAM256": (256, 4, 593 / 425),
}


@pytest.mark.parametrize("name", THEORY)
def test_constellations_match_theory(name):
    points, (count, symmetry, fourth_moment) = MODULATIONS[name].points(), THEORY[name]
    assert len(np.unique(points.round(6))) == count
    assert MODULATIONS[name].symmetry == symmetry
    assert np.mean(np.abs(points) ** 2) == pytest.approx(1)
    assert np.mean(np.abs(points) ** 4) == pytest.approx(fourth_moment)


@pytest.mark.parametrize("order", [16, 64, 256])
def test_square_qam_matches_komm(order):
    theirs = komm.QAMConstellation(order).matrix.ravel()
    theirs = theirs / np.sqrt(np.mean(np.abs(theirs) ** 2))
    np.testing.assert_allclose(np.sort(MODULATIONS[f"QAM{order}"].points()), np.sort(theirs))


@pytest.mark.parametrize("depth", [0.1, 0.5, 1])
def test_ask_depth_sets_the_low_level_and_keeps_the_power(depth):
    low, high = np.abs(MODULATIONS["ASK"].points(depth))
    assert low / high == pytest.approx(1 - depth)
    assert (low**2 + high**2) / 2 == pytest.approx(1)


@pytest.mark.parametrize("roll_off", [0.05, 0.25, 0.35, 1])  # 0.25 and 1 sample the textbook formula's 0/0
def test_the_pulse_matches_sdr_and_komm(roll_off):
    t = np.arange(-128, 129) / 8
    pulse = root_raised_cosine(t, roll_off)
    np.testing.assert_allclose(
        pulse / np.linalg.norm(pulse), sdr.root_raised_cosine(roll_off, 32, 8), atol=1e-6
    )
    np.testing.assert_allclose(pulse, komm.RaisedCosinePulse(roll_off).root().waveform(t), atol=1e-6)


@pytest.mark.parametrize("roll_off", [0.2, 0.35, 1, None])
def test_the_pulse_spectrum_is_the_transform_of_one_symbol(roll_off):
    t, frequency = (np.arange(-1024, 1024) + 0.5) / 64, np.linspace(-2, 2, 41)
    pulse = modulate(np.eye(81, dtype=complex)[40], 40 + t, roll_off)
    transform = np.exp(-2j * np.pi * np.outer(frequency, t)) @ pulse / 64
    np.testing.assert_allclose(transform, pulse_spectrum(frequency, roll_off), atol=0.03)


@pytest.mark.parametrize("staggered", [False, True])
def test_the_waveform_is_a_sum_of_pulses_at_any_rate(staggered):
    symbols = np.random.default_rng(0).choice(MODULATIONS["QAM16"].points(), 80)
    t = 20 + np.arange(200) / 5.37
    lag = t[:, None] - np.arange(80)
    expected = root_raised_cosine(lag, 0.35) @ symbols.real
    expected = expected + 1j * root_raised_cosine(lag - staggered / 2, 0.35) @ symbols.imag
    np.testing.assert_allclose(modulate(symbols, t, 0.35, staggered), expected, atol=0.015)
