"""Memory and disk: refusing a job that cannot fit, before it starts."""

import atexit
import gc
import os
import shutil
from pathlib import Path

import psutil

from signals.errors import CyclopathError

NEW_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # Python 3.11's own is 700


class DoesNotFit(CyclopathError):
    """The job is too large for this machine. Another one may have room."""


def collect_garbage_rarely() -> None:
    """Importing torch makes millions of objects that live to the end, and Python would search them often."""
    gc.set_threshold(NEW_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def nearest_existing(folder: Path) -> Path:
    """`folder`, or the nearest of its parents that exists."""
    return next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))


def require_disk(what: str, folder: Path, size: float, mend: str) -> None:
    """Refuse unless `size` bytes fit in `folder`, which need not exist yet."""
    free = shutil.disk_usage(nearest_existing(folder)).free
    if size > free:
        raise CyclopathError(
            f"{what} needs about {size_text(size)} in {folder}, and {size_text(free)} is free; {mend}"
        )


def require_memory(what: str, size: float, mend: str) -> None:
    """Refuse unless `size` bytes fit in the memory that is free."""
    free = psutil.virtual_memory().available
    if size > free:
        raise DoesNotFit(
            f"{what} needs about {size_text(size)} of memory, and {size_text(free)} is free; {mend}"
        )


def size_text(size: float) -> str:
    """Bytes in MB or GB.

    >>> size_text(2.5e6), size_text(4.2e12)
    ('2.5 MB', '4,200.0 GB')
    """
    return f"{size / 1e6:,.1f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"
