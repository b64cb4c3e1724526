"""Our classifier.

As in the paper, a crop is written as an l2-regularised combination of the training crops. Here that is done through
a Gaussian kernel, ρ = (K + γI)⁻¹k, and a class scores the sum of its own crops' coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from weftscan.kernels.crop_features import Description, describe
from weftscan.kernels.jit import F64
from weftscan.kernels.sparse import histograms
from weftscan.service.classify.crops import middle_of
from weftscan.service.classify.model import (
    Classifier,
    Guess,
    Labels,
    likeliest_temperature,
    reach_of,
    squared_distances,
)
from weftscan.service.classify.paper import complete_dictionary

# Candidates, of which training takes those with the least leave-one-out error.
LAYOUT_WEIGHTS = (0.05, 0.5)
HISTOGRAM_WEIGHTS = (0.0, 0.15)
SHARPNESSES = (0.05, 0.2)
GAMMAS = (0.003, 0.03, 0.3)
TEMPERATURES = np.geomspace(1, 12, 24)


def look_at(crop: NDArray[np.uint8]) -> Description:
    return describe(middle_of(crop))


def _groups(description: Description, atoms: F64) -> tuple[F64, F64, F64]:
    return description.appearance, description.layout, np.sqrt(histograms(description.responses, atoms)).ravel()


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelClassifier(Classifier):
    method = "kernel"

    atoms: F64
    centre: F64
    gain: F64  # features become points by (features - centre) * gain
    points: F64  # the training crops
    weights: F64  # (points, classes), scaled so that a softmax gives the confidence

    @cached_property
    def _lengths(self) -> F64:
        lengths: F64 = (self.points * self.points).sum(axis=1)
        return lengths

    def judge(self, description: Description) -> Guess:
        point = (np.concatenate(_groups(description, self.atoms)) - self.centre) * self.gain
        distances = self._lengths - 2 * (self.points @ point) + point @ point
        return self._guess(np.exp(-distances) @ self.weights, distances.min())

    def classify(self, crop: NDArray[np.uint8]) -> Guess:
        return self.judge(look_at(crop))


def fit(
    descriptions: Sequence[Description], labels: Labels, classes: Sequence[str], harmless: Sequence[str] = ()
) -> KernelClassifier:
    atoms = complete_dictionary([description.responses for description in descriptions], labels)
    groups = [np.stack(group) for group in zip(*(_groups(each, atoms) for each in descriptions), strict=True)]
    sizes, features = [group.shape[1] for group in groups], np.hstack(groups)
    # Each feature gets unit spread, but for the histograms: an atom that is hardly used should stay small.
    spreads = np.concatenate([groups[0].std(axis=0), groups[1].std(axis=0), np.full(sizes[2], groups[2].std())]) + 1e-3
    centre, truth = features.mean(axis=0), np.eye(len(classes))[labels]
    targets, trials = truth - truth.mean(axis=0), []
    for layout, histogram, sharpness in product(LAYOUT_WEIGHTS, HISTOGRAM_WEIGHTS, SHARPNESSES):
        gain = np.repeat(np.sqrt(sharpness * np.array([1, layout, histogram]) / sizes), sizes) / spreads
        values, vectors = np.linalg.eigh(np.exp(-squared_distances((features - centre) * gain)))
        for gamma in GAMMAS:
            weights = vectors @ (vectors.T @ targets / (values + gamma)[:, None])
            misses = weights / (vectors**2 @ (1 / (values + gamma)))[:, None]  # each crop's, were it left out
            trials.append(((misses**2).mean(), gain, weights, targets - misses))
    _, gain, weights, left_out = min(trials, key=lambda trial: trial[0])
    points = (features - centre) * gain
    return KernelClassifier(
        classes=tuple(classes),
        harmless=tuple(harmless),
        reach=reach_of(points),
        atoms=atoms,
        centre=centre,
        gain=gain,
        points=points,
        weights=likeliest_temperature(TEMPERATURES, left_out, labels) * weights,
    )
