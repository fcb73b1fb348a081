"""The reader of SigMF recordings: a pair of files, or an archive.

The `sigmf` package names the files and the sample types. The samples are located here, because it only
warns of a truncated file and misplaces those that follow `core:header_bytes`.
"""

import hashlib
import json
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from signals.errors import require, require_range
from signals.recordings.binary import map_samples, parse_sample_type
from signals.recordings.recording import Annotation, ReadSettings, Recording, damaged, first_of

META, DATA = ".sigmf-meta", ".sigmf-data"


def read_pair(path: Path, settings: ReadSettings) -> Recording:
    """A `.sigmf-meta` file and its data file, given either one."""
    meta_path, data_path = pair_files(path)
    with data_path.open("rb") as data:
        return _recording(str(path), json.loads(meta_path.read_bytes()), data)


def pair_files(path: Path) -> list[Path]:
    """The metadata file and the data file, which must lie side by side."""
    meta_path = path.with_suffix(META)
    require(meta_path.is_file(), f"{path} has no {meta_path.name} beside it; copy that file too")
    name = json.loads(meta_path.read_bytes())["global"].get("core:dataset", meta_path.with_suffix(DATA).name)
    data_path = meta_path.with_name(Path(name).name)
    require(data_path.is_file(), f"{meta_path} has no {data_path.name} beside it; copy that file too")
    return [meta_path, data_path]


def read_archive(path: Path, settings: ReadSettings) -> Recording:
    """The first recording in a tar or zip archive. Its samples are unpacked into a temporary file."""
    archive: Any
    try:
        zipped = path.suffix.lower() == ".zip"
        with (zipfile.ZipFile if zipped else tarfile.open)(path) as archive, tempfile.TemporaryFile() as data:
            names = archive.namelist() if zipped else archive.getnames()
            unpack = archive.open if zipped else archive.extractfile
            metas = sorted(
                name for name in names if name.endswith(META) and not Path(name).name.startswith(".")
            )
            meta = json.load(unpack(metas[0]))
            shutil.copyfileobj(unpack(metas[0].removesuffix(META) + DATA), data)
            return _recording(str(path), meta, data, first_of(len(metas), "recordings"))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise damaged(path) from error


def _recording(name: str, meta: dict[str, Any], data: IO[bytes], notes: tuple[str, ...] = ()) -> Recording:
    header, captures, marks = meta["global"], meta.get("captures") or [], meta.get("annotations") or []
    sample_type, channels = header["core:datatype"], int(header.get("core:num_channels", 1))
    dtype, parts = parse_sample_type(name, sample_type)
    rate_hz = header.get("core:sample_rate")
    if rate_hz is not None:
        require_range(f"{name}: core:sample_rate", rate_hz, 1e-6, 1e15)
    if "core:sha512" in header:
        data.seek(0)
        if hashlib.file_digest(data, "sha512").hexdigest() != header["core:sha512"].lower():  # type: ignore[call-overload]
            raise damaged(name, "its checksum is wrong")
    # Indexes count from `core:offset`, but many writers set that and still count from 0.
    first = int(header.get("core:offset", 0))
    first *= all(item.get("core:sample_start", 0) >= first for item in captures + marks)

    # A run of samples lasts until the next capture that has header bytes.
    sample_bytes, skipped = dtype.itemsize * parts * channels, 0
    skips = {0: 0}
    for capture in captures:
        if capture.get("core:header_bytes"):
            skipped += int(capture["core:header_bytes"])
            skips[int(capture.get("core:sample_start", first)) - first] = skipped
    size = data.seek(0, 2) - int(header.get("core:trailing_bytes", 0)) - skipped
    edges = [start * sample_bytes for start in skips] + [size]
    runs = [
        (start, *map_samples(name, data, low + skip, high - low, sample_type, channels))
        for (start, skip), (low, high) in zip(skips.items(), pairwise(edges), strict=True)
    ]

    def channel(start: int, stop: int) -> np.ndarray:
        touched = [run for run in runs if run[0] <= stop and start <= run[0] + run[1]]
        return np.concatenate([read(max(start - at, 0), stop - at) for at, _, read in touched])

    length = size // sample_bytes
    for item in captures + marks:
        if item.get("core:sample_start", first) - first + item.get("core:sample_count", 0) > length:
            raise damaged(name, f"its metadata reaches past its {length} samples")
    labelled = [mark for mark in marks if mark.get("core:label")]
    annotations = tuple(_annotation(mark, captures, first, length, rate_hz) for mark in labelled)
    return Recording(
        name, length, channel, rate_hz and float(rate_hz), notes + first_of(channels), annotations
    )


def _annotation(
    mark: dict[str, Any], captures: list[dict[str, Any]], first: int, length: int, rate_hz: float | None
) -> Annotation:
    start, band = int(mark["core:sample_start"]), None
    starts = [int(capture.get("core:sample_start", first)) for capture in captures]
    end = min((at for at in starts if at > start), default=first + length)
    if rate_hz and "core:freq_lower_edge" in mark and "core:freq_upper_edge" in mark:
        tunings = [c.get("core:frequency", 0) for c, at in zip(captures, starts, strict=True) if at <= start]
        edges_hz = np.array([mark["core:freq_lower_edge"], mark["core:freq_upper_edge"]], float)
        for centre_hz in (*tunings[-1:], 0):  # the edges are at radio frequency, or else at baseband
            low, high = ((edges_hz - centre_hz) / rate_hz).tolist()
            if band is None and low < high and abs(low + high) <= 1:
                band = low, high
    label = str(mark["core:label"])
    return Annotation(
        label, start - first, start + int(mark.get("core:sample_count", end - start)) - first, band
    )
