import cv2
import numpy as np
import pytest

from tests.small_line import roll
from weftscan.errors import InputError
from weftscan.simulators.nuisance.faintness import least_strength
from weftscan.simulators.nuisance.flutter import Flutter
from weftscan.simulators.nuisance.specks import GREIGE_GRAIN, Specks
from weftscan.simulators.nuisance.wrinkles import Wrinkles
from weftscan.simulators.spec import RollSpec

VIEW_PX = 2048


def gain(part, lines, width=VIEW_PX):
    light = np.ones((lines, width), np.float32)
    part.paint(light, 0, 0)
    return light


def speck_depths(seed, level=1, grain=GREIGE_GRAIN):
    """Of the specks in 100 Mpx. Lint is too large to count as one."""
    specks, depths = Specks(np.random.default_rng(seed), level, grain, VIEW_PX, 1), []
    for line in range(0, 12 * 4096, 4096):
        specks.paint(light := np.ones((4096, VIEW_PX), np.float32), 0, line)
        outlines, _ = cv2.findContours((light < 0.98).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        depths += [1 - light[y : y + h, x : x + w].min() for x, y, w, h in map(cv2.boundingRect, outlines) if w < 18]
    return np.array([depth for depth in depths if depth > 0.036])


@pytest.mark.parametrize(("seed", "level"), [(0, 1), (1, 1), (2, 2)])
def test_specks_have_the_number_and_depths_of_the_greige_cloth(seed, level):
    depths = speck_depths(seed, level)
    assert len(depths) == pytest.approx(70 * level, abs=3.5 * np.sqrt(70 * level))  # a Poisson count
    assert np.median(depths) == pytest.approx(0.06, abs=0.012)
    assert 0.12 < depths.max() <= 0.16


def test_specks_are_deeper_on_rougher_cloth():
    assert 0.55 < speck_depths(0, grain=0.041).max() < 0.71


def test_wrinkles_are_soft_light_beside_dark_and_run_along_in_patches():
    light = gain(Wrinkles(np.random.default_rng(0), 1, VIEW_PX, 1), 16_000)
    assert light.mean() == pytest.approx(1, abs=0.001)
    assert 0.08 < light.max() - 1 < 0.2 and 0.08 < 1 - light.min() < 0.2
    assert 0.05 < (light != 1).mean() < 0.4
    along, across = (np.abs(np.diff(light, axis=axis)) for axis in (0, 1))
    assert across.max() < 0.03
    assert across.mean() > 4 * along.mean()


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_flutter_is_about_one_percent_whatever_the_seed(seed):
    light = gain(Flutter(np.random.default_rng(seed), 1, VIEW_PX, 1), 100_000, 2)
    assert light.std() == pytest.approx(0.0096, rel=0.2)


def test_a_frayed_edge_strays_by_a_millimetre_or_two():
    clean, frayed = (
        (roll(1, 1024, cameras=1, background=0, nuisance=level).web.render(0, 0, 200, 2000) > 20).argmax(axis=1)
        for level in (0, 1)
    )
    outward_mm = 0.14 * (clean - frayed)
    assert 1.5 < outward_mm.max() < 3.3 and -1.5 < outward_mm.min() < -0.3


def test_parted_cloth_leaves_no_fringe_in_the_gap():
    web = roll(1, 1024, cameras=1, width_mm=110, nuisance=2, plant=["parted@0.14,70,60"]).web
    assert web.render(0, 850, 1024, 300) == pytest.approx(230, abs=0.01)


@pytest.mark.parametrize("mm_per_line", [0.07, 0.14, 0.42])
def test_windows_agree_where_they_overlap(mm_per_line):
    web = roll(3, VIEW_PX, cameras=1, nuisance=2, mm_per_line=mm_per_line).web
    first = round(4096 * 0.14 / mm_per_line) - 600  # so that the windows span two shelves
    for line in range(first, first + 1200, 200):
        whole = web.render(0, line, VIEW_PX, 300)
        for x in range(0, VIEW_PX - 300, 291):
            assert (np.abs(web.render(x, line + 67, 300, 200) - whole[67:267, x : x + 300]) > 0.05).sum() < 30


def test_nuisance_weakens_drawn_defects_but_neither_moves_nor_adds_any():
    clean, hard = (roll(8, 1024, defects=48, plant=["stain@1,200"], nuisance=level).truth for level in (0, 1))
    assert [{**planted, "strength": 1} for planted in hard] == clean
    assert all(least_strength(planted["class"], "twill") <= planted["strength"] <= 1 for planted in hard)
    assert {planted["strength"] for planted in hard if planted["class"] in ("hole", "cut edge")} == {1}
    assert min(planted["strength"] for planted in hard) < 0.6


def test_strength_is_the_share_of_the_full_contrast():
    clean, half, full = (
        roll(plant=plant, nuisance=1).web.render(600, 600, 200, 200)
        for plant in ([], ["stain@0.1,100,10,strength=0.5"], ["stain@0.1,100,10"])
    )
    assert (clean - full).max() > 30
    assert np.abs(half - (clean + full) / 2).max() < 0.01


@pytest.mark.parametrize(
    ("query", "message"),
    [("nuisance=3", "nuisance: .* less than or equal to 2"), ("plant=hole@1,99,strength=0.5", "takes no strength")],
)
def test_a_setting_that_cannot_be_met_is_refused(query, message):
    with pytest.raises(InputError, match=message):
        roll(**RollSpec.parse(f"sim:dot?{query}").model_dump())
