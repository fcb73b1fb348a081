"""Finding the strongest signal in a window.

Power alone cannot tell a signal from noise that a receiver's filter has shaped, nor two neighbours from one wide
signal. So it only proposes slots, and a symbol clock in one of them decides.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy.fft

from signals.bursts.cutting import cut_out, decimation_for
from signals.bursts.gating import find_bursts, power_moves
from signals.bursts.slots import (
    WHOLE_BAND,
    Slot,
    Spectrum,
    brightest_flash,
    measure_spectrum,
    occupied_slot,
    strongest_slot,
)
from signals.estimation import estimate
from signals.lines import CERTAIN

MOST_SYMBOLS = 4096
MOST_SAMPLES = 2**15


@dataclass(frozen=True)
class Signal:
    """A signal in a window.

    Attributes:
        slot: Its width is the symbol rate, or else a guess at it.
        reach: Where the signal may be at any time. Wider than `slot` if the carrier wanders.
        bursts: Strongest first.
        clock: The strength of a symbol clock that fits the slot, as in `signals.lines`.
    """

    slot: Slot
    reach: Slot
    bursts: list[range]
    clock: float = 0.0

    def slot_in(self, x: np.ndarray) -> Slot:
        """The slot during a piece `x` of the window."""
        if self.reach.width < 1.25 * self.slot.width:
            return self.slot
        spectrum = measure_spectrum(x, [range(len(x))])
        centres = (
            self.reach.centre
            + np.arange(-0.5, 0.5, self.slot.width / self.reach.width / 16) * self.reach.width
        )
        return replace(self.slot, centre=max(centres, key=lambda at: spectrum.level(at, self.slot.width)))


def piece_samples(rate: float, most_samples: int = MOST_SAMPLES) -> int:
    """The most samples of a record that make one segment."""
    return int(min(MOST_SYMBOLS / rate, most_samples * decimation_for(rate)))


def find_signal(x: np.ndarray, within: Slot = WHOLE_BAND) -> Signal | None:
    """The strongest signal of the window `x` inside `within`; None where there is only white noise."""
    transform, everything = scipy.fft.fft(x, scipy.fft.next_fast_len(len(x))), [range(len(x))]
    spectrum = measure_spectrum(x, everything)
    top = strongest_slot(spectrum, within) or (within if within.width < 1 else None)
    best = top and _examine(x, transform, top)
    if best and power_moves(x, transform, best.slot, best.bursts[0]):
        whole = occupied_slot(measure_spectrum(x, best.bursts[:16]), best.slot.centre)
        whole = (
            whole if whole.width > best.slot.width else replace(best.slot, width=min(2 * best.slot.width, 1))
        )
        return Signal(whole, whole, find_bursts(transform, whole, len(x)))
    for inner in _inner_slots(spectrum, top) if best and best.clock < CERTAIN else ():
        other = _examine(x, transform, inner)
        lone = spectrum.level(inner.centre, inner.width) > 2 * spectrum.level(inner.centre, 4 * inner.width)
        if (other.clock > CERTAIN or lone) and not power_moves(x, transform, other.slot, other.bursts[0]):
            if other.clock > CERTAIN or (best and best.bursts == everything):
                best = other
            if other.clock > CERTAIN:
                break
    flash = brightest_flash(x)
    if flash and flash.overlaps(within) and not (best and flash.overlaps(best.reach) and _settled(best, x)):
        other = _examine(x, transform, flash)
        stronger = not best or other.slot.power > best.slot.power or (best.clock < CERTAIN < other.clock)
        stronger = stronger or (best and best.clock < CERTAIN and other.slot.overlaps(best.reach))
        spans = other.bursts[:1] if other.clock > CERTAIN else other.bursts[:1] + everything
        if (
            stronger
            and other.bursts != everything
            and not any(power_moves(x, transform, other.slot, s) for s in spans)
        ):
            best = other
    return best


def _settled(signal: Signal, x: np.ndarray) -> bool:
    return signal.clock > CERTAIN or signal.bursts != [range(len(x))]


def _inner_slots(spectrum: Spectrum, outer: Slot | None) -> Iterator[Slot]:
    """Ever narrower humps, each standing on the one before."""
    for _ in range(2):
        outer = outer and strongest_slot(spectrum, outer, widest=0.6)
        if outer and outer.width * spectrum.samples > 48:
            yield outer


def _examine(x: np.ndarray, transform: np.ndarray, slot: Slot) -> Signal:
    """Find the bursts in `slot`, fit the slot to them, and look for a symbol clock in the strongest."""
    bursts = find_bursts(transform, slot, len(x))
    for _ in range(2):
        if bursts == [range(len(x))]:
            break
        narrowed = _slot_of_bursts(x, bursts, slot)
        settled = 0.7 < narrowed.width / slot.width < 1.4
        slot, bursts = narrowed, find_bursts(transform, narrowed, len(x))
        if settled:
            break
    probe = _middle(x, bursts[0], slot.width)
    found = _clocked(probe, Signal(slot, slot, bursts))
    if found.clock < CERTAIN:  # a carrier that wanders far leaves a slot wider than the signal ever is
        inner = strongest_slot(
            measure_spectrum(probe, [range(len(probe))]), replace(slot, width=1.2 * slot.width)
        )
        if inner and 48 / len(probe) < inner.width < 0.7 * slot.width:
            moved = Signal(replace(inner, power=slot.power), slot, bursts)
            moved = _clocked(_middle(x, bursts[0], inner.width), moved)
            steady = measure_spectrum(x, bursts[:16])
            smeared = steady.level(inner.centre, inner.width) < 1.3 * steady.level(slot.centre, slot.width)
            if (
                moved.clock > CERTAIN
                and smeared
                and not power_moves(x, transform, moved.slot, _span(bursts[0], slot.width))
            ):
                return moved
    return found


def _slot_of_bursts(x: np.ndarray, bursts: list[range], slot: Slot) -> Slot:
    """The slot of what the bursts add to the gaps between them, where noise and steady neighbours cancel."""
    edges = [0, *sorted(edge for burst in bursts for edge in (burst.start, burst.stop)), len(x)]
    gaps = sorted((range(a, b) for a, b in list(pairwise(edges))[::2] if b > a), key=len)[-16:]
    on = measure_spectrum(x, bursts[:16])
    off = measure_spectrum(x, [gap[: 2**18] for gap in gaps], len(on.density)).density
    usual = np.mean(off)
    found = strongest_slot(Spectrum(np.maximum(on.density - 1.5 * off, 0) + 0.01 * usual, on.samples))
    return found if found and found.overlaps(slot) else slot


def _span(burst: range, rate: float) -> range:
    size = piece_samples(rate)
    return burst[max(len(burst) - size, 0) // 2 :][:size]


def _middle(x: np.ndarray, burst: range, rate: float) -> np.ndarray:
    span = _span(burst, rate)
    return x[span.start : span.stop]


def _clocked(probe: np.ndarray, signal: Signal) -> Signal:
    """`signal` with its clock's strength, and with the clock's rate if that is certain."""
    samples, _, decimation = cut_out(probe, signal.slot)
    if not samples.any():
        return signal
    found = estimate(samples)
    rate = found.symbol_rate / decimation
    if not 0.6 < rate / signal.slot.width < 3:
        return signal
    clock = found.pair_strength if found.staggered else found.envelope_strength
    return replace(
        signal, slot=replace(signal.slot, width=rate) if clock > CERTAIN else signal.slot, clock=clock
    )
