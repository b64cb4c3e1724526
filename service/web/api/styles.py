"""Styles, learning from review, and trying other settings on a past roll before they are saved."""

import contextlib
import functools
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from weftscan.errors import InputError
from weftscan.service.classify.files import Classifiers
from weftscan.service.grading.grade import grade_roll
from weftscan.service.grading.roll import Roll
from weftscan.service.reports.build import report_grade
from weftscan.service.reports.schema import GradeReport
from weftscan.service.storage.learning import Forecast, learn_from_review
from weftscan.service.storage.near_misses import try_settings
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.style import Style
from weftscan.service.web.api.shapes import Body, Name, Search
from weftscan.service.web.context import Daemon, Rolls
from weftscan.service.web.roll_map import MOST_MARKS, MapMark, map_mark

router = APIRouter(prefix="/api", tags=["styles"])

SeenVersion = Annotated[
    int | None, Field(description="The newest version that the person saw. 409 if another has been saved since.")
]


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
    def of(cls, style: Style) -> StyleSummary:
        return cls.model_validate(style, from_attributes=True)


class StyleVersion(StyleSummary):
    saved: float = Field(description="When its file was written.")


class StyleChange(Body):
    name: Name
    version: SeenVersion = None
    sensitivity: float = Field(gt=0, le=2, description="A defect needs a score of 1 / sensitivity.")
    least_mm: float = Field(ge=0, le=50, description="A defect with no side this long is left out.")
    classifier: Name | None = Field(default=None, description="Null for none. Left out, it stays as it is.")


class RestoreOrder(Body):
    name: Name
    version: SeenVersion = None
    restore: int = Field(ge=1, description="The earlier version.")


class LearningOrder(Body):
    name: Name
    version: SeenVersion = None
    save: bool = Field(default=True, description="False gives the forecast and changes nothing.")


class Learning(BaseModel):
    forecast: Forecast
    saved: StyleSummary | None


class AsItRan(BaseModel):
    sensitivity: float
    least_mm: float
    grade: GradeReport
    defects: int


class Trial(BaseModel):
    as_it_ran: AsItRan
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
        return StyleSummary.of(Styles(data).load_to_list(name, version))
    except InputError:
        return None


@router.get("/styles")
def list_styles(daemon: Daemon) -> list[StyleSummary]:
    """The newest version of each."""
    styles = Styles(daemon.data)
    summaries = (_summary(daemon.data, name, styles.newest(name)) for name in styles.names())
    return [summary for summary in summaries if summary]


@router.get("/styles/versions")
def list_versions(name: Search, daemon: Daemon) -> list[StyleVersion]:
    """Newest first."""
    styles = Styles(daemon.data)
    summaries = (_summary(daemon.data, name, version) for version in reversed(styles.versions(name)))
    return [StyleVersion(**dict(one), saved=styles.path(name, one.version).stat().st_mtime) for one in summaries if one]


@router.get("/classifiers")
def list_classifiers(daemon: Daemon) -> list[str]:
    return Classifiers(daemon.data).names()


@router.post("/styles", status_code=201)
def save_style(change: StyleChange, daemon: Daemon) -> StyleSummary:
    """Saves the newest version, with these settings, as the next, unless it has them already."""
    styles, settings = Styles(daemon.data), change.model_dump(exclude={"name", "version"}, exclude_unset=True)
    if change.classifier:
        Classifiers(daemon.data).load(change.classifier)
    return StyleSummary.of(styles.save_change(lambda: replace(styles.load(change.name), **settings), change.version))


@router.post("/styles/restore", status_code=201)
def restore_style(order: RestoreOrder, daemon: Daemon) -> StyleSummary:
    """Saves a copy of an earlier version as the next, unless the newest is one already."""
    styles = Styles(daemon.data)
    return StyleSummary.of(styles.save_change(lambda: styles.load(order.name, order.restore), order.version))


@router.post("/styles/learn")
def learn_style(order: LearningOrder, daemon: Daemon, store: Rolls) -> Learning:
    """Saves the next version, which quietens marks like those that were dismissed in the style's rolls."""
    styles = Styles(daemon.data)
    learnt, forecast = learn_from_review(store, styles.load(order.name))
    saved = styles.save_change(lambda: learnt, order.version or learnt.version) if order.save else None
    return Learning(forecast=forecast, saved=StyleSummary.of(saved) if saved else None)


def _counting(roll: Roll) -> int:
    return sum(entry.counts for entry in roll.entries)


@router.get("/rolls/{roll_id}/trial")
def try_sensitivity(
    roll_id: int,
    daemon: Daemon,
    store: Rolls,
    sensitivity: Annotated[float | None, Query(gt=0, le=2, description="Without it, the roll's own.")] = None,
    least_mm: Annotated[float | None, Query(ge=0, le=50, description="Without it, the roll's own.")] = None,
) -> Trial:
    """What this roll's record would have been with other settings. Nothing is changed."""
    facts, style = store.roll(roll_id, entries=False).style, None
    with contextlib.suppress(InputError):  # the style has been deleted
        style = Styles(daemon.data).load(facts.name, facts.version)
    ran_least_mm = style.least_mm if style else 0
    sensitivity, least_mm = sensitivity or facts.sensitivity, ran_least_mm if least_mm is None else least_mm
    outcome = try_settings(store, roll_id, sensitivity, least_mm, ran_least_mm)
    ran, roll, lost = outcome.as_it_ran, outcome.roll, outcome.lost
    if style and (sensitivity, least_mm) != (facts.sensitivity, ran_least_mm):
        can_pass = replace(style, sensitivity=sensitivity, least_mm=least_mm).can_pass
        roll = replace(roll, style=replace(facts, can_pass=can_pass))
    return Trial(
        as_it_ran=AsItRan(
            sensitivity=facts.sensitivity,
            least_mm=ran_least_mm,
            grade=report_grade(grade_roll(ran), ran.rules),
            defects=_counting(ran),
        ),
        can_pass=roll.style.can_pass,
        grade=report_grade(grade_roll(roll), roll.rules),
        defects=_counting(roll),
        gained=len(outcome.gained),
        lost=len(lost),
        lost_confirmed=sum(entry.review == "confirmed" for entry in lost),
        lost_dismissed=sum(entry.review == "dismissed" for entry in lost),
        complete=outcome.complete,
        gained_marks=[map_mark(entry, roll.style.scale) for entry in outcome.gained[:MOST_MARKS]],
        lost_numbers=[entry.number for entry in lost],
    )
