import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weftscan.kernels.filters import GREY_ONE, contrast, fixed_gaussian, gaussian, halve, pool, smooth

TOLERANCE = 0.06  # grey levels, in fixed point


def noise(lines, width):
    return np.random.default_rng(width).integers(0, 256, (lines, width), dtype=np.uint8)


def fixed(grey):
    return grey.astype(np.uint16) * GREY_ONE


def blurred(grey, along, across):
    return cv2.GaussianBlur(grey.astype(float), (7, 7), sigmaX=across, sigmaY=along, borderType=cv2.BORDER_REFLECT)


@given(st.integers(2, 20), st.integers(2, 200), st.integers(0, 5))
def test_halving_is_the_binomial_filter(lines, width, x):
    image, taps = noise(lines, x + width), np.array([1, 3, 3, 1]) / 8
    plain = cv2.sepFilter2D(image[:, x:].astype(float), -1, taps, taps, anchor=(1, 1), borderType=cv2.BORDER_REFLECT)
    for source in (image, fixed(image)):
        assert np.abs(halve(source, x, width) / GREY_ONE - plain[:-1:2, :-1:2]).max() < TOLERANCE


@given(st.integers(2, 20), st.integers(2, 200))
def test_smoothing_is_gaussian_in_both_number_types(lines, width):
    image = noise(lines, width)
    plain = blurred(image, 0.8, 1.5)
    assert np.allclose(smooth(image.astype(np.float32), gaussian(0.8), gaussian(1.5)), plain, atol=1e-3)
    assert np.abs(smooth(fixed(image), fixed_gaussian(0.8), fixed_gaussian(1.5)) / GREY_ONE - plain).max() < TOLERANCE


@given(st.integers(1, 20), st.integers(1, 100), st.integers(1, 7), st.sampled_from([1, 2, 4, 8]))
def test_pooling_takes_means_and_keeps_the_smaller_last_block(lines, width, rows, columns):
    image = noise(lines, width)
    plain = [
        [image[y : y + rows, x : x + columns].mean() for x in range(0, width, columns)] for y in range(0, lines, rows)
    ]
    assert np.allclose(pool(image.astype(np.float32), rows, columns), plain, atol=1e-3)
    assert np.allclose(pool(fixed(image), rows, columns) / GREY_ONE, plain, atol=TOLERANCE)


@pytest.mark.parametrize(
    ("enlarge", "cell"), [((4, 4), (4, 4)), ((4, 4), (2, 2)), ((1, 4), (1, 4)), ((4, 1), (4, 1)), ((1, 1), (1, 1))]
)
def test_contrast_sums_up_each_cell(enlarge, cell):
    fine, blur = noise(24, 200) // 4 + 100, fixed_gaussian(1.05)
    ground = noise(24 // enlarge[0], 200 // enlarge[1]) // 4 + 100
    excess = blurred(fine, 1.05, 1.05) - cv2.resize(ground.astype(float), (200, 24))
    cells = excess.reshape(24 // cell[0], cell[0], -1, cell[1])
    shares = np.linspace(0.5, 1, cells.shape[2], dtype=np.float32)
    plain = np.array([cells.max(axis=(1, 3)), -cells.min(axis=(1, 3)), np.abs(cells).mean(axis=(1, 3))]) * shares
    gains = shares / GREY_ONE
    assert (
        np.abs(contrast(fixed(fine), (blur, blur), fixed(ground), enlarge, cell, gains) - plain).max() < 2 * TOLERANCE
    )


def test_black_against_white_does_not_overflow():
    white, blur = fixed(np.full((16, 64), 255)), fixed_gaussian(1)
    gains = np.full(16, 1 / GREY_ONE, np.float32)
    high, low, size = contrast(white, (blur, blur), 0 * white[:4, :16], (4, 4), (4, 4), gains)
    assert high.min() > 254 and low.max() < -254 and size.min() > 63
