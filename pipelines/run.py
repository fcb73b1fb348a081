"""The command line: `cyclopath KEY=VALUE ...`, or `python pipelines/run.py KEY=VALUE ...` in a checkout."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if __name__ == "__main__":  # as a script: import this checkout, here and in the jobs of a sweep
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.environ.get("PYTHONPATH")]))

from pipelines import CONF, __version__
from pipelines.runtime.limits import collect_garbage_rarely
from pipelines.runtime.terminal import ctrl_c, print_table, printable
from signals.errors import CyclopathError, require

if TYPE_CHECKING:
    from pipelines.results import Section

EXAMPLES = """\
examples:
  cyclopath stage=all                      data set, recogniser, planner and report
  cyclopath stage=all experiment=smoke     the same in miniature
  cyclopath stage=classify input=capture.wav
  cyclopath stage=plan scenario=my_map.yaml
  cyclopath --multirun stage=plan eta=0.9 planner.seed=0,1,2"""
INFO_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CyclopathError(f"{message}; settings are written KEY=VALUE, see --help")

    def format_help(self) -> str:
        from pipelines.config.presets import choices

        groups = "".join(f"  {group + '=':14}{', '.join(names)}\n" for group, names in choices().items())
        keys = "\n\n".join((CONF / "config.yaml").read_text("utf-8").split("\n\n")[1:-1])
        return (
            f"{super().format_help()}\ngroups (scenario may also be your own FILE.yaml):\n{groups}\n"
            f"settings and their defaults (--cfg job shows those of the groups too):\n{keys}\n"
        )


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    collect_garbage_rarely()
    try:
        with ctrl_c():
            return _command(argv)
    except CyclopathError as error:
        message, status = str(error), 1
    except KeyboardInterrupt:
        message, status = "interrupted; the same command continues from here", 130
    print(f"cyclopath: {printable(message)}", file=sys.stderr)
    return status


def _parser() -> _Parser:
    parser = _Parser(
        prog="cyclopath",
        description="Modulation recognition from cyclic spectra, and DQN path planning among radars.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings, listed below")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over values written A,B,C")
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own Hydra configs")
    parser.add_argument("--version", action="version", version=f"cyclopath {__version__}")
    flag = partial(parser.add_argument_group("Hydra's own, which run nothing").add_argument, default=None)
    flag("-c", "--cfg", choices=["job", "hydra", "all"], help="print all the settings")
    flag("--resolve", action="store_true", help="with --cfg, fill in each ${...}")
    flag("-p", "--package", metavar="GROUP", help="with --cfg, print this group alone")
    flag("-i", "--info", nargs="?", const="all", choices=INFO_TOPICS, help="show how they are composed")
    flag("-sc", "--shell-completion", action="store_true", help='eval "$(cyclopath -sc install=bash)"')
    return parser


def _command(argv: Sequence[str] | None) -> int:
    options = vars(_parser().parse_intermixed_args(argv))
    overrides, multirun, config_dir = (options.pop(name) for name in ("overrides", "multirun", "config_dir"))
    if any(options.values()):
        _ask_hydra(options, overrides, config_dir)
        return 0

    out, sections = _run(overrides, multirun, config_dir)
    for line in (line for section in sections for line in section.summary):
        print(printable(line))
    for table in (table for section in sections for table in section.tables if table.printed):
        print(f"\n{printable(table.caption)}")
        print_table(table.columns, table.rows)
    print(printable(f"Results are in {out}; open {out / 'report.html'}"))
    for section in sections:
        if section.error:
            raise CyclopathError(section.error)
    return 0


def _run(overrides: list[str], multirun: bool, config_dir: str | None) -> tuple[Path, list[Section]]:
    from pipelines.settings import IsSweep, load_settings

    if not (multirun or "hydra.mode=MULTIRUN" in overrides):
        with suppress(IsSweep):  # the user's own config may ask for one
            settings = load_settings(*overrides, config_dir=config_dir)
            from pipelines.job import run_job

            return run_job(settings)
    from pipelines.sweep import run_sweep

    return run_sweep(overrides, config_dir)


def _ask_hydra(flags: dict[str, str | bool | None], overrides: list[str], config_dir: str | None) -> None:
    """Have Hydra answer its own flags."""
    from pipelines.config.composing import run_hydra
    from pipelines.config.overrides import for_hydra
    from pipelines.settings import IsSweep, load_settings

    require(flags["cfg"] or not (flags["resolve"] or flags["package"]), "--resolve and --package need --cfg")
    if not flags["shell_completion"]:
        with suppress(IsSweep):
            load_settings(*overrides, config_dir=config_dir)  # a mistake is refused here as in a run
    arguments = for_hydra(overrides)
    for name, value in flags.items():
        if value:
            arguments.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    run_hydra(lambda _: None, arguments, config_dir)


if __name__ == "__main__":
    sys.exit(main())
