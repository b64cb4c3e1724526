"""A recording played by pylon's emulated cameras and read by the real driver."""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pypylon import pylon

from drivers.basler.cameras import WAIT_MS, Cameras
from drivers.basler.device import CameraError, connect
from drivers.camera import Loss, Strip
from drivers.errors import InputError
from drivers.line import EMULATOR, CameraSettings, Health, LineSettings
from drivers.recording import Recording, camera_folder

PATIENCE_S = 5.0  # for one triggered frame


class Emulated:
    """The emulator has no encoder, so a software trigger for each recorded strip stands in for it."""

    def __init__(
        self,
        recording: Recording,
        m_per_min: float | None,
        times: int | None,
        line: LineSettings | None = None,
        first_line: int = 0,
    ) -> None:
        self.calibration = recording.calibration
        self.lines = None if times is None else times * recording.lines
        self._recording, self._m_per_min, self._times = recording, m_per_min, times
        self._closing = threading.Event()
        numbers = range(len(self.calibration.cameras))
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
            line, self.calibration, partial(self._connect, [own.serial for own in cameras]), first_line
        )

    def _connect(self, serials: list[str], serial: str) -> Any:
        camera = connect(EMULATOR, serial)
        camera.Open()
        camera.TestImageSelector.Value, camera.ImageFileMode.Value = "Off", "On"
        camera.ImageFilename.Value = str(camera_folder(self._recording.path, serials.index(serial)).absolute())
        return camera

    def health(self) -> Health:
        return self.driver.health()

    def close(self) -> None:
        self._closing.set()

    def strips(self) -> Iterator[Strip | Loss]:
        line_seconds = self.calibration.scale.mm_per_line * 0.06 / self._m_per_min if self._m_per_min else 0.0
        try:
            due = time.monotonic()
            for _ in itertools.islice(itertools.count(), self._times):
                while not all(channel.device for channel in self.driver.channels) and not self._closing.is_set():
                    yield from self.driver.poll(WAIT_MS) or ()
                    due = time.monotonic()
                line_zero_at = due
                for entry in self._recording.entries():
                    due = line_zero_at + (entry.first_line + entry.lines) * line_seconds
                    if self._closing.wait(due - time.monotonic()):
                        return
                    for event in self._trigger(entry.camera):
                        yield replace(event, arrived=due) if line_seconds and isinstance(event, Strip) else event
                    if self.driver.channels[entry.camera].device is None:
                        break  # an emulated camera that is opened again starts again at its first file
        finally:
            self.driver.release()

    def _trigger(self, number: int) -> Iterator[Strip | Loss]:
        channel = self.driver.channels[number]
        device, frames, deadline = channel.device, channel.totals["frames_total"], time.monotonic() + PATIENCE_S
        with contextlib.suppress(CameraError):  # the driver finds out for itself, and reconnects
            if device and device.camera.WaitForFrameTriggerReady(int(PATIENCE_S * 1000), pylon.TimeoutHandling_Return):
                device.camera.ExecuteSoftwareTrigger()
        while channel.device and channel.totals["frames_total"] == frames and time.monotonic() < deadline:
            yield from self.driver.poll(WAIT_MS) or ()
