"""Reads a table as spreadsheets and ERPs save one: any separator, a title above it, empty rows within."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

TITLE_ROWS = 30  # that may stand above the header

Row = tuple[int, list[str]]  # its line in the file, and its cells


@dataclass(frozen=True)
class CsvTable:
    delimiter: str
    header_line: int
    header: list[str]
    rows: list[Row]  # none is empty, and each is as long as the header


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


def _fitted(row: Row, header: list[str]) -> Row:
    line, cells = row
    if any(cells[len(header) :]):
        raise ValueError(f"line {line}: more cells than the header has; put quotes round a value with a comma")
    return line, cells[: len(header)] + [""] * (len(header) - len(cells))


def find_table(text: str, is_header: Callable[[list[str]], bool]) -> CsvTable | None:
    """Raises ValueError for a row that cannot be read."""
    for delimiter in ",;\t|":
        for skipped, (line, header) in enumerate(islice(_rows(text, delimiter, strict=False), TITLE_ROWS), 1):
            if is_header(header):
                rows = islice(_rows(text, delimiter), skipped, None)
                filled = [_fitted(row, header) for row in rows if any(row[1]) and row[1] != header]
                return CsvTable(delimiter, line, header, filled)
    return None
