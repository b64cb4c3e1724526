import cv2
import numpy as np
import pytest

from weftscan.kernels.filters import GREY_ONE
from weftscan.kernels.stains import smears

GREY = 200


def depths(shares):
    image = np.rint(shares * GREY * GREY_ONE).astype(np.uint16)
    return smears(image, np.full(image.shape[1], 1 / (GREY * GREY_ONE), np.float32))


@pytest.mark.parametrize(("step", "depth"), [((1, 0), 0.1), ((0, 1), 0.075), ((1, 1), 0.1), ((1, -1), 0.1)])
def test_a_smear_is_as_deep_as_it_is_dark_and_counts_less_along_the_warp(step, depth):
    ends = [tuple(20 + sign * 12 * np.array(step)) for sign in (-1, 1)]
    found = depths(cv2.line(np.ones((40, 40)), *ends, 0.9))
    assert found[20, 20] == pytest.approx(depth, abs=0.002)
    assert found.max() < 0.102


def test_a_spot_wrinkles_and_a_bright_line_count_for_little():
    spot = cv2.circle(np.ones((40, 60)), (30, 20), 1, 0.5, -1)
    bright = cv2.line(np.ones((40, 60)), (30, 0), (30, 39), 1.2)
    assert depths(spot).max() <= 0.5 / 5
    assert depths(bright).max() == 0
    for period in (6, 10, 20, 35):
        wrinkles = np.ones((40, 1)) + 0.1 * np.sin(np.arange(120) * 2 * np.pi / period)
        assert depths(wrinkles)[:, 10:-10].max() < 0.2 / 3  # of the step from crest to trough
