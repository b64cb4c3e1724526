import numpy as np
import pytest

from weftscan.service.detection import registry
from weftscan.service.detection.texture import TextureDetector, _distance_matrix


@pytest.mark.parametrize(
    "detector", [each for each in registry.DETECTORS if isinstance(each, TextureDetector)], ids=lambda each: each.name
)
def test_the_background_is_not_taught_by_outliers(detector):
    rng = np.random.default_rng(0)
    clean = np.float32(rng.uniform(5, 10, (10, 1)) + rng.normal(size=(10, 2000)))
    spoilt = clean.copy()
    spoilt[0, ::53] += 30

    def weight(samples):
        return np.linalg.norm(_distance_matrix(detector.background(samples))[:, 0])

    assert weight(spoilt) == pytest.approx(weight(clean), rel=0.15)
