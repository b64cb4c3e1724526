"""What lies under the cameras during commissioning, in place of cloth."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from weftscan.drivers.source import Calibration
from weftscan.simulators.weave import Light

PAPER, INK = 215, 25
SHEET_MM = 297, 210
SHEETS_FROM_LINE = 100


class Even:
    """A plain surface."""

    def __init__(self, grey: float) -> None:
        self._grey = grey

    def render(self, x: int, line: int, width: int, lines: int) -> Light:
        return np.full((lines, width), self._grey, np.float32)


class Sheets:
    """Printed sheets, laid askew where the cameras meet.

    `squares` gives a sheet's print in order: x, y and side in mm, and grey. `printed` is the printer's scale.
    """

    def __init__(
        self,
        squares: Callable[[int], Iterable[tuple[float, float, float, int]]],
        calibration: Calibration,
        printed: float = 1.0,
    ) -> None:
        pitch = np.array([calibration.scale.mm_per_px, calibration.scale.mm_per_line])
        lines = SHEETS_FROM_LINE + round(SHEET_MM[1] / pitch[1])
        web = np.full((lines, calibration.width_px), PAPER, np.uint8)
        for sheet, camera in enumerate(calibration.cameras[1:]):
            angle = 0.03 if sheet % 2 == 0 else -0.02
            turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * printed
            for x, y, side, grey in squares(sheet):
                corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * side + (x, y) - np.divide(SHEET_MM, 2)
                corners = corners @ turn / pitch + (camera.x_px, (SHEETS_FROM_LINE + lines) / 2)
                cv2.fillConvexPoly(web, np.rint(corners * 16).astype(np.int32), PAPER if grey else INK, cv2.LINE_AA, 4)
        self._web = cv2.GaussianBlur(web, (0, 0), 0.9)

    def render(self, x: int, line: int, width: int, lines: int) -> Light:
        rows = np.clip(np.arange(line, line + lines), 0, len(self._web) - 1)
        return np.asarray(self._web[rows, x : x + width], np.float32)
