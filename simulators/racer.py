"""A Basler racer behind pypylon's calls, for what pylon's own emulator lacks.

It has the line trigger, the encoder with its reverse counter, chunks, counters that wrap, overruns and a heartbeat.
It is written from the manual and from public reports, so it is no evidence about real hardware.
"""

import math
from collections import deque
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pypylon import genicam

from weftscan.drivers.cameras.basler.device import STATISTIC_NODES
from weftscan.drivers.cameras.position import BLOCK_IDS, COUNTS
from weftscan.drivers.line import LINE_OVERHEAD_US
from weftscan.simulators.nodemap import NodeMap

Pixels = NDArray[np.uint8]
TOP_LINE_RATE = 26_000
HEARTBEAT_S = 3.0


class GrabResult(SimpleNamespace):
    """A grab result. Its buffer is overwritten once it is released, as pylon's are."""

    def IsValid(self) -> bool:
        return hasattr(self, "BlockID")

    def GrabSucceeded(self) -> bool:
        if not self.IsValid():
            raise genicam.RuntimeException("No grab result data is referenced")
        return bool(self.succeeded)

    @property
    def Array(self) -> Pixels:
        return np.array(self.buffer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.IsValid():
            self.buffer[:] = 0


class Racer:
    """The camera itself, which stays while connections to it come and go."""

    def __init__(self, width_px: int, family: int, clock: Callable[[], float], delay: Callable[[], None]) -> None:
        """`delay` is called for each command whose round trip lets the cloth move on."""
        self.width_px, self.family, self.clock, self.delay = width_px, family, clock, delay
        self.ticks = 0.0
        self.first_block_id = 1
        self.absent_until = self.held_until = -math.inf
        self.failing = self.dropping = self.frozen = False
        self.link: Connection | None = None

    def connect(self) -> "Connection":
        if self.clock() < self.absent_until:
            raise genicam.RuntimeException("not found")
        return Connection(self)

    def unplug(self, seconds: float) -> None:
        self.absent_until, self.held_until = self.clock() + seconds, self.clock() + HEARTBEAT_S
        self.ticks = 0.0  # the cable carries its power too
        if self.link:
            self.link.removed, self.link = True, None

    def scan(self, pixels: Pixels, line_rate: float) -> None:
        """Cloth passes: one trigger for each row."""
        if self.link and self.link.IsGrabbing() and not self.frozen:
            self.link.take(pixels, line_rate)
        self.ticks += len(pixels) * self.ticks_per_line

    def roll_back(self, lines: int) -> int:
        """The cloth runs back and forward again. Returns how many lines are left to be scanned a second time."""
        nodes = self.link.nodes if self.link else None
        if nodes is None or nodes.get("EncoderOutputMode") == "PositionUp":
            return 0
        swallowed = min(lines, int(nodes.get("ShaftEncoderModuleReverseCounterMax", 0) / self.ticks_per_line))
        if nodes.get("ShaftEncoderModuleCounterMode") == "FollowDirection":
            self.ticks -= (lines - swallowed) * self.ticks_per_line
        return lines - swallowed

    @property
    def ticks_per_line(self) -> float:
        nodes = self.link.nodes if self.link else None
        if nodes is None or nodes.get("TriggerSource", selected="LineStart") != "FrequencyConverter":
            return 1.0
        return float(nodes.get("FrequencyConverterPostDivider", 1) / nodes.get("FrequencyConverterMultiplier", 1))

    def count(self, lines_on: int = 0) -> int:
        return math.floor(self.ticks + lines_on * self.ticks_per_line) % (COUNTS if self.family == 1 else 1 << 32)


class Connection:
    """What pypylon calls an InstantCamera."""

    def __init__(self, racer: Racer) -> None:
        self._racer = racer
        self.removed = self._grabbing = False
        self._ready: deque[GrabResult] = deque()
        self._rows: list[Pixels] = []
        self._triggers = self._block_id = self._first_count = 0
        self._statistics = dict.fromkeys(STATISTIC_NODES.values(), 0)
        self.StreamGrabber = NodeMap.of_readings({name: self._statistic(name) for name in self._statistics})
        self.nodes = NodeMap.of_racer(racer.family, racer.width_px, self._count, self._top_rate, self._ready.__len__)

    def __getattr__(self, name: str) -> Any:
        if self.removed:
            raise genicam.RuntimeException("The device has been removed")
        return getattr(self.nodes, name)

    def Open(self) -> None:
        if self._racer.link or self._racer.clock() < self._racer.held_until:
            raise genicam.RuntimeException("The device is controlled by another application. Err: 0xE1018006")
        self._racer.link, self._racer.frozen = self, False

    def DestroyDevice(self) -> None:
        self._grabbing = False
        self._ready.clear()
        if self._racer.link is self:
            self._racer.link = None

    def StartGrabbing(self, strategy: object) -> None:
        self._racer.delay()
        self._grabbing, self._block_id = True, self._racer.first_block_id
        if self.nodes.get("TriggerMode", selected="LineStart") == "Off":  # untriggered, it scans standing cloth
            self.take(np.zeros((10 * self.nodes.get("Height"), self._racer.width_px), np.uint8), 1)

    def IsGrabbing(self) -> bool:
        return self._grabbing

    def IsCameraDeviceRemoved(self) -> bool:
        return self.removed

    def RetrieveResult(self, timeout_ms: int, handling: object) -> GrabResult:
        return self._ready.popleft() if self._ready else GrabResult()

    def take(self, pixels: Pixels, line_rate: float) -> None:
        every = math.ceil(line_rate / self._top_rate())  # a trigger that comes during an exposure is ignored
        done = 0
        while done < len(pixels):
            if not self._rows:
                self._first_count = self._racer.count(done)
            wanted = self.nodes.get("Height") - sum(map(len, self._rows))
            passed = pixels[done : done + wanted * every]
            self._rows.append(passed[::every])
            self._triggers += len(passed)
            done += len(passed)
            if len(self._rows[-1]) == wanted:
                self.send()

    def send(self) -> None:
        """Close the frame with the lines that it has."""
        if not self._rows:
            return
        buffer = np.concatenate(self._rows)
        result = GrabResult(BlockID=self._block_id, buffer=buffer, Height=len(buffer), Width=buffer.shape[1])
        result.succeeded = not self._racer.failing
        counts = self._first_count, self._first_count, self._triggers
        for name, value in zip(
            ("ShaftEncoderCounter", "CounterValue", "LineTriggerEndToEndCounter"), counts, strict=True
        ):
            if result.succeeded and self.nodes.get("ChunkModeActive") and self.nodes.get("ChunkEnable", selected=name):
                setattr(result, f"Chunk{name}", SimpleNamespace(Value=value))
        self._rows, self._triggers, self._block_id = [], 0, self._block_id % BLOCK_IDS + 1
        if self._racer.dropping or len(self._ready) >= self.nodes.get("MaxNumBuffer"):
            self._statistics["Statistic_Buffer_Underrun_Count"] += 1
            return
        if not result.succeeded:
            buffer[len(buffer) // 2 :] = 255
            self._statistics["Statistic_Failed_Buffer_Count"] += 1
            self._statistics["Statistic_Resend_Request_Count"] += 1
        self._ready.append(result)

    def _count(self) -> int:
        self._racer.delay()
        return self._racer.count()

    def _top_rate(self) -> float:
        exposure_us = self.nodes.get("ExposureTimeAbs") or self.nodes.get("ExposureTime")
        return float(min(TOP_LINE_RATE, 1e6 / (exposure_us + LINE_OVERHEAD_US)))

    def _statistic(self, name: str) -> Callable[[], int]:
        return lambda: self._statistics[name]
