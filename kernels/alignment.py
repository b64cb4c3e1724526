"""Aligning a tile's cells with a pattern: Lucas and Kanade's method on blocks, held together by a smooth mesh."""

import numpy as np

from weftscan.kernels.jit import F32, F64, U8, kernel, loop

BLOCK = 8  # cells a side. Each block also takes the next row and column, so that no outline falls between two
STRIDE = 4  # half-size pixels in a cell
MEAN_WEIGHT = 0.02  # of a block's mean residual, which the light moves too, against its variation
INDEPENDENT = 0.25  # the share of a block's cells that count as evidence, since neighbours share their yarns
SUREST_PX = 0.6  # no block tells its place better, so that the mesh does not bend to a faulty outline
LEAST_CELLS = 24  # of a block, to judge it by
LIGHT_SLACK = 0.2  # by which a block's grey may differ from the tile's, before that tells against the fit

# What `compare` gives for each block. Variances and products are means over its cells, about the block's own mean.
COUNT, MEAN, RESIDUAL, EXPECTED, COVARIANCE, XX, XY, YY, XE, YE = range(10)


@kernel
def compare(cells: F32, usable: U8, tones: U8, corners: F64, scale: float, reach: int, level: float) -> tuple[F32, F32]:
    """Each block's statistics, and what each cell is expected to be.

    cells: logarithms of grey. A cell of tone t is expected at t * scale + level, and what is left is its residual.
    corners: (rows, columns, 2), x and y in `tones` of each block's first cell.
    reach: on each side, in pixels of `tones`, over which slopes are taken. They are given for a pixel of the cloth.
    """
    rows, columns = corners.shape[:2]
    found, expected = np.zeros((rows, columns, 10), np.float32), np.empty(cells.shape, np.float32)
    slope, gain, base = np.float32(1 / (2 * reach)), np.float32(scale), np.float32(level)
    flat, width = tones.ravel(), tones.shape[1]
    aside, ahead = np.uint64(reach), np.uint64(reach * width)
    for row in range(rows):
        for column in range(columns):
            left, top = int(corners[row, column, 0] + 0.5), int(corners[row, column, 1] + 0.5)
            dx, dy = np.float32(corners[row, column, 0] - left), np.float32(corners[row, column, 1] - top)
            n = e1 = t1 = x1 = y1 = ee = tt = et = xx = xy = yy = xe = ye = np.float32(0)
            first = np.float32(flat[top * width + left])
            for i in range(min(BLOCK + 1, cells.shape[0] - row * BLOCK)):
                y = np.uint64(row * BLOCK + i)
                for j in range(min(BLOCK + 1, cells.shape[1] - column * BLOCK)):
                    x, at = np.uint64(column * BLOCK + j), np.uint64((top + i * STRIDE) * width + left + j * STRIDE)
                    gx = (np.float32(flat[at + aside]) - np.float32(flat[at - aside])) * slope
                    gy = (np.float32(flat[at + ahead]) - np.float32(flat[at - ahead])) * slope
                    tone = np.float32(flat[at]) + gx * dx + gy * dy
                    expected[y, x] = grey = tone * gain + base
                    if usable[y, x]:
                        e, t = cells[y, x] - grey, tone - first
                        n, e1, t1, x1, y1 = n + np.float32(1), e1 + e, t1 + t, x1 + gx, y1 + gy
                        ee, tt, et = ee + e * e, tt + t * t, et + e * t
                        xx, xy, yy, xe, ye = xx + gx * gx, xy + gx * gy, yy + gy * gy, xe + gx * e, ye + gy * e
            if n:
                out, kept, g = found[row, column], (1 - MEAN_WEIGHT) / n, scale / 2
                out[COUNT], out[MEAN], out[RESIDUAL] = n, e1 / n, np.maximum(ee - e1 * e1 / n, 0) / n
                out[EXPECTED], out[COVARIANCE] = (tt - t1 * t1 / n) / n * scale**2, (et - e1 * t1 / n) / n * scale
                out[XX], out[YY] = (xx - x1 * x1 * kept) / n * g * g, (yy - y1 * y1 * kept) / n * g * g
                out[XY] = (xy - x1 * y1 * kept) / n * g * g
                out[XE], out[YE] = (xe - x1 * e1 * kept) / n * g, (ye - y1 * e1 * kept) / n * g
    return found, expected


@kernel
def judge_blocks(found: F32, light: float, noise: float, structure: float) -> tuple[np.ndarray, np.ndarray, F32]:
    """From what `compare` found: the blocks that show their outline, those that disagree, and what each costs.

    `light` is the tile's usual residual. `noise` and `structure` are the variances of the weave and of an outline.
    """
    shape, least = found.shape[:2], max(1.5 * noise, 0.08 * structure)
    good, bad, costs = np.zeros(shape, np.bool_), np.zeros(shape, np.bool_), np.zeros(shape, np.float32)
    for at in np.ndindex(*shape):
        block = found[at]
        if block[COUNT] >= LEAST_CELLS:
            expected, shared = block[EXPECTED], block[EXPECTED] + 2 * block[COVARIANCE]
            excess = max(block[RESIDUAL] - noise, 0) + max(abs(block[MEAN] - light) - LIGHT_SLACK, 0) ** 2 / 4
            bad[at] = excess > max(0.35 * max(expected, shared + block[RESIDUAL]), least)
            good[at] = not bad[at] and expected > 0.15 * structure and shared > expected / 3
            costs[at] = np.log1p(excess / least)
    return good, bad, costs


@loop
def _weight(block: F32, noise: float) -> float:
    """How far a block is believed: the less, the more of it the pattern leaves unexplained."""
    residual = max(block[RESIDUAL], noise)
    strays = (residual - noise) / (0.5 * block[EXPECTED] + 2 * noise)
    weight = INDEPENDENT * block[COUNT] / (residual * (1 + strays**2))
    return float(weight / (1 + weight * (block[XX] + block[YY]) * SUREST_PX**2))


@loop
def _tie(band: F64, pull: F64, values: F64, at: int, step: int, order: int, weight: float) -> None:
    """Add weight * (the first or second difference of values + solution)², for both parts of a place."""
    a, b, c = (1.0, -1.0, 0.0) if order == 1 else (1.0, -2.0, 1.0)
    for i in range(at, at + 2):
        j, k = i + step, i + order * step
        now = weight * (a * values[i] + b * values[j] + c * values[k])
        pull[i], pull[j] = pull[i] - a * now, pull[j] - b * now
        pull[k] -= c * now
        band[i, 0] += weight * a * a
        band[j, 0] += weight * b * b
        band[k, 0] += weight * c * c
        band[i, step] += weight * a * b
        band[i, order * step] += weight * a * c
        band[j, (order - 1) * step] += weight * b * c


@loop
def _solve_banded(band: F64, values: F64) -> None:
    """By LDLᵀ, in place. band[i, d] is the matrix at (i, i + d), and both arrays have a band's width to spare."""
    width = band.shape[1]
    for i in range(len(values) - width):
        row, inverse = band[i], 1 / band[i, 0]
        for d in range(1, width):
            share, other = row[d] * inverse, band[i + d]
            values[i + d] -= share * values[i]
            for k in range(width - d):
                other[k] -= share * row[np.uint64(d + k)]
    for i in range(len(values) - width - 1, -1, -1):
        total = values[i]
        for d in range(1, width):
            total -= band[i, d] * values[i + d]
        values[i] = total / band[i, 0]


@kernel
def smooth_step(found: F32, noise: float, offsets: F64, expected: F64, joined: U8, spreads: F64) -> F64:
    """The Gauss-Newton step of a mesh of `offsets` (rows, columns, 2) toward what `compare` found.

    joined: for each column, whether it is tied to the next.
    spreads: the usual size, in pixels, of the mesh's second differences, and of its departure from `expected`:
    in that departure's first differences across, in those along, and in itself.
    """
    rows, columns = found.shape[:2]
    across, size = 2 * rows, 2 * rows * columns
    band, pull = np.zeros((size + 2 * across + 1, 2 * across + 1)), np.zeros(size + 2 * across + 1)
    shape = offsets.transpose(1, 0, 2).copy().ravel()
    change = shape - expected.transpose(1, 0, 2).copy().ravel()
    bending, shearing, stretching, moving = 1 / spreads**2
    for column in range(columns):
        for row in range(rows):
            i, block = column * across + 2 * row, found[row, column]
            weight = _weight(block, noise)
            band[i, 0] += weight * block[XX] + moving
            band[i, 1] += weight * block[XY]
            band[i + 1, 0] += weight * block[YY] + moving
            pull[i] += weight * block[XE] - moving * change[i]
            pull[i + 1] += weight * block[YE] - moving * change[i + 1]
            if row + 1 < rows:
                _tie(band, pull, change, i, 2, 1, stretching)
            if row + 2 < rows:
                _tie(band, pull, shape, i, 2, 2, bending)
            if column + 1 < columns and joined[column]:
                _tie(band, pull, change, i, across, 1, shearing)
                if column + 2 < columns and joined[column + 1]:
                    _tie(band, pull, shape, i, across, 2, bending)
    _solve_banded(band, pull)
    return pull[:size].reshape(columns, rows, 2).transpose(1, 0, 2).copy()


@kernel
def best_shifts(image: F32, corners: F64, side: tuple[int, int], shift: tuple[int, int], reach: int) -> F64:
    """How well windows of `image` recur near `shift` (x, y), each about its own mean.

    corners: (windows, 2), x and y. For each: the least mean squared difference, that between unrelated windows of the
    same variances, and the shift that gives the least, between pixels. NaN where a window leaves the known image.
    """
    (width, lines), count = side, 2 * reach + 1
    out, costs = np.full((len(corners), 4), np.nan), np.empty((count, count))
    for index in range(len(corners)):
        x, y = int(corners[index, 0]), int(corners[index, 1])
        left, top = x + shift[0] - reach, y + shift[1] - reach
        right, bottom = max(x, left + 2 * reach) + width, max(y, top + 2 * reach) + lines
        if min(x, y, left, top) < 0 or right > image.shape[1] or bottom > len(image):
            continue
        for i in range(count):
            for j in range(count):
                total = squares = np.float32(0)
                for line in range(lines):
                    one, other = image[y + line, x : x + width], image[top + i + line, left + j : left + j + width]
                    for k in range(width):
                        total += one[k] - other[k]
                        squares += (one[k] - other[k]) * (one[k] - other[k])
                apart = 1 + 1e-3 * ((i - reach) ** 2 + (j - reach) ** 2)  # along a stripe, no shift is best
                costs[i, j] = (squares / (width * lines) - (total / (width * lines)) ** 2) * apart
        if np.isnan(costs).any():
            continue
        i, j = divmod(int(costs.argmin()), count)
        dx, gain_x = _vertex(costs[i], j)
        dy, gain_y = _vertex(costs[:, j], i)
        out[index, 0] = max(costs[i, j] - gain_x - gain_y, 0.05 * costs[i, j])
        out[index, 1] = image[y : y + lines, x : x + width].var() + image[top + i :, left + j :][:lines, :width].var()
        out[index, 2], out[index, 3] = left + j + dx - x, top + i + dy - y
    return out


@loop
def _vertex(costs: F64, at: int) -> tuple[float, float]:
    """How far from `at` the parabola through it and its neighbours has its least, and how much less that is."""
    if at == 0 or at == len(costs) - 1:
        return 0.0, 0.0
    slope, bend = (costs[at + 1] - costs[at - 1]) / 2, costs[at - 1] + costs[at + 1] - 2 * costs[at]
    return (-slope / bend, slope * slope / (2 * bend)) if bend > 0 else (0.0, 0.0)
