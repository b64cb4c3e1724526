"""Teaching and inspecting, on simulated cloth."""

from dataclasses import replace
from typing import get_args

import cv2
import numpy as np
import pytest

from tests.small_line import covers, inspected, roll, style
from weftscan.drivers.source import Calibration, CameraCalibration, Scale, Strip
from weftscan.service.detection.outline import outline
from weftscan.service.detection.pipeline import inspect, tiles_of
from weftscan.service.teaching.teach import learn_sources, teach
from weftscan.simulators.spec import Fabric


class Images:
    def __init__(self, *images):
        self._images, self.lines = images, sum(map(len, images))
        self.calibration = Calibration(Scale(0.14, 0.14), (CameraCalibration(images[0].shape[1]),))

    def strips(self):
        for index, image in enumerate(self._images):
            yield Strip(0, index * len(image), np.ascontiguousarray(image), file=f"{index}.png")


def pieces(fabric, count):
    """Squares of 256 px from all over the cloth."""
    tiles = list(tiles_of(roll(0.04 * count, 4096, fabric=fabric, cameras=1, nuisance=0), None))
    return [tile.pixels[:256, 600 + 100 * n :][:, :256].copy() for n, tile in enumerate(tiles[1 : count + 1])]


def holds_peak(planted, defect):
    x, line, width, lines = planted["box_px"]
    return -16 <= defect.peak_x - x <= width + 16 and -16 <= defect.peak_line - line <= lines + 16


@pytest.mark.system
@pytest.mark.parametrize("fabric", get_args(Fabric))
def test_each_kind_of_defect_is_listed_once_on_a_dimmer_stretched_lot(fabric):
    source = roll(4, fabric=fabric, defects=12, seed=3, brightness=0.8, stretch=1.02)
    defects, gaps = inspected(source, style(fabric, defects=4))
    counts = [sum(holds_peak(planted, defect) for defect in defects) for planted in source.truth]
    assert sum(counts) >= 11 and max(counts) == 1 and len(defects) <= sum(counts) + 1
    assert sum(gap.box.lines for gap in gaps) <= 256  # a bar that fills a tile


def test_a_defect_on_a_tile_border_or_a_camera_overlap_is_one_entry():
    source = roll(
        0.6, nuisance=0, plant=[f"hole@{736 * 0.14e-3},100,5", "stain@0.3,67,8", f"hole@{3040 * 0.14e-3},130,4"]
    )
    defects, _ = inspected(source, style())
    assert len(defects) == 3 and all(map(covers, defects, source.truth, strict=True))


@pytest.mark.parametrize("in_teaching", [{}, {"running_end": 90}])
def test_a_running_end_is_one_entry_of_the_full_length(in_teaching):
    source = roll(3, running_end=90, nuisance=0)
    (defect,), _ = inspected(source, style(**in_teaching))
    assert defect.name == "warp line" and defect.box.lines > 0.99 * source.lines


def test_lengths_are_right_with_pixels_of_one_to_one_and_a_half():
    source = roll(0.8, mm_per_line=0.21, nuisance=0, plant=["broken end@0.4,90,200"])
    (defect,), _ = inspected(source, style(mm_per_line=0.21))
    assert defect.box.lines * 0.21 == pytest.approx(200, abs=10)


def test_a_broken_pick_is_found_though_it_keeps_the_grey_and_a_jerk_of_the_cloth_is_not():
    y, x = np.mgrid[:256, :2048]
    rng = np.random.default_rng(0)

    def woven(phase):
        return np.uint8(128 + 40 * np.sin(phase) * np.sin(x * np.pi / 4) + rng.normal(0, 4, x.shape))

    def held(line):
        """The same shed for one more pick."""
        return np.pi / 4 * np.where(y < line, y, np.maximum(y - 4, line))

    taught = teach("plain", [Images(*(woven(np.pi / 4 * y + n) for n in range(8)))])
    others = {name: replace(tail, one=1e9) for name, tail in taught.tails.items() if name != "dark pick"}
    alone = replace(taught, tails=taught.tails | others)
    (defect,), _ = inspected(Images(woven(held(40 + x / 12))), alone)
    assert defect.box.width > 1900
    assert not inspected(Images(woven(held(130))), alone)[0]


@pytest.mark.parametrize("other", ["plain", "box"])
def test_cloth_of_another_style_is_a_gap_and_no_flood_of_defects(other):
    source = roll(0.5, fabric=other)
    defects, gaps = inspected(source, style())
    assert {gap.cause for gap in gaps} == {"not the style"} and len(defects) <= 1
    assert sum(gap.box.lines for gap in gaps) > 0.95 * source.lines


FAINT = pytest.mark.xfail(strict=True, reason="between the motifs, a flat patch scores just under 1, and is missed")


@pytest.mark.parametrize("fabric", ["box", "star", pytest.param("dot", marks=FAINT)])
def test_small_patterned_images_that_all_hold_a_defect_can_teach(fabric):
    images, places = pieces(fabric, 24), np.random.default_rng(0).integers(40, 200, (24, 2))
    for image, (x, y) in zip(images[:18], places, strict=False):
        image[y : y + 20, x : x + 20] = image.mean()
    taught = teach(fabric, [Images(*images[:12])])
    results = [inspected(Images(image), taught) for image in images[12:]]
    assert [(len(defects), len(gaps)) for defects, gaps in results] == [(1, 0)] * 6 + [(0, 0)] * 6


def test_a_busy_print_cannot_pass():
    rng = np.random.default_rng(0)
    blots = (np.sign(cv2.GaussianBlur(rng.normal(size=(256, 1024)), (0, 0), 9)) for _ in range(8))
    taught = teach("print", [Images(*(np.uint8(135 + 100 * b + rng.uniform(-18, 18, b.shape)) for b in blots))])
    assert taught.repeat_px == (None, None) and not taught.can_pass


def test_a_smaller_budget_never_lowers_a_threshold():
    strict, lax = (learn_sources("star", [roll(1, fabric="star")], budget).style.tails for budget in (0.001, 100))
    assert all(strict[name].one >= lax[name].one for name in lax)
    assert any(strict[name].one > lax[name].one for name in lax)


def test_the_outline_hugs_a_hole():
    source = roll(0.3, nuisance=0, plant=["hole@0.15,100,8"])
    defects = [d for _, progress in inspect(source, style()) for d in progress.defects]
    box, picture = defects[-1].box, next(d.picture for d in reversed(defects) if d.picture)
    polygon = np.array(outline(picture, box), np.int32)
    x, line, width, lines = source.truth[0]["box_px"]
    assert cv2.pointPolygonTest(polygon, (x + width / 2, line + lines / 2), False) > 0
    assert len(polygon) > 4 and 0.3 * width * lines < cv2.contourArea(polygon) < box.width * box.lines


@pytest.mark.parametrize("fabric", ["twill", "star"])
def test_a_hole_is_measured_to_within_2_mm_since_its_size_decides_its_points(fabric):
    sizes = (3, 10, 14, 20, 32)
    source = roll(
        1.2, fabric=fabric, nuisance=0, plant=[f"hole@{0.15 + 0.21 * n},100,{mm}" for n, mm in enumerate(sizes)]
    )
    defects, _ = inspected(source, style(fabric))
    assert [0.14 * max(d.box.width, d.box.lines) for d in defects] == pytest.approx(sizes, abs=2)
