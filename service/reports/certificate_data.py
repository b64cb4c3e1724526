"""Everything that a certificate states. Its JSON form is this, and the other forms are drawn from it."""

from dataclasses import dataclass, field

from pydantic import Field

from weftscan import VERSION
from weftscan.service.grading.grade import grade_roll
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.grading.rules import Rules
from weftscan.service.reports.build import moment, report_grade, report_roll
from weftscan.service.reports.schema import Report, RollReport
from weftscan.service.storage.cut_plans import CutFrom, cut_from
from weftscan.service.storage.store import Store


class Edition(Report):
    revision: int  # 0 for a draft
    issued: str
    weftscan: str = VERSION


class RollIdentity(Report):
    id: int
    number: str
    run: int
    lot: str
    order: str
    customer: str
    loom: str
    shift: str
    machine: str | None  # None for a roll that was stored before this was kept
    started: str
    ended: str | None
    cut_from: CutFrom | None = Field(default=None, exclude_if=lambda whole: whole is None)


@dataclass(frozen=True)
class Inspection(StyleFacts):
    classifiers: list[str] = field(default_factory=list)


class Edges(Report):
    start_m: float
    end_m: float
    left_mm: float
    right_mm: float


class Certificate(RollReport):
    format: int = 1
    certificate: Edition
    roll: RollIdentity
    rules: Rules
    inspection: Inspection
    web_mm: float
    widths: list[Edges]


def full_record(store: Store, roll_id: int, revision: int, issued: float) -> Certificate:
    """Revision 0 is a draft."""
    roll, row = store.roll(roll_id), store.row(roll_id)
    report, mm_per_px = report_roll(roll), roll.style.scale.mm_per_px
    if roll.state != "ended":
        report = report.model_copy(update={"grade": report_grade(grade_roll(roll).in_state(roll.state), roll.rules)})
    widths = [
        Edges(
            start_m=round(roll.metres(part.line), 3),
            end_m=round(roll.metres(part.end_line), 3),
            left_mm=round(part.left * mm_per_px, 1),
            right_mm=round(part.right * mm_per_px, 1),
        )
        for part in roll.stretches
        if part.kind == "cloth"
    ]
    started, ended = moment(row["started"]), None if roll.ended is None else moment(roll.ended)
    return Certificate(
        **dict(report),
        certificate=Edition(revision=revision, issued=moment(issued)),
        roll=RollIdentity(
            id=roll.id,
            number=roll.number,
            run=roll.run,
            lot=roll.lot,
            **roll.origin(),
            machine=row["machine"],
            started=started,
            ended=ended,
            cut_from=cut_from(store, roll_id),
        ),
        rules=roll.rules,
        inspection=Inspection(**vars(roll.style), classifiers=store.classifiers(roll_id)),
        web_mm=round(row["width_px"] * mm_per_px, 1),
        widths=widths,
    )
