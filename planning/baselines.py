"""What needs no learning: the greedy flier, and the exact action values of the 2D grid."""

import numpy as np

from planning.evaluation import Flights, fly
from planning.motion import HEADING, STATE_SIZE, X, Y, Z
from planning.scenario import Scenario


def fly_greedy(scenario: Scenario, layouts: np.ndarray, look_ahead: bool = True) -> Flights:
    """Always take the leg that ends nearest the target, skipping unsafe legs, and remember nothing."""

    def pilot(states: np.ndarray, radars_km: np.ndarray) -> np.ndarray:
        after = scenario.look_ahead(states, radars_km)
        distance_km = np.linalg.norm(after[..., [X, Y, Z]] - scenario.rules.box_km[1], axis=-1)
        return np.where(look_ahead & ~scenario.is_safe(after), np.inf, distance_km).argmin(axis=1)

    return fly(scenario, pilot, layouts)


def exact_values(scenario: Scenario, layout: np.ndarray, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """Value iteration on a 2D grid with no time limit, for one `layout` (radars, 2) and a discount below 1.

    Returns:
        Every state of the grid (n, STATE_SIZE), and its optimal action values (n, actions).
    """
    settings = scenario.settings
    origin_km = np.mod(settings.start_km, settings.step_km)
    shape = (
        *((settings.airspace_km - origin_km) / settings.step_km + 1 + 1e-9).astype(int),
        scenario.headings,
    )
    *cells, headings = np.indices(shape).reshape(3, -1)
    layouts = np.tile(layout, (len(headings), 1, 1))
    states = scenario.start(layouts, origin_km + np.transpose(cells) * settings.step_km, headings)
    after = scenario.look_ahead(states, layouts)
    reward, goes_on = scenario.reward(states.reshape(-1, 1, STATE_SIZE), after), ~scenario.is_terminal(after)
    i, j = np.moveaxis(np.rint((after[..., [X, Y]] - origin_km) / settings.step_km).astype(int), -1, 0)
    following = np.ravel_multi_index((i, j, after[..., HEADING].astype(int)), shape, "clip")
    values, change = reward, np.inf
    while change > 1e-9:
        better = reward + discount * goes_on * values.max(axis=1)[following]
        values, change = better, np.abs(better - values).max()
    return states, values
