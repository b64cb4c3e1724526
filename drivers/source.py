"""The contract that cameras, recordings, image files and the simulator all keep."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scale:
    mm_per_px: float
    mm_per_line: float

    def matches(self, other: Scale, share: float = 0.02) -> bool:
        """Whether they differ by no more than this. Two calibrations of one line keep within the default."""
        pairs = zip(astuple(self), astuple(other), strict=True)
        return all(math.isclose(a, b, rel_tol=share + 1e-9) for a, b in pairs)


@dataclass(frozen=True, eq=False)
class CameraCalibration:
    """Where one camera looks, and its flat field: shaded = (raw - dark) * gain, for each sensor column."""

    width_px: int
    x_px: int = 0  # the web column that its first pixel sees
    offset_lines: int = 0  # web line = camera line + offset_lines
    dark: NDArray[np.float32] | None = None
    gain: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Surface:
    """How the background behind the cloth looks once it is shaded, in grey levels over cells of 8 x 8 px."""

    darkest: float
    lightest: float
    detail: float  # see `measure_cells`

    @property
    def grey(self) -> float:
        return (self.darkest + self.lightest) / 2


@dataclass(frozen=True)
class Calibration:
    scale: Scale
    cameras: tuple[CameraCalibration, ...]  # left to right
    background: Surface | None = None

    @property
    def calibrated(self) -> bool:
        """Whether it has a flat field, and so comes from fixed cameras under a fixed light."""
        return any(camera.gain is not None for camera in self.cameras)

    @property
    def width_px(self) -> int:
        """The width of the stitched web."""
        return max(camera.x_px + camera.width_px for camera in self.cameras)


@dataclass(frozen=True, eq=False)
class Strip:
    """Consecutive scan lines of one camera. All cameras count the same encoder lines."""

    camera: int
    first_line: int
    pixels: NDArray[np.uint8]  # (lines, width), C order, never changed afterwards
    arrived: float = 0.0  # on the monotonic clock; for latency only
    file: str = ""  # where it came from, for the record only
    joins: bool = True  # if not, it is a whole piece of cloth, of any size, that need not continue the last


class LossCause(StrEnum):
    FAILED = "failed frame"
    DROPPED = "dropped frame"
    OVERSPEED = "overspeed"
    POSITION_LOST = "position lost"
    SILENT = "camera silent"
    DISCONNECTED = "camera disconnected"
    REALIGNING = "realigning"
    FREE_RUN = "free run"
    NOT_RECORDED = "not recorded"
    CUT_SHORT = "cut short"


@dataclass(frozen=True)
class Loss:
    """Lines that one camera did not deliver. Where their number is unknown, `lines` is what the count skips."""

    camera: int
    first_line: int
    lines: int
    cause: str  # a LossCause, or whatever a recording holds
    length_known: bool = True


class Source(Protocol):
    """A roll of cloth as cameras see it."""

    @property
    def calibration(self) -> Calibration: ...

    @property
    def lines(self) -> int | None:
        """The length, where it is known beforehand."""

    def strips(self) -> Iterator[Strip | Loss]:
        """Each camera's lines in order and without holes; the cameras stay within a few strips of each other."""
