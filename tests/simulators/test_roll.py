import itertools
import tracemalloc
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.small_line import assemble, roll
from weftscan.errors import InputError
from weftscan.simulators.spec import KINDS, Fabric, RollSpec


def window(source, box, margin):
    x, line, width, lines = box
    return source.web.render(x - margin, line - margin, width + 2 * margin, lines + 2 * margin)


def test_the_seed_changes_the_roll_but_not_the_cloth():
    first, again, other = (assemble(roll(seed=seed).strips())[1] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.abs(first - other).mean() > 10
    assert (other.mean(), other.std()) == pytest.approx((first.mean(), first.std()), rel=0.1)


@pytest.mark.parametrize("fabric", get_args(Fabric))
def test_shaded_cameras_agree_where_they_overlap(fabric):
    source = roll(0.05, fabric=fabric)
    (a, b, _), (left, right, _) = source.calibration.cameras, assemble(source.strips())
    left, right = (left - a.dark) * a.gain, (right - b.dark) * b.gain
    difference = left[b.offset_lines :, b.x_px :] - right[: -b.offset_lines, : a.width_px - b.x_px]
    assert 1 < difference.std() < 5


@pytest.mark.parametrize("fabric", ["twill", "dot"])
def test_each_defect_shows_and_fills_its_box(fabric):
    spoilt, clean = (roll(2, 1024, fabric=fabric, defects=count, seed=4, nuisance=0) for count in (12, 0))
    assert {planted["class"] for planted in spoilt.truth} == set(KINDS)
    mean_kept = 0
    for planted in spoilt.truth:
        good = window(clean, planted["box_px"], 40)
        change = window(spoilt, planted["box_px"], 40) - good
        rows, columns = np.nonzero(np.abs(change) > 0.08 * good)
        extent = np.array([columns.min() - 40, rows.min() - 40, np.ptp(columns) + 1, np.ptp(rows) + 1])
        size = np.tile(planted["box_px"][2:], 2)
        assert (np.abs(extent - size * (0, 0, 1, 1)) <= 4 + 0.12 * size).all(), planted
        assert np.abs(change).max() > 15
        mean_kept += abs(change[change != 0].mean()) < 0.04 * good.mean()
    assert mean_kept == 6 or fabric == "dot"  # where a defect replaces part of a motif, it has another mean


@settings(max_examples=10)
@given(st.integers(0, 1 << 40))
def test_drawn_defects_lie_on_the_roll_and_clear_of_each_other(seed):
    source = roll(2, 1024, defects=14, seed=seed, seam_m=[1], running_end=100)
    drawn = [p["box_px"] for p in source.truth if p["class"] not in ("seam", "thick bar", "thin bar")]
    for x, line, width, lines in drawn:
        assert 0 <= x < x + width <= source.calibration.width_px
        assert 0 <= line < line + lines <= source.lines
    for a, b in itertools.combinations(drawn, 2):
        assert any(a[i] + a[i + 2] + 100 < b[i] or b[i] + b[i + 2] + 100 < a[i] for i in (0, 1))


def test_chosen_defects_lie_where_they_were_asked_for_with_oblong_pixels():
    spec = RollSpec.parse("sim:box?length_m=2&mm_per_line=0.21&plant=hole@1.5,700,4.2&repeat_m=0.6")
    truth = roll(**spec.model_dump()).truth
    x, line, width, lines = next(planted["box_px"] for planted in truth if planted["class"] == "hole")
    assert (x + width / 2, line + lines / 2, width, lines) == pytest.approx((5000, 7143, 31, 21), abs=2)
    repeats = [planted["box_px"][1] for planted in truth if planted["class"] == "stain"]
    assert np.diff(repeats) == pytest.approx([600 / 0.21] * 2, abs=2)


def test_memory_does_not_grow_with_length():
    peaks = []
    for length_m in (0.2, 0.2, 2):
        tracemalloc.start()
        assert sum(len(strip.pixels) for strip in roll(length_m, nuisance=1).strips()) == 3 * round(length_m / 0.00014)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sim:silk", "fabric"),
        ("sim:dot?lenght_m=3", "lenght_m: unknown key"),
        ("sim:dot?length_m=nan", "length_m"),
        ("sim:dot?plant=hole@1", "across_mm"),
        ("sim:dot?plant=hole@9,100", "would not lie on the cloth"),
        ("sim:dot?length_m=0.1&defects=500", "no room"),
    ],
)
def test_a_roll_that_cannot_be_made_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        roll(**RollSpec.parse(text).model_dump())
