"""A run's settings: Hydra composes them, and frozen dataclasses check them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from pipelines.config.composing import compose, hydra_session, plain_values
from pipelines.config.overrides import for_hydra
from planning.settings import PlannerSettings, ScenarioSettings, StudySettings
from recognition.selection import Selection
from recognition.settings import RecognizerSettings
from signals.errors import (
    CyclopathError,
    as_type,
    check_fields,
    require,
    require_choice,
    require_range,
)
from signals.recordings import ReadSettings
from signals.settings import DataSettings, SignalSettings
from signals.storage.user_code import load_object

STAGES = {
    "all": ("generate", "recognize", "plan"),
    **{name: (name,) for name in ("generate", "recognize", "plan", "classify", "reproduce", "ablate")},
}
"""The modules of `pipelines.stages` that each stage runs."""
MEASURED_ETAS = ("curve", "constant")
MAX_WORKERS = 1024
CODE_KEYS = (("scenario", "reward"), ("planner", "network"))
"""Keys that take a function, which a command line names as `module:function`. Only `settings_from`
imports it. A scenario file has been checked before that, so no file that users pass around runs code."""


@dataclass(frozen=True)
class Settings:
    """All that a run is told. conf/config.yaml explains every key."""

    stage: str = "all"
    seed: int = 0
    device: str = "auto"
    workers: int | None = None
    scheduler: str | None = None
    out: str | None = None
    overwrite: bool = False
    miniature: bool = False
    cache: str = "outputs/cache"
    eta: str | float = "curve"
    model: str | None = None
    policy: str | None = None
    dataset: str | None = None
    input: str | None = None
    layouts: str | None = None
    pilot: str | None = None
    save_signals: bool = False
    tensorboard: bool = False
    rivals: tuple[str, ...] = ()
    pd_map_heading_deg: float | None = None
    read: ReadSettings = field(default_factory=ReadSettings)
    select: Selection = field(default_factory=Selection)
    signals: SignalSettings = field(default_factory=SignalSettings)
    data: DataSettings = field(default_factory=DataSettings)
    recognizer: RecognizerSettings = field(default_factory=RecognizerSettings)
    scenario: ScenarioSettings = field(default_factory=ScenarioSettings)
    planner: PlannerSettings = field(default_factory=PlannerSettings)
    study: StudySettings = field(default_factory=StudySettings)

    def __post_init__(self) -> None:
        check_fields(self)
        require_choice("stage", self.stage, STAGES)
        require(0 <= self.seed < 2**32, f"seed is {self.seed}; give a whole number from 0 to {2**32 - 1}")
        if self.workers is not None:
            require_range("workers", self.workers, 1, MAX_WORKERS)
        require(
            re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", self.device),
            f"device is {self.device!r}; choose from auto, cpu, cuda, cuda:N",
        )
        if not isinstance(self.eta, str):
            require_range("eta", self.eta, 0, 1)
        if self.pd_map_heading_deg is not None:
            require_range("pd_map_heading_deg", self.pd_map_heading_deg, -360, 360)
        for key in ("out", "cache", "scheduler", "model", "policy", "dataset", "input", "layouts", "eta"):
            require(getattr(self, key) != "", f"{key} is empty; give it a value, or leave it out")

    @property
    def measures_eta(self) -> bool:
        """Whether planning runs the recognition first. A 2D scenario never does."""
        return self.eta in MEASURED_ETAS and self.scenario.dimensions == 3

    @property
    def inputs(self) -> dict[str, Path]:
        """The user's files and folders that this run reads, by key."""
        names = {key: getattr(self, key) for key in ("model", "policy", "dataset", "input", "layouts", "eta")}
        names["recognizer.weights"] = self.recognizer.weights
        if self.eta in MEASURED_ETAS:
            del names["eta"]
        return {key: Path(name) for key, name in names.items() if isinstance(name, str)}


class IsSweep(CyclopathError):
    """The settings describe many runs, where one was asked for."""


def load_settings(*overrides: str, config_dir: str | Path | None = None) -> Settings:
    """The settings that a command line gives. `config_dir` is its `--config-dir`.

    >>> load_settings("signals=varied", "signals.classes=[BPSK,QAM16]").signals.classes
    ('BPSK', 'QAM16')
    """
    with hydra_session(config_dir):
        config = compose(for_hydra(overrides))
    if config.hydra.mode == RunMode.MULTIRUN:
        raise IsSweep("hydra.mode is MULTIRUN; give these settings to pipelines.sweep.run_sweep")
    require(
        not config.hydra.sweeper.get("params") and config.hydra.runtime.choices["hydra/launcher"] == "basic",
        "hydra.sweeper.params and hydra/launcher are for a sweep; add --multirun",
    )
    return settings_from(config)


def settings_from(config: DictConfig) -> Settings:
    """Check a composed configuration, and build its dataclasses."""
    values = plain_values(config)
    for group, key in CODE_KEYS:
        text = OmegaConf.select(config, f"{group}.{key}")
        if isinstance(text, str) and ":" in text:
            values[group][key] = load_object(f"{group}.{key}", text)
    settings: Settings = as_type(Settings, values)
    for key, path in settings.inputs.items():
        others = ", or curve, constant or a number" if key == "eta" else ""
        require(path.exists(), f"{key} is {path}, which does not exist; give the right path{others}")
    return settings
