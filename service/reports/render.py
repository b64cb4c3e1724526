"""A record as the bytes of each form."""

import base64
import json
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path

import jinja2

from weftscan.service.grading.defect_list import UNLISTED
from weftscan.service.grading.grade import grade_list
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.rules import Units
from weftscan.service.model import ORIGIN
from weftscan.service.reports.certificate_data import Certificate
from weftscan.service.reports.csv_file import csv_bytes
from weftscan.service.reports.schema import DefectReport
from weftscan.service.reports.sheet import Sheet, remarks
from weftscan.service.storage.settings import Format
from weftscan.service.storage.store import Store
lazy from weftscan.service.reports.drawing import Drawings, draw_all
lazy from weftscan.service.reports.pdf import as_pdf

CSV_COLUMNS = (
    *("roll", "run", "revision", "lot", "style", "verdict", "units", "number"),
    *("position", "length", "width", "class", "points", "from_end", "from_left_edge", "remarks", "machine"),
    *ORIGIN,
    *("quality", "signed", "cut_from", "cut_plan", UNLISTED),
)


def _defect_cells(defect: DefectReport, units: Units) -> dict[str, object]:
    along = {"position": defect.position_m, "from_end": defect.from_end_m}
    sizes = {"length": defect.length_mm, "width": defect.width_mm, "from_left_edge": defect.from_left_edge_mm}
    return {
        **{key: Decimal(f"{m / units.length_m:.4f}") for key, m in along.items()},
        **{key: Decimal(f"{mm / units.size_mm:.4f}") for key, mm in sizes.items()},
        "number": defect.label,
        "class": defect.class_,
        "points": defect.severity or defect.points,
        "remarks": remarks(defect),
    }


def _unlisted(record: Certificate) -> list[str]:
    """Why the roll did not pass, unless its defects alone say as much."""
    own = record.grade
    if own.verdict == "fail":
        marks = (Mark(d.position_m, d.length_mm, d.width_mm, d.class_) for d in record.defects if d.counts)
        listed = grade_list(marks, record.length_m, record.width_mm, record.rules)
        if listed.verdict == "fail" and listed.points >= own.points:
            return []
    return own.reasons


def _csv(sheet: Sheet) -> bytes:
    """The defects that count, in a form that `weftscan grade` reads back. A clean roll has one row with none."""
    record, roll = sheet.record, sheet.record.roll
    shared = roll.model_dump(include={"run", "lot", "machine", *ORIGIN}) | {
        "roll": roll.number,
        "revision": record.certificate.revision,
        "style": record.style,
        "verdict": sheet.verdict,
        "units": record.rules.units,
        "quality": record.grade.quality,
        "cut_from": roll.cut_from and roll.cut_from.number,
        "cut_plan": roll.cut_from and roll.cut_from.standing,
        "signed": "; ".join(sheet.signers()),
        UNLISTED: "; ".join(_unlisted(record)),
    }
    rows = [shared | _defect_cells(defect, sheet.units) for defect in record.defects if defect.counts]
    return csv_bytes(CSV_COLUMNS, rows or [shared])


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment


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
            return templates().get_template("certificate.html").render(sheet=sheet, drawings=drawings()).encode()
        return as_pdf(sheet, drawings())

    return {kind: one(kind) for kind in kinds}
