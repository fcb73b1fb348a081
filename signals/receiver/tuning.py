"""Tuning and resampling in the frequency domain, where both are a matter of choosing bins."""

from dataclasses import dataclass

import numpy as np
import scipy.fft


@dataclass(frozen=True)
class Excerpt:
    """The bins of a record's FFT about a centre. Their inverse FFT is the record, tuned and resampled.

    Attributes:
        bins: complex64, in FFT order, zero where the record's own band ends.
        tuned_to: The frequency of bin 0, in cycles a sample of the record.
        offsets: Each bin's distance from the centre that was asked for, in the same unit.
        step: Samples of the record to one sample of the excerpt.
    """

    bins: np.ndarray
    tuned_to: float
    offsets: np.ndarray
    step: float

    def samples(self, response: np.ndarray | float = 1.0) -> np.ndarray:
        """The excerpt in time, complex64, through a filter with this `response` at `offsets`."""
        return scipy.fft.ifft(self.bins * np.asarray(response / self.step, np.float32), overwrite_x=True)


def place_excerpt(samples: int, centre: float, width: float) -> tuple[int, int]:
    """The middle bin of `excerpt` in the FFT of so many `samples`, and its count of bins."""
    return round(centre * samples), scipy.fft.next_fast_len(max(int(width * samples), 128))


def excerpt(spectrum: np.ndarray, centre: float, width: float) -> Excerpt:
    """At least `width` cycles a sample of `spectrum` about `centre`, rounded up to a quick FFT length."""
    n = len(spectrum)
    middle, size = place_excerpt(n, centre, width)
    kept, bins = min(size, n), np.zeros(size, spectrum.dtype)
    below = kept // 2
    first = (middle - below) % n
    taken = np.concatenate([spectrum[first : first + kept], spectrum[: max(first + kept - n, 0)]])
    bins[: kept - below], bins[size - below :] = taken[below:], taken[:below]
    index = np.arange(size, dtype=np.float32)
    index[(size + 1) // 2 :] -= size
    return Excerpt(bins, middle / n, (index + float(middle - centre * n)) / n, n / size)
