"""Where faults come from, and the mill's rollers."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from weftscan.errors import refusing
from weftscan.files import MOST_BYTES
from weftscan.service.grading.csv_table import DECIMAL_MARKS
from weftscan.service.grading.rollers import Roller
from weftscan.service.grading.tally import tally_repeats
from weftscan.service.reports.quality import QualityReport, report_quality
from weftscan.service.reports.quality_text import quality_csv
from weftscan.service.storage.rollers import load_rollers, replace_rollers
from weftscan.service.storage.tallies import Scope
from weftscan.service.web.api.shapes import CSV_BODY, Moment, Search, Upload, binary, download
from weftscan.service.web.context import Rolls

router = APIRouter(prefix="/api", tags=["quality"])


class NamedRepeat(BaseModel):
    period_mm: float
    defects: int
    from_left_edge_mm: float
    rollers: list[Roller] = Field(description="Those that fit the period, nearest first.")


@router.get("/quality")
def read_quality(
    store: Rolls, since: Moment = None, until: Moment = None, loom: Search = "", style: Search = "", shift: Search = ""
) -> QualityReport:
    """The line's ended rolls by loom, style, shift and week."""
    return report_quality(store, Scope(since, until, loom, style, shift))


@router.get("/quality/csv", **binary("text/csv"))
def export_quality(
    store: Rolls,
    by: Literal["loom", "style", "shift", "week", "roller"] | None = None,
    since: Moment = None,
    until: Moment = None,
    loom: Search = "",
    style: Search = "",
    shift: Search = "",
) -> Response:
    report = report_quality(store, Scope(since, until, loom, style, shift))
    return download(f"quality-by-{by}.csv" if by else "quality.csv", quality_csv(report, by), "csv")


@router.get("/rollers")
def list_rollers(store: Rolls) -> list[Roller]:
    return load_rollers(store).rollers


@router.put("/rollers", max_body_size=MOST_BYTES, openapi_extra=CSV_BODY)
def import_rollers(content: Upload, store: Rolls, decimal: Literal["point", "comma"] | None = None) -> list[Roller]:
    """The CSV takes the place of the whole table."""
    with refusing("the roller table"):
        replace_rollers(store, content, DECIMAL_MARKS[decimal])
    return list_rollers(store)


@router.get("/rolls/{roll_id}/repeats")
def list_repeats(roll_id: int, store: Rolls) -> list[NamedRepeat]:
    roll, table = store.roll(roll_id), load_rollers(store)
    return [
        NamedRepeat(**each._asdict(), rollers=table.matching(each.period_mm, roll.loom)) for each in tally_repeats(roll)
    ]
