"""A cut plan as the command line and the HTTP API give it. Lengths are in m or yd, following `units`."""

from typing import Literal

from pydantic import Field

from weftscan.service.cutting.plan import CutPiece, PieceQuality, Plan
from weftscan.service.cutting.removals import lines_in
from weftscan.service.cutting.settings import CUT_OUT, CutSettings
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.rules import UNITS
from weftscan.service.reports.build import report_grade
from weftscan.service.reports.schema import GradeReport, Report
from weftscan.service.reports.terminal import count_text
from weftscan.service.text import printable, table

STALE = "The roll has changed since this plan was accepted. Accept its cuts again, or plan it again."
MOST_LINES = 200


class SpliceReport(Report):
    """Cloth that is taken out of a piece, whose ends are then sewn together."""

    start: float
    end: float


class CutPieceReport(Report):
    start: float
    end: float
    length: float = Field(description="Without its splices.")
    quality: PieceQuality
    reasons: list[str] = Field(description="Why it is not first quality.")
    splices: list[SpliceReport]
    grade: GradeReport | None = Field(description="Null if it is waste whatever its grade.")
    number: str | None = Field(default=None, description="Once it is issued, as is `id`.")
    id: int | None = None


class Acceptance(Report):
    id: int = Field(description="The plan's.")
    standing: Literal["current", "stale"]
    time: str = Field(description="ISO 8601.")
    name: str


class PlanReport(Report):
    roll: str
    changes: int = Field(description="The edit of the roll's record that was planned.")
    units: str
    rules: str
    settings: CutSettings
    length: float
    pieces: list[CutPieceReport] = Field(description="In order, from the roll's start to its end.")
    cuts: list[float]
    first: float = Field(description="The length of this quality, as are the next two.")
    second: float
    waste: float
    fixed_first: float = Field(description="The first quality that cutting at the greatest length would give.")
    gain: float = Field(description="Over that.")
    exact: bool = Field(description="Whether it is shown to be the best plan. A person's is not.")
    notes: list[str]
    accepted: Acceptance | None = None


def report_plan(roll: Roll, plan: Plan, changes: int = 0) -> PlanReport:
    unit_lines = lines_in(1, roll)

    def length(lines: int) -> float:
        return round(lines / unit_lines, 3)

    def report(piece: CutPiece) -> CutPieceReport:
        start, *within, end = (length(line) for part in piece.parts for line in part)
        return CutPieceReport(
            start=start,
            end=end,
            length=length(piece.lines),
            quality=piece.quality,
            reasons=list(piece.reasons),
            splices=[SpliceReport(start=a, end=b) for a, b in zip(within[::2], within[1::2], strict=True)],
            grade=report_grade(piece.grade, roll.rules) if piece.grade else None,
        )

    first, second = (sum(each.lines for each in plan.pieces if each.quality == own) for own in ("first", "second"))
    unit, edges = UNITS[roll.rules.units].length, {line for each in plan.pieces for part in each.parts for line in part}
    notes = [
        f"The gap at {length(gap.box.line):g} {unit} is of unknown length. Beyond it, measure from the other end."
        for gap in roll.gaps
        if not gap.length_known
    ]
    absent = plan.settings.chosen.difference(CUT_OUT, (entry.name.casefold() for entry in roll.entries))
    notes += (f"Nothing is cut out as {name!r}: no defect has that class." for name in sorted(absent))
    return PlanReport(
        roll=roll.number,
        changes=changes,
        units=roll.rules.units,
        rules=roll.rules.name,
        settings=plan.settings,
        length=length(roll.lines),
        pieces=[report(piece) for piece in plan.pieces],
        cuts=[length(line) for line in sorted(edges)[1:-1]],
        first=length(first),
        second=length(second),
        waste=length(roll.lines - first - second),
        fixed_first=length(plan.fixed_first_lines),
        gain=length(first - plan.fixed_first_lines),
        exact=plan.exact,
        notes=notes,
    )


def plan_text(plan: PlanReport) -> str:
    unit = UNITS[plan.units].length
    rows = [(f"from {unit}", f"to {unit}", "length", "quality", "per 100", "roll" * bool(plan.accepted), "")]
    for piece in plan.pieces[:MOST_LINES]:
        lengths = (f"{each:.2f}" for each in (piece.start, piece.end, piece.length))
        remarks = [*piece.reasons, *(f"splice {each.start:.2f} to {each.end:.2f}" for each in piece.splices)]
        rate = f"{piece.grade.points_per_100:.2f}" if piece.grade else ""
        rows.append((*lengths, piece.quality, rate, piece.number or "", "; ".join(remarks)))  # type: ignore[arg-type]
    rest = len(plan.pieces) - MOST_LINES
    lines = [
        printable(f"{plan.roll}: {plan.length:.2f} {unit}, {count_text(len(plan.cuts), 'cut')}"),
        *(f"  {line}" for line in table(rows, ">>><><<")),
        *[f"  and {rest} more; --json lists all"] * (rest > 0),
        f"First quality {plan.first:.2f} {unit}, second {plan.second:.2f} {unit}, waste {plan.waste:.2f} {unit}",
        f"Cutting every {plan.settings.most:g} {unit} gives {plan.fixed_first:.2f} {unit} of first quality, "
        f"so this {'gains' if plan.gain >= 0 else 'loses'} {abs(plan.gain):.2f} {unit}",
        *["This plan is not shown to be the best."] * (not plan.exact),
        *plan.notes,
    ]
    if plan.accepted:
        lines.append(STALE if plan.accepted.standing == "stale" else f"Accepted {plan.accepted.time.replace('T', ' ')}")
    return "\n".join(lines)
