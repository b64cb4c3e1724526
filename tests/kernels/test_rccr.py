import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from weftscan.kernels import rccr
from weftscan.kernels.reference import published

sides = st.integers(3, 40)


def counts(bits):
    """The published histogram, as counts."""
    height, width = bits.shape
    return np.rint(published.rccr_histogram(bits) * (height * (width - 2) + (height - 2) * width))


@given(height=sides, width=sides, columns=st.integers(130, 2300), x=st.integers(0, 9), level=st.integers(0, 255))
@example(height=rccr.LARGEST_UNIT, width=rccr.LARGEST_UNIT, columns=2300, x=0, level=0)
def test_the_fast_histograms_equal_the_published_ones(height, width, columns, x, level):
    rng = np.random.default_rng(columns)
    pixels = rng.integers(1, 256, (2 * height + 5, x + columns), dtype=np.uint8)
    levels = rng.integers(level // 2, level + 1, (2, columns), dtype=np.uint8)
    tops = np.array([1, len(pixels) - height], np.int32)
    lefts = np.minimum(np.arange(0, columns, width), columns - width).astype(np.int32)
    fast = np.rint(rccr.histograms(pixels, x, levels, tops, lefts, height, width) * 8 * height * width)
    for row, top in enumerate(np.minimum(tops, len(pixels) - height - rccr.BEYOND)):
        bits = (pixels[top:, x:] > levels[row]).view(np.uint8)
        for unit, left in enumerate(np.minimum(lefts, columns - width - rccr.BEYOND)):
            placings = [bits[dy:, left + dx :] for dy in (0, rccr.SHIFT) for dx in (0, rccr.SHIFT)]
            assert np.array_equal(fast[:8, row, unit], sum(counts(p[:height, : width + 2])[:8] for p in placings))
            assert np.array_equal(fast[8:, row, unit], sum(counts(p[: height + 2, :width])[8:] for p in placings))


def test_a_histogram_over_one_repeat_does_not_depend_on_the_phase():
    cloth = np.tile(np.random.default_rng(0).integers(0, 256, (18, 21), dtype=np.uint8), (4, 4))
    places, levels = np.arange(15, dtype=np.int32), np.full((15, cloth.shape[1]), 128, np.uint8)
    assert not np.ptp(rccr.histograms(cloth, 0, levels, places, places, 18, 21), axis=(1, 2)).any()


def test_the_published_histogram_counts_both_windows():
    stripes = np.tile(np.array([0, 1], np.uint8), (4, 2))
    assert counts(stripes).tolist() == [0, 0, 4, 0, 0, 4, 0, 0, 4, 0, 0, 0, 0, 0, 0, 4]


def test_the_published_classifier_flags_both_sides():
    rng = np.random.default_rng(0)
    good, bad = rng.normal(0, 1, (400, 16)), rng.normal(1.5, 1, (100, 16))
    model = published.OneClass.of(good)
    assert model.defective(model.prototype[None], c=1).all()
    errors = model.defective(np.vstack([good, bad]), published.SELECTIVENESS[:, None]) != (np.arange(500) >= 400)
    assert errors.mean(axis=1).min() < 0.05 and 2 < published.SELECTIVENESS[errors.mean(axis=1).argmin()] < 5
