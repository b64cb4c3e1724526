"""An inspection machine: it runs a source's cloth under simulated racers, which the real driver reads."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

import numpy as np
from pypylon import genicam

from weftscan.drivers.cameras.basler.device import BaslerDevice
from weftscan.drivers.cameras.group import Cameras
from weftscan.drivers.line import CameraSettings, ClothPosition, LineSettings, SourceHealth
from weftscan.drivers.source import Calibration, Loss, Source, Strip
from weftscan.drivers.spans import end_line
from weftscan.errors import InputError
from weftscan.simulators.connection import Connection
from weftscan.simulators.faults import Fault, Script
from weftscan.simulators.motion import STEP_LINES, STEP_S, Motion
from weftscan.simulators.racer import Pixels, Racer

USUAL_M_PER_MIN = 80
EXPOSED_SHARE = 0.76  # of a line's time at the set speed, so that the cameras miss triggers from about 1.25 times it
COMMAND_S = 0.0001, 0.0005  # the round trip of one command to a camera
MOST_KEPT_LINES = 40_000  # for running back over; flat grey stands in for cloth that lies further back
LAST_STAND_S = 3.0  # when the cloth has ended, for the frames that are still on their way


def usual_line(calibration: Calibration, script: Script, m_per_min: float | None, **settings: Any) -> LineSettings:
    """Settings that suit these cameras and this speed."""
    speed = m_per_min or USUAL_M_PER_MIN
    usual: dict[str, Any] = {
        "speed_m_per_min": speed,
        "exposure_us": min(EXPOSED_SHARE * calibration.scale.mm_per_line * 6e4 / speed, 10_000),
        "encoder_divider": script.ticks_per_line,
        "cameras": [CameraSettings(serial=str(number)) for number in range(len(calibration.cameras))],
    }
    return LineSettings.model_construct(**usual | settings)


def motion_of(script: Script, line: LineSettings, mm_per_line: float) -> Motion:
    """Unless the script says otherwise, the cloth stands until every camera has had the time to start."""
    standing_s = 0 if script.moving_start else len(line.cameras) * (max(script.start_s) + STEP_S)
    return Motion(script, line.speed_m_per_min, mm_per_line, standing_s)


class _Cloth:
    """The lines of a source that lie near the cameras."""

    def __init__(self, source: Source, script: Script) -> None:
        self._supply, self._script, self._calibration = source.strips(), script, source.calibration
        self._strips: list[deque[Strip]] = [deque() for _ in source.calibration.cameras]

    def reach(self, line: int) -> float:
        """Fetch the cloth up to `line`. Returns where it ends, if that is sooner."""
        while (end := min(end_line(own[-1]) if own else 0 for own in self._strips)) < line:
            if (strip := next(self._supply, None)) is None:
                return end
            if isinstance(strip, Loss) or not strip.joins:
                raise InputError("simulated cameras need a sim: source, or a recording in which nothing was lost")
            position_m = strip.first_line * self._calibration.scale.mm_per_line / 1000
            pixels = self._script.through_optics(strip.pixels, position_m, strip.camera)
            self._strips[strip.camera].append(Strip(strip.camera, strip.first_line, pixels))
        return math.inf

    def forget(self, line: int) -> None:
        for own in self._strips:
            while len(own) > 1 and end_line(own[0]) < line:
                own.popleft()

    def lines(self, camera: int, first: int, end: int) -> Pixels:
        rows = np.full((end - first, self._calibration.cameras[camera].width_px), 128, np.uint8)
        for strip in reversed(self._strips[camera]):
            top = strip.first_line - first
            part = strip.pixels[max(-top, 0) : max(len(rows) - top, 0)]
            rows[max(top, 0) :][: len(part)] = part
            if top <= 0:
                break
        return rows


class _AtOnce(Executor):
    """Threads would make two runs of one script differ."""

    def submit(self, call: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(call(*arguments, **options))
        except Exception as error:
            future.set_exception(error)
        return future


class Machine:
    """Time here is the cloth's own, so faults act alike at any pace. Unless `paced`, it is not held to the clock.

    The cameras stand in the order of their serials. The driver is told `calibration`, or else the source's own.
    """

    def __init__(
        self,
        source: Source,
        script: Script,
        line: LineSettings,
        paced: bool = False,
        calibration: Calibration | None = None,
        motion: Motion | None = None,
    ) -> None:
        self.calibration, self.lines = calibration or source.calibration, source.lines
        self._script, self._paced = script, paced
        self._motion = motion = motion or motion_of(script, line, source.calibration.scale.mm_per_line)
        self._cloth = _Cloth(source, script)
        self._random = np.random.default_rng(0)
        self._closing = threading.Event()
        self._clock_zero = self._stalled_until = 0.0
        self._ended = False
        self._serials = sorted(camera.serial for camera in line.cameras)
        ticks_per_cycle = line.encoder_ticks_per_cycle if script.family == 2 else 1
        cycles_per_line = line.encoder_divider / line.encoder_multiplier / ticks_per_cycle
        self.racers = [
            Racer(camera.width_px, script.family, cycles_per_line, self, motion.line, int(self._random.integers(32768)))
            for camera in source.calibration.cameras
        ]
        self._strike_due()
        open_device = partial(BaslerDevice, self._connect)
        self.driver = Cameras(line, self.calibration, open_device, self.clock, self.wait, _AtOnce())

    def health(self) -> SourceHealth:
        return self.driver.health()

    def close(self) -> None:
        self._closing.set()

    def start_all(self) -> None:
        self.driver.start_all()

    def position(self) -> ClothPosition | None:
        return self.driver.position()

    def resume(self, last_seen: list[Strip], position: ClothPosition) -> bool:
        return self.driver.resume(last_seen, position)

    def strips(self) -> Iterator[Strip | Loss]:
        try:
            yield from self._poll()
            self._clock_zero = time.monotonic() - self.clock()
            while not (self._closing.is_set() or self._ended):
                yield from self._run_on()
            until_s = self.clock() + LAST_STAND_S
            self._paced = False
            while not self._closing.is_set() and self.clock() < max(until_s, self._stalled_until + LAST_STAND_S):
                yield from self._run_on()
        finally:
            self.driver.release()

    def clock(self) -> float:
        return self._motion.seconds

    def command(self) -> None:
        self.wait(self._random.uniform(*COMMAND_S))

    def start_up(self) -> None:
        self.wait(self._random.uniform(min(self._script.start_s), max(self._script.start_s)))

    def wait(self, seconds: float) -> None:
        until_s = self.clock() + seconds
        while self.clock() < until_s:
            self._step(until_s)

    def _connect(self, serial: str) -> Connection:
        racer = self.racers[self._serials.index(serial)]
        if racer.suffers("unplug"):
            raise genicam.RuntimeException("not found")
        return Connection(racer, self._script.first_block_id)

    def _run_on(self) -> Iterator[Strip | Loss]:
        self._step(self.clock() + STEP_S)
        if self._paced:
            self._closing.wait(self._clock_zero + self.clock() - time.monotonic())
        yield from self._poll()

    def _poll(self) -> Iterator[Strip | Loss]:
        while self.clock() >= self._stalled_until and (events := self.driver.poll(0)) is not None:
            yield from events

    def _step(self, until_s: float) -> None:
        motion, before_s, script = self._motion, self.clock(), self._script
        rate, position_m = motion.lines_per_s, motion.position_m
        last_line = self._cloth.reach(motion.line + STEP_LINES + 1)
        motion.step(until_s, last_line)
        for number, racer in enumerate(self.racers):
            racer.failing = script.lasting("failed frames", position_m, number)
            racer.dropping = script.lasting("dropped frames", position_m, number)
            racer.follow(motion.line, self.clock() - before_s, rate, partial(self._cloth.lines, number))
        self._cloth.forget(max(motion.earliest_line, motion.line - MOST_KEPT_LINES))
        if motion.line >= last_line:
            self._ended = True
            motion.stand()
        self._strike_due()

    def _strike_due(self) -> None:
        for fault in self._motion.due():
            if fault.kind == "stall":
                self._stalled_until = max(self._stalled_until, self.clock() + fault.seconds)
            for racer in self.racers if fault.camera is None else [self.racers[fault.camera]]:
                self._strike(racer, fault)

    def _strike(self, racer: Racer, fault: Fault) -> None:
        racer.faulty_until[fault.kind] = self.clock() + fault.seconds
        match fault.kind:
            case "unplug":
                racer.unplug()
            case "freeze":
                racer.frozen = True
            case "short frame":
                racer.send()
            case "stuck counter":
                racer.stick_counter()
