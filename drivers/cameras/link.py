"""One camera's place in the line, which outlives any one connection to it."""

from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future

from weftscan.drivers.cameras.device import STATISTICS, Device
from weftscan.drivers.cameras.position import Frame, Tracker
from weftscan.drivers.source import Loss, LossCause, Strip

COUNTED: dict[str, str] = {
    LossCause.FAILED: "failed_lines_total",
    LossCause.DROPPED: "dropped_lines_total",
    LossCause.OVERSPEED: "overspeed_lines_total",
}


class CameraLink:
    """Turns frames into strips and losses that follow each other with no hole and no overlap."""

    def __init__(self, number: int, serial: str, open_device: Callable[[], Device], first_line: int) -> None:
        self.number, self.serial, self.open_device = number, serial, open_device
        self.line = first_line  # all before it has been passed on
        self.device: Device | None = None
        self.tracker = Tracker(first_line, 0)
        self.attempt: Future[Device] | None = None
        self.retry_at = self.back_off_s = 0.0
        self.behind_since: float | None = None
        self.trouble = ""  # why it has no device; empty before the start and after the end
        self.hole_cause = LossCause.DISCONNECTED  # for lines before the next frame that its counters do not explain
        self.doubt_lines = 0  # how far this camera may be out of step
        self.recent: deque[Strip] = deque(maxlen=20)  # kept only while some camera is in doubt
        self.totals: Counter[str] = Counter(dict.fromkeys([*COUNTED.values(), "frames_total", "reconnects_total"], 0))
        self.statistics: dict[str, float] = {}

    def accept(self, frame: Frame) -> list[Strip | Loss]:
        placed = self.tracker.place(frame)
        self.totals["frames_total"] += 1
        self.behind_since, self.back_off_s = None, 0.0
        events: list[Strip | Loss] = [*self.lose_to(placed.first_line, placed.skipped or self.hole_cause)]
        self.hole_cause = LossCause.REALIGNING
        if placed.position_lost:
            events.append(self.lose_position(LossCause.POSITION_LOST))
        end_line = placed.first_line + placed.lines
        if placed.spoilt or frame.pixels is None:
            events += self.lose_to(end_line, placed.spoilt)
        elif end_line > self.line:
            events.append(Strip(self.number, self.line, frame.pixels[self.line - placed.first_line :]))
            self.line = end_line
        return events

    def lose_to(self, line: int, cause: str) -> list[Loss]:
        if line <= self.line:
            return []
        loss, self.line = Loss(self.number, self.line, line - self.line, cause), line
        if cause in COUNTED:
            self.totals[COUNTED[cause]] += loss.lines
        return [loss]

    def lose_position(self, cause: str) -> Loss:
        return Loss(self.number, self.line, 0, cause, length_known=False)

    def release(self, trouble: str) -> Device | None:
        """Give up the device, for the caller to close."""
        device, self.device = self.device, None
        self.totals.update({name: int(self.statistics.get(name, 0)) for name in STATISTICS})
        self.statistics, self.trouble, self.behind_since, self.doubt_lines = {}, trouble, None, 0
        self.recent.clear()
        return device

    def numbers(self) -> dict[str, float]:
        statistics, totals = self.statistics, dict(self.totals)
        summed = {name: float(totals.get(name, 0) + statistics.get(name, 0)) for name in {*totals, *statistics}}
        return summed | {"connected": float(self.device is not None and self.behind_since is None)}
