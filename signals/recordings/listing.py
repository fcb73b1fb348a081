"""What lies under `input`: the recordings, and every other file with the reason why it is not read."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from signals.errors import CyclopathError, require
from signals.recordings.formats import ADVICE, DOCUMENT, known_suffix, reader_for
from signals.recordings.sigmf_files import META, pair_files, read_pair

RESULT = "is a result of cyclopath"
_HIDDEN = "is hidden"
_LOOP = "is a link to a folder that holds it"
_NOTES = re.compile(r"(read_?me|licen[sc]e|copying)(\.txt|\.md)?", re.IGNORECASE)


class Skipped(NamedTuple):
    """A file or a whole folder that is not read. `reason` reads on from its name."""

    path: Path
    reason: str

    @property
    def may_be_recording(self) -> bool:
        """Whether a recording may be missed, which is not so of a document, a result or a hidden file."""
        return self.reason not in (DOCUMENT, RESULT, _HIDDEN, _LOOP)


class Listing(NamedTuple):
    """Every file is one of the recordings, holds the samples of one, or is skipped."""

    recordings: tuple[Path, ...]
    skipped: tuple[Skipped, ...]


def list_input(path: str | Path, is_result: Callable[[Path], bool] = lambda path: False) -> Listing:
    """A file itself, or what lies at any depth of a folder, through links too, in the order of the names.

    A SigMF pair is listed once, as its metadata file. `is_result` tells the files that we wrote.
    """
    path = Path(path)
    require(path.exists(), f"{path}: no such file or folder; check input=")
    if not path.is_dir():
        return Listing((path,), ())
    found = list(_walk(path, is_result, (path.resolve(),)))
    described = set()
    for file in found:
        if isinstance(file, Path) and file.suffix.lower() == META:
            with suppress(CyclopathError):  # the fault is reported when the recording is opened
                described.add(pair_files(file)[1].resolve())
    recordings = tuple(file for file in found if isinstance(file, Path) and file.resolve() not in described)
    skipped = tuple(
        item for item in found if isinstance(item, Skipped) and item.path.resolve() not in described
    )
    example = f": {skipped[0].path.name} {skipped[0].reason}" if skipped else "; give a folder that does"
    require(recordings, f"{path} holds no recordings{example}")
    return Listing(recordings, skipped)


def recording_files(path: Path) -> list[Path]:
    """The files that make up the recording at `path`."""
    if reader_for(path) is not read_pair:
        return [path]
    meta, data = pair_files(path)
    return [meta, *(pair_files(data) if data.suffix == META else [data])]


def printable_name(path: Path, root: Path) -> str:
    """A path within `root`, as text that can be stored. Of `root` itself, its name."""
    return storable(path.relative_to(root).as_posix() if root in path.parents else path.name)


def storable(text: object) -> str:
    r"""Text that may hold a file's name, in which a byte that is not UTF-8 is spelt out: `caf\xe9`."""
    return str(text).encode(errors="surrogateescape").decode(errors="backslashreplace")


def _walk(
    folder: Path, is_result: Callable[[Path], bool], above: tuple[Path, ...]
) -> Iterator[Path | Skipped]:
    try:
        entries = [(entry, entry.is_dir()) for entry in sorted(folder.iterdir())]
    except OSError as error:
        yield Skipped(folder, f"cannot be opened ({error.strerror})")
        return
    for entry, is_folder in entries:
        if is_result(entry):
            yield Skipped(entry, RESULT)
        elif entry.name.startswith(".") or entry.name == "__MACOSX":
            yield Skipped(entry, _HIDDEN)
        elif not is_folder:
            reason = _why_not(entry)
            yield Skipped(entry, reason) if reason else entry
        elif entry.resolve() in above:
            yield Skipped(entry, _LOOP)
        else:
            yield from _walk(entry, is_result, (*above, entry.resolve()))


def _why_not(file: Path) -> str:
    if _NOTES.fullmatch(file.name):
        return DOCUMENT
    if known_suffix(file):
        return ""
    unknown = "has no suffix of a known format; rename it, or give it by itself with read.sample_type"
    return ADVICE.get(file.suffix.lower(), unknown)
