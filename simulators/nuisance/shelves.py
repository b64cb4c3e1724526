"""Random things along a roll of any length, in constant memory."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

import numpy as np

SHELF_PX = 4096
KEPT = 8  # enough for the shelves that all the cameras are looking at

Thing = TypeVar("Thing")


class Shelves[Thing]:
    """Each stretch of `SHELF_PX` along is filled from a seed of its own, so any window finds the same things there."""

    def __init__(self, random: np.random.Generator, fill: Callable[[np.random.Generator, int], list[Thing]]) -> None:
        """`fill` is given a generator and where the stretch starts."""
        salt = int(random.integers(1 << 62))

        @lru_cache(KEPT)
        def shelf(number: int) -> list[Thing]:
            return fill(np.random.default_rng([salt, number % (1 << 32)]), number * SHELF_PX)

        self._shelf = shelf

    def between(self, start_px: float, end_px: float) -> list[Thing]:
        """All on the shelves that this range touches, in an order that does not depend on the range."""
        numbers = range(int(start_px // SHELF_PX), int(end_px // SHELF_PX) + 1)
        return [thing for number in numbers for thing in self._shelf(number)]
