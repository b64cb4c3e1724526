"""A record as the bytes of each form."""

import base64
import csv
import io
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from weftscan.service.reports.certificate_data import Certificate
from weftscan.service.reports.drawing import Drawings, draw_all
from weftscan.service.reports.sheet import Sheet, remarks
from weftscan.service.storage.settings import Format
from weftscan.service.storage.store import Store
from weftscan.service.text import printable

CSV_COLUMNS = (
    *("roll", "run", "revision", "lot", "style", "verdict", "units", "number"),
    *("position", "length", "width", "class", "points", "from_end", "from_left_edge", "remarks", "machine"),
)


def _text_cell(text: str) -> str:
    """A spreadsheet takes a cell that starts like a formula for one, unless an apostrophe comes first."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _csv(sheet: Sheet) -> bytes:
    """The defects that count, in a form that `weftscan grade` reads back."""
    record, units, file = sheet.record, sheet.units, io.StringIO()
    roll, writer = record.roll, csv.writer(file)
    identity = _text_cell(roll.number), roll.run, record.certificate.revision, _text_cell(roll.lot)
    shared = *identity, _text_cell(record.style), sheet.verdict, record.rules.units
    writer.writerow(CSV_COLUMNS)
    for defect in record.defects:
        if defect.counts:
            position, from_end = (f"{m / units.length_m:.4f}" for m in (defect.position_m, defect.from_end_m))
            length, width, from_edge = (
                f"{mm / units.size_mm:.4f}" for mm in (defect.length_mm, defect.width_mm, defect.from_left_edge_mm)
            )
            graded = position, length, width, _text_cell(defect.class_), defect.severity or defect.points
            writer.writerow(
                (*shared, defect.label, *graded, from_end, from_edge, remarks(defect), _text_cell(roll.machine or ""))
            )
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for a local code page


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.from_string(Path(__file__).with_name("certificate.html").read_text("utf-8"))


def render(store: Store, record: Certificate, kinds: Sequence[Format]) -> dict[Format, bytes]:
    sheet = Sheet(record)

    @cache
    def drawings() -> Drawings:
        return draw_all(store, sheet)

    def one(kind: Format) -> bytes:
        if kind == "json":
            return json.dumps(record.model_dump(), ensure_ascii=False).encode() + b"\n"
        if kind == "csv":
            return _csv(sheet)
        if kind == "html":
            return _template().render(sheet=sheet, drawings=drawings()).encode()
        from weftscan.service.reports.pdf import as_pdf

        return as_pdf(sheet, drawings())

    return {kind: one(kind) for kind in kinds}
