import numpy as np
from scipy.optimize import minimize

from kernels.sparse import LAMBDA, NEAREST_ATOMS, class_errors, histograms, learn_dictionary, unit_rows


def test_k_svd_finds_the_atoms_that_made_the_signals():
    rng = np.random.default_rng(0)
    atoms = np.linalg.qr(rng.normal(size=(8, 8)))[0][:4]
    signals = atoms[rng.integers(4, size=600)] * rng.uniform(3, 6, (600, 1)) + rng.normal(0, 0.3, (600, 8))
    assert (atoms @ learn_dictionary(signals, 8, rng).T).max(axis=1).min() > 0.99


def test_the_histograms_follow_the_papers_equations():
    rng = np.random.default_rng(1)
    atoms, signals = unit_rows(rng.normal(size=(20, 8))), rng.normal(0, 2, (6, 8))
    expected = np.zeros((2, 20))
    for y in signals:
        near = np.argsort(np.linalg.norm(atoms - y, axis=1))[:NEAREST_ATOMS]
        both_signs = np.vstack([atoms[near], -atoms[near]])
        parts = minimize(
            lambda x, y=y, a=both_signs: ((y - x @ a) ** 2).sum() + LAMBDA * x.sum(),
            np.zeros(14),
            bounds=[(0, None)] * 14,
        ).x
        code = parts[:7] - parts[7:]
        expected[0, near] += abs(code) / abs(code).sum()
        expected[1, near] += np.linalg.norm(y - code[:, None] * atoms[near], axis=1)
    assert np.allclose(histograms(signals, atoms), unit_rows(expected), atol=0.01)


def test_class_errors_equal_the_ridge_solution():
    rng = np.random.default_rng(2)
    known, tested, labels = rng.random((12, 5)), rng.random(5), np.arange(12) % 3
    code = np.linalg.inv(known @ known.T + 0.1 * np.eye(12)) @ known @ tested
    expected = [np.linalg.norm(tested - (code * (labels == label)) @ known) for label in range(3)]
    assert np.allclose(class_errors(known, labels, tested[None], 0.1, 3), [expected])
