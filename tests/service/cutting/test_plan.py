import math
import os
import random
from dataclasses import replace
from functools import cache

import pytest

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.cutting import search
from weftscan.service.cutting.listed import listed_roll
from weftscan.service.cutting.plan import Planner
from weftscan.service.cutting.screen import Screen
from weftscan.service.cutting.settings import CutSettings
from weftscan.service.grading.coverage import Cloth, Width
from weftscan.service.grading.grade import grade
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.roll import Closure, Entry, Roll, Stretch, StyleFacts
from weftscan.service.grading.rules import IMPERIAL, METRIC, UNITS, Rules
from weftscan.service.model import Box, Gap, Metre

SEEDS = int(os.environ.get("WEFTSCAN_CUT_SEEDS", 20))  # raise it after a change to the rules or the screen


def plan_of(marks, length=200, rules=METRIC, **settings):
    """Each piece as its parts in m or yd, and its quality."""
    unit_m = UNITS[rules.units].length_m
    roll = listed_roll(marks, length * unit_m, 1500, rules)
    plan = Planner(roll, CutSettings(**{"least": 30, "most": 80} | settings)).best()
    assert plan.exact
    return [
        (*(round(roll.metres(line) / unit_m, 6) for part in piece.parts for line in part), piece.quality)
        for piece in plan.pieces
    ]


def hole(position):
    return Mark(position, 10, 10, "hole")


def test_clean_cloth_is_cut_as_seldom_as_it_can_be_and_a_greedy_cut_would_leave_a_remnant():
    assert plan_of([], 160) == [(0, 80, "first"), (80, 160, "first")]
    assert plan_of([], 100) == [(0, 70, "first"), (70, 100, "first")]
    assert plan_of([], 80.05) == [(0, 50, "first"), (50, 80.05, "first")]
    assert plan_of([], 20) == [(0, 20, "waste")]


def test_holes_seams_and_running_defects_are_cut_out_with_the_cloth_that_is_too_short_between_them():
    marks = [hole(40.03), hole(50.55), Mark(100, 2000, 3, "warp line"), Mark(150, 20, 1500, "Seam")]
    assert plan_of(marks) == [
        *((0, 40, "first"), (40, 50.6, "waste"), (50.6, 100, "first"), (100, 102, "waste")),
        *((102, 150, "first"), (150, 150.1, "waste"), (150.1, 200, "first")),
    ]
    assert plan_of([hole(40.03)], 100, margin=0.5)[1] == (39.5, 40.6, "waste")
    assert plan_of([hole(40.03)], 80, cut_out=()) == [(0, 80, "first")]
    assert plan_of([Mark(40, 50, 50, "Oil")], 80, cut_out=("oil",))[1] == (40, 40.1, "waste")


def test_a_splice_saves_parts_that_are_too_short_alone():
    marks = [hole(20), hole(22)]
    assert plan_of(marks, 45) == [(0, 45, "waste")]
    assert plan_of(marks, 45, splices=1) == [(0, 20, 22.1, 45, "first")]
    assert plan_of(marks, 45, splices=1, rules=replace(METRIC, most_seams=0)) == [(0, 45, "waste")]


def test_bad_cloth_is_left_over_as_second_quality_or_in_one_length():
    marks = [Mark(position + 0.5, 300, 5, "stain") for position in range(170)]
    assert plan_of(marks, 170) == [(0, 56.7, "second"), (56.7, 113.4, "second"), (113.4, 170, "second")]
    assert plan_of(marks, 170, least=80) == [(0, 80, "second"), (80, 160, "second"), (160, 170, "waste")]
    assert plan_of(marks, 170, seconds=False) == [(0, 170, "second")]
    assert {piece[-1] for piece in plan_of(marks, 170, replace(METRIC, second={"limit": 40}))} == {"waste"}


def random_rules(chance):
    limit = chance.choice([20, 40, 60, 90])
    if chance.random() < 0.25:
        classes = {"spot": "minor", "knot": "ignore"}
        return Rules("own", "major-minor", limit=limit / 4, minor_limit=limit / 3, classes=classes, major_over=200)
    return replace(
        chance.choice([METRIC, IMPERIAL]),
        limit=limit,
        linear_limit=chance.choice([None, None, 50]),
        longest_running=chance.choice([None, 0.5, 2, 5]),
        seam_points=chance.choice([0, 4]),
        most_seams=chance.choice([None, 1]),
        shortest_piece=chance.choice([None, 3]),
        shortest_end_piece=chance.choice([None, 2]),
    )


def random_marks(chance, length_m):
    clusters = [chance.uniform(0, length_m) for _ in range(6)]
    marks = []
    for _ in range(chance.randint(0, 16)):
        position = round(min(abs(chance.gauss(chance.choice(clusters), 0.6)), length_m - 0.01), chance.choice([1, 3]))
        name = chance.choices(["spot", "stain", "knot", "hole", "seam", "line"], [6, 6, 2, 1.5, 1, 1])[0]
        sizes = {"line": [1500, 3300, 6000], "seam": [0, 30], "hole": [0, 10, 40]}.get(name, [5, 100, 200, 400, 900])
        marks.append(Mark(min(position, length_m - 0.01), chance.choice(sizes), 5, name))
    return marks


def best_of_all(places, piece_worth):
    """Tries every way to cut at the places. Gives the first-quality length, and the cuts as a negative number."""

    @cache
    def rest(start):
        if start == places[-1]:
            return 0, 1
        ways = [(piece_worth(start, end), rest(end)) for end in places if end > start]
        return max((round(length + after[0], 4), after[1] - cuts) for (length, cuts), after in ways)

    return rest(places[0])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_plan_equals_an_exhaustive_search_that_knows_only_grade(seed):
    chance = random.Random(seed)
    rules, length, step = random_rules(chance), chance.choice([12, 15.3, 18]), chance.choice([0.5, 0.25])
    least, unit_m = chance.choice([2, 3, 4]), UNITS[rules.units].length_m
    most, marks = least + chance.choice([0, 1, 3]), random_marks(chance, length * unit_m)

    @cache
    def is_first(start, end):
        from_m, length_m = start * unit_m, (end - start) * unit_m
        inside = [
            mark._replace(position_m=max(mark.position_m - from_m, 0))
            for mark in marks
            if mark.position_m - from_m < length_m - 1e-9
            and mark.position_m + max(mark.length_mm / 1000, 2e-9) > from_m + 1e-9
        ]
        if any(mark.name in ("hole", "seam", "line") for mark in inside):
            return False
        return grade(inside, Cloth(length_m, 1500, widths=(Width(0, length_m, 1500),)), rules).verdict == "pass"

    def worth(start, end):
        return (end - start) * (least <= round(end - start, 6) <= most and is_first(start, end)), 1

    pieces = plan_of(marks, length, rules, least=least, most=most, step=step, seconds=False)
    firsts = [(start, end) for start, end, quality in pieces if quality == "first"]
    places = [index * step for index in range(math.ceil(length / step))] + [length]
    assert (round(sum(end - start for start, end in firsts), 4), 1 - len(pieces)) == best_of_all(places, worth)
    assert all(is_first(*piece) for piece in firsts)


def random_metres(chance, count):
    shade, bow, metres = 1.0, 0.0, []
    for start in range(count):
        shade = chance.choices([shade, 1, 0.9, 0.82, 0.75], [25, 3, 1, 1, 1])[0]
        bow = chance.choices([bow, 0, 3, None], [4, 4, 1, 1])[0]
        metres.append(Metre(start, shade=(shade,) * 3, shade_graded=chance.random() < 0.95, bow_percent=bow))
    return tuple(metres)


def random_roll(chance):
    """As a line stores one: with bare ends, wandering and narrow edges, gaps, and reviews. A line is a millimetre."""
    rules = replace(random_rules(chance), edge_margin=chance.choice([0, 20]), gap_allowance_percent=2)
    rules = replace(rules, units="metric", least_width=chance.choice([None, 1450]))
    head, lines = chance.choice([0, 300]), chance.choice([14_000, 17_130])
    stretches = [Stretch(0, head, "background")] * bool(head)
    for line in range(head, lines, 900):
        right, selvedge = chance.choices([1550, 1560, 1400], [9, 9, 1])[0], chance.choices([10, 0], [5, 1])[0]
        stretches.append(Stretch(line, min(900, lines - line), "cloth", 50, right, 10, selvedge))
    entries = []
    for number, mark in enumerate(sorted(random_marks(chance, lines / 1000)), 1):
        line = int(mark.position_m * 1000)
        box = Box(chance.choices([700, 55], [5, 1])[0], line, 5, min(mark.length_mm, lines - line))
        review = chance.choices([None, "dismissed"], [9, 1])[0]
        entries.append(Entry(number, box, box.x, line, 2, (), mark.name, (50, 1550), review=review))
    gaps = [
        Gap(Box(0, line, 800, chance.choice([30, 300])), "blurred", chance.random() < 0.8)
        for line in sorted(chance.sample(range(head, lines - 300), chance.randint(0, 2)))
    ]
    closures = {gap: Closure(chance.choice(["cut out", "inspected by hand"]), "", 0) for gap in gaps[1:]}
    measured = random_metres(chance, lines // 1000) if chance.random() < 0.5 else ()
    rules = replace(rules, bow_percent=2, shade_along_percent=16, shade_off_style_percent=20)
    style = StyleFacts("twill", 1, Scale(1, 1), width_mm=1500)
    return Roll(
        style, lines, tuple(stretches), tuple(gaps), tuple(entries), rules, measured=measured, closures=closures
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_with_splices_and_every_rule_the_plan_equals_judging_every_piece(seed):
    chance = random.Random(seed)
    roll, least = random_roll(chance), chance.choice([3, 5, 7])
    cut_out = tuple(word for word in ("holes", "running", "seams", "gaps") if chance.random() < 0.6)
    splices, most = chance.randint(0, 2), least + chance.choice([0, 2, 5])
    planner = Planner(roll, CutSettings(least, most, splices, 2, cut_out, step=0.5, seconds=False))
    grid = planner._grid

    def worth(start, end):
        if not (grid.can_start[start] and grid.can_end[end]):
            return 0, 1
        parts = grid.parts_between(start, end)
        if (lines := sum(stop - line for line, stop in parts)) > most * 1000 + 9:
            return 0, 1
        return (lines, 2 * len(parts) - 1) if planner.judge(parts).quality == "first" else (0, 1)

    plan = planner.best()
    first = sum(piece.lines for piece in plan.pieces if piece.quality == "first")
    cuts = sum(2 * len(piece.parts) - 1 for piece in plan.pieces) - 1
    assert plan.exact
    assert (first, -cuts) == best_of_all(range(len(grid.lines)), worth)
    ends = [line for piece in plan.pieces for line in (piece.parts[0][0], piece.parts[-1][1])]
    assert [0, *ends[1::2]] == [*ends[::2], roll.lines]


def test_a_rule_that_the_screen_does_not_know_is_still_kept(monkeypatch):
    marks = [Mark(position, 300, 5, "stain") for position in range(8, 12)]
    settings = {"least": 4, "most": 8, "step": 1.0, "seconds": False}
    expected = plan_of(marks, 24, **settings)
    monkeypatch.setattr(Screen, "_excesses", lambda _: ())
    assert plan_of(marks, 24, **settings) == expected

    monkeypatch.setattr(search, "EXACT_PLACES", 0)
    roll = listed_roll(marks, 24, 1500, METRIC)
    plan = Planner(roll, CutSettings(4, 8, seconds=False)).best()
    firsts = [piece for piece in plan.pieces if piece.quality == "first"]
    assert not plan.exact
    assert firsts and all(piece.grade.verdict == "pass" for piece in firsts)


def test_a_persons_cuts_are_judged_and_senseless_ones_refused():
    planner = Planner(listed_roll([hole(20)], 150, 1500, METRIC), CutSettings(30, 80, splices=1))
    judged = planner.given([19.9, 20.2, 60, 145], [19.9]).pieces
    assert [(piece.quality, piece.reasons, len(piece.parts)) for piece in judged] == [
        ("first", (), 2),
        ("second", ("longer than 80 m",), 1),
        ("waste", ("shorter than 30 m",), 1),
    ]
    assert planner.given([70]).pieces[0].reasons == ("to cut out: hole",)
    for cuts, splices in [
        ([50, 40], []),
        ([150], []),
        ([math.nan], []),
        ([40, 50], [50]),
        ([40, 50, 60], [40, 50]),
        ([40, 50], [45]),
    ]:
        with pytest.raises(InputError):
            planner.given(cuts, splices)


@pytest.mark.parametrize(
    "settings",
    [{"least": 90}, {"least": math.nan}, {"most": math.inf}, {"step": 0.3}, {"least": 30.02, "most": 30.08}],
)
def test_settings_that_allow_no_piece_are_refused(settings):
    with pytest.raises(InputError):
        CutSettings(**{"least": 30, "most": 80} | settings)


def test_cloth_of_two_shades_is_cut_where_they_meet():
    shades = (Metre(start, shade=(0.9 if start < 130 else 1.1,) * 3, shade_graded=True) for start in range(200))
    roll = replace(listed_roll([], 200, 1500, METRIC), measured=tuple(shades))
    plan = Planner(roll, CutSettings(30, 80)).best()
    assert plan.exact and [piece.quality for piece in plan.pieces] == ["first"] * 3
    assert roll.metres(plan.pieces[2].parts[0][0]) == pytest.approx(130, abs=1.001)
