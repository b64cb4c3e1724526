from types import SimpleNamespace

import numpy as np
import pytest

from weftscan.service.evaluation.entries import match, ranked
from weftscan.service.evaluation.summary import poisson_interval
from weftscan.service.evaluation.units import highest, rates, tally, tune, unit_of


def entry(x, line, score=1.0, box=(0, 0, 8, 8)):
    return SimpleNamespace(peak_px=[x, line], score=score, box_px=list(box))


def dashed_line():
    """One mark from x = 100 to 400, in two dashes."""
    mask = np.zeros((256, 800), np.uint8)
    mask[50, 100:220] = mask[50, 270:400] = 1
    return mask


@pytest.mark.parametrize(("away", "found", "false"), [(16, True, 0), (17, False, 0), (64, False, 0), (65, False, 1)])
def test_an_entry_is_on_the_mark_or_false_or_neither(away, found, false):
    outcome = match(dashed_line(), [entry(150, 50 + away)], [])
    assert (outcome.marks, outcome.found, outcome.false) == (1, found, false)


@pytest.mark.parametrize(("widths", "whole"), [([180], True), ([179], False), ([501], False), ([300, 300], False)])
def test_whole_takes_one_entry_of_about_the_true_length(widths, whole):
    outcome = match(dashed_line(), [entry(150, 50, box=(100, 46, width, 8)) for width in widths], [])
    assert outcome.long and outcome.whole == whole


def test_ranking_allows_one_image_in_ten_a_false_entry():
    clean = [match(np.zeros((9, 9), np.uint8), [], [entry(1, 1, score)]) for score in (5, 0.7, 0.6)]
    marked = [match(dashed_line(), [], [entry(150, 50, score)]) for score in (0.65, 0.7, 0.8, 2)]
    missed = match(dashed_line(), [], [])
    assert ranked([*clean, *marked, missed]) == 2
    assert ranked([*clean, *marked, *[missed] * 13]) == 4


@pytest.mark.parametrize(("count", "limits"), [(0, (0, 3.689)), (1, (0.0253, 5.572)), (10, (4.795, 18.390))])
def test_poisson_limits_are_those_of_the_tables(count, limits):
    assert poisson_interval(count) == pytest.approx(limits, abs=1e-3)


@pytest.mark.parametrize(
    ("repeat", "unit"), [((25.4, 17.6), (25, 18)), ((5.3, None), (16, 24)), ((89, 190), (89, 128))]
)
def test_a_unit_is_one_repeat_unless_that_is_tiny_or_missing(repeat, unit):
    assert unit_of(SimpleNamespace(repeat_px=repeat, sample=np.empty((1, 128, 256)))) == unit


def test_one_pixel_marks_a_unit_and_the_remainder_is_left_out():
    mask = np.zeros((45, 65), bool)
    mask[19, 30] = mask[44, 64] = True
    truth = highest(mask, (30, 20))
    assert truth.tolist() == [False, True, False, False]
    assert rates(tally(np.array([1, 1, 0, 0], bool), truth)) == {"success": 0.75, "recall": 1, "false": 0.3333}


def test_an_image_is_judged_at_the_setting_that_the_others_chose():
    right, wrong = [2, 0, 0, 8], [0, 2, 3, 5]
    assert tune([np.array([right, wrong]), np.array([wrong, right])]).counts.tolist() == [0, 4, 6, 10]


def test_a_mix_rich_in_defects_chooses_the_looser_setting():
    strict_and_loose = np.array([[5, 5, 0, 90], [9, 1, 20, 70]])
    assert (tune([strict_and_loose]).setting, tune([strict_and_loose], 5 / 8).setting) == (0, 1)
