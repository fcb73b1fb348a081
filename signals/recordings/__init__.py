"""Opening users' recordings, in the formats of docs/classify.md."""

import csv
import errno
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from signals.errors import CyclopathError, require
from signals.recordings.binary import RAW_SUFFIXES, read_npy, read_raw, read_sound, read_tim
from signals.recordings.matlab import read_mat
from signals.recordings.recording import DAMAGE, Annotation, ReadSettings, Recording, damaged, from_arrays
from signals.recordings.sigmf_files import DATA, META, pair_files, read_archive, read_pair
from signals.recordings.text import read_text

__all__ = [
    "READERS",
    "Annotation",
    "ReadSettings",
    "Recording",
    "list_recordings",
    "open_recording",
    "recording_files",
]

READERS: dict[str, Callable[[Path, ReadSettings], Recording]] = {
    **dict.fromkeys((META, DATA), read_pair),
    **dict.fromkeys((".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"), read_archive),
    **dict.fromkeys((".wav", ".w64", ".rf64", ".flac", ".ogg"), read_sound),
    **dict.fromkeys((*RAW_SUFFIXES, ".bin", ".dat", ".raw", ".iq"), read_raw),
    **dict.fromkeys((".txt", ".csv", ".tsv"), read_text),
    ".npy": read_npy,
    ".mat": read_mat,
    ".tim": read_tim,
}
"""The reader for each suffix. A file with any other is taken as raw samples, whose type the user names."""

_NOT_RECORDINGS = (".", "readme", "license", "licence", "__macosx")


def open_recording(
    source: str | Path | np.ndarray | Recording,
    sample_type: str | None = None,
    variable: str | None = None,
    sample_rate_hz: float | None = None,
) -> Recording:
    """Open a file, or wrap an array of real or complex samples or of I and Q columns. See `ReadSettings`.

    >>> open_recording(np.ones((1000, 2))).read(0, 2)
    array([1.+1.j, 1.+1.j])
    """
    settings = ReadSettings(sample_type, variable, sample_rate_hz)
    if isinstance(source, Recording):
        recording = source
    elif isinstance(source, str | Path):
        recording = _open_file(Path(source), settings)
    else:
        recording = from_arrays("the array", np.asanyarray(source))
    return replace(recording, sample_rate_hz=recording.sample_rate_hz or sample_rate_hz)


def list_recordings(path: str | Path) -> list[Path]:
    """A file itself, or the files at any depth of a folder that have a known suffix, each recording once."""
    path = Path(path)
    require(path.exists(), f"{path}: no such file or folder; check input=")
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if _suffix(file)
        and not file.is_dir()
        and not any(part.lower().startswith(_NOT_RECORDINGS) for part in file.relative_to(path).parts)
        and not (file.suffix != META and _reader(file) is read_pair and file.with_suffix(META).exists())
    ]
    require(found, f"{path} holds no recordings; their names must end in one of {' '.join(READERS)}")
    return found


def recording_files(path: Path) -> list[Path]:
    """The files that make up the recording at `path`."""
    with _own_errors(path):
        return pair_files(path) if _reader(path) is read_pair else [path]


def _suffix(path: Path) -> str:
    return next((suffix for suffix in READERS if path.name.lower().endswith(suffix)), "")


def _reader(path: Path) -> Callable[[Path, ReadSettings], Recording]:
    """SigMF metadata can describe a raw file of any name."""
    reader = READERS.get(_suffix(path), read_raw)
    if reader is read_raw and path.with_suffix(META).is_file():
        with suppress(*DAMAGE):
            return read_pair if path in pair_files(path) else reader
    return reader


def _open_file(path: Path, settings: ReadSettings) -> Recording:
    require(path.is_file(), f"{path}: no such file; give the path of a recording")
    require(path.stat().st_size, f"{path} is empty; record or copy it again")
    with _own_errors(path):
        return _reader(path)(path, settings)


@contextmanager
def _own_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except CyclopathError:
        raise
    except json.JSONDecodeError as error:
        raise damaged(path, f"its metadata is not JSON at line {error.lineno}") from error
    except PermissionError as error:
        raise CyclopathError(f"{path} may not be read; check its permissions") from error
    except (*DAMAGE, StopIteration, csv.Error) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise CyclopathError(f"no room to unpack {path}; set TMPDIR to a disk with more space") from error
        raise damaged(path) from error
