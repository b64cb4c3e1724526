from dataclasses import replace

import numpy as np
import pytest

from tests import painted_cloth as cloth
from tests.painted_cloth import learnt, painted, source
from weftscan.kernels.shading import measure_cells
from weftscan.service.detection.pattern_faults import find_faults
from weftscan.service.detection.pipeline import tiles_of
from weftscan.service.model import GapCause, Look
from weftscan.service.patterns.division import divided
from weftscan.service.patterns.sheet import PLAIN_GREY, sheet_of
from weftscan.service.patterns.tracker import Tracker, _in_step


def followed(pattern, pixels):
    """The tiles, each divided if the pattern was found on it, and the pattern's faults."""
    taught = learnt(pattern).pattern
    tiles = list(tiles_of(source(pixels), Look(PLAIN_GREY, 0.1, pattern=taught)))
    plain = [divided(tile, sheet_of(taught)) for tile in tiles if tile.placement]
    return tiles, plain, [fault for each in plain for fault in find_faults(each, taught, None)]


@pytest.mark.parametrize("pattern", [cloth.stripes, cloth.check, cloth.half_drop, cloth.one_panel])
def test_distorted_cloth_is_plain_once_the_pattern_is_divided_out(pattern):
    def place(x, y):
        return x + 6 + 5 * np.sin(y / 500), 1.02 * y + 333 + 0.03 * x + 10 * np.sin(x / 330)

    tiles, plain, faults = followed(pattern, painted(pattern, 1024, 1, place))
    assert len(plain) == len(tiles)
    assert not faults
    assert max(np.quantile(np.abs(each.residual), 0.99) for each in plain) < 0.08


def test_a_jump_is_a_fault_and_the_pattern_is_found_again():
    tiles, plain, faults = followed(cloth.check, painted(cloth.check, 2560, 1, lambda x, y: (x, y + 77 * (y > 1300))))
    assert len(plain) == len(tiles)
    assert faults
    assert all(1200 < fault.box.line < 1600 for fault in faults)


def test_parts_of_a_mesh_that_lie_whole_repeats_apart_are_no_tear():
    sheet = sheet_of(learnt(cloth.check).pattern)
    grey = measure_cells(painted(cloth.check, 320))[0]
    fit = Tracker(sheet).follow(grey, np.ones(grey.shape, np.uint8), 0).fit
    apart = fit.offsets.copy()
    apart[:, 7:] += sheet.lattice.shifts[1] - 2 * sheet.lattice.shifts[0]
    assert _in_step(replace(fit, offsets=apart), sheet.lattice).offsets == pytest.approx(fit.offsets)


def test_cloth_without_the_pattern_is_a_gap_until_it_comes_back():
    def interrupted(x, y):
        return np.where((y > 800) & (y < 3400), 1.1, cloth.check(x, y))

    tiles, _, _ = followed(cloth.check, painted(interrupted, 4608))
    lost = [tile for tile in tiles if not tile.placement]
    assert {gap.cause for tile in lost for gap in tile.band.gaps} == {GapCause.PATTERN_LOST}
    assert not any(tile.usable.any() for tile in lost)
    assert 800 < lost[0].band.first_line < 2600 < 3200 < lost[-1].band.end_line < 4000


@pytest.mark.parametrize("grey", [1.2, 0.6], ids=["missing", "too wide"])
def test_a_faulty_stripe_all_along_is_found_in_every_tile(grey):
    def faulty(x, y):
        return np.where((x > 385) & (x < 480), grey, cloth.stripes(x, y))

    tiles, _, faults = followed(cloth.stripes, painted(faulty, 1024))
    assert not any(tile.band.gaps for tile in tiles)
    assert all(300 < fault.box.x < fault.box.end_x < 560 for fault in faults)
    assert all(any(fault.box.line == tile.band.first_line for fault in faults) for tile in tiles)
