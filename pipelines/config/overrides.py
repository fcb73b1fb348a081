"""From the arguments that a user types to overrides in Hydra's grammar."""

import dataclasses
import os
import re
from collections.abc import Iterable
from pathlib import Path

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from pipelines.config.presets import choices
from signals.errors import CyclopathError, require

# Hydra's grammar has no é, = or (, and reads 2024 as a number. The values of these keys are taken as typed.
TEXT_KEYS = (
    *("out", "cache", "model", "policy", "dataset", "input", "layouts", "eta", "scheduler"),
    *("read.variable", "recognizer.weights", "hydra.run.dir", "hydra.sweep.dir"),
)
NEVER_SWEPT = ("out", "cache", "hydra.run.dir", "hydra.sweep.dir")
FILE_PREFIX = "file_"  # of the name under which Hydra knows a scenario file


def for_hydra(arguments: Iterable[str], sweep: bool = False) -> list[str]:
    """Quote paths, read scenario files, and refuse what Hydra cannot parse. A `sweep` splits at commas.

    >>> for_hydra(["input=café (1).wav", "eta=0.9", "seed=1"])
    ["input='café (1).wav'", 'eta=0.9', 'seed=1']
    """
    overrides = []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        name = key.lstrip("+")
        require(not key.startswith("~"), f"{argument} would remove a setting; give it a value instead")
        require(value != "null" or name not in choices(), f"{name} is null; name one of those in --help")
        if equals and name in (*TEXT_KEYS, "scenario"):
            is_list = sweep and name not in NEVER_SWEPT and not os.path.lexists(value)
            values = value.split(",") if is_list and not value.startswith("range(") else [value]
            convert = _scenario if name == "scenario" else _eta if name == "eta" else _quoted
            argument = f"{key}={','.join(map(convert, values))}"
        try:
            is_sweep = OverridesParser.create().parse_override(argument).is_sweep_override()
        except HydraException as error:
            raise CyclopathError(
                f"cannot read {argument!r}; write KEY=VALUE, or KEY=[A,B] for a list"
            ) from error
        require(
            sweep or not is_sweep, f"{argument} has several values; write [A,B], or sweep with --multirun"
        )
        overrides.append(argument)
    return overrides


def _as_typed(value: str) -> str:
    """Without the inner quotes that Hydra's users are used to adding, and with ~ expanded."""
    is_quoted = re.fullmatch(r"""(['"]).*\1""", value) and not os.path.lexists(value)
    return os.path.expanduser(value[1:-1] if is_quoted else value)


def _quoted(value: str) -> str:
    if value == "null":
        return value
    text = _as_typed(value)
    return QuotedString(_literal(text) if os.path.lexists(text) else text, Quote.single).with_quotes()


def _literal(text: str) -> str:
    """Text in which OmegaConf expands no ${...}."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _eta(value: str) -> str:
    is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|range\(.*\)", value)
    return value if is_number else _quoted(value)


def _scenario(value: str) -> str:
    """Offer a user's file to Hydra as one more scenario. Read as plain YAML, it can expand nothing."""
    path = Path(_as_typed(value))
    if not (path.suffix or len(path.parts) > 1):
        return value
    from planning.files import load_scenario

    scenario = dataclasses.asdict(load_scenario(path))
    name = FILE_PREFIX + re.sub(r"[^A-Za-z0-9]", lambda odd: f"_{ord(odd[0]):x}_", str(path))
    ConfigStore.instance().store(name, scenario | {"name": _literal(scenario["name"])}, group="scenario")
    return name


def scenario_as_typed(name: str) -> str:
    """The path of the scenario file that Hydra knows as `name`. A preset's name stays as it is."""
    if not name.startswith(FILE_PREFIX):
        return name
    return re.sub(r"_([0-9a-f]+)_", lambda code: chr(int(code[1], 16)), name.removeprefix(FILE_PREFIX))
