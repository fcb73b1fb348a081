"""A pilot's memory of where it has been, which gets it out of the circles that it would fly without one."""

import math

import numpy as np

from planning.jit import compiled
from planning.world.motion import HEADING, POSITION, STEPS, Rules, X, Y, Z, leg_end
from planning.world.scenario import Scenario

_RADIUS_STEPS = 0.6  # a leg that ends this near a waypoint has come back to it; one that goes on never does


class Trail:
    """The last `length` waypoints of each of `count` flights."""

    def __init__(self, scenario: Scenario, count: int, length: int) -> None:
        self.scenario, self.waypoints_km = scenario, np.full((count, length, 3), np.inf)

    def revisits(self, states: np.ndarray, flights: np.ndarray) -> np.ndarray:
        """How many waypoints each next leg comes back to, (n, actions). The trail then grows by `states`.

        `flights` says which flight each row is.
        """
        counts = np.zeros((len(states), self.scenario.actions), np.float32)
        _count(self.scenario.rules, states, self.waypoints_km[flights], counts)
        oldest = states[:, STEPS].astype(int) % self.waypoints_km.shape[1]
        self.waypoints_km[flights, oldest] = states[:, POSITION]
        return counts


@compiled
def _count(rules: Rules, states: np.ndarray, waypoints_km: np.ndarray, counts: np.ndarray) -> None:
    radius_km, longest_km = _RADIUS_STEPS * rules.step_km, math.sqrt(2) * rules.step_km  # a diagonal in 2D
    for i in range(len(states)):
        state = states[i]
        for old in waypoints_km[i]:
            if _apart_km2(old, state[X], state[Y], state[Z]) > (longest_km + radius_km) ** 2:
                continue  # no leg comes near it
            for action in range(counts.shape[1]):
                x, y, z, _ = leg_end(rules, state, rules.moves[int(state[HEADING]), action])
                counts[i, action] += _apart_km2(old, x, y, z) < radius_km**2


@compiled
def _apart_km2(waypoint_km: np.ndarray, x: float, y: float, z: float) -> float:
    return (waypoint_km[X] - x) ** 2 + (waypoint_km[Y] - y) ** 2 + (waypoint_km[Z] - z) ** 2
