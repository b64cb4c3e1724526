"""The mill's table of rollers, and which of them a repeat's period points to."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from weftscan.service.grading.csv_table import decimal_mark, find_table, read_number, table_text

TOLERANCE = 0.02  # cloth stretches and shrinks between the roller and the cameras
MOST_ROLLERS = 10_000
MOST_TEXT = 200
SIZES_MM = (10, 100_000)
MM = {"mm": 1, "cm": 10, "m": 1000, "in": 25.4}
SIZE = re.compile(rf"(circumference|diameter)(?:[\s_(\[]+({'|'.join(MM)})[)\]]?)?")
NAME_HEADINGS = ("roller", "roller name", "name")


@dataclass(frozen=True)
class Roller:
    name: str
    circumference_mm: float
    loom: str = ""  # empty: every roll passes it


class RollerTable:
    def __init__(self, rollers: Iterable[Roller]) -> None:
        self.rollers = sorted(rollers, key=lambda roller: roller.circumference_mm)
        self._sizes = [roller.circumference_mm for roller in self.rollers]

    def matching(self, period_mm: float, loom: str = "") -> list[Roller]:
        """Nearest first. A roll of no known loom may have passed any."""
        first = bisect_left(self._sizes, period_mm / (1 + TOLERANCE))
        near = self.rollers[first : bisect_right(self._sizes, period_mm / (1 - TOLERANCE))]
        passed = (roller for roller in near if not loom or roller.loom.casefold() in ("", loom.casefold()))
        return sorted(passed, key=lambda roller: abs(roller.circumference_mm - period_mm))


def _is_header(cells: list[str]) -> bool:
    headings = {cell.casefold() for cell in cells}
    return not headings.isdisjoint(NAME_HEADINGS) and any(map(SIZE.fullmatch, headings))


def read_rollers(content: bytes, decimal: str | None = None) -> list[Roller]:
    """Raises ValueError, naming the line, at anything that cannot be read for certain."""
    if (table := find_table(table_text(content, MOST_ROLLERS), _is_header)) is None:
        raise ValueError("no header row with the columns roller and circumference_mm, or diameter_mm")
    header = [cell.casefold() for cell in table.header]
    sizes = sorted((match[1], match[2] or "", at) for at, match in enumerate(map(SIZE.fullmatch, header)) if match)
    (size, unit, size_at), name = sizes[0], next(heading for heading in NAME_HEADINGS if heading in header)
    if not unit:
        raise ValueError(f"line {table.header_line}: give the unit, as in {size}_mm; it may be {', '.join(MM)}")
    if any(header.count(heading) > 1 for heading in (name, "loom", header[size_at])):
        raise ValueError(f"line {table.header_line}: a column is named twice")
    rows = table.without_footer()
    mark = decimal or decimal_mark([(line, cells[size_at]) for line, cells in rows], table.delimiter)
    rollers = []
    for line, cells in rows:
        mm = read_number(cells[size_at], mark, line, size, unit) * MM[unit] * (math.pi if size == "diameter" else 1)
        roller = Roller(
            cells[header.index(name)], round(mm, 1), cells[header.index("loom")] if "loom" in header else ""
        )
        if not roller.name or max(len(roller.name), len(roller.loom)) > MOST_TEXT:
            raise ValueError(f"line {line}: a roller needs a name, of at most {MOST_TEXT} characters")
        if not SIZES_MM[0] <= mm <= SIZES_MM[1]:
            raise ValueError(f"line {line}: no roller has a {size} of {cells[size_at]} {unit}; check the unit")
        rollers.append(roller)
    return list(dict.fromkeys(rollers))
