"""All the cameras of a line as one source: kept in step, watched, and reconnected unattended."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

from weftscan.drivers.cameras.alignment import align_counters, align_pictures
from weftscan.drivers.cameras.connector import Connector
from weftscan.drivers.cameras.device import CameraError, CameraSetup, Device, OpenDevice
from weftscan.drivers.cameras.link import CameraLink
from weftscan.drivers.cameras.odometer import Odometer
from weftscan.drivers.cameras.position import Tracker
from weftscan.drivers.cameras.standstill import standing_line
from weftscan.drivers.line import FREE_RUN_WARNING, ClothPosition, LineSettings, SourceHealth
from weftscan.drivers.source import Calibration, Loss, LossCause, Strip
from weftscan.drivers.spans import end_line
from weftscan.errors import InputError

log = logging.getLogger(__name__)

WAIT_MS = 20
ASK_COUNT_S = 0.08  # with no frame for so long, a camera is asked where the cloth is
LATE_LINES = 64  # a camera that trails the cloth by a strip and so much more is behind
SILENT_LINES, LATE_S = 2048, 0.1  # one that is so far behind, and for so long, is no longer waited for
SILENT_S = 1.0  # and after this long it is reconnected; resends take a fifth of it at most
LAST_SILENT_S = 5.0  # the last one counts the cloth for the others while they come back
FREE_RUN_SILENT_S = 3.0
WORKING_FRAMES = 4  # a camera that fails sooner is tried again less and less often
HEARTBEAT_S, RETRY_S = 4.0, 0.5  # for cameras to give up a process that was killed
TOLERANCE_MM = 1.0
RUN_BACK = "the cloth ran back further than the camera waits for; if it ran forward, swap the encoder's phases"


class Cameras:
    """A `CameraSource`. One thread reads every camera, always the one furthest behind; others open and close them."""

    lines = None

    def __init__(
        self,
        settings: LineSettings,
        calibration: Calibration,
        open_device: OpenDevice,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
        helpers: Executor | None = None,
    ) -> None:
        """Opens the cameras, which grab from the first poll on. Refused settings raise; absent cameras are retried."""
        self.calibration = calibration
        self._settings, self._clock, self._sleep = settings, clock, sleep
        self._rate = settings.line_rate(calibration.scale)
        self.links = [CameraLink(number, own.serial) for number, own in enumerate(settings.cameras)]
        setups = [
            CameraSetup(settings, own, geometry.width_px, self._rate)
            for own, geometry in zip(settings.cameras, calibration.cameras, strict=True)
        ]
        helpers = helpers or ThreadPoolExecutor(len(setups), "camera")
        self._connector = Connector(lambda number: open_device(setups[number]), helpers, clock)
        self._odometer = Odometer(self._rate, settings.strip_lines)
        self._closing = threading.Event()
        self._events: list[Strip | Loss] = []
        self._counted_at = -math.inf
        self._uncounted = False  # cloth may be passing with no camera to count it
        for error in self._reconnect(patiently=True):
            if isinstance(error, InputError):
                self.release()
                raise error

    def start_all(self) -> None:
        while self._start_next():
            pass
        if len(self._live()) < len(self.links):
            trouble = self.health().warnings[0]
            self.release()
            raise InputError(trouble)

    def position(self) -> ClothPosition | None:
        line = self._odometer.line
        if not self._odometer.sure or self._odometer.at == -math.inf:
            return None
        return ClothPosition(line, tuple(link.tracker.count_at(line) for link in self.links))

    def resume(self, last_seen: list[Strip], position: ClothPosition) -> bool:
        opened, give_up_at = self._connector.opened, self._clock() + HEARTBEAT_S
        while len(opened) < len(self.links) and self._clock() < give_up_at:
            self._sleep(RETRY_S)
            self._reconnect(patiently=True)
        if len(opened) < len(self.links):
            return False
        try:
            line = standing_line([opened[link.number] for link in self.links], last_seen, position)
        except CameraError:
            for number in list(opened):  # one of them may have been left without its trigger
                self._connector.close(number, opened.pop(number))
            return False
        if line is None:
            return False
        for link in self.links:
            link.line = end_line(last_seen[0])
        self._start(self.links[0], opened.pop(0), line)
        while self._start_next():
            pass
        return True

    def strips(self) -> Iterator[Strip | Loss]:
        try:
            while not self._closing.is_set():
                yield from self.poll(WAIT_MS) or ()
        finally:
            self.release()

    def close(self) -> None:
        self._closing.set()

    def health(self) -> SourceHealth:
        warnings = [warning for link in self.links if (warning := link.warning())]
        fault = "no camera is connected" if all(link.trouble for link in self.links) else ""
        if self._settings.trigger == "free run":
            warnings.append(FREE_RUN_WARNING)
        return SourceHealth(tuple(link.numbers() for link in self.links), tuple(warnings), fault)

    def poll(self, timeout_ms: int) -> list[Strip | Loss] | None:
        """What one more frame brings. None if nothing came or changed.

        Whatever waits for a camera's answer is done only when no frame is waiting, and one thing at a time.
        """
        self._reconnect()
        live = sorted(self._live(), key=lambda link: link.scanned_line)
        busy = any(self._read(link, 0) for link in live) or self._start_next()
        if not busy:
            if self._clock() - self._odometer.at >= ASK_COUNT_S:
                self._ask_count()
            self._reconnect_silent()
            if timeout_ms and live:
                busy = self._read(live[0], timeout_ms)
            elif timeout_ms:
                self._closing.wait(timeout_ms / 1000)
        self._account()
        events, self._events = self._events, []
        return events if events or busy else None

    def release(self) -> None:
        """Close every camera, so that the next program need not wait for its heartbeat to lapse."""
        self._connector.release()
        for link in self.links:
            if device := link.end(""):
                device.close()

    def _live(self) -> list[CameraLink]:
        return [link for link in self.links if link.device]

    def _trackers(self) -> list[Tracker]:
        return [link.tracker for link in self._live()]

    def _reference(self) -> CameraLink | None:
        """The camera whose counter is most to be trusted."""
        return max(self._live(), key=lambda c: (c.tracker.anchored, -c.doubt_lines, c.heard_at), default=None)

    def _lead(self, guessing: bool = False) -> int:
        """The furthest line that has passed the cameras."""
        counted = [tracker.furthest for tracker in self._trackers()] if self._odometer.sure or guessing else []
        return math.floor(max([link.line for link in self.links] + counted))

    def _read(self, link: CameraLink, timeout_ms: int) -> bool:
        odometer, asked_at = self._odometer, self._clock()
        try:
            if (frame := link.device.retrieve(timeout_ms) if link.device else None) is None:
                link.emptied_at = asked_at
                return False
            now = self._clock()
            placed = link.tracker.place(frame, odometer.reach(link.emptied_at, now))
        except CameraError as error:
            self._drop(link, error)
            return True
        in_doubt = any(other.doubt_lines for other in self.links)
        self._events += link.accept(frame, placed, now, keep=in_doubt)
        if in_doubt:
            align_pictures(self._live(), self.calibration)
        if placed and placed.confirmed and frame.pixels is not None and frame.count is not None:
            # A short frame was closed by a time-out, and the cloth may have run back since its last line.
            whole = len(frame.pixels) == self._settings.strip_lines
            if not odometer.sure or (whole and link.emptied_at >= odometer.at):
                odometer.set(placed.end_line, link.emptied_at, self._trackers())
        if link.frames == WORKING_FRAMES:
            self._connector.works(link.number)
        if self._settings.trigger == "free run" and link.totals["frames_total"] % 8 == 1:
            self._events.append(link.lose_position(LossCause.FREE_RUN, 0))  # often enough that every roll has one
        return True

    def _ask_count(self) -> None:
        link, odometer = self._reference(), self._odometer
        if not (link and link.device and (encoder := link.device.encoder)):
            return
        try:
            odometer.follow(link.tracker, link.device.count(), self._clock(), self._trackers())
        except CameraError as error:
            self._drop(link, error)
            return
        if not (odometer.sure or link.tracker.anchored):
            self._lose_position()
            for other in self._live():
                other.tracker.shift(link.line - round(odometer.line))
                other.scanned_line = other.line
            odometer.set(link.line, odometer.at, self._trackers())
        elif self._lead() - odometer.line > encoder.most_run_back_lines:
            for other in self._live():
                self._drop(other, RUN_BACK)

    def _account(self) -> None:
        """Pass on what the cameras hold, account for the lines that they owe, and keep their counts fresh."""
        now, live = self._clock(), self._live()
        for link in live:
            if link.is_due(now):
                if not link.delivering and link.doubt_lines * self.calibration.scale.mm_per_line > TOLERANCE_MM:
                    self._events.append(link.lose_position(LossCause.POSITION_LOST, 0))
                self._events += link.release()
        lead, guess = self._lead(), self._lead(guessing=True)
        for link in live:
            counts = link.device and link.device.encoder
            self._events += link.lose_failed(lead if counts else math.inf)
            if guess - link.scanned_line <= (self._settings.strip_lines + LATE_LINES if counts else SILENT_LINES):
                link.behind_since, link.silent = None, False
            elif link.behind_since is None:
                link.behind_since = now
            elif now - link.behind_since > LATE_S and lead - link.scanned_line > SILENT_LINES:
                link.silent = True
                self._events += link.lose_to(lead - SILENT_LINES, LossCause.SILENT)
        reached = min((link.line for link in live), default=lead)
        for link in self.links:
            if link.device is None:
                self._events += link.lose_to(reached, link.hole_cause)
        if now - self._counted_at >= 1:
            self._counted_at = now
            for link in live:
                try:
                    link.statistics = link.device.statistics() if link.device else {}
                except CameraError as error:
                    self._drop(link, error)

    def _reconnect_silent(self) -> None:
        now = self._clock()
        unheard_s = FREE_RUN_SILENT_S + 2 * self._settings.strip_lines / self._rate
        for link in self._live():
            behind_s = 0 if link.behind_since is None else now - link.behind_since
            unheard = self._settings.trigger == "free run" and now - link.heard_at > unheard_s
            if unheard or behind_s > (SILENT_S if len(self._live()) > 1 else LAST_SILENT_S):
                self._drop(link, link.silence)

    def _drop(self, link: CameraLink, trouble: object) -> None:
        lead = self._lead()
        if not (device := link.end(_first_line(trouble))):
            return
        log.warning("%s", link.warning())
        self._connector.close(link.number, device)
        for other in self._live() if device.encoder is None else ():  # the only way back in step is to start together
            if spare := other.end(f"restarts with {link.warning()}"):
                self._connector.close(other.number, spare)
        if not self._live():
            self._uncounted = True
            self._lose_position(lead)

    def _lose_position(self, lead: int = 0) -> None:
        """The loss takes up a line, so that it belongs to a roll that ends before any more cloth is seen."""
        lead = max(lead, *(link.line for link in self.links))
        for link in self.links:
            self._events += link.lose_to(lead, link.hole_cause)
            self._events.append(link.lose_position(LossCause.POSITION_LOST, 1))

    def _reconnect(self, patiently: bool = False) -> list[CameraError | InputError]:
        failures = self._connector.tend([link.number for link in self.links if not link.device], patiently)
        for number, error in failures.items():
            self.links[number].end(_first_line(error))
        return list(failures.values())

    def _start_next(self) -> bool:
        """Start a configured camera, which takes as long as several frames. Returns whether there was one."""
        opened, live = self._connector.opened, self._live()
        counting = all(device.encoder for device in opened.values())
        if not opened or not (counting or len(opened) == len(self.links)):
            self._uncounted |= not live
            return False
        if self._uncounted:  # again, since another roll may have begun
            self._uncounted = False
            self._lose_position()
        if not counting:
            self._start_together([opened.pop(link.number) for link in self.links])
            return True
        # Only a neighbour's picture can bring it exactly into step.
        number = min(opened, key=lambda n: min((abs(n - link.number) for link in live), default=n))
        self._start(self.links[number], opened.pop(number), self._lead())
        return True

    def _start(self, link: CameraLink, device: Device, line_if_first: int) -> None:
        self._ask_count()
        reference, odometer = self._reference(), self._odometer
        self._events += link.lose_to(max(other.line for other in self.links), link.hole_cause)
        link.device = device
        try:
            line = round(odometer.line) if reference else max(line_if_first, 0)
            align_counters(link, reference, line, self._settings.strip_lines)
            if not reference:
                odometer.set(line, self._clock(), self._trackers())
            device.start()
        except CameraError as error:
            self._drop(link, error)
            return
        self._ask_count()
        if link.device:
            link.begin(round(link.tracker.furthest), self._clock())

    def _start_together(self, devices: list[Device]) -> None:
        """With no encoder, each camera's lines count from when the last of them has started."""
        lead = self._lead()
        for link, device in zip(self.links, devices, strict=True):
            link.device, link.tracker = device, Tracker(lead, self._settings.strip_lines)
        try:
            for device in devices:
                device.start()
            for device in devices:
                while device.retrieve(0):
                    pass
        except CameraError as error:
            self._drop(self.links[0], error)
            return
        for link in self.links:
            link.begin(lead, self._clock())


def _first_line(trouble: object) -> str:
    return str(trouble).partition("\n")[0]
