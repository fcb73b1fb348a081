"""Refusing a job that cannot fit, before it starts."""

import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import psutil

from signals.errors import require


def require_disk(what: str, needs: Iterable[tuple[Path, float]], mend: str) -> None:
    """Refuse unless each (folder, bytes) fits. Folders on one disk share it, and need not exist yet."""
    taken: Counter[int] = Counter()
    folders = {}
    for folder, size in needs:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        taken[existing.stat().st_dev] += int(size)
        folders[existing.stat().st_dev] = folder, shutil.disk_usage(existing).free
    for disk, (folder, free) in folders.items():
        require(
            taken[disk] <= free,
            f"{what} needs about {size_text(taken[disk])} on the disk of {folder}, "
            f"which has {size_text(free)} free; {mend}",
        )


def require_memory(what: str, size: float, mend: str) -> None:
    """Refuse unless `size` bytes fit in the memory that is free."""
    free = psutil.virtual_memory().available
    require(
        size <= free, f"{what} needs about {size_text(size)} of memory, and {size_text(free)} is free; {mend}"
    )


def size_text(size: float) -> str:
    """Bytes in MB or GB.

    >>> size_text(2.5e6), size_text(4.2e12)
    ('2.5 MB', '4,200.0 GB')
    """
    return f"{size / 1e6:,.1f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"
