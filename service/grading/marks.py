"""A defect as grading sees it, and what it scores by itself."""

import math
import re
from bisect import bisect_left
from functools import lru_cache
from typing import Literal, NamedTuple

from weftscan.service.grading.roll import Entry, Roll
from weftscan.service.grading.rules import MOST_POINTS, UNITS, Rules
from weftscan.service.model import DefectKind

DIGITS = 6  # rounding before a comparison, so that 3 in is still 3 in after a trip through millimetres
RANK_POINTS = {"ignore": 0, "minor": 1, "major": MOST_POINTS}

Excuse = Literal["edge margin", "cut out"]


class Mark(NamedTuple):
    position_m: float  # of its start
    length_mm: float  # along the roll
    width_mm: float
    name: str
    reach_mm: float = math.inf  # how far into the cloth it reaches from the nearer edge, if that is known

    @property
    def is_seam(self) -> bool:
        return self.name.casefold() == DefectKind.SEAM


def mark_of(entry: Entry, roll: Roll, from_line: int = 0) -> Mark:
    scale, box, (left, right) = roll.style.scale, entry.box, entry.edges
    sides = box.lines * scale.mm_per_line, box.width * scale.mm_per_px
    reach_px = min(box.end_x - left, right - box.x) if right > left else math.inf
    return Mark(roll.metres(box.line - from_line), *sides, entry.name, reach_px * scale.mm_per_px)


def in_margin(mark: Mark, rules: Rules) -> bool:
    reach = round(mark.reach_mm / UNITS[rules.units].size_mm, DIGITS)
    return rules.edge_margin > 0 and reach <= rules.edge_margin and not mark.is_seam


def excuse(entry: Entry, roll: Roll) -> Excuse | None:
    """Why a defect does not score."""
    if roll.is_cut_out(entry.box.line, entry.box.end_line):
        return "cut out"
    return "edge margin" if roll.rules.edge_margin and in_margin(mark_of(entry, roll), roll.rules) else None


def _longer_side(mark: Mark, rules: Rules) -> float:
    return round(max(mark.length_mm, mark.width_mm) / UNITS[rules.units].size_mm, DIGITS)


def run_length(mark: Mark, rules: Rules) -> float:
    return round(mark.length_mm / 1000 / UNITS[rules.units].length_m, DIGITS)


def is_running(mark: Mark, rules: Rules) -> bool:
    """Whether it is longer, along the roll, than a metre or yard."""
    return run_length(mark, rules) > 1 and not mark.is_seam


def units_taken(mark: Mark, rules: Rules) -> range:
    """The linear metres or yards that it scores in: all that a running defect touches, else the one it starts in."""
    start = mark.position_m / UNITS[rules.units].length_m
    first = math.floor(round(start, DIGITS))
    return range(
        first, math.ceil(round(start + run_length(mark, rules), DIGITS)) if is_running(mark, rules) else first + 1
    )


@lru_cache(maxsize=1024)
def is_hole(name: str, holes: tuple[str, ...]) -> bool:
    name = name.casefold()
    return not {name, *re.split(r"[\W_]+", name)}.isdisjoint(map(str.casefold, holes))


def unit_points(mark: Mark, rules: Rules) -> int:
    """Its four-point score in each metre or yard that it takes, before the cap."""
    name, units = mark.name.casefold(), UNITS[rules.units]
    if mark.is_seam:
        return rules.seam_points
    if is_hole(name, rules.holes):
        return 4 if rules.every_hole_four or _longer_side(mark, rules) > units.small_hole else 2
    return bisect_left(units.point_limits, _longer_side(mark, rules)) + 1


def severity(mark: Mark, rules: Rules) -> str:
    """Its rank in the major-minor scheme."""
    name = mark.name.casefold()
    listed = (rank for key, rank in rules.classes.items() if key.casefold() == name)
    rank = next(listed, "ignore" if mark.is_seam else "major")
    too_long = rules.major_over is not None and _longer_side(mark, rules) > rules.major_over
    return "major" if rank == "minor" and too_long else rank


def weight(mark: Mark, rules: Rules) -> int:
    """Its points, or in the major-minor scheme as many as stand for its rank."""
    return unit_points(mark, rules) if rules.scheme == "four-point" else RANK_POINTS[severity(mark, rules)]
