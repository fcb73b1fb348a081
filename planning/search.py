"""A* over the scenario's own step: the optimum that the learners are measured against.

On the 2D grid it is exact. In 3D, steps of one length leave the lattice, so the states within a cell are
merged, and the one with the lowest estimate of the total cost stands for them.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from planning.evaluation import Flights
from planning.jit import compiled
from planning.world.motion import (
    ARRIVED,
    ETA,
    FLYING,
    HEADING,
    LENGTH_KM,
    MOVE_KM,
    NEXT_HEADING,
    OUTCOME,
    POSITION,
    STATE_SIZE,
    Rules,
    X,
    Y,
    Z,
    fly_leg,
    least_km,
    leg_end,
)
from planning.world.scenario import AnyLayouts, Scenario, radars_of
from signals.errors import require

MAX_CELLS = 10**7
_CLOSED = -1  # in a cell whose node has been expanded
_NEAR_STEPS = 2  # from further off no leg, not even a diagonal one, can reach the target
_SCRATCH, _GOAL, _START = range(3)  # the first nodes; a cell that holds node 0 is empty


class _Nodes(NamedTuple):
    """The search tree. Each field has a row for each node."""

    state: np.ndarray
    cost: np.ndarray  # from the start
    estimate: np.ndarray  # of the total cost, by which the heap is ordered
    parent: np.ndarray
    action: np.ndarray  # that leads here from the parent
    place: np.ndarray  # in the heap, or 0 if not yet in it


def cell_shape(scenario: Scenario, cell_km: float, key: str) -> tuple[int, ...]:
    """How many cells of `cell_km` there are along x, y, z and the heading; `key` is the setting to blame."""
    shape = (
        *(math.ceil(size_km / cell_km + 1e-6) + bool(size_km) for size_km in scenario.rules.airspace_km),
        scenario.headings,
    )
    require(
        math.prod(shape) <= MAX_CELLS,
        f"cells of {cell_km:g} km divide this airspace into {math.prod(shape):,}, and the limit is "
        f"{MAX_CELLS:,}; raise {key if scenario.settings.dimensions == 3 else 'scenario.step_km'}",
    )
    return shape


def search_cells(scenario: Scenario, cell_km: float | None) -> tuple[float, tuple[int, ...]]:
    """The size and the count of the search's cells: the grid in 2D, and by default half a step in 3D."""
    step_km = scenario.settings.step_km
    cell_km = step_km if scenario.settings.dimensions == 2 else cell_km or step_km / 2
    require(
        cell_km <= step_km / 2 or scenario.settings.dimensions == 2,
        f"planner.search_cell_km is {cell_km:g}, so a step may not leave its cell; "
        f"give {step_km / 2:g} or less",
    )
    return cell_km, cell_shape(scenario, cell_km, "planner.search_cell_km")


def astar_actions(
    scenario: Scenario, layouts: AnyLayouts, cell_km: float | None = None, weight: float = 1.0
) -> Iterator[list[int] | None]:
    """For each layout, the actions of the cheapest safe path however many steps it has, or None.

    Args:
        scenario: What to search.
        layouts: See `Layouts`.
        cell_km: The cells of a 3D search; half a step by default.
        weight: Multiplies the heuristic. 0 is Dijkstra's search; above 1, weighted A* finds some path sooner.
    """
    settings = scenario.settings
    cell_km, shape = search_cells(scenario, cell_km)
    rules = scenario.rules._replace(
        step_limit=math.inf, fatal_pd=float(settings.pd_limit), stays_inside=False
    )
    cells = np.zeros(shape, np.int32)
    most = cells.size + _START + 1
    nodes = _Nodes(np.empty((most, STATE_SIZE)), *np.empty((2, most)), *np.empty((3, most), np.int32))
    heap = np.empty(most, np.int32)
    costs = (1 / settings.step_km, settings.listening_weight / settings.step_km, scenario.least_cost_per_km)
    for start, radars_km in zip(scenario.start(layouts), radars_of(layouts), strict=True):
        # On the grid, shift the cells so that the start, and with it every state, is at a cell's centre.
        shift = np.full(3, 0.5) if settings.dimensions == 3 else 0.5 - start[POSITION] / cell_km % 1
        cells[:], nodes.state[_START] = 0, start
        found = scenario.is_safe(start) and _search(
            rules, radars_km, costs, float(weight), float(cell_km), shift, cells, nodes, heap
        )
        actions, node = [], _GOAL
        while found and node != _START:
            actions.append(int(nodes.action[node]))
            node = int(nodes.parent[node])
        yield actions[::-1] if found else None


def fly_astar(scenario: Scenario, layouts: AnyLayouts, cell_km: float | None = None) -> Flights:
    """Fly the path that A* finds in each layout."""
    return fly_plans(scenario, layouts, astar_actions(scenario, layouts, cell_km))


def fly_plans(scenario: Scenario, layouts: AnyLayouts, found: Iterable[list[int] | None]) -> Flights:
    """Fly a list of actions in each layout. Where there is none, the flight stays at the start."""
    plans = [actions or [] for actions in found]
    index, states = np.arange(len(layouts)), scenario.start(layouts)
    indices, log = [index], [states]
    for step in range(max(map(len, plans))):
        flying = (states[:, OUTCOME] == FLYING) & np.array([step < len(plans[i]) for i in index], bool)
        index = index[flying]
        states = scenario.step(states[flying], np.array([plans[i][step] for i in index], int), layouts[index])
        indices.append(index)
        log.append(states)
    return Flights.of(scenario, np.concatenate(indices), np.concatenate(log))


@compiled
def _search(
    rules: Rules,
    radars_km: np.ndarray,
    costs: tuple[float, float, float],
    weight: float,
    cell_km: float,
    shift: np.ndarray,
    cells: np.ndarray,
    nodes: _Nodes,
    heap: np.ndarray,
) -> bool:
    """Search from the start until the goal is the most promising node."""
    per_km, listening_per_km, least_per_km = costs
    nodes.estimate[_GOAL], nodes.place[_GOAL] = math.inf, 0
    nodes.cost[_START], nodes.estimate[_START] = 0, 0
    heap[1], waiting, count, after = _START, 1, _START + 1, nodes.state[_SCRATCH]
    while waiting:
        best = heap[1]
        if best == _GOAL:
            return True
        state, waiting = nodes.state[best], waiting - 1
        _settle(nodes, heap, waiting, heap[waiting + 1], 1)
        cells[_cell_of(state[X], state[Y], state[Z], state[HEADING], cell_km, shift)] = _CLOSED
        is_near = least_km(rules, state, state[X], state[Y], state[Z]) < _NEAR_STEPS * rules.step_km
        for action in range(rules.moves.shape[1]):
            move = rules.moves[int(state[HEADING]), action]
            x, y, z, outside = leg_end(rules, state, move)
            if outside:
                continue
            cell = _cell_of(x, y, z, move[NEXT_HEADING], cell_km, shift)
            node = cells[cell]
            if node == _CLOSED and not is_near:
                continue
            left_km = least_km(rules, state, x, y, z)
            if node and left_km > 1e-6:  # the radars need no look if the cell already holds something better
                at_best = nodes.cost[best] + least_per_km * (move[MOVE_KM] + weight * left_km)
                if node == _CLOSED or nodes.estimate[node] <= at_best:
                    continue
            fly_leg(rules, state, move, radars_km, after)
            if after[OUTCOME] > ARRIVED:
                continue
            cost = nodes.cost[best] + after[LENGTH_KM] * (per_km - listening_per_km * after[ETA])
            estimate = cost + weight * least_per_km * left_km
            if after[OUTCOME] == ARRIVED:
                node = _GOAL
            elif not node:
                node, count = count, count + 1
                cells[cell], nodes.estimate[node], nodes.place[node] = node, math.inf, 0
            if node != _CLOSED and estimate < nodes.estimate[node]:
                for column in range(STATE_SIZE):
                    nodes.state[node, column] = after[column]
                nodes.cost[node], nodes.estimate[node] = cost, estimate
                nodes.parent[node], nodes.action[node] = best, action
                if nodes.place[node] == 0:
                    waiting += 1
                    nodes.place[node] = waiting
                _settle(nodes, heap, waiting, node, nodes.place[node])
    return False


@compiled
def _cell_of(
    x: float, y: float, z: float, heading: float, cell_km: float, shift: np.ndarray
) -> tuple[int, int, int, int]:
    """The index into the search's cells."""
    per_km = 1 / cell_km
    return int(x * per_km + shift[X]), int(y * per_km + shift[Y]), int(z * per_km + shift[Z]), int(heading)


@compiled
def _settle(nodes: _Nodes, heap: np.ndarray, size: int, node: int, place: int) -> None:
    """Put `node` at `place` in the binary heap `heap[1 : size + 1]`, and move it to where it belongs."""
    estimates = nodes.estimate
    while place > 1 and estimates[node] < estimates[heap[place // 2]]:
        heap[place] = heap[place // 2]
        nodes.place[heap[place]], place = place, place // 2
    while 2 * place <= size:
        left, right = 2 * place, min(2 * place + 1, size)
        child = right if estimates[heap[right]] < estimates[heap[left]] else left
        if estimates[node] <= estimates[heap[child]]:
            break
        heap[place] = heap[child]
        nodes.place[heap[place]], place = place, child
    heap[place], nodes.place[node] = node, place
