"""A script of what goes wrong on a simulated line, and where on the roll."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from weftscan.errors import refusing
from weftscan.files import read_small

NEEDS = {
    "speed": "m_per_min",
    "stop": "seconds",
    "reverse": "length_m",
    "failed frames": "length_m",
    "dropped frames": "length_m",
    "unplug": "seconds",
    "stall": "seconds",
    "blocked stream": "seconds",
    "no jumbo frames": "seconds",
    "blur": "sigma_px",
    "light": "share",
    "dirt": "column",
}
BY_PLACE = ("speed", "stop", "reverse", "failed frames", "dropped frames", "blur", "light", "dirt")
DIRT_PX, DIRT_SHARE = 3, 0.3  # a speck's shadow: its standard deviation, and the light that it takes
StartSeconds = Annotated[float, Field(ge=0, le=5)]


class Fault(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Literal[
        "speed",
        "stop",
        "reverse",
        "failed frames",
        "dropped frames",
        "short frame",
        "unplug",
        "freeze",
        "stuck counter",
        "stall",
        "blocked stream",
        "no jumbo frames",
        "blur",
        "light",
        "dirt",
    ]
    at_m: float = Field(ge=0)
    after_s: float = Field(default=0, ge=0, le=86_400)  # so that it can strike during a stop or a roll-back
    camera: int | None = Field(default=None, ge=0)  # None is all of them
    length_m: float = Field(default=0, ge=0, le=10_000)
    seconds: float = Field(default=0, ge=0, le=86_400)
    m_per_min: float = Field(default=80, ge=0.1, le=2000)
    sigma_px: float = Field(default=0, ge=0, le=50)
    share: float = Field(default=1, ge=0, le=10)
    column: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind in NEEDS and NEEDS[self.kind] not in self.model_fields_set:
            raise ValueError(f"{self.kind} needs {NEEDS[self.kind]}")
        if self.after_s and self.kind in BY_PLACE:
            raise ValueError(f"{self.kind} takes no after_s")
        return self


class Script(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    family: Literal[1, 2] = 1  # racer or racer 2
    first_block_id: int = Field(default=1, ge=1, le=65535)
    moving_start: bool = False
    start_s: tuple[StartSeconds, StartSeconds] = (0.06, 0.15)  # the least and the most that a camera takes to start
    ticks_per_line: int = Field(default=1, ge=1, le=4)
    faults: tuple[Fault, ...] = Field(default=(), max_length=1000)

    @classmethod
    def load(cls, path: Path, cameras: int) -> Self:
        with refusing(path):
            script = cls.model_validate(tomllib.loads(read_small(path)))
            if any((fault.camera or 0) >= cameras for fault in script.faults):
                raise ValueError(f"the source's cameras are numbered 0 to {cameras - 1}")
        return script

    def begun(self, kind: str, position_m: float, camera: int | None = None) -> list[Fault]:
        faults = (f for f in self.faults if f.kind == kind and f.at_m <= position_m and f.camera in (None, camera))
        return sorted(faults, key=lambda fault: fault.at_m)

    def lasting(self, kind: str, position_m: float, camera: int) -> bool:
        return any(position_m < fault.at_m + fault.length_m for fault in self.begun(kind, position_m, camera))

    def level(self, kind: str, level: float, position_m: float, camera: int | None = None) -> float:
        """A quantity that starts at `level`, and that each fault of this kind ramps to its own over its length."""
        for fault in self.begun(kind, position_m, camera):
            done = min((position_m - fault.at_m) / fault.length_m, 1) if fault.length_m else 1
            level += (getattr(fault, NEEDS[kind]) - level) * done
        return level

    def through_optics(self, pixels: NDArray[np.uint8], position_m: float, camera: int) -> NDArray[np.uint8]:
        if sigma := self.level("blur", 0, position_m, camera):
            pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma), np.uint8)
        light = np.full(pixels.shape[1], self.level("light", 1, position_m, camera), np.float32)
        for fault in self.begun("dirt", position_m, camera):
            light *= 1 - DIRT_SHARE * np.exp(-0.5 * ((np.arange(light.size) - fault.column) / DIRT_PX) ** 2)
        return pixels if (light == 1).all() else np.minimum(pixels * light, 255).astype(np.uint8)
