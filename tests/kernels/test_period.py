import cv2
import numpy as np
import pytest

from weftscan.kernels.period import find_repeat


def blocks(draw):
    y, x = np.mgrid[:256, :384]
    rng = np.random.default_rng(0)
    return [
        np.uint8(128 + draw(x + rng.uniform(0, 99), y + rng.uniform(0, 99)) + rng.normal(0, 5, x.shape))
        for _ in range(4)
    ]


@pytest.mark.parametrize("repeat", [(21.3, 16.3), (48.6, 63.0)])
def test_a_repeat_that_is_no_whole_number_of_pixels_is_found_and_not_its_multiple(repeat):
    cloth = blocks(lambda x, y: 60 * ((x / repeat[0] % 1 < 0.4) & (y / repeat[1] % 1 < 0.6)))
    assert find_repeat(cloth) == pytest.approx(repeat, abs=0.3)


def test_stripes_repeat_one_way_only():
    assert find_repeat(blocks(lambda x, y: 40 * np.sin(2 * np.pi * x / 30.5))) == (pytest.approx(30.5, abs=0.3), None)


def test_a_print_has_no_repeat():
    rng = np.random.default_rng(1)
    assert find_repeat(blocks(lambda x, _: 50 * np.sign(cv2.GaussianBlur(rng.normal(size=x.shape), (0, 0), 9)))) == (
        None,
        None,
    )
