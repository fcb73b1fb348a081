"""The one exception that cyclopath raises for bad input, and the checks that raise it."""

import math
from collections.abc import Collection


class CyclopathError(ValueError):
    """Bad input. The message is one line that names the key or file, the cause and the mend."""


def require(condition: object, message: str) -> None:
    """Raise `CyclopathError(message)` unless `condition` holds."""
    if not condition:
        raise CyclopathError(message)


def require_range(key: str, value: float, low: float = -math.inf, high: float = math.inf) -> None:
    """Refuse a value that is not finite or lies outside `[low, high]`."""
    if high < math.inf:
        wanted = f"from {low:g} to {high:g}"
    else:
        wanted = f"of at least {low:g}" if low > -math.inf else "that is finite"
    require(low <= value <= high and abs(value) < math.inf, f"{key} is {value}; give a value {wanted}")


def require_choice(key: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of `choices`."""
    require(value in choices, f"{key} is {value!r}; choose from {', '.join(map(str, choices))}")
