from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.painted import LEFT, RIGHT, VIEW, cloth, px, taught

BACKGROUNDS = [25, 118, 230]  # the second is the cloth's own grey


def short(background=62, fabric="twill"):
    return cloth(2, background, fabric, 9000)


def holes(roll):
    return [defect for defect in roll.defects if defect.class_ == "hole"]


@pytest.mark.parametrize(
    ("background", "fabric"), [*((grey, "twill") for grey in BACKGROUNDS), (62, "star"), (230, "glass")]
)
def test_round_holes_have_their_true_size_and_nothing_is_listed_beside_them(background, fabric):
    source, sizes = short(background, fabric), (3 if background == 118 else 2, 4, 9, 24, 60, 150)
    for number, mm in enumerate(sizes):
        source = source.holed(700 + 61 * number, 700 + 1403 * number, mm)
    roll = source.report(taught(background, fabric))
    assert not roll.gaps and roll.defects == holes(roll)
    assert all(
        mm <= hole.width_mm <= mm + 1 and mm <= hole.length_mm <= mm + 1
        for hole, mm in zip(roll.defects, sizes, strict=True)
    )


@pytest.mark.parametrize(
    "corners",
    [
        [(300, 3000), (1800, 3000), (1800, 3020), (300, 3020)],
        [(900, 1000), (915, 1000), (915, 8000), (900, 8000)],
        [(400, 2000), (430, 2000), (1530, 4000), (1500, 4000)],
        [(900, 0), (950, 0), (950, 9000), (900, 9000)],
        [(400, 1000), (1600, 1000), (1600, 7000), (400, 7000)],
    ],
)
def test_a_tear_or_slit_is_one_hole_of_its_size(corners):
    roll = short().opened(*corners).report(taught())
    (hole,) = roll.defects
    assert hole.class_ == "hole" and not roll.gaps
    assert hole.box_px == pytest.approx(cv2.boundingRect(np.int32(corners)), abs=8)


@pytest.mark.parametrize("lines", [20, 300, 4000])
def test_parted_cloth_is_a_hole_and_no_gap(lines):
    roll = short().cut(0, 3000, VIEW, lines).report(taught())
    (hole,) = roll.defects
    assert (hole.class_, roll.gaps, hole.points >= 4) == ("hole", [], True)
    assert (hole.width_mm, hole.length_mm) == (pytest.approx(258, abs=3), pytest.approx(lines * 0.14, abs=2))


@pytest.mark.parametrize(("x", "depth_mm"), [(LEFT + px(6), 0), (RIGHT - px(6), 0), (0, 6), (0, 90)])
def test_a_hole_in_the_selvedge_or_a_cut_from_the_edge_is_found(x, depth_mm):
    source = short().cut(0, 3000, LEFT + px(depth_mm), px(4)) if depth_mm else short().holed(x, 3000, 5)
    (hole,) = source.report(taught()).defects
    assert hole.class_ == "hole" and hole.width_mm == pytest.approx(depth_mm or 5, abs=2)


def test_a_slit_that_runs_into_an_end_of_the_cloth_is_still_a_hole():
    source = short().cut(0, 0, VIEW, 600).cut(900, 0, 40, 2600).cut(0, 8400, VIEW, 600).cut(500, 6400, 40, 2600)
    assert [hole.length_mm for hole in holes(source.report(taught()))] == [pytest.approx(280, abs=40)] * 2


def test_no_least_size_hides_a_hole_that_would_stop_the_line():
    roll = short().holed(900, 2000, 2).holed(900, 5000, 4).report(replace(taught(), least_mm=5))
    assert [round(hole.width_mm) for hole in holes(roll)] == [4]


def test_no_line_or_flood_absorbs_a_hole():
    source = short().changed((896, 1000, 8, 3000), lambda part: part * 0.6).holed(900, 2500, 6)
    for number in range(40):
        source = source.changed((300 + 35 * number, 6000 + number % 3 * 70, 20, 20), lambda part: part * 0.5)
    roll = source.holed(1000, 6100, 5).report(taught())
    assert [round(hole.width_mm) for hole in holes(roll)] == [6, 5]
    assert any(defect.class_ == "warp line" and defect.length_mm > 400 for defect in roll.defects)


@pytest.mark.parametrize("background", [25, 230])
def test_lint_and_a_stain_of_the_backgrounds_grey_are_no_holes(background):
    fibre = np.int32(np.random.default_rng(0).normal(0, 9, (12, 2)).cumsum(axis=0) + 100)
    source = short(background).changed((800, 2000, 200, 200), lambda part: cv2.polylines(part, [fibre], False, 205, 2))
    roll = source.changed((800, 5000, 90, 90), lambda part: part * min(background / 118, 1.6)).report(
        taught(background)
    )
    assert roll.defects and not holes(roll)
