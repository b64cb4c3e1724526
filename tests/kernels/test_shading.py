import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from weftscan.kernels.shading import DARK_ONE, GAIN_ONE, column_sums, measure_cells, shade


@given(st.integers(1, 300), st.floats(0.2, 15))
def test_shading_undoes_dark_level_and_gain(width, greatest_gain):
    rng = np.random.default_rng(width)
    raw, web = rng.integers(0, 256, (5, width + 3), dtype=np.uint8), np.full((5, width + 4), 7, np.uint8)
    dark = rng.integers(0, 20 * DARK_ONE, width).astype(np.uint16)
    gain = (rng.uniform(0.1, greatest_gain, width) * GAIN_ONE).astype(np.uint16)
    shade(raw, 3, dark, gain, web, 2)
    plain = np.clip((raw[:, 3:] - dark / DARK_ONE) * gain / GAIN_ONE, 0, 255)
    assert (np.abs(web[:, 2:-2] - plain) <= 1 + gain / GAIN_ONE / 2).all()  # half a step of the raw grey, and a floor
    assert (web[:, :2] == 7).all() and (web[:, -2:] == 7).all()


def test_crossing_yarns_have_detail_and_streaks_have_none():
    y, x = np.mgrid[:16, :24]
    grey, detail = measure_cells((100 + 20 * (x // 2 % 2)).astype(np.uint8))
    assert (grey == 110).all() and not detail.any()
    _, detail = measure_cells((100 + 20 * ((x // 2 + y // 2) % 2)).astype(np.uint8))
    assert (detail[:, :2] == 40).all()


def test_column_sums_stop_before_they_overflow():
    assert (column_sums(np.full((2000, 5), 255, np.uint8), 3) == 255 * 256).all()
