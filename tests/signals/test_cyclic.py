import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from signals import CyclopathError, SignalSettings, cyclic_spectrum, generate_frame
from signals.channel import carrier, white_noise
from signals.cyclic import IMAGE_ALPHA, IMAGE_F, cyclic_images
from signals.waveforms import pulse_spectrum


def frame(modulation, samples=4096, samples_per_symbol=4, snr_db=10):
    conditions = SignalSettings(frame_samples=samples, samples_per_symbol=(samples_per_symbol,) * 2)
    return generate_frame(modulation, snr_db, np.random.default_rng(1), conditions)


def noise(samples, seed=0):
    return white_noise(samples, 1, np.random.default_rng(seed))


def direct(x, channels, conjugate, f, alpha):
    """One value as plain sums, without FFTs or symmetries."""
    lag = np.arange(channels)
    window = scipy.signal.get_window("hann", channels)
    starts = np.arange(0, len(x) - channels + 1, channels // 4)
    n = starts[:, None] + lag
    centre = np.floor(alpha * channels + 0.5 + 1e-9) / channels

    def channel(frequency):
        return (x[n] * np.exp(-2j * np.pi * frequency * n)) @ window

    other = channel(centre / 2 - f) if conjugate else channel(f - centre / 2).conj()
    turns = (alpha - centre) * (starts + channels / 2)
    overlap = window**2 @ np.cos(2 * np.pi * (alpha - centre) * (lag - channels / 2))
    return np.mean(channel(f + centre / 2) * other * np.exp(-2j * np.pi * turns)) / overlap


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(2, 16), st.integers(0, 700), st.booleans(), st.integers(0, 2**16))
def test_values_equal_direct_sums(hop, extra, conjugate, seed):
    x = noise(8 * hop + extra, seed)
    f, alpha, values = cyclic_spectrum(x, 4 * hop, conjugate)
    assert values.shape == (4 * hop, len(alpha)) and len(alpha) >= len(x)
    for row, column in np.random.default_rng(seed).integers(values.shape, size=(20, 2)):
        assert values[row, column] == pytest.approx(
            direct(x, 4 * hop, conjugate, f[row], alpha[column]), abs=1e-4
        )


@pytest.mark.parametrize("conjugate", [False, True])
@pytest.mark.parametrize("samples_per_symbol", [4, 2**16 / 13_700])  # on a tile's centre, and near its border
def test_bpsk_matches_its_closed_form(samples_per_symbol, conjugate):
    """S(f, k/T) = T P(f + k/2T) P(f - k/2T) exp(-2 pi j k t0/T), times exp(2j phase) if conjugate."""
    sent = frame("BPSK", 2**16, samples_per_symbol)
    spectrum = cyclic_spectrum(sent.clean, conjugate=conjugate)
    f = spectrum.f * samples_per_symbol
    for k in (-1, 0, 1, 2):
        phase = 2 * sent.conditions.phase_rad * conjugate - 2 * np.pi * k * sent.conditions.timing
        expected = pulse_spectrum(f + k / 2, 0.35) * pulse_spectrum(f - k / 2, 0.35) * np.exp(1j * phase)
        found = spectrum.cut(k / samples_per_symbol) / samples_per_symbol
        np.testing.assert_allclose(found, expected, atol=0.07)


def test_the_cut_at_zero_is_the_power_spectrum():
    x = frame("QAM16").samples * carrier(4096, 0.2)
    f, density = scipy.signal.welch(x, nperseg=64, noverlap=48, detrend=False, return_onesided=False)
    spectrum = cyclic_spectrum(x)
    np.testing.assert_array_equal(spectrum.f, np.fft.fftshift(f))
    np.testing.assert_allclose(spectrum.cut(0), np.fft.fftshift(density), rtol=1e-4)


def test_qpsk_has_no_conjugate_feature():
    peak = {
        name: np.abs(cyclic_spectrum(frame(name, 2**16).clean, conjugate=True).values).max() / 4
        for name in ("BPSK", "QPSK")
    }
    assert peak["QPSK"] < 0.15 and peak["BPSK"] > 0.95


@pytest.mark.parametrize("offset", [-0.375, -0.125, 0.0625, 0.25, 0.3125])
def test_the_conjugate_feature_lies_at_twice_the_carrier_and_f_zero(offset):
    spectrum = cyclic_spectrum(frame("ASK").clean * carrier(4096, offset), conjugate=True)
    cut = np.abs(spectrum.cut(2 * offset))
    assert spectrum.f[cut.argmax()] == 0
    assert cut.max() == pytest.approx(np.abs(spectrum.values).max())


@pytest.mark.parametrize("columns", [1, 7, 64, 1024])
def test_peaks_keep_the_narrowest_feature_in_its_place(columns):
    spectrum = cyclic_spectrum(carrier(1024, 75 / 1024), conjugate=True)
    alpha, magnitude = spectrum.peaks(columns)
    assert magnitude.shape == (64, columns) and magnitude.max() == np.abs(spectrum.values).max()
    assert magnitude.max(axis=0).argmax() == np.abs(alpha - 150 / 1024).argmin()


def test_threads_and_input_types_do_not_matter():
    x = np.random.default_rng(0).integers(-128, 128, 8192, np.int8)
    expected = cyclic_spectrum(x.astype(complex), workers=1).values
    for same in (x, x.tolist(), x.astype(">f8"), np.repeat(x, 2)[::2]):
        np.testing.assert_array_equal(cyclic_spectrum(same, workers=3).values, expected)


@pytest.mark.parametrize(
    ("x", "channels", "message"),
    [
        (np.ones(100), 64, "100 samples"),
        (np.ones(0), 64, "0 samples"),
        (np.broadcast_to(1.0, 2**22), 64, "4194304 samples"),
        (np.ones((256, 2)), 64, "shape"),
        (["a"] * 256, 64, "numbers"),
        (np.r_[np.ones(255), np.nan], 64, "NaN"),
        (np.full(256, 1e30), 64, "rescale"),
        *[(np.ones(256), channels, "channels") for channels in (0, -4, 30, 64.0, 2**20)],
    ],
)
def test_bad_input_is_refused(x, channels, message):
    with pytest.raises(CyclopathError, match=message):
        cyclic_spectrum(x, channels)


@pytest.mark.parametrize("samples", [128, 1000, 4096])
def test_images_are_the_pooled_spectra(samples):
    x = frame("BPSK", samples).samples * carrier(samples, 0.03)
    pooled = []
    for conjugate in (False, True):
        f, alpha, values = cyclic_spectrum(x, 32, conjugate)
        bands = np.floor(alpha * 64 + 0.5) == IMAGE_ALPHA[1:, None] * 64
        pooled.append([np.interp(IMAGE_F, f, np.abs(values[:, band]).max(axis=1)) for band in bands])
    expected = 255 * np.sqrt(pooled / np.max(pooled)).transpose(0, 2, 1)
    images = cyclic_images(x)
    assert images.dtype == np.uint8 and images.shape == (2, 64, 64)
    np.testing.assert_allclose(images[1, :, 1:], expected[1], atol=0.51)
    np.testing.assert_allclose(images[0, :, 32:], expected[0, :, 31:], atol=0.51)
    np.testing.assert_array_equal(images[0, :, 32:], images[0, :, 32:0:-1])


@pytest.mark.parametrize(
    ("name", "plain", "conjugate"),
    [("BPSK", [0, 0.25], [0, 0.25]), ("QPSK", [0, 0.25], []), ("OQPSK", [0], [0.25])],
)
def test_images_show_the_textbook_features(name, plain, conjugate):
    middle_rows = cyclic_images(frame(name, 2**15).samples)[:, IMAGE_F == 0][:, 0]
    for row, expected in zip(middle_rows, (plain, conjugate), strict=True):
        assert sorted(set(np.abs(IMAGE_ALPHA[row > 140]))) == expected


@pytest.mark.parametrize("gain", [1e-200, 1e-3, 7j, 1e200])
def test_images_ignore_gain(gain):
    x = frame("ASK").samples.astype(complex)
    np.testing.assert_allclose(cyclic_images(gain * x).astype(int), cyclic_images(x), atol=1)


def test_silence_gives_blank_results():
    assert not cyclic_images(np.zeros(128)).any()
    assert not cyclic_spectrum(np.zeros(128)).values.any()
