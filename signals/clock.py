"""The symbol clock, from cyclic features (Gardner, "Signal interception", IEEE Trans. Commun., 1988).

After a filter matched to the feature, |y|^2 has a line at the symbol rate, whose phase is the timing. The
two branches of a staggered signal cancel that line, but y^2 then has a pair of lines, one symbol rate either
side of twice the carrier, and none between them. BPSK and ASK have all three.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from signals.band import Band
from signals.lines import CERTAIN, Line, belief, measure_line, power, surprise
from signals.tuning import excerpt
from signals.waveforms import pulse_spectrum

_FEWEST_SYMBOLS = 8


@dataclass(frozen=True)
class Clock:
    """A recovered symbol clock, and the strengths of the cyclic features that were looked for.

    Attributes:
        rate: Symbols a sample.
        peak: A sample time at which a symbol peaks.
        carrier: For a staggered signal, the carrier that puts the earlier branch on the real axis.
        envelope_strength: Of the line in |y|^2.
        square_strength: Of the line in y^2 at twice the carrier.
        pair_strength: Of the two lines either side of that, summed.
    """

    rate: float
    peak: float
    carrier: Line | None
    envelope_strength: float
    square_strength: float
    pair_strength: float


def recover_clock(spectrum: np.ndarray, band: Band) -> Clock:
    """Find the symbol clock of the signal that `band` describes, in the FFT of a record."""
    n = len(spectrum)
    cut = excerpt(spectrum, band.centre, (8 if band.roll_off is None else 4) * band.rate)
    response = _feature_filter(cut.offsets / band.rate, band)
    y, m = cut.samples(response), len(cut.bins)
    # What each cyclic frequency would get by chance, given the spectrum that y really has.
    lags = scipy.fft.rfft(power(cut.bins) * (response / cut.step) ** 2)
    plain_chance = _stretch(scipy.fft.irfft(power(lags), m) / m**2)
    conjugate_chance = _stretch(2 * scipy.fft.irfft(lags**2, m) / m**2)
    envelope, square = power(y), y * y
    envelope -= envelope.mean()
    # From here on, frequencies are counted in half bins.
    rate, centre = 2 * n * band.rate, 4 * n * (band.centre - cut.tuned_to)
    rate_spread = 2 * n * max(band.rate_spread, 0.01 * band.rate)
    centre_spread = 4 * n * max(band.centre_spread, 0.005 * band.rate)

    def strongest(strengths: np.ndarray, chance: np.ndarray, cells: np.ndarray, *prior: float) -> tuple:
        scores = belief(strengths[cells] / chance[cells]) - surprise(cells - prior[0], prior[1])
        return int(cells[scores.argmax()]), float(scores.max())

    def measure(z: np.ndarray, chance: np.ndarray, cell: float, drift_bins: int = 0) -> tuple[Line, float]:
        line = measure_line(z, cell / (2 * m), drift_bins=drift_bins)
        return line, float(line.strength * np.vdot(z, z).real / chance[round(cell)])

    slowest = min(max(round(rate / 4), 2 * _FEWEST_SYMBOLS), round(rate))
    cells = np.arange(slowest, min(round(1.9 * rate), round(1.2 * n), m - 1) + 1)
    cell, envelope_score = strongest(
        power(scipy.fft.rfft(envelope, 2 * m)), plain_chance, cells, rate, rate_spread
    )
    line, envelope_strength = measure(envelope, plain_chance, cell)

    conjugate = power(scipy.fft.fft(square, 2 * m))
    cells = np.arange(round(0.55 * rate), min(round(1.6 * rate), m - 1) + 1)
    spread = float(np.hypot(rate_spread, centre_spread))
    upper, upper_score = strongest(conjugate, conjugate_chance, cells, centre + rate, spread)
    lower, lower_score = strongest(conjugate, conjugate_chance, -cells, centre - rate, spread)
    cells = np.arange(-round(0.4 * rate), round(0.4 * rate) + 1)
    middle, _ = strongest(conjugate, conjugate_chance, cells, centre, centre_spread)
    drift_bins = min(int(0.0012 * rate) + 1, 24)
    between, square_strength = measure(square, conjugate_chance, middle, drift_bins)
    above, above_strength = measure(square, conjugate_chance, upper, drift_bins)
    below, below_strength = measure(square, conjugate_chance, lower, drift_bins)
    strengths = (envelope_strength, square_strength, above_strength + below_strength)

    weaker = min(above_strength, below_strength)
    paired = upper_score + lower_score > 3 + envelope_score or weaker > CERTAIN
    centred = square_strength > CERTAIN / 2 and between.strength > min(above.strength, below.strength)
    if paired and not centred:
        tuned_cycles = cut.tuned_to * n / 2
        carrier = Line(
            cut.tuned_to + (above.frequency + below.frequency) / (4 * cut.step),
            (above.drift + below.drift) / (4 * cut.step),
            (above.phase_rad + below.phase_rad) / 4 + 2 * np.pi * (tuned_cycles % 1),
            strengths[2],
        )
        line = Line((above.frequency - below.frequency) / 2, 0, (above.phase_rad - below.phase_rad) / 2, 0)
    else:
        carrier = None
    symbol_rate = line.frequency / cut.step
    return Clock(symbol_rate, n / 2 - line.phase_rad / (2 * np.pi * symbol_rate), carrier, *strengths)


def _feature_filter(f: np.ndarray, band: Band) -> np.ndarray:
    """P / S, the best filter for a cyclic feature: it favours the band's edges, where the feature lives.

    The pulse is taken a little wider than fitted, so that an error in the fit cannot cut the edges off.
    """
    noise = max(band.noise_density / band.signal_density, 0.05)
    if band.roll_off is None:
        pulse = pulse_spectrum(f, None) * (np.abs(f) < 2)
    else:
        pulse = pulse_spectrum(f, band.roll_off + 0.1)
    return pulse / (noise + pulse**2)


def _stretch(chance: np.ndarray) -> np.ndarray:
    """From bins to half bins, and kept off zero, where rounding would pass for a line."""
    return np.repeat(np.maximum(chance, 1e-4 * chance.max() + 1e-30), 2)
