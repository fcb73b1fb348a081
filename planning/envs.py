"""The scenarios as Gymnasium environments. Importing this module registers them."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from planning.evaluation import Pilot
from planning.files import layouts_from, load_scenario
from planning.rendering import render
from planning.settings import SCENARIOS, ScenarioSettings
from planning.world.layouts import (
    TRAINING,
    draw_layouts,
    draw_starts,
    fixed_layout,
    has_ample_room,
    has_path,
    require_solvable,
)
from planning.world.motion import ARRIVED, ETA, FLYING, OUTCOME, PD, POSITION, STATE_SIZE
from planning.world.observations import BOUND
from planning.world.scenario import AnyLayouts, Scenario, radars_of
from signals.errors import as_type, require, require_choice, require_range

IDS = {
    "cyclopath/UCAV3D-v0": "ucav3d",
    "cyclopath/UCAV3DAny-v0": "ucav3d_any",
    "cyclopath/Stealth2D-v0": "stealth2d",
    "cyclopath/Stealth2DFixedRCS-v0": "stealth2d_fixed_rcs",
}
_BLOCKS, _BLOCK = 16, 4096  # layouts are drawn a block at a time, as one alone costs about as much


class _Block(NamedTuple):
    """Starts to draw from. `is_sure` marks those whose layout is given, or known to have a safe path."""

    layouts: AnyLayouts
    radars_km: np.ndarray
    states: np.ndarray
    is_sure: np.ndarray


class _Starts:
    """The starts that flights are drawn from, with their radars. A flight's own generator picks one."""

    def __init__(self, scenario: Scenario, random_share: float, layout: AnyLayouts | None = None) -> None:
        self._scenario, self._random_share = scenario, random_share
        self._deaf = Scenario(scenario.settings)
        self._layout = fixed_layout(scenario) if layout is None and scenario.settings.is_fixed else layout
        self.radars = scenario.settings.radar_range[1] if layout is None else radars_of(layout).shape[1]
        self._count = _BLOCKS * _BLOCK if self._layout is None or random_share else 1
        self._blocks: dict[int, _Block] = {}
        if self._layout is None:
            require_solvable(scenario)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A state, and its radars (radars, 2). A tight layout is searched when it is first drawn."""
        while True:
            number, row = divmod(int(rng.random() * self._count), _BLOCK)
            if number not in self._blocks:
                self._blocks[number] = self._block(np.random.default_rng([TRAINING, _BLOCKS, number]))
            block = self._blocks[number]
            if block.is_sure[row] or has_path(self._deaf, block.layouts[row : row + 1])[0]:
                block.is_sure[row] = True
                return block.states[row], block.radars_km[row % len(block.radars_km)]

    def _block(self, rng: np.random.Generator) -> _Block:
        scenario, size = self._scenario, min(self._count, _BLOCK)
        if self._layout is None:
            layouts = each = draw_layouts(scenario, size, rng, screened=False)
            is_sure = has_ample_room(scenario, layouts)
        else:
            layouts, each, is_sure = self._layout, self._layout[np.zeros(size, int)], np.ones(size, bool)
        return _Block(
            layouts, radars_of(layouts), draw_starts(scenario, each, self._random_share, rng), is_sure
        )


@lru_cache(maxsize=4)
def _shared_starts(
    settings: ScenarioSettings, snr_db: tuple[float, ...], eta: tuple[float, ...], random_share: float
) -> _Starts:
    """One for all the environments that are alike, so that each does not draw the same blocks again."""
    return _Starts(Scenario(settings, snr_db, eta), random_share)


class FlightVectorEnv(VectorEnv):
    """Many flights, stepped in one call. It behaves as `SyncVectorEnv` does over as many `FlightEnv`s.

    Action space: `Discrete(26)` directions in 3D; `Discrete(5)` turns of 0, 45, 90, -45 and -90° in 2D.
    `action_masks()` tells which are safe.

    Observation space: the float32 features of `planning.world.observations`, and with `look_ahead` each
    next leg's danger: its SNR over that of the Pd limit, or 2 if the leg is detected or leaves the airspace.

    Reward: the scenario's; see `planning.world.rewards`.

    Start: on the fixed map, or in one of 65,536 random layouts, less those with no safe path. None is an
    evaluation layout.

    End: terminated on arrival, detection, leaving the airspace, or a time-out. Where the observation does
    not hold the time left, a time-out truncates instead. A flight that ends is reset by the next step.

    Info: `position_km`, `pd` (the highest on the last leg), `eta`, and `is_success`: arrived, and never
    detected.

    Args:
        num_envs: Flights at once.
        scenario: A name, a YAML file or settings.
        snr_db: With `eta`, the recogniser's curve.
        eta: From 0 to 1.
        look_ahead: Whether the next legs' Pd is observed.
        random_starts: The share of flights that start at a random safe place.
        render_mode: None or `rgb_array`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioSettings | str | Path = "ucav3d",
        snr_db: ArrayLike = (0,),
        eta: ArrayLike = (1,),
        look_ahead: bool = False,
        random_starts: float = 0.0,
        render_mode: str | None = None,
    ) -> None:
        self.num_envs, self.render_mode = as_type(int, num_envs, "num_envs"), render_mode
        self.look_ahead = as_type(bool, look_ahead, "look_ahead")
        self.random_starts = as_type(float, random_starts, "random_starts")
        require_range("num_envs", self.num_envs, 1, 10**6)
        require_range("random_starts", self.random_starts, 0, 1)
        require_choice("render_mode", render_mode, (None, "rgb_array"))
        if not isinstance(scenario, ScenarioSettings):
            scenario = SCENARIOS.get(str(scenario)) or load_scenario(scenario)
        self.scenario = Scenario(scenario, snr_db, eta)
        size = self.scenario.view.size + look_ahead * self.scenario.actions
        self.single_observation_space = Box(-BOUND, BOUND, (size,), np.float32)
        self.single_action_space = Discrete(self.scenario.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

        curve = tuple(self.scenario.snr_db), tuple(self.scenario.eta)
        world = replace(scenario, reward=ScenarioSettings.reward)  # a user's own may not be hashable
        self._usual = _shared_starts(world, *curve, self.random_starts)
        self._starts = np.full(self.num_envs, self._usual)
        seeded = [seeding.np_random() for _ in range(self.num_envs)]
        self._generators, self._seeds = map(list, zip(*seeded, strict=True))
        self.states = np.zeros((self.num_envs, STATE_SIZE))
        self.layouts = np.zeros((self.num_envs, self._usual.radars, 2))
        self._was_detected = np.zeros(self.num_envs, bool)
        self._trail: list[np.ndarray] = []

    @property  # type: ignore[override]
    def np_random(self) -> tuple[np.random.Generator, ...]:
        """Each flight's generator. Set it to one for each, or to one for all to share."""
        return tuple(self._generators)

    @np_random.setter
    def np_random(self, given: np.random.Generator | Sequence[np.random.Generator]) -> None:
        generators = list(as_type(tuple[np.random.Generator, ...], given, "np_random"))
        require(len(generators) in (1, self.num_envs), f"give np_random 1 generator, or {self.num_envs}")
        self._generators, self._seeds = generators * (self.num_envs // len(generators)), [-1] * self.num_envs

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        """Each generator's seed, or -1 where it was set directly."""
        return tuple(self._seeds)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start the flights anew.

        Args:
            seed: One for each flight, or the first flight's, which rises by 1 for each next one.
            options: `reset_mask`, bool (num_envs,), restarts those flights alone. `layout`, as in a file of
                layouts, is flown until their next `reset`, through any automatic ones.
        """
        options = _checked_options(options, ("layout", "reset_mask"))
        chosen = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        require(
            chosen.shape == (self.num_envs,) and chosen.dtype == bool and chosen.any(),
            f"reset_mask must be {self.num_envs} booleans, of which at least one is true",
        )
        require(self._trail or chosen.all(), "reset all the flights before you reset some with reset_mask")
        seeds, starts = _each_seed(seed, self.num_envs), self._usual
        if options.get("layout") is not None:
            layout = layouts_from([options["layout"]], self.scenario.settings)
            starts = _Starts(self.scenario, self.random_starts, layout)
        self._starts[chosen] = starts
        self.layouts = _padded(self.layouts, max(each.radars for each in self._starts))
        for flight in np.flatnonzero(chosen).tolist():
            if seeds[flight] is not None:
                self._generators[flight], self._seeds[flight] = seeding.np_random(seeds[flight])
        self.states = self.states.copy()  # the trail holds the old array
        self._restart(np.flatnonzero(chosen))
        return self._record_and_observe(), self._info(chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Fly one leg in every flight."""
        self._require_reset()
        actions, before = np.ravel(actions), self.states
        self.states = self.scenario.step(before, actions, self.layouts)
        rewards = self.scenario.reward(before, self.states)
        ended = np.flatnonzero(before[:, OUTCOME] != FLYING)
        self._restart(ended)
        rewards[ended] = 0
        terminated = self.scenario.is_terminal(self.states)
        truncated = (self.states[:, OUTCOME] != FLYING) & ~terminated
        return (
            self._record_and_observe(),
            rewards,
            terminated,
            truncated,
            self._info(np.ones(self.num_envs, bool)),
        )

    def action_masks(self) -> np.ndarray:
        """Which actions are safe for one more leg, bool (num_envs, actions). Where none is, all pass."""
        self._require_reset()
        return self.scenario.action_mask(self.states, self.layouts)

    def render(self) -> Any:
        """A picture of each flight from above, uint8 (height, width, 3)."""
        if self.render_mode is None:
            return None
        self._require_reset()
        trails = np.stack(self._trail, axis=1)
        return tuple(render(self.scenario, *flight) for flight in zip(self.layouts, trails, strict=True))

    def _require_reset(self) -> None:
        if not self._trail:
            raise gymnasium.error.ResetNeeded("call reset first")

    def _restart(self, flights: np.ndarray) -> None:
        for flight in flights.tolist():
            self.states[flight], radars_km = self._starts[flight].draw(self._generators[flight])
            self.layouts[flight] = _padded(radars_km, self.layouts.shape[1])
        self._was_detected[flights] = False

    def _record_and_observe(self) -> np.ndarray:
        """Note the new states in the flights' records, and observe them."""
        self._was_detected |= self.states[:, PD] >= self.scenario.settings.pd_limit
        earlier = self._trail[-self.scenario.settings.step_limit :] if self.render_mode else []
        self._trail = [*earlier, self.states]
        return observations(self.scenario, self.states, self.layouts, self.look_ahead)

    def _info(self, valid: np.ndarray) -> dict[str, Any]:
        """In Gymnasium's form: `_key` says for which flights `key` holds a value, and the rest are 0."""
        states = self.states * valid[:, None]
        info = {"position_km": states[:, POSITION], "pd": states[:, PD], "eta": states[:, ETA]}
        info["is_success"] = (states[:, OUTCOME] == ARRIVED) & ~self._was_detected
        return info | {f"_{key}": valid.copy() for key in info}


class FlightEnv(gymnasium.Env):
    """One flight. The arguments, spaces, reward and end are those of `FlightVectorEnv`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self.flights = FlightVectorEnv(1, render_mode=render_mode, **arguments)
        self.scenario, self.render_mode = self.flights.scenario, render_mode
        self.observation_space = self.flights.single_observation_space
        self.action_space = self.flights.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a flight. The one option is `layout`, as in a file of layouts."""
        options = _checked_options(options, ("layout",))
        super().reset(seed=_each_seed(seed, 1)[0])
        self.flights.np_random = self.np_random
        seen, info = self.flights.reset(options=options)
        return seen[0], _first(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Fly one leg."""
        seen, reward, terminated, truncated, info = self.flights.step(action)
        return seen[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), _first(info)

    def action_masks(self) -> np.ndarray:
        """Which actions are safe for one more leg, bool (actions,), as sb3-contrib's MaskablePPO asks."""
        return self.flights.action_masks()[0]

    def render(self) -> Any:
        """A picture of the flight from above, uint8 (height, width, 3)."""
        return self.render_mode and self.flights.render()[0]


def observations(scenario: Scenario, states: np.ndarray, layouts: np.ndarray, look_ahead: bool) -> np.ndarray:
    """What the environments show of any states, float32 (n, features)."""
    seen = scenario.observe(states, layouts)
    if not look_ahead:
        return seen
    _, danger = scenario.preview(states, layouts, prior=False, look_ahead=True)
    return np.concatenate([seen, danger], axis=1)


def agent_pilot(agent: Any, scenario: Scenario) -> Pilot:
    """A pilot for `planning.fly` from an agent of Stable-Baselines3 or sb3-contrib that was trained here.

    It gets the observations that it was trained on, and the action masks if it takes them.
    """
    require(
        hasattr(agent, "predict") and hasattr(agent, "observation_space"),
        f"the agent is a {type(agent).__name__}; give a model of Stable-Baselines3, or write your own pilot",
    )
    look_ahead = agent.observation_space.shape == (scenario.view.size + scenario.actions,)
    require(
        look_ahead or agent.observation_space.shape == (scenario.view.size,),
        f"the agent observes {agent.observation_space.shape} numbers, and {scenario.settings.name} shows "
        f"{scenario.view.size}; fly it in the scenario that it was trained in",
    )
    takes_masks = "action_masks" in inspect.signature(agent.predict).parameters

    def pilot(states: np.ndarray, layouts: np.ndarray) -> np.ndarray:
        masks = {"action_masks": scenario.action_mask(states, layouts)} if takes_masks else {}
        return agent.predict(
            observations(scenario, states, layouts, look_ahead), deterministic=True, **masks
        )[0]

    return pilot


def _checked_options(options: dict[str, Any] | None, known: tuple[str, ...]) -> dict[str, Any]:
    options = as_type(dict | None, options, "options") or {}
    for key in options:
        require_choice("a key of options", key, known)
    return options


def _each_seed(seed: Any, count: int) -> Sequence[int | None]:
    if seed is None:
        return [None] * count
    seeds = as_type(tuple[int | None, ...], seed, "seed")
    seeds = seeds if np.ndim(seed) else range(seeds[0], seeds[0] + count)
    require(
        len(seeds) == count and all(each is None or each >= 0 for each in seeds),
        f"seed must be a whole number from 0 up, or a list of {count} such",
    )
    return seeds


def _padded(radars_km: np.ndarray, count: int) -> np.ndarray:
    """Radars (..., radars, 2) as (..., count, 2). The last one repeats, which changes nothing."""
    return radars_km if radars_km.shape[-2] == count else radars_km.take(range(count), axis=-2, mode="clip")


def _first(info: dict[str, Any]) -> dict[str, Any]:
    return {
        key: values[0] if values.ndim > 1 else values.item() for key, values in info.items() if key[0] != "_"
    }


for _id, _name in IDS.items():
    gymnasium.register(
        _id,
        f"{__name__}:FlightEnv",
        vector_entry_point=f"{__name__}:FlightVectorEnv",
        kwargs={"scenario": _name},
    )
