"""Where on the cloth each frame belongs, from the frames' own counters and never from the time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import LossCause

BLOCK_IDS = 65535  # a GigE camera numbers its frames from 1 to this, then starts again
NO_BLOCK_ID = (1 << 64) - 1
COUNTS = 32768  # the encoder chunk wraps here, and wider counters are read modulo this
CALM_FRAMES = 2  # overspeed lasts until this many frames are whole, so that a speed on the limit makes one gap


@dataclass(frozen=True, eq=False)
class Frame:
    block_id: int
    pixels: NDArray[np.uint8] | None  # None if the grab failed
    count: int | None = None  # the encoder's, at the first line
    triggers: int | None = None  # how many lines were asked for while the frame was made


@dataclass(frozen=True)
class Placed:
    first_line: int
    lines: int
    spoilt: str = ""  # why its pixels are of no use
    skipped: str = ""  # what became of any lines between the last frame and this one
    position_lost: bool = False


def wrapped(ticks: float, least: float = -COUNTS / 2) -> float:
    """The number from `least` up that equals `ticks` on the encoder's counter."""
    return (ticks - least) % COUNTS + least


class Tracker:
    """One camera's frames, from the start of its grab. `zero` is the count that its encoder showed at line 0."""

    def __init__(self, next_line: int, strip_lines: int, zero: float = 0, ticks_per_line: float = 1) -> None:
        self.next_line, self.zero = next_line, zero
        self._strip_lines, self._ticks_per_line = strip_lines, ticks_per_line
        self._slack = 1 + 1 / ticks_per_line  # lines; a frame starts anywhere between two ticks
        self._block_id: int | None = None
        self._anchored = False
        self._unsure_frames = 0  # since the last count: frames whose length had to be assumed
        self._overspeed = 0

    def shift(self, lines: int) -> None:
        self.next_line += lines
        self.zero -= lines * self._ticks_per_line

    def place(self, frame: Frame) -> Placed:
        dropped = self._dropped(frame.block_id)
        self._unsure_frames += dropped
        line, skipped, lost = self.next_line + dropped * self._strip_lines, LossCause.DROPPED if dropped else "", False
        if frame.pixels is None:
            self._unsure_frames += 1
            self.next_line = line + self._strip_lines
            return Placed(line, self._strip_lines, LossCause.FAILED, skipped)
        lines = len(frame.pixels)
        # The first frame's trigger count may reach back to before the grab.
        triggers = frame.triggers if self._anchored and frame.triggers and frame.triggers >= lines else None
        if frame.count is not None:
            ahead = frame.count - self.zero - line * self._ticks_per_line
            if not self._anchored:  # the other cameras may have a backlog, which puts this one well ahead
                line += round(wrapped(ahead, -COUNTS / 8) / self._ticks_per_line)
            elif abs(surplus := round(wrapped(ahead) / self._ticks_per_line)) > self._slack:
                room = self._unsure_frames * self._strip_lines
                if -room <= surplus <= 4 * room:
                    line, skipped = (
                        line + surplus,
                        skipped or (LossCause.OVERSPEED if self._overspeed else LossCause.FAILED),
                    )
                    if surplus > 0 and not dropped and triggers is None:
                        skipped = LossCause.OVERSPEED
                else:  # the cloth was run back further than the camera can count
                    self.zero, lost = self.zero + wrapped(ahead), True
            self._anchored, self._unsure_frames = True, int(triggers is None)
        missed = (triggers or lines) > lines or skipped == LossCause.OVERSPEED
        self._overspeed = CALM_FRAMES + 1 if missed else max(self._overspeed - 1, 0)
        self.next_line = line + (triggers or lines)
        return Placed(line, triggers or lines, LossCause.OVERSPEED if self._overspeed else "", skipped, lost)

    def _dropped(self, block_id: int) -> int:
        """Frames that never reached the host."""
        last = self._block_id
        if block_id == NO_BLOCK_ID:
            self._block_id = None if last is None else last + 1
            return 0
        self._block_id = block_id
        return 0 if last is None else max((block_id - last) % BLOCK_IDS - 1, 0)
