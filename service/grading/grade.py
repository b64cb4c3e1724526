"""The one function that grades: rolls, pieces and lists from a spreadsheet all go through `grade`."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from weftscan.service.grading.coverage import Cloth, measure
from weftscan.service.grading.roll import Entry, Roll
from weftscan.service.grading.rules import UNITS, Rules
from weftscan.service.model import DefectKind

MOST_POINTS = 4  # in any linear metre or yard
DIGITS = 6  # rounding before a comparison, so that 3 in is still 3 in after a trip through millimetres

Verdict = Literal["pass", "fail", "incomplete"]


class Mark(NamedTuple):
    """A defect, as far as grading cares."""

    position_m: float  # of its start
    length_mm: float  # along the roll
    width_mm: float
    name: str


@dataclass(frozen=True)
class Grade:
    points: int  # in the major-minor scheme, major defects
    points_per_100: float
    verdict: Verdict
    reasons: tuple[str, ...] = ()  # why it is not a pass
    minors: int = 0
    minors_per_100: float = 0.0


def _longer_side(mark: Mark, rules: Rules) -> float:
    return round(max(mark.length_mm, mark.width_mm) / UNITS[rules.units].size_mm, DIGITS)


def _run(mark: Mark, rules: Rules) -> float:
    return round(mark.length_mm / 1000 / UNITS[rules.units].length_m, DIGITS)


def is_running(mark: Mark, rules: Rules) -> bool:
    """Whether it is longer, along the roll, than a metre or yard."""
    return _run(mark, rules) > 1


def units_taken(mark: Mark, rules: Rules) -> range:
    """The linear metres or yards that it scores in: all that a running defect touches, else the one it starts in."""
    start = mark.position_m / UNITS[rules.units].length_m
    first = math.floor(round(start, DIGITS))
    return range(first, math.ceil(round(start + _run(mark, rules), DIGITS)) if is_running(mark, rules) else first + 1)


@lru_cache(maxsize=1024)
def is_hole(name: str, holes: tuple[str, ...]) -> bool:
    name = name.casefold()
    return not {name, *re.split(r"[\W_]+", name)}.isdisjoint(map(str.casefold, holes))


def unit_points(mark: Mark, rules: Rules) -> int:
    """Its four-point score in each metre or yard that it takes, before the cap."""
    name, units = mark.name.casefold(), UNITS[rules.units]
    if name == DefectKind.SEAM:
        return 0
    if is_hole(name, rules.holes):
        return 4 if rules.every_hole_four or _longer_side(mark, rules) > units.small_hole else 2
    return bisect_left(units.point_limits, _longer_side(mark, rules)) + 1


def severity(mark: Mark, rules: Rules) -> str:
    """Its rank in the major-minor scheme."""
    name = mark.name.casefold()
    listed = (rank for key, rank in rules.classes.items() if key.casefold() == name)
    rank = next(listed, "ignore" if name == DefectKind.SEAM else "major")
    too_long = rules.major_over is not None and _longer_side(mark, rules) > rules.major_over
    return "major" if rank == "minor" and too_long else rank


def narrow_units(cloth: Cloth, rules: Rules) -> set[int]:
    """The linear metres or yards that hold cloth narrower than its style."""
    unit_m = UNITS[rules.units].length_m
    spans = ((round(start / unit_m, DIGITS), round(end / unit_m, DIGITS)) for start, end in cloth.narrow_m)
    return {unit for start, end in spans for unit in range(math.floor(start), math.ceil(end))}


def narrow_reason(cloth: Cloth, rules: Rules) -> list[str]:
    if not (cloth.narrow_m and cloth.taught_width_mm):
        return []
    units = UNITS[rules.units]
    length, width = (
        sum(end - start for start, end in cloth.narrow_m) / units.length_m,
        cloth.taught_width_mm / units.size_mm,
    )
    cost = f"{MOST_POINTS} points" if rules.scheme == "four-point" else "a major defect"
    return [
        f"{length:.2f} {units.length} is narrower than the style's width of {width:.4g} {units.size}, "
        f"at {cost} for each {units.length}"
    ]


def _four_points(marks: Sequence[Mark], rules: Rules, last_unit: int, narrow: set[int]) -> int:
    by_unit = Counter(dict.fromkeys(narrow, MOST_POINTS))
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
    return doubts


def grade(marks: Iterable[Mark], cloth: Cloth, rules: Rules, can_pass: bool = True) -> Grade:
    units = UNITS[rules.units]
    marks = [mark for mark in marks if mark.name.casefold() != DefectKind.SEAM]
    narrow = narrow_units(cloth, rules)
    if rules.scheme == "four-point":
        last_unit = max(math.ceil(round(cloth.length_m / units.length_m, DIGITS)) - 1, 0)
        points, minors, counted = _four_points(marks, rules, last_unit, narrow), 0, "points"
    else:
        marks = [mark for mark in marks if severity(mark, rules) != "ignore"]
        minors = sum(severity(mark, rules) == "minor" for mark in marks)
        points, counted = len(marks) - minors + len(narrow), "major defects"
    # Only inspected cloth is in the divisor, so a gap never thins out the points.
    hundreds = (cloth.area_m2 - cloth.gap_m2) / units.length_m**2 / 100
    rate, minor_rate = (round(count / hundreds, 2) if hundreds > 1e-12 else 0.0 for count in (points, minors))
    faults = [
        f"{value:.2f} {what} per 100 {units.length}² is over the limit of {limit:g}"
        for value, limit, what in ((rate, rules.limit, counted), (minor_rate, rules.minor_limit, "minor defects"))
        if limit is not None and value > limit
    ]
    if rules.longest_running is not None and any(_run(mark, rules) > rules.longest_running for mark in marks):
        faults.append(f"a defect runs for more than {rules.longest_running:g} {units.length}")
    if faults:
        faults += narrow_reason(cloth, rules)
    doubts = _doubts(cloth, rules)
    if not can_pass and not faults:
        doubts.append("the style cannot vouch for this cloth, so it passes no roll")
    verdict: Verdict = "incomplete" if doubts else "fail" if faults else "pass"
    return Grade(points, rate, verdict, (*doubts, *faults), minors, minor_rate)


def mark_of(entry: Entry, roll: Roll, from_line: int = 0) -> Mark:
    scale, box = roll.style.scale, entry.box
    sides = box.lines * scale.mm_per_line, box.width * scale.mm_per_px
    return Mark(roll.metres(box.line - from_line), *sides, entry.name)


def grade_roll(roll: Roll) -> Grade:
    marks = (mark_of(entry, roll) for entry in roll.entries if entry.counts)
    return grade(marks, measure(roll), roll.rules, roll.style.can_pass)
