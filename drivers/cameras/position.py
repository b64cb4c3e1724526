"""Where on the cloth each frame belongs, from the frames' own counters.

A count gives the place only to within a turn of the counter, which is 1.1 to 4.6 m of cloth. Block IDs say which
turn it is, or else the odometer does. The time never gives a place: it only bounds how far the cloth can have gone.
"""

import math
from dataclasses import dataclass

from weftscan.drivers.cameras.device import CameraError, Frame
from weftscan.drivers.source import LossCause

BLOCK_IDS = 65535  # a GigE camera numbers its frames from 1 to this, then starts again
NO_BLOCK_ID = (1 << 64) - 1
COUNTS = 32768  # the encoder chunk wraps here, and wider counters are read modulo this
CALM_FRAMES = 2  # overspeed lasts until this many frames are whole, so that a speed on the limit makes one gap
MOST_MISSED = 4  # triggers for each line taken; a count that leaps further is a fault
NOT_FOLLOWING = "its frames do not follow its encoder count"


@dataclass(frozen=True)
class Placed:
    first_line: int
    lines: int
    spoilt: str = ""  # why its pixels are of no use
    skipped: str = ""  # what became of any lines between the last frame and this one
    confirmed: bool = True  # if not, a counter that has stopped would give the same place, as the next frame will show

    @property
    def end_line(self) -> int:
        return self.first_line + self.lines


def wrapped(ticks: float, least: float = -COUNTS / 2) -> float:
    """The number from `least` up that equals `ticks` on the encoder's counter."""
    return (ticks - least) % COUNTS + least


class Tracker:
    """One camera's frames, from the start of its grab. `zero` is the count that its encoder showed at line 0."""

    def __init__(self, next_line: int, strip_lines: int, zero: float = 0, ticks_per_line: float | None = None) -> None:
        self.next_line, self.zero = next_line, zero
        self.furthest: float = next_line  # where the odometer has seen the cloth since the grab began
        self.anchored = ticks_per_line is None  # whether its block IDs can say which turn a count is in
        self._strip_lines, self._ticks_per_line = strip_lines, ticks_per_line or 1
        self._slack = 1 + 1 / self._ticks_per_line  # lines; a frame starts anywhere between two ticks
        self._turn_lines = COUNTS / self._ticks_per_line
        self._block_id: int | None = None
        self._unseen_frames = 0  # since the last count: those that failed or never came, and were taken to be whole
        self._triggers_known = True  # of the frame that brought the last count
        self._overspeed = 0

    def shift(self, lines: int) -> None:
        self.next_line += lines
        self.zero -= lines * self._ticks_per_line

    def count_at(self, line: float) -> float:
        return self.zero + line * self._ticks_per_line

    def line_near(self, count: float, line: float) -> float:
        """Of all the lines at which the encoder shows `count`, the one nearest to `line`."""
        return line + wrapped(count - self.count_at(line)) / self._ticks_per_line

    def is_only_line(self, apart: float, reach: float) -> bool:
        """Whether a line so far `apart` from where the cloth was is within `reach`, and those a turn away are not."""
        return abs(apart) <= reach < self._turn_lines - abs(apart)

    def place(self, frame: Frame, reach: float = math.inf) -> Placed | None:
        """The frame ends within `reach` lines of `furthest`. None if it has no lines, or its place cannot be told."""
        dropped = self._dropped(frame.block_id)
        self._unseen_frames += dropped
        self.next_line = line = self.next_line + dropped * self._strip_lines
        skipped = LossCause.DROPPED if dropped else ""
        if frame.pixels is None:
            self._unseen_frames += 1
            self.next_line += self._strip_lines
            return Placed(line, self._strip_lines, LossCause.FAILED, skipped)
        if not (lines := len(frame.pixels)):
            return None
        # The first frame's trigger count may reach back to before the grab.
        triggers = frame.triggers if self.anchored and frame.triggers and frame.triggers >= lines else None
        confirmed = True
        if frame.count is not None:
            if (surplus := self._surplus(frame.count, lines, reach)) is None:
                self.anchored, self.next_line = False, line + lines
                return None
            if self.anchored and surplus > 0 and not dropped:
                skipped = LossCause.OVERSPEED
            confirmed = surplus == 0 or (self.anchored and surplus > 0 and not self._unseen_frames)
            line += surplus
            self.anchored, self._unseen_frames, self._triggers_known = True, 0, triggers is not None
        missed = (triggers or lines) > lines or skipped == LossCause.OVERSPEED
        self._overspeed = CALM_FRAMES + 1 if missed else max(self._overspeed - 1, 0)
        self.next_line = line + (triggers or lines)
        return Placed(line, triggers or lines, LossCause.OVERSPEED if self._overspeed else "", skipped, confirmed)

    def _surplus(self, count: float, lines: int, reach: float) -> int | None:
        """How much later than at `next_line` a frame with this count begins."""
        least = -self._unseen_frames * self._strip_lines - self._slack
        most = MOST_MISSED * (self._unseen_frames + (not self._triggers_known)) * self._strip_lines + self._slack
        if self.anchored and most - least < self._turn_lines:
            line = self.line_near(count, self.next_line + (least + most) / 2)
        else:
            line = self.line_near(count, self.furthest - lines)
            if not self.is_only_line(line + lines - self.furthest, reach):
                line = self.line_near(count, self.next_line)
                if not (self.anchored and abs(line - self.next_line) <= self._slack):
                    return None
        surplus = round(line) - self.next_line
        if not self.anchored:
            return surplus
        if not least <= surplus <= most:
            raise CameraError(NOT_FOLLOWING)
        return surplus if abs(surplus) > self._slack else 0

    def _dropped(self, block_id: int) -> int:
        """Frames that never reached the host."""
        last = self._block_id
        if block_id == NO_BLOCK_ID:
            self._block_id = None if last is None else last + 1
            return 0
        self._block_id = block_id
        return 0 if last is None else max((block_id - last) % BLOCK_IDS - 1, 0)
