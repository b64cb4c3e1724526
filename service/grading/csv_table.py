"""Reads a table as spreadsheets and ERPs save one: any separator, a title above it, empty rows within."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from weftscan.files import small_text

TITLE_ROWS = 30  # that may stand above the header
DECIMAL_MARKS = {"point": ".", "comma": ",", None: None}
EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # a thousand and some, or one and a bit
INVISIBLE = re.compile("[\0\ufeff\u200b]")
FOOTER = re.compile(r"(?:grand total|totals?|sum):?|\W{3,}", re.IGNORECASE)

Row = tuple[int, list[str]]  # its line in the file, and its cells


@dataclass(frozen=True)
class CsvTable:
    delimiter: str
    header_line: int
    header: list[str]
    rows: list[Row]  # none is empty, and each is as long as the header

    def without_footer(self) -> list[Row]:
        """Less a last row that begins with "Total", or with a ruled line."""
        is_footer = self.rows and FOOTER.fullmatch(next(filter(None, self.rows[-1][1])))
        return self.rows[:-1] if is_footer else self.rows


def table_text(content: bytes, most_lines: int | None = None) -> str:
    try:
        text = small_text(content)
    except ValueError as error:
        raise ValueError(f"{error}; save the list as CSV UTF-8") from None
    if most_lines and max(text.count("\n"), text.count("\r")) > most_lines:
        raise ValueError(f"more than {most_lines:,} lines")
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text))


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield reader.line_num, [" ".join(cell.split()) for cell in cells]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}; check its quotation marks") from None


def _fitted(row: Row, header: list[str]) -> Row:
    line, cells = row
    if any(cells[len(header) :]):
        raise ValueError(f"line {line}: more cells than the header has; put quotes round a value with a comma")
    return line, cells[: len(header)] + [""] * (len(header) - len(cells))


def find_table(text: str, header_score: Callable[[list[str]], int]) -> CsvTable | None:
    """The header is the first of the top rows that scores most, and over 0. Raises ValueError for a faulty row."""
    for delimiter in ",;\t|":
        top = islice(_rows(text, delimiter, strict=False), TITLE_ROWS)
        line, header = max(top, key=lambda row: header_score(row[1]), default=(0, []))
        if header_score(header):
            rows = (row for row in _rows(text, delimiter) if row[0] > line)
            filled = [_fitted(row, header) for row in rows if any(row[1]) and row[1] != header]
            return CsvTable(delimiter, line, header, filled)
    return None


def decimal_mark(numbers: Iterable[tuple[int, str]], delimiter: str) -> str:
    """The mark that the file's own numbers show, each given with its line. It is never guessed."""
    marked = [(line, cell) for line, cell in numbers if "." in cell or "," in cell]
    for _, cell in marked:
        mark = max(".,", key=cell.rfind)
        if not EITHER_WAY.fullmatch(cell) and cell.count(mark) == 1:
            return mark
    for line, cell in marked:
        if "," in cell or delimiter == ";":
            raise ValueError(f"line {line}: {cell!r} can be read two ways; give --decimal point or --decimal comma")
    return "."


def read_number(cell: str, mark: str, line: int, column: str, unit: str) -> float:
    group = "[ '\u2019" + ("," if mark == "." else ".") + "]"
    pattern = rf"\+?((?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][+-]?\d{{1,2}})?) ?(?:{unit})?"
    if not (match := re.fullmatch(pattern, cell[:40])) or len(cell) > 40 or not re.match(r"[.,]?\d", match[1]):
        raise ValueError(f"line {line}: {column} is {cell[:40]!r}, not a number of {unit} like 12{mark}5")
    return float(re.sub(group, "", match[1]).replace(",", "."))
