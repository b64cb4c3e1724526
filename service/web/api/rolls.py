"""Stored rolls: history, maps, certificates and statistics."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from weftscan.drivers.images import encode_image
from weftscan.errors import Conflict
from weftscan.service.grading.coverage import measure
from weftscan.service.grading.grade import grade_roll
from weftscan.service.model import ORIGIN
from weftscan.service.reports import certificates
from weftscan.service.reports.build import report_grade, report_overrides
from weftscan.service.reports.schema import GradeReport, OverrideReport
from weftscan.service.storage import documents
from weftscan.service.storage.orders import Orders
from weftscan.service.storage.overview import overview
from weftscan.service.storage.settings import Format
from weftscan.service.storage.store import Header, NotFound
from weftscan.service.web.api.shapes import (
    MEDIA_TYPES,
    Body,
    Limit,
    Metres,
    Moment,
    Offset,
    Search,
    Text,
    binary,
    download,
)
from weftscan.service.web.context import Rolls
from weftscan.service.web.roll_map import RollMap, lines_at, roll_map

OVERVIEW_ROWS = 2000

router = APIRouter(prefix="/api", tags=["rolls"])


class RollDetail(BaseModel):
    header: Header
    grade: GradeReport = Field(description="Of the record as it stands.")
    inspected_m: float
    width_mm: float
    gaps: int
    entries: int = Field(description="Dismissed and harmless ones too.")
    unreviewed: int
    overrides: list[OverrideReport] = Field(description="The reviews without which it would be of a lower quality.")


class SeenRoll(Body):
    number: str
    lot: str


class RollChange(Body):
    number: Text | None = None
    lot: Text | None = None
    order: Text | None = Field(default=None, description="A listed one brings its customer and its rules.")
    customer: Text | None = None
    loom: Text | None = None
    shift: Text | None = None
    held: bool | None = Field(default=None, description="A roll on hold keeps its pictures whatever their age.")
    rerun: bool = Field(default=False, description="Take a number that another roll has had, as its next run.")
    seen: SeenRoll | None = Field(default=None, description="409 if these have been changed since.")


class Count(BaseModel):
    style: str
    name: str = Field(serialization_alias="class")
    count: int


@router.get("/rolls")
def search_rolls(
    store: Rolls,
    text: Search = "",
    style: Search = "",
    verdict: Literal["", "pass", "fail", "incomplete"] = "",
    since: Moment = None,
    until: Moment = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> list[Header]:
    """Rolls with `text` in their number, lot, style, order, customer or loom, newest first.

    A number that a roll was certified under is found too.
    """
    return store.search(text, style, verdict, since, until, limit, offset)


@router.get("/rolls/{roll_id}")
def read_roll(roll_id: int, store: Rolls) -> RollDetail:
    with store.transaction(write=False):
        header, roll = store.header(roll_id), store.roll(roll_id)
    cloth, grade = measure(roll), grade_roll(roll)
    return RollDetail(
        header=header,
        grade=report_grade(grade, roll.rules),
        inspected_m=cloth.inspected_m,
        width_mm=cloth.width_mm,
        gaps=len(roll.gaps),
        entries=len(roll.entries),
        unreviewed=sum(entry.review is None for entry in roll.entries),
        overrides=report_overrides(roll, grade),
    )


@router.get("/rolls/{roll_id}/header")
def read_header(roll_id: int, store: Rolls) -> Header:
    """Cheap enough to ask for each second, to learn of changes."""
    return store.header(roll_id)


@router.patch("/rolls/{roll_id}")
def change_roll(roll_id: int, change: RollChange, store: Rolls) -> Header:
    with store.transaction():
        old = store.header(roll_id)
        number, lot = change.number or old.number, old.lot if change.lot is None else change.lot
        if (number, lot) != (old.number, old.lot):
            if change.seen and (change.seen.number, change.seen.lot) != (old.number, old.lot):
                raise Conflict(f"somebody else has just made this roll {old.number}, lot {old.lot or 'none'}")
            run, taken = store.run_under(roll_id, number)
            if taken and not change.rerun:
                raise Conflict(f"another roll has had the number {number}; as a rerun of it, this would be run {run}")
            store.rename(roll_id, number, lot)
        Orders(store).assign(roll_id, change.model_dump(include=set(ORIGIN)))
        if change.held is not None:
            store.hold(roll_id, change.held)
    store.regrade(roll_id)
    return store.header(roll_id)


@router.get("/rolls/{roll_id}/map")
def read_map(roll_id: int, store: Rolls, from_m: Metres = None, to_m: Metres = None) -> RollMap:
    """What is needed to draw a roll, or a part of it."""
    return roll_map(store, roll_id, from_m, to_m)


@router.get("/rolls/{roll_id}/overview", **binary("image/jpeg"))
def read_overview(roll_id: int, store: Rolls, from_m: Metres = None, to_m: Metres = None) -> Response:
    """A coarse picture of the cloth, first line first. It shows 50 m unless `to_m` says otherwise."""
    mm_per_line, from_m = store.row(roll_id)["mm_per_line"], from_m or 0
    first, end = (lines_at(metres, mm_per_line) for metres in (from_m, from_m + 50 if to_m is None else to_m))
    if (pixels := overview(store, roll_id, OVERVIEW_ROWS, first, end)) is None:
        raise NotFound("no picture of this cloth is kept")
    return Response(encode_image(pixels, "JPEG"), media_type="image/jpeg")


@router.get("/rolls/{roll_id}/certificates")
def list_certificates(roll_id: int, store: Rolls) -> list[documents.ListedRevision]:
    return documents.revisions(store, roll_id)


@router.get("/rolls/{roll_id}/certificate", **binary(*MEDIA_TYPES.values()))
def read_certificate(
    roll_id: int,
    store: Rolls,
    form: Annotated[Format, Query(alias="format")] = "pdf",
    revision: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> Response:
    """Without `revision`, that of the record as it stands, issued now if it is due. An open roll gives a draft."""
    header = store.header(roll_id)
    if revision or header.state == "ended":
        revision = revision or certificates.issue(store, roll_id)
        name, content = certificates.stored_document(store, roll_id, revision, form)
    else:
        name = certificates.document_name(header.number, header.run, 0, form)
        content = certificates.document(store, roll_id, form)
    return download(name, content, form)


@router.get("/statistics")
def count_defects(store: Rolls, since: Moment = None, until: Moment = None) -> list[Count]:
    """The defects that count, by style and class, commonest first. Replays and seams are left out."""
    return [Count(style=style, name=name, count=count) for style, name, count in store.statistics(since, until)]
