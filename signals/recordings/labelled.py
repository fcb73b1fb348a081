"""Data sets from users' recordings: a subfolder for each class, or labelled SigMF annotations."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from signals.dataset_format import Description
from signals.errors import require, require_range
from signals.recordings import Annotation, Listing, ReadSettings, Skipped, list_input, open_recording
from signals.recordings.identity import identify
from signals.recordings.listing import printable_name
from signals.recordings.radioml import RADIOML_SUFFIXES, plan_radioml
from signals.recordings.sigmf_files import is_our_annotations
from signals.recordings.splits import assign_splits
from signals.settings import MIN_FRAME_SAMPLES, DataSettings
from signals.shards import SHARD_FRAMES, SHARD_SAMPLES, Example, Origin, Plan, frame_bytes

NO_CLASS = ("unknown", "noise")
"""The labels by which `stage=classify` says that it found no class."""


class _Source(NamedTuple):
    """What planning needs of a recording. `captures` has a stretch, still unlabelled, for each tuning."""

    identity: int
    classified: bool  # whether its labels are the answers of `stage=classify`
    captures: list[Annotation]
    annotations: list[Annotation]


@dataclass(frozen=True)
class Stretch:
    """A labelled part of the recording at `path`, with its entries in the data set's columns."""

    path: Path
    annotation: Annotation
    split: int
    group: int
    identity: int


@dataclass(frozen=True)
class RecordingShard:
    """Stretches that are cut into frames as `stage=classify` cuts a recording into segments."""

    stretches: tuple[Stretch, ...]
    classes: tuple[str, ...]
    read: ReadSettings
    frame_samples: int
    most_frames: int
    store_iq: bool

    def examples(self) -> Iterator[Example]:
        from signals.bursts import find_segments

        for path, stretches in groupby(self.stretches, lambda stretch: stretch.path):
            recording = open_recording(path, **asdict(self.read))
            for stretch in stretches:
                mark = stretch.annotation
                part = recording.part(mark.start, mark.stop)
                segments = find_segments(part, self.most_frames, self.frame_samples, mark.band).segments
                require(segments, f"{path}: samples {mark.start} to {mark.stop} are constant; take them out")
                for cut in segments:
                    place = mark.start + cut.start, cut.tuned_to, cut.decimation, part.sample_rate_hz
                    yield Example(
                        cut.samples,
                        label=self.classes.index(mark.label),
                        snr_db=np.nan,
                        split=stretch.split,
                        group=stretch.group,
                        keyed_rate=cut.keyed_rate,
                        origin=Origin(stretch.identity, *place),
                    )


def plan_recordings(
    path: str | Path,
    data: DataSettings,
    seed: int = 0,
    read: ReadSettings | None = None,
    frame_samples: int = 16384,
    listing: Listing | None = None,
) -> Plan:
    """The shards of a data set made from the labelled recordings, or the RadioML file, at `path`.

    `listing` is `list_input(path)` unless given. Copies and stretches that cannot be used are named in the
    data set's settings, under `skipped`.
    """
    require_range("seed", seed, 0)
    path, read, listing = Path(path), read or ReadSettings(), listing or list_input(path)
    settings: dict[str, Any] = {
        "signals": None,
        "input": path.name,
        "data": asdict(data),
        "read": asdict(read),
        "seed": seed,
        "identified": True,  # which users' data was not in version 1
    }
    if path.suffix.lower() in RADIOML_SUFFIXES and path.is_file():
        require(
            read == ReadSettings(), f"{path} is a RadioML file, to which read.* does not apply; leave it out"
        )
        return plan_radioml(path, data, seed, settings)
    require(not data.class_names, "data.class_names is for a RadioML file; recordings name their own classes")
    sources = {file: _source(file, read) for file in listing.recordings}
    marks, unused = _labels(path, sources, listing.skipped)
    marks, copies = _without_copies(path, marks, sources)
    classes = tuple(sorted({mark.label for found in marks.values() for mark in found}))
    require(len(classes) > 1, f"{path} holds only the class {classes[0]!r}; give two or more")

    labels = {sources[file].identity: {mark.label for mark in found} for file, found in marks.items()}
    splits = assign_splits(labels, seed)
    stretches = [
        Stretch(file, mark, splits[identity], group, identity)
        for group, (file, identity) in enumerate(zip(marks, labels, strict=True))
        for mark in marks[file]
    ]
    most = data.train_frames + data.validation_frames + data.test_frames
    frames = sum(min(-(-len(stretch.annotation) // frame_samples), most) for stretch in stretches)
    skipped = [[printable_name(file, path), reason] for file, reason in sorted(unused + copies)]
    settings |= {"frame_samples": frame_samples, "skipped": skipped}
    return Plan(
        Description(classes, settings, tuple(printable_name(file, path) for file in marks)),
        [
            RecordingShard(batch, classes, read, frame_samples, most, data.store_iq)
            for batch in _batches(stretches)
        ],
        frames * frame_bytes(classes, frame_samples, data.store_iq),
    )


def _source(file: Path, read: ReadSettings) -> _Source:
    recording = open_recording(file, **asdict(read))
    captures = [Annotation("", capture.start, capture.stop) for capture in recording.captures]
    classified = is_our_annotations(file)
    annotations = [mark for mark in recording.annotations if not (classified and mark.label in NO_CLASS)]
    return _Source(identify(recording), classified, captures, annotations)


def _labels(
    root: Path, sources: dict[Path, _Source], skipped: tuple[Skipped, ...]
) -> tuple[dict[Path, list[Annotation]], list[Skipped]]:
    """Each recording's labelled stretches, and what cannot be used.

    Annotations give the classes if every recording has some and they name two or more. Otherwise the
    subfolders do.
    """
    folders = {file: file.relative_to(root).parts[:-1] for file in sources}
    named = {mark.label for source in sources.values() for mark in source.annotations}
    annotated = len(named) > 1 and all(source.annotations for source in sources.values())
    by_folder = all(folders.values()) and not annotated and not any(s.classified for s in sources.values())
    marks, unused = {}, []
    for file, source in sorted(sources.items(), key=lambda item: len(folders[item[0]])):
        found = source.annotations
        if by_folder:
            name = printable_name(root / folders[file][0], root)
            found = [replace(capture, label=name) for capture in source.captures]
        require(
            found or source.classified,
            f"{file} has no class; put each recording in a subfolder named for its class, or give it SigMF "
            "annotations with a core:label",
        )
        for mark in found:
            require(not mark.fault, f"{file}: the annotation {mark.label!r} {mark.fault}")
        long = [mark for mark in found if len(mark) >= MIN_FRAME_SAMPLES]
        if short := len(found) - len(long):
            unused.append(
                Skipped(file, f"has {short} stretch(es) under {MIN_FRAME_SAMPLES} samples, left out")
            )
        if long:
            marks[file] = long
        elif not found:
            unused.append(Skipped(file, "has no signal of a known class"))
    require(
        marks, f"{root} holds no labelled stretch of {MIN_FRAME_SAMPLES} samples or more; give longer ones"
    )
    if by_folder:
        _require_no_lost_class(root, {folders[file][0] for file in marks}, (*skipped, *unused))
    return dict(sorted(marks.items())), unused


def _require_no_lost_class(root: Path, classes: set[str], skipped: tuple[Skipped, ...]) -> None:
    """Refuse a subfolder that has what may be recordings, none of which is read."""
    for item in skipped:
        folder = item.path.relative_to(root).parts[0]
        require(
            folder in classes or not (root / folder).is_dir() or not item.may_be_recording,
            f"the class {folder!r} would be lost, as {item.path} {item.reason}",
        )


def _without_copies(
    root: Path, marks: dict[Path, list[Annotation]], sources: dict[Path, _Source]
) -> tuple[dict[Path, list[Annotation]], list[Skipped]]:
    """Keep the first of the files that hold the same samples, with the stretches of them all."""
    firsts: dict[int, Path] = {}
    kept: dict[Path, list[Annotation]] = {}
    copies = []
    for file, found in marks.items():
        first = firsts.setdefault(sources[file].identity, file)
        if first == file:
            kept[file] = list(found)
            continue
        copies.append(Skipped(file, f"holds the same samples as {printable_name(first, root)}"))
        labels = {replace(mark, label=""): mark.label for mark in kept[first]}
        for mark in found:
            label = labels.get(replace(mark, label=""))
            require(
                label in (None, mark.label),
                f"{first} and {file} hold the same samples, as {label!r} and as {mark.label!r}; take one out",
            )
            if label is None:
                kept[first].append(mark)
    return kept, copies


def _batches(stretches: list[Stretch]) -> Iterator[tuple[Stretch, ...]]:
    batch: list[Stretch] = []
    for stretch in stretches:
        batch.append(stretch)
        if len(batch) == SHARD_FRAMES or sum(len(item.annotation) for item in batch) >= SHARD_SAMPLES:
            yield tuple(batch)
            batch = []
    if batch:
        yield tuple(batch)
