import time

import numpy as np
import pytest

from tests.small_line import assemble, roll
from weftscan.simulators.replay import Looped, Paced


def test_loops_are_one_roll_from_any_first_line():
    source = roll(0.05)
    events = list(Looped(source, 3, first_line=1 << 31).strips())
    assert events[0].first_line == 1 << 31
    assert np.array_equal(assemble(events)[2], np.tile(assemble(source.strips())[2], (3, 1)))


def test_no_strip_comes_before_its_cloth_has_passed():
    stamps = []
    for strip in Paced(Looped(roll(0.14), 1, first_line=1 << 31), 84).strips():
        assert time.monotonic() >= strip.arrived
        stamps.append(strip.arrived)
    assert stamps[-1] - stamps[0] == pytest.approx((1000 - 256) / 10_000)
