"""A piece of a signal in its recording, and the segment that is cut out of it."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.random import default_rng

from signals.bursts.cleaning import Calibration, clipped_share, without_clicks
from signals.bursts.cutting import FILLED_BAND, cut_out, decimation_for, one_turn, without_tones
from signals.bursts.keying import regularise_keying
from signals.bursts.search import FAINT, Burst, at_baseband
from signals.bursts.spectra import Band, Stretch, occupied
from signals.bursts.steadying import steady
from signals.receiver.lines import power, wrap
from signals.recordings import Recording
from signals.waveforms import white_noise

MOST_SAMPLES, MOST_SYMBOLS = 2**15, 4096  # in one segment: enough for QAM256, and over in a few milliseconds


@dataclass(frozen=True)
class Segment:
    """A burst, or a piece of a long one, ready for `observe`.

    Attributes:
        start: In samples of the recording, as is `stop`.
        samples: complex64 of unit power, tuned, resampled and steadied.
        tuned_to: The recording's frequency that is 0 in `samples`, in cycles a sample of the recording.
        decimation: Samples of the recording to one of `samples`; need not be whole.
        keyed_rate: If the envelope is clear on-off keying, the rate that its edges show, in symbols a sample
            of `samples`. It holds for any code, where a rate from the spectrum needs random symbols.
        noise_band: The share of the sample rate that the recording's noise fills: 1, or 0.5 if it is real.
        detected: False if no signal stood out, and `samples` is just a stretch of the recording.
        gated: Whether the signal starts or stops within the recording, as a receiver's noise does not.
        bandwidth: That holds 90% of the power, a carrier aside, in cycles a sample of the recording.
        snr_db: By power alone, over the recording's whole band. None if no noise floor shows.
        baseband: Whether it is sound, or another real signal, at 0 Hz. Then `samples.imag` is 0.
        clipped: The share of the recording's samples that are clipped here.
    """

    start: int
    stop: int
    samples: np.ndarray
    tuned_to: float = 0.0
    decimation: float = 1.0
    keyed_rate: float | None = None
    noise_band: float = 1.0
    detected: bool = True
    gated: bool = False
    bandwidth: float = 1.0
    snr_db: float | None = None
    baseband: bool = False
    clipped: float = 0.0

    def in_recording(
        self, symbol_rate: float, carrier_offset: float, snr_db: float
    ) -> tuple[float, float, float]:
        """Estimates made on `samples`, as they are in the recording.

        The SNR is over the recording's whole band, as if the noise beside the signal filled all of it.
        """
        return (
            (self.keyed_rate or symbol_rate) / self.decimation,
            float(wrap(self.tuned_to + carrier_offset / self.decimation)),
            snr_db - 10 * float(np.log10(self.decimation * self.noise_band)),
        )


@dataclass(frozen=True)
class Piece:
    """A `burst`, or a part of one, in samples of the whole recording and with its window's `calibration`."""

    burst: Burst
    calibration: Calibration

    def __len__(self) -> int:
        return self.burst.stop - self.burst.start

    @property
    def amplitude(self) -> float:
        """The root of the signal's power, in the recording's own unit."""
        return self.calibration.unit * float(np.sqrt(self.burst.power))

    @property
    def at_baseband(self) -> bool:
        return self.calibration.axis is not None and at_baseband(self.burst.band)

    def part(self, start: int, stop: int) -> "Piece":
        return replace(self, burst=replace(self.burst, start=start, stop=stop))

    def parts(self, count: int) -> list["Piece"]:
        ends = (self.burst.start + len(self) * k // count for k in range(count + 1))
        return [self.part(start, stop) for start, stop in pairwise(ends)]

    def split(self, most_samples: int = MOST_SAMPLES) -> list["Piece"]:
        """Equal parts, each short enough to make one segment."""
        width = 2 * self.burst.band.high if self.at_baseband else self.burst.band.width
        return self.parts(
            int(np.ceil(len(self) / min(MOST_SYMBOLS / width, most_samples * decimation_for(width))))
        )

    def cut(self, recording: Recording, most_samples: int = MOST_SAMPLES) -> Segment:
        """Read the piece again, and cut its signal out. Its band is measured anew, as carriers wander."""
        burst, room, floor = self.burst, self.burst.room.band, self.burst.room.floor
        raw = recording.read(burst.start, len(self))
        stretch = Stretch(self.calibration.apply(without_clicks(raw)))
        band, level = occupied(stretch, room, floor) if burst.detected else (room, 0.0)
        if level < FAINT * floor * band.width:  # a pause in a train
            band, burst = burst.band, replace(burst, detected=False)
        noise_band = 1.0 if self.calibration.axis is None else 0.5
        snr_db = float(10 * np.log10(level / (floor * noise_band))) if level and floor else None
        is_sound = self.at_baseband and self.calibration.is_sound
        if self.at_baseband:  # it needs its negative frequencies back
            real = np.sqrt(np.float32(2)) * stretch.samples.real
            stretch = Stretch((real - real.mean() if is_sound else real).astype(np.complex64))
            band, room = Band(-band.high, band.high), Band(-room.high, room.high)
            floor, noise_band = floor / 2, 1.0
        samples, tuned_to, decimation = cut_out(stretch, band, room, floor, most_samples)
        width, keyed_rate = band.width * decimation, None
        samples = one_turn(_of_unit_power(samples.real if self.at_baseband else samples), width)
        if band.width < FILLED_BAND and not is_sound:
            samples, keyed_rate = regularise_keying(samples, width)
            samples = samples if keyed_rate else steady(without_tones(samples, width), width)
        place = burst.start, burst.stop, _of_unit_power(samples), tuned_to, decimation, keyed_rate
        measures = band.width, snr_db, is_sound, clipped_share(raw)
        return Segment(*place, noise_band, burst.detected, burst.gated, *measures)


def _of_unit_power(samples: np.ndarray) -> np.ndarray:
    """Silence becomes noise, which can be observed."""
    level = power(samples).mean()
    return (
        (samples / np.sqrt(level)).astype(np.complex64)
        if level
        else white_noise(len(samples), 1, default_rng(0))
    )
