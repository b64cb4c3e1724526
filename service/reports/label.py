"""Labels of 100 x 70 mm, one to a page, with the roll's number as a barcode. Lengths are in mm."""

from collections.abc import Sequence

import numpy as np
import zxingcpp
from numpy.typing import NDArray

from weftscan.errors import Conflict, InputError
from weftscan.service.grading.coverage import measure
from weftscan.service.grading.grade import grade_roll
from weftscan.service.grading.rules import UNITS
from weftscan.service.reports.build import report_grade
from weftscan.service.reports.file_names import file_name
from weftscan.service.reports.pdf import Paper
from weftscan.service.reports.terminal import QUALITIES, score_text
from weftscan.service.storage.cut_plans import cut_from
from weftscan.service.storage.store import Store
from weftscan.service.text import printable

PAGE, MARGIN, WIDTH = (100, 70), 5, 90
DOT = 25.4 / 203  # of the usual label printer. A bar is a whole number of dots wide
QUIET_BARS = 10  # Code 128 needs so much white at each side
BARS_HIGH, SQUARE = 16, 30
BLACK = "#000000"  # a thermal printer has no grey


def _modules(text: str, kind: zxingcpp.BarcodeFormat, **options: str) -> NDArray[np.bool]:
    image = zxingcpp.write_barcode_to_image(zxingcpp.create_barcode(text, kind, **options), add_quiet_zones=False)
    return np.asarray(image) < 128


def _barcode(number: str) -> tuple[NDArray[np.bool], float, float]:
    """Its modules, and the width and height of one. It is Code 128 if that can hold the number, or else a QR code."""
    if number.isascii() and number.isprintable() and len(number) <= 60:
        bars = _modules(number, zxingcpp.BarcodeFormat.Code128)[:1]
        if (dots := min(int(PAGE[0] / DOT / (bars.shape[1] + 2 * QUIET_BARS)), 4)) >= 2:
            return bars, dots * DOT, BARS_HIGH
    try:
        square = _modules(number, zxingcpp.BarcodeFormat.QRCode, eci="UTF-8")
    except ValueError:
        raise InputError("the roll's number is too long for a barcode") from None
    side = int(SQUARE / DOT / len(square)) * DOT
    return square, side, side


def _draw_barcode(paper: Paper, number: str) -> float:
    """Returns the width that it leaves for the text beside it."""
    modules, wide, high = _barcode(number)
    rows, columns = modules.shape
    left = (PAGE[0] - columns * wide) / 2 if rows == 1 else PAGE[0] - MARGIN - columns * wide
    top = PAGE[1] - MARGIN - rows * high
    for row, line in enumerate(modules):
        for start, stop in np.flatnonzero(np.diff(line, prepend=False, append=False)).reshape(-1, 2).tolist():
            paper.pdf.rect(left + start * wide, top + row * high, (stop - start) * wide, high, "F")
    return WIDTH if rows == 1 else left - 2 * MARGIN


def _draw(paper: Paper, store: Store, roll_id: int) -> None:
    with store.transaction(write=False):
        roll, whole = store.roll(roll_id), cut_from(store, roll_id)
    if roll.state != "ended":
        raise InputError(f"roll {roll.number!r} has not ended, so it has no label yet")
    if whole and whole.standing != "current":
        raise Conflict(f"roll {roll.number} has no label: the plan for roll {whole.number} is {whole.standing}")
    units, cloth, grade = UNITS[roll.rules.units], measure(roll), report_grade(grade_roll(roll), roll.rules)
    length = cloth.kept_m / units.length_m
    facts = {
        "Style": roll.style.name,
        "Lot": roll.lot,
        "Order": roll.order,
        "Customer": roll.customer,
        "Cut from": whole.number if whole else "",
        "Seams": str(grade.seams or ""),
    }
    paper.pdf.add_page()
    room = _draw_barcode(paper, roll.number)
    paper.y = MARGIN - 1
    paper.put(printable(roll.number), 0, WIDTH, 20, BLACK, bold=True)
    paper.y += 11
    paper.rule(0, WIDTH, BLACK, 0.4)
    paper.y += 1
    size = f"{length:.2f} {units.length} x {cloth.width_mm / units.size_mm:.{units.size != 'mm':d}f} {units.size}"
    paper.put(size, 0, 48, 12, BLACK, bold=True)
    paper.put(QUALITIES[grade.quality] if grade.quality else "Incomplete", 50, 40, 12, BLACK, ">", bold=True)
    paper.y += 6.5
    paper.put(score_text(grade), 0, WIDTH, 9, BLACK)
    top, columns = paper.y + 6.5, 2 if room == WIDTH else 1
    for index, (name, value) in enumerate(item for item in facts.items() if item[1]):
        paper.y, x = top + index // columns * 5.5, index % columns * 47
        paper.put(name, x, 15, 9, BLACK)
        paper.put(printable(value), x + 15, (43 if columns == 2 else room) - 15, 9, BLACK, bold=True)


def labels(store: Store, roll_ids: Sequence[int], number: str) -> tuple[str, bytes]:
    """The file's name, which is made from `number`, and its content."""
    paper = Paper(f"Labels: {printable(number)}", PAGE, MARGIN)
    for roll_id in roll_ids:
        _draw(paper, store, roll_id)
    return f"{file_name(number)}_label{'s' * (len(roll_ids) > 1)}.pdf", bytes(paper.pdf.output())
