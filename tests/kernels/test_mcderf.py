import cv2
import numpy as np
import pytest

from weftscan.kernels import lowrank, mcderf
from weftscan.kernels.reference import published


def plain_features(image):
    """The pooled algorithm, with exact angles and library filters."""
    gy, gx = (np.pad(2 * g[1:-1, 1:-1], 1, "edge") for g in np.gradient(image.astype(float)))
    rows, columns = np.array(image.shape) // 8
    ys, xs = np.arange(rows // 2) * 2, np.arange(columns // 2) * 2
    matrices = []
    for angle in np.radians(range(0, 360, 60)):
        sharp = np.maximum(gx * np.cos(angle) + gy * np.sin(angle), 0).reshape(rows, 8, columns, 8).mean(axis=(1, 3))
        taps = []
        for ring, sigma in zip(mcderf.RINGS, mcderf.BLURS, strict=True):
            blurred = cv2.GaussianBlur(sharp, (7, 7), sigma, borderType=cv2.BORDER_REFLECT)
            dog = np.pad(sharp - blurred, 1, "edge")
            taps += [dog[np.ix_(ys + 1 + dy, xs + 1 + dx)] for dy, dx in ring]
            sharp = blurred
        matrices.append(taps)
    return np.array(matrices)


def weave(lines, width, seed=0):
    y, x = np.mgrid[:lines, :width]
    noise = np.random.default_rng(seed).normal(0, 4, x.shape)
    return (128 + 40 * np.sin(x * 1.1) * np.sin(y * 0.9) + 20 * np.sin(x * 0.3) + noise).astype(np.uint8)


@pytest.mark.parametrize(("lines", "width", "x"), [(32, 32, 0), (64, 1024, 5), (80, 2064, 16)])
def test_fast_features_are_within_2_percent_of_the_plain_ones(lines, width, x):
    """What differs is sin 60, which the kernel takes as 7/8."""
    image = np.random.default_rng(width).integers(0, 256, (lines, x + width + 3), dtype=np.uint8)
    fast = mcderf.features(mcderf.orientation_maps(image, x, width), 0, lines // 16)
    plain = plain_features(image[:, x : x + width])
    assert np.abs(fast - plain).max() < 0.02 * np.abs(plain).max()
    assert np.allclose(fast[[0, 3]], plain[[0, 3]], atol=1e-3)


def test_the_steepest_gradients_do_not_overflow():
    ramp = np.tile(np.array([0, 0, 255, 255], np.uint8), 16)
    for image in (np.tile(ramp, (64, 1)), np.tile(ramp[:, None], (1, 64))):
        maps = mcderf.orientation_maps(image, 0, 64)
        assert maps.min() >= 0 and 110 < maps[:, 3, 3].max() < 128


def test_group_sums_leave_out_the_rim():
    features = np.random.default_rng(0).random((3, 8, 21), np.float32)
    assert np.allclose(
        mcderf.group_sums(features, (0, 8, 2, 19), 1, 4), features[:, :, 2:18].reshape(3, 8, 4, 4).sum(axis=3)
    )
    assert np.allclose(mcderf.group_sums(features, (1, 8, 2, 19), 4, 1)[:, 0], features[:, 1:4, 2:19].sum(axis=1))


def test_the_joint_decomposition_recovers_the_corrupted_patches():
    rng = np.random.default_rng(0)
    background = rng.normal(size=(6, 30, 2)) @ rng.normal(size=(6, 2, 256))
    features = background.copy()
    features[:, :, [7, 100]] += rng.normal(0, 3, (6, 30, 2))
    low, sparse = lowrank.decompose(features)
    saliency = lowrank.saliency(sparse)
    assert np.flatnonzero(saliency > 0.2 * saliency.max()).tolist() == [7, 100]
    assert np.allclose(low + sparse, features, atol=0.02)
    assert np.linalg.norm(np.delete(low - background, [7, 100], axis=2)) < 0.1 * np.linalg.norm(background)


def test_the_published_method_finds_a_patch_without_weave():
    image = weave(256, 256)
    image[96:112, 160:176] = 128
    saliency = published.mcderf_saliency(image)
    rows, columns = np.nonzero(saliency > saliency.mean() + 3 * saliency.std())
    assert len(rows) and np.abs(rows - 6).max() <= 1 and np.abs(columns - 10).max() <= 1


@pytest.mark.parametrize("count", [1, 256, 700])
def test_distances_are_the_norm_of_the_whitened_features(count):
    rng = np.random.default_rng(0)
    whitening = lowrank.whitening(rng.normal(size=(60, 60)) @ rng.normal(size=(60, 3000)))
    features = rng.normal(size=(60, count)).astype(np.float32)
    assert np.allclose(lowrank.distances(whitening, features), np.linalg.norm(whitening @ features, axis=0), rtol=1e-4)


def test_whitening_gives_every_direction_the_same_spread():
    samples = np.random.default_rng(0).normal(size=(8, 2000)) * np.linspace(1, 3, 8)[:, None]
    assert (lowrank.whitening(samples) @ samples).std(axis=1) == pytest.approx(1, abs=0.1)
