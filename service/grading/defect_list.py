"""Reads a defect list that was kept in a spreadsheet and saved as CSV."""

import re
from pathlib import Path
from typing import NamedTuple

from weftscan.errors import refusing
from weftscan.files import read_start
from weftscan.service.grading.csv_table import CsvTable, Row, decimal_mark, find_table, read_number, table_text
from weftscan.service.grading.marks import DIGITS, Mark
from weftscan.service.grading.rules import UNITS, Units
lazy from weftscan.service.text import printable

COLUMNS = ("position", "length", "width", "class")
UNLISTED = "unlisted"  # the column that says why a roll did not pass, where its defects alone do not
MOST_MM = 1e9  # the longest roll that `grade` takes
HEADING = re.compile(rf"({'|'.join(COLUMNS)})(?:[\s_(\[]+(mm|cm|m|yd|in|ft)[)\]]?)?")


class DefectList(NamedTuple):
    marks: list[Mark]
    doubts: tuple[str, ...]  # see `Roll.doubts`


def _headings(cells: list[str]) -> list[tuple[str, str | None, int]]:
    matches = ((HEADING.fullmatch(cell.casefold()), index) for index, cell in enumerate(cells))
    return [(match[1], match[2], index) for match, index in matches if match]


def _defect_rows(table: CsvTable, units: Units) -> list[Row]:
    """Each row's four cells, in the order of COLUMNS."""
    if len(headings := _headings(table.header)) > len(COLUMNS):
        raise ValueError(f"line {table.header_line}: a column is named twice")
    for name, unit, _ in headings:
        if unit not in (None, units.length if name == "position" else units.size):
            raise ValueError(f"line {table.header_line}: {name} is in {unit}, which does not go with --units")
    places = [index for column in COLUMNS for name, _, index in headings if name == column]
    rows, rolls = [], set()
    besides = (_column(table, name) for name in ("units", "verdict", "roll"))
    for (line, cells), stated, verdict, roll in zip(table.rows, *besides, strict=True):
        if UNITS.get(stated.casefold(), units) != units:
            raise ValueError(f"line {line}: its units are {stated}, which does not go with --units")
        if verdict and roll:
            rolls.add(roll)
            if len(rolls) > 1:
                raise ValueError(f"line {line}: another roll begins here, {roll}; a list is of one roll")
        if any(own := [cells[place] for place in places]) or not verdict:  # a clean roll's one row has no defect
            rows.append((line, own))
    return rows


def _doubts(table: CsvTable) -> tuple[str, ...]:
    """A certificate's CSV lists neither gaps nor measurements. That of 0.1.0 has only its verdict to show for them."""
    if UNLISTED in map(str.casefold, table.header):
        found = _column(table, UNLISTED)
    else:
        found = [verdict for verdict in _column(table, "verdict") if verdict == "incomplete"]
    told = "the list does not show all that kept its roll from passing"
    return tuple(f"{told} ({printable(text)})" for text in dict.fromkeys(found) if text)


def _column(table: CsvTable, name: str) -> list[str]:
    """One of those that a certificate's CSV has besides."""
    place = next((index for index, cell in enumerate(table.header) if cell.casefold() == name), None)
    return ["" if place is None else cells[place] for _, cells in table.rows]


def read_defect_list(path: Path, units_name: str, roll_length: float, decimal: str | None = None) -> DefectList:
    units = UNITS[units_name]
    with refusing(path):
        text = table_text(read_start(path))
        if (table := find_table(text, lambda cells: {each[0] for each in _headings(cells)} == set(COLUMNS))) is None:
            raise ValueError(f"no header row with the columns {', '.join(COLUMNS)}")
        rows = _defect_rows(table, units)
        numbers = ((line, cell) for line, cells in rows for cell in cells[:3])
        mark, marks = decimal or decimal_mark(numbers, table.delimiter), []
        for line, cells in rows:
            position = read_number(cells[0], mark, line, "position", units.length)
            length, width = (read_number(cells[i], mark, line, COLUMNS[i], units.size) * units.size_mm for i in (1, 2))
            if round(position - roll_length, DIGITS) > 0:
                raise ValueError(f"line {line}: position {position:g} is past the roll's end at {roll_length:g}")
            if max(length, width) > MOST_MM:
                column = 1 if length > width else 2
                raise ValueError(f"line {line}: a {COLUMNS[column]} of {cells[column]} is more than any roll has")
            marks.append(Mark(position * units.length_m, length, width, cells[3].removeprefix("'")))
    return DefectList(marks, _doubts(table))
