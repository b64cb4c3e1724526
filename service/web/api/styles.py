"""Styles, learning from review, and trying other settings on a past roll before they are saved."""

import contextlib
import functools
import threading
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from weftscan.errors import InputError
from weftscan.service.grading.grade import grade_roll
from weftscan.service.reports.build import report_grade
from weftscan.service.reports.schema import GradeReport
from weftscan.service.storage.learning import Forecast, learn_from_review
from weftscan.service.storage.near_misses import try_settings
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.style import Style
from weftscan.service.web.api.shapes import Body, Name
from weftscan.service.web.context import Daemon, Rolls
from weftscan.service.web.roll_map import MOST_MARKS, MapMark, map_mark

router = APIRouter(prefix="/api", tags=["styles"])
_saving = threading.Lock()


class StyleSummary(BaseModel):
    name: str
    version: int
    sensitivity: float
    least_mm: float
    classifier: str | None
    taught_m2: float
    smallest_mm: dict[str, float | None] = Field(description="The least planted hole, line and stain that it found.")
    can_pass: bool
    learnt_dismissals: int = Field(description="The dismissed entries that it has learnt from.")

    @classmethod
    def of(cls, style: Style) -> "StyleSummary":
        return cls.model_validate(style, from_attributes=True)


class StyleChange(Body):
    name: Name
    sensitivity: float = Field(gt=0, le=2, description="A defect needs a score of 1 / sensitivity.")
    least_mm: float = Field(ge=0, le=50, description="A defect with no side this long is left out.")


class LearningOrder(Body):
    name: Name
    save: bool = Field(default=True, description="False gives the forecast and changes nothing.")


class Learning(BaseModel):
    forecast: Forecast
    saved: StyleSummary | None


class Trial(BaseModel):
    grade: GradeReport
    can_pass: bool = Field(description="False if the style would miss a standard flaw, and so pass no roll.")
    defects: int = Field(description="That would count.")
    gained: int = Field(description="Near misses that would be listed.")
    lost: int = Field(description="Entries that would not.")
    lost_confirmed: int
    lost_dismissed: int
    complete: bool = Field(description="False if the near misses are no longer kept, or too many to read.")
    gained_marks: list[MapMark] = Field(description=f"As in a roll's map; at most {MOST_MARKS}.")
    lost_numbers: list[int]


@functools.lru_cache(maxsize=4096)
def _summary(data: Path, name: str, version: int) -> StyleSummary | None:
    """A saved version never changes. A damaged one must not hide the others."""
    try:
        return StyleSummary.of(Styles(data).load(name, version))
    except InputError:
        return None


@router.get("/styles")
def list_styles(daemon: Daemon) -> list[StyleSummary]:
    """The newest version of each."""
    styles = Styles(daemon.data)
    summaries = (_summary(daemon.data, name, styles.newest(name)) for name in styles.names())
    return [summary for summary in summaries if summary]


@router.post("/styles", status_code=201)
def save_style(change: StyleChange, daemon: Daemon) -> StyleSummary:
    """Saves the newest version, with these settings, as the next. Rolls that start from now on use it."""
    styles = Styles(daemon.data)
    with _saving:
        changed = replace(styles.load(change.name), sensitivity=change.sensitivity, least_mm=change.least_mm)
        return StyleSummary.of(styles.save(changed))


@router.post("/styles/learn")
def learn_style(order: LearningOrder, daemon: Daemon, store: Rolls) -> Learning:
    """Saves the next version, which quietens marks like those that were dismissed in the style's rolls."""
    styles = Styles(daemon.data)
    with _saving:
        learnt, forecast = learn_from_review(store, styles.load(order.name))
        return Learning(forecast=forecast, saved=StyleSummary.of(styles.save(learnt)) if order.save else None)


@router.get("/rolls/{roll_id}/trial")
def try_sensitivity(
    roll_id: int,
    daemon: Daemon,
    store: Rolls,
    sensitivity: Annotated[float, Query(gt=0, le=2)],
    least_mm: Annotated[float, Query(ge=0, le=50)] = 0,
) -> Trial:
    """What this roll's record would have been with other settings. Nothing is changed."""
    outcome = try_settings(store, roll_id, sensitivity, least_mm)
    roll, lost = outcome.roll, outcome.lost
    with contextlib.suppress(InputError):  # the style has been deleted
        style = Styles(daemon.data).load(roll.style.name, roll.style.version)
        changed = replace(style, sensitivity=sensitivity, least_mm=least_mm)
        roll = replace(roll, style=replace(roll.style, can_pass=changed.can_pass))
    return Trial(
        can_pass=roll.style.can_pass,
        grade=report_grade(grade_roll(roll), roll.rules),
        defects=sum(entry.counts for entry in roll.entries),
        gained=len(outcome.gained),
        lost=len(lost),
        lost_confirmed=sum(entry.review == "confirmed" for entry in lost),
        lost_dismissed=sum(entry.review == "dismissed" for entry in lost),
        complete=outcome.complete,
        gained_marks=[map_mark(entry, roll.style.scale) for entry in outcome.gained[:MOST_MARKS]],
        lost_numbers=[entry.number for entry in lost],
    )
