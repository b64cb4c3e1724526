"""Where faults come from: the rolls' tallies by loom, style, shift and week, and the rollers behind their repeats."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Literal

from pydantic import Field

from weftscan.service.grading.rollers import Roller, RollerTable
from weftscan.service.grading.tally import LANES, RepeatTally
from weftscan.service.grading.trend import EARLIER_WEEKS, WEEK_S, Trend, Woven, find_trends
from weftscan.service.reports.schema import Report
from weftscan.service.storage.class_list import ClassList
from weftscan.service.storage.rollers import load_rollers
from weftscan.service.storage.store import Store
from weftscan.service.storage.tallies import Scope, TalliedRoll, count_behind, tallied_rolls

type By = Literal["loom", "style", "shift", "week"]

MOST_CLASSES = 5
MOST_SOURCES = 100
MOST_NAMED = 5  # rolls for one source of repeats
SAME_PERIOD = 1.01  # periods that name no roller are taken for one within this ratio


class QualityGroup(Report):
    name: str = Field(description="Empty for the rolls that carry none. A week is ISO 8601's, such as 2027-W03.")
    rolls: int
    area_m2: float = Field(description="That was inspected.")
    points: int = Field(description="Metric four-point, whatever the rolls' own rules.")
    points_per_100_m2: float
    defects: int
    classes: list[tuple[str, int]] = Field(description=f"The {MOST_CLASSES} commonest, with their defects.")
    across: list[int] = Field(description=f"The defects in each of {LANES} equal lanes, from the left edge.")
    against_others: float | None = Field(
        default=None, description="A loom's points, as a multiple of what other looms score on the same styles."
    )
    trend: Trend | None = Field(default=None, description="A loom's last 7 days against its 8 weeks before.")


class RepeatSource(Report):
    """The repeats that point to the same rollers, or that have the same period and point to none."""

    rollers: list[Roller] = Field(description="Those that fit the period, nearest first.")
    period_mm: float
    defects: int
    rolls: int
    looms: list[str]
    latest: list[tuple[int, str]] = Field(description=f"The id and number of the last {MOST_NAMED} rolls.")
    last_seen: float = Field(description="Unix time.")
    from_left_edge_mm: float = Field(description="When it was last seen.")


class QualityReport(Report):
    total: QualityGroup
    loom: list[QualityGroup] = Field(description="Those that have got worse, then the most points per 100 m² first.")
    style: list[QualityGroup]
    shift: list[QualityGroup]
    week: list[QualityGroup] = Field(description="Newest first.")
    repeats: list[RepeatSource] = Field(description=f"The {MOST_SOURCES} with the most defects.")
    waiting: int = Field(description="Rolls that have ended or changed, and are yet to be counted.")


type _Spelling = Callable[[str], str]


def _group(name: str, rolls: Sequence[TalliedRoll], spelling: _Spelling) -> QualityGroup:
    tallies, classes = [roll.tally for roll in rolls], Counter[str]()
    for tally in tallies:
        for kind, count in tally.classes.items():
            classes[spelling(kind)] += count
    area_m2, points = sum(tally.area_m2 for tally in tallies), sum(tally.points for tally in tallies)
    return QualityGroup(
        name=name,
        rolls=len(rolls),
        area_m2=round(area_m2, 1),
        points=points,
        points_per_100_m2=round(100 * points / area_m2, 2) if rolls else 0,
        defects=classes.total(),
        classes=classes.most_common(MOST_CLASSES),
        across=[sum(lane) for lane in zip([0] * LANES, *(tally.lanes for tally in tallies), strict=True)],
    )


def _week(started: float) -> str:
    year, week, _ = date.fromtimestamp(started).isocalendar()
    return f"{year}-W{week:02}"


def _split(rolls: Iterable[TalliedRoll], by: By) -> dict[str, list[TalliedRoll]]:
    """Looms and shifts are typed, so names that differ in case alone are one, spelled as it was first."""
    spellings: dict[str, str] = {}
    groups = defaultdict(list)
    for roll in rolls:
        name = _week(roll.started) if by == "week" else getattr(roll, by)
        groups[name if by == "style" else spellings.setdefault(name.casefold(), name)].append(roll)
    return groups


def _groups(rolls: Sequence[TalliedRoll], by: By, spelling: _Spelling) -> list[QualityGroup]:
    """Worst first, and the nameless last."""
    groups = (_group(name, own, spelling) for name, own in _split(rolls, by).items())
    return sorted(groups, key=lambda group: (not group.name, -group.points_per_100_m2, group.name))


def _sums(rolls: Sequence[TalliedRoll]) -> tuple[int, float, int]:
    return len(rolls), sum(roll.tally.area_m2 for roll in rolls), sum(roll.tally.points for roll in rolls)


def _against_others(rolls: Sequence[TalliedRoll]) -> dict[str, float]:
    found, expected = Counter[str](), defaultdict[str, float](float)
    for of_style in _split((roll for roll in rolls if roll.loom), "style").values():
        count, area, points = _sums(of_style)
        for loom, own in _split(of_style, "loom").items():
            own_count, own_area, own_points = _sums(own)
            if own_count < count:
                found[loom.casefold()] += own_points
                expected[loom.casefold()] += (points - own_points) * own_area / (area - own_area)
    return {loom: round(found[loom] / points, 2) for loom, points in expected.items() if points}


def _looms(
    groups: list[QualityGroup], rolls: Sequence[TalliedRoll], history: Sequence[TalliedRoll]
) -> list[QualityGroup]:
    recent_from = rolls[-1].started - WEEK_S if rolls else 0
    trends = find_trends(
        Woven(roll.loom.casefold(), roll.style, roll.started > recent_from, roll.tally.area_m2, roll.tally.points)
        for roll in history
        if roll.loom and roll.started > recent_from - EARLIER_WEEKS * WEEK_S
    )
    against = _against_others(rolls)
    looms = [
        group.model_copy(update={"trend": trends.get(key := group.name.casefold()), "against_others": against.get(key)})
        for group in groups
    ]
    return sorted(looms, key=lambda loom: not (loom.trend and loom.trend.worse))


def _source(seen: Sequence[tuple[TalliedRoll, RepeatTally]], rollers: Sequence[Roller]) -> RepeatSource:
    seen = sorted(seen, key=lambda each: -each[0].started)
    defects, rolls = sum(repeat.defects for _, repeat in seen), {roll.id: roll for roll, _ in seen}
    period_mm = sum(repeat.period_mm * repeat.defects for _, repeat in seen) / defects
    return RepeatSource(
        rollers=sorted(rollers, key=lambda roller: (abs(roller.circumference_mm - period_mm), roller.name)),
        period_mm=round(period_mm, 1),
        defects=defects,
        rolls=len(rolls),
        looms=sorted(filter(None, _split(rolls.values(), "loom"))),
        latest=[(roll.id, roll.number) for roll in rolls.values()][:MOST_NAMED],
        last_seen=seen[0][0].started,
        from_left_edge_mm=seen[0][1].from_left_edge_mm,
    )


def _repeat_sources(rolls: Iterable[TalliedRoll], table: RollerTable) -> list[RepeatSource]:
    groups: dict[tuple[frozenset[Roller], float], list[tuple[TalliedRoll, RepeatTally]]] = defaultdict(list)
    seen, shortest_mm = [(roll, repeat) for roll in rolls for repeat in roll.tally.repeats], 0.0
    for roll, repeat in sorted(seen, key=lambda each: each[1].period_mm):
        rollers = frozenset(table.matching(repeat.period_mm, roll.loom))
        if not rollers and repeat.period_mm > SAME_PERIOD * shortest_mm:
            shortest_mm = repeat.period_mm
        groups[rollers, 0 if rollers else shortest_mm].append((roll, repeat))
    largest = sorted(groups.items(), key=lambda group: -sum(repeat.defects for _, repeat in group[1]))
    return [_source(own, [*rollers]) for (rollers, _), own in largest[:MOST_SOURCES]]


def report_quality(store: Store, scope: Scope) -> QualityReport:
    """A loom's trend looks further back than `since`, if it must."""
    reach = scope.since and scope.since - (EARLIER_WEEKS + 1) * WEEK_S
    with store.transaction(write=False):
        history, waiting = tallied_rolls(store, replace(scope, since=reach)), count_behind(store)
        spelling, table = cache(ClassList(store.db).spelling), load_rollers(store)
    rolls = [roll for roll in history if roll.started >= (scope.since or 0)]
    return QualityReport(
        total=_group("", rolls, spelling),
        loom=_looms(_groups(rolls, "loom", spelling), rolls, history),
        style=_groups(rolls, "style", spelling),
        shift=_groups(rolls, "shift", spelling),
        week=sorted(_groups(rolls, "week", spelling), key=lambda week: week.name, reverse=True),
        repeats=_repeat_sources(rolls, table),
        waiting=waiting,
    )
