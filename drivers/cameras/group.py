"""All the cameras of a line as one source: kept in step, watched, and reconnected unattended."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

from weftscan.drivers.cameras.alignment import counter_offset, overlap_shift
from weftscan.drivers.cameras.device import CameraError, CameraSetup, Device, OpenDevice
from weftscan.drivers.cameras.link import CameraLink
from weftscan.drivers.cameras.position import Tracker
from weftscan.drivers.line import LineSettings, SourceHealth
from weftscan.drivers.source import Calibration, Loss, LossCause, Strip
from weftscan.errors import InputError

log = logging.getLogger(__name__)

WAIT_MS = 20
SILENT_LINES = 2048  # a camera this far behind the others is no longer waited for
SILENT_S = 1.0  # and after this long it is reconnected; resends take a fifth of it at most
BACK_OFF_S = 0.25, 4.0  # the longest outlasts the 3 s for which a camera stays loyal to a lost connection
TOLERANCE_MM = 1.0


class Cameras:
    """One thread reads every camera, always the one that is furthest behind. Others only open and close them."""

    lines = None

    def __init__(
        self,
        settings: LineSettings,
        calibration: Calibration,
        open_device: OpenDevice,
        first_line: int = 0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Opens the cameras, which grab from the first poll on. Refused settings raise; absent cameras are retried."""
        self.calibration = calibration
        self._settings, self._open_device, self._clock = settings, open_device, clock
        self.links = [
            CameraLink(number, own.serial, partial(self._open, number), first_line)
            for number, own in enumerate(settings.cameras)
        ]
        self._helpers = ThreadPoolExecutor(len(self.links), "camera")
        self._closing = threading.Event()
        self._events: list[Strip | Loss] = []
        self._counted_at = -math.inf
        self._reconnect()
        for link in self.links:
            if link.attempt and (error := link.attempt.exception()) and not isinstance(error, CameraError):
                self.release()
                raise error

    def start_all(self) -> None:
        """For set-up, where someone is waiting: start grabbing now, or say which camera cannot."""
        self._reconnect()
        if len(self._live()) < len(self.links):
            trouble = self.health().warnings[0]
            self.release()
            raise InputError(trouble)

    def strips(self) -> Iterator[Strip | Loss]:
        try:
            while not self._closing.is_set():
                yield from self.poll(WAIT_MS) or ()
        finally:
            self.release()

    def close(self) -> None:
        self._closing.set()

    def health(self) -> SourceHealth:
        warnings = [f"camera {c.number} ({c.serial}): {c.trouble}" for c in self.links if c.trouble]
        fault = "no camera is connected" if len(warnings) == len(self.links) else ""
        warnings += [f"camera {c.number} is silent while the others deliver" for c in self.links if c.behind_since]
        if self._settings.trigger == "free run":
            warnings.append("the cameras run free, so lengths mean nothing and no roll can pass")
        return SourceHealth(tuple(link.numbers() for link in self.links), tuple(warnings), fault)

    def poll(self, timeout_ms: int) -> list[Strip | Loss] | None:
        """What one more frame brings. None if nothing came or changed."""
        self._reconnect()
        live = sorted(self._live(), key=lambda link: link.line)
        arrived = any(self._read(link, 0) for link in live)
        if not arrived and timeout_ms:
            if live:
                arrived = self._read(live[0], timeout_ms)
            else:
                self._closing.wait(timeout_ms / 1000)
        self._watch()
        events, self._events = self._events, []
        return events if events or arrived else None

    def settle(self) -> None:
        """Wait for the attempts to connect that are under way."""
        wait([link.attempt for link in self.links if link.attempt])

    def release(self) -> None:
        """Close every camera, so that the next program need not wait for its heartbeat to lapse."""
        self._helpers.shutdown()
        for link in self.links:
            attempt, link.attempt = link.attempt, None
            if device := attempt.result() if attempt and not attempt.exception() else link.release(""):
                device.close()

    def _live(self) -> list[CameraLink]:
        return [link for link in self.links if link.device]

    def _open(self, number: int) -> Device:
        own, width_px = self._settings.cameras[number], self.calibration.cameras[number].width_px
        rate = self._settings.line_rate(self.calibration.scale)
        return self._open_device(CameraSetup(self._settings, own, width_px, rate))

    def _read(self, link: CameraLink, timeout_ms: int) -> bool:
        try:
            frame = link.device.retrieve(timeout_ms) if link.device else None
        except CameraError as error:
            self._drop(link, error)
            return False
        if frame is None:
            return False
        for event in link.accept(frame):
            self._events.append(replace(event, arrived=time.monotonic()) if isinstance(event, Strip) else event)
            if isinstance(event, Strip) and any(other.doubt_lines for other in self.links):
                link.recent.append(event)
                self._refine(link)
        if self._settings.trigger == "free run" and link.totals["frames_total"] % 8 == 1:
            self._events.append(link.lose_position(LossCause.FREE_RUN))  # often enough that every roll has one
        return True

    def _refine(self, link: CameraLink) -> None:
        geometry, number = self.calibration.cameras, link.number
        for other in self.links[max(number - 1, 0) : number + 2]:
            if link.doubt_lines and other.device and not other.doubt_lines:
                reach = link.doubt_lines + 1
                shift = overlap_shift(link.recent, geometry[number], other.recent, geometry[other.number], reach)
                if shift is not None:
                    link.tracker.shift(shift)
                    link.doubt_lines = 0
                    link.recent.clear()
        if not any(other.doubt_lines for other in self.links):
            for other in self.links:
                other.recent.clear()

    def _watch(self) -> None:
        """Account for the lines of cameras that deliver none, and keep the counts fresh."""
        now, lead = self._clock(), max(link.line for link in self.links)
        counting = now - self._counted_at >= 1
        self._counted_at = now if counting else self._counted_at
        for link in self._live():
            if link.device and link.line < lead - SILENT_LINES:
                self._events += link.lose_to(lead - SILENT_LINES, LossCause.SILENT)
                link.behind_since = link.behind_since or now
            try:
                if link.behind_since and now - link.behind_since > SILENT_S:
                    self._drop(link, "silent while the others deliver")
                elif counting and link.device:
                    link.statistics = link.device.statistics()
            except CameraError as error:
                self._drop(link, error)
        reached = min((link.line for link in self._live()), default=lead)
        for link in self.links:
            if link.device is None:
                self._events += link.lose_to(reached, LossCause.DISCONNECTED)

    def _drop(self, link: CameraLink, trouble: object) -> None:
        if not (device := link.release(_first_line(trouble))):
            return
        log.warning("camera %d (%s): %s", link.number, link.serial, link.trouble)
        self._helpers.submit(device.close)  # closing a camera that has gone takes as long as its time-outs
        self._back_off(link)
        if not self._live():  # nothing counts the cloth now
            self._events += [other.lose_position(LossCause.POSITION_LOST) for other in self.links]
        elif device.ticks_per_line is None:  # then the only way back in step is for all to start together
            self._drop(self._live()[0], "restarting with the others")

    def _back_off(self, link: CameraLink) -> None:
        link.back_off_s = min(max(2 * link.back_off_s, BACK_OFF_S[0]), BACK_OFF_S[1])
        link.retry_at = self._clock() + link.back_off_s

    def _reconnect(self) -> None:
        """Start attempts that are due. When all under way have ended, start the cameras that they opened."""
        now = self._clock()
        if not any(link.attempt for link in self.links):
            if any(link.device is None and link.retry_at <= now for link in self.links):
                for link in self.links:
                    link.attempt = None if link.device else self._helpers.submit(link.open_device)
            return
        if not all(link.attempt.done() for link in self.links if link.attempt):
            return
        opened = []
        for link in self.links:
            if attempt := link.attempt:
                if (error := attempt.exception()) is None:
                    opened.append((link, attempt.result()))
                elif isinstance(error, CameraError | InputError):
                    link.trouble = _first_line(error)
                    self._back_off(link)
                else:
                    raise error
        for link in self.links:
            link.attempt = None
        self._join(opened)

    def _join(self, opened: list[tuple[CameraLink, Device]]) -> None:
        """Start configured cameras, and find the line of each from one that is already running."""
        running = self._live()
        lead = max(link.line for link in self.links)
        for link, device in opened:
            link.device, link.trouble, link.hole_cause = device, "", LossCause.DISCONNECTED
            self._events += link.lose_to(lead, LossCause.DISCONNECTED)
        try:
            if any(device.ticks_per_line is None for _, device in opened) and len(opened) < len(self.links):
                raise CameraError("waiting for the other cameras")
            for _, device in opened:
                device.start()
            for link, device in opened:
                self._align(link, device, min(running, key=lambda other: other.doubt_lines, default=None))
                running.append(link)
                link.totals["reconnects_total"] += link.totals["frames_total"] > 0
                log.info("camera %d (%s) is grabbing", link.number, link.serial)
        except CameraError as error:
            for link, _ in opened:
                self._drop(link, error)

    def _align(self, link: CameraLink, device: Device, reference: CameraLink | None) -> None:
        ticks_per_line = device.ticks_per_line or 1
        zero = 0.0
        if device.ticks_per_line and reference and reference.device:
            offset, doubt = counter_offset(reference.device.count, device.count)
            zero = reference.tracker.zero + offset
            link.doubt_lines = reference.doubt_lines + math.ceil(doubt / ticks_per_line)
            if link.doubt_lines * self.calibration.scale.mm_per_line > TOLERANCE_MM:
                self._events.append(link.lose_position(LossCause.POSITION_LOST))
        elif device.ticks_per_line:
            zero = device.count() - link.line * ticks_per_line
        link.tracker = Tracker(link.line, self._settings.strip_lines, zero, ticks_per_line)


def _first_line(trouble: object) -> str:
    return str(trouble).partition("\n")[0]
