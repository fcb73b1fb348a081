"""How many signals are found and named in made-up captures that hold several, and how many in noise.

`python -m benchmarks.scenes [SETTINGS]` takes settings as the command line does, such as `model=FILE`.
`seed` draws the captures, and leaves the default model as it is.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.fft

import recognition
from pipelines.context import Context
from pipelines.settings import load_settings
from pipelines.stages.models import load_model, recordings_model
from signals import CATALOGUE, generate_frame
from signals.waveforms import carrier, white_noise

SAMPLES = 2**17
LEAST_ES_N0_DB, SPREAD_DB = 15.0, 20.0
GUARD = 1.25
"""Each signal keeps this many of its own bandwidths to itself."""
TRIES = 200
SCENES, NOISE_FILES = 300, 500


@dataclass(frozen=True)
class Sent:
    """One signal of a scene. Frequencies are in cycles a sample, and the SNR is over the whole band."""

    modulation: str
    start: int
    stop: int
    centre: float
    width: float
    snr_db: float

    def overlaps(self, other: "Sent") -> bool:
        near = abs(self.centre - other.centre) < GUARD * (self.width + other.width) / 2
        return near and self.start < other.stop and other.start < self.stop

    def holds(self, centre: float, start: int, stop: int) -> bool:
        """Whether a signal that was found there is this one: in its band, and for half of its time."""
        shared = min(stop, self.stop) - max(start, self.start)
        return abs(centre - self.centre) < self.width / 2 and 2 * shared > self.stop - self.start


def make_scene(
    rng: np.random.Generator, classes: Sequence[str] = CATALOGUE.classes, samples: int = SAMPLES
) -> tuple[np.ndarray, list[Sent]]:
    """Two to six signals in noise of unit power, which may share a band or a time but not both.

    Half of them are on throughout, and the others for a quarter of the time or more. Each has an Es/N0 of
    15 dB or more, and their powers lie within 20 dB.
    """
    x, count, sent = white_noise(samples, 1, rng), rng.integers(2, 7), list[Sent]()
    for _ in range(TRIES):
        length = samples if rng.random() < 0.5 else int(samples * rng.uniform(0.25, 0.8))
        settings = replace(
            CATALOGUE, frame_samples=length, samples_per_symbol=(10, 60), carrier_offset=0, carrier_drift=0
        )
        frame = generate_frame(name := str(rng.choice(classes)), 0.0, rng, settings)
        width = max(frame.conditions.bandwidth or 0, 1 / frame.conditions.samples_per_symbol)
        start, faintest_db = int(rng.integers(samples - length + 1)), LEAST_ES_N0_DB - 10 * np.log10(60)
        least_db = LEAST_ES_N0_DB - 10 * np.log10(frame.conditions.samples_per_symbol)
        snr_db = rng.uniform(least_db, faintest_db + SPREAD_DB)
        new = Sent(name, start, start + length, rng.uniform(-0.5, 0.5) * (1 - GUARD * width), width, snr_db)
        if width < 0.25 and not any(new.overlaps(other) for other in sent):
            gain = np.float32(10 ** (snr_db / 20) / frame.conditions.gain)
            x[start : new.stop] += gain * frame.clean * carrier(length, new.centre)
            sent.append(new)
        if len(sent) == count:
            break
    return x, sent


def make_noise(rng: np.random.Generator, filtered: bool) -> np.ndarray:
    """4,096 to 131,072 samples of noise with a DC offset, real a third of the time, perhaps filtered."""
    x = white_noise(2 ** int(rng.integers(12, 18)), 1, rng)
    if filtered:  # as a Butterworth low-pass does
        f = scipy.fft.fftfreq(len(x)) / rng.uniform(0.05, 0.45)
        x = scipy.fft.ifft(scipy.fft.fft(x) / np.sqrt(1 + f ** (2 * rng.integers(2, 20))))
    x = x + rng.normal(0, 0.3)
    return x.real if rng.random() < 1 / 3 else x


def main() -> None:
    ctx = Context(load_settings(*sys.argv[1:]), Path())
    model = load_model(ctx, recordings_model(ctx.replace(seed=0)))
    rng = np.random.default_rng(ctx.settings.seed)
    sent = found = named = listed = 0
    for _ in range(SCENES):
        x, truths = make_scene(rng)
        signals = recognition.classify(x, model).signals
        sent, listed = sent + len(truths), listed + len(signals)
        for truth in truths:
            there = [s.modulation for s in signals if truth.holds(s.carrier_offset or 0, s.start, s.stop)]
            found, named = found + bool(there), named + (truth.modulation in there)
    print(f"{SCENES} scenes, {sent} signals: {found / sent:.1%} found, {named / sent:.1%} found and named")
    print(f"{listed} listed: {1 - found / listed:.1%} spurious", flush=True)
    for kind, filtered in (("white", False), ("filtered", True)):
        alarms = sum(
            bool(recognition.classify(make_noise(rng, filtered), model).signals) for _ in range(NOISE_FILES)
        )
        print(f"{kind} noise alone: a signal in {alarms} of {NOISE_FILES} files", flush=True)


if __name__ == "__main__":
    main()
