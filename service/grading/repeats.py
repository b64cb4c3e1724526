"""Repeating defects: like marks in one lane at a steady period, which names the roller that makes them."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from statistics import linear_regression
from typing import NamedTuple

from weftscan.service.grading.roll import Entry, Roll
from weftscan.service.model import DefectKind

LANE_MM = 15.0  # how far a mark may lie beside the one before it
PERIODS_MM = (40.0, 12_000.0)
SLACK_MM, SLACK_SHARE = 3.0, 0.005  # by which a mark may be early or late
SIZE_RATIO = 3.0
MOST_MISSED = 2  # marks in a row
LEAST_MEMBERS = 4
NEIGHBOURS = 6  # tried as a family's second member
CHANCE = 0.01  # the number of families that a roll of scattered defects may be expected to show


@dataclass(frozen=True)
class Repeat:
    period_mm: float
    members: tuple[Entry, ...]


class _Spot(NamedTuple):
    along: float  # its centre, in mm
    across: float
    size: float
    number: int


def _alike(a: _Spot, b: _Spot) -> bool:
    return abs(a.across - b.across) <= LANE_MM and a.size <= SIZE_RATIO * b.size and b.size <= SIZE_RATIO * a.size


def _slack(period: float) -> float:
    return SLACK_MM + SLACK_SHARE * period


class _Lanes:
    def __init__(self, spots: list[_Spot]) -> None:
        self.taken: set[int] = set()
        self._lanes: dict[int, list[_Spot]] = defaultdict(list)  # each with its two neighbours' spots too
        self._alongs: dict[int, list[float]] = defaultdict(list)
        for spot in spots:
            for lane in range(int(spot.across // LANE_MM) - 1, int(spot.across // LANE_MM) + 2):
                self._lanes[lane].append(spot)
                self._alongs[lane].append(spot.along)

    def like(self, spot: _Spot, start: float, end: float) -> list[_Spot]:
        """The first few free spots in a range that are like this one."""
        lane = int(spot.across // LANE_MM)
        first = bisect_left(self._alongs[lane], start)
        near = self._lanes[lane][first : min(bisect_left(self._alongs[lane], end, first), first + NEIGHBOURS)]
        return [other for other in near if other.number not in self.taken and _alike(spot, other)]

    def chain(self, first: _Spot, period: float) -> list[tuple[int, _Spot]]:
        """The spots that follow at the period, each with the number of turns since the first."""
        chain, turn = [(0, first)], 1
        while turn - chain[-1][0] <= MOST_MISSED + 1:
            last_turn, last = chain[-1]
            due = last.along + (turn - last_turn) * period
            if found := self.like(last, due - _slack(period), due + _slack(period)):
                chain.append((turn, min(found, key=lambda spot: abs(spot.along - due))))
                period = (chain[-1][1].along - first.along) / turn
            turn += 1
        return chain

    def accident(self, chain: list[tuple[int, _Spot]], period: float) -> float:
        """The chance that the lane's other defects would line up as well as this."""
        (_, first), (turns, last) = chain[0], chain[-1]
        alongs, span = self._alongs[int(first.across // LANE_MM)], last.along - first.along
        others = bisect_left(alongs, last.along + span) - bisect_left(alongs, first.along - span) - len(chain)
        hit = min(max(others, 0.5) / (3 * span) * 2 * _slack(period), 1.0)
        # Of `turns` places, so many were hit; the first two members only set the period.
        ways = math.lgamma(turns) - math.lgamma(len(chain) - 1) - math.lgamma(turns - len(chain) + 2)
        return math.exp(min(ways + (len(chain) - 2) * math.log(hit), 0))


def _family_from(first: _Spot, lanes: _Lanes, trials: int) -> list[tuple[int, _Spot]]:
    for second in lanes.like(first, first.along + PERIODS_MM[0], first.along + PERIODS_MM[1]):
        period = second.along - first.along
        chain = lanes.chain(first, period)
        if len(chain) >= LEAST_MEMBERS and lanes.accident(chain, period) * trials < CHANCE:
            # If the second mark was missed, the true period is a fraction of this one.
            finer = (lanes.chain(first, period / part) for part in (2, 3) if period / part >= PERIODS_MM[0])
            return next((other for other in finer if len(other) >= 1.4 * len(chain)), chain)
    return []


def find_repeats(roll: Roll) -> list[Repeat]:
    scale = roll.style.scale
    entries = {
        entry.number: entry for entry in roll.entries if entry.counts and entry.name.casefold() != DefectKind.SEAM
    }
    spots = sorted(
        _Spot(
            (entry.box.line + entry.box.lines / 2) * scale.mm_per_line,
            (entry.box.x + entry.box.width / 2) * scale.mm_per_px,
            max(entry.box.lines * scale.mm_per_line, entry.box.width * scale.mm_per_px),
            number,
        )
        for number, entry in entries.items()
    )
    lanes, families = _Lanes(spots), []
    for spot in spots:
        if spot.number not in lanes.taken and (chain := _family_from(spot, lanes, len(spots))):
            lanes.taken.update(member.number for _, member in chain)
            period = linear_regression([turn for turn, _ in chain], [member.along for _, member in chain]).slope
            families.append(Repeat(period, tuple(entries[member.number] for _, member in chain)))
    return families
