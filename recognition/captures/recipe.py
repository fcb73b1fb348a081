"""What determines the model for recordings. It imports little, so that a cached model is found quickly."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from recognition.captures.habits import HABITS
from recognition.settings import NOISE, RECOGNIZERS, UNKNOWN, RecognizerSettings
from signals.errors import require
from signals.settings import CATALOGUE, PAPER

_COMPONENTS = 12  # of each view; with more, a few thousand examples are learned by heart


class Shard(NamedTuple):
    """One capture for each share of each class, which a worker makes from these two numbers alone."""

    seed: int
    number: int


def plan_shards(train_frames: int, seed: int) -> list[Shard]:
    """One for each of `data.train_frames`, and at least one to train on and one to validate on."""
    return [Shard(seed, number) for number in range(max(train_frames, 2))]


def recogniser_settings(settings: RecognizerSettings) -> RecognizerSettings:
    """`settings` as the model for recordings takes them."""
    require(
        not (settings.finetune_steps or settings.extractor),
        "the model for recordings takes no fine-tuning and no recognizer.extractor; train yours with "
        "stage=recognize, and give it as model=FILE",
    )
    spelled = replace(settings.spelled_out(has_baseband=True), compare=())
    if settings.components != RECOGNIZERS.get(settings.name, RECOGNIZERS["fused"]).components:
        return spelled  # The user chose them.
    return replace(spelled, components=((_COMPONENTS,) * len(spelled.views),))


def classes_for(wanted: Sequence[str]) -> tuple[str, ...]:
    """All of `HABITS`, unless `signals.classes` chooses some. The others are then learned as `unknown`."""
    if tuple(wanted) in (PAPER.classes, CATALOGUE.classes):
        return tuple(HABITS)
    for name in wanted:
        require(name in HABITS, f"no captures of {name} can be simulated; train with stage=recognize")
    return (*wanted, NOISE, UNKNOWN)
