"""Faults of the dye, and changes of the lamp, which also reach the background."""

import numpy as np
from numpy.typing import NDArray

from weftscan.simulators.spec import RollSpec
from weftscan.simulators.weave import Light

BAR_MM = 10.0
OF_THE_LAMP = ("lamp", "fade")


class Shading:
    def __init__(self, spec: RollSpec, edges: tuple[float, float], lamp: bool) -> None:
        """With `lamp`, the changes of the light; without, those of the cloth."""
        self._spec, self._edges = spec, edges
        self._shades = [shade for shade in spec.shade if (shade.kind in OF_THE_LAMP) == lamp]

    def gain(self, columns: NDArray[np.int64], lines: NDArray[np.int64]) -> Light:
        """At every line (rows) and web column."""
        metres, (left, right) = lines[:, None] * self._spec.mm_per_line / 1000, self._edges
        gain = np.ones((len(lines), len(columns)), np.float32)
        for shade in self._shades:
            start, end = shade.along_m[0], shade.along_m[1] or max(self._spec.length_m, shade.along_m[0] + 1e-3)
            within = (metres >= start) & (metres <= end)
            match shade.kind:
                case "band" | "lamp":
                    share = within * 1.0
                case "along" | "fade":
                    share = np.clip((metres - start) / (end - start), 0, 1)
                case "across":
                    share = within * ((columns - left) / (right - left) - 0.5)
                case "barre":
                    share = within * (metres * 1000 // BAR_MM % 2 - 0.5)
            gain *= (1 + shade.percent / 100 * share).astype(np.float32)
        return gain

    def apply(self, light: Light, x: int, line: int) -> None:
        if self._shades:
            light *= self.gain(x + np.arange(light.shape[1]), line + np.arange(len(light)))
