"""The rule for thresholds, and what teaching casts out, learns and refuses."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import weftscan
from weftscan.errors import InputError
from weftscan.service.sources import open_source
from weftscan.service.teaching.teach import MOST_CAST_OUT, learn_sources
from weftscan.service.teaching.thresholds import LEAST_CONTRAST, _tail_at, visible_contrast


def cloth(seed, lines=2048, noise=8.0):
    y, x = np.ogrid[:lines, :1024]
    weave = 25 * np.sin(x * np.pi / 2.5) * np.sin(y * np.pi / 2.5)
    return np.float32(128 + weave + np.random.default_rng(seed).normal(0, noise, weave.shape))


def spotted(pixels, places, radius, share):
    shade = np.ones_like(pixels)
    for place in places:
        cv2.circle(shade, tuple(map(int, place)), radius, share, -1)
    return np.uint8(pixels * shade)


def lesson(pixels):
    return learn_sources("cloth", [open_source(np.uint8(pixels))])


def test_a_smaller_mark_needs_more_contrast_to_be_seen():
    needed = [visible_contrast(mm) for mm in (0.5, 2, 10, 1000)]
    assert needed == sorted(needed, reverse=True)
    assert needed[-1] == pytest.approx(LEAST_CONTRAST, rel=0.01)


def test_a_tail_drawn_through_ordinary_windows_foretells_rare_ones_whatever_defects_there_are():
    peaks = np.abs(np.random.default_rng(0).standard_normal((1, 100_000, 64), np.float32)).max(axis=2)
    taught = peaks[:, :2000].copy()
    foretold = _tail_at(taught, 1000)
    assert foretold == pytest.approx(np.quantile(peaks, 0.999), rel=0.05)
    taught[:, :40] = 50
    assert _tail_at(taught, 1000) == pytest.approx(foretold, rel=0.05)


def test_on_very_even_cloth_a_stain_counts_only_if_a_person_could_see_it():
    style = lesson(cloth(0, noise=1)).style
    faint, plain = (spotted(cloth(1, 512, noise=1), [(500, 250)], 40, share) for share in (0.985, 0.8))
    assert [len(weftscan.inspect(pixels, style).defects) for pixels in (faint, plain)] == [0, 1]


def test_a_defect_in_the_teaching_cloth_is_cast_out_and_its_like_is_found():
    taught = lesson(spotted(cloth(0), [(300, 400), (700, 1500)], 12, 0.6))
    assert 0 < taught.fit.cast_out < 0.05 and taught.fit.natural_per_m2 == 0
    assert len(weftscan.inspect(spotted(cloth(1, 512), [(500, 250)], 12, 0.6), taught.style).defects) == 1


def test_the_order_of_the_pictures_does_not_change_the_style():
    pictures = [np.uint8(cloth(seed, 256)) for seed in range(9)]
    one, other = (learn_sources("cloth", [*map(open_source, order)]).style for order in (pictures, pictures[::-1]))
    assert one.tails == other.tails


def test_specks_that_come_often_are_the_cloths_nature():
    places = np.random.default_rng(0).uniform((40, 40), (980, 4050), (40, 2))
    specked = lesson(spotted(cloth(0, 4096), places, 3, 0.6))
    new = spotted(cloth(1, 512), [(200, 100), (500, 250), (800, 400)], 3, 0.6)
    assert specked.fit.natural_per_m2 > 0
    assert [len(weftscan.inspect(new, taught.style).defects) for taught in (specked, lesson(cloth(0)))] == [0, 3]


def test_a_style_is_refused_once_over_half_its_cloth_is_cast_out():
    taught = lesson(cloth(0, 1024))
    half, more = (replace(taught, fit=replace(taught.fit, cast_out=share)) for share in (MOST_CAST_OUT, 0.6))
    assert half.checked() is half
    with pytest.raises(InputError, match="60% of this cloth stands out"):
        more.checked()
