"""The dynamic programme that finds the most first-quality cloth, and among equals the fewest cuts."""

from collections.abc import Callable

import numpy as np

from weftscan.service.cutting.grid import Grid, Ints
from weftscan.service.cutting.screen import Screen

STEP_WORTH = 10**4 << 23  # in cuts: a ten-thousandth of a step outweighs any number of them
NOTHING = -(1 << 61)
BLOCK = 256  # ends that are settled at once
FIRST_BATCH = 32  # of starts that are tried at once, best first. Each further batch is twice as large
MOST_BATCH = 4096
EXACT_PLACES = 500_000  # that may be solved again, in all, after `grade` has refused what the screen let through
LEAST_ROUNDS = 12


class Search:
    """A plan's worth is its first-quality length in `STEP_WORTH` a step, less its cuts.

    `_closed[p]` is the greatest worth of the cloth before place p if a first-quality piece ends there, and
    `_best[p]` the greatest of all: the cloth since the last such piece may also be left over.
    """

    def __init__(self, grid: Grid, screen: Screen) -> None:
        self._screen, size = screen, len(grid.lines)
        self._worth = np.rint(grid.kept_steps * 1e4).astype(np.int64) * (STEP_WORTH // 10**4) - 2 * grid.part
        self._closed, self._best, self._start, self._leader = np.zeros((4, size), np.int64)
        self._refused = np.empty((0, 4), np.int64)  # ranges of starts, and of ends, that do not go together
        self.exact = True

    def run(self, passes: Callable[[int, int], bool]) -> list[tuple[int, int]]:
        """The start and the end of each first-quality piece. Each has been passed by `passes`.

        If that refuses round after round, the neighbours of a refused piece are given up too, and `exact` is cleared.
        """
        size, first, radius = len(self._best), 1, 0
        rounds = max(EXACT_PLACES // max(size, 2000), LEAST_ROUNDS)
        while True:
            self._solve(first)
            pieces = self._pieces()
            if not (failed := [piece for piece in pieces if not passes(*piece)]):
                return pieces
            if (rounds := rounds - 1) < 0:
                self.exact, radius = False, radius + radius // 2 + 1
            self._refused = np.vstack([self._refused, np.repeat(failed, 2, axis=1) + [-radius, radius] * 2])
            first = max(failed[0][1] - radius, 1)

    def _solve(self, first: int) -> None:
        closed, screen = self._closed, self._screen
        while first < len(closed):
            # No piece is shorter than the least length, so none of these ends depends on another.
            stop = max(min(int(screen.latest.searchsorted(first)), first + BLOCK), first + 1)
            ends = np.arange(first, stop)
            closed[first:stop] = NOTHING
            self._close(np.arange(screen.earliest[first], screen.latest[stop - 1] + 1), ends)
            candidates = np.append(self._leader[first - 1], ends)
            highest = np.maximum.accumulate(closed[candidates])
            self._leader[first:stop] = np.maximum.accumulate(candidates * (closed[candidates] == highest))[1:]
            self._best[first:stop] = np.maximum(closed[first:stop], highest[:-1] - 1)
            first = stop

    def _close(self, starts: Ints, ends: Ints) -> None:
        """Give each end its best start. Of equal starts it takes the last, so that the longer pieces come first."""
        starts = starts[np.argsort(self._best[starts] - self._worth[starts], kind="stable")[::-1]]
        refused = self._refused[(self._refused[:, 3] >= ends[0]) & (self._refused[:, 2] <= ends[-1])]
        size = FIRST_BATCH
        while starts.size and ends.size:
            batch, starts, size = starts[:size], starts[size:], min(2 * size, MOST_BATCH)
            allowed = self._screen.allows(batch, ends)
            for first_start, last_start, first_end, last_end in refused.tolist():
                rows = slice(ends.searchsorted(first_end), ends.searchsorted(last_end, "right"))
                allowed[rows] &= (batch < first_start) | (batch > last_start)
            found = allowed.any(axis=1)
            end, start = ends[found], batch[allowed.argmax(axis=1)[found]]
            self._start[end] = start
            self._closed[end] = self._best[start] + self._worth[end] - self._worth[start] - 1
            ends = ends[~found]

    def _pieces(self) -> list[tuple[int, int]]:
        pieces, end = [], len(self._best) - 1
        while end:
            if self._best[end] == self._closed[end]:
                pieces.append((int(self._start[end]), end))
                end = pieces[-1][0]
            else:
                end = int(self._leader[end - 1])
        return pieces[::-1]
