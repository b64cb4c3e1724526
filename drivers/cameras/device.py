"""What a make of camera has to provide. Position, alignment and reconnecting are then done for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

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


@dataclass(frozen=True, eq=False)
class Frame:
    block_id: int
    pixels: NDArray[np.uint8] | None  # None if the grab failed
    count: float | None = None  # the encoder's, at the first line
    triggers: int | None = None  # how many lines were asked for while the frame was made
    failure: str = ""  # why the grab failed


@dataclass(frozen=True)
class Encoder:
    ticks_per_line: float
    most_run_back_lines: int  # for so far, the camera waits for cloth that was run back to return


class Device(Protocol):
    """An open, configured camera. Any method but `close` may raise CameraError."""

    @property
    def encoder(self) -> Encoder | None:
        """None if it counts no encoder. `count`, `forget_run_back` and `look` are then never called."""

    def count(self) -> int:
        """The encoder's count at this moment. It falls while the cloth runs back."""

    def forget_run_back(self) -> float:
        """Scan from where the cloth now is. Returns the ticks by which frames' counts may then differ from `count`."""

    def look(self) -> NDArray[np.uint8]:
        """Before `start`: some lines of whatever lies under the camera, without waiting for the encoder."""

    def start(self) -> None: ...

    def retrieve(self, timeout_ms: int) -> Frame | None:
        """The next frame. None is no fault: standing cloth makes no frames."""

    def statistics(self) -> dict[str, float]:
        """Those of STATISTICS that it has counted since it was opened, and any gauges of its own."""

    def close(self) -> None: ...


OpenDevice = Callable[[CameraSetup], Device]  # raises InputError for settings that the camera refuses
