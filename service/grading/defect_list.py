"""Reads a defect list that was kept in a spreadsheet and saved as CSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from weftscan.errors import refusing
from weftscan.files import read_small
from weftscan.service.grading.grade import DIGITS, Mark
from weftscan.service.grading.rules import UNITS, Units

COLUMNS = ("position", "length", "width", "class")
MOST_MM = 1e9  # the longest roll that `grade` takes
TITLE_ROWS = 30  # that may stand above the header
HEADING = re.compile(rf"({'|'.join(COLUMNS)})(?:[\s_(\[]+(mm|cm|m|yd|in|ft)[)\]]?)?")
EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # a thousand and some, or one and a bit

Row = tuple[int, list[str]]  # its line in the file, and its cells


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield (
                reader.line_num,
                [" ".join(cell.replace("\ufeff", "").replace("\u200b", "").split()) for cell in cells],
            )
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}; check its quotation marks") from None


def _headings(cells: list[str]) -> list[tuple[str, str | None, int]]:
    matches = ((HEADING.fullmatch(cell.casefold()), index) for index, cell in enumerate(cells))
    return [(match[1], match[2], index) for match, index in matches if match]


def _table(text: str, units: Units) -> tuple[str, list[Row]]:
    """The delimiter, and each row's four cells in the order of COLUMNS."""
    for delimiter in ",;\t|":
        for skipped, (line, header) in enumerate(islice(_rows(text, delimiter, strict=False), TITLE_ROWS), 1):
            headings = _headings(header)
            if {name for name, _, _ in headings} == set(COLUMNS):
                if len(headings) > len(COLUMNS):
                    raise ValueError(f"line {line}: a column is named twice")
                for name, unit, _ in headings:
                    if unit not in (None, units.length if name == "position" else units.size):
                        raise ValueError(f"line {line}: {name} is in {unit}, which does not go with --units")
                places = [index for column in COLUMNS for name, _, index in headings if name == column]
                rows = islice(_rows(text, delimiter), skipped, None)
                filled = [row for row in rows if any(row[1]) and row[1] != header]
                _check_units(filled, header, units)
                return delimiter, [_cells(row, header, places) for row in filled]
    raise ValueError(f"no header row with the columns {', '.join(COLUMNS)}")


def _check_units(rows: list[Row], header: list[str], units: Units) -> None:
    """A certificate's CSV says what its numbers are in."""
    places = [index for index, cell in enumerate(header) if cell.casefold() == "units"]
    for line, cells in rows if places else ():
        stated = "".join(cells[places[0] :][:1]).casefold()
        if UNITS.get(stated, units) != units:
            raise ValueError(f"line {line}: its units are {stated}, which does not go with --units")


def _cells(row: Row, header: list[str], places: list[int]) -> Row:
    line, cells = row
    if any(cells[len(header) :]):
        raise ValueError(f"line {line}: more cells than the header has; put quotes round a value with a comma")
    return line, [cells[place] if place < len(cells) else "" for place in places]


def _decimal_mark(rows: list[Row], delimiter: str) -> str:
    """The mark that the file's own numbers show. It is never guessed."""
    marked = [(line, cell) for line, cells in rows for cell in cells[:3] if "." in cell or "," in cell]
    for _, cell in marked:
        mark = max(".,", key=cell.rfind)
        if not EITHER_WAY.fullmatch(cell) and cell.count(mark) == 1:
            return mark
    for line, cell in marked:
        if "," in cell or delimiter == ";":
            raise ValueError(f"line {line}: {cell!r} can be read two ways; give --decimal point or --decimal comma")
    return "."


def _number(cell: str, mark: str, line: int, column: str, unit: str) -> float:
    group = "[ '\u2019" + ("," if mark == "." else ".") + "]"
    pattern = rf"\+?((?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][+-]?\d{{1,2}})?) ?(?:{unit})?"
    if not (match := re.fullmatch(pattern, cell[:40])) or len(cell) > 40 or not re.match(r"[.,]?\d", match[1]):
        raise ValueError(f"line {line}: {column} is {cell[:40]!r}, not a number of {unit} like 12{mark}5")
    return float(re.sub(group, "", match[1]).replace(",", "."))


def read_marks(path: Path, units_name: str, roll_length: float, decimal_mark: str | None = None) -> list[Mark]:
    units = UNITS[units_name]
    with refusing(path):
        try:
            text = read_small(path)
        except ValueError as error:
            raise ValueError(f"{error}; save the list as CSV UTF-8") from None
        delimiter, rows = _table(text, units)
        mark, marks = decimal_mark or _decimal_mark(rows, delimiter), []
        for line, cells in rows:
            position = _number(cells[0], mark, line, "position", units.length)
            length, width = (_number(cells[i], mark, line, COLUMNS[i], units.size) * units.size_mm for i in (1, 2))
            if round(position - roll_length, DIGITS) > 0:
                raise ValueError(f"line {line}: position {position:g} is past the roll's end at {roll_length:g}")
            if max(length, width) > MOST_MM:
                column = 1 if length > width else 2
                raise ValueError(f"line {line}: a {COLUMNS[column]} of {cells[column]} is more than any roll has")
            marks.append(Mark(position * units.length_m, length, width, cells[3].removeprefix("'")))
    return marks
