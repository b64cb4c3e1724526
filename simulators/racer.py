"""A Basler racer, for what pylon's own emulator lacks: the line trigger, the encoder and its counters, and time-outs.

It is written from the manual and from public reports, so it is no evidence about real hardware. Where they leave a
behaviour open, it has the one that is harder on a driver.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from weftscan.simulators.nodemap import BOTH, RACER, RACER_2, NodeMap

Pixels = NDArray[np.uint8]
TOP_LINE_RATE = 26_000
BETWEEN_EXPOSURES_US = 5.4
HEARTBEAT_S = 3.0
NOISE = 2  # grey levels either way, between two looks at the same cloth


class World(Protocol):
    """What a camera is part of."""

    def clock(self) -> float: ...

    def command(self) -> None:
        """Let the round trip of one command pass."""

    def start_up(self) -> None:
        """Let the time pass that a camera takes to start grabbing."""

    def wait(self, seconds: float) -> None: ...


@dataclass
class Exposed:
    """A frame in the camera."""

    count: int  # at its first line
    begun_s: float
    last_line_s: float = 0.0
    rows: list[Pixels] = field(default_factory=list)
    triggers: int = 0


class Racer:
    """The camera itself, which stays while connections to it come and go. It keeps its settings while it has power."""

    def __init__(self, width_px: int, family: int, cycles_per_line: float, world: World, line: int, ticks: int) -> None:
        """The encoder makes `cycles_per_line`, and stands at `ticks` with the cloth at `line`."""
        self.width_px, self.family, self.world = width_px, family, world
        self.failing = self.dropping = self.frozen = False
        self.faulty_until: dict[str, float] = {}  # by the kind of fault
        self.controller: object | None = None
        self.receiver: Callable[[Exposed], None] | None = None  # set while it grabs
        self._cycles_per_line, self._line = cycles_per_line, line
        self._random = np.random.default_rng(ticks)
        self._power_up(ticks)

    def _power_up(self, ticks: int) -> None:
        self._zero_line, self._zero_ticks = self._line, ticks
        self._furthest = self._line  # forward ticks are swallowed up to here
        self._counter, self._free_lines = 0, 0.0
        self._stuck_at: int | None = None
        self._frame: Exposed | None = None
        if self.family == 1:
            readings = {"ShaftEncoderModuleCounter": self._read_count, "ResultingLineRateAbs": self._top_rate}
            commands = {"ShaftEncoderModuleReverseCounterReset": self._forget_reverse}
        else:
            readings = {"CounterValue": self._read_count, "EncoderValue": self._read_encoder}
            commands = {"EncoderReset": self._reset_encoder, "CounterReset": self._reset_counter}
        ranges = BOTH | (RACER if self.family == 1 else RACER_2) | {"Width": (self.width_px, 8, self.width_px)}
        self.nodes = NodeMap(ranges, readings, commands)

    def suffers(self, kind: str) -> bool:
        return self.world.clock() < self.faulty_until.get(kind, -math.inf)

    def unplug(self) -> None:
        """The cable carries its power too."""
        self.faulty_until["heartbeat"] = self.world.clock() + HEARTBEAT_S
        self.controller = self.receiver = None
        self._power_up(0)

    @property
    def encoder_zero(self) -> tuple[int, int]:
        """A line of the cloth, and the ticks that the counter shows there."""
        return self._zero_line, self._zero_ticks

    @encoder_zero.setter
    def encoder_zero(self, zero: tuple[int, int]) -> None:
        self._zero_line, self._zero_ticks = zero

    def stick_counter(self) -> None:
        self._stuck_at = self._count(0)

    def open(self, controller: object) -> None:
        self.controller, self.frozen, self._stuck_at = controller, False, None

    def stop(self) -> None:
        self.receiver, self._frame = None, None

    def follow(self, line: int, seconds: float, lines_per_s: float, cloth: Callable[[int, int], Pixels]) -> None:
        """The cloth has moved to `line` in these seconds. `cloth` gives this camera's lines from one to another."""
        before, nodes = self._line, self.nodes
        if nodes.get("TriggerMode", selected="LineStart") == "Off":
            self._run_free(before, line, seconds, cloth)
        elif line > self._furthest:
            triggers = max(round(self._triggers_per_line), 1)
            self._take(np.repeat(cloth(self._furthest, line), triggers, axis=0), lines_per_s * triggers)
            self._counter += (line - self._furthest) * triggers * self._counting
        if line < before and nodes.get("ShaftEncoderModuleCounterMode") == "IgnoreDirection":
            self._zero_line += 2 * (line - before)
        self._line, self._furthest = line, max(self._furthest, line)
        if nodes.get("EncoderOutputMode") != "PositionUp":
            swallowed = int(nodes.get("ShaftEncoderModuleReverseCounterMax", 0) / self._ticks_per_line)
            self._furthest = min(self._furthest, line + swallowed)
        if self._frame and self.world.clock() >= self._timeout_at(self._frame):
            self.send()

    def send(self) -> None:
        """Close the frame with the lines that it has."""
        frame, self._frame = self._frame, None
        if frame and self.receiver:
            self.receiver(frame)

    def _timeout_at(self, frame: Exposed) -> float:
        if self.nodes.get("FrameTimeoutEnable"):
            return float(frame.begun_s + self.nodes.get("FrameTimeoutAbs") / 1e6)
        if self.nodes.get("BslLineTimeoutEnable"):
            return float(frame.last_line_s + self.nodes.get("BslLineTimeout") / 1e6)
        return math.inf

    def _run_free(self, before: int, line: int, seconds: float, cloth: Callable[[int, int], Pixels]) -> None:
        if not self.receiver:
            return
        asked = self.nodes.get("AcquisitionLineRateAbs") or 1000 * self.nodes.get("AcquisitionLineRate")
        whole, self._free_lines = divmod(self._free_lines + seconds * min(asked, self._top_rate()), 1)
        before, line = (end - 1 if end else 0 for end in (before, line))  # the last line to have passed is in view
        low, high = sorted((before, line))
        rows = cloth(low, high + 1)[np.linspace(before - low, line - low, int(whole)).astype(int)]
        noise = self._random.integers(-NOISE, NOISE + 1, rows.shape, np.int16)
        self._take(np.clip(rows + noise, 0, 255).astype(np.uint8), 1)

    def _take(self, pixels: Pixels, triggers_per_s: float) -> None:
        """One trigger for each row."""
        every = math.ceil(triggers_per_s / self._top_rate())  # a trigger that comes during an exposure is ignored
        pixels, done = pixels[:, ::-1] if self.nodes.get("ReverseX") else pixels, 0
        while done < len(pixels) and self.receiver and not self.frozen:
            frame = self._frame = self._frame or Exposed(self._count(done, self._furthest), self.world.clock())
            wanted = self.nodes.get("Height") - sum(map(len, frame.rows))
            passed = pixels[done : done + wanted * every]
            frame.rows.append(passed[::every])
            frame.triggers, frame.last_line_s = frame.triggers + len(passed), self.world.clock()
            done += len(passed)
            if len(frame.rows[-1]) == wanted:
                self.send()

    @property
    def _ticks_per_line(self) -> float:
        return self._cycles_per_line * (4 if self.nodes.get("EncoderMode") == "HighResolution" else 1)

    @property
    def _triggers_per_line(self) -> float:
        if self.nodes.get("TriggerSource", selected="LineStart") != "FrequencyConverter":
            return self._ticks_per_line
        converter = "FrequencyConverter" if self.family == 1 else "BslFrequencyConverter"
        multiplier, divider = (self.nodes.get(converter + name) for name in ("Multiplier", "PostDivider"))
        return float(self._ticks_per_line * multiplier / divider)

    @property
    def _counting(self) -> bool:
        start = self.nodes.get("CounterTriggerSource")
        started = start == "Off" or (start == "AcquisitionActive" and self.receiver is not None)
        return bool(started and self.nodes.get("CounterEventSource") == "LineTrigger")

    def _ticks(self, line: int) -> int:
        return math.floor(self._zero_ticks + (line - self._zero_line) * self._ticks_per_line)

    def _count(self, triggers_on: int, line: int | None = None) -> int:
        """What a frame's chunk would say so many triggers after `line`, or after the present one."""
        if self._stuck_at is not None:
            return self._stuck_at
        if self.family == 1:
            ticks = self._ticks((self._line if line is None else line) + triggers_on)
            return int(ticks % (self.nodes.get("ShaftEncoderModuleCounterMax") + 1))
        count, duration = self._counter + triggers_on * self._counting, int(self.nodes.get("CounterDuration"))
        return count % duration if self.nodes.get("CounterResetSource") == "Counter1End" else min(count, duration)

    def _read_count(self) -> int:
        self.world.command()
        return self._count(0)

    def _read_encoder(self) -> int:
        self.world.command()
        return self._ticks(self._line)

    def _forget_reverse(self) -> None:
        self.world.command()
        self._furthest = self._line

    def _reset_encoder(self) -> None:
        self._forget_reverse()
        self._zero_line, self._zero_ticks = self._line, 0

    def _reset_counter(self) -> None:
        self.world.command()
        self._counter = 0

    def _top_rate(self) -> float:
        exposure_us = self.nodes.get("ExposureTimeAbs") or self.nodes.get("ExposureTime")
        return float(min(TOP_LINE_RATE, 1e6 / (exposure_us + BETWEEN_EXPOSURES_US)))
