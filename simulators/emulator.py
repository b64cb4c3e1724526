"""A recording played by pylon's emulated cameras and read by the real driver."""

import contextlib
import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pypylon import genicam, pylon

from weftscan.drivers.cameras.basler.device import BaslerDevice, connect
from weftscan.drivers.cameras.group import WAIT_MS, Cameras
from weftscan.drivers.line import EMULATOR, CameraSettings, LineSettings, SourceHealth
from weftscan.drivers.recording import Recording, camera_folder
from weftscan.drivers.source import Loss, Strip
from weftscan.errors import InputError

PATIENCE_MS = 5000  # for a camera to take the next trigger
MOST_AWAITED = 3  # frames of one camera that are triggered but not yet read


class Emulated:
    """The emulator has no encoder, so a software trigger for each recorded strip stands in for it."""

    def __init__(
        self,
        recording: Recording,
        m_per_min: float | None,
        times: int | None,
        line: LineSettings | None = None,
    ) -> None:
        if recording.compressed:
            raise InputError(f"{recording.path}: the emulator cannot play a compressed recording")
        self.calibration = recording.calibration
        self.lines = None if times is None else times * recording.lines
        self._recording, self._m_per_min, self._times = recording, m_per_min, times
        self._closing = threading.Event()
        numbers = range(len(self.calibration.cameras))
        self._awaited: list[deque[float]] = [deque() for _ in numbers]  # when each triggered frame was due
        strips = tallest = 0
        for entry in recording.entries():
            if entry.cause:
                raise InputError(f"{recording.path}: the emulator cannot play a recording with lost strips")
            strips, tallest = strips + 1, max(tallest, entry.lines)
        if sum(1 for number in numbers for _ in camera_folder(recording.path, number).iterdir()) != strips:
            raise InputError(f"{recording.path}: the cameras' folders do not hold exactly the strips of the index")
        line = line or LineSettings(device_class="BaslerCamEmu", recording=str(recording.path))
        cameras = line.cameras or [CameraSettings(serial=f"0815-{number:04}") for number in numbers]
        if len(cameras) != len(numbers):
            raise InputError(f"{recording.path}: holds {len(numbers)} cameras, the line {len(cameras)}")
        line = line.model_copy(update={"cameras": cameras, "strip_lines": tallest})
        self.driver = Cameras(
            line,
            self.calibration,
            partial(BaslerDevice, partial(self._connect, [own.serial for own in cameras])),
        )

    def _connect(self, serials: list[str], serial: str) -> Any:
        camera = connect(EMULATOR, serial)
        camera.Open()
        camera.TestImageSelector.Value, camera.ImageFileMode.Value = "Off", "On"
        camera.ImageFilename.Value = str(camera_folder(self._recording.path, serials.index(serial)).absolute())
        return camera

    def health(self) -> SourceHealth:
        return self.driver.health()

    def close(self) -> None:
        self._closing.set()

    def strips(self) -> Iterator[Strip | Loss]:
        line_seconds = self.calibration.scale.mm_per_line * 0.06 / self._m_per_min if self._m_per_min else 0.0
        try:
            due = time.monotonic()
            for _ in itertools.islice(itertools.count(), self._times):
                while not self._connected() and not self._closing.is_set():
                    yield from self.driver.poll(WAIT_MS) or ()
                    due = time.monotonic()
                line_zero_at = due
                for entry in self._recording.entries():
                    due = line_zero_at + (entry.first_line + entry.lines) * line_seconds
                    yield from self._collect(until=due)
                    if self._closing.wait(due - time.monotonic()):
                        return
                    if not self._connected():
                        break  # emulated cameras that are opened again start again at their first files
                    self._trigger(entry.camera, due if line_seconds else time.monotonic())
                yield from self._collect(until=math.inf)
        finally:
            self.driver.release()

    def _connected(self) -> bool:
        return all(link.device for link in self.driver.links)

    def _trigger(self, number: int, due: float) -> None:
        device = self.driver.links[number].device
        assert isinstance(device, BaslerDevice)
        with contextlib.suppress(genicam.GenericException):  # the driver finds out for itself, and reconnects
            device.camera.WaitForFrameTriggerReady(PATIENCE_MS, pylon.TimeoutHandling_ThrowException)
            device.camera.ExecuteSoftwareTrigger()
        self._awaited[number].append(due)

    def _collect(self, until: float) -> Iterator[Strip | Loss]:
        """Read triggered frames until that time, and beyond it while a camera is too many behind."""
        while (most := max(map(len, self._awaited))) and (most >= MOST_AWAITED or time.monotonic() < until):
            for event in self.driver.poll(WAIT_MS) or ():
                due = self._awaited[event.camera].popleft() if self._awaited[event.camera] else 0.0
                yield replace(event, arrived=due) if isinstance(event, Strip) else event
            if not self._connected() or self._closing.is_set():
                for awaited in self._awaited:
                    awaited.clear()
