"""One camera's place in the line, which outlives any one connection to it."""

import logging
import math
import time
from collections import Counter, deque
from dataclasses import replace

from weftscan.drivers.cameras.device import STATISTICS, Device, Frame
from weftscan.drivers.cameras.position import Placed, Tracker
from weftscan.drivers.source import Loss, LossCause, Strip
from weftscan.drivers.spans import end_line, from_line

log = logging.getLogger(__name__)

COUNTED: dict[str, str] = {
    LossCause.FAILED: "failed_lines_total",
    LossCause.DROPPED: "dropped_lines_total",
    LossCause.OVERSPEED: "overspeed_lines_total",
}
MOST_HELD_LINES, MOST_HELD_S = 1024, 2.0
FAILING_FRAMES = 4  # so many in a row are more than a hiccup of the network
NO_FRAMES = (
    "takes its settings but sends no frames: a firewall may block its stream (UDP), "
    "or packet_size may be above the MTU of its port or switch"
)


class CameraLink:
    """Turns frames into strips and losses that follow each other with no hole and no overlap.

    A frame whose place is still in doubt is held back, so that it can be moved or given up.
    """

    def __init__(self, number: int, serial: str) -> None:
        self.number, self.serial = number, serial
        self.line = 0  # all before it has been passed on
        self.device: Device | None = None  # set while it grabs
        self.tracker = Tracker(0, 0)
        self.trouble = ""  # why it has no device; empty before the start and after the end
        self.hole_cause = LossCause.REALIGNING  # for lines before the next frame that its counters do not explain
        self.doubt_lines = 0  # how far this camera may be out of step
        self.count_doubt = 0.0  # the ticks by which its frames' counts may differ from its live one
        self.recent: deque[Strip] = deque(maxlen=20)  # kept only while some camera is in doubt
        self.totals: Counter[str] = Counter(dict.fromkeys([*COUNTED.values(), "frames_total", "reconnects_total"], 0))
        self.statistics: dict[str, float] = {}
        self._forget_grab()

    def _forget_grab(self) -> None:
        self.frames = 0  # of this grab
        self.scanned_line = self.line  # where its own frames have got to
        self.heard_at = self.emptied_at = -math.inf  # when a frame last came, and when none was last waiting
        self.behind_since: float | None = None
        self.silent = self.delivering = False
        self._held: list[tuple[Strip, str]] = []  # each with the cause of any hole before it
        self._held_since, self._confirmed = 0.0, True
        self._failed_to = self._failed_frames = 0
        self._failure = ""

    def __str__(self) -> str:
        return f"camera {self.number} ({self.serial})"

    def begin(self, line: int, now: float) -> None:
        """Its grab has begun, with the cloth at `line`."""
        self.tracker.next_line, self.scanned_line = line, max(line, self.line)
        self.heard_at = self.emptied_at = now
        self.totals["reconnects_total"] += self.totals["frames_total"] > 0
        self.trouble, self.hole_cause = "", LossCause.REALIGNING
        log.info("%s is grabbing", self)

    def accept(self, frame: Frame, placed: Placed | None, now: float, keep: bool) -> list[Loss]:
        """Its pixels wait for `release`. `keep`: a neighbour may need them to come into step."""
        self.totals["frames_total"] += 1
        self.frames, self.heard_at = self.frames + 1, now
        self._note_failure(frame)
        if placed is None:
            return []
        cause = placed.skipped or self.hole_cause
        if frame.pixels is None:
            self._failed_to = placed.end_line if self.tracker.anchored else round(self.tracker.furthest)
            self.hole_cause = LossCause.FAILED
            return []
        self.scanned_line = max(self.scanned_line, placed.end_line)
        self._failed_to, self._confirmed, self.hole_cause = 0, placed.confirmed, LossCause.REALIGNING
        if placed.spoilt:
            return self.lose_to(placed.first_line, cause) + self.lose_to(placed.end_line, placed.spoilt)
        strip = Strip(self.number, placed.first_line, frame.pixels, time.monotonic())
        if keep:
            self.recent.append(strip)
        if placed.end_line + self.doubt_lines <= self.line:  # cloth that was run back, and is scanned a second time
            return []
        self._held.append((strip, cause))
        if len(self._held) > 1:
            return []
        self._held_since = now
        return self.lose_to(placed.first_line - self.doubt_lines, cause)

    def shift(self, lines: int) -> None:
        """Its overlap with a neighbour shows that it is so far out."""
        self.tracker.shift(lines)
        self._held = [(replace(strip, first_line=strip.first_line + lines), cause) for strip, cause in self._held]
        shifted = [replace(strip, first_line=strip.first_line + lines) for strip in self.recent]
        self.recent.clear()
        self.recent.extend(shifted)
        self.doubt_lines, self._confirmed = 0, True

    def is_due(self, now: float) -> bool:
        """Whether it holds frames that are sure of their place, or that can wait no longer."""
        if not self._held:
            return False
        lines = end_line(self._held[-1][0]) - self._held[0][0].first_line
        in_step = not self.doubt_lines or lines >= MOST_HELD_LINES or self.delivering  # or else never to be
        return (self._confirmed and in_step) or now - self._held_since > MOST_HELD_S

    def release(self) -> list[Strip | Loss]:
        events: list[Strip | Loss] = []
        for strip, cause in self._held:
            events += self.lose_to(strip.first_line, cause)
            if part := from_line(strip, self.line):
                events.append(part)
                self.line = end_line(part)
        self._held, self.delivering = [], True
        return events

    def lose_failed(self, passed_line: float) -> list[Loss]:
        """A failed frame may have been short, so it counts only as far as the cloth is known to have passed."""
        line = round(min(self._failed_to, passed_line))
        self.scanned_line = max(self.scanned_line, line)
        return self.lose_to(line, LossCause.FAILED)

    def lose_to(self, line: int, cause: str) -> list[Loss]:
        if line <= self.line:
            return []
        loss, self.line = Loss(self.number, self.line, line - self.line, cause), line
        if cause in COUNTED:
            self.totals[COUNTED[cause]] += loss.lines
        return [loss]

    def lose_position(self, cause: str, lines: int) -> Loss:
        self.line += lines
        return Loss(self.number, self.line - lines, lines, cause, length_known=False)

    def end(self, trouble: str) -> Device | None:
        """Give up the device, for the caller to close."""
        device, self.device = self.device, None
        self.totals.update({name: int(self.statistics.get(name, 0)) for name in STATISTICS})
        self.statistics, self.trouble, self.doubt_lines, self.hole_cause = {}, trouble, 0, LossCause.DISCONNECTED
        self.recent.clear()
        self._forget_grab()
        return device

    @property
    def silence(self) -> str:
        return "silent while the cloth runs" if self.frames else NO_FRAMES

    def warning(self) -> str:
        failing = self._failed_frames >= FAILING_FRAMES and f"every frame fails: {self._failure}"
        trouble = self.trouble or (self.silent and self.silence) or failing
        return f"{self}: {trouble}" if trouble else ""

    def numbers(self) -> dict[str, float]:
        statistics, totals = self.statistics, dict(self.totals)
        summed = {name: float(totals.get(name, 0) + statistics.get(name, 0)) for name in {*totals, *statistics}}
        return summed | {"connected": float(self.device is not None and not self.silent)}

    def _note_failure(self, frame: Frame) -> None:
        self._failed_frames = self._failed_frames + 1 if frame.pixels is None else 0
        if frame.failure and not self._failure:  # once a grab, since frames can fail forty times a second
            log.warning("%s: a frame failed: %s", self, frame.failure)
        self._failure = self._failure if self._failed_frames > 1 else frame.failure or self._failure
