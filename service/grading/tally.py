"""A roll's faults, summed up in one measure whatever its buyer's rules, so that any two rolls can be compared."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from weftscan.service.grading.coverage import measure
from weftscan.service.grading.grade import grade, graded_entries
from weftscan.service.grading.marks import mark_of
from weftscan.service.grading.repeats import find_repeats
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.rules import METRIC

LANES = 20  # equal parts of the cloth's width
WIDEST_SHARE = 0.5  # a defect that covers more of the width has no one place across it


class RepeatTally(NamedTuple):
    period_mm: float
    defects: int
    from_left_edge_mm: float


@dataclass(frozen=True)
class Tally:
    area_m2: float  # that was inspected
    points: int  # metric four-point, with no edge margin and none for a seam
    classes: dict[str, int]  # the number of defects
    lanes: list[int]  # likewise, by their centres, from the left edge
    repeats: list[RepeatTally]


def tally_repeats(roll: Roll) -> list[RepeatTally]:
    mm_per_px = roll.style.scale.mm_per_px
    return [
        RepeatTally(round(each.period_mm, 1), len(each.members), round(each.members[0].from_left_px * mm_per_px, 1))
        for each in find_repeats(roll)
    ]


def tally_roll(roll: Roll) -> Tally:
    marks, lanes, cloth = [], [0] * LANES, measure(roll)
    for entry in graded_entries(roll):
        if (mark := mark_of(entry, roll)).is_seam:
            continue
        marks.append(mark)
        width_px = entry.edges[1] - entry.edges[0]
        if width_px > 0 and entry.box.width <= WIDEST_SHARE * width_px:
            lanes[min(max(int(LANES * entry.from_left_px / width_px), 0), LANES - 1)] += 1
    points = grade(marks, cloth, replace(METRIC, holes=roll.rules.holes)).points
    return Tally(max(cloth.graded_m2, 0), points, Counter(mark.name for mark in marks), lanes, tally_repeats(roll))
