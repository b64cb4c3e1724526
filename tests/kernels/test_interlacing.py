import numpy as np
import pytest

from weftscan.kernels.filters import GREY_ONE
from weftscan.kernels.interlacing import picks, pitch


@pytest.mark.parametrize("rows", [1, 3, 5])
def test_the_pitch_is_half_the_repeat_of_a_plain_weave(rows):
    y, x = np.mgrid[:120, :64]
    assert pitch([(100 + 50 * ((y // rows + x // 4) % 2)).astype(np.uint8)]) == rows


def test_picks_are_mean_differences_that_never_reach_past_the_border():
    pixels = np.random.default_rng(0).integers(0, 256, (32, 85), dtype=np.uint8)
    apart = np.abs(pixels[4:, 5:].astype(int) - pixels[:-4, 5:])
    plain = [apart[top : top + 2].reshape(2, 5, 16).mean(axis=(0, 2)) for top in np.clip(np.arange(-2, 30, 2), 0, 26)]
    assert np.array_equal(picks(pixels, 5, 80, 4) / GREY_ONE, plain)
