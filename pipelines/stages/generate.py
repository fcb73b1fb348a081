"""`stage=generate`: the data set, from the generator or from a user's labelled recordings."""

import dataclasses
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pipelines import CONF
from pipelines.context import Context
from pipelines.report.recognition_figures import spectra_figure
from pipelines.results import Section, Table
from pipelines.runtime.cache import Entry
from pipelines.runtime.fingerprint import file_digest, library_versions
from pipelines.runtime.limits import require_disk, require_memory, size_text
from pipelines.runtime.ownership import OwnFiles
from signals import shards
from signals.catalogue import WAVEFORMS
from signals.dataset import Dataset
from signals.dataset_format import SPLITS, write_dataset
from signals.errors import CyclopathError, require
from signals.recordings import Listing, ReadSettings, list_input, recording_files
from signals.recordings.labelled import plan_recordings
from signals.recordings.listing import RESULT, printable_name
from signals.recordings.sigmf_files import META
from signals.settings import PAPER, DataSettings

SMALLER = "lower data.train_frames and data.test_frames, or leave data.store_iq off"
WORKER_BYTES = 400e6
SELECTING = ("classes", "snr_db")


def dataset(ctx: Context) -> Path:
    """The run's data set. Of a user's own data, it holds only the classes and SNRs asked for."""
    whole = Path(ctx.settings.dataset) if ctx.settings.dataset else _made(ctx)
    selection = _selection(ctx, whole)
    if not selection:
        return whole
    return ctx.cache.entry("dataset.h5", Dataset, whole, selection).file(Dataset(whole, **selection).save)


def _made(ctx: Context) -> Path:
    """The cached data set for these settings, which is made if need be."""
    entry = _entry(ctx)

    def write(path: Path) -> None:
        plan = _plan(ctx, entry)
        described = {**plan.description.settings, "versions": library_versions()}
        make = partial(shards.make_shard, baseband=_reads_baseband(ctx))
        made = ctx.map("Generating", make, plan.shards, keep=entry, scheduler=ctx.settings.scheduler)
        write_dataset(path, dataclasses.replace(plan.description, settings=described), made)

    return entry.file(write)


def check(ctx: Context) -> None:
    """Refuse a damaged data set, and one that is too large to make."""
    settings = ctx.settings
    require(settings.input or settings.read == ReadSettings(), "read.* applies to input; leave it out")
    if settings.dataset:
        require(not _recordings(ctx), "dataset and input each give a data set; leave one of them out")
        _verify(settings.dataset, file_digest(Path(settings.dataset)))
        made_with = Dataset(settings.dataset).settings
        for group in ("signals", "data"):
            _require_no_effect_lost(
                ctx, group, made_with.get(group) or {}, f"{settings.dataset} is already made"
            )
        _selection(ctx, Path(settings.dataset))
        return
    if _recordings(ctx):
        used = {"frame_samples": settings.signals.frame_samples}
        _require_no_effect_lost(ctx, "signals", used, "the frames come from input")
    entry, generated = _entry(ctx), (settings.signals, settings.data)
    if entry.is_ready():
        size = entry.path.stat().st_size
    else:  # planning a huge job would take long, so a generated one is estimated without
        size = _plan(ctx, entry).size_bytes if _recordings(ctx) else shards.size_bytes(*generated)
        # The shards lie beside the file until it is whole, and then make room for the copy.
        require_disk("the data set", ctx.cache.folder, 2 * size - entry.unfinished_bytes(), SMALLER)
        workers = 1 if settings.scheduler else ctx.workers
        require_memory(f"generating on {workers} workers", workers * WORKER_BYTES, "use fewer workers")
    if settings.stage in ("generate", "all"):
        require_disk("the data set", ctx.out, size, SMALLER)


def run(ctx: Context) -> Section:
    """Put the data set into the results folder, and describe it."""
    path = dataset(ctx)
    if path != Path(ctx.settings.dataset or ""):
        ctx.publish(path)
    frames = Dataset(path)
    counts = ", ".join(f"{np.count_nonzero(frames.split == split):,} {split}" for split in SPLITS)
    known = frames.snr_db[np.isfinite(frames.snr_db)]
    snrs = ""
    if len(known):
        snrs = f", SNR {known.min():g} to {known.max():g} dB" if np.ptp(known) else f", SNR {known[0]:g} dB"
    summary = (
        f"Data set: {len(frames):,} frames ({counts}) of {len(frames.classes)} classes{snrs}, "
        f"{size_text(path.stat().st_size)}."
    )
    return Section(
        "Data set",
        [summary],
        tables=unused_files(ctx, frames),
        figures=[partial(spectra_figure, path)],
        metrics={"frames": len(frames)},
    )


def unused_files(ctx: Context, frames: Dataset) -> list[Table]:
    """The files under `input` that `frames` were made without, if there are any. Our results share a row."""
    rows = list(frames.settings.get("skipped", ()))
    if root := _recordings(ctx):
        skipped = _listing(root).skipped
        rows += [[printable_name(file, root), reason] for file, reason in skipped if reason != RESULT]
        if results := sum(item.reason == RESULT for item in skipped):
            rows.append([f"{results:,} more", f"each {RESULT}"])
    return [Table("Not used for the data set", ("file", "why"), rows, printed=True)] if rows else []


def _chosen(ctx: Context, group: str) -> dict[str, Any]:
    """The keys of `signals` or `data` that the user set: those that differ from the defaults."""
    defaults: Any = PAPER if group == "signals" else DataSettings()
    if ctx.settings.miniature:
        smoke = yaml.safe_load((CONF / "experiment" / "smoke.yaml").read_text())
        defaults = dataclasses.replace(defaults, **smoke[group])
    values = vars(getattr(ctx.settings, group))
    return {key: value for key, value in values.items() if value != getattr(defaults, key)}


def _require_no_effect_lost(ctx: Context, group: str, used: dict[str, Any], cause: str) -> None:
    """Refuse a key that can neither select frames nor be true of them, as those in `used` are."""
    for key, value in _chosen(ctx, group).items():
        require(
            key in SELECTING or (key in used and np.array_equal(value, used[key])),
            f"{group}.{key} has no effect, as {cause}; leave it out",
        )


def _selection(ctx: Context, path: Path) -> dict[str, Any]:
    """The arguments of `Dataset` that narrow a user's data to what is asked for, if that is not all."""
    wanted = {key: value for key, value in _chosen(ctx, "signals").items() if key in SELECTING}
    if not wanted or not (ctx.settings.dataset or _recordings(ctx)):
        return {}
    try:
        selected = Dataset(path, **wanted)
    except CyclopathError as error:
        raise CyclopathError(f"for {ctx.settings.dataset or ctx.settings.input}, signals.{error}") from error
    return wanted if len(selected) < len(Dataset(path)) else {}


def _recordings(ctx: Context) -> Path | None:
    """The labelled recordings to make the data set from. For `stage=classify`, `input` is something else."""
    return Path(ctx.settings.input) if ctx.settings.input and ctx.settings.stage != "classify" else None


def _reads_baseband(ctx: Context) -> bool:
    """Whether the run's recogniser reads the baseband, whatever the classes are."""
    if not ctx.settings.model:
        return ctx.settings.recognizer.reads_baseband
    from pipelines.stages.models import load_model

    return load_model(ctx, ctx.settings.model).settings.reads_baseband


def _listing(root: Path) -> Listing:
    """Our results are not read, except SigMF annotations where `input` holds no other recording."""
    own = OwnFiles()
    try:
        return list_input(root, own.__contains__)
    except CyclopathError:
        return list_input(root, lambda path: path in own and path.suffix != META)


def _entry(ctx: Context) -> Entry:
    settings = ctx.settings
    common = (shards.make_shard, write_dataset, settings.data, settings.seed, _reads_baseband(ctx))
    if recordings := _recordings(ctx):
        listing = _listing(recordings)
        # The files' names count too, since they are the labels and the groups.
        files = {str(file): file for each in listing.recordings for file in recording_files(each)}
        missed = [str(item.path) for item in listing.skipped if item.may_be_recording]
        longest = settings.signals.frame_samples
        return ctx.cache.entry("dataset.h5", common, plan_recordings, files, missed, settings.read, longest)
    waveforms = [WAVEFORMS[name] for name in settings.signals.classes]  # a user may have redefined one
    return ctx.cache.entry("dataset.h5", common, shards.plan_generated, settings.signals, waveforms)


@lru_cache(maxsize=1)  # several stages check the same data set
def _plan(ctx: Context, _key: Entry) -> shards.Plan:
    settings = ctx.settings
    if recordings := _recordings(ctx):
        root, longest = recordings.absolute(), settings.signals.frame_samples
        return plan_recordings(root, settings.data, settings.seed, settings.read, longest, _listing(root))
    return shards.plan_generated(settings.signals, settings.data, settings.seed)


@lru_cache(maxsize=1)
def _verify(path: str, _digest: str) -> None:
    Dataset(path).verify()
