"""An inspection machine: it runs a source's cloth under simulated racers, which the real driver reads."""

import threading
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from weftscan.drivers.cameras.basler.device import BaslerDevice
from weftscan.drivers.cameras.group import Cameras
from weftscan.drivers.line import CameraSettings, LineSettings, SourceHealth
from weftscan.drivers.source import Loss, Source, Strip
from weftscan.errors import InputError
from weftscan.simulators.faults import Fault, Script
from weftscan.simulators.racer import Pixels, Racer

USUAL_M_PER_MIN = 80
EXPOSED_SHARE = 0.76  # of a line's time at the set speed, so that the cameras miss triggers from about 1.25 times it
STEP_LINES = 128
COMMAND_S = 0.0001, 0.0005  # the round trip of one command to a camera
STANDING_STEP_S = 0.1


class Machine:
    """Time here is the cloth's own, so faults act alike at any pace. With no speed it is not held to the clock."""

    def __init__(
        self, source: Source, script: Script, m_per_min: float | None = None, first_line: int = 0, **settings: Any
    ) -> None:
        self.calibration, self.lines = source.calibration, source.lines
        self._script, self._paced, self._m_per_min = script, m_per_min is not None, m_per_min or USUAL_M_PER_MIN
        self._supply = source.strips()
        self._rows: list[Pixels] = [np.empty((0, camera.width_px), np.uint8) for camera in self.calibration.cameras]
        self._line, self._seconds, self._moving = 0, 1.0, script.moving_start
        self._due = sorted(script.faults, key=lambda fault: -fault.at_m)
        self._random = np.random.default_rng(0)
        self._closing = threading.Event()
        self._clock_zero = 0.0
        self.racers = [Racer(rows.shape[1], script.family, self._clock, self._command) for rows in self._rows]
        for racer in self.racers:
            racer.first_block_id, racer.ticks = script.first_block_id, float(self._random.integers(32768))
        usual: dict[str, Any] = {
            "speed_m_per_min": self._m_per_min,
            "exposure_us": min(EXPOSED_SHARE * self.calibration.scale.mm_per_line * 6e4 / self._m_per_min, 10_000),
            "cameras": [CameraSettings(serial=str(number)) for number in range(len(self.racers))],
        }
        line = LineSettings.model_construct(**usual | settings)
        self.driver = Cameras(line, self.calibration, partial(BaslerDevice, self._connect), first_line, self._clock)

    def health(self) -> SourceHealth:
        return self.driver.health()

    def close(self) -> None:
        self._closing.set()

    def strips(self) -> Iterator[Strip | Loss]:
        self._clock_zero = time.monotonic() - self._seconds
        try:
            yield from self._deliver()
            self._moving = True
            while not self._closing.is_set() and self._advance(STEP_LINES):
                yield from self._deliver()
                while self._due and self._due[-1].at_m <= self._position_m:
                    yield from self._strike(self._due.pop())
            for racer in self.racers:
                if racer.link:
                    racer.link.send()
            yield from self._deliver()
        finally:
            self.driver.release()

    @property
    def _position_m(self) -> float:
        return self._line * self.calibration.scale.mm_per_line / 1000

    @property
    def _line_rate(self) -> float:
        return (
            self._script.level("speed", self._m_per_min, self._position_m) / 0.06 / self.calibration.scale.mm_per_line
        )

    def _clock(self) -> float:
        return self._seconds

    def _connect(self, serial: str) -> Any:
        return self.racers[int(serial)].connect()

    def _command(self) -> None:
        if self._moving:
            self._advance(round(self._random.uniform(*COMMAND_S) * self._line_rate))

    def _advance(self, lines: int) -> int:
        """Move the cloth by as many of these lines as are left."""
        while min(map(len, self._rows)) < lines and (strip := next(self._supply, None)):
            if isinstance(strip, Loss) or not strip.joins:
                raise InputError("simulated cameras need a sim: source, or a recording in which nothing was lost")
            pixels = self._script.through_optics(strip.pixels, self._position_m, strip.camera)
            self._rows[strip.camera] = np.concatenate([self._rows[strip.camera], pixels])
        lines, rate = min(lines, *map(len, self._rows)), self._line_rate
        for number, racer in enumerate(self.racers):
            racer.failing = self._script.lasting("failed frames", self._position_m, number)
            racer.dropping = self._script.lasting("dropped frames", self._position_m, number)
            racer.scan(self._rows[number][:lines], rate)
            self._rows[number] = self._rows[number][lines:]
        self._line += lines
        self._seconds += lines / rate
        return lines

    def _deliver(self) -> Iterator[Strip | Loss]:
        if self._paced:
            self._closing.wait(self._clock_zero + self._seconds - time.monotonic())
        while (events := self.driver.poll(0)) is not None:
            yield from events
        self.driver.settle()

    def _strike(self, fault: Fault) -> Iterator[Strip | Loss]:
        for racer in self.racers if fault.camera is None else [self.racers[fault.camera]]:
            if fault.kind == "unplug":
                racer.unplug(fault.seconds)
            elif fault.kind == "freeze":
                racer.frozen = True
            elif fault.kind == "short frame" and racer.link:
                racer.link.send()
        if fault.kind == "stop":
            self._moving, until = False, self._seconds + fault.seconds
            while self._seconds < until and not self._closing.is_set():
                self._seconds += STANDING_STEP_S
                yield from self._deliver()
            self._moving = True
        elif fault.kind == "reverse":
            lines = round(fault.length_m * 1000 / self.calibration.scale.mm_per_line)
            again = max(racer.roll_back(lines) for racer in self.racers)
            for start in range(0, again, STEP_LINES):  # flat grey stands in for the cloth that is scanned twice
                for racer in self.racers:
                    racer.scan(np.full((min(STEP_LINES, again - start), racer.width_px), 128, np.uint8), 1)
                yield from self._deliver()
