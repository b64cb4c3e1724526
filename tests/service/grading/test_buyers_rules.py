from dataclasses import replace

import pytest

from weftscan.errors import InputError
from weftscan.service.grading.coverage import Cloth, Width
from weftscan.service.grading.grade import grade
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.rules import IMPERIAL, METRIC, Rules, load_rules

CLOTH = Cloth(100, 1500)


def graded(*marks, cloth=CLOTH, **rules):
    return grade(marks, cloth, replace(METRIC, **rules))


def seams(*middles_m):
    return [Mark(middle - 0.01, 20, 1500, "seam") for middle in middles_m]


def slubs(count):
    return [Mark(metre, 10, 10, "slub") for metre in range(count)]


@pytest.mark.parametrize(("rules", "unit_mm"), [(METRIC, 1000), (IMPERIAL, 914.4)])
def test_the_built_in_rules_refuse_a_long_defect_and_a_short_piece(rules, unit_mm):
    runs = [grade([Mark(10, length * unit_mm, 3, "hole")], CLOTH, rules).verdict for length in (5, 5.01)]
    pieces = [grade(seams(1, 1 + length * unit_mm / 1000), CLOTH, rules).verdict for length in (15, 14.99)]
    assert runs == pieces == ["pass", "fail"]


def test_seams_are_counted_scored_and_kept_from_the_ends():
    assert graded(*seams(*range(2, 100, 2))).verdict == "fail"
    assert (graded(*seams(30, 60)).points, graded(*seams(30, 60), seam_points=4).points) == (0, 8)
    assert graded(*seams(30, 60), most_seams=1).reasons == ("2 seams is over the limit of 1",)
    assert graded(*seams(0.05, 30, 30.05, 99.95), most_seams=1).verdict == "pass"
    assert [graded(*seams(at), shortest_end_piece=10).verdict for at in (9, 10, 90, 91)] == [
        "fail",
        "pass",
        "pass",
        "fail",
    ]


def test_each_metre_under_the_least_width_takes_four_points():
    cloth = replace(CLOTH, widths=(Width(0, 10.5, 1450), Width(10.5, 12.5, 1449), Width(12.5, 100, 1500)))
    assert graded(Mark(11, 10, 10, "slub"), cloth=cloth, least_width=1450).points == 12
    unseen = replace(CLOTH, widths=(Width(0, 100, 1400, in_view=False),))
    assert [graded(cloth=unseen, least_width=mm).verdict for mm in (1400, 1450)] == ["pass", "incomplete"]


def test_only_what_lies_wholly_in_the_margin_is_disregarded():
    assert [graded(Mark(1, 10, 10, "slub", reach), edge_margin=25).points for reach in (25, 26)] == [0, 1]
    assert graded(Mark(1, 10, 10, "slub"), edge_margin=25).points == 1


def test_a_limit_by_length_holds_beside_the_one_by_area():
    assert graded(*slubs(21), linear_limit=20).reasons == ("21.00 points per 100 linear m is over the limit of 20",)
    assert graded(*slubs(40), limit=None, linear_limit=40).verdict == "pass"
    assert graded(*slubs(40), linear_limit=40).verdict == "fail"


def test_first_second_and_below():
    grades = [graded(*slubs(count), second={"limit": 40}) for count in (36, 37, 60, 61)]
    assert [each.quality for each in grades] == ["first", "second", "second", "reject"]
    assert [each.verdict for each in grades] == ["pass", "fail", "fail", "fail"]


def test_rules_stored_before_a_rule_existed_do_not_gain_it():
    old = Rules.from_stored({"name": METRIC.name, "limit": 24, "longest_running": None, "holes": ["hole"]})
    assert grade([Mark(10, 8000, 3, "hole"), *seams(30, 32)], CLOTH, old).verdict == "pass"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seam_points = 5", "at most 4"),
        ("least_width = -1", "least_width"),
        ("units = 'imperial'", "does not go with"),
        ("[second]\nlimmit = 40", "limmit"),
    ],
)
def test_a_file_builds_on_a_built_in_set_or_is_refused(tmp_path, text, cause):
    (path := tmp_path / "rules/buyer.toml").parent.mkdir()
    path.write_text("based_on = 'four-point-metric'\nlimit = 33\n")
    assert load_rules("buyer", tmp_path) == replace(METRIC, name="buyer", limit=33)
    path.write_text(path.read_text() + text)
    with pytest.raises(InputError, match=cause):
        load_rules("buyer", tmp_path)


@pytest.mark.parametrize("line", ["most_seams = 2", "limit = 10", "shortest_piece = 20"])
def test_a_rule_that_slipped_under_second_is_refused(tmp_path, line):
    (path := tmp_path / "rules/buyer.toml").parent.mkdir()
    path.write_text(f"based_on = 'four-point-metric'\n[second]\nlongest_running = 9\n{line}")
    with pytest.raises(InputError, match=f"`{line.split()[0]}` under .second. is stricter"):
        load_rules("buyer", tmp_path)


def test_the_detectors_holes_stay_holes_under_the_mills_own_words(tmp_path):
    (path := tmp_path / "rules/buyer.toml").parent.mkdir()
    path.write_text("limit = 24\nholes = ['Loch']")
    marks = [Mark(1, 30, 30, "hole"), Mark(5, 30, 30, "Loch")]
    assert grade(marks, Cloth(100, 1500), load_rules("buyer", tmp_path)).points == 8
