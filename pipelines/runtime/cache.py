"""Results stored under a hash of what determines them, safe against kills, damage and other runs.

CACHE/policy-3f2a.../policy.safetensors   the result
                     sha256               its checksum, written last
                     work/                checkpoints and chunks, until the result exists
                     lock                 held by the run that is making it
"""

import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from pipelines.runtime.code_graph import Code, edited
from pipelines.runtime.fingerprint import file_digest, fingerprint
from signals.errors import CyclopathError
from signals.storage import PARTIAL_SUFFIX, load_arrays, save_arrays, write_bytes

VALUE_KIND = "cached value"
VALUE_VERSION = 1
DIGEST_LETTERS = 24
ENTRY_FOLDER = re.compile(rf".+-[0-9a-f]{{{DIGEST_LETTERS}}}")


@dataclass(frozen=True)
class Entry:
    """One result in the cache. As an ingredient of another entry, it stands for its own ingredients."""

    code: Code
    path: Path = field(compare=False)

    def is_ready(self) -> bool:
        """Whether the result exists and is undamaged."""
        seal = self.path.with_name("sha256")
        return seal.is_file() and self.path.is_file() and seal.read_bytes() == file_digest(self.path).encode()

    def file(self, write: Callable[[Path], object]) -> Path:
        """The path of the result, which `write(path)` makes unless it is ready."""
        if self.is_ready():
            return self.path
        with self._lock():
            if not self.is_ready():
                folder = self.path.parent
                (folder / "sha256").unlink(missing_ok=True)
                for leftover in folder.rglob(f"*{PARTIAL_SUFFIX}"):
                    leftover.unlink()
                (folder / "work").mkdir(exist_ok=True)
                write(self.path)
                if not edited(self.code.modules):  # otherwise nobody knows which code ran
                    write_bytes(folder / "sha256", file_digest(self.path).encode())
                shutil.rmtree(folder / "work")
        return self.path

    def value(self, compute: Callable[[], Any]) -> Any:
        """The result of `compute()`: JSON-like data, with arrays and bytes anywhere. Tuples become lists."""
        return load_value(self.file(lambda path: save_value(path, compute())))

    def save(self, name: str, value: Any) -> None:
        """From inside `file` or `value`, keep a checkpoint or a finished chunk for a run that resumes."""
        if not edited(self.code.modules):
            save_value(self.path.parent / "work" / name, value)

    def load(self, name: str) -> Any:
        """What `save` kept, or None if it is absent or damaged."""
        try:
            return load_value(self.path.parent / "work" / name)
        except CyclopathError:
            return None

    def unfinished_bytes(self) -> int:
        """The disk space that an earlier, broken-off attempt holds."""
        with suppress(FileNotFoundError):  # another run is at work
            return sum(file.stat().st_size for file in self.path.parent.rglob("*"))
        return 0

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path.with_name("lock"))
        try:
            lock.acquire(timeout=1)
        except Timeout:
            print(f"Waiting for another run that is making {self.path}", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


@dataclass(frozen=True)
class Cache:
    """A folder of entries."""

    folder: Path

    def entry(self, name: str, *ingredients: object) -> Entry:
        """The entry with the file name `name` that `ingredients` determine; see `fingerprint`."""
        code = fingerprint(name, *ingredients)
        return Entry(code, self.folder / f"{Path(name).stem}-{code.digest[:DIGEST_LETTERS]}" / name)


def save_value(path: Path, value: Any) -> None:
    """Store JSON-like data that holds arrays and bytes, without pickle."""
    arrays: dict[str, np.ndarray] = {}
    info = {"value": _pack(value, arrays)}
    save_arrays(path, VALUE_KIND, VALUE_VERSION, arrays, info)


def load_value(path: Path) -> Any:
    """Read what `save_value` stored."""
    arrays, info = load_arrays(path, VALUE_KIND, VALUE_VERSION)
    return _unpack(info["value"], arrays)


def _pack(item: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`item` as JSON, with its arrays and bytes moved into `arrays`.

    As a nested function it would refer to itself, and hold them until the garbage collector next ran.
    """
    if isinstance(item, np.ndarray):
        assert not item.dtype.hasobject, "an array of objects cannot be stored"
        return {"@array": [_keep(item.tobytes(), arrays), item.dtype.str, item.shape]}
    if isinstance(item, bytes):
        return {"@bytes": _keep(item, arrays)}
    if isinstance(item, Mapping):
        return {str(key): _pack(inner, arrays) for key, inner in item.items()}
    if isinstance(item, list | tuple):
        return [_pack(inner, arrays) for inner in item]
    return item.item() if isinstance(item, np.generic) else item


def _keep(content: bytes, arrays: dict[str, np.ndarray]) -> str:
    name = str(len(arrays))
    arrays[name] = np.frombuffer(content, np.uint8)
    return name


def _unpack(item: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match item:
        case {"@array": [name, dtype, shape]}:
            return arrays[name].view(dtype).reshape(shape)
        case {"@bytes": name}:
            return arrays[name].tobytes()
        case dict():
            return {key: _unpack(inner, arrays) for key, inner in item.items()}
        case list():
            return [_unpack(inner, arrays) for inner in item]
    return item
