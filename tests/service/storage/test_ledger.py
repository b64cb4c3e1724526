import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weftscan.drivers.source import Scale
from weftscan.service.grading.coverage import measure
from weftscan.service.grading.roll import Roll, Stretch, StyleFacts
from weftscan.service.model import Box, Gap
from weftscan.service.reports.build import report_roll
from weftscan.service.reports.schema import RollReport
from weftscan.service.reports.terminal import roll_text
from weftscan.service.storage.ledger import Ledger
from weftscan.service.storage.width_log import settle


def record(loom, progress, style=None):
    ledger = Ledger(style or loom.style, "as given")
    for step in progress:
        ledger.add(step)
    return json.loads(report_roll(ledger.roll()).to_json())


def clean(loom, line=0, end_line=20_000):
    return [loom.band(start) for start in range(line, end_line, 250)]


def test_positions_count_from_the_first_line_in_oblong_pixels(loom):
    first = 2**31
    defect = replace(loom.defect(1, first + 1000, x=100, width=20, lines=40), file="a.png")
    style = replace(loom.style, scale=Scale(0.2, 0.3))
    roll = record(loom, [*clean(loom, first, first + 2000), loom.band(first + 2000, defect, lines=0)], style)
    assert (roll["length_m"], roll["inspected_m"], roll["width_mm"]) == (0.6, 0.6, 300)
    expected = {"position_m": 0.3, "across_mm": 22, "length_mm": 12, "width_mm": 4, "box_px": [100, 1000, 20, 40]}
    assert roll["defects"][0].items() >= (expected | {"peak_px": [101, 1001], "file": "a.png"}).items()


def test_a_growing_defect_is_one_entry_and_an_absorbed_one_is_gone(loom):
    steps = [
        loom.band(0, loom.defect(1, 200, growing=True), loom.defect(2, 220, x=720, growing=True)),
        loom.band(250, loom.defect(1, 200, width=30, lines=200), absorbed=(2,)),
    ]
    assert [defect["box_px"] for defect in record(loom, steps)["defects"]] == [[700, 200, 30, 200]]


def test_gaps_merge_by_cause_and_overlapping_ones_count_once(loom):
    steps = clean(loom)
    for index in (4, 5):
        gaps = Gap(Box(0, index * 250, 600, 250), "lost"), Gap(Box(500, index * 250, 600, 250), "dark")
        steps[index] = loom.band(index * 250, gaps=gaps)
    roll = record(loom, steps)
    assert [(gap["start_m"], gap["end_m"], gap["cause"]) for gap in roll["gaps"]] == [
        (1, 1.5, "lost"),
        (1, 1.5, "dark"),
    ]
    assert roll["inspected_m"] == 19.5
    assert roll["grade"]["verdict"] == "incomplete"
    assert roll["grade"]["reasons"][0].startswith("1.83%")


@pytest.mark.parametrize(
    ("lines", "known", "verdict"), [(20, True, "pass"), (21, True, "incomplete"), (0, False, "incomplete")]
)
def test_the_allowance_for_gaps(loom, lines, known, verdict):
    steps = clean(loom)
    steps[3] = loom.band(750, gaps=[Gap(Box(0, 750, 1600, lines), "lost", known)])
    assert record(loom, steps)["grade"]["verdict"] == verdict


def test_skipped_lines_are_a_gap(loom):
    roll = record(loom, [*clean(loom, 0, 1000), *clean(loom, 2000, 3000)])
    assert (roll["length_m"], roll["inspected_m"], roll["gaps"][0]["cause"]) == (3, 2, "lines missing")


def test_no_cloth_is_neither_a_gap_nor_clean_cloth(loom):
    roll = record(
        loom,
        [
            loom.band(0, lines=10_000, edges=None),
            *clean(loom, 10_000),
            loom.band(20_000, loom.defect(1, 15_000), lines=0),
        ],
    )
    assert (roll["no_cloth_m"], roll["inspected_m"], roll["gaps"]) == (10, 10, [])
    assert (roll["grade"]["points_per_100"], roll["grade"]["verdict"]) == (6.67, "pass")


def test_rolls_that_cannot_pass_say_why(loom):
    rolls = {
        "no cloth was seen": record(loom, [loom.band(0, edges=None)]),
        "too little cloth to grade": record(loom, clean(loom, 0, 500)),
        "passes no roll": record(loom, clean(loom), replace(loom.style, can_pass=False)),
    }
    for reason, roll in rolls.items():
        assert roll["grade"]["verdict"] == "incomplete"
        assert reason in roll_text(RollReport(**roll))


def test_the_text_keeps_the_strongest_and_spells_out_control_characters(loom):
    defects = [loom.defect(number, number * 100, score=number, name=f"c{number}\x1b") for number in range(1, 6)]
    text = roll_text(RollReport(**record(loom, [loom.band(0, *defects, lines=1000)])), most=2)
    assert "c5\\x1b" in text and "c3" not in text and "and 3 fainter" in text


@given(st.lists(st.builds(Box, st.integers(0, 20), st.integers(0, 40), st.integers(1, 20), st.integers(0, 20))))
def test_gap_area_equals_painting_the_gaps(boxes):
    painted = np.zeros((50, 40), bool)
    for box in boxes:
        painted[box.line : box.end_line, box.x : box.end_x] = True
    style = StyleFacts("", 1, Scale(1000, 1000))
    cloth = measure(Roll(style, 50, (Stretch(0, 50, "cloth", 0, 40),), tuple(Gap(box, "") for box in boxes), ()))
    assert (cloth.gap_m2, cloth.gap_m) == (painted.sum(), painted.any(axis=1).sum())


def test_bare_background_between_cloth_is_neither_a_gap_nor_inspected(loom):
    roll = record(loom, [*clean(loom, 0, 1000), loom.band(1000, edges=None), *clean(loom, 1250, 3000)])
    assert (roll["gaps"], roll["no_cloth_m"], roll["inspected_m"]) == ([], 0.25, 2.75)


def test_what_an_older_record_calls_no_cloth_is_a_gap_between_cloth_but_not_at_an_end():
    kinds = ["no cloth", "cloth", "no cloth", "cloth", "no cloth"]
    stretches, gaps = settle([Stretch(100 * n, 100, kind) for n, kind in enumerate(kinds)], [], 1600)
    assert [stretch.kind for stretch in stretches] == ["no cloth", "cloth", "unseen", "cloth", "no cloth"]
    assert gaps == (Gap(Box(0, 200, 1600, 100), "cloth not found"),)
