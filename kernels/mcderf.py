"""McDerf features for every patch of the cloth, on orientation maps that are pooled as they are made.

The paper blurs six full-size maps at every scale. Its smallest ring is wider than a cell, so pooling each map
to cells first loses little and leaves a 64th of the work.
"""

import numpy as np

from weftscan.kernels.filters import gaussian, smooth
from weftscan.kernels.jit import F32, I16, I32, U8, kernel, loop

ORIENTATIONS = 6
INDEPENDENT = 5  # maps 0 - 3 + 2 - 5 = 1 - 4, as derivatives are linear, so the last adds nothing to a joint model
CELL = 8
PATCH_CELLS = 2
SPAN = 1024  # columns worked on at once; a constant, so that the compiler knows the sums do not overlap
BLURS = (0.85, 1.5)  # in cells; each is applied to the one before, so the scales double

# Offsets in cells from a patch's first cell. The rings' radii are 0.7 and 1.6 cells.
RINGS = (
    ((0, 0), (0, 1), (1, 0), (1, 1)),
    ((-1, 0), (-1, 1), (0, -1), (1, -1), (0, 2), (1, 2), (2, 0), (2, 1)),
)
TAPS = np.array([(scale, dy, dx) for scale, ring in enumerate(RINGS) for dy, dx in ring], np.int32)
_WEIGHTS = [gaussian(sigma) for sigma in BLURS]


@loop
def _gradients(pixels: U8, stride: int, middles: np.ndarray, count: int, turn: I16, sums: I16) -> None:
    """Derivatives at 0, 60 and 120 degrees, with sin 60 taken as 7/8, summed over a cell's rows. They fit 16 bits.

    `pixels` is flat, and `middles` are the places in it at which the rows begin.
    """
    zero, one, down = np.int16(0), np.uint64(1), np.uint64(stride)
    cosine, sine = turn[0], turn[1]
    starts = (middles[0], middles[1], middles[2], middles[3], middles[4], middles[5], middles[6], middles[7])
    for i in range(min(count, SPAN)):
        forward = up = back = hs = vs = zero
        for line in range(CELL):
            at = starts[line] + np.uint64(i)
            # Operators would widen to 64 bits; these functions keep to 16, which is four times as many lanes.
            gx = np.subtract(np.int16(pixels[at + one]), np.int16(pixels[at - one]))
            gy = np.subtract(np.int16(pixels[at + down]), np.int16(pixels[at - down]))
            h, v = np.multiply(gx, cosine), np.multiply(gy, sine)
            forward, up = np.add(forward, max(h, zero)), np.add(up, max(np.add(v, h), zero))
            back = np.add(back, max(v, h))  # max(v - h, 0) + h
            hs, vs = np.add(hs, h), np.add(vs, v)
        sums[i], sums[SPAN + i], sums[2 * SPAN + i] = np.add(forward, forward), up, np.subtract(back, hs)
        sums[3 * SPAN + i], sums[4 * SPAN + i] = np.add(hs, hs), np.add(hs, vs)


@loop
def _sum_cells(sums: I16, pairs: I32, cells: F32) -> None:
    words = sums.view(np.int32)
    for i in range(len(pairs)):
        pairs[i] = np.int32(np.int32(np.int16(words[i])) + np.int32(words[i] >> 16))
    for i in range(len(cells)):
        total = np.int32(pairs[4 * i] + pairs[4 * i + 1] + pairs[4 * i + 2] + pairs[4 * i + 3])
        cells[i] = np.float32(total) * np.float32(1 / (8 * CELL * CELL))


@kernel
def orientation_maps(pixels: U8, x: int, width: int) -> F32:
    """(6, rows / 8, width / 8): cell means of max(dI/do, 0) for o = 0, 60 ... 300 degrees, from column `x` on.

    Derivatives are central differences; the outermost pixels take their neighbours' derivative.
    """
    rows, stride = pixels.shape
    maps = np.empty((ORIENTATIONS, rows // CELL, width // CELL), np.float32)
    sums, pairs = np.zeros(5 * SPAN, np.int16), np.empty(5 * SPAN // 2, np.int32)
    cells, middles = np.empty((5, SPAN // CELL), np.float32), np.empty(CELL, np.uint64)
    turn = np.array((4, 7), np.int16)  # as constants, they would be multiplied out into more instructions
    for row in range(rows // CELL):
        for start in range(x, x + width, SPAN):
            end = min(start + SPAN, x + width)
            low, high = max(start, x + 1), min(end, x + width - 1)
            for line in range(CELL):
                middles[line] = min(max(row * CELL + line, 1), rows - 2) * stride + low
            _gradients(pixels.reshape(-1), stride, middles, high - low, turn, sums[low - start :])
            for part in range(0, 5 * SPAN, SPAN):
                sums[part] = sums[part + low - start]
                sums[part + end - start - 1] = sums[part + high - start - 1]
            _sum_cells(sums, pairs, cells.reshape(-1))
            first, count = (start - x) // CELL, (end - start) // CELL
            for o in range(3):
                forward, backward, rectified = maps[o, row, first:], maps[o + 3, row, first:], cells[o]
                flat, rising = np.float32((1, 0, -1)[o]), np.float32(o > 0)
                for i in range(count):
                    forward[i] = rectified[i]
                    # max(-d, 0) = max(d, 0) - d
                    backward[i] = rectified[i] - flat * cells[3, i] - rising * cells[4, i]
    return maps


@loop
def _sample_map(sharp: F32, blurred: F32, taps: I32, first_row: int, halves: F32, out: F32) -> None:
    rows, columns = sharp.shape
    # Even and odd columns apart, with the outermost repeated, so that every tap is a plain copy.
    even, odd = halves[0, 1:], halves[1, 1:]
    for line in range(PATCH_CELLS * first_row - 1, PATCH_CELLS * (first_row + out.shape[1]) + 1):
        a, b = sharp[min(max(line, 0), rows - 1)], blurred[min(max(line, 0), rows - 1)]
        for i in range(columns // 2):
            even[i] = a[2 * i] - b[2 * i]
            odd[i] = a[2 * i + 1] - b[2 * i + 1]
        halves[1, 0], halves[0, -1] = even[0], odd[columns // 2 - 1]
        for tap in range(len(taps)):
            patch_row, between = divmod(line - taps[tap, 1], PATCH_CELLS)
            if not between and 0 <= patch_row - first_row < out.shape[1]:
                source, target = halves[taps[tap, 2] % 2, 1 + taps[tap, 2] // 2 :], out[tap, patch_row - first_row]
                for i in range(len(target)):
                    target[i] = source[i]


@kernel
def _sample(sharp: F32, blurred: F32, taps: I32, first_row: int, out: F32) -> None:
    _sample_map(sharp, blurred, taps, first_row, np.empty((2, sharp.shape[1] // 2 + 2), np.float32), out)


@kernel
def group_sums(features: F32, inner: tuple[int, int, int, int], rows: int, columns: int) -> F32:
    """Sums of whole groups of rows x columns (1 or 4) patches, of those in `inner`: top, bottom, left and right.

    Groups count from the first row and from `left`.
    """
    top, bottom, left, right = inner
    out = np.zeros((len(features), features.shape[1] // rows, (right - left) // columns), np.float32)
    for index in range(len(features)):
        for y in range(top, min(bottom, out.shape[1] * rows)):
            source, target = features[index, y, left:], out[index, y // rows]
            if columns == 1:
                for i in range(len(target)):
                    target[i] += source[i]
            else:
                for i in range(len(target)):
                    target[i] += source[4 * i] + source[4 * i + 1] + source[4 * i + 2] + source[4 * i + 3]
    return out


def features(maps: F32, first_row: int, rows: int) -> F32:
    """The feature matrices (orientations, taps, rows, columns) of `rows` rows of 16 px patches.

    Each tap is a difference of Gaussians of an orientation map, at the scale of its ring.
    """
    out = np.empty((len(maps), len(TAPS), rows, maps.shape[2] // PATCH_CELLS), np.float32)
    for index in range(len(maps)):  # one at a time, so that its blurs stay in the processor's cache
        sharp, first = maps[index], 0
        for ring, weights in zip(RINGS, _WEIGHTS, strict=True):
            blurred = smooth(sharp, weights, weights)
            _sample(sharp, blurred, TAPS[first : first + len(ring)], first_row, out[index, first:])
            sharp, first = blurred, first + len(ring)
    return out
