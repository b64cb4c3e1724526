"""Whether a loom has got worse: its latest rolls against its own earlier ones, style for style."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

WEEK_S = 7 * 86_400
EARLIER_WEEKS = 8
LEAST_RECENT, LEAST_EARLIER = 2, 3  # rolls
LEAST_RATIO = 1.5
LEAST_DEVIATIONS = 3.5  # a mill has many looms, and one in twenty would pass two by chance


class Woven(NamedTuple):
    loom: str
    style: str
    recent: bool
    area_m2: float
    points: int


@dataclass(frozen=True)
class Trend:
    """Points per 100 m²."""

    recent: float
    earlier: float  # what the same mix of styles scored on this loom before
    worse: bool


type _Periods = tuple[list[Woven], list[Woven]]  # earlier and recent


def _totals(rolls: Sequence[Woven]) -> tuple[float, int]:
    return sum(roll.area_m2 for roll in rolls), sum(roll.points for roll in rolls)


def _dispersion(styles: Iterable[_Periods]) -> float:
    """How many times the variance of like rolls' points is that of a Poisson count: Pearson's estimate."""
    squares, freedom = 0.0, 0
    for rolls in (rolls for periods in styles for rolls in periods):
        area, points = _totals(rolls)
        if points:
            rate = points / area
            squares += sum((roll.points - rate * roll.area_m2) ** 2 / (rate * roll.area_m2) for roll in rolls)
            freedom += len(rolls) - 1
    return max(squares / freedom, 1) if freedom else 1


def _trend(styles: Mapping[str, _Periods], mill_dispersion: float) -> Trend | None:
    shared = [periods for periods in styles.values() if all(periods)]
    earlier_rolls, recent_rolls = (sum(len(periods[which]) for periods in shared) for which in (0, 1))
    if earlier_rolls < LEAST_EARLIER or recent_rolls < LEAST_RECENT:
        return None
    area = found = expected = variance = 0.0
    for earlier, recent in shared:
        (area_before, points_before), (area_now, points_now) = _totals(earlier), _totals(recent)
        area, found = area + area_now, found + points_now
        expected += points_before * area_now / area_before
        variance += (points_before + points_now) * area_now / area_before  # of found - expected, had nothing changed
    deviation = math.sqrt(variance * max(_dispersion(shared), mill_dispersion))
    worse = found >= LEAST_RATIO * expected and found - expected > LEAST_DEVIATIONS * deviation
    return Trend(round(100 * found / area, 2), round(100 * expected / area, 2), worse)


def find_trends(rolls: Iterable[Woven]) -> dict[str, Trend]:
    """For each loom that has enough rolls to compare. Every roll must have some area."""
    looms: dict[str, dict[str, _Periods]] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for roll in rolls:
        looms[roll.loom][roll.style][roll.recent].append(roll)
    dispersion = _dispersion(periods for styles in looms.values() for periods in styles.values())
    return {loom: trend for loom, styles in looms.items() if (trend := _trend(styles, dispersion))}
