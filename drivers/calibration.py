"""The stored form of a line's calibration."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from weftscan.drivers.source import Calibration, CameraCalibration, Scale, Surface
from weftscan.errors import refusing
from weftscan.files import read_small, write_atomically

MOST_CAMERAS = 8
MOST_CAMERA_PX = 16384
MOST_OFFSET_LINES = 4096
Pitch = Annotated[float, Field(ge=0.001, le=10)]
Grey = Annotated[float, Field(ge=0, le=255)]


class _StoredCamera(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    width_px: int = Field(ge=128, le=MOST_CAMERA_PX)
    x_px: int = Field(ge=0, le=MOST_CAMERAS * MOST_CAMERA_PX)
    offset_lines: int = Field(ge=-MOST_OFFSET_LINES, le=MOST_OFFSET_LINES)
    dark: list[Grey] | None
    gain: list[Annotated[float, Field(gt=0, le=16)]] | None

    @model_validator(mode="after")
    def _one_value_a_column(self) -> Self:
        if any(values is not None and len(values) != self.width_px for values in (self.dark, self.gain)):
            raise ValueError("dark and gain need one value for each column")
        return self


class StoredCalibration(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: Literal[1]
    mm_per_px: Pitch
    mm_per_line: Pitch
    cameras: list[_StoredCamera] = Field(min_length=1, max_length=MOST_CAMERAS)
    background: tuple[Grey, Grey, Grey] | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _left_to_right(self) -> Self:
        if [camera.x_px for camera in self.cameras] != sorted({camera.x_px for camera in self.cameras}):
            raise ValueError("cameras must be listed left to right")
        return self

    @classmethod
    def of(cls, calibration: Calibration) -> Self:
        cameras = [
            _StoredCamera(
                width_px=camera.width_px,
                x_px=camera.x_px,
                offset_lines=camera.offset_lines,
                dark=None if camera.dark is None else camera.dark.tolist(),
                gain=None if camera.gain is None else camera.gain.tolist(),
            )
            for camera in calibration.cameras
        ]
        scale, background = calibration.scale, astuple(calibration.background) if calibration.background else None
        return cls(
            format=1, mm_per_px=scale.mm_per_px, mm_per_line=scale.mm_per_line, cameras=cameras, background=background
        )

    def calibration(self) -> Calibration:
        cameras = tuple(
            CameraCalibration(c.width_px, c.x_px, c.offset_lines, _array(c.dark), _array(c.gain)) for c in self.cameras
        )
        return Calibration(
            Scale(self.mm_per_px, self.mm_per_line), cameras, Surface(*self.background) if self.background else None
        )


def _array(values: list[float] | None) -> NDArray[np.float32] | None:
    return None if values is None else np.array(values, np.float32)


def save_calibration(path: Path, calibration: Calibration) -> None:
    with refusing(path):
        write_atomically(path, StoredCalibration.of(calibration).model_dump_json().encode())


def load_calibration(path: Path) -> Calibration:
    with refusing(path):
        return StoredCalibration.model_validate_json(read_small(path)).calibration()
