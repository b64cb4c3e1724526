"""A record as the bytes of each form."""

import base64
import csv
import io
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from service.rolls.printing import printable
from service.rolls.report.drawing import Drawings, draw_all
from service.rolls.report.sheet import Sheet, remarks
from service.rolls.settings import Format
from service.rolls.store import Store
from service.rolls.summary import Json

CSV_COLUMNS = (
    *("roll", "run", "revision", "lot", "style", "verdict", "units", "number"),
    *("position", "length", "width", "class", "points", "from_end", "from_left_edge", "remarks"),
)


def _text_cell(text: str) -> str:
    """A spreadsheet takes a cell that starts like a formula for one, unless an apostrophe comes first."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _csv(sheet: Sheet) -> bytes:
    """The defects that count, in a form that `weftscan grade` reads back."""
    record, units, file = sheet.record, sheet.units, io.StringIO()
    roll, writer = record["roll"], csv.writer(file)
    identity = _text_cell(roll["number"]), roll["run"], record["certificate"]["revision"], _text_cell(roll["lot"])
    shared = *identity, _text_cell(record["style"]), sheet.verdict, record["rules"]["units"]
    writer.writerow(CSV_COLUMNS)
    for defect in record["defects"]:
        if defect["counts"]:
            position, from_end = (f"{defect[key] / units.length_m:.4f}" for key in ("position_m", "from_end_m"))
            length, width, from_edge = (
                f"{defect[key] / units.size_mm:.4f}" for key in ("length_mm", "width_mm", "from_left_edge_mm")
            )
            graded = position, length, width, _text_cell(defect["class"]), defect.get("points", defect.get("severity"))
            writer.writerow((*shared, defect["label"], *graded, from_end, from_edge, remarks(defect)))
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for a local code page


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.from_string(Path(__file__).with_name("certificate.html").read_text("utf-8"))


def render(store: Store, record: Json, kinds: Sequence[Format]) -> dict[Format, bytes]:
    sheet = Sheet(record)

    @cache
    def drawings() -> Drawings:
        return draw_all(store, sheet)

    def one(kind: Format) -> bytes:
        if kind == "json":
            return json.dumps(record, ensure_ascii=False).encode() + b"\n"
        if kind == "csv":
            return _csv(sheet)
        if kind == "html":
            return _template().render(sheet=sheet, drawings=drawings()).encode()
        from service.rolls.report.pdf import as_pdf

        return as_pdf(sheet, drawings())

    return {kind: one(kind) for kind in kinds}
