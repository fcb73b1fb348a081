"""What real transmitters do that the catalogue's do not: other pulses, lead-ins, and cheap oscillators."""

from dataclasses import replace
from typing import Any

import numpy as np

from recognition.captures.modems import Modem
from recognition.captures.receivers import smoothed
from signals.catalogue import WAVEFORMS
from signals.impairments import Link
from signals.modulations import Modulation, psk
from signals.waveforms import Waveform, phasor
from signals.waveforms.transmission import log_uniform

_OFDM: Any = WAVEFORMS["OFDM"]
_FILTERED_MSK = Modulation(psk(2), rotation_rad=np.pi / 2)  # Laurent's linear form of it
_RELATIVES: dict[str, tuple[float, tuple[Waveform, ...]]] = {
    "ASK": (0.25, (Modem(on_off=True),)),
    "BPSK": (0.5, (Modem(),)),
    "NRZ": (0.6, (Modem(),)),
    "FSK2": (0.75, (Modem(index=(0.28, 0.4)), *2 * (Modem(index=(0.62, 1.5)), Modem(index=(0.62, 16))))),
    "FSK4": (0.6, (Modem(4, (0.22, 0.45)), Modem(4, (0.22, 1.2)))),
    "MSK": (0.7, (Modem(index=(0.5, 0.5)), Modem(index=(0.45, 0.55)), _FILTERED_MSK)),
    "OFDM": (0.2, (replace(_OFDM, subcarriers=(150, 600)), replace(_OFDM, subcarriers=(600, 1200)))),
}
"""For some classes, how often a capture holds one of these in place of the catalogue's waveform."""


def draw_waveform(name: str, rng: np.random.Generator) -> Waveform:
    """The catalogue's waveform of this name, or at times a relative that real radios send."""
    share, relatives = _RELATIVES.get(name, (0, ()))
    return relatives[rng.integers(len(relatives))] if rng.random() < share else WAVEFORMS[name]


def lead_in(x: np.ndarray, link: Link) -> np.ndarray:
    """A start that helps a receiver to lock: a bare carrier, or one short piece over and over."""
    length = int(len(x) * link.rng.uniform(0.02, 0.2 if link.sent.symbols.size else 0.55))
    piece = int(link.conditions.samples_per_symbol * link.rng.uniform(6, 20))
    start = np.resize(x[:piece], length) if link.sent.symbols.size == 0 else np.ones(length)
    return np.concatenate([start, x[length:]])


def key_cheaply(x: np.ndarray, link: Link) -> np.ndarray:
    """On-off keying that switches the oscillator itself, which starts at any phase and is pulled as it warms.

    The pulses also run long or short, rise slowly or overshoot, and the clock wanders.
    """
    rng, period, n = link.rng, link.conditions.samples_per_symbol, np.arange(len(x))
    knots = np.arange(0, len(x) + period, period)
    stray = np.cumsum(rng.normal(0, rng.uniform(0, 0.03), len(knots))) + rng.normal(0, 0.03, len(knots))
    level = np.abs(x)[np.clip(n + period * np.interp(n, knots, stray), 0, n[-1]).astype(int)]
    widened = np.maximum if rng.random() < 0.5 else np.minimum
    level = widened(level, np.roll(level, int(period * rng.uniform(0, 0.3))))
    rises = np.diff(level > 0.75 * level.max(), prepend=False) & (level > 0.75 * level.max())
    age = (n - np.maximum.accumulate(n * rises)) / period
    settling = np.exp(-age / log_uniform(0.1, 2, rng))
    cycles = rng.random(rises.sum() + 1)[np.cumsum(rises)] * rng.integers(2)
    pull = log_uniform(0.05, 1, rng) * (
        rng.normal() * settling + rng.normal(0, 0.3, len(cycles))[np.cumsum(rises)]
    )
    cycles += np.cumsum(pull) / period
    level = level * (1 + rng.uniform(-0.2, 0.4) * settling)
    return smoothed(level, log_uniform(0.6, 15, rng) / period) * phasor(cycles)


def jump_phase(x: np.ndarray, link: Link) -> np.ndarray:
    """FSK that switches between oscillators, so that the phase jumps with each change of tone."""
    changes = np.cumsum(np.diff(link.sent.symbols, prepend=0) != 0)
    return x * phasor(link.rng.random(changes[-1] + 1)[changes[(link.t + 0.5).astype(int)]])


def wander(x: np.ndarray, link: Link) -> np.ndarray:
    """An oscillator that is still settling when the signal starts, and never quite holds still."""
    rng, share = link.rng, np.linspace(0, 1, len(x))
    settling = rng.normal() * np.exp(-share / rng.uniform(0.03, 0.3))
    frequency = log_uniform(1e-3, 0.05, rng) * (
        settling + np.interp(share * 4, range(5), rng.normal(0, 0.1, 5))
    )
    return x * phasor(np.cumsum(frequency) / link.conditions.samples_per_symbol)


def saturate(x: np.ndarray, link: Link) -> np.ndarray:
    """A power amplifier near its limit, by Rapp's model."""
    return x / (1 + (np.abs(x) / link.rng.uniform(1.2, 2.5)) ** 4) ** 0.25
