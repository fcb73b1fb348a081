"""How right the blind estimates and the answers for recordings are, on frames that nothing was tuned on.

python -m benchmarks.recognition_quality VARIED_RUN RECORDINGS_MODEL

VARIED_RUN is the results folder of `stage=recognize signals=varied`, and RECORDINGS_MODEL is the file that
`stage=classify` caches.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import recognition
import signals
from benchmarks.foreign import CONSTELLATIONS, foreign_frame
from signals.outsiders import OUTSIDERS, generate_outsider


def symbol_rates(frames: int, rng: np.random.Generator) -> None:
    errors = []
    for snr_db in range(0, 11, 2):
        for name in signals.VARIED.classes * (frames // 3):
            frame = signals.generate_frame(name, snr_db, rng, signals.VARIED)
            rate = signals.estimate(frame.samples).symbol_rate
            errors.append(abs(rate * frame.conditions.samples_per_symbol - 1))
    print(f"symbol rate within 0.1%, 0 to 10 dB: {np.mean(np.less(errors, 1e-3)):.2%} of {len(errors)}")


def foreign(model: recognition.Recognizer, frames: int, rng: np.random.Generator) -> None:
    right = {
        name: model.predict([signals.observe(foreign_frame(name, 10, rng)) for _ in range(frames)]).count(
            name
        )
        for name in CONSTELLATIONS
    }
    print(f"foreign frames at 10 dB: {np.mean(list(right.values())) / frames:.2%}; of {frames}: {right}")


def refusals(model: recognition.Recognizer, frames: int, rng: np.random.Generator) -> None:
    for kind in OUTSIDERS:
        inputs = (generate_outsider(kind, 10, 16384, rng) for _ in range(frames))
        print(f"{kind}:", dict(Counter(recognition.classify(x, model).modulation for x in inputs)))
    for snr_db in (0, 10):
        names = signals.VARIED.classes * (frames // 3)
        inputs = (signals.generate_frame(name, snr_db, rng, signals.VARIED).samples for name in names)
        answers = np.array([recognition.classify(x, model).modulation for x in inputs])
        refused = np.isin(answers, ("noise", "unknown")).mean()
        right = np.mean(answers == names)
        print(f"in-set at {snr_db} dB: {refused:.2%} refused, {right:.2%} right, of {len(names)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("varied_run", type=Path)
    parser.add_argument("recordings_model", type=Path)
    parser.add_argument("--frames", type=int, default=150, help="for each class or kind")
    arguments, rng = parser.parse_args(), np.random.default_rng(2027)
    symbol_rates(arguments.frames, rng)
    foreign(recognition.Recognizer.load(arguments.varied_run / "model.safetensors"), arguments.frames, rng)
    refusals(recognition.Recognizer.load(arguments.recordings_model), arguments.frames, rng)


if __name__ == "__main__":
    main()
