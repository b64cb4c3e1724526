from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weftscan.errors import InputError
from weftscan.service.grading.coverage import Cloth
from weftscan.service.grading.grade import grade
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.rules import IMPERIAL, METRIC, load_rules, rule_names

CLOTH = Cloth(100, 1500)


def points(*marks, rules=METRIC):
    return grade(marks, CLOTH, rules).points


def inches(yards, length, width=0.1, name="slub"):
    return Mark(yards * 0.9144, length * 25.4, width * 25.4, name)


@pytest.mark.parametrize(("mm", "score"), [(0, 1), (75, 1), (75.01, 2), (150, 2), (150.01, 3), (230, 3), (230.01, 4)])
def test_metric_bands_go_by_the_longer_side(mm, score):
    assert points(Mark(5, mm, 0, "slub")) == points(Mark(5, 0, mm, "slub")) == score


@pytest.mark.parametrize(("size", "score"), [(3, 1), (3.001, 2), (6, 2), (6.001, 3), (9, 3), (9.001, 4)])
def test_imperial_bands_are_their_own(size, score):
    assert points(inches(5, size), rules=IMPERIAL) == score


def test_holes():
    assert [points(Mark(1, size, 2, "Hole")) for size in (1, 25, 25.1)] == [2, 2, 4]
    assert [points(inches(1, size, name="small hole"), rules=IMPERIAL) for size in (1, 1.01)] == [2, 4]
    assert points(Mark(1, 1, 1, "hole"), rules=replace(METRIC, every_hole_four=True)) == 4
    assert points(Mark(1, 1, 1, "whole pick")) == 1


def test_the_cap_is_for_each_linear_unit_and_a_short_defect_goes_where_it_starts():
    assert points(*[Mark(7.5, 200, 1, "slub")] * 3) == 4
    assert points(Mark(7.9, 300, 1, "slub"), Mark(8, 300, 1, "slub")) == 8
    assert points(Mark(7.9, 300, 1, "slub"), Mark(7, 300, 1, "slub")) == 4
    assert points(Mark(99.5, 300, 1, "slub"), Mark(100, 300, 1, "slub")) == 4
    assert points(*(inches(yard, 10) for yard in range(100)), rules=IMPERIAL) == 400


def test_a_running_defect_takes_four_in_each_unit_it_touches():
    assert points(Mark(10, 3000, 1, "warp line")) == 12
    assert points(Mark(10.5, 3000, 1, "warp line"), Mark(11, 5, 5, "hole"), Mark(12, 3000, 1, "warp line")) == 20
    assert points(inches(10, 108), rules=IMPERIAL) == 12
    assert points(Mark(98, 1e12, 1, "warp line")) == 8
    assert points(Mark(10.5, 2, 1500, "weft line")) == 4


def test_a_long_run_can_fail_a_roll_by_itself():
    strict = replace(METRIC, longest_running=5)
    assert [grade([Mark(1, mm, 1, "end")], CLOTH, strict).verdict for mm in (5000, 5001)] == ["pass", "fail"]


def test_seams_score_nothing_and_the_limit_itself_passes():
    marks = [Mark(metre, 300, 1, "slub") for metre in range(9)] + [Mark(50, 15, 1500, "Seam")]
    assert (grade(marks, CLOTH, METRIC).points_per_100, grade(marks, CLOTH, METRIC).verdict) == (24, "pass")
    assert grade([*marks, Mark(60, 1, 1, "spot")], CLOTH, METRIC).verdict == "fail"


MARKS = st.builds(Mark, st.floats(0, 100), st.floats(0, 5000), st.floats(0, 1500), st.sampled_from(["hole", "spot"]))


@given(st.lists(MARKS), MARKS, st.floats(0, 149))
def test_neither_a_defect_nor_a_gap_improves_a_grade(marks, extra, gap_m2):
    before = grade(marks, CLOTH, METRIC)
    assert before == grade(marks[::-1], CLOTH, METRIC)
    assert before.points <= grade([*marks, extra], CLOTH, METRIC).points <= 400
    blind = grade(marks, replace(CLOTH, gap_m2=gap_m2), METRIC)
    assert blind.points_per_100 >= before.points_per_100
    assert blind.verdict != "pass" or before.verdict == "pass"


def rule_set(data, text):
    (data / "rules").mkdir(exist_ok=True)
    (data / "rules" / "buyer.toml").write_text(text, "utf-8-sig")
    return load_rules("buyer", data)


def test_major_minor_goes_by_the_mills_own_table(tmp_path):
    text = 'scheme = "major-minor"\nlimit = 1.5\nminor_limit = 1\nmajor_over = 50\n'
    text += '[classes]\nPilling = "minor"\nshading = "ignore"'
    rules = rule_set(tmp_path, text)
    marks = [Mark(1, 5, 5, "pilling"), Mark(1, 51, 5, "pilling"), Mark(1, 5, 5, "shading"), Mark(1, 1, 1, "other")]
    result = grade(marks, CLOTH, rules)
    assert (result.points, result.minors, result.verdict) == (2, 1, "pass")
    assert "minor defects" in grade([*marks, marks[0]], CLOTH, rules).reasons[0]
    assert rule_names(tmp_path) == ["four-point-metric", "four-point-imperial", "buyer"]


@pytest.mark.parametrize(
    "text", ["", "limit = -1", "limit = nan", "limit = 1\nlimt = 2", "limit =", 'scheme = "major-minor"\nlimit = 1']
)
def test_a_faulty_rule_set_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"buyer\.toml"):
        rule_set(tmp_path, text)
