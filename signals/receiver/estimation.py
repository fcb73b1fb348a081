"""Blind estimation: all that a receiver needs to know of a linear modulation, from the samples alone.

The steps are those of a receiver: take out a carrier tone, fit the band, recover the clock, filter and
sample, equalise, lock the carrier.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.fft

from signals.errors import CyclopathError, require
from signals.receiver.band import Band, fit_band, refit_band
from signals.receiver.clock import Clock, recover_clocks
from signals.receiver.density import noise_from_radii
from signals.receiver.equaliser import equalise, level_out
from signals.receiver.lines import CERTAIN, SUB_GAUSSIAN, Line, energy, kurtosis, measure_line, power, wrap
from signals.receiver.matched_filter import matched_filter
from signals.receiver.pauses import find_pauses, has_carrier
from signals.receiver.synchronise import Lock, lock_carrier
from signals.settings import MAX_FRAME_SAMPLES, MIN_FRAME_SAMPLES

_TONE_NEIGHBOURS = 24  # bins either side of a line, which give the level that it must stand out from
_TONE_BINS = 3  # either side, over which a tone may drift
_SYMBOL_SPACED_SPREAD = 0.02  # of the carrier, where there is no band to tell it: what a receiver leaves
_MOST_NOISE = 0.999  # as a share of the symbols' power, so that the SNR stays finite
_LEAST_CARRIER_SPREAD = 0.003  # symbol rates: no real band's centre is known better


@dataclass(frozen=True)
class Estimate:
    """What one record holds. Frequencies are in cycles a sample; strengths are as in `lines.py`.

    Attributes:
        symbol_rate: Symbols a sample.
        carrier_offset: At the middle of the record.
        carrier_drift: The carrier's change over the record.
        timing: How long after sample 0 the first symbol peaks, in symbols, from 0 to 1.
        roll_off: Of the root-raised-cosine pulse; 0 if `rectangular`.
        staggered: Whether one branch runs half a symbol late, as in OQPSK.
        bandwidth: Of the occupied band, between the first nulls either side of the carrier.
        noise_power: In the whole sampled band, in the samples' own unit, squared.
        snr_db: Signal power over `noise_power`.
        symbol_noise: The share of the recovered symbols' power that is noise, going by the noise floor.
        band_strength: The evidence for any band above white noise, and `band_misfit` its relative error.
        tone_strength: Of the strongest line in the samples, such as the carrier of ASK.
        envelope_strength: Of the symbol-rate line; `square_strength` and `pair_strength` are of y^2.
        carrier_order: The power of the symbols that showed the carrier, and `carrier_strength` how well.
        carrier_search_cost: The part of that strength which the search alone would explain.
    """

    symbol_rate: float
    carrier_offset: float
    carrier_drift: float
    timing: float
    roll_off: float
    rectangular: bool
    staggered: bool
    bandwidth: float
    noise_power: float
    snr_db: float
    symbol_noise: float
    band_strength: float
    band_misfit: float
    tone_strength: float
    envelope_strength: float
    square_strength: float
    pair_strength: float
    carrier_order: int
    carrier_strength: float
    carrier_search_cost: float


@dataclass(frozen=True)
class Reception:
    """An `Estimate`, the recovered symbols (complex64, unit power), and the FFT of the scaled record."""

    estimate: Estimate
    symbols: np.ndarray
    spectrum: np.ndarray


def estimate(x: np.ndarray) -> Estimate:
    """Estimate the parameters of the strongest signal in the complex samples `x`.

    >>> from signals import VARIED, generate_frame
    >>> frame = generate_frame("QAM16", 5.0, np.random.default_rng(1), VARIED)
    >>> round(estimate(frame.samples).symbol_rate * frame.conditions.samples_per_symbol, 3)
    1.0
    """
    return receive(x).estimate


def receive(x: np.ndarray, keyed_rate: float | None = None) -> Reception:
    """`estimate`, with the recovered symbols. `keyed_rate` is as in `signals.bursts.Segment`."""
    x, unit = _normalise(x)
    n = len(x)
    spectrum = scipy.fft.fft(x)
    rest, tone_strength = _without_tone(x, spectrum)
    periodogram = power(rest) / n
    band = fit_band(periodogram)
    if keyed_rate:
        band = refit_band(periodogram, band, keyed_rate)
    best = None if keyed_rate else _try_samples(x, rest, band)
    if best is None:
        trials = [
            _try_clock(x, spectrum, refit_band(periodogram, band, c.rate), c, tone_strength >= CERTAIN)
            for c in recover_clocks(rest, band, rate_known=bool(keyed_rate))
        ]
        best = max(trials, key=lambda trial: trial.odds(n * band.rate))
    clock, fitted, lock, symbol_noise, snr_db, middle = best
    tuned = clock.carrier or Line(fitted.centre, 0, 0, 0)
    drift = lock.line.drift * clock.rate**2 * n / len(lock.symbols)
    offset = tuned.frequency + lock.line.frequency * clock.rate + drift * (0.5 - middle / n)
    found = Estimate(
        symbol_rate=clock.rate,
        carrier_offset=float(wrap(offset)),
        carrier_drift=tuned.drift + drift,
        timing=clock.peak * clock.rate % 1,
        roll_off=fitted.roll_off or 0.0,
        rectangular=fitted.roll_off is None,
        staggered=clock.carrier is not None,
        bandwidth=fitted.width,
        noise_power=fitted.noise_density * unit**2,
        snr_db=snr_db,
        symbol_noise=symbol_noise,
        band_strength=band.strength,
        band_misfit=fitted.misfit,
        tone_strength=tone_strength,
        envelope_strength=clock.envelope_strength,
        square_strength=clock.square_strength,
        pair_strength=clock.pair_strength,
        carrier_order=lock.order,
        carrier_strength=float(lock.line.strength),
        carrier_search_cost=lock.search_cost,
    )
    plain = {name: np.asarray(value).item() for name, value in vars(found).items()}
    return Reception(Estimate(**plain), _without_pauses(lock.symbols), spectrum)


class _Trial(NamedTuple):
    """The symbols that one clock gives, locked. `middle` is the time of the middle one."""

    clock: Clock
    band: Band
    lock: Lock
    symbol_noise: float
    snr_db: float
    middle: float

    def odds(self, symbols: float) -> float:
        """The right clock gives sharp symbols, whose carrier line is strong."""
        return self.clock.odds + symbols * self.lock.line.strength / len(self.lock.symbols)


def _try_clock(x: np.ndarray, spectrum: np.ndarray, band: Band, clock: Clock, has_tone: bool) -> _Trial:
    symbols, noise_gain, middle = matched_filter(x, spectrum, band, clock)
    symbol_power = energy(symbols) / len(symbols)
    symbols = (symbols / np.sqrt(symbol_power)).astype(np.complex64)
    equaliser_gain = level_gain = 1.0
    if not has_tone:  # which the equaliser would take for an echo, and whose keying is no fading
        symbols, equaliser_gain = equalise(symbols)
        symbols, level_gain = level_out(symbols)
    noise = min(band.noise_density * noise_gain / symbol_power, _MOST_NOISE)
    snr_db = float(10 * np.log10(noise_gain * (1 - noise) / max(noise, 1e-9)))
    symbol_noise = min(noise * equaliser_gain * level_gain, _MOST_NOISE)
    spread = max(band.centre_spread / clock.rate, _LEAST_CARRIER_SPREAD)
    zero = 0 if clock.carrier else -band.centre / clock.rate
    return _Trial(
        clock, band, lock_carrier(symbols, symbol_noise, spread, zero), symbol_noise, snr_db, middle
    )


def _try_samples(x: np.ndarray, rest: np.ndarray, band: Band) -> _Trial | None:
    """The samples themselves as symbols, if they are white and yet a constellation with a certain carrier.

    With one sample a symbol there is neither a clock line nor a noise floor. `rest` is as in `receive`.
    """
    is_white = band.signal_density < band.noise_density or band.strength < CERTAIN
    if not is_white or kurtosis(scipy.fft.ifft(rest)) > SUB_GAUSSIAN:
        return None
    noise = noise_from_radii(x)
    lock = lock_carrier(x, noise, _SYMBOL_SPACED_SPREAD, zero=0.0)
    if lock.line.strength - lock.search_cost < CERTAIN:
        return None
    whole = replace(band, noise_density=noise, signal_density=1 - noise, centre=0.0, rate=1.0, roll_off=None)
    clock = Clock(1.0, 0.0, None, odds=0.0, envelope_strength=0.0, square_strength=0.0, pair_strength=0.0)
    return _Trial(clock, whole, lock, noise, float(10 * np.log10((1 - noise) / noise)), middle=len(x) / 2)


def _without_pauses(symbols: np.ndarray) -> np.ndarray:
    """A pause would pass for the inner points of a QAM."""
    if has_carrier(symbols) or not (pauses := find_pauses(power(symbols))).any():
        return symbols
    return symbols[~pauses] / np.sqrt(power(symbols[~pauses]).mean())


def _normalise(x: np.ndarray) -> tuple[np.ndarray, float]:
    """`x` as complex64 of unit power, and the amplitude that it was divided by."""
    x = np.asarray(x)
    if x.ndim != 1 or x.dtype.kind not in "iufc":
        raise CyclopathError(f"the samples are {x.dtype} {x.shape}; give a row of numbers")
    require(
        MIN_FRAME_SAMPLES <= len(x) <= MAX_FRAME_SAMPLES,
        f"there are {len(x)} samples; give from {MIN_FRAME_SAMPLES} to {MAX_FRAME_SAMPLES}",
    )
    wide = x.astype(complex)
    unit = float(np.sqrt(np.vdot(wide, wide).real / len(x)))
    require(np.isfinite(unit), "the samples hold NaN or infinite values; remove them")
    require(unit > 0, "the samples are all zero; give a record that holds a signal or noise")
    return (wide * (1 / unit)).astype(np.complex64), unit


def _without_tone(x: np.ndarray, spectrum: np.ndarray) -> tuple[np.ndarray, float]:
    """The spectrum less its strongest line, if certain, and that line's strength over its neighbours."""
    n = len(x)
    peak = int(np.abs(spectrum).argmax())
    around = np.arange(peak - _TONE_NEIGHBOURS, peak + _TONE_NEIGHBOURS + 1) % n

    def level_of(spectrum: np.ndarray) -> float:
        """The mean power of the bins around the peak, from their median, which a line does not move."""
        return float(np.sort(power(spectrum[around]))[_TONE_NEIGHBOURS]) / np.log(2) + 1e-9 * n

    level = level_of(spectrum)
    if (
        energy(spectrum[around[_TONE_NEIGHBOURS - _TONE_BINS : _TONE_NEIGHBOURS + _TONE_BINS + 1]])
        < CERTAIN * level
    ):
        return spectrum, abs(spectrum[peak]) ** 2 / level
    tone = measure_line(x, peak / n, drift_bins=2 * _TONE_BINS)
    rest = scipy.fft.fft(x - tone.wave(n) * np.float32(np.sqrt(tone.strength / n)))
    level = level_of(rest)
    strength = tone.strength * n / level
    if strength < CERTAIN:
        return spectrum, strength
    rest[around] /= np.sqrt(np.maximum(power(rest[around]) / (4 * level), 1))  # what a wandering tone leaves
    return rest, strength
