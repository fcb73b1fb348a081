"""A data set is made in shards: picklable jobs that any worker turns into the same plain arrays."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from signals.conditions import Conditions
from signals.dataset_format import SPLITS, Description, encode
from signals.errors import require, require_range
from signals.settings import DataSettings, SignalSettings

if TYPE_CHECKING:
    from signals.observation import Observation

SHARD_FRAMES = 256
SHARD_SAMPLES = 2**22
"""A shard holds at most `SHARD_FRAMES` frames, and about this many samples."""

_FIXED_FRAME_BYTES = 2 * 64 * 64 + 400
"""The spectra, and about all the other columns."""
_BYTES_A_VALUE = 4
"""Of a stored symbol or baseband sample."""
_BASEBAND_SAMPLES_PER_SYMBOL = 4


class Origin(NamedTuple):
    """Where a frame lies in its recording. By default a frame is a whole recording of its own.

    Attributes:
        identity: Of the recording; see `signals.recordings.identity`.
        tuned_to: The recording's frequency that is 0 in the frame, in cycles a sample of the recording.
        decimation: Samples of the recording to one of the frame.
    """

    identity: int | None = None
    start: int = 0
    tuned_to: float = 0.0
    decimation: float = 1.0
    sample_rate_hz: float | None = None


class Example(NamedTuple):
    """A frame's samples, its entries in the data set's columns, and the rate that its keying showed."""

    samples: np.ndarray
    label: int
    snr_db: float
    split: int
    group: int
    keyed_rate: float | None = None
    origin: Origin = Origin()
    conditions: Conditions | None = None


class Shard(Protocol):
    """A small picklable description of some frames. `classes` are those of the whole data set."""

    @property
    def classes(self) -> Sequence[str]: ...

    @property
    def store_iq(self) -> bool: ...

    def examples(self) -> Iterable[Example]: ...


@dataclass(frozen=True)
class Plan:
    """A data set to be made: `write_dataset(path, plan.description, map(make_shard, plan.shards))`.

    Attributes:
        size_bytes: About what the file will take.
    """

    description: Description
    shards: Sequence[Shard]
    size_bytes: int


@dataclass(frozen=True)
class GeneratedShard:
    """The frames `rows` of a generated data set, which runs by split, then class, then SNR."""

    signals: SignalSettings
    data: DataSettings
    seed: int
    rows: range

    @property
    def classes(self) -> Sequence[str]:
        return self.signals.classes

    @property
    def store_iq(self) -> bool:
        return self.data.store_iq

    def examples(self) -> Iterator[Example]:
        from signals.channel import generate_frame

        counts, snrs = _split_frames(self.data), self.signals.snr_db
        starts = np.cumsum([0, *counts]) * len(self.signals.classes) * len(snrs)
        for row in self.rows:
            split = int(np.searchsorted(starts, row, side="right")) - 1
            cell, index = divmod(row - int(starts[split]), counts[split])
            label, snr_db = cell // len(snrs), snrs[cell % len(snrs)]
            name = self.signals.classes[label]
            rng = frame_rng(self.seed, name, snr_db, SPLITS[split], index)
            frame = generate_frame(name, snr_db, rng, self.signals)
            yield Example(frame.samples, label, snr_db, split, row, conditions=frame.conditions)


def frame_rng(seed: int, modulation: str, snr_db: float, split: str, index: int) -> np.random.Generator:
    """The generator of one frame. More frames, classes or SNRs leave the frames already there unchanged."""
    cell = zlib.crc32(modulation.encode()), zlib.crc32(repr(float(snr_db) + 0.0).encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*cell, SPLITS.index(split), index)))


def frame_count(signals: SignalSettings, data: DataSettings) -> int:
    """The frames in a generated data set."""
    return sum(_split_frames(data)) * len(signals.classes) * len(signals.snr_db)


def frame_bytes(classes: Sequence[str], samples: int, store_iq: bool, samples_per_symbol: float = 4) -> int:
    """About what one frame takes in the file."""
    from signals.observation import needs_baseband

    values = samples / samples_per_symbol * (1 + _BASEBAND_SAMPLES_PER_SYMBOL * needs_baseband(classes))
    return int(_FIXED_FRAME_BYTES + _BYTES_A_VALUE * values + 8 * samples * store_iq)


def size_bytes(signals: SignalSettings, data: DataSettings) -> int:
    """About what a generated data set takes on disk."""
    typical = 1 / np.mean(1 / np.linspace(*signals.samples_per_symbol))
    return frame_count(signals, data) * frame_bytes(
        signals.classes, signals.frame_samples, data.store_iq, typical
    )


def plan_generated(signals: SignalSettings, data: DataSettings, seed: int) -> Plan:
    """The shards of a generated data set."""
    require_range("seed", seed, 0)
    require(not data.class_names, "data.class_names is for a RadioML file given as input; leave it out")
    rows, step = range(frame_count(signals, data)), min(SHARD_FRAMES, SHARD_SAMPLES // signals.frame_samples)
    settings = {"signals": asdict(signals), "data": asdict(data), "seed": seed}
    return Plan(
        Description(signals.classes, settings, conditions=tuple(field.name for field in fields(Conditions))),
        [GeneratedShard(signals, data, seed, rows[start : start + step]) for start in rows[::step]],
        size_bytes(signals, data),
    )


def make_shard(shard: Shard, baseband: bool = False) -> dict[str, np.ndarray]:
    """Observe a shard's frames, and return the arrays as the file stores them (see `VARIABLES`).

    The frames' `baseband` is stored if it is asked for, or if any of the classes needs it.
    """
    from signals.observation import needs_baseband, observe

    examples, baseband = list(shard.examples()), baseband or needs_baseband(shard.classes)
    rows = [_row(example, observe(example.samples, example.keyed_rate, baseband)) for example in examples]
    columns = {name: [row[name] for row in rows] for name in rows[0] if baseband or name != "baseband"}
    if shard.store_iq:
        padded = [np.pad(e.samples, (0, max(columns["sample_count"]) - len(e.samples))) for e in examples]
        columns["iq"] = [np.stack([x.real, x.imag], axis=-1) for x in padded]
    return {key: array for name, values in columns.items() for key, array in encode(name, values).items()}


def _row(example: Example, seen: "Observation") -> dict[str, Any]:
    """One frame's value of each variable, but for its samples."""
    from signals.recordings.identity import identify

    origin = example.origin
    centre, step = spectra_tuning(seen["symbol_rate"], seen["carrier_offset"], len(example.samples))
    row = {
        **vars(seen),
        **{name: getattr(example, name) for name in ("label", "snr_db", "split", "group")},
        "identity": identify(example.samples) if origin.identity is None else origin.identity,
        "sample_count": len(example.samples),
        "start": origin.start,
        "sample_rate_hz": origin.sample_rate_hz or np.nan,
        "spectra_centre": (origin.tuned_to + centre / origin.decimation + 0.5) % 1 - 0.5,
        "spectra_step": origin.decimation * step,
    }
    if example.conditions:
        row["conditions"] = list(example.conditions.numbers().values())
    return row


def spectra_tuning(symbol_rate: float, carrier_offset: float, samples: int) -> tuple[float, float]:
    """A frame's frequency at f = 0 of its spectra, and its samples to one of the resampled frame."""
    from signals.observation import image_width
    from signals.receiver.tuning import place_excerpt

    middle, size = place_excerpt(samples, carrier_offset, image_width(symbol_rate, samples))
    return middle / samples, samples / size


def _split_frames(data: DataSettings) -> tuple[int, int, int]:
    return data.train_frames, data.validation_frames, data.test_frames
