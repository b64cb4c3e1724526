"""Playing a source as a line would: again and again, and at a speed."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace

from weftscan.drivers.source import Loss, Source, Strip
from weftscan.drivers.spans import end_line


class Looped:
    """A source played several times, or with `times` None for ever, as one roll."""

    def __init__(self, source: Source, times: int | None, first_line: int = 0) -> None:
        self._source, self._times, self._first_line = source, times, first_line
        self.calibration = source.calibration
        self.lines = None if times is None or source.lines is None else times * source.lines

    def strips(self) -> Iterator[Strip | Loss]:
        end = self._first_line
        for _ in itertools.islice(itertools.count(), self._times):
            start = end
            for event in self._source.strips():
                moved = replace(event, first_line=event.first_line + start)
                end = max(end, end_line(moved))
                yield moved


class Paced:
    """Holds each strip back until cloth at `m_per_min` would have passed; None is as fast as it is taken.

    A strip is stamped with the time it was due, so a consumer that falls behind sees that in its latency.
    """

    def __init__(self, source: Source, m_per_min: float | None) -> None:
        self._source, self._m_per_min = source, m_per_min
        self.calibration, self.lines = source.calibration, source.lines

    def strips(self) -> Iterator[Strip | Loss]:
        line_seconds = self.calibration.scale.mm_per_line * 0.06 / self._m_per_min if self._m_per_min else 0.0
        line_zero_at = None
        for event in self._source.strips():
            due = now = time.monotonic()
            if line_seconds:
                if line_zero_at is None:
                    line_zero_at = now - event.first_line * line_seconds
                due = line_zero_at + end_line(event) * line_seconds
                time.sleep(max(due - now, 0))
            yield replace(event, arrived=due) if isinstance(event, Strip) else event
