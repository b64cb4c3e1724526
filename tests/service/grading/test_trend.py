from benchmarks.quality import marked_share
from weftscan.service.grading.trend import Trend, Woven, find_trends


def rolls(style, recent, *points):
    return [Woven("1", style, recent, 1000, each) for each in points]


def test_a_loom_is_compared_with_itself_on_the_same_style():
    earlier = rolls("plain", False, 50, 55, 45) + rolls("satin", False, 200, 190, 210)
    assert find_trends(earlier + rolls("satin", True, 195, 205)) == {"1": Trend(20, 20, False)}
    assert find_trends(earlier + rolls("plain", True, 95, 105)) == {"1": Trend(10, 5, True)}
    assert find_trends(earlier + rolls("velvet", True, 500, 500)) == {}


def test_one_bad_roll_or_a_few_points_mark_no_loom():
    assert not find_trends(rolls("plain", False, 50, 55, 45) + rolls("plain", True, 50, 400, 50))["1"].worse
    assert not find_trends(rolls("plain", False, 0, 1, 0) + rolls("plain", True, 2, 3))["1"].worse
    assert find_trends(rolls("plain", False, 0, 0, 0) + rolls("plain", True, 20, 30))["1"].worse


def test_steady_looms_are_seldom_marked_and_a_threefold_rise_nearly_always():
    assert marked_share(1, mills=20) < 0.01
    assert marked_share(3, mills=20) >= 0.9
