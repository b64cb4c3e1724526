"""Where a defect that a person describes lies in a roll's record."""

import math

from weftscan.errors import InputError
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.rules import UNITS
from weftscan.service.model import Box
from weftscan.service.storage.store import Store

OVERHANG_MM = 10.0  # past an edge or the end: the log holds each metre's mean edges, and people round


def place_missed(
    store: Store, roll_id: int, position_m: float, across_mm: float, length_mm: float, width_mm: float
) -> tuple[Box, tuple[int, int]]:
    """Its box, and the cloth's edges there. Raises InputError, in the roll's units, unless it lies on the cloth."""
    roll = store.roll(roll_id, entries=False)
    scale, units = roll.style.scale, UNITS[roll.rules.units]
    end = f"{roll.length_m / units.length_m:.2f} {units.length}"
    if not 0 <= position_m < roll.length_m:
        raise InputError(f"the defect's position must be before the roll's end, at {end}")
    if not 0 <= length_mm <= (roll.length_m - position_m) * 1000 + OVERHANG_MM:
        raise InputError(f"a defect of this length would run past the roll's end, at {end}")
    # Sizes are rounded down, so that a defect typed as 75 mm stays in the band that ends at 75 mm.
    line = min(math.ceil(position_m * 1000 / scale.mm_per_line), roll.lines - 1)
    lines = min(max(math.floor(length_mm / scale.mm_per_line), 1), roll.lines - line)
    left, right = _edges(roll, line, line + lines) or (0, store.row(roll_id)["width_px"])
    left_mm, right_mm = left * scale.mm_per_px, right * scale.mm_per_px
    room_mm = min(across_mm - left_mm, right_mm - across_mm)
    if not (room_mm >= 0 and 0 <= width_mm / 2 <= room_mm + OVERHANG_MM):
        raise InputError(
            f"the defect would {'reach' if room_mm >= 0 else 'lie'} off the cloth, which is from "
            f"{left_mm / units.size_mm:.4g} to {right_mm / units.size_mm:.4g} {units.size} across there"
        )
    width = max(math.floor(width_mm / scale.mm_per_px), 1)
    return Box(round(across_mm / scale.mm_per_px) - width // 2, line, width, lines), (left, right)


def _edges(roll: Roll, line: int, end_line: int) -> tuple[int, int] | None:
    """The outermost between two lines. In a gap, where defects are missed most, they are the nearest cloth's."""
    touched = [part for part in roll.stretches if part.line < end_line and part.end_line > line]
    if any(not part.has_cloth for part in touched[:1] + touched[-1:]):
        raise InputError("the defect would lie off the cloth: none was under the cameras at that position")
    cloth = [part for part in roll.stretches if part.kind == "cloth"]
    if not cloth:
        return None
    parts = [part for part in touched if part.kind == "cloth"] or [
        min(cloth, key=lambda part: abs(part.line + part.lines / 2 - line))
    ]
    return round(min(part.left for part in parts)), round(max(part.right for part in parts))
