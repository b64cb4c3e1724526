"""Rows as a CSV file that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from weftscan.service.text import printable


def _text_cell(text: str) -> str:
    """A spreadsheet takes a cell that starts like a formula for one, unless an apostrophe comes first."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_bytes(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    file = io.StringIO()
    writer = csv.DictWriter(file, columns)
    writer.writeheader()
    writer.writerows(
        {key: _text_cell(cell) if isinstance(cell, str) else cell for key, cell in row.items()} for row in rows
    )
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for a local code page
