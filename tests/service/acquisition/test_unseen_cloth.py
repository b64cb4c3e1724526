"""Cloth that was not seen, or is not there, never passes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.painted import LEFT, LINES, RIGHT, VIEW, blurred, cloth, px, taught
from weftscan.drivers.source import Surface
from weftscan.service.model import Box, Look
from weftscan.service.teaching.teach import teach

BLINDINGS = {
    "no light": lambda part: part * 0,
    "too little light": lambda part: part * 0.3,
    "saturated": lambda part: part * 0 + 255,
    "too much light": lambda part: part * 0.1 + 180,
    "blurred": blurred(2),
}


def of_format_1(style):
    return replace(style, look=Look(style.look.grey, style.look.detail))


@pytest.mark.parametrize("background", [25, 62, 230])
def test_good_cloth_passes_and_says_what_its_selvedges_hid(background):
    roll = cloth(background=background).report(taught(background))
    assert (roll.grade.verdict, roll.gaps, roll.defects, roll.notes) == ("pass", [], [], [])
    assert roll.width_mm == pytest.approx(258, abs=2.5) == taught(background).width_mm
    assert all(7 <= width <= 20 for width in roll.selvedges_mm)


@pytest.mark.system
@pytest.mark.parametrize("cause", BLINDINGS)
@pytest.mark.parametrize("box", [(0, 0, 500, LINES), (1500, 9000, 548, LINES), (800, 9000, 400, 7000)])
def test_a_blind_stretch_is_one_gap_with_its_cause_and_no_defect(cause, box):
    roll = cloth().changed(box, BLINDINGS[cause]).report(taught())
    assert ({gap.cause for gap in roll.gaps}, roll.defects, roll.grade.verdict) == ({cause}, [], "incomplete")
    unseen_m = min(box[3], LINES - box[1]) * 0.14e-3
    assert roll.length_m - roll.inspected_m == pytest.approx(unseen_m, abs=0.25)
    assert min(gap.start_m for gap in roll.gaps) <= box[1] * 0.14e-3 + 0.005


@pytest.mark.parametrize("fabric", ["plain", "glass", "box", "dot"])
def test_other_cloth_is_called_so(fabric):
    roll = cloth(fabric=fabric, lines=6000).report(taught())
    assert {gap.cause for gap in roll.gaps} == {"not the style"} and roll.inspected_m < 0.1


@pytest.mark.parametrize("grey", [5, 160, 255])
@pytest.mark.parametrize("mm", [6, 25, 60])
def test_a_sticker_is_one_defect_and_neither_hole_nor_gap(grey, mm):
    roll = cloth(lines=6000).changed((700, 3000, px(mm), px(mm)), lambda part: grey).report(taught())
    (defect,) = roll.defects
    assert not roll.gaps and defect.class_ != "hole"
    assert 0.9 * mm - 2 <= max(defect.length_mm, defect.width_mm) <= mm + 15


def test_narrow_cloth_takes_four_points_a_metre_and_is_no_entry():
    roll = cloth().cut(RIGHT - px(15), 0, 400, LINES).report(taught())
    assert (roll.grade.verdict, roll.grade.points, roll.defects, roll.gaps) == ("fail", 20, [], [])
    assert "narrower than the style's width" in roll.grade.reasons[-1]


@pytest.mark.parametrize("lines", [1, 3000, 15_000])
def test_an_edge_that_gives_way_is_a_hole(lines):
    torn = cloth().opened((RIGHT + 20, 9000), (1500, 9000 + lines), (1500, LINES), (VIEW, LINES), (VIEW, 9000))
    roll = torn.report(taught())
    assert [defect.class_ for defect in roll.defects] == ["hole"] and roll.grade.points >= 12 and not roll.gaps


def test_cloth_that_shifts_sideways_or_narrows_at_a_seam_has_no_hole():
    sewn = cloth(seam_m=(1.5,)).cut(RIGHT - px(12), px(1500), 400, LINES)
    assert [defect.class_ for defect in sewn.report(taught()).defects] == ["seam"]
    shifted = replace(cloth(), pixels=cloth().pixels.copy())
    shifted.pixels[9000:] = np.roll(shifted.pixels[9000:], 48, axis=1)
    assert all(defect.width_mm < 10 for defect in shifted.report(taught()).defects if defect.class_ == "hole")


@pytest.mark.parametrize("slant", [0, 100, -400, 1200])
@pytest.mark.parametrize("bare", [10, 700])
def test_a_slanting_head_and_tail_are_neither_gap_nor_defect(slant, bare):
    left, right, end = bare + max(slant, 0), bare + max(-slant, 0), 9000
    head = cloth(lines=end).opened((0, 0), (VIEW, 0), (VIEW, right), (0, left))
    roll = head.opened((0, end), (VIEW, end), (VIEW, end - left), (0, end - right)).report(taught())
    assert (roll.gaps, roll.defects, roll.grade.points) == ([], [], 0)


def test_seams_leave_no_gap():
    roll = cloth(seam_m=(0.3, 0.7, 1.1, 1.5, 2.33, 3.52, 3.77, 4.1)).report(taught())
    assert not roll.gaps and [defect.class_ for defect in roll.defects] == ["seam"] * 8


def test_a_seam_is_recognised_on_narrow_cloth():
    style = teach("tape", [cloth(1, width_mm=70)])
    assert [defect.class_ for defect in cloth(width_mm=70, seam_m=(1, 2.2)).report(style).defects] == ["seam"] * 2


def test_focus_that_falls_off_to_the_sides_as_taught_is_neither_edge_nor_gap():
    def soft(source):
        share = np.linspace(-1.3, 1.3, source.pixels.shape[1], dtype=np.float32).clip(-1, 1) ** 2
        return source.changed((0, 0, VIEW, LINES), lambda part: part + (blurred(2)(part) - part) * share)

    roll = soft(cloth(lines=6000).cropped()).report(teach("soft", [soft(cloth(1, lines=12_000).cropped())]))
    assert not roll.gaps and roll.width_mm == pytest.approx(1536 * 0.14, abs=0.1)


@pytest.mark.system
@pytest.mark.parametrize("style", [lambda: of_format_1(taught()), lambda: taught(cropped=True)])
def test_a_style_with_no_background_or_width_takes_the_margins_and_can_pass(style):
    roll = cloth().cut(0, 0, LEFT + px(15), LINES).report(style())
    assert roll.grade.verdict == "pass" and "width rule was skipped" in " ".join(roll.notes)
    assert [defect.class_ for defect in cloth().holed(900, 5000, 5).report(style()).defects] == ["hole"]
    assert cloth().changed((1500, 0, VIEW, LINES), BLINDINGS["saturated"]).report(style()).gaps
    assert not cloth().cut(0, 0, VIEW, 2000).report(style()).gaps
    assert cloth().changed((0, 0, VIEW, 2000), lambda part: 255).report(style()).gaps


@pytest.mark.system
def test_cloth_that_fills_the_view_as_taught_can_pass_and_shows_holes_by_their_lost_weave():
    good, style = cloth(lines=36_000), taught(cropped=True)
    roll = good.cropped().report(style)
    assert (roll.grade.verdict, roll.selvedges_mm) == ("pass", [0, 0]) and "border of the view" in " ".join(roll.notes)
    roll = good.holed(900, 5000, 5).cut(600, 9000, px(120), px(8)).cropped().report(style)
    assert [(defect.class_, round(defect.width_mm)) for defect in roll.defects] == [("hole", 5), ("hole", 120)]
    assert good.cropped().changed((0, 0, 400, 36_000), BLINDINGS["saturated"]).report(style).gaps


def test_the_calibration_can_supply_the_background():
    class WithBackground(type(cloth())):
        @property
        def calibration(self):
            return replace(super().calibration, background=Surface(61, 63, 2))

    marked = cloth(lines=6000).holed(900, 2000, 5).changed((900, 4000, 50, 50), lambda part: 250).cropped()
    roll = WithBackground(marked.pixels, 62).report(taught(cropped=True))
    assert [defect.class_ == "hole" for defect in roll.defects] == [True, False]


def test_cloth_that_has_left_the_view_is_a_gap():
    wide = cloth(lines=3000, width_mm=300)
    assert {gap.cause for gap in wide.report(taught()).gaps} == {"cloth out of view"}


def test_a_dimmer_lamp_or_another_background_is_followed():
    assert (
        cloth(background=230).changed((0, 0, VIEW, LINES), lambda part: part * 0.8).report(taught(230)).grade.verdict
        == "pass"
    )
    roll = cloth(background=25).holed(900, 5000, 5).report(taught(230))
    assert not roll.gaps and [defect.class_ for defect in roll.defects] == ["hole"]


@pytest.mark.system
@settings(max_examples=30)
@given(
    kind=st.sampled_from([*BLINDINGS, "opening"]),
    background=st.sampled_from([25, 230]),
    x=st.integers(0, VIEW),
    line=st.integers(400, LINES - 700),
    size=st.tuples(*[st.floats(0, 1)] * 2),
    frame_lines=st.sampled_from([0, 4096]),
)
def test_any_blind_patch_or_opening_is_a_gap_or_a_defect_and_never_a_pass(kind, background, x, line, size, frame_lines):
    width, lines = round(px(5) * 50 ** size[0]), min(round(px(5) * 500 ** size[1]), LINES - 400 - line)
    reach = 0 if kind == "opening" else 130  # a selvedge is searched only for holes
    x = min(max(x - width // 2, LEFT + reach + px(5) - width, 0), RIGHT - reach - px(5))
    source, box = replace(cloth(background=background), frame_lines=frame_lines), (x, line, min(width, VIEW - x), lines)
    roll = (source.cut(*box) if kind == "opening" else source.changed(box, BLINDINGS[kind])).report(taught(background))
    assert roll.grade.verdict != "pass"
    gaps = [
        Box(px(gap.from_mm), px(1000 * gap.start_m), px(gap.to_mm - gap.from_mm), px(1000 * (gap.end_m - gap.start_m)))
        for gap in roll.gaps
    ]
    assert any(Box(*box).overlaps(listed) for listed in (*gaps, *(Box(*defect.box_px) for defect in roll.defects)))
