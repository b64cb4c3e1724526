"""The published classifier, unaltered. The paper gives no confidence, so that is ours; it never changes the class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from weftscan.kernels.jit import F64
from weftscan.kernels.mr8 import mr8
from weftscan.kernels.sparse import class_errors, histograms, learn_dictionary
from weftscan.service.classify.crops import middle_of
from weftscan.service.classify.model import Classifier, Guess, Labels, likeliest_temperature, reach_of

# The paper leaves these open.
STRONGEST_PIXELS = 300
RESPONSE_GAIN = 5  # at 1, λ = 0.5 zeroes much of each code and the method does worse
ATOMS_A_CLASS = 24
SIGNALS_A_CLASS = 3000
GAMMAS = (1e-4, 1e-3, 1e-2, 1e-1)
OMEGAS = np.linspace(0.05, 0.95, 10)
FOLDS = 5

TEMPERATURES = np.geomspace(1, 100, 40)  # the errors are those of unit vectors, so they differ by less than 1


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


def _fused(errors: F64, omega: float) -> F64:
    """Equation 15. The class with the least is the answer."""
    return np.asarray(omega * errors[0] + (1 - omega) * errors[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class PaperClassifier(Classifier):
    method = "paper"

    atoms: F64
    known: F64  # (training crops, 2, atoms): their coefficient and residual histograms
    labels: Labels
    gamma: float
    omega: float
    temperature: float  # turns errors into log odds

    @cached_property
    def _projections(self) -> F64:
        """(2, training crops, atoms): equations 9 and 10, solved once and not for every crop."""
        ridge = self.gamma * np.eye(len(self.atoms))
        return np.stack([np.linalg.solve(own.T @ own + ridge, own.T).T for own in self.known.transpose(1, 0, 2)])

    def judge(self, responses: F64) -> Guess:
        tested = histograms(responses, self.atoms)
        codes = self._projections @ tested[:, :, None]
        rebuilt = (codes * np.eye(len(self.classes))[self.labels]).transpose(0, 2, 1) @ self.known.transpose(1, 0, 2)
        errors = _fused(np.linalg.norm(tested[:, None] - rebuilt, axis=2), self.omega)
        return self._guess(-self.temperature * errors, ((self.known - tested) ** 2).sum(axis=(1, 2)).min())

    def classify(self, crop: NDArray[np.uint8]) -> Guess:
        return self.judge(strongest_responses(crop))


def fit(
    responses: Sequence[F64], labels: Labels, classes: Sequence[str], harmless: Sequence[str] = ()
) -> PaperClassifier:
    """γ and ω are chosen by cross-validation inside the training set."""
    atoms = complete_dictionary(responses, labels)
    known = np.stack([histograms(signals, atoms) for signals in responses])
    left_out = {gamma: np.empty((2, len(labels), len(classes))) for gamma in GAMMAS}
    for held, gamma in product(folds(labels), GAMMAS):
        left_out[gamma][:, held] = _errors(known[~held], labels[~held], known[held], gamma, len(classes))
    fused = {(gamma, omega): _fused(left_out[gamma], omega) for gamma, omega in product(GAMMAS, OMEGAS)}
    gamma, omega = max(fused, key=lambda setting: (fused[setting].argmin(axis=1) == labels).sum())
    return PaperClassifier(
        classes=tuple(classes),
        harmless=tuple(harmless),
        reach=reach_of(known.reshape(len(known), -1)),
        atoms=atoms,
        known=known,
        labels=labels,
        gamma=gamma,
        omega=float(omega),
        temperature=likeliest_temperature(TEMPERATURES, -fused[gamma, omega], labels),
    )
