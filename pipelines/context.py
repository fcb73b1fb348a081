"""What a stage is given: the settings, the results folder, the cache, the workers and progress bars."""

from __future__ import annotations

import dataclasses
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from pipelines.runtime.cache import Cache, Entry
from pipelines.runtime.executor import parallel_map
from pipelines.runtime.ownership import Results
from signals.storage import json_bytes

if TYPE_CHECKING:
    from pipelines.settings import Settings


@dataclass(frozen=True)
class Context:
    """One run. `out` is its results folder."""

    settings: Settings
    out: Path

    @property
    def cache(self) -> Cache:
        """The cache, which runs may share."""
        return Cache(Path(self.settings.cache))

    @property
    def workers(self) -> int:
        """How many processes or threads to use."""
        from joblib import cpu_count

        return self.settings.workers or cpu_count()

    @cached_property
    def device(self) -> str:
        """`cpu` or `cuda[:N]`. Loads torch only where a GPU's driver is installed, or a GPU is asked for."""
        wanted = self.settings.device
        if wanted == "cpu" or (wanted == "auto" and not shutil.which("nvidia-smi")):
            return "cpu"
        from recognition.resnet import pick_device

        return str(pick_device(wanted))

    def replace(self, **changes: Any) -> Context:
        """The same run with some settings replaced, as in `ctx.replace(signals=VARIED)`."""
        return Context(dataclasses.replace(self.settings, **changes), self.out)

    def write(self, name: str, content: bytes) -> Path:
        """Write a result into `out`, or a subfolder of it. It never replaces a user's file, or an input."""
        return self._results.write(name, content)

    def write_json(self, name: str, content: object) -> Path:
        """`write`, as JSON."""
        return self.write(name, json_bytes(content))

    def publish(self, cached: Path, name: str | None = None) -> Path:
        """`write` a copy of a file from the cache."""
        return self._results.copy(name or cached.name, cached)

    @cached_property
    def _results(self) -> Results:
        return Results(self.out, self.settings.inputs.values())

    def progress(
        self, description: str, items: Iterable[Any] | None = None, total: int | None = None, initial: int = 0
    ) -> tqdm:
        """A tqdm bar with the time left. Iterate over it, or call its `update` inside a `with` block."""
        return tqdm(
            items,
            desc=description,
            total=total,
            initial=initial,
            delay=0.5,
            mininterval=0.2 if sys.stderr.isatty() else 10,
            bar_format="{desc}: {percentage:3.0f}%|{bar:24}| {elapsed} gone, {remaining} left{postfix}",
        )

    def map(
        self,
        description: str,
        function: Callable[[Any], Any],
        items: Sequence[Any],
        *,
        then: Callable[[Any], Any] = lambda result: result,
        keep: Entry | None = None,
        parallel: bool = True,
        scheduler: str | None = None,
    ) -> Iterator[Any]:
        """Yield `then(function(item))` for each item, in order, under a progress bar.

        Args:
            then: Runs in this process, while the workers go on.
            keep: The entry being made. Each result is kept in it under `description`, so that a run resumes.
            parallel: Use worker processes of one thread each. If false, work here with all threads.
            scheduler: The address of a Dask scheduler, to use in place of local processes.
        """
        names = [f"{description.replace('/', ' ')} {index}" for index in range(len(items))]
        done = [keep is not None and keep.load(name) is not None for name in names]
        missing = [item for item, is_done in zip(items, done, strict=True) if not is_done]
        spread = partial(parallel_map, workers=min(self.workers, len(missing)), scheduler=scheduler)
        fresh = spread(function, missing) if parallel else map(function, missing)
        with self.progress(description, total=len(items), initial=sum(done)) as bar:
            for name, is_done in zip(names, done, strict=True):
                if keep is not None and is_done:
                    yield keep.load(name)
                    continue
                result = then(next(fresh))
                if keep is not None:
                    keep.save(name, result)
                bar.update()
                yield result
