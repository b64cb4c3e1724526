"""The published classifier, unaltered: the yardstick that `classes train` reports beside ours."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from weftscan.kernels.jit import F64
from weftscan.kernels.mr8 import mr8
from weftscan.kernels.sparse import class_errors, histograms, learn_dictionary
from weftscan.service.classify.crops import middle_of

Labels = NDArray[np.int64]

# The paper leaves these open.
STRONGEST_PIXELS = 300
RESPONSE_GAIN = 5  # at 1, λ = 0.5 zeroes much of each code and the method does worse
ATOMS_A_CLASS = 24
SIGNALS_A_CLASS = 3000
GAMMAS = (1e-4, 1e-3, 1e-2, 1e-1)
OMEGAS = np.linspace(0.05, 0.95, 10)
FOLDS = 5


def strongest_responses(crop: NDArray[np.uint8]) -> F64:
    responses = RESPONSE_GAIN * mr8(middle_of(crop)).reshape(8, -1).T
    return responses[np.argsort(-(responses * responses).sum(axis=1))[:STRONGEST_PIXELS]].astype(float)


def folds(labels: Labels, seed: int = 0) -> list[NDArray[np.bool_]]:
    """Masks that share each class out evenly, at random."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    return [np.argsort(order) % FOLDS == fold for fold in range(FOLDS)]


def complete_dictionary(responses: Sequence[F64], labels: Labels) -> F64:
    """Every class's own dictionary, end to end."""
    rng = np.random.default_rng(0)
    signals = (
        np.concatenate([responses[i] for i in np.flatnonzero(labels == label).tolist()]) for label in np.unique(labels)
    )
    return np.concatenate(
        [learn_dictionary(rng.permutation(own)[:SIGNALS_A_CLASS], ATOMS_A_CLASS, rng) for own in signals]
    )


def _errors(known: F64, labels: Labels, tested: F64, gamma: float, classes: int) -> F64:
    return np.stack([class_errors(known[:, kind], labels, tested[:, kind], gamma, classes) for kind in range(2)])


def _fused(errors: F64, omega: float) -> Labels:
    """Equations 15 and 16."""
    best: Labels = (omega * errors[0] + (1 - omega) * errors[1]).argmin(axis=1)
    return best


def classify_as_published(training: Sequence[F64], labels: Labels, testing: Sequence[F64]) -> Labels:
    """Train and answer. γ and ω are chosen by cross-validation inside the training set."""
    atoms, classes = complete_dictionary(training, labels), int(labels.max()) + 1
    known, tested = (np.stack([histograms(signals, atoms) for signals in part]) for part in (training, testing))
    right = dict.fromkeys(product(GAMMAS, OMEGAS), 0)
    for held, gamma in product(folds(labels), GAMMAS):
        errors = _errors(known[~held], labels[~held], known[held], gamma, classes)
        for omega in OMEGAS:
            right[gamma, omega] += int((_fused(errors, omega) == labels[held]).sum())
    gamma, omega = max(right, key=right.__getitem__)
    return _fused(_errors(known, labels, tested, gamma, classes), omega)
