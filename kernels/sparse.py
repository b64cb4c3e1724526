"""Sparse coding as in the paper on classifying defects of glass cloth. Signals and atoms are rows."""

import numpy as np
from numpy.typing import NDArray

from weftscan.kernels.jit import F64, kernel

LAMBDA = 0.5  # the paper's weight of the l1 term
NEAREST_ATOMS = 7  # the paper's, one less than a response's eight values
PURSUIT_STEPS = 4
ROUNDS = 10  # of pursuit and K-SVD
MOST_SWEEPS = 200  # of coordinate descent
SETTLED = 1e-3


def unit_rows(rows: F64) -> F64:
    unit: F64 = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
    return unit


def matching_pursuit(signals: F64, atoms: F64) -> F64:
    """(signals, atoms) codes. A step is taken while it lowers ‖y − xA‖² + λ‖x‖₁."""
    codes, rest, each = np.zeros((len(signals), len(atoms))), signals.copy(), np.arange(len(signals))
    for _ in range(PURSUIT_STEPS):
        products = rest @ atoms.T
        best = np.abs(products).argmax(axis=1)
        step = products[each, best]
        step[np.abs(step) <= LAMBDA] = 0
        codes[each, best] += step
        rest -= step[:, None] * atoms[best]
    return codes


def learn_dictionary(signals: F64, size: int, rng: np.random.Generator) -> F64:
    """`size` unit atoms for equation 3, by matching pursuit and K-SVD in turn."""
    atoms = unit_rows(signals[rng.choice(len(signals), size, replace=len(signals) < size)])
    for _ in range(ROUNDS):
        codes = matching_pursuit(signals, atoms)
        rest = signals - codes @ atoms
        for index in range(size):
            users = np.flatnonzero(codes[:, index])
            if not len(users):
                atoms[index] = unit_rows(signals[rng.integers(len(signals))])
                continue
            without = rest[users] + np.outer(codes[users, index], atoms[index])
            atom = np.linalg.eigh(without.T @ without)[1][:, -1]  # the first right singular vector
            weights = without @ atom
            atoms[index] = atom if weights.sum() >= 0 else -atom  # "nearest atom" cares about the sign
            rest[users] = without - np.outer(weights, atom)
    return atoms


@kernel
def _histograms(products: F64, energies: F64, gram: F64, nearest: NDArray[np.int64]) -> F64:
    sums = np.zeros((2, len(gram)))
    code, pulls = np.zeros(NEAREST_ATOMS), np.zeros(NEAREST_ATOMS)
    overlaps = np.zeros((NEAREST_ATOMS, NEAREST_ATOMS))
    for signal, near in enumerate(nearest):
        for j in range(NEAREST_ATOMS):
            code[j], pulls[j] = 0.0, products[signal, near[j]]
            for k in range(NEAREST_ATOMS):
                overlaps[j, k] = gram[near[j], near[k]]
        for _ in range(MOST_SWEEPS):
            moved = 0.0
            for j in range(NEAREST_ATOMS):
                # `pulls` holds each atom's product with what is left of the signal.
                free = pulls[j] + code[j]
                step = free - min(max(free, -LAMBDA / 2), LAMBDA / 2) - code[j]
                code[j] += step
                moved = max(moved, abs(step))
                for k in range(NEAREST_ATOMS):
                    pulls[k] -= step * overlaps[j, k]
            if moved < SETTLED:
                break
        total = max(np.abs(code).sum(), 1e-12)
        for j, atom in enumerate(near):
            sums[0, atom] += abs(code[j]) / total
            sums[1, atom] += np.sqrt(max(energies[signal] - 2 * code[j] * products[signal, atom] + code[j] ** 2, 0.0))
    return sums


def histograms(signals: F64, atoms: F64) -> F64:
    """(2, atoms) at unit length: the coefficient and residual histograms of equations 4 to 6.

    Each signal is coded on its nearest atoms by the lasso.
    """
    products = signals @ atoms.T
    nearest = np.ascontiguousarray(np.argsort(-products, axis=1)[:, :NEAREST_ATOMS])
    return unit_rows(_histograms(products, (signals * signals).sum(axis=1), atoms @ atoms.T, nearest))


def class_errors(known: F64, labels: NDArray[np.int64], tested: F64, gamma: float, classes: int) -> F64:
    """(tested, classes): ‖h − ρᵢΨᵢ‖ with ρ = hΨᵀ(ΨΨᵀ + γI)⁻¹, equations 7 to 14.

    Equations 9 and 10 are printed without γ, but the matrix is then singular once crops outnumber atoms.
    """
    codes = tested @ np.linalg.solve(known.T @ known + gamma * np.eye(known.shape[1]), known.T)
    rebuilt = (codes[:, labels == label] @ known[labels == label] for label in range(classes))
    return np.stack([np.linalg.norm(tested - part, axis=1) for part in rebuilt], axis=1)
