"""Finding what lies between two lines."""

from collections.abc import Callable, Iterable

import numpy as np

type Span = tuple[int, int]  # a first line, and the one past the last


class SpanIndex[Item]:
    """An item of no length is taken to cover its first line."""

    def __init__(self, items: Iterable[Item], span_of: Callable[[Item], Span]) -> None:
        self.items = sorted(items, key=lambda item: span_of(item)[0])
        self._starts, ends = np.array([span_of(item) for item in self.items], np.int64).reshape(-1, 2).T.copy()
        self._ends = np.maximum(ends, self._starts + 1)
        self._furthest = np.maximum.accumulate(self._ends)

    def within(self, line: int, end_line: int) -> list[Item]:
        """Those that reach into a span, in order."""
        first, stop = self._furthest.searchsorted(line, "right"), self._starts.searchsorted(end_line)
        return [self.items[index] for index in (first + (self._ends[first:stop] > line).nonzero()[0]).tolist()]
