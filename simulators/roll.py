"""A simulated roll as a source, made strip by strip in constant memory."""

import math
from collections.abc import Iterator
from typing import Any

from weftscan.drivers.source import Scale, Strip
from weftscan.simulators.blinding import Blinding
from weftscan.simulators.optics import Optics
from weftscan.simulators.spec import MM_PER_PX, RollSpec
from weftscan.simulators.web import Scene, Texture, Web

STRIP_LINES = 256


class SimulatedRoll:
    def __init__(self, spec: RollSpec, texture: Texture | None = None) -> None:
        self._spec = spec
        self._optics = Optics(Scale(MM_PER_PX, spec.mm_per_line), spec.cameras, spec.camera_px)
        self.calibration = self._optics.calibration
        self.lines = round(spec.length_m * 1000 / spec.mm_per_line)
        self.web = Web(spec, self.calibration.width_px, self.lines, texture)
        self._blinding = Blinding(spec, self.calibration.width_px)

    @property
    def truth(self) -> list[dict[str, Any]]:
        """The planted defects in cloth order: `class`, `box_px` in the stitched web, `size_mm` and `strength`."""
        return [planted.truth() for planted in self.web.planting.all]

    @property
    def metres(self) -> list[dict[str, Any]]:
        """Each metre's true width, skew, bow and density, and the `grey` of its thirds."""
        a_metre = 1000 / self._spec.mm_per_line
        return [
            {"start_m": float(start)} | self.web.measured(start * a_metre, min((start + 1) * a_metre, self.lines))
            for start in range(math.ceil(round(self.lines / a_metre, 3)))
        ]

    def strips(self, from_line: int = 0, scene: Scene | None = None) -> Iterator[Strip]:
        """A `scene` lies under the cameras in place of the cloth."""
        scene = scene or self._blinding.over(self.web)
        for line in range(from_line, self.lines, STRIP_LINES):
            lines = min(STRIP_LINES, self.lines - line)
            for camera in range(self._spec.cameras):
                pixels = self._optics.expose(scene, camera, line, lines, self._spec.smear, self._spec.seed)
                yield Strip(camera, line, pixels)
