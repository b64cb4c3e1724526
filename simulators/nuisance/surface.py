"""All the nuisance that lies on the face of the cloth."""

import numpy as np

from weftscan.simulators.nuisance.flutter import Flutter
from weftscan.simulators.nuisance.specks import Specks
from weftscan.simulators.nuisance.wrinkles import Wrinkles
from weftscan.simulators.weave import Light


class Surface:
    def __init__(self, random: np.random.Generator, level: float, grain: float, view_px: int, aspect: float) -> None:
        speck_random, wrinkle_random, flutter_random = random.spawn(3)
        self._parts: tuple[Specks | Wrinkles | Flutter, ...] = (
            Specks(speck_random, level, grain, view_px, aspect),
            Wrinkles(wrinkle_random, level, view_px, aspect),
            Flutter(flutter_random, level, view_px, aspect),
        )

    def painted(self, light: Light, x: int, line: int) -> Light:
        """A window of cloth with its nuisance. `light` may be changed."""
        light = np.ascontiguousarray(light)  # for vector instructions; the optics would make this copy otherwise
        for part in self._parts:
            part.paint(light, x, line)
        return light
