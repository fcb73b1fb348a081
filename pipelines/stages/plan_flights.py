"""Flying the planner under test beside the baselines, and the plan stage's files."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, TypeVar

import numpy as np

from pipelines.report.examples import examples
from pipelines.report.plan_results import ASTAR, ASTAR_PATHS, GREEDY, REACTIVE, UNTRAINED, Flown
from pipelines.results import csv_bytes
from planning.settings import NO_RADAR_KM, PlannerSettings, ScenarioSettings
from signals.storage.user_code import load_object

if TYPE_CHECKING:
    from planning.evaluation import Flights
    from planning.learning.policy import Policy
    from planning.world.scenario import AnyLayouts, Scenario

Curve = tuple[np.ndarray, np.ndarray]
Result = TypeVar("Result")


class World(NamedTuple):
    """The arguments of `planning.Scenario`: its settings, and the eta curve."""

    settings: ScenarioSettings
    snr_db: np.ndarray
    eta: np.ndarray

    @property
    def has_eta(self) -> bool:
        """Whether eta means anything. In 2D, where no recognition runs, 1 stands in for it."""
        return self.settings.dimensions == 3 or bool((self.eta != 1).any())


class Search(TypedDict):
    """A*'s actions for each layout, or None where it found no path, and the CPU time that all took."""

    plans: list[list[int] | None]
    seconds: float


def timed(work: Callable[[AnyLayouts], Result], layouts: AnyLayouts) -> tuple[Result, float]:
    """`work(layouts)` and its CPU seconds in this thread. A go with no radars first loads the code."""
    work(np.array([[NO_RADAR_KM]]))
    began_s = time.thread_time()
    return work(layouts), time.thread_time() - began_s


def fly_all(
    world: World,
    planner: PlannerSettings,
    saved: Path | None,
    layouts: AnyLayouts,
    measured: Curve | None,
    search: Callable[[], Search],
    own_pilot: str | None = None,
) -> Flown:
    """Fly every planner over the same layouts.

    Args:
        world: What is flown.
        planner: The planner under test, unless there is a user's pilot.
        saved: Its policy, if it has one.
        layouts: Where.
        measured: The recogniser's curve, where the reward holds only a constant from it.
        search: Gives A*'s result. It is asked last, since it may still be at work in another thread.
        own_pilot: The `module:name` of what makes a user's pilot.
    """
    from planning.baselines import fly_greedy
    from planning.evaluation import fly
    from planning.learning.policy import Policy
    from planning.reactive import fly_reactive
    from planning.search import fly_plans
    from planning.world.scenario import Scenario

    scenario = Scenario(*world)
    policy = Policy.load(saved, scenario, planner.network) if saved else None
    if policy:
        policy.look_ahead &= planner.look_ahead
        policy.memory &= planner.memory
        policy.tie_break &= planner.tie_break
    runs = {
        REACTIVE: timed(partial(fly_reactive, scenario), layouts),
        GREEDY: timed(partial(fly_greedy, scenario, look_ahead=planner.look_ahead), layouts),
    }
    chosen = [ASTAR if planner.name == "astar" else planner.name]
    if policy:
        chosen = [policy.method]
        runs |= {policy.method: timed(policy.fly, layouts), UNTRAINED: timed(policy.untrained().fly, layouts)}
    if own_pilot:
        chosen.insert(0, own_pilot)
        pilot = load_object("pilot", own_pilot)(scenario)
        began_s = time.process_time()  # of all threads, which a user's pilot may use
        runs[own_pilot] = fly(scenario, pilot, layouts), time.process_time() - began_s
    about = _about(policy, layouts) if policy and not own_pilot else {"transferred": False}
    found = search()
    runs = {ASTAR: (fly_plans(scenario, layouts, found["plans"]), found["seconds"])} | runs

    flown = {name: runs[name][0] for name in (*chosen, *runs)}
    flights, optimum = flown[chosen[0]], flown[ASTAR]
    variant = policy.variant if policy and not own_pilot else chosen[0]
    plan = {"scenario": world.settings.name, "planner": variant} | _outcomes(flown, world.has_eta) | about
    if measured:
        judged = flights.judged_by(Scenario(world.settings, *measured), layouts)
        plan["mean_eta_by_curve"] = judged.summary()["mean_eta"]
    missed = np.flatnonzero(optimum.success & ~flights.success)
    return Flown(
        plan=plan,
        seconds={name: runs[name][1] / len(layouts) for name in flown},
        tables=_tables(flights, optimum, missed, world.has_eta),
        missed=missed.tolist(),
        examples=examples({name: flown[name] for name in (*chosen, ASTAR, REACTIVE)}, layouts),
        policy={"method": policy.method, "variant": policy.variant, "history": policy.history}
        if policy
        else None,
    )


def _outcomes(flown: dict[str, Flights], has_eta: bool) -> dict[str, Any]:
    """The first planner's numbers and failures, and every planner's numbers."""
    from planning.world.motion import OUTCOME_NAMES

    compared = {name: each.summary(flown[ASTAR]) for name, each in flown.items()}
    if not has_eta:
        compared = {name: numbers | {"mean_eta": None} for name, numbers in compared.items()}
    name, flights = next(iter(flown.items()))
    failed = np.flatnonzero(~flights.success).tolist()
    return compared[name] | {
        "solvable_layouts": int(np.any([each.success for each in flown.values()], axis=0).sum()),
        "failed": {str(layout): OUTCOME_NAMES[flights.outcome[layout]] for layout in failed},
        "endings": {str(layout): flights.ending(layout) for layout in failed},
        "compared": compared,
    }


def _about(policy: Policy, layouts: AnyLayouts) -> dict[str, Any]:
    """Where the policy learned, how its training went, and how it flies without its look-ahead."""
    from planning.learning.policy_file import recorded

    settings, returns = policy.scenario.settings, policy.history["returns"]
    sources = policy.transferred_from
    if not sources and not _are_like_its_own(policy.scenario, layouts):
        sources = [settings.name]
    unmasked = policy.moved_to(policy.scenario)
    unmasked.look_ahead, unmasked.memory = False, policy.memory
    _, _, arrivals = returns.T
    return {
        "reward": recorded((policy.trained_in or [settings])[-1])["reward"],
        "network": recorded(policy.settings)["network"],
        "transferred": bool(sources),
        "transferred_from": sources,
        "success_rate_without_look_ahead": float(unmasked.fly(layouts).success.mean()),
        "training_arrival_rate": float(arrivals.mean()) if len(returns) else None,
    }


def _are_like_its_own(scenario: Scenario, layouts: AnyLayouts) -> bool:
    """Whether `layouts` have the scenario's map or number of radars, and its ends unless those are random."""
    from planning.world.layouts import fixed_layout

    settings, given = scenario.settings, scenario.with_ends(layouts)
    fewest, most = settings.radar_range
    same_ends = (given.start_km == settings.start_km).all() and (given.target_km == settings.target_km).all()
    same_radars = fewest <= given.radars_km.shape[1] <= most and (
        settings.radars_km is None or (given.radars_km == fixed_layout(scenario)).all()
    )
    return bool(same_radars and (same_ends or settings.random_ends))


def _tables(flights: Flights, optimum: Flights, missed: np.ndarray, has_eta: bool) -> dict[str, bytes]:
    """The planner's paths and totals, and A*'s paths where it alone arrived."""
    from planning.world.motion import OUTCOME_NAMES

    totals = {
        "layout": np.arange(len(flights.outcome)),
        "outcome": np.array(OUTCOME_NAMES)[flights.outcome],
        "length_km": flights.length_km,
        "cost": flights.cost,
        "max_pd": flights.max_pd,
        "mean_eta": np.where(has_eta, flights.mean_eta.astype(object), ""),
        "astar_cost": np.where(optimum.success, optimum.cost.astype(object), ""),
    }
    tables = {"paths.csv": _paths(flights, totals["layout"]), "flights.csv": _csv(totals)}
    return tables | {ASTAR_PATHS: _paths(optimum, missed)} if len(missed) else tables


def _paths(flights: Flights, layouts: np.ndarray) -> bytes:
    from planning.world.motion import State

    rows = np.isin(flights.layout, layouts)
    state = State.of(flights.states[rows])
    columns = {"layout": flights.layout[rows], "step": state.steps.astype(int)}
    return _csv(columns | {name: getattr(state, name) for name in ("x_km", "y_km", "z_km", "pd", "eta")})


def _csv(columns: dict[str, np.ndarray]) -> bytes:
    return csv_bytes(list(columns), zip(*(column.tolist() for column in columns.values()), strict=True))
