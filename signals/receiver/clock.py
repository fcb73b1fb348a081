"""The symbol clock, from cyclic features (Gardner, "Signal interception", IEEE Trans. Commun., 1988).

After a filter matched to the feature, |y|^2 has a line at the symbol rate, whose phase is the timing. The
two branches of a staggered signal cancel that line, but y^2 then has a pair of lines, one symbol rate either
side of twice the carrier, and none between them. BPSK and ASK have all three.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
import scipy.fft

from signals.receiver.band import Band
from signals.receiver.lines import CERTAIN, DRIFT_SYMBOL_RATES, Line, energy, likeliest, measure_line, power
from signals.receiver.tuning import Excerpt, excerpt
from signals.waveforms import phasor, pulse_spectrum

_FEWEST_SYMBOLS = 8  # in a record: slower lines are changes of level
_SHORT_SYMBOLS = 256  # with fewer, the strongest line is often not the clock
_SHORT_CANDIDATES = 4  # so up to this many are tried
_SHORT_DOUBT = 10.0  # nats: those further behind the likeliest hardly ever give the sharpest symbols
_STAGGER_PENALTY = 4.0  # nats: few signals are staggered, and two lines are two chances for noise
_RATE_RANGE = (0.25, 1.9)  # times the band's rate, which a filter can mislead; it stops short of the harmonic
_HIGHEST_RATE = 0.6  # symbols a sample
_SQUARE_RANGE = 0.4  # symbol rates from twice the band's centre, for the middle line of y^2
_PAIR_RANGE = (0.55, 1.6)  # the same for the two lines beside it
_LEAST_RATE_SPREAD = 0.01  # of the rate: no real band is known better, however well it fits
_LEAST_CENTRE_SPREAD = 0.005
_MOST_DRIFT_BINS = 24  # `measure_line` sums 64 blocks, which cannot follow more
_LEAST_CHANCE = 1e-4  # of the highest: out of band, a trace of leakage would pass for a line
_LEAST_NOISE = 0.05  # of the signal's density: the signal's own randomness acts as noise too
_WIDER_ROLL_OFF = 0.1  # than fitted, so that an error in the fit cannot cut the band's edges off


@dataclass(frozen=True)
class Clock:
    """A symbol clock, and the strengths of the cyclic features that were looked for.

    Attributes:
        rate: Symbols a sample.
        peak: A sample time at which a symbol peaks.
        carrier: For a staggered signal, the carrier that puts the earlier branch on the real axis.
        odds: The log odds that this is the right clock, in nats.
        envelope_strength: Of the line in |y|^2.
        square_strength: Of the line in y^2 at twice the carrier.
        pair_strength: Of the two lines either side of that, summed.
    """

    rate: float
    peak: float
    carrier: Line | None
    odds: float
    envelope_strength: float
    square_strength: float
    pair_strength: float


class _Feature:
    """The lines of `z`, which is |y|^2 or y^2. A cell is a frequency, counted in half bins.

    `spectra` are the FFTs of `z` at the whole bins and at those between. `chance` is the power that each bin
    would get by chance, given the spectrum that y really has.
    """

    def __init__(self, z: np.ndarray, spectra: np.ndarray, chance: np.ndarray) -> None:
        self.z = z
        self.chance = np.maximum(chance, _LEAST_CHANCE * chance.max() + 1e-30)
        self._strengths = np.empty(2 * len(z), np.float32)
        self._strengths[::2], self._strengths[1::2] = power(spectra) / self.chance

    def strengths(self, cells: np.ndarray) -> np.ndarray:
        """Power over chance."""
        return self._strengths.take(cells, mode="wrap")

    def peaks(
        self, cells: np.ndarray, expected: float, spread: float, support: np.ndarray | float = 0
    ) -> Iterator[tuple[int, float]]:
        """The lines among `cells`, likeliest first, each with its log odds. `support` is other evidence."""
        strengths = self.strengths(cells) + support
        while True:
            best, odds = likeliest(strengths, expected - cells[0], spread, CERTAIN)
            yield int(cells[best]), odds
            strengths[max(best - 1, 0) : best + 2] = -1e9

    def measure(self, cell: int, drift_bins: int = 0) -> tuple[Line, float]:
        """The line at `cell`, and its strength over chance."""
        line = measure_line(self.z, cell / (2 * len(self.z)), drift_bins=drift_bins)
        return line, line.strength * energy(self.z) / float(self.chance[cell // 2])


def recover_clocks(spectrum: np.ndarray, band: Band, rate_known: bool = False) -> list[Clock]:
    """The symbol clock of the signal that `band` describes, from the FFT of a record.

    A short record's lines are weak, so it gets several candidates, for the symbols to choose among. With
    `rate_known`, only a line at the band's own rate is looked for.
    """
    n = len(spectrum)
    rates_wide = 8 if band.roll_off is None else 4  # room for the square of the filtered band
    cut = excerpt(spectrum, band.centre, min(rates_wide * band.rate, 2))
    envelope, square = _features(cut, band)

    # The symbol rate and twice the carrier, in cells.
    rate, rate_spread = 2 * n * band.rate, 2 * n * max(band.rate_spread, _LEAST_RATE_SPREAD * band.rate)
    centre = 4 * n * (band.centre - cut.tuned_to)
    centre_spread = 4 * n * max(band.centre_spread, _LEAST_CENTRE_SPREAD * band.rate)
    last_cell, spread = len(cut.bins) - 1, float(np.hypot(rate_spread, centre_spread))
    nearest, furthest = _PAIR_RANGE
    beside = _cells(nearest * rate, min(furthest * rate, last_cell))
    upper, upper_odds = next(square.peaks(beside, centre + rate, spread))
    lower, lower_odds = next(square.peaks(-beside[::-1], centre - rate, spread))
    middle, _ = next(square.peaks(_cells(-_SQUARE_RANGE * rate, _SQUARE_RANGE * rate), centre, centre_spread))
    drift_bins = min(int(DRIFT_SYMBOL_RATES * rate) + 1, _MOST_DRIFT_BINS)
    (above, above_strength), (between, square_strength), (below, below_strength) = (
        square.measure(cell, drift_bins) for cell in (upper, middle, lower)
    )

    def clock(line: Line, carrier: Line | None, odds: float, strength: float) -> Clock:
        symbol_rate = line.frequency / cut.step
        peak = n / 2 - line.phase_rad / (2 * np.pi * symbol_rate)
        return Clock(
            symbol_rate, peak, carrier, odds, strength, square_strength, above_strength + below_strength
        )

    short = n * band.rate < _SHORT_SYMBOLS and not rate_known
    lowest, highest = _RATE_RANGE
    first = min(max(lowest * rate, 2 * _FEWEST_SYMBOLS), rate)
    last = min(highest * rate, 2 * n * _HIGHEST_RATE, last_cell)
    cells = _cells(rate - 1, rate + 1) if rate_known else _cells(first, last)
    # BPSK and ASK lie on one axis. Their pair of lines in y^2 is more evidence of the clock.
    one_axis = square_strength > CERTAIN / 2 and between.strength > min(above.strength, below.strength)
    support = (square.strengths(middle + cells) + square.strengths(middle - cells)) / 2 if one_axis else 0
    clocks = []
    for cell, odds in islice(
        envelope.peaks(cells, rate, rate_spread, support), _SHORT_CANDIDATES if short else 1
    ):
        line, strength = envelope.measure(cell)
        clocks.append(clock(line, None, odds, strength))
    if not (one_axis or rate_known):
        carrier = Line(
            cut.tuned_to + (above.frequency + below.frequency) / (4 * cut.step),
            (above.drift + below.drift) / (4 * cut.step),
            (above.phase_rad + below.phase_rad) / 4 + np.pi * cut.tuned_to * n,
            above_strength + below_strength,
        )
        line = Line((above.frequency - below.frequency) / 2, 0, (above.phase_rad - below.phase_rad) / 2, 0)
        odds = upper_odds + lower_odds - _STAGGER_PENALTY
        clocks.append(clock(line, carrier, odds, clocks[0].envelope_strength))
    best_odds = max(clock.odds for clock in clocks)
    return [clock for clock in clocks if clock.odds >= best_odds - (_SHORT_DOUBT if short else 0)]


def _cells(first: float, last: float) -> np.ndarray:
    return np.arange(round(first), round(last) + 1)


def _features(cut: Excerpt, band: Band) -> tuple[_Feature, _Feature]:
    """|y|^2 and y^2 after P / S, the best filter for a cyclic feature, which lives at the band's edges."""
    f = cut.offsets / np.float32(band.rate)
    if band.roll_off is None:
        pulse = pulse_spectrum(f, None) * (np.abs(f) < 2)  # the main lobe and one more
    else:
        pulse = pulse_spectrum(f, band.roll_off + _WIDER_ROLL_OFF)
    noise = np.float32(max(band.noise_density / band.signal_density, _LEAST_NOISE))
    response = pulse / (noise + pulse**2)
    y, m = cut.samples(response), len(cut.bins)
    lags = scipy.fft.rfft(power(cut.bins) * (response / cut.step) ** 2)
    # A triangle over the lags spreads each bin as the record's abrupt ends do.
    leakage = np.arange(len(lags), dtype=np.float32)[::-1] / ((len(lags) - 1) * float(m) ** 2)
    size = power(y)
    z = np.empty((2, 2, m), np.complex64)  # Four short FFTs in one call take less time than one long one.
    z[0, 0], z[1, 0] = size - size.mean(), y * y
    z[:, 1] = z[:, 0] * _half_bin(m)
    envelope, square = scipy.fft.fft(z)
    return (
        _Feature(z[0, 0], envelope, scipy.fft.irfft(leakage * power(lags), m)),
        _Feature(z[1, 0], square, 2 * scipy.fft.irfft(leakage * lags**2, m)),
    )


@lru_cache(maxsize=32)
def _half_bin(samples: int) -> np.ndarray:
    """What moves a spectrum down by half a bin."""
    return phasor(np.arange(samples) / (-2 * samples))
