import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weftscan.kernels.yarns import SIDE, read_patch, unpacked_power, windowed
from weftscan.service.measuring.weave import TAPER, learn_yarns


def woven(ends, picks, slope=0.0, repeat=2, side=SIDE):
    """Yarns a pixel across and along; the peaks are those of a twill of this repeat."""
    y, x = np.mgrid[:side, :side]
    end, pick = 2 * np.pi * ends * x, 2 * np.pi * picks * (y - slope * x)
    crossing = (end + pick) / repeat
    grey = 120 + 25 * np.cos(crossing) + 12 * np.cos(crossing - pick)
    return np.random.default_rng(0).normal(grey, 4).astype(np.uint8)


def test_the_power_is_that_of_a_plain_transform():
    patch = windowed(woven(0.3, 0.4), 0, 0, TAPER)
    plain = np.abs(np.fft.rfft2(patch)) ** 2
    assert np.allclose(unpacked_power(cv2.dft(patch)), plain, rtol=1e-2, atol=1)


@given(st.floats(0.9, 1.1), st.floats(0.9, 1.1), st.floats(-0.1, 0.1))
def test_slope_and_density_are_read_from_a_stretched_and_sheared_weave(wider, longer, slope):
    power = unpacked_power(cv2.dft(windowed(woven(0.3 * wider, 0.4 * longer, slope), 0, 0, TAPER)))
    own_slope, picks, ends = read_patch(power, 0.15 * SIDE, 0.2 * SIDE, 2, 1)
    assert own_slope == pytest.approx(slope, abs=0.002)
    assert (picks, ends) == pytest.approx((0.4 * longer, 0.3 * wider), rel=0.003)


@pytest.mark.parametrize(("repeat", "ends", "picks"), [(2, 0.35, 0.4), (3, 0.45, 0.4), (4, 0.75, 0.56)])
def test_teaching_counts_the_yarns_of_a_repeat_even_where_they_are_finer_than_two_pixels(repeat, ends, picks):
    yarns = learn_yarns([woven(ends, picks, repeat=repeat, side=256)])
    assert yarns.repeat == repeat
    assert (yarns.across * repeat, yarns.along * repeat) == pytest.approx((ends, picks), rel=0.005)


def test_cloth_with_no_weave_has_no_yarns_and_no_density():
    noise = np.random.default_rng(1).normal(120, 10, (256, 256)).astype(np.uint8)
    assert learn_yarns([noise]) is None
    power = unpacked_power(cv2.dft(windowed(noise, 0, 0, TAPER)))
    assert np.isnan(read_patch(power, 20.0, 25.0, 2, 1)).all()
