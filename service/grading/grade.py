"""The one function that grades: rolls, pieces and lists from a spreadsheet all go through `grade`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from weftscan.service.grading.coverage import Cloth, Width, measure
from weftscan.service.grading.marks import (
    DIGITS,
    Mark,
    in_margin,
    mark_of,
    run_length,
    severity,
    unit_points,
    units_taken,
)
from weftscan.service.grading.narrow import narrow_reason, narrow_units, width_is_unknown
from weftscan.service.grading.off_limits import breach_reasons, measured_marks, unmeasured
from weftscan.service.grading.roll import Entry, Roll, State
from weftscan.service.grading.rules import MOST_POINTS, UNITS, Rules, rate_names
from weftscan.service.grading.seams import find_joins, seam_faults
from weftscan.service.model import DefectKind

Verdict = Literal["pass", "fail", "incomplete"]
Quality = Literal["first", "second", "reject"]


@dataclass(frozen=True)
class Rates:
    """Points, or in the major-minor scheme major defects, and how thickly they lie."""

    points: int
    points_per_100: float
    points_per_100_linear: float
    minors: int
    minors_per_100: float

    @staticmethod
    def of(points: int, minors: int, area_m2: float, length_m: float, rules: Rules) -> Rates:
        unit_m = UNITS[rules.units].length_m
        area, length = area_m2 / unit_m**2, length_m / unit_m
        return Rates(points, _per_100(points, area), _per_100(points, length), minors, _per_100(minors, area))

    def faults(self, rules: Rules) -> Iterator[str]:
        rates = self.points_per_100, self.points_per_100_linear, self.minors_per_100
        for value, limit, what in zip(rates, rules.rate_limits, rate_names(rules.scheme, rules.units), strict=True):
            if limit is not None and value > limit:
                yield f"{value:.2f} {what} is over the limit of {limit:g}"


@dataclass(frozen=True)
class Grade(Rates):
    verdict: Verdict
    quality: Quality | None  # None while the verdict is incomplete
    reasons: tuple[str, ...]  # why it is not a pass
    seams: int

    def in_state(self, state: State) -> Grade:
        """As a report gives it: a roll has no verdict until it has ended."""
        if state == "ended":
            return self
        return replace(self, verdict="incomplete", quality=None, reasons=("the roll has not ended", *self.reasons))

    def with_faults(self, faults: Sequence[str]) -> Grade:
        """With more that keeps it from being first quality."""
        if faults and self.verdict == "pass":
            return replace(self, verdict="fail", quality="second", reasons=tuple(faults))
        return replace(self, reasons=(*self.reasons, *faults)) if faults else self

    def with_doubts(self, doubts: Sequence[str]) -> Grade:
        """For a record that may lack faults: enough to fail a roll, but not to pass one."""
        if doubts and self.verdict == "pass":
            return replace(self, verdict="incomplete", quality=None, reasons=tuple(doubts))
        return self


def _per_100(count: int, amount: float) -> float:
    return round(count / (amount / 100), 2) if amount > 1e-10 else 0.0


def _four_points(marks: Sequence[Mark], rules: Rules, last_unit: int, in_full: set[int]) -> int:
    by_unit = Counter(dict.fromkeys(in_full, MOST_POINTS))
    runs = []
    for mark in marks:
        taken = units_taken(mark, rules)
        first = min(max(taken.start, 0), last_unit)
        if len(taken) > 1:
            runs.append((first, min(taken.stop, last_unit + 1)))
        else:
            by_unit[first] += unit_points(mark, rules)
    reached = 0
    for first, stop in sorted(runs):  # each unit once, however many defects run through it
        by_unit.update(dict.fromkeys(range(max(first, reached), stop), MOST_POINTS))
        reached = max(reached, stop)
    return sum(min(points, MOST_POINTS) for points in by_unit.values())


def _doubts(cloth: Cloth, rules: Rules) -> list[str]:
    """Why no verdict on this cloth can be trusted."""
    units = UNITS[rules.units]
    doubts = [] if cloth.length_known else ["a gap is of unknown length"]
    if not cloth.area_m2:
        return [*doubts, "no cloth was seen"]
    gap_percent = round(100 * cloth.gap_m2 / cloth.area_m2, DIGITS)
    if gap_percent > rules.gap_allowance_percent:
        doubts.append(f"{gap_percent:.3g}% of the cloth was not inspected; {rules.gap_allowance_percent:g}% is allowed")
    if round(cloth.area_m2 / units.length_m**2, DIGITS) < 1:
        doubts.append(f"too little cloth to grade: under 1 {units.length}²")
    if width_is_unknown(cloth, rules):
        doubts.append("an edge was out of view, so the least usable width is not shown to be met")
    return doubts + unmeasured(cloth, rules)


def _judge(marks: Sequence[Mark], cloth: Cloth, rules: Rules) -> Grade:
    """By the limits alone, as if the record were beyond doubt."""
    units, joins, narrow = UNITS[rules.units], find_joins(marks, cloth), narrow_units(cloth, rules)
    defects = [mark for mark in marks if not (mark.is_seam or in_margin(mark, rules))]
    off_limits = measured_marks(cloth, rules)
    in_full = narrow.union(*(units_taken(mark, rules) for mark in off_limits))  # metres or yards that score whole
    if rules.scheme == "four-point":
        last_unit = max(math.ceil(round(cloth.length_m / units.length_m, DIGITS)) - 1, 0)
        seams = [Mark(join.from_m, 0, 0, DefectKind.SEAM) for join in joins[1:-1]]
        points, minors = _four_points(defects + seams, rules, last_unit, in_full), 0
    else:
        defects = [mark for mark in defects if severity(mark, rules) != "ignore"]
        minors = sum(severity(mark, rules) == "minor" for mark in defects)
        points = len(defects) - minors + len(in_full)
    rates = Rates.of(points, minors, cloth.graded_m2, cloth.graded_m, rules)
    faults = [*rates.faults(rules)]
    runs = (run_length(mark, rules) for mark in defects + off_limits)
    if rules.longest_running is not None and any(run > rules.longest_running for run in runs):
        faults.append(f"a defect runs for more than {rules.longest_running:g} {units.length}")
    faults += seam_faults(joins, cloth, rules)
    if faults:
        faults += narrow_reason(cloth, rules) + breach_reasons(cloth, rules)
    return Grade(
        **vars(rates),
        verdict="fail" if faults else "pass",
        quality="second" if faults else "first",
        reasons=tuple(faults),
        seams=len(joins) - 2,
    )


def grade(marks: Iterable[Mark], cloth: Cloth, rules: Rules, can_pass: bool = True) -> Grade:
    marks = list(marks)
    result, doubts = _judge(marks, cloth, rules), _doubts(cloth, rules)
    if not can_pass and result.verdict == "pass":
        doubts.append("the style cannot vouch for this cloth, so it passes no roll")
    if doubts:
        return replace(result, verdict="incomplete", quality=None, reasons=(*doubts, *result.reasons))
    second = rules.for_second_quality() if result.verdict == "fail" else None
    faults = [f"for second quality, {reason}" for reason in _judge(marks, cloth, second).reasons] if second else []
    return replace(result, quality="reject", reasons=(*result.reasons, *faults)) if faults else result


def graded_entries(roll: Roll) -> list[Entry]:
    """The defects of the cloth that is still in the roll."""
    return [each for each in roll.entries if each.counts and not roll.is_cut_out(each.box.line, each.box.end_line)]


def grade_roll(roll: Roll) -> Grade:
    marks = (mark_of(entry, roll) for entry in graded_entries(roll))
    by_rules = grade(marks, measure(roll), roll.rules, roll.style.can_pass)
    return by_rules.with_faults(roll.plan_faults).with_doubts(roll.doubts)


def grade_list(marks: Iterable[Mark], length_m: float, width_mm: float, rules: Rules) -> Grade:
    """Of cloth of which nothing is known but its size and its defects."""
    return grade(marks, Cloth(length_m, width_mm, widths=(Width(0, length_m, width_mm),)), rules)
