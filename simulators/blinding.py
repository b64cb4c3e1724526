"""Stretches of the view in which the cameras cannot see the cloth. They stay put while the cloth wanders."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weftscan.errors import InputError
from weftscan.simulators.spec import MM_PER_PX, Blind, RollSpec
from weftscan.simulators.weave import Light
from weftscan.simulators.web import Scene

DARK_SHARE = 0.08  # of the light, which still comes from the neighbouring lamps
GLARE_GREY = 400  # added; saturates a sensor even where its lens falls off most
SMEAR_SIGMA_PX = 6  # wipes out every weave and leaves a trace of the patterns
BORDER_PX = 16  # neither a shadow nor a smear on the glass is in focus


class Blinding:
    def __init__(self, spec: RollSpec, view_px: int) -> None:
        self._spec = spec
        view_mm = view_px * MM_PER_PX
        for blind in spec.blind:
            if blind.along_m[0] >= spec.length_m or blind.across_mm[0] >= view_mm:
                raise InputError(f"blind: {blind.kind} starts beyond the {spec.length_m:g} m by {view_mm:.0f} mm seen")

    def over(self, scene: Scene) -> Scene:
        for blind in self._spec.blind:
            scene = _Blinded(scene, blind, self._spec)
        return scene


class _Blinded:
    def __init__(self, scene: Scene, blind: Blind, spec: RollSpec) -> None:
        self._scene, self._blind = scene, blind
        self._m_per_line, self._background = spec.mm_per_line / 1000, spec.background_grey

    def render(self, x: int, line: int, width: int, lines: int) -> Light:
        blind = self._blind
        across = _within(x + np.arange(width), blind.across_mm, MM_PER_PX, BORDER_PX)
        along = _within(line + np.arange(lines), blind.along_m, self._m_per_line, 1)
        if not (across.any() and along.any()):
            return self._scene.render(x, line, width, lines)
        if blind.kind == "smear":
            sigma = blind.sigma or SMEAR_SIGMA_PX
            reach = math.ceil(3 * sigma)
            wider = self._scene.render(x - reach, line - reach, width + 2 * reach, lines + 2 * reach)
            inner = np.s_[reach:-reach, reach:-reach]
            light, seen = wider[inner], cv2.GaussianBlur(wider, (2 * reach + 1, 2 * reach + 1), sigma)[inner]
        else:
            light = self._scene.render(x, line, width, lines)
            if blind.kind == "blank":
                seen = np.full_like(light, self._background if blind.grey is None else blind.grey)
            elif blind.kind == "dark":
                seen = DARK_SHARE * light + (blind.grey or 0)
            else:
                seen = light + (GLARE_GREY if blind.grey is None else blind.grey)
        return np.asarray(light + (seen - light) * np.outer(along, across), np.float32)


def _within(places: NDArray[np.int64], ends: tuple[float, float | None], unit: float, border: float) -> Light:
    """1 inside the range and 0 outside. A range that starts at 0 has no border there."""
    start, end = ends[0] / unit if ends[0] else -np.inf, np.inf if ends[1] is None else ends[1] / unit
    return np.asarray(np.clip(np.minimum(places - start, end - places) / border + 0.5, 0, 1), np.float32)
