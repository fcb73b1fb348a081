"""The Gymnasium environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from planning import Scenario
from planning.envs import IDS, FlightVectorEnv
from planning.search import astar_actions
from signals.errors import CyclopathError

UCAV, STEALTH = "cyclopath/UCAV3D-v0", "cyclopath/Stealth2D-v0"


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


def test_the_vector_environment_equals_gymnasiums_own_over_the_single_one():
    ours, theirs = (gymnasium.make_vec(STEALTH, 6, mode) for mode in ("vector_entry_point", "sync"))
    np.testing.assert_equal(ours.reset(seed=0), theirs.reset(seed=0))
    ends = 0
    for actions in np.random.default_rng(0).integers(5, size=(40, 6)):
        step = ours.step(actions)
        np.testing.assert_equal(step, theirs.step(actions))
        assert step[0] in ours.observation_space
        ends += step[2].sum()
    assert ends > 10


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
