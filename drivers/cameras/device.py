"""What a make of camera has to provide. Position, alignment and reconnecting are then done for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from weftscan.drivers.cameras.position import Frame
from weftscan.drivers.line import CameraSettings, LineSettings

STATISTICS = ("failed_buffers_total", "buffer_underruns_total", "resend_requests_total", "failed_packets_total")


class CameraError(Exception):
    """The camera is absent or has failed. Its device is closed, and another is opened."""


@dataclass(frozen=True)
class CameraSetup:
    line: LineSettings
    camera: CameraSettings
    width_px: int
    lines_per_s: float  # at the top speed


class Device(Protocol):
    """An open, configured camera. Any method but `close` may raise CameraError."""

    @property
    def ticks_per_line(self) -> float | None:
        """Of its encoder counter; None if it has none."""

    def start(self) -> None: ...

    def count(self) -> int:
        """The encoder's count at this moment."""

    def retrieve(self, timeout_ms: int) -> Frame | None:
        """The next frame. None is no fault: standing cloth makes no frames."""

    def statistics(self) -> dict[str, float]:
        """Those of STATISTICS that it has counted since it was opened, and any gauges of its own."""

    def close(self) -> None: ...


OpenDevice = Callable[[CameraSetup], Device]  # raises InputError for settings that the camera refuses
