import numpy as np
from scipy.optimize import minimize

from weftscan.kernels import sparse
from weftscan.kernels.sparse import LAMBDA, NEAREST_ATOMS, class_errors, histograms, learn_dictionary, unit_rows


def test_k_svd_more_than_halves_the_error_of_its_starting_atoms(monkeypatch):
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.normal(size=(6, 8)))
    signals = (rng.uniform(3, 6, (600, 6)) * (rng.random((600, 6)).argsort() < 2)) @ atoms

    def error(dictionary):
        return ((signals - sparse.matching_pursuit(signals, dictionary) @ dictionary) ** 2).mean()

    learnt = learn_dictionary(signals, 6, np.random.default_rng(1))
    monkeypatch.setattr(sparse, "ROUNDS", 0)
    assert error(learnt) < 0.5 * error(learn_dictionary(signals, 6, np.random.default_rng(1)))
    assert np.allclose(np.linalg.norm(learnt, axis=1), 1)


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
