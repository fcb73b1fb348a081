import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognition import RECOGNIZERS
from recognition.captures import recipe
from recognition.captures.habits import HABITS
from recognition.captures.modems import Modem
from recognition.captures.receivers import smoothed
from recognition.captures.simulation import simulate_capture
from signals import CATALOGUE, PAPER, CyclopathError, generate_frame


@settings(max_examples=300)
@given(st.sampled_from(list(HABITS)), st.integers(0, 2**32))
def test_every_capture_is_a_usable_recording_that_holds_its_signal(name, seed):
    samples, on = simulate_capture(name, np.random.default_rng(seed))
    assert samples.dtype == np.float32 or (samples.dtype == np.complex64 and name != "NRZ")
    assert np.isfinite(samples).all()
    assert len(samples) >= max(128, on.stop - 1)
    assert samples[on.start : on.stop].any()


def test_a_modems_frequency_follows_its_symbols_at_its_index():
    frame = generate_frame(Modem(index=(2, 2)), 80, np.random.default_rng(0))
    cycles_a_symbol = np.diff(np.unwrap(np.angle(frame.samples))) * 16 / (2 * np.pi)
    middles = np.rint((np.arange(900) + frame.conditions.timing) * 16).astype(int)
    assert np.array_equal(np.sign(cycles_a_symbol[middles]), frame.symbols[:900])
    assert np.median(np.abs(cycles_a_symbol[middles])) == pytest.approx(1, abs=0.15)


def test_the_rc_filter_is_3_db_down_at_its_corner():
    wave = np.cos(2 * np.pi * 0.01 * np.arange(4000))
    assert smoothed(wave, 0.01).std() / wave.std() == pytest.approx(0.5**0.5, rel=0.01)


def test_the_classes_are_the_catalogue_unless_some_are_chosen():
    assert set(recipe.classes_for(PAPER.classes)) == {*CATALOGUE.classes, "NRZ", "noise", "unknown"}
    assert recipe.classes_for(["ASK", "FSK2"]) == ("ASK", "FSK2", "noise", "unknown")
    with pytest.raises(CyclopathError, match="no fine-tuning"):
        recipe.recogniser_settings(RECOGNIZERS["finetuned"])
