"""One report on many rolls: a lot, an order or a shipment."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from weftscan import VERSION
from weftscan.errors import InputError, refusing
from weftscan.service.grading.coverage import measure
from weftscan.service.grading.grade import Grade, Quality, Rates, Verdict, grade_roll
from weftscan.service.grading.off_limits import roll_shade
from weftscan.service.grading.overrides import find_overrides
from weftscan.service.grading.rules import Rules
from weftscan.service.model import ORIGIN
from weftscan.service.reports.build import moment, report_grade
from weftscan.service.reports.schema import GradeReport, Report
from weftscan.service.reports.shade_groups import SHADE_STEP_PERCENT, Shaded, ShadeGroup, group_by_shade
from weftscan.service.reports.terminal import count_text
from weftscan.service.storage.defect_jobs import classify_roll
from weftscan.service.storage.lots import Selection, select, unassigned
from weftscan.service.storage.store import Store

MOST_NAMED = 5  # rolls in one reason


class LotRoll(Report):
    id: int
    number: str
    run: int
    revision: int | None = Field(description="Of the certificate that says the same; null if none does yet.")
    lot: str
    style: str
    style_version: int
    order: str
    customer: str
    loom: str
    shift: str
    length_m: float = Field(description="Of its cloth, less what was cut out.")
    width_mm: float
    grade: GradeReport
    shade: float | None = Field(description="Its median grey, as a share of the style's. Null if not measured.")
    shade_group: str | None = None
    signed: bool = Field(description="A person closed a gap, or overruled the machine.")


class LotMean(Report):
    """All the points of the rolls under one rule set, over all their inspected cloth."""

    rules: str
    scheme: str
    units: str
    rolls: int
    points: int
    points_per_100: float
    points_per_100_linear: float
    minors_per_100: float | None
    limit: float | None
    linear_limit: float | None
    minor_limit: float | None
    reasons: list[str] = Field(description="The limits that it is over.")


class LotReport(Report):
    title: str
    issued: str
    weftscan: str = VERSION
    verdict: Verdict
    reasons: list[str] = Field(description="Why it is not a pass.")
    length_m: float
    quality_m: dict[Quality, float] = Field(description="The length of each quality.")
    means: list[LotMean] = Field(description="One for each rule set.")
    rolls: list[LotRoll]
    shades: list[ShadeGroup]
    shade_note: str = Field(description="What the groups mean, and what they cannot tell.")
    missing: list[str] = Field(description="Rolls that the order list expects, and that have not run.")


@dataclass(frozen=True)
class _Graded:
    report: LotRoll
    rules: Rules
    grade: Grade
    graded_m2: float
    graded_m: float


def _graded(store: Store, roll_id: int) -> _Graded:
    if store.row(roll_id)["state"] == "ended":
        classify_roll(store, roll_id)
    with store.transaction(write=False):
        row, roll = store.row(roll_id), store.roll(roll_id)
    grade, cloth = grade_roll(roll).in_state(roll.state), measure(roll)
    report = LotRoll(
        **{key: row[key] for key in ("id", "number", "run", "lot", "style", "style_version", *ORIGIN)},
        revision=row["revision"] if row["certified"] == row["changes"] else None,
        length_m=round(cloth.kept_m, 3),
        width_mm=round(cloth.width_mm, 1),
        grade=report_grade(grade, roll.rules),
        shade=(shade := roll_shade(roll.measured)) and round(shade, 4),
        signed=bool(roll.gaps_closed(None) != list(roll.gaps) or find_overrides(roll, grade)),
    )
    return _Graded(report, roll.rules, grade, cloth.graded_m2, cloth.graded_m)


def _means(rolls: Sequence[_Graded], limit: float | None) -> list[LotMean]:
    """A set that was edited during the lot gives the limits that it had for the newest roll."""
    groups = defaultdict(list)
    for roll in rolls:
        groups[roll.rules.name, roll.rules.scheme, roll.rules.units].append(roll)
    means = []
    for (name, scheme, units), own in groups.items():
        with refusing("the limit"):
            rules = own[-1].rules.for_lots() if limit is None else replace(own[-1].rules.for_lots(), limit=limit)
        counts = sum(each.grade.points for each in own), sum(each.grade.minors for each in own)
        rates = Rates.of(*counts, sum(each.graded_m2 for each in own), sum(each.graded_m for each in own), rules)
        mean = LotMean(
            rules=name,
            scheme=scheme,
            units=units,
            rolls=len(own),
            points=rates.points,
            points_per_100=rates.points_per_100,
            points_per_100_linear=rates.points_per_100_linear,
            minors_per_100=rates.minors_per_100 if scheme == "major-minor" else None,
            limit=rules.limit,
            linear_limit=rules.linear_limit,
            minor_limit=rules.minor_limit,
            reasons=[f"the mean of {fault}" for fault in rates.faults(rules)],
        )
        means.append(mean)
    return means


def _naming(numbers: Sequence[str], what: str) -> list[str]:
    named = ", ".join(numbers[:MOST_NAMED]) + " and others" * (len(numbers) > MOST_NAMED)
    return [f"{count_text(len(numbers), 'roll')} {what}: {named}"] if numbers else []


def _shade_note(rolls: Sequence[LotRoll], step_percent: float) -> str:
    if not (measured := [roll for roll in rolls if roll.shade]):
        return "No roll's shade was measured."
    note = f"The rolls of a group differ by at most {step_percent:g}% of their style's grey. Colour is not measured."
    if len({(roll.style, roll.style_version) for roll in measured}) > len({roll.style for roll in measured}):
        note += " A style has several versions here: if it was taught again between them, their shades do not compare."
    return note


def report_lot(
    store: Store, chosen: Selection, limit: float | None = None, shade_step: float = SHADE_STEP_PERCENT
) -> LotReport:
    """Each roll keeps its own rules and grade. `limit` takes the place of the rules' limit for the mean by area."""
    if not 0 < shade_step <= 100:
        raise InputError(f"a shade step of {shade_step:g}%: it must be over 0 and at most 100")
    ids, missing = select(store, chosen)
    graded = [_graded(store, roll_id) for roll_id in ids]
    rolls, means = [each.report for each in graded], _means(graded, limit)
    shades = group_by_shade((Shaded(each.shade, each.id, each.style) for each in rolls if each.shade), shade_step)
    group_of = {roll_id: group.name for group in shades for roll_id in group.rolls}
    rolls = [roll.model_copy(update={"shade_group": group_of.get(roll.id)}) for roll in rolls]
    failed, incomplete = ([each.number for each in rolls if each.grade.verdict == v] for v in ("fail", "incomplete"))
    doubts = _naming(missing, "listed but not inspected") + _naming(incomplete, "incomplete")
    doubts += _naming([] if chosen.rolls else unassigned(store, chosen), "inspected without the listed lot or order")
    faults = [reason for mean in means for reason in mean.reasons] + _naming(failed, "not of first quality")
    quality_m: dict[Quality, float] = {"first": 0, "second": 0, "reject": 0}
    for roll in rolls:
        if quality := roll.grade.quality:
            quality_m[quality] = round(quality_m[quality] + roll.length_m, 3)
    return LotReport(
        title=chosen.title,
        issued=moment(time.time()),
        verdict="incomplete" if doubts else "fail" if faults else "pass",
        reasons=doubts + faults,
        length_m=round(sum(roll.length_m for roll in rolls), 3),
        quality_m=quality_m,
        means=means,
        rolls=rolls,
        shades=shades,
        shade_note=_shade_note(rolls, shade_step),
        missing=missing,
    )
