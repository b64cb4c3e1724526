"""Defects, their pictures, and what a person makes of them."""

import io
import zipfile
from collections.abc import Iterator
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from weftscan.service.grading.roll import Entry, Review
from weftscan.service.model import Box, DefectKind
from weftscan.service.reports.build import report_defect
from weftscan.service.reports.schema import DefectReport
from weftscan.service.storage.class_list import ClassList
from weftscan.service.storage.review import Seen, add_defect, outgrew_dismissal, review
from weftscan.service.storage.reviewed_crops import reviewed_crops
from weftscan.service.storage.store import NotFound, Store
from weftscan.service.web.api.shapes import Body, Limit, Name, Offset, Search, binary
from weftscan.service.web.context import Asker, Daemon, Rolls

MOST_CLASSES = 200
CHUNK_BYTES = 1 << 16

router = APIRouter(prefix="/api", tags=["defects"])


class DefectDetail(DefectReport):
    picture_px: list[int] | None = Field(description="The column and line of the picture's first pixel.")
    outline_px: list[list[int]] | None = Field(description="A polygon of columns and lines, once it is worked out.")
    mm_per_px: float = Field(description="Across the picture.")
    outgrew_dismissal: bool = Field(description="It was dismissed, and counts again because it went on growing.")


class SeenDefect(Body):
    review: Review | None
    name: str = Field(alias="class", min_length=1, max_length=255)
    box_px: tuple[int, int, int, int]


class Judgement(Body):
    review: Review | None = Field(description="Null takes a review back, and removes a defect that a person added.")
    name: Name | None = Field(default=None, alias="class", description="Puts it in another class.")
    seen: SeenDefect | None = Field(
        default=None,
        description="The defect as the person saw it. Confirming stores that class. The answer is 409 if its review "
        "has changed since, or if it is to be dismissed and has grown.",
    )


class KeyChoice(Body):
    name: Name = Field(alias="class")
    key: int = Field(gt=len(DefectKind), le=9)


class MissedDefect(Body):
    position_m: float = Field(ge=0, description="Its start.")
    across_mm: float = Field(ge=0, description="Its centre, from the first camera's first pixel.")
    length_mm: float = Field(ge=0)
    width_mm: float = Field(ge=0)
    name: Name = Field(alias="class")


def _defects(store: Store, roll_id: int, entries: list[Entry]) -> list[DefectReport]:
    roll = store.roll(roll_id, entries=False)
    return [report_defect(entry, roll) for entry in entries]


@router.get("/rolls/{roll_id}/defects")
def list_defects(
    roll_id: int,
    store: Rolls,
    order: Literal["position", "worst", "newest"] = "position",
    unreviewed: bool = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> list[DefectReport]:
    return _defects(store, roll_id, store.entries(roll_id, order, unreviewed=unreviewed, limit=limit, offset=offset))


@router.post("/rolls/{roll_id}/defects", status_code=201)
def add_missed_defect(roll_id: int, missed: MissedDefect, store: Rolls, person: Asker) -> DefectReport:
    """It must lie on the cloth. The very same again gives the first."""
    entry = add_defect(store, roll_id, **missed.model_dump(), reviewer=person.name)
    return _defects(store, roll_id, [entry])[0]


@router.get("/rolls/{roll_id}/defects/{number}")
def read_defect(roll_id: int, number: int, store: Rolls) -> DefectDetail:
    roll = store.roll(roll_id, entries=False)
    details = {
        "picture_px": store.picture_origin(roll_id, number),
        "outline_px": store.outline(roll_id, number),
        "mm_per_px": roll.style.scale.mm_per_px,
        "outgrew_dismissal": outgrew_dismissal(store, roll_id, number),
    }
    return DefectDetail.model_validate(dict(report_defect(store.entry(roll_id, number), roll)) | details)


@router.get("/rolls/{roll_id}/defects/{number}/picture", **binary("image/png"))
def read_picture(roll_id: int, number: int, store: Rolls) -> Response:
    if (png := store.picture_png(roll_id, number)) is None:
        raise NotFound("no picture of this defect is kept")
    return Response(png, media_type="image/png")


@router.put("/rolls/{roll_id}/defects/{number}/review")
def review_defect(roll_id: int, number: int, judgement: Judgement, store: Rolls, person: Asker) -> DefectReport:
    """The machine's verdict is kept beside this one. The grade follows, and the certificate as a new revision."""
    shown = judgement.seen
    seen = Seen(shown.review, shown.name, Box(*shown.box_px)) if shown else None
    entry = review(store, roll_id, number, judgement.review, judgement.name, person.name, seen)
    (defect,) = _defects(store, roll_id, [entry])
    removed = entry.added and not entry.review
    return defect.model_copy(update={"counts": False}) if removed else defect


@router.get("/classes")
def list_classes(store: Rolls) -> list[str]:
    """In the order of the review keys: the plain names, then the mill's own. Each keeps its place."""
    return ClassList(store.db).names[:MOST_CLASSES]


@router.put("/classes/key")
def give_key(choice: KeyChoice, store: Rolls) -> list[str]:
    """One of the mill's own classes swaps places with the one on this key."""
    with store.transaction():
        ClassList(store.db).give_key(choice.name, choice.key)
    return list_classes(store)


class _Pipe(io.RawIOBase):
    """Cannot seek, which makes `zipfile` write an archive that can be sent as it grows."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, content: bytes) -> int:  # type: ignore[override]
        self.waiting += content
        return len(content)


@router.get("/crops", **binary("application/zip"))
def export_crops(daemon: Daemon, style: Search = "") -> Response:
    """The crops of reviewed defects, one folder a class, as `weftscan classes train` reads them."""

    def chunks() -> Iterator[bytes]:
        pipe = _Pipe()
        with daemon.store() as store, zipfile.ZipFile(pipe, "w") as archive:
            for path, png in reviewed_crops(store, style):
                archive.writestr(path, png)
                if len(pipe.waiting) >= CHUNK_BYTES:
                    yield bytes(pipe.waiting)
                    pipe.waiting.clear()
        yield bytes(pipe.waiting)

    headers = {"content-disposition": 'attachment; filename="reviewed-crops.zip"'}
    return StreamingResponse(chunks(), media_type="application/zip", headers=headers)
