"""From symbols to a received frame: timing, echoes, the carrier, the receiver's faults and noise."""

from dataclasses import dataclass

import numpy as np

from signals.errors import require_choice, require_range
from signals.modulations import MODULATIONS
from signals.settings import PAPER, SignalSettings
from signals.waveforms import SPAN_SYMBOLS, modulate

LONGEST_ECHO_SYMBOLS = 2
_LEAD_SYMBOLS = SPAN_SYMBOLS + LONGEST_ECHO_SYMBOLS + 2


@dataclass(frozen=True)
class Conditions:
    """What one frame was sent with. Tests and the ceiling may read this; the recogniser never does.

    Attributes:
        roll_off: None for rectangular pulses.
        timing: How long after sample 0 the first symbol peaks, in symbols, from 0 to 1.
        carrier_offset: At the middle of the frame, in cycles a sample.
        carrier_drift: The carrier's change over the frame, in cycles a sample.
        phase_rad: At the middle of the frame.
    """

    samples_per_symbol: float
    roll_off: float | None
    timing: float
    carrier_offset: float
    carrier_drift: float
    phase_rad: float
    gain: float
    ask_depth: float


@dataclass(frozen=True)
class Frame:
    """A received frame.

    Attributes:
        samples: complex64 `(samples,)`.
        clean: The same without the noise.
        symbols: Those sent; symbol k peaks at sample `(k + timing) * samples_per_symbol`.
    """

    samples: np.ndarray
    clean: np.ndarray
    symbols: np.ndarray
    conditions: Conditions


def draw_conditions(settings: SignalSettings, rng: np.random.Generator) -> Conditions:
    """Draw one frame's conditions from the ranges in `settings`."""
    samples_per_symbol = rng.uniform(*settings.samples_per_symbol)
    roll_off = rng.uniform(*settings.roll_off)
    return Conditions(
        samples_per_symbol=samples_per_symbol,
        roll_off=None if rng.random() < settings.rectangular_share else roll_off,
        timing=rng.random(),
        carrier_offset=rng.uniform(-1, 1) * settings.carrier_offset,
        carrier_drift=rng.uniform(-1, 1) * settings.carrier_drift / samples_per_symbol,
        phase_rad=rng.uniform(-np.pi, np.pi),
        gain=10 ** (rng.uniform(-1, 1) * settings.gain_db / 20),
        ask_depth=rng.uniform(*settings.ask_depth),
    )


def phasor(cycles: np.ndarray) -> np.ndarray:
    """exp(2 pi j cycles) as complex64. Whole cycles are dropped first, so long records lose no precision."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def carrier(samples: int, offset: float, drift: float = 0.0, phase_rad: float = 0.0) -> np.ndarray:
    """A carrier at `offset` cycles a sample and `phase_rad` in the middle, rising by `drift` in all."""
    n = np.arange(samples) - samples / 2
    return phasor(phase_rad / (2 * np.pi) + n * (offset + n * (drift / (2 * samples))))


def white_noise(samples: int, power: float, rng: np.random.Generator) -> np.ndarray:
    """Circular Gaussian noise with E|n|^2 = `power`, complex64 `(samples,)`."""
    level, cycles = rng.random((2, samples), np.float32)  # the Box-Muller method
    return np.sqrt(np.float32(-power) * np.log(1 - level)) * phasor(cycles)


def generate_frame(
    modulation: str, snr_db: float, rng: np.random.Generator, settings: SignalSettings = PAPER
) -> Frame:
    """One frame of `modulation`. `snr_db` is signal power over noise power in the whole sampled band.

    >>> generate_frame("QPSK", 0.0, np.random.default_rng(0)).samples.shape
    (16384,)
    """
    require_choice("modulation", modulation, MODULATIONS)
    require_range("snr_db", snr_db)
    scheme, samples = MODULATIONS[modulation], settings.frame_samples
    drawn = draw_conditions(settings, rng)
    t = np.arange(samples) / drawn.samples_per_symbol - drawn.timing + _LEAD_SYMBOLS
    symbols = rng.choice(scheme.points(drawn.ask_depth), int(t[-1]) + _LEAD_SYMBOLS)
    clean = modulate(symbols, t, drawn.roll_off, scheme.staggered)
    if settings.multipath:
        power = np.vdot(clean, clean).real
        for delay, amplitude, cycles in rng.random((2, 3)) * (LONGEST_ECHO_SYMBOLS, settings.multipath, 1):
            echo = modulate(symbols, t - delay, drawn.roll_off, scheme.staggered)
            clean += echo * amplitude * np.exp(2j * np.pi * cycles)
        clean *= np.sqrt(power / np.vdot(clean, clean).real)
    clean *= carrier(samples, drawn.carrier_offset, drawn.carrier_drift, drawn.phase_rad)
    if settings.phase_noise_deg:
        step_cycles = settings.phase_noise_deg / 360 / np.sqrt(drawn.samples_per_symbol)
        clean *= phasor(np.cumsum(rng.normal(0, step_cycles, samples)))
    if settings.iq_gain_db or settings.iq_phase_deg:
        gain_db, skew_deg = rng.uniform(-1, 1, 2) * (settings.iq_gain_db, settings.iq_phase_deg)
        clean = _unbalance(clean, gain_db, skew_deg)
    clean *= np.float32(drawn.gain)
    noise = white_noise(samples, drawn.gain**2 * 10 ** (-snr_db / 10), rng)
    return Frame(clean + noise, clean, symbols[_LEAD_SYMBOLS:], drawn)


def _unbalance(x: np.ndarray, gain_db: float, skew_deg: float) -> np.ndarray:
    """Scale and skew Q against I, keeping the power."""
    skewed = x.real + 1j * 10 ** (gain_db / 20) * (x * np.exp(1j * np.radians(skew_deg))).imag
    return (skewed * np.sqrt(np.vdot(x, x).real / np.vdot(skewed, skewed).real)).astype(np.complex64)
