"""Where the cloth is now, also while no frames come because it stands or runs back."""

import math
from collections.abc import Iterable

from weftscan.drivers.cameras.position import Tracker

SPEED_MARGIN = 2  # times the stated top speed
LATE_S = 0.03  # by which a frame may come after its last line


class Odometer:
    """Frames set it, and readings of a camera's counter carry it on. It keeps each tracker's `furthest`."""

    def __init__(self, lines_per_s: float, strip_lines: int) -> None:
        self.line = 0.0
        self.at = -math.inf  # the cloth was at `line` at this time or later
        self.sure = True  # if not, `line` may be out by turns of the counter
        self._fastest, self._strip_lines = SPEED_MARGIN * lines_per_s, strip_lines

    def reach(self, since: float, now: float) -> float:
        """How far from `line` the cloth can have been at any moment from `since` to now."""
        seconds = now - min(since, self.at) + LATE_S
        return seconds * self._fastest + 2 * self._strip_lines if self.sure else math.inf

    def set(self, line: float, at: float, trackers: Iterable[Tracker]) -> None:
        for tracker in trackers:
            tracker.furthest = max(tracker.furthest, line) if self.sure else line
        self.line, self.at, self.sure = line, at, True

    def follow(self, counter: Tracker, count: int, now: float, trackers: Iterable[Tracker]) -> None:
        """Take a count that was read just now from the camera of `counter`."""
        line = counter.line_near(count, self.line)
        stood = abs(line - self.line) <= 1
        self.sure &= stood or counter.is_only_line(line - self.line, self.reach(now, now))
        self.line, self.at = line, now
        for tracker in trackers:
            tracker.furthest = max(tracker.furthest, line)
