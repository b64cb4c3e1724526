"""Reads a defect list that was kept in a spreadsheet and saved as CSV."""

import re
from pathlib import Path

from weftscan.errors import refusing
from weftscan.files import read_start
from weftscan.service.grading.csv_table import CsvTable, Row, decimal_mark, find_table, read_number, table_text
from weftscan.service.grading.marks import DIGITS, Mark
from weftscan.service.grading.rules import UNITS, Units

COLUMNS = ("position", "length", "width", "class")
MOST_MM = 1e9  # the longest roll that `grade` takes
HEADING = re.compile(rf"({'|'.join(COLUMNS)})(?:[\s_(\[]+(mm|cm|m|yd|in|ft)[)\]]?)?")


def _headings(cells: list[str]) -> list[tuple[str, str | None, int]]:
    matches = ((HEADING.fullmatch(cell.casefold()), index) for index, cell in enumerate(cells))
    return [(match[1], match[2], index) for match, index in matches if match]


def _table(text: str, units: Units) -> tuple[str, list[Row]]:
    """The delimiter, and each row's four cells in the order of COLUMNS."""
    table = find_table(text, lambda cells: {name for name, _, _ in _headings(cells)} == set(COLUMNS))
    if table is None:
        raise ValueError(f"no header row with the columns {', '.join(COLUMNS)}")
    if len(headings := _headings(table.header)) > len(COLUMNS):
        raise ValueError(f"line {table.header_line}: a column is named twice")
    for name, unit, _ in headings:
        if unit not in (None, units.length if name == "position" else units.size):
            raise ValueError(f"line {table.header_line}: {name} is in {unit}, which does not go with --units")
    places = [index for column in COLUMNS for name, _, index in headings if name == column]
    rows = []
    for (line, cells), stated, verdict in zip(
        table.rows, _column(table, "units"), _column(table, "verdict"), strict=True
    ):
        if UNITS.get(stated, units) != units:
            raise ValueError(f"line {line}: its units are {stated}, which does not go with --units")
        if any(own := [cells[place] for place in places]) or not verdict:  # a clean roll's one row has no defect
            rows.append((line, own))
    return table.delimiter, rows


def _column(table: CsvTable, name: str) -> list[str]:
    """One of those that a certificate's CSV has besides."""
    place = next((index for index, cell in enumerate(table.header) if cell.casefold() == name), None)
    return ["" if place is None else cells[place].casefold() for _, cells in table.rows]


def read_marks(path: Path, units_name: str, roll_length: float, decimal: str | None = None) -> list[Mark]:
    units = UNITS[units_name]
    with refusing(path):
        delimiter, rows = _table(table_text(read_start(path)), units)
        numbers = ((line, cell) for line, cells in rows for cell in cells[:3])
        mark, marks = decimal or decimal_mark(numbers, delimiter), []
        for line, cells in rows:
            position = read_number(cells[0], mark, line, "position", units.length)
            length, width = (read_number(cells[i], mark, line, COLUMNS[i], units.size) * units.size_mm for i in (1, 2))
            if round(position - roll_length, DIGITS) > 0:
                raise ValueError(f"line {line}: position {position:g} is past the roll's end at {roll_length:g}")
            if max(length, width) > MOST_MM:
                column = 1 if length > width else 2
                raise ValueError(f"line {line}: a {COLUMNS[column]} of {cells[column]} is more than any roll has")
            marks.append(Mark(position * units.length_m, length, width, cells[3].removeprefix("'")))
    return marks
