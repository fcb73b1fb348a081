"""ResNet18 in a process of its own, for a job that leaves a core idle.

Loading torch takes as long as all else that one recording needs, and a thread could not do it meanwhile.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipelines.runtime.executor import processes
from recognition.model_file import NETWORK, load_groups

if TYPE_CHECKING:
    from recognition.resnet import ResNet


@contextmanager
def network_process(model: Path) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
    """Start loading the network of the recogniser at `model`, and give what stands for its `features`."""
    with processes(1) as (pool, _):
        pool.submit(_prepare, model)
        yield lambda images: pool.submit(_features, model, images).result()


def _prepare(model: Path) -> None:
    if load_groups(model)[0][NETWORK]:
        _network(model)


def _features(model: Path, images: np.ndarray) -> np.ndarray:
    return _network(model).features(images)


@cache
def _network(model: Path) -> ResNet:
    from recognition.resnet import ResNet

    return ResNet(load_groups(model)[0][NETWORK], "cpu")
