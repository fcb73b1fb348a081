"""The modulations: each is a constellation of unit mean power. To add one, add a line to `MODULATIONS`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Modulation:
    """A linear modulation with equally likely symbols.

    Attributes:
        shape: The constellation at any scale, complex `(points,)`.
        staggered: Whether the quadrature branch runs half a symbol late, as in OQPSK.
        keyed: Whether the points are amplitudes of one carrier, which a modulation depth applies to.
    """

    shape: np.ndarray
    staggered: bool = False
    keyed: bool = False

    def points(self, depth: float = 1.0) -> np.ndarray:
        """The constellation at unit mean power. If keyed, the lowest level is `1 - depth` of the highest."""
        points = self.shape.astype(complex)
        if self.keyed:
            points = 1 - depth * (1 - points / np.abs(points).max())
        return points / np.sqrt(np.mean(np.abs(points) ** 2))

    @cached_property
    def symmetry(self) -> int:
        """The largest m for which a turn by 2 pi / m maps the constellation onto itself."""
        points = self.points()
        return max(
            m
            for m in range(1, len(points) + 1)
            if np.abs(points[:, None] * np.exp(2j * np.pi / m) - points).min(axis=1).max() < 1e-9
        )


def psk(order: int) -> np.ndarray:
    """`order` points on a circle."""
    return np.exp(2j * np.pi * np.arange(order) / order)


def qam(side: int, corner: int = 0) -> np.ndarray:
    """A square grid of `side` x `side` points, less `corner` x `corner` points at each corner (a cross)."""
    levels = np.arange(1 - side, side, 2)
    grid = (levels[:, None] + 1j * levels).ravel()
    return grid[np.minimum(np.abs(grid.real), np.abs(grid.imag)) < side - 2 * corner]


MODULATIONS: dict[str, Modulation] = {
    "BPSK": Modulation(psk(2)),
    "QPSK": Modulation(qam(2)),
    "8PSK": Modulation(psk(8)),
    "ASK": Modulation(np.array([0, 1]), keyed=True),
    "OQPSK": Modulation(qam(2), staggered=True),
    "QAM16": Modulation(qam(4)),
    "QAM32": Modulation(qam(6, corner=1)),
    "QAM64": Modulation(qam(8)),
    "QAM256": Modulation(qam(16)),
}
