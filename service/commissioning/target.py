"""The printed target: sheets of numbered square markers, one sheet for each place where two cameras meet."""

from collections import defaultdict

import cv2
import numpy as np
from numpy.typing import NDArray
lazy from fpdf import FPDF

from weftscan.kernels.jit import F64, U8

COLUMNS, ROWS = 14, 8
MARKER_MM, PITCH_MM = 14.0, 18.0
CORNER_MM = 15.5, 20.0  # of the first marker; all of them fit on A4 and on US Letter
SPAN_MM = (COLUMNS - 1) * PITCH_MM + MARKER_MM  # from the left of the first column to the right of the last
CELLS = 7  # along a marker's side: five bits and a border
LEAST_MARKERS = 8
MOST_MISFIT_PX = 1.5


def _dictionary() -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_1000)


def _corner_mm(number: int) -> F64:
    row, column = divmod(number % (COLUMNS * ROWS), COLUMNS)
    return np.array([CORNER_MM[0] + PITCH_MM * column, CORNER_MM[1] + PITCH_MM * row])


def squares(sheet: int) -> list[tuple[float, float, float, int]]:
    """What to draw, in order: x, y and side in mm, and grey."""
    drawn, cell = [], MARKER_MM / CELLS
    for number in range(sheet * COLUMNS * ROWS, (sheet + 1) * COLUMNS * ROWS):
        x, y = _corner_mm(number).tolist()
        white = np.argwhere(_dictionary().generateImageMarker(number, CELLS)).tolist()
        drawn += [(x, y, MARKER_MM, 0), *((x + column * cell, y + row * cell, cell, 255) for row, column in white)]
    return drawn


def target_pdf(sheets: int) -> bytes:
    pdf = FPDF(orientation="landscape", format="A4")
    pdf.set_font("Helvetica", size=10)
    for sheet in range(sheets):
        pdf.add_page()
        for x, y, side, grey in squares(sheet):
            pdf.set_fill_color(grey)
            pdf.rect(x, y, side, side, style="F")
        advice = f"Print at 100%: a row of markers is {SPAN_MM:g} mm long. Lay the sheet flat where two cameras meet."
        pdf.text(CORNER_MM[0], CORNER_MM[1] + ROWS * PITCH_MM + 8, f"weftscan target, sheet {sheet + 1}. {advice}")
    return bytes(pdf.output())


def find_sheets(image: U8) -> dict[int, F64]:
    """For each sheet in one camera's picture, the 3 x 2 map from its (x mm, y mm, 1) to (column, line)."""
    parameters = cv2.aruco.DetectorParameters()
    parameters.minMarkerPerimeterRate = 100 / max(image.shape)
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    corners, numbers, _ = cv2.aruco.ArucoDetector(_dictionary(), parameters).detectMarkers(image)
    pairs: dict[int, list[NDArray[np.float64]]] = defaultdict(list)
    for found, number in zip(corners, [] if numbers is None else list(map(int, np.ravel(numbers))), strict=True):
        # Centres, because spreading ink and blur move a marker's corners but not its middle.
        centre_px = np.reshape(found, (4, 2)).mean(axis=0)
        pairs[number // (COLUMNS * ROWS)].append(np.array([*_corner_mm(number) + MARKER_MM / 2, 1, *centre_px]))
    sheets = {}
    for sheet, rows in pairs.items():
        on_sheet, seen = np.hsplit(np.array(rows), [3])
        fitted, _, rank, _ = np.linalg.lstsq(on_sheet, seen)
        if len(rows) >= LEAST_MARKERS and rank == 3 and np.std(on_sheet @ fitted - seen) <= MOST_MISFIT_PX:
            sheets[sheet] = np.asarray(fitted, np.float64)
    return sheets
