"""The Gymnasium environments."""

from dataclasses import dataclass, replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from planning import SCENARIOS, Scenario, evaluation_layouts, fly, fly_astar
from planning.envs import IDS, FlightVectorEnv, agent_pilot
from planning.search import astar_actions
from signals.errors import CyclopathError

UCAV, ANY, STEALTH = "cyclopath/UCAV3D-v0", "cyclopath/UCAV3DAny-v0", "cyclopath/Stealth2D-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "look_ahead"), [*((name, False) for name in IDS), (UCAV, True)])
def test_check_env_passes(name, look_ahead):
    check_env(gymnasium.make(name, render_mode="rgb_array", look_ahead=look_ahead).unwrapped)


@pytest.mark.parametrize("name", [UCAV, STEALTH])
def test_stable_baselines3_trains_on_it_unchanged(name):
    from stable_baselines3 import DQN

    model = DQN("MlpPolicy", gymnasium.make(name), buffer_size=500, learning_starts=20, seed=0, device="cpu")
    before = [weights.clone() for weights in model.q_net.parameters()]
    model.learn(200)
    assert len(model.ep_success_buffer) > 0
    assert not any(old.equal(new) for old, new in zip(before, model.q_net.parameters(), strict=True))


def test_astars_actions_arrive_in_a_given_layout():
    layout = [[8.0, 9.0], [12.0, 7.0]]
    actions = next(astar_actions(Scenario("ucav3d"), np.array([layout])))
    env = gymnasium.make(UCAV)
    env.reset(options={"layout": layout})
    steps = [env.step(action) for action in actions]
    assert [step[2] for step in steps] == [False] * (len(actions) - 1) + [True]
    assert steps[-1][4]["is_success"] and 0.01 < max(step[4]["pd"] for step in steps) < 0.1


@pytest.mark.parametrize("name", [STEALTH, UCAV])
def test_the_vector_environment_equals_gymnasiums_own_over_the_single_one(name):
    both = [gymnasium.make_vec(name, 3, mode, random_starts=0.5) for mode in ("vector_entry_point", "sync")]
    rng, ends, some = np.random.default_rng(0), 0, np.array([True, False, True])
    for seed, options in [
        (5, {}),
        ([7, None, 9], {}),
        (None, {"reset_mask": some}),
        (1, {"reset_mask": some, "layout": [[8, 9], [12, 7], [3, 15], [15, 3], [19, 9]]}),
        (None, {}),
    ]:
        np.testing.assert_equal(*(each.reset(seed=seed, options=dict(options)) for each in both))
        assert both[0].np_random_seed == both[1].np_random_seed
        assert both[0].np_random[1].random() == both[1].np_random[1].random()
        for actions in rng.integers(
            both[0].single_action_space.n, size=(1 if "layout" in options else 12, 3)
        ):
            ours, theirs = (each.step(actions) for each in both)
            np.testing.assert_equal(ours, theirs)
            np.testing.assert_equal(both[0].action_masks(), both[1].call("action_masks"))
            assert ours[0] in both[0].observation_space
            ends += ours[2].sum()
    assert ends > 5


@pytest.mark.parametrize("make", [gymnasium.make, lambda name: gymnasium.make_vec(name, 3)])
def test_a_generator_that_is_set_decides_the_layouts(make):
    env, seen = make(UCAV), []
    for seed in (3, 3, 4):
        env.np_random = np.random.default_rng(seed)
        seen.append(env.reset()[0].tolist())
    assert seen[0] == seen[1] != seen[2]


def test_environments_that_are_alike_draw_their_layouts_once(monkeypatch):
    first, second = (FlightVectorEnv(scenario="ucav3d", eta=[0.25]) for _ in range(2))
    seen, _ = first.reset(seed=3)
    assert FlightVectorEnv(scenario="ucav3d", eta=[0.75]).reset(seed=3)[1]["eta"] == 0.75
    monkeypatch.delattr("planning.envs.draw_layouts")
    assert np.array_equal(second.reset(seed=3)[0], seen)


def test_a_reward_may_be_any_callable_object():
    @dataclass
    class Constant:
        value: float

        def __call__(self, settings, states):
            return np.full(states.shape[:-1], self.value)

    flights = FlightVectorEnv(scenario=replace(SCENARIOS["ucav3d"], reward=Constant(2.0), shaping=False))
    flights.reset(seed=0)
    assert flights.step([0])[1] == 2


def test_every_layout_has_a_safe_path():
    flights = FlightVectorEnv(60, replace(SCENARIOS["ucav3d"], radar_count=8))
    flights.reset(seed=0)
    assert fly_astar(flights.scenario, flights.layouts).success.all()


def test_any_flight_has_its_own_ends_and_a_given_layout_may_too():
    flights = gymnasium.make_vec(ANY, 4)
    assert len(np.unique(flights.reset(seed=0)[1]["position_km"], axis=0)) == 4
    layout = {"radars": [], "start": [5, 5, 0], "target": [5, 6.2, 0]}
    assert flights.reset(options={"layout": layout})[1]["position_km"].tolist() == [[5, 5, 0]] * 4
    north = np.flatnonzero(flights.scenario.rules.moves[0, :, 1] == 1)
    assert flights.step(north.repeat(4))[4]["is_success"].all()


def test_a_flight_that_survives_detection_is_no_success():
    settings = replace(SCENARIOS["stealth2d"], radars_km=[[30, 58]], fatal_pd=1)
    env = gymnasium.make(STEALTH, scenario=settings)
    env.reset(seed=0)
    *_, (_, _, terminated, _, info) = (env.step(0) for _ in range(50))
    scenario = env.unwrapped.scenario
    flights = fly(scenario, lambda states, _: [0] * len(states), evaluation_layouts(scenario))
    assert terminated and info["position_km"].tolist() == pytest.approx([100, 100, 0])
    assert not info["is_success"] and not flights.success[0]
    assert flights.ending(0).startswith("detected at (") and 0 < flights.end_step[0] < 25


def test_maskable_ppo_takes_no_unsafe_leg_in_training_or_in_flight():
    from sb3_contrib import MaskablePPO

    env = gymnasium.make(UCAV, look_ahead=True)
    agent = MaskablePPO("MlpPolicy", env, n_steps=128, n_epochs=1, seed=0, device="cpu").learn(128)
    assert agent.ep_info_buffer[0]["l"] == SCENARIOS["ucav3d"].step_limit
    scenario = env.unwrapped.scenario
    flights = fly(scenario, agent_pilot(agent, scenario), evaluation_layouts(scenario, 3))
    assert {flights.ending(i).partition(" at ")[0] for i in range(3)} <= {"arrived", "timed out"}
    with pytest.raises(CyclopathError, match="scenario that it was trained in"):
        agent_pilot(agent, Scenario("stealth2d"))


@pytest.mark.parametrize(
    "arguments",
    [
        {"options": {"layouts": [[8, 9]]}},
        {"options": {"reset_mask": np.ones(3, bool)}},
        {"options": {"reset_mask": np.array([True, False])}},
        {"options": "layout"},
        {"seed": [1, 2, 3]},
        {"seed": -1},
    ],
)
def test_a_bad_reset_is_refused(arguments):
    for env in (gymnasium.make(UCAV).unwrapped, FlightVectorEnv(2)):
        with pytest.raises(CyclopathError):
            env.reset(**arguments)


def test_each_flight_has_a_new_layout_and_seeds_repeat():
    flights = gymnasium.make_vec(UCAV, 50)
    first, later, again = (flights.reset(seed=seed)[0] for seed in (1, None, 1))
    assert len(np.unique([*first, *later], axis=0)) == 100
    np.testing.assert_array_equal(first, again)


def test_a_users_scenario_whose_time_is_unseen_truncates(tmp_path):
    (tmp_path / "short.yaml").write_text("base: stealth2d\nmax_steps: 2\nobservation: position\n")
    env = gymnasium.make(STEALTH, scenario=tmp_path / "short.yaml")
    assert env.reset(seed=0)[0].tolist() == [-1, -1]
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_the_picture_has_north_up_and_follows_the_flight():
    flights = gymnasium.make_vec(STEALTH, 2, render_mode="rgb_array")
    flights.reset(seed=0)
    for _ in range(5):
        flights.step(np.array([0, 0]))
    picture, _ = flights.render()
    assert picture.shape == (256, 256, 3) and picture.dtype == np.uint8
    assert picture[255 - 25, 25].tolist() == [0, 114, 178]  # the aircraft, at (10, 10) km
    assert picture[255 - 178, 76].tolist() == [0, 0, 0]  # the radar at (30, 70) km


@pytest.mark.parametrize(
    "arguments", [{"num_envs": 0}, {"render_mode": "human"}, {"random_starts": 2}, {"scenario": "nowhere"}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(CyclopathError):
        FlightVectorEnv(**arguments)


@pytest.mark.parametrize("layout", [[1, 2], [[1, 2], [3]], [[1, np.nan]], "far"])
def test_a_bad_layout_is_refused(layout):
    with pytest.raises(CyclopathError, match="layout"):
        gymnasium.make(UCAV).reset(options={"layout": layout})
