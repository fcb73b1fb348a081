"""A recogniser's file: groups of named arrays, and a description. It imports little, and so loads quickly."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from signals.storage import load_arrays, save_arrays

KIND = "recogniser"
VERSION = 2
NETWORK = "resnet"
"""The group that holds ResNet18's weights."""


def save_groups(
    path: str | Path, groups: Mapping[str, Mapping[str, np.ndarray]], info: Mapping[str, Any]
) -> None:
    """Store each array under the name `group/name`."""
    arrays = {f"{group}/{name}": a for group, members in groups.items() for name, a in members.items()}
    save_arrays(path, KIND, VERSION, arrays, info)


def load_groups(path: str | Path) -> tuple[dict[str, dict[str, np.ndarray]], dict[str, Any]]:
    """What `save_groups` stored. A group that the file lacks reads as empty."""
    arrays, info = load_arrays(path, KIND, VERSION)
    groups = defaultdict[str, dict[str, np.ndarray]](dict)
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        groups[group][name] = array
    return groups, info
