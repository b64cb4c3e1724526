import numpy as np
import pytest

from weftscan.kernels.reference import published
from weftscan.kernels.reference.border import continued_gradients


def stars(side, seed=0):
    """A pattern that no mirror maps onto itself."""
    ys, xs = np.indices((side, side))
    a, b = 2 * np.pi * (xs + 0.3 * ys) / 21, 2 * np.pi * ys / 17
    pattern = 120 + 35 * np.sin(a) * np.cos(b) + 25 * np.sin(2 * a + b)
    return (pattern + np.random.default_rng(seed).normal(0, 1, pattern.shape)).astype(np.uint8)


def test_the_margin_is_what_the_cloth_beyond_the_border_would_show():
    cloth = stars(320)
    true = np.array(np.gradient(cloth.astype(float)))
    framed = cloth[32:-32, 32:-32].copy()
    framed[0], framed[:, -1] = 0, 255
    mirrored = np.pad(true[:, 32:-32, 32:-32], ((0, 0), (32, 32), (32, 32)), "reflect")
    assert (continued_gradients(framed, 32) - true).std() < 0.15 * true.std() < 0.25 * (mirrored - true).std()


@pytest.mark.parametrize(("row", "column"), [(0, 7), (8, 8), (15, 15), (5, 1)])
def test_a_faint_defect_outshines_the_border_wherever_it_lies(row, column):
    image = stars(256, row)
    patch = image[16 * row : 16 * row + 16, 16 * column : 16 * column + 16]
    patch[:] = 120 + 0.5 * (patch - 120.0)
    saliency = published.mcderf_saliency(image)
    assert np.abs(np.subtract(np.unravel_index(saliency.argmax(), saliency.shape), (row, column))).max() <= 1


@pytest.mark.parametrize("shape", [(32, 32), (64, 200), (96, 100)])
def test_small_and_blank_pictures_have_no_saliency(shape):
    saliency = published.mcderf_saliency(np.full(shape, 90, np.uint8))
    assert saliency.shape == (shape[0] // 16, shape[1] // 16) and not saliency.any()
