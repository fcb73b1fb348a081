"""`stage=classify`: every signal in each of a user's recordings, with its evidence."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelines.context import Context
from pipelines.report.classify_figures import evidence, previews
from pipelines.report.classify_results import FINDINGS, preview_name, section, signals_csv
from pipelines.results import Section, csv_bytes
from pipelines.runtime.cache import Entry
from pipelines.runtime.fingerprint import file_digest, fingerprint
from pipelines.runtime.network_process import network_process
from pipelines.runtime.ownership import OwnFiles
from pipelines.stages.annotations import sigmf_metadata
from pipelines.stages.models import recordings_model
from recognition.selection import Selection
from signals.errors import CyclopathError, require
from signals.recordings import Listing, ReadSettings, list_input, open_recording, recording_files
from signals.recordings.listing import printable_name, storable
from signals.recordings.sigmf_files import META

if TYPE_CHECKING:
    from recognition.answers import SegmentResult
    from recognition.features.extraction import Network
    from recognition.model import Recognizer

CHECKED_SAMPLES = 2**23
"""So many are read of the first file before a model is trained."""
MOST_SAVED_SEGMENTS = 256
"""Of one signal: up to 8 million samples and a million symbols."""


def check(ctx: Context) -> None:
    """Refuse, before a model is trained, an input in which no file can be read."""
    errors = []
    for file in _listing(ctx).recordings:
        try:
            recording = open_recording(file, **asdict(ctx.settings.read))
            samples = ctx.settings.select.parts(recording)[0].samples[:CHECKED_SAMPLES]
            recording.read(samples.start, len(samples))
            return
        except CyclopathError as error:
            errors.append(error)
    raise errors[0]


def run(ctx: Context) -> Section:
    """Classify each file that the cache lacks. One that cannot be read is reported, and the rest go on."""
    settings, (files, skipped) = ctx.settings, _listing(ctx)
    extractor = settings.recognizer.own_extractor()
    work = _Work(
        recordings_model(ctx), ctx.device, extractor, settings.read, settings.select, settings.save_signals
    )
    code = fingerprint(work)
    entries = {file: ctx.cache.entry("classified", code, _stamp(file)) for file in files}
    missing = [(file, entry) for file, entry in entries.items() if not entry.is_ready()]
    errors = _classify_into_cache(ctx, work, missing)
    require(len(files) > 1 or not errors, errors.get(files[0], ""))

    root, items, shown = Path(str(settings.input)), [], []
    for number, (file, entry) in enumerate(entries.items(), 1):
        if file in errors:
            failed: dict[str, Any] = {
                **dict.fromkeys(FINDINGS),
                "signals": [],
                "segments": [],
                "error": storable(errors[file]),
            }
            items.append({"file": storable(file), **failed})
            continue
        result, name = entry.value(partial(work.classify, file)), printable_name(file, root)
        items.append({"file": storable(file), **result["item"]})
        shown += previews(preview_name(number), name, result["item"], result["evidence"])
        ctx.write(f"annotations/{name.removesuffix(META)}{META}", result["sigmf"])
        for count, content in enumerate(result["saved"], 1):
            ctx.write(f"signals/{name}.{count}.npz", content)
    ctx.write_json("classification.json", items)
    ctx.write("classification.csv", signals_csv(items))
    reasons = [(printable_name(path, root), reason) for path, reason in skipped]
    if reasons:
        ctx.write("skipped.csv", csv_bytes(("file", "reason"), reasons))
    return section([printable_name(file, root) for file in files], items, reasons, shown)


def _classify_into_cache(ctx: Context, work: _Work, tasks: list[tuple[Path, Entry]]) -> dict[Path, str]:
    """Share the files among the workers, and give the error of each that failed."""
    on_cpu = ctx.device == "cpu"
    has_idle_core = on_cpu and len(tasks) == 1 and ctx.workers > 1
    is_worth_a_process = has_idle_core and "torch" not in sys.modules
    with network_process(work.model) if is_worth_a_process else nullcontext() as network:
        outcomes = ctx.map("Classifying", replace(work, network=network).keep, tasks, parallel=on_cpu)
        return {file: error for (file, _), error in zip(tasks, outcomes, strict=True) if error}


@dataclass(frozen=True)
class _Work:
    """All that determines a file's result, but the file."""

    model: Path
    device: str
    extractor: Any
    read: ReadSettings
    select: Selection
    save_signals: bool
    network: Network | None = None

    def keep(self, task: tuple[Path, Entry]) -> str:
        """Put a file's result into its entry of the cache, or say why that cannot be done."""
        file, entry = task
        self._model()  # a fault in the model is no fault of this file
        try:
            entry.value(partial(self.classify, file))
        except CyclopathError as error:
            return str(error)
        return ""

    def classify(self, file: Path) -> dict[str, Any]:
        from recognition.classification import classify, every_segment

        recording, model = open_recording(file, **asdict(self.read)), self._model()
        result = classify(recording, model, select=self.select)
        item, saved = result.as_dict(), []
        for number, signal in enumerate(result.signals if self.save_signals else (), 1):
            saved.append(_npz(islice(every_segment(recording, signal, model), MOST_SAVED_SEGMENTS)))
            if len(signal.track.pieces()) > MOST_SAVED_SEGMENTS:
                item["notes"].append(
                    f"only the first {MOST_SAVED_SEGMENTS} segments of signal {number} are saved"
                )
        return {
            "item": item,
            "evidence": evidence(recording, self.select.span(recording), result),
            "sigmf": sigmf_metadata(file, self.read, recording, item),
            "saved": saved,
        }

    def _model(self) -> Recognizer:
        return _loaded(self.model, self.device, self.extractor, self.network, file_digest(self.model))


@lru_cache(maxsize=1)
def _loaded(model: Path, device: str, extractor: Any, network: Network | None, _digest: str) -> Recognizer:
    from recognition.model import Recognizer

    return replace(Recognizer.load(model, device, extractor), network=network)


def _npz(segments: Iterable[SegmentResult]) -> bytes:
    """The segments' samples and symbols end to end, and for each segment its place and its share of both."""
    parts, file = list(segments), io.BytesIO()
    arrays: dict[str, Any] = {
        key: [getattr(part, key) for part in parts] for key in ("start", "stop", "tuned_to", "decimation")
    }
    for key in ("samples", "symbols"):
        values = [getattr(part, key) for part in parts]
        arrays |= {key: np.concatenate(values), f"{key}_count": list(map(len, values))}
    np.savez(file, **arrays)
    return file.getvalue()


def _stamp(file: Path) -> list[object]:
    """What changes whenever a recording does. Hashing its content would take as long as classifying it."""
    try:
        stats = [part.stat() for part in recording_files(file)]
    except (CyclopathError, OSError):  # the fault is reported when the file is opened
        stats = []
    return [
        str(file.absolute()),
        [(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats],
    ]


def _listing(ctx: Context) -> Listing:
    require(ctx.settings.input, "stage=classify needs input=FILE or input=FOLDER")
    return list_input(str(ctx.settings.input), OwnFiles().__contains__)
