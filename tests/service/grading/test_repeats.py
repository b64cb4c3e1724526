import numpy as np
import pytest

from weftscan.service.grading.repeats import find_repeats
from weftscan.service.grading.roll import Entry, Roll
from weftscan.service.model import Box


def families(loom, places):
    entries = (
        Entry(n, Box(int(x), int(line), 8, 8), 0, 0, 2, (), "spot", loom.edges) for n, (line, x) in enumerate(places)
    )
    return find_repeats(Roll(loom.style, 10**7, (), (), tuple(entries)))


def scattered(count, metres, seed=0):
    return np.random.default_rng(seed).uniform((0, 50), (metres * 1000, 1550), (count, 2)).tolist()


@pytest.mark.parametrize("period", [95.0, 628.3, 4100.0])
@pytest.mark.parametrize("missed", [(), (1,), (4, 5, 11)])
def test_a_repeat_among_other_defects_is_one_family(loom, period, missed):
    jitter = np.random.default_rng(1).uniform(-1, 1, 20)
    marks = [(500 + turn * period + jitter[turn], 400 + 2 * turn) for turn in range(20) if turn not in missed]
    (family,) = families(loom, marks + scattered(100, 100))
    assert family.period_mm == pytest.approx(period, rel=0.002)
    assert [entry.number for entry in family.members] == list(range(len(marks)))


def test_four_marks_make_a_family_and_three_do_not(loom):
    assert [len(families(loom, [(turn * 600, 400) for turn in range(count)])) for count in (3, 4)] == [0, 1]


def test_two_rollers_are_two_families(loom):
    marks = [(turn * period, x) for period, x in ((500, 300), (730, 900)) for turn in range(10)]
    assert [round(family.period_mm) for family in families(loom, marks)] == [500, 730]


@pytest.mark.parametrize(("count", "metres"), [(40, 20), (3000, 300), (3000, 20)])
def test_scattered_defects_make_none(loom, count, metres):
    assert families(loom, scattered(count, metres)) == []
