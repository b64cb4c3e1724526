"""The coarse picture of a whole roll, kept for claims as JPEG parts of about a metre."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from weftscan.service.model import OVERVIEW_PX
from weftscan.service.storage.store import Store
lazy from weftscan.drivers.images import decode_image, encode_image

PART_ROWS = 256


class OverviewCutter:
    """Gathers the bands' overviews. `parts` holds the first line, the lines and the JPEG of each finished part."""

    def __init__(self) -> None:
        self.parts: list[tuple[int, int, bytes]] = []
        self._rows: list[NDArray[np.uint8]] = []
        self._line = self._end_line = 0

    def add(self, line: int, lines: int, rows: NDArray[np.uint8]) -> None:
        if not rows.size:
            return
        if self._rows and (line != self._end_line or rows.shape[1] != self._rows[0].shape[1]):
            self.cut()
        if not self._rows:
            self._line = line
        self._rows.append(rows)
        self._end_line = line + lines
        if sum(map(len, self._rows)) >= PART_ROWS:
            self.cut()

    def cut(self) -> None:
        if self._rows:
            jpeg = encode_image(np.concatenate(self._rows), "JPEG")
            self.parts.append((int(self._line), int(self._end_line - self._line), jpeg))
            self._rows = []


def overview(
    store: Store, roll_id: int, most_rows: int = 4000, from_line: int = 0, to_line: int | None = None
) -> NDArray[np.uint8] | None:
    """The picture of a range of lines, squeezed along the roll to fit `most_rows`. It is black where none is kept."""
    roll = store.row(roll_id)
    to_line = roll["lines"] if to_line is None else min(to_line, roll["lines"])
    if not 0 <= from_line < to_line:
        return None
    rows = min(math.ceil((to_line - from_line) / OVERVIEW_PX), most_rows)
    rows_a_line = rows / (to_line - from_line)
    canvas, found = Image.new("L", (math.ceil(roll["width_px"] / OVERVIEW_PX), rows)), False
    query = "SELECT line, lines, jpeg FROM overviews WHERE roll = ? AND line < ? AND line + lines > ?"
    for line, lines, jpeg in store.db.execute(query, (roll_id, to_line, from_line)):
        top, bottom = (round((end - from_line) * rows_a_line) for end in (line, line + lines))
        if bottom > top:
            part = Image.fromarray(decode_image(jpeg))
            canvas.paste(part.resize((part.width, bottom - top), Image.Resampling.BOX), (0, top))
            found = True
    return np.asarray(canvas) if found else None
