"""The numbers that tell the modulations apart: moments of the symbols, cyclic lines and evidence."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from recognition.features.evidence import Evidence
from signals.observation import Observation
from signals.receiver.lines import energy, power

_LINES = ("tone_strength", "envelope_strength", "square_strength", "pair_strength", "carrier_strength")
_FAINT_NATS = 40.0


def cumulants(frame: Observation) -> np.ndarray:
    """|C20|, |C40|, |C41|, C42, |C60| and C63 of the symbols, and the carrier's share of their power.

    These are the features of the traditional classifier (Swami and Sadler, IEEE Trans. Commun., 2000). The
    cumulants are scaled by the signal's power with the noise taken out, so they keep their textbook values
    at any SNR: C42 is -2 for BPSK, -1 for the other PSKs and -0.68 for QAM16.
    """
    mean = complex(frame.symbols.mean())
    y = frame.symbols - mean
    square, size = y * y, power(y)
    cube = square * y
    factors = ((y, y), (y, y.conj()), (square, square), (square, size), (size, size), (cube, cube))
    m20, m21, m40, m41, m42, m60 = (complex(left @ right) / len(y) for left, right in factors)
    m63 = energy(cube) / len(y)
    c63 = m63 - 9 * m42 * m21 + 12 * m21**3 - 6 * (m20 * m41.conjugate()).real + 18 * abs(m20) ** 2 * m21
    signal = max(m21.real - frame["symbol_noise"], 0.2)
    return np.array(
        [
            abs(m20) / signal,
            abs(m40 - 3 * m20**2) / signal**2,
            abs(m41 - 3 * m20 * m21) / signal**2,
            (m42 - abs(m20) ** 2 - 2 * m21**2).real / signal**2,
            abs(m60 - 15 * m20 * m40 + 30 * m20**3) / signal**3,
            c63.real / signal**3,
            abs(mean) ** 2,
        ]
    )


def statistics(observations: Sequence[Observation], evidence: Evidence) -> np.ndarray:
    """One row a frame. Symbol rate, carrier and gain are left out, so that a model cannot lean on them."""
    nats = evidence.nats
    best = nats.max(axis=1, keepdims=True)
    symbols = np.array([[len(frame.symbols)] for frame in observations])
    lines = np.array([[frame[name] for name in _LINES] for frame in observations])
    receiver = np.array([[frame["staggered"], frame["symbol_noise"]] for frame in observations])
    return np.hstack(
        [
            softmax(nats, axis=1),
            softmax(nats / 4, axis=1),
            np.log1p(np.minimum(best - nats, _FAINT_NATS)),
            np.log1p(np.clip(best, 0, _FAINT_NATS)),
            np.log1p(np.minimum(lines, _FAINT_NATS)),
            np.sqrt(np.minimum(lines / symbols, 1)),
            np.arcsinh([cumulants(frame) for frame in observations]),
            receiver,
        ]
    )
