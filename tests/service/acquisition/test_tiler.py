from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.small_line import roll, style
from weftscan.drivers.source import Calibration, CameraCalibration, Loss, Scale, Strip
from weftscan.service.acquisition.bad_columns import find_bad_columns, level_columns
from weftscan.service.acquisition.tiler import Tiler
from weftscan.service.detection.pipeline import tiles_of

SCALE = Scale(0.14, 0.14)
PAIR = Calibration(SCALE, (CameraCalibration(256), CameraCalibration(256, x_px=224, offset_lines=3)))


def noise(lines, width, seed=0):
    return np.random.default_rng(seed).integers(60, 200, (lines, width), dtype=np.uint8)


def cut(events, calibration=PAIR, look=None):
    tiler = Tiler(calibration, look)
    return [tile for event in events for tile in tiler.push(event)] + tiler.finish()


def strips_of(web, height, lines):
    for line in range(0, lines, height):
        end = min(line + height, lines)
        yield Strip(0, line, web[line:end, :256].copy())
        yield Strip(1, line, web[line + 3 : end + 3, 224:].copy())


@given(lines=st.integers(1, 1200), height=st.integers(16, 400))
@example(lines=5, height=256)
def test_bands_follow_each_other_and_hold_the_aligned_web(lines, height):
    web = noise(lines + 3, 480)
    tiles = cut(strips_of(web, height, lines))
    assert (tiles[0].band.first_line, tiles[-1].band.end_line) == (0, lines)
    assert all(a.band.end_line == b.band.first_line for a, b in pairwise(tiles))
    for tile in tiles:
        first = tile.band.first_line - tile.above
        unseen = max(3 - first, 0)  # by the second camera
        assert np.array_equal(tile.pixels[unseen:], web[first + unseen : first + len(tile.pixels)])


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6))
def test_a_roll_may_begin_after_any_number_of_lines(lengths):
    tiler, line, bands = Tiler(Calibration(SCALE, (CameraCalibration(256),)), None), 0, []
    for lines in lengths:
        tiles = tiler.push(Strip(0, line, noise(lines, 256))) if lines else []
        bands += [tile.band for tile in tiles + tiler.restart(None)]
        line += lines
    assert [band.lines for band in bands] == [lines for lines in lengths if lines]


def test_a_loss_is_a_gap_on_that_cameras_share_and_is_not_inspected():
    events = list(strips_of(noise(1027, 480), 256, 1024))
    events[3] = Loss(1, 256, 256, "failed strip")
    tiles = cut(events)
    boxes = [gap.box for tile in tiles for gap in tile.band.gaps if gap.cause == "failed strip"]
    assert {(box.x, box.end_x) for box in boxes} == {(240, 480)}
    assert (boxes[0].line, boxes[-1].end_line, sum(box.lines for box in boxes)) == (259, 515, 256)
    assert tiles[1].usable[20, :28].all() and not tiles[1].usable[20, 30:].any()


@pytest.mark.parametrize("background", ["white", "grey", "dark", "textured"])
@pytest.mark.parametrize("fabric", ["twill", "box"])
def test_edges_are_found_on_any_background_and_the_selvedge_is_left_out(background, fabric):
    source = roll(0.3, fabric=fabric, background=background, width_mm=140)
    for tile in tiles_of(source, None):
        left, right = tile.band.edges
        assert (right - left) * 0.14 == pytest.approx(140, abs=6)
        assert not tile.usable[:, : left // 8 + 6].any() and tile.usable[-1, left // 8 + 22]
        assert not tile.band.gaps


def test_a_bare_roller_is_no_cloth_and_darkness_is_a_gap():
    def bands(grey):
        return [tile.band for tile in cut(strips_of(np.full((600, 480), grey, np.uint8), 256, 512), look=style().look)]

    assert all(band.edges is None and not band.gaps for band in bands(230))
    assert all({gap.cause for gap in band.gaps} == {"no light"} for band in bands(0))


def test_only_a_narrow_line_that_stays_on_its_columns_is_a_bad_column():
    images = [noise(256, 512, seed) // 2 + 60 for seed in range(6)]
    for index, image in enumerate(images):
        image[:, 100] += 30
        image[:, 200:212] += 30
        image[:, 300 + 3 * index] += 30
    tiles = cut(Strip(0, 256 * index, image, joins=False) for index, image in enumerate(images))
    look = find_bad_columns(tiles)
    assert look.bad_columns == (100,)
    level_columns(images[0], replace(look, width_px=512))
    assert images[0][:, 100].mean() == pytest.approx(images[0][:, 90].mean(), abs=4)
