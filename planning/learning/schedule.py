"""How long a training lasts, and what else is fitted to the scenario."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from planning.settings import SOUND_REWARDS, PlannerSettings, ScenarioSettings
from planning.world.scenario import Scenario

PASSING_RATE = 0.99  # a validation with fewer safe arrivals fails
_UNMASKED_MARGINS, _UNMASKED_HUBERS = 3, 5  # without the look-ahead, only learning keeps flights from failing
_UNSHAPED_HUBERS = 100
_STATED_CHECKS = 50  # validations in a training whose length the settings state
_VALIDATION_STEPS = 120  # at least, between two of those among random layouts, where each takes as long
_CHECKS = 10  # validations in the shortest training otherwise


@dataclass
class Schedule:
    """When a training validates, and when it ends. It counts steps, or flights if `planner.episodes` is set.

    Unless the settings state the length, each validation that fails or improves moves the end to twice the
    count so far, up to `limit`. So a training has settled when its second half brought nothing new.

    Attributes:
        length: Where the training ends, as things stand. The learning rate falls towards there.
        limit: The most that `length` can become.
        interval: Between two validations.
        least_gain: The share by which the loss must fall below `marked_loss` to count as an improvement.
        marked_loss: Of the last validation that improved.
    """

    length: int
    limit: int
    interval: float
    least_gain: float
    marked_loss: float = math.inf

    def hear(self, count: int, success_rate: float, loss: float) -> None:
        """Take in a validation. Its `loss` is the mean cost, or minus the return of a user's reward."""
        improved = loss + self.least_gain * abs(loss) < self.marked_loss
        if improved:
            self.marked_loss = loss
        if improved or success_rate < PASSING_RATE:
            self.length = min(max(self.length, 2 * count), self.limit)


def schedule_for(scenario: ScenarioSettings, planner: PlannerSettings, share: float = 1.0) -> Schedule:
    """The schedule of a training, or of a pre-training that is `share` as long."""
    if stated := planner.episodes or planner.steps:
        length = math.ceil(share * stated)
        checks = _STATED_CHECKS
        if not (planner.episodes or scenario.is_fixed):
            checks = min(max(length // _VALIDATION_STEPS, _CHECKS), checks)
        return Schedule(length, length, length / checks, 0.0)
    if scenario.is_fixed:  # its one flight has no sampling error, so any gain is real
        least, most, least_gain = 6_000, 60_000, 0.001
    elif scenario.radar_range[1] <= 2 and not scenario.random_ends:
        least, most, least_gain = 12_000, 24_000, 0.01
    else:
        least, most, least_gain = 50_000, 100_000, 0.01
    length = math.ceil(share * least)
    return Schedule(length, math.ceil(share * most), length / _CHECKS, least_gain)


class Limits(NamedTuple):
    """What bounds a network's targets and errors, in units of reward."""

    ceiling: float = math.inf  # on a target
    failure_margin: float = math.inf  # `planner.failure_margin`, for a leg that fails
    error: float = math.inf  # past which the loss is linear
    failure_error: float = math.inf  # the same, for a leg that fails


def limits_for(planner: PlannerSettings, scenario: Scenario, reward_scale: float) -> Limits:
    """The limits, with which any one aid can be switched off and no other key need change."""
    settings = scenario.settings
    # These rewards pay 1 for arriving at most, and the shaping less than a step. Values that stray above
    # that would feed on each other.
    ceiling = 2 * reward_scale if settings.reward in SOUND_REWARDS else math.inf
    margin, error = planner.failure_margin or math.inf, planner.huber or math.inf
    if not settings.shaping:  # the rare arrivals are then all that there is to learn from
        error *= _UNSHAPED_HUBERS
    if planner.look_ahead:
        return Limits(ceiling, margin, error, error)
    # In 2D a wider loss would let the dead ends, where every leg fails, drag all the values down.
    failure_error = _UNMASKED_HUBERS * error if settings.dimensions == 3 else error
    return Limits(ceiling, _UNMASKED_MARGINS * margin, error, failure_error)


def fitted(planner: PlannerSettings, scenario: Scenario) -> PlannerSettings:
    """`planner` with the keys that it leaves null filled in.

    On a fixed map values must travel hundreds of steps, so a target spans several, and the target network
    follows quickly. Long targets need the prior: until flights arrive, they only sink the values faster.
    Among random layouts flights are short and differ by hundredths, so a steady target matters more.
    """
    settings = scenario.settings
    has_chart = settings.observation == "full" and planner.inputs == "chart"
    if not settings.is_fixed:
        return_steps, target_interval, random_starts = 1, 100, 0.15
    elif has_chart and planner.prior and settings.shaping:
        return_steps = min(max(settings.step_limit // 60, 3), 6)
        target_interval, random_starts = 4 * return_steps, 0.5
    else:
        return_steps, target_interval, random_starts = 1, 25, 0.5
    return replace(
        planner,
        discount=scenario.discount if planner.discount is None else planner.discount,
        random_starts=random_starts if planner.random_starts is None else planner.random_starts,
        return_steps=planner.return_steps or return_steps,
        target_interval=planner.target_interval or target_interval,
    )
