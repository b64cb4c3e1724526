"""All the cameras of a line as one source: kept in step, watched, and reconnected unattended."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

from drivers.basler.alignment import counter_offset, overlap_shift
from drivers.basler.channel import DISCONNECTED, Channel
from drivers.basler.device import CameraError, Connect, Device
from drivers.basler.position import LOST, Tracker
from drivers.camera import Calibration, Loss, Strip
from drivers.errors import InputError
from drivers.line import Health, LineSettings

log = logging.getLogger(__name__)

WAIT_MS = 20
SILENT = "camera silent"
SILENT_LINES = 2048  # a camera this far behind the others is no longer waited for
SILENT_S = 1.0  # and after this long it is reconnected; resends take a fifth of it at most
BACK_OFF_S = 0.25, 4.0  # the longest outlasts the 3 s for which a camera stays loyal to a lost connection
TOLERANCE_MM = 1.0
FREE_RUN = "free run"


class Cameras:
    """One thread reads every camera, always the one that is furthest behind. Others only open and close them."""

    lines = None

    def __init__(
        self,
        settings: LineSettings,
        calibration: Calibration,
        connect: Connect,
        first_line: int = 0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Opens the cameras, which grab from the first poll on. Refused settings raise; absent cameras are retried."""
        self.calibration = calibration
        self._settings, self._connect, self._clock = settings, connect, clock
        self.channels = [
            Channel(number, own.serial, partial(self._open, number), first_line)
            for number, own in enumerate(settings.cameras)
        ]
        self._helpers = ThreadPoolExecutor(len(self.channels), "camera")
        self._closing = threading.Event()
        self._events: list[Strip | Loss] = []
        self._counted_at = -math.inf
        self._reconnect()
        for channel in self.channels:
            if channel.attempt and (error := channel.attempt.exception()) and not isinstance(error, CameraError):
                self.release()
                raise error

    def start_all(self) -> None:
        """For set-up, where someone is waiting: start grabbing now, or say which camera cannot."""
        self._reconnect()
        if len(self._live()) < len(self.channels):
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

    def health(self) -> Health:
        warnings = [f"camera {c.number} ({c.serial}): {c.trouble}" for c in self.channels if c.trouble]
        fault = "no camera is connected" if len(warnings) == len(self.channels) else ""
        warnings += [f"camera {c.number} is silent while the others deliver" for c in self.channels if c.behind_since]
        if self._settings.trigger == FREE_RUN:
            warnings.append("the cameras run free, so lengths mean nothing and no roll can pass")
        return Health(tuple(channel.numbers() for channel in self.channels), tuple(warnings), fault)

    def poll(self, timeout_ms: int) -> list[Strip | Loss] | None:
        """What one more frame brings. None if nothing came or changed."""
        self._reconnect()
        live = sorted(self._live(), key=lambda channel: channel.line)
        arrived = any(self._read(channel, 0) for channel in live)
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
        wait([channel.attempt for channel in self.channels if channel.attempt])

    def release(self) -> None:
        """Close every camera, so that the next program need not wait for its heartbeat to lapse."""
        self._helpers.shutdown()
        for channel in self.channels:
            attempt, channel.attempt = channel.attempt, None
            if device := attempt.result() if attempt and not attempt.exception() else channel.release(""):
                device.close()

    def _live(self) -> list[Channel]:
        return [channel for channel in self.channels if channel.device]

    def _open(self, number: int) -> Device:
        own, width_px = self._settings.cameras[number], self.calibration.cameras[number].width_px
        rate = self._settings.line_rate(self.calibration.scale)
        return Device(self._connect(own.serial), self._settings, own, width_px, rate)

    def _read(self, channel: Channel, timeout_ms: int) -> bool:
        try:
            frame = channel.device.retrieve(timeout_ms) if channel.device else None
        except CameraError as error:
            self._drop(channel, error)
            return False
        if frame is None:
            return False
        for event in channel.accept(frame):
            self._events.append(replace(event, arrived=time.monotonic()) if isinstance(event, Strip) else event)
            if isinstance(event, Strip) and any(other.doubt_lines for other in self.channels):
                channel.recent.append(event)
                self._refine(channel)
        if self._settings.trigger == FREE_RUN and channel.totals["frames_total"] % 8 == 1:
            self._events.append(channel.lose_position(FREE_RUN))  # often enough that every roll has one
        return True

    def _refine(self, channel: Channel) -> None:
        geometry, number = self.calibration.cameras, channel.number
        for other in self.channels[max(number - 1, 0) : number + 2]:
            if channel.doubt_lines and other.device and not other.doubt_lines:
                reach = channel.doubt_lines + 1
                shift = overlap_shift(channel.recent, geometry[number], other.recent, geometry[other.number], reach)
                if shift is not None:
                    channel.tracker.shift(shift)
                    channel.doubt_lines = 0
                    channel.recent.clear()
        if not any(other.doubt_lines for other in self.channels):
            for other in self.channels:
                other.recent.clear()

    def _watch(self) -> None:
        """Account for the lines of cameras that deliver none, and keep the counts fresh."""
        now, lead = self._clock(), max(channel.line for channel in self.channels)
        counting = now - self._counted_at >= 1
        self._counted_at = now if counting else self._counted_at
        for channel in self._live():
            if channel.device and channel.line < lead - SILENT_LINES:
                self._events += channel.lose_to(lead - SILENT_LINES, SILENT)
                channel.behind_since = channel.behind_since or now
            try:
                if channel.behind_since and now - channel.behind_since > SILENT_S:
                    self._drop(channel, "silent while the others deliver")
                elif counting and channel.device:
                    channel.statistics = channel.device.statistics()
            except CameraError as error:
                self._drop(channel, error)
        reached = min((channel.line for channel in self._live()), default=lead)
        for channel in self.channels:
            if channel.device is None:
                self._events += channel.lose_to(reached, DISCONNECTED)

    def _drop(self, channel: Channel, trouble: object) -> None:
        if not (device := channel.release(_first_line(trouble))):
            return
        log.warning("camera %d (%s): %s", channel.number, channel.serial, channel.trouble)
        self._helpers.submit(device.close)  # closing a camera that has gone takes as long as its time-outs
        self._back_off(channel)
        if not self._live():  # nothing counts the cloth now
            self._events += [other.lose_position(LOST) for other in self.channels]
        elif device.counters is None:  # then the only way back in step is for all to start together
            self._drop(self._live()[0], "restarting with the others")

    def _back_off(self, channel: Channel) -> None:
        channel.back_off_s = min(max(2 * channel.back_off_s, BACK_OFF_S[0]), BACK_OFF_S[1])
        channel.retry_at = self._clock() + channel.back_off_s

    def _reconnect(self) -> None:
        """Start attempts that are due. When all under way have ended, start the cameras that they opened."""
        now = self._clock()
        if not any(channel.attempt for channel in self.channels):
            if any(channel.device is None and channel.retry_at <= now for channel in self.channels):
                for channel in self.channels:
                    channel.attempt = None if channel.device else self._helpers.submit(channel.open_device)
            return
        if not all(channel.attempt.done() for channel in self.channels if channel.attempt):
            return
        opened = []
        for channel in self.channels:
            if attempt := channel.attempt:
                if (error := attempt.exception()) is None:
                    opened.append((channel, attempt.result()))
                elif isinstance(error, CameraError | InputError):
                    channel.trouble = _first_line(error)
                    self._back_off(channel)
                else:
                    raise error
        for channel in self.channels:
            channel.attempt = None
        self._join(opened)

    def _join(self, opened: list[tuple[Channel, Device]]) -> None:
        """Start configured cameras, and find the line of each from one that is already running."""
        running = self._live()
        lead = max(channel.line for channel in self.channels)
        for channel, device in opened:
            channel.device, channel.trouble, channel.hole_cause = device, "", DISCONNECTED
            self._events += channel.lose_to(lead, DISCONNECTED)
        try:
            if any(device.counters is None for _, device in opened) and len(opened) < len(self.channels):
                raise CameraError("waiting for the other cameras")
            for _, device in opened:
                device.start()
            for channel, device in opened:
                self._align(channel, device, min(running, key=lambda other: other.doubt_lines, default=None))
                running.append(channel)
                channel.totals["reconnects_total"] += channel.totals["frames_total"] > 0
                log.info("camera %d (%s) is grabbing", channel.number, channel.serial)
        except CameraError as error:
            for channel, _ in opened:
                self._drop(channel, error)

    def _align(self, channel: Channel, device: Device, reference: Channel | None) -> None:
        ticks_per_line = device.counters.ticks_per_line if device.counters else 1
        zero = 0.0
        if device.counters and reference and reference.device:
            offset, doubt = counter_offset(reference.device.count, device.count)
            zero = reference.tracker.zero + offset
            channel.doubt_lines = reference.doubt_lines + math.ceil(doubt / ticks_per_line)
            if channel.doubt_lines * self.calibration.scale.mm_per_line > TOLERANCE_MM:
                self._events.append(channel.lose_position(LOST))
        elif device.counters:
            zero = device.count() - channel.line * ticks_per_line
        channel.tracker = Tracker(channel.line, self._settings.strip_lines, zero, ticks_per_line)


def _first_line(trouble: object) -> str:
    return str(trouble).partition("\n")[0]
