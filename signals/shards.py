"""A data set is made in shards: picklable jobs that any worker turns into the same plain arrays."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Protocol

import numpy as np

from signals.dataset_format import SPLITS, SYMBOL_STEP, VARIABLES, Description
from signals.errors import require_range
from signals.settings import DataSettings, SignalSettings

SHARD_FRAMES = 256
SHARD_SAMPLES = 2**22
"""A shard holds at most `SHARD_FRAMES` frames, and about this many samples."""

_COLUMNS = ("label", "snr_db", "split", "group")

SPLIT_SHARES = (0.6, 0.2, 0.2)
"""How users' data is shared out among the splits."""


class Example(NamedTuple):
    """A frame's samples, its entries in the data set's columns, and the rate that its keying showed."""

    samples: np.ndarray
    label: int
    snr_db: float
    split: int
    group: int
    keyed_rate: float | None = None


class Shard(Protocol):
    """A small picklable description of some frames."""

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
            yield Example(generate_frame(name, snr_db, rng, self.signals).samples, label, snr_db, split, row)


def frame_rng(seed: int, modulation: str, snr_db: float, split: str, index: int) -> np.random.Generator:
    """The generator of one frame. More frames, classes or SNRs leave the frames already there unchanged."""
    cell = zlib.crc32(modulation.encode()), zlib.crc32(repr(float(snr_db) + 0.0).encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*cell, SPLITS.index(split), index)))


def frame_count(signals: SignalSettings, data: DataSettings) -> int:
    """The frames in a generated data set."""
    return sum(_split_frames(data)) * len(signals.classes) * len(signals.snr_db)


def frame_bytes(samples: int, samples_per_symbol: float, store_iq: bool) -> int:
    """About what one frame takes in the file."""
    return int(2 * 64 * 64 + 256 + 4 * samples / samples_per_symbol + 8 * samples * store_iq)


def size_bytes(signals: SignalSettings, data: DataSettings) -> int:
    """About what a generated data set takes on disk."""
    typical = 1 / np.mean(1 / np.linspace(*signals.samples_per_symbol))
    return frame_count(signals, data) * frame_bytes(signals.frame_samples, typical, data.store_iq)


def plan_generated(signals: SignalSettings, data: DataSettings, seed: int) -> Plan:
    """The shards of a generated data set."""
    require_range("seed", seed, 0)
    rows, step = range(frame_count(signals, data)), min(SHARD_FRAMES, SHARD_SAMPLES // signals.frame_samples)
    return Plan(
        Description(signals.classes, {"signals": asdict(signals), "data": asdict(data), "seed": seed}),
        [GeneratedShard(signals, data, seed, rows[start : start + step]) for start in rows[::step]],
        size_bytes(signals, data),
    )


def make_shard(shard: Shard) -> dict[str, np.ndarray]:
    """Observe a shard's frames, and return the arrays as the file stores them (see `VARIABLES`)."""
    from signals.observation import observe

    examples = list(shard.examples())
    seen = [observe(example.samples, example.keyed_rate) for example in examples]
    symbols = _parts(np.concatenate([frame.symbols for frame in seen]))
    lengths = [len(example.samples) for example in examples]
    columns = {
        "spectra": [frame.spectra for frame in seen],
        "symbols": np.clip(np.rint(symbols / SYMBOL_STEP), -32767, 32767),
        "symbol_count": [len(frame.symbols) for frame in seen],
        "estimates": [frame.estimates for frame in seen],
        "sample_count": lengths,
        **{name: [getattr(example, name) for example in examples] for name in _COLUMNS},
    }
    if shard.store_iq:
        columns["iq"] = [_parts(np.pad(e.samples, (0, max(lengths) - len(e.samples)))) for e in examples]
    return {name: np.asarray(values, VARIABLES[name].dtype) for name, values in columns.items()}


def _parts(x: np.ndarray) -> np.ndarray:
    return np.stack([x.real, x.imag], axis=-1)


def _split_frames(data: DataSettings) -> tuple[int, int, int]:
    return data.train_frames, data.validation_frames, data.test_frames
