"""Reading a data set: selection, single frames for PyTorch, and arrays for scikit-learn."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from signals.dataset_format import FORMAT, SPLITS, SYMBOL_STEP, VARIABLES, VERSION
from signals.errors import CyclopathError, require, require_choice
from signals.settings import SignalSettings

if TYPE_CHECKING:
    from signals.observation import Observation


class Dataset:
    """The frames of a `dataset.h5`, or those of some classes, SNRs and splits (one value or several of each).

    `dataset[i]` is a dict of `spectra`, `estimates`, `label`, `snr_db`, and `iq` if it was stored. A torch
    `DataLoader` batches these, with workers too.

    Attributes:
        classes: The selected classes, in the order asked for.
        label: Index into `classes`, `(frames,)` like the next three.
        snr_db: NaN if unknown.
        split: "train", "validation" or "test".
        group: Frames cut from one recording share a group.
        rows: Where the selected frames lie in the file.
        estimate_names: The columns of `estimates`.
        settings: All that the data set was made with.
        signal_settings: The generator's settings, or None for users' data.
    """

    def __init__(
        self,
        path: str | Path,
        classes: str | Iterable[str] | None = None,
        snr_db: float | Iterable[float] | None = None,
        split: str | Iterable[str] | None = None,
    ) -> None:
        self.path = Path(path).absolute()
        self._open: tuple[int, dict[str, h5py.Dataset]] | None = None
        require(self.path.is_file(), f"{path}: no such file; give a dataset.h5 that stage=generate made")
        with self._own_errors(), h5py.File(self.path) as file:
            self._check(file)
            self.settings: dict[str, Any] = json.loads(file.attrs["settings"])
            self.signal_settings = _signal_settings(self.settings["signals"])
            self.estimate_names = tuple(file["estimate"].asstr()[:])
            self.has_iq = "iq" in file
            stored_classes = np.array(file["class_name"].asstr()[:], str)
            names, splits = stored_classes[file["label"][:]], np.array(SPLITS)[file["split"][:]]
            snrs, groups = file["snr_db"][:], file["group"][:]
            self._symbol_edges = np.cumsum(np.r_[0, file["symbol_count"][:]], dtype=np.int64)
            if self._symbol_edges[-1] != len(file["symbols"]):
                raise ValueError("symbol_count does not add up")
        self.classes: tuple[str, ...] = _chosen("classes", classes, stored_classes.tolist())
        keep = np.isin(names, self.classes) & np.isin(splits, _chosen("split", split, list(SPLITS)))
        if snr_db is not None:
            keep &= np.isin(snrs, _chosen("snr_db", snr_db, np.unique(snrs).tolist()))
        self.rows = np.flatnonzero(keep)
        order = np.argsort(self.classes)
        self.label = order[np.searchsorted(self.classes, names[keep], sorter=order)]
        self.snr_db, self.split, self.group = snrs[keep], splits[keep], groups[keep]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        names = ("spectra", "estimates", "iq") if self.has_iq else ("spectra", "estimates")
        item = {name: self.read(name, index, index + 1)[0] for name in names}
        return {**item, "label": self.label[index], "snr_db": self.snr_db[index]}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_open": None}

    def read(self, name: str, start: int = 0, stop: int | None = None) -> np.ndarray:
        """`spectra`, `estimates`, `iq` (complex64) or `sample_count` of the selected frames `start:stop`."""
        require_choice("name", name, ("spectra", "estimates", "iq", "sample_count"))
        require(
            name != "iq" or self.has_iq, f"{self.path} holds no samples; generate with data.store_iq=true"
        )
        with self._own_errors():
            stored = self._variable(name)
            parts = [stored[first:end] for first, end in _runs(self.rows[start:stop])] or [stored[:0]]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return values.view(np.complex64)[..., 0] if name == "iq" else values

    def arrays(self, name: str = "spectra") -> tuple[np.ndarray, np.ndarray]:
        """`(X, y)` for scikit-learn: a flat row of `name` a frame (`iq` as I, Q, I...), and the labels."""
        values = self.read(name)
        values = values.view(np.float32) if name == "iq" else values
        return values.reshape(len(self), int(np.prod(values.shape[1:]))), self.label

    def symbols(self, start: int = 0, stop: int | None = None) -> list[np.ndarray]:
        """The recovered symbols of the selected frames `start:stop`, complex64 `(symbols,)` each."""
        frames: list[np.ndarray] = []
        with self._own_errors():
            for first, end in _runs(self.rows[start:stop]):
                edges = self._symbol_edges[first : end + 1]
                parts = self._variable("symbols")[edges[0] : edges[-1]] * np.float32(SYMBOL_STEP)
                frames += np.split(parts.view(np.complex64)[:, 0], edges[1:-1] - edges[0])
        return frames

    def observations(self, start: int = 0, stop: int | None = None) -> list["Observation"]:
        """What the recogniser reads, for the selected frames `start:stop`."""
        from signals.observation import ESTIMATES, Observation

        require(
            self.estimate_names == ESTIMATES,
            f"{self.path} holds other estimates than this code makes; generate the data set again",
        )
        columns = (
            self.read("spectra", start, stop),
            self.symbols(start, stop),
            self.read("estimates", start, stop),
        )
        return [Observation(*frame) for frame in zip(*columns, strict=True)]

    def verify(self) -> None:
        """Read the whole file, so that damage anywhere shows now."""
        with self._own_errors(), h5py.File(self.path) as file:
            for name in VARIABLES.keys() & file.keys():
                step = 64 * file[name].chunks[0]
                for start in range(0, len(file[name]), step):
                    file[name][start : start + step]

    def _variable(self, name: str) -> h5py.Dataset:
        """HDF5 handles do not survive a fork, so each process opens the file for itself."""
        if self._open is None or self._open[0] != os.getpid():
            file = h5py.File(self.path)
            self._open = os.getpid(), {key: file[key] for key in VARIABLES if key in file}
        return self._open[1][name]

    def _check(self, file: h5py.File) -> None:
        require(
            "format" in file.attrs and np.array_equal(file.attrs["format"], FORMAT.encode()),
            f"{self.path} is not a cyclopath data set; make one from it with stage=generate input=...",
        )
        version = int(file.attrs["version"])
        require(
            version <= VERSION,
            f"{self.path} has format version {version}, newer than {VERSION}; upgrade cyclopath",
        )
        for name, variable in VARIABLES.items():
            if name != "iq" or name in file:
                sizes = tuple(len(file[axis]) for axis in variable.axes)
                if file[name].shape != sizes or file[name].dtype != variable.dtype:
                    raise ValueError(f"{name} does not fit its axes")

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except CyclopathError:
            raise
        except PermissionError as error:
            raise CyclopathError(f"{self.path} may not be read; check its permissions") from error
        except (OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError) as error:
            raise CyclopathError(
                f"{self.path} is cut short, damaged or not a cyclopath data set; copy or generate it again"
            ) from error


def _signal_settings(stored: dict[str, Any] | None) -> SignalSettings | None:
    if stored is None:
        return None
    fields: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
    return SignalSettings(**fields)


def _chosen(key: str, wanted: Any, choices: list[Any]) -> tuple[Any, ...]:
    """The `wanted` value or values, each once; all `choices` for None."""
    if wanted is None:
        return tuple(choices)
    values = tuple(dict.fromkeys(np.array([wanted] if np.isscalar(wanted) else list(wanted)).tolist()))
    require(values, f"{key} is empty; name at least one, or leave it out for all")
    for value in values:
        require_choice(key, value, choices)
    return values


def _runs(rows: np.ndarray) -> list[tuple[int, int]]:
    """Rising row numbers as `(first, end)` runs of neighbours, which HDF5 reads far faster than a list."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
