"""`stage=plan`: train a policy, or take a saved one or a baseline, and fly it beside A*."""

from __future__ import annotations

import contextlib
import inspect
import threading
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelines.context import Context
from pipelines.report.plan_results import Flown, section
from pipelines.results import Section
from pipelines.runtime.limits import require_disk, require_memory
from pipelines.stages import eta
from pipelines.stages.plan_flights import Search, World, fly_all, timed
from planning.curve_log import CurveLog, require_tensorboard, tensorboard_log
from planning.files import layouts_content, load_layouts
from planning.settings import PlannerSettings, ScenarioSettings
from signals.errors import CyclopathError, require
from signals.storage.user_code import load_object

if TYPE_CHECKING:
    from planning.world.scenario import AnyLayouts

POLICY = "policy.safetensors"
CHECKPOINT_INTERVAL_S = 10  # when to save; never when to stop
SCALARS_PER_TRANSITION = 5  # in the replay: the action, the reward and the like
WEIGHT_COPIES = 12  # at most, in training: the target network, the best one, gradients and the optimiser's


def check(ctx: Context) -> None:
    """Refuse bad files, a policy of another shape, and a scenario that cannot be solved."""
    settings = ctx.settings
    planner, policy = settings.planner, Path(settings.policy) if settings.policy else None
    require(
        policy or not planner.fine_tune, "planner.fine_tune needs a policy to start from; add policy=FILE"
    )
    require(planner.learns or not policy, f"planner={planner.name} flies no policy; leave out one of the two")
    require(
        planner.look_ahead or planner.name not in ("astar", "reactive"),
        f"planner={planner.name} always checks its next legs; leave out planner.look_ahead=false",
    )
    require(
        not (planner.fine_tune and _is_result(ctx, settings.policy, POLICY)),
        f"the fine-tuned policy would replace {policy}, from which it starts; choose another out",
    )
    if settings.tensorboard:
        require(_trains(planner, policy), "tensorboard logs a training, and this run has none; leave it out")
        require_tensorboard()
    if settings.layouts:
        load_layouts(settings.layouts, settings.scenario)
    if settings.pilot is not None:
        _check_pilot(settings.pilot)
    arguments = settings.scenario, planner, policy, bool(settings.layouts)
    size = ctx.cache.entry("checked", _check_planning, *arguments).value(lambda: _check_planning(*arguments))
    mend = "lower planner.replay or planner.hidden"
    require_memory("the planner's training", 4 * size, mend)  # writing a checkpoint copies it three times
    require_disk("the planner's checkpoint", ctx.cache.folder, 2 * size, mend)
    eta.check(ctx)


def _trains(planner: PlannerSettings, policy: Path | None) -> bool:
    return planner.learns and (not policy or planner.fine_tune)


def _is_result(ctx: Context, given: str | None, name: str) -> bool:
    """Whether an input is the very file that the result `name` would replace."""
    return given is not None and Path(given).resolve() == (ctx.out / name).resolve()


def _check_pilot(name: str) -> None:
    """`pilot=module:name` names a function or class that takes the scenario, and gives a pilot."""
    make = load_object("pilot", name)
    try:
        inspect.signature(make).bind("scenario")
    except (TypeError, ValueError) as error:
        raise CyclopathError(
            f"pilot is {name}, which cannot be called with the scenario alone; name a function or class that "
            "takes the scenario, and gives your pilot(states, layouts)"
        ) from error


def _check_planning(
    settings: ScenarioSettings, planner: PlannerSettings, policy: Path | None, has_own_layouts: bool
) -> int:
    """Returns about how many bytes the state of the training takes."""
    from planning.learning.policy import Policy
    from planning.search import search_cells
    from planning.world.layouts import require_solvable
    from planning.world.scenario import Scenario

    scenario = Scenario(settings)
    search_cells(scenario, planner.search_cell_km)
    trains = _trains(planner, policy)
    flier = Policy(scenario, planner) if trains and not policy else None
    if policy:
        saved = Policy.load(policy, network=planner.network)
        flier = saved.moved_to(scenario, planner if trains else None, source=str(policy))
    if trains or not has_own_layouts:
        require_solvable(scenario)
    if not (trains and flier):
        return 0
    transitions = 0 if planner.name == "qlearning" else planner.replay
    floats_each = 2 * (flier.shape[0] + scenario.actions) + SCALARS_PER_TRANSITION  # before and after
    return np.float32().nbytes * transitions * floats_each + WEIGHT_COPIES * flier.values.weights.nbytes


def run(ctx: Context) -> Section:
    """Write plan.json, paths.csv, flights.csv, layouts.json, timing.json and the policy."""
    settings, planner = ctx.settings, ctx.settings.planner
    world, own_layouts = world_of(ctx), load_layouts(settings.layouts) if settings.layouts else None
    drawing = threading.Lock()  # the cache's own would say that another run is at work

    def layouts_to_fly() -> AnyLayouts:
        with drawing:
            return unseen_layouts(ctx, settings.scenario) if own_layouts is None else own_layouts

    def search_meanwhile() -> None:
        with contextlib.suppress(Exception):  # the main thread searches again, and reports it
            _search(ctx, world, layouts_to_fly(), planner.search_cell_km)

    def search() -> Search:
        if searching.is_alive():
            searching.join()
        return _search(ctx, world, layouts, planner.search_cell_km)

    searching = threading.Thread(target=search_meanwhile, daemon=True)
    policy = Path(settings.policy) if settings.policy else None
    if _trains(planner, policy):
        if ctx.workers > 1:
            searching.start()
        policy = ctx.publish(_train_and_log(ctx, world, policy))

    layouts = layouts_to_fly()
    is_constant = settings.measures_eta and settings.eta == "constant"
    measured = eta.eta_curve(ctx.replace(eta="curve")) if is_constant else None
    fly = partial(fly_all, world, planner, policy, layouts, measured)
    entry = ctx.cache.entry("flights", fly, _search)
    # A user's pilot is never cached: it may read files that we know nothing of, such as its weights.
    flown: Flown = fly(search, settings.pilot) if settings.pilot else entry.value(partial(fly, search))
    ctx.write_json("plan.json", flown["plan"])
    ctx.write_json("timing.json", {"cpu_seconds_per_layout": flown["seconds"]})
    if not _is_result(ctx, settings.layouts, "layouts.json"):
        ctx.write_json("layouts.json", layouts_content(layouts))
    for name, content in flown["tables"].items():
        ctx.write(name, content)
    return section(settings, flown, has_curve=len(world.eta) > 1)


def world_of(ctx: Context) -> World:
    """The scenario with its eta curve."""
    return World(ctx.settings.scenario, *eta.eta_curve(ctx))


def unseen_layouts(ctx: Context, settings: ScenarioSettings) -> AnyLayouts:
    """The scenario's evaluation layouts."""

    def draw() -> Any:
        from planning.world.layouts import evaluation_layouts
        from planning.world.scenario import Scenario

        layouts = evaluation_layouts(Scenario(settings))
        return layouts if isinstance(layouts, np.ndarray) else vars(layouts)

    stored = ctx.cache.entry("layouts", unseen_layouts, settings).value(draw)
    if isinstance(stored, np.ndarray):
        return stored
    from planning.world.scenario import Layouts

    return Layouts(**stored)


def searched(
    ctx: Context, world: World, layouts: AnyLayouts, cell_km: float | None
) -> list[list[int] | None]:
    """A*'s actions for each layout."""
    return _search(ctx, world, layouts, cell_km)["plans"]


def _search(ctx: Context, world: World, layouts: AnyLayouts, cell_km: float | None) -> Search:
    def plans(layouts: AnyLayouts) -> list[list[int] | None]:
        from planning.search import astar_actions
        from planning.world.scenario import Scenario

        found = astar_actions(Scenario(*world), layouts, cell_km)
        has_bar = len(layouts) > 1 and threading.current_thread() is threading.main_thread()
        return list(ctx.progress("Searching with A*", found, len(layouts)) if has_bar else found)

    def search() -> Search:
        found, seconds = timed(plans, layouts)
        return Search(plans=found, seconds=seconds)

    return ctx.cache.entry("astar", _search, world, layouts, cell_km).value(search)


def _train_and_log(ctx: Context, world: World, initial: Path | None) -> Path:
    """The trained policy's file. TensorBoard gets the curve as it grows, or from the cache all at once."""
    planner = ctx.settings.planner
    if not ctx.settings.tensorboard:
        return trainings(ctx, world, planner, initial)[-1]
    from planning.learning.policy import Policy

    with tensorboard_log(ctx.out / "tensorboard") as log:
        policy = trainings(ctx, world, planner, initial, log=log)[-1]
        log(Policy.load(policy, network=planner.network).history["curve"].tolist())
    return policy


def trainings(
    ctx: Context,
    world: World,
    planner: PlannerSettings,
    initial: Path | None = None,
    quiet: bool = False,
    log: CurveLog | None = None,
) -> list[Path]:
    """The policy's file after pre-training, where the settings ask for that, and after the main training."""
    train = partial(trained, ctx, world, planner, quiet=quiet)
    files = [train(initial, pretraining=True)] if planner.pretraining else []
    return [*files, train(files[0] if files else initial, pretraining=False, log=log)]


def trained(
    ctx: Context,
    world: World,
    planner: PlannerSettings,
    initial: Path | None,
    pretraining: bool,
    quiet: bool,
    log: CurveLog | None = None,
) -> Path:
    """The file of a trained policy. A training that was broken off continues from its last checkpoint."""
    entry = ctx.cache.entry(POLICY, trained, world, planner, initial, pretraining)

    def write(path: Path) -> None:
        from planning.learning.dqn import Trainer
        from planning.learning.policy import Policy
        from planning.world.scenario import Scenario

        start = Policy.load(initial, network=planner.network) if initial else None
        trainer = Trainer(Scenario(*world), planner, start, pretraining)
        if state := entry.load("checkpoint"):
            trainer.restore(state)
        saved_s, done = time.monotonic(), int(100 * trainer.progress)
        label = "Pre-training the planner" if pretraining else "Training the planner"
        percents = range(done + 1, 101)
        for percent in percents if quiet else ctx.progress(label, percents, 100, done):
            trainer.advance(percent / 100)
            if log:
                log(trainer.curve)
            if time.monotonic() - saved_s > CHECKPOINT_INTERVAL_S:
                entry.save("checkpoint", trainer.state())
                saved_s = time.monotonic()
        trainer.result().save(path)

    return entry.file(write)
