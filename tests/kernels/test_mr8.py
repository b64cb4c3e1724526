import numpy as np
import pytest
from scipy import signal

from weftscan.kernels.mr8 import ANGLES, WIDTHS, Spectrum, mr8

Y, X = np.mgrid[-48:49, -48:49]


def unit(kernel):
    return kernel / np.abs(kernel).sum()


def plain_mr8(image):
    """The bank written out as 38 kernels and convolved directly."""
    image = (image - image.mean()) / image.std()
    edges, bars = [], []
    for width in WIDTHS:
        across = [(X * np.cos(angle) + Y * np.sin(angle)) / width for angle in ANGLES]
        along = [(Y * np.cos(angle) - X * np.sin(angle)) / (3 * width) for angle in ANGLES]
        bells = [np.exp(-(u * u + v * v) / 2) for u, v in zip(across, along, strict=True)]
        area = bells[0].sum()
        edges.append([u * bell / area * np.sqrt(np.pi / 2) for u, bell in zip(across, bells, strict=True)])
        bars.append([(1 - u * u) * bell / area / 0.968 for u, bell in zip(across, bells, strict=True)])
    strongest = [np.max([abs(signal.fftconvolve(image, k, "valid")) for k in turns], axis=0) for turns in edges + bars]
    radius = (X * X + Y * Y) / 200
    rounds = unit(np.exp(-radius)), unit((1 - radius) * np.exp(-radius))
    return np.stack(strongest + [signal.fftconvolve(image, kernel, "valid") for kernel in rounds])


def test_it_equals_direct_convolution_away_from_the_border():
    image = np.random.default_rng(0).integers(0, 256, (30, 35), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    for fast, plain in zip(mr8(image)[:, 48:-48, 48:-48], plain_mr8(image), strict=True):
        assert np.abs(fast - plain).max() < 0.03 * np.abs(plain).max()


@pytest.mark.parametrize(("width", "step"), [(1, 2), (2, 2), (4, 4), (8, 4)])
def test_a_coarse_step_samples_the_same_responses(width, step):
    spectrum = Spectrum(np.random.default_rng(0).normal(size=(70, 90)).astype(np.float32))
    for coarse, fine in zip(spectrum.oriented(width, step), spectrum.oriented(width), strict=True):
        assert np.abs(coarse - fine[:, ::step, ::step]).max() < 0.06 * np.abs(fine).max()
