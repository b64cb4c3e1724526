"""Edges that a lost camera hides for a while. An edge that is held further out than it lies makes a hole."""

import pytest

from tests.small_line import inspected, machine, roll, style
from weftscan.drivers.source import Scale
from weftscan.service.acquisition.edge_tracker import EdgeTracker

STEADY = [(40, 40)] * 5


def followed(*bands):
    tracker = EdgeTracker(Scale(0.14, 0.14))
    return [tracker.follow(band, 1500, afresh=not number) for number, band in enumerate(bands)]


@pytest.mark.parametrize(
    "before",
    [
        pytest.param([(30, None)] * 5, id="never seen"),
        pytest.param([*STEADY, *((left, None) for left in range(40, 29, -1))], id="wandered while one was lost"),
        pytest.param([*STEADY, (None, None), (30, None), (30, None)], id="both lost, and the left back first"),
        pytest.param([*STEADY, (None, None), (None, 50), (None, 50)], id="both lost, and the right back first"),
    ],
)
def test_an_edge_comes_back_where_the_cloth_now_lies(before):
    assert followed(*before, (30, 50), (30, 50), (30, 50))[-3:] == [(30, 50)] * 3


def test_an_edge_that_tears_while_either_is_unseen_is_still_held():
    assert followed(*STEADY, *[(40, None)] * 5, (40, 90))[-1] == (40, 40)
    assert followed(*STEADY, (40, None), *[(90, None)] * 5, (90, 40))[-1] == (40, 40)


def test_cameras_that_start_one_by_one_on_moving_cloth_find_no_hole():
    defects, gaps = inspected(machine(roll(0.7), moving_start=True), style())
    assert {gap.cause for gap in gaps} == {"realigning"}
    assert not [defect for defect in defects if defect.name in ("hole", "warp line")]
