"""Joint low-rank decomposition of McDerf features, and the background model that is learnt from it."""

import numpy as np

from weftscan.kernels.jit import F32, F64, kernel, loop

ROUNDS = 60
GROWTH = 1.25  # of the penalty, each round
TOLERANCE = 1e-4
BATCH = 128  # columns scored at once; their features fit a first-level cache of 32 kB
RIDGE = 1e-3  # of the mean variance; no direction is trusted to be quieter than this


def decompose(features: F64, weight: float | None = None) -> tuple[F64, F64]:
    """Split features (orientations, taps, patches) into L and S by augmented Lagrange multipliers.

    Minimises  sum_k ||L_k||_* + weight * ||[S_1; ...; S_H]||_2,1  subject to  F_k = L_k + S_k.
    The default weight leaves about a twentieth of the patches room to be sparse, whatever their number.
    """
    orientations, taps, patches = features.shape
    weight = weight or float(np.sqrt(orientations * min(taps, 20) / patches))
    size = float(np.linalg.norm(features)) + 1e-12
    penalty = 1.25 * np.sqrt(orientations) / size
    low, sparse, multiplier = np.zeros_like(features), np.zeros_like(features), np.zeros_like(features)
    for _ in range(ROUNDS):
        low = _shrink_singular_values(features - sparse + multiplier / penalty, 1 / penalty)
        rest = features - low + multiplier / penalty
        norms = np.sqrt(np.einsum("ktp,ktp->p", rest, rest)) + 1e-12
        sparse = rest * np.maximum(1 - weight / penalty / norms, 0)
        error = features - low - sparse
        if np.linalg.norm(error) < TOLERANCE * size:
            break
        multiplier += penalty * error
        penalty *= GROWTH
    return low, sparse


def _shrink_singular_values(matrices: F64, by: float) -> F64:
    """There are far fewer taps than patches, so the small Gram matrix gives the singular vectors."""
    squares, vectors = np.linalg.eigh(matrices @ matrices.transpose(0, 2, 1))
    kept = np.maximum(1 - by / np.sqrt(np.maximum(squares, 1e-24)), 0)
    return np.asarray((vectors * kept[:, None, :]) @ vectors.transpose(0, 2, 1) @ matrices)


def saliency(sparse: F64) -> F64:
    """Each patch's column norms, summed over the orientations."""
    return np.asarray(np.linalg.norm(sparse, axis=1).sum(axis=0))


def ordinary(values: F64 | F32, spreads: float) -> np.ndarray:
    """Which values lie no more than `spreads` robust deviations above the median."""
    middle = np.median(values)
    return np.asarray(values <= middle + spreads * 1.4826 * np.median(np.abs(values - middle)))


def whitening(samples: F64 | F32) -> F32:
    """The matrix W for which |W f| is a sample's distance from the background that these columns span.

    It takes the principal directions, and divides each by the spread of good cloth along it. The wide ones are the
    background's subspace and count for next to nothing; the rest measure the residual by its own covariance.
    W is then turned to be upper triangular, which changes no distance.
    """
    size, count = samples.shape
    exact = samples.astype(np.float64)
    variances, directions = np.linalg.eigh(exact @ exact.T / count)
    # Few samples make some directions look quieter than they are.
    ridge = RIDGE * variances.mean() + np.median(variances) * size / count + 1e-12
    matrix = directions.T / np.sqrt(np.abs(variances) + ridge)[:, None]
    return np.ascontiguousarray(np.linalg.qr(matrix, mode="r"), np.float32)


@loop
def _add_products(weights: F32, row: int, column: int, batch: F32, sums: F32) -> None:
    """sums[:4] += weights[row : row + 4, column : column + 4] @ batch[:4], with rows of BATCH values."""
    a0, a1, a2, a3 = weights[row, column], weights[row, column + 1], weights[row, column + 2], weights[row, column + 3]
    row += 1
    b0, b1, b2, b3 = weights[row, column], weights[row, column + 1], weights[row, column + 2], weights[row, column + 3]
    row += 1
    c0, c1, c2, c3 = weights[row, column], weights[row, column + 1], weights[row, column + 2], weights[row, column + 3]
    row += 1
    d0, d1, d2, d3 = weights[row, column], weights[row, column + 1], weights[row, column + 2], weights[row, column + 3]
    for i in range(BATCH):
        f0, f1, f2, f3 = batch[i], batch[BATCH + i], batch[2 * BATCH + i], batch[3 * BATCH + i]
        sums[i] = sums[i] + a0 * f0 + a1 * f1 + a2 * f2 + a3 * f3
        sums[BATCH + i] = sums[BATCH + i] + b0 * f0 + b1 * f1 + b2 * f2 + b3 * f3
        sums[2 * BATCH + i] = sums[2 * BATCH + i] + c0 * f0 + c1 * f1 + c2 * f2 + c3 * f3
        sums[3 * BATCH + i] = sums[3 * BATCH + i] + d0 * f0 + d1 * f1 + d2 * f2 + d3 * f3


@kernel
def distances(whitening: F32, features: F32) -> F32:
    """|W f| for each column f. W is upper triangular, with a multiple of four rows.

    Against a matrix product this halves the arithmetic, and the products never leave the first-level cache.
    """
    size, count = features.shape
    out, squares = np.empty(count, np.float32), np.empty(BATCH, np.float32)
    batch, sums = np.zeros(size * BATCH, np.float32), np.empty(4 * BATCH, np.float32)
    for first in range(0, count, BATCH):
        taken = min(BATCH, count - first)
        for row in range(size):
            source, target = features[row, first:], batch[row * BATCH :]
            for i in range(taken):
                target[i] = source[i]
        squares[:] = 0
        for row in range(0, size, 4):
            for i in range(4 * BATCH):
                sums[i] = 0
            for column in range(row, size, 4):
                _add_products(whitening, row, column, batch[column * BATCH :], sums)
            for i in range(BATCH):
                a, b, c, d = sums[i], sums[BATCH + i], sums[2 * BATCH + i], sums[3 * BATCH + i]
                squares[i] += a * a + b * b + c * c + d * d
        result = out[first:]
        for i in range(taken):
            result[i] = np.sqrt(squares[i])
    return out
