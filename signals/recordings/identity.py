"""A recording's identity. It comes from the samples alone, whatever file, type or scale they are in."""

import hashlib

import numpy as np

from signals.recordings.recording import Recording

_SUMS = 251
"""A prime, so that no common symbol length puts all of a signal's steps into a few sums."""
_Q_WEIGHT = np.pi / 4
"""Irrational, so that steps of whole numbers in I and Q never cancel."""
_SEED = np.random.SeedSequence(0)
_BLOCK_SAMPLES = _SUMS * 2**11


def identify(source: Recording | np.ndarray) -> int:
    """A 64-bit hash of the length, and of the signs of some randomly weighted sums of the samples' steps.

    A hash of the samples themselves would change with the scale of a WAV, the zero of unsigned samples, or
    the last digit in a text file. Steps have no offset, signs have no scale, and rounding hardly ever flips
    the sign of a long sum. Data sets and models store the result, so it may never change.

    >>> x = np.random.default_rng(0).integers(-100, 100, 5000).astype(float)
    >>> identify(x) == identify((x + 0.5) / 127) != identify(x[::-1])
    True
    """
    sums = np.zeros(_SUMS)
    weights = np.random.PCG64(_SEED)  # NumPy promises that its raw stream stays the same
    for start in range(0, len(source) - 1, _BLOCK_SAMPLES):
        if isinstance(source, Recording):
            block = source.read(start, _BLOCK_SAMPLES + 1)
        else:
            block = source[start : start + _BLOCK_SAMPLES + 1]
        levels, count = np.multiply(block.imag, _Q_WEIGHT, dtype=float), len(block) - 1
        levels += block.real
        rows = np.zeros((-(-count // _SUMS), _SUMS))
        np.subtract(levels[1:], levels[:-1], out=rows.reshape(-1)[:count])
        sums += (weights.random_raw(len(rows)) / 2.0**64 - 0.5) @ rows
    signs = np.sign(sums).astype(np.int8)
    digest = hashlib.blake2b(len(source).to_bytes(8) + signs.tobytes(), digest_size=8)
    return int.from_bytes(digest.digest())
