import cv2
import numpy as np
import pytest

from tests import painted_cloth as cloth
from tests.painted_cloth import learnt, learnt_from, painted
from weftscan.drivers.source import Scale
from weftscan.service.teaching.patterned import advice

SCALE = Scale(0.14, 0.14)


@pytest.mark.parametrize(
    ("pattern", "kinds", "shifts"),
    [
        (cloth.stripes, ("repeat", "stripes"), [(130, 0)]),
        (cloth.weft_stripes, ("stripes", "repeat"), [(0, 130)]),
        (cloth.slanting_stripes, ("repeat", "stripes"), [(104, 52)]),
        (cloth.check, ("repeat", "repeat"), [(150, 0), (0, 210)]),
        (cloth.overcheck, ("repeat", "repeat"), [(150, 0), (0, 630)]),
        (cloth.half_drop, ("repeat", "repeat"), [(220, 180), (0, 360)]),
        (cloth.one_panel, ("none", "repeat"), [(0, 560)]),
    ],
)
def test_the_repeat_is_found(pattern, kinds, shifts):
    found = learnt(pattern).pattern
    assert found.kinds == kinds
    assert np.abs(found.shifts)[np.equal(kinds, "repeat")] == pytest.approx(np.array(shifts), abs=2)


@pytest.mark.system
def test_stripes_with_no_repeat_must_last():
    pixels = painted(cloth.irregular_stripes, 3328)
    assert learnt_from(pixels).pattern.kinds == ("none", "stripes")
    assert learnt_from(pixels[:1024]).pattern is None


def test_a_defect_in_one_repeat_is_not_learnt():
    pixels = painted(cloth.one_panel)
    pixels[700:800, 400:500] //= 3
    pattern = learnt_from(pixels).pattern
    greys = np.exp(pattern.darkest + pattern.tone_step * cv2.blur(pattern.tones, (8, 8)))
    assert greys.min() > 0.93 * 0.6 * 120


@pytest.mark.parametrize(
    "marks",
    [
        lambda x, y: np.where((abs(x - 300) < 6) | (abs(x - 700) < 6), 0.4, 1),
        lambda x, y: np.where(np.hypot(x - 400, y % 500 - 250) < 30, 0.5, 1),
        lambda x, y: np.where((x % 24 < 12) ^ (y % 30 < 15), 0.6, 1.2),
    ],
    ids=["running defects", "a repeating stain", "a small repeat"],
)
@pytest.mark.system
def test_what_is_no_large_repeat(marks):
    found = learnt_from(painted(marks, 3328))
    assert found.pattern is None
    assert not advice(found, SCALE)


def test_it_says_when_it_needs_more_cloth():
    pixels = painted(cloth.one_panel)
    assert "repeat was not found" in advice(learnt_from(pixels[:600]), SCALE)
    assert "0.4 m or more" in advice(learnt_from(pixels[:1200]), SCALE)
    assert not advice(learnt(cloth.one_panel), SCALE)
