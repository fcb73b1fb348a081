"""One run: check everything, claim the results folder, run the stages, and write the report."""

import dataclasses
import errno
import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from pipelines.context import Context
from pipelines.report.page import write_report
from pipelines.results import Section
from pipelines.runtime.folder import DEFAULT_PARENT, claim, new_dated_folder, require_writable
from pipelines.settings import STAGES, Settings
from signals.errors import CyclopathError, require

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
READ_BY = {
    "input": {"generate", "recognize", "ablate", "measuring eta", "classify"},
    "dataset": {"generate", "recognize", "ablate", "measuring eta"},
    "model": {"recognize", "ablate", "measuring eta", "classify"},
    "rivals": {"recognize", "ablate"},
    "select": {"classify"},
    "save_signals": {"classify"},
    "policy": {"plan"},
    "layouts": {"plan"},
    "pilot": {"plan"},
    "tensorboard": {"plan"},
}


def check(settings: Settings) -> None:
    """Refuse bad files, unwritable folders and jobs that are too large, before any long work."""
    _require_all_used(settings)
    ctx = Context(settings, Path(settings.out or DEFAULT_PARENT))
    require_writable("out", ctx.out)
    require_writable("cache", ctx.cache.folder)
    if settings.device != "auto":
        _ = ctx.device
    for stage in _stages(settings):
        if hasattr(stage, "check"):
            stage.check(ctx)


def run_job(settings: Settings) -> tuple[Path, list[Section]]:
    """Run `settings.stage`. Returns the results folder and each stage's results."""
    with own_errors():
        check(settings)
        ctx = Context(settings, Path(settings.out) if settings.out else new_dated_folder())
        with claim(ctx.out, dataclasses.asdict(settings), settings.inputs.values()) as record:
            sections = [stage.run(ctx) for stage in _stages(settings)]
            write_report(ctx, sections, record)
    return ctx.out, sections


def _require_all_used(settings: Settings) -> None:
    """Refuse a user's file, code or request that this stage would not look at."""
    stages, defaults = set(STAGES[settings.stage]), Settings()
    if "plan" in stages and settings.measures_eta:
        stages.add("measuring eta")
    for key, readers in READ_BY.items():
        require(
            getattr(settings, key) == getattr(defaults, key) or stages & readers,
            f"{key} has no effect on stage={settings.stage} with these settings; leave it out",
        )


def _stages(settings: Settings) -> list[ModuleType]:
    return [importlib.import_module(f"pipelines.stages.{name}") for name in STAGES[settings.stage]]


@contextmanager
def own_errors() -> Iterator[None]:
    """Turn the machine's refusals, such as a full disk, into one-line errors. A bug keeps its traceback."""
    try:
        yield
    except CyclopathError:
        raise
    except MemoryError as error:
        raise CyclopathError("out of memory; use fewer workers or fewer frames") from error
    except (OSError, RuntimeError) as error:
        in_text = re.search(r"errno = (\d+)", str(error))  # where HDF5 puts it
        number = int(in_text[1]) if in_text else getattr(error, "errno", None)
        where = getattr(error, "filename", None)
        if number in DISK_FULL:
            raise CyclopathError(
                f"no space left on the disk for {where or 'the cache or the results'}; "
                "free some, and the same command will continue"
            ) from error
        if isinstance(error, OSError) and where:
            raise CyclopathError(f"{where}: {error.strerror}; check the path and its permissions") from error
        raise
