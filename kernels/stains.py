"""Wide marks in a small grey image: blobs, which differ from the cloth in every direction, streaks and smears."""

import numpy as np

from weftscan.kernels.jit import F32, I16, U16, kernel, loop

REACH = 3  # px from a mark's middle to the cloth that it is compared with
ALONG = 2  # px each way, over which a streak is averaged
SLOPE = 0.2  # of the difference between a blob's two sides, which counts against it: that is how a shadow's rim looks
PAD = REACH + ALONG
# For each direction: the step to the cloth beside a mark, and the step along a streak that lies across it.
STEPS = np.array([(0, 3, 1, 0), (3, 0, 0, 1), (2, 2, 1, -1), (2, -2, 1, 1)], np.int32)
WEIGHTS = np.array([0.4, 1, 0.7, 0.7], np.float32) / (2 * ALONG + 1)  # tension draws wrinkles along the warp
# For each direction of a smear: a step along it, the steps to each of its halves, and those to the cloth beside it.
SMEARS = np.array([(1, 0, 3, 3, 5, 7), (0, 1, 3, 3, 5, 7), (1, 1, 2, 2, 4, 5), (1, -1, 2, 2, 4, 5)], np.int32)
SMEAR_PAD = 10


@loop
def _extend[Map: (F32, I16)](image: U16, shift: int, added: int, out: Map) -> None:
    """`image` / 2 ** `shift` + `added` in the middle of `out`, with its outermost values repeated round it."""
    (rows, columns), pad = image.shape, (len(out) - len(image)) // 2
    for y in range(len(out)):
        source, row, inner = image[min(max(y - pad, 0), rows - 1)], out[y], out[y, pad:]
        for x in range(columns):
            inner[x] = np.uint16(source[x] >> shift) + added
        for x in range(pad):
            row[x], inner[columns + x] = inner[0], inner[columns - 1]


@loop
def _compare(middle: F32, one: F32, other: F32, first: bool, blobs: F32, sides: F32) -> None:
    dark, bright, darker, brighter = blobs[0], blobs[1], sides[0], sides[1]
    for x in range(len(dark)):
        a, b = one[x] - middle[x], other[x] - middle[x]
        mean, slope = np.float32(0.5) * (a + b), np.float32(SLOPE) * abs(a - b)
        dark[x] = mean - slope if first else min(dark[x], mean - slope)
        bright[x] = -mean - slope if first else min(bright[x], -mean - slope)
        darker[x], brighter[x] = min(a, b), -max(a, b)


@kernel
def blobs_and_streaks(image: U16, floor: int) -> F32:
    """(4, rows, columns): dark and bright blob, dark and bright streak, as shares of the grey plus `floor`.

    A blob is the least, over four directions, by which a place differs from the mean of its two sides, so a ridge or
    a slope gives none. A streak is the most by which it differs from both sides.
    """
    rows, columns = image.shape
    padded = np.empty((rows + 2 * PAD, columns + 2 * PAD), np.float32)
    _extend(image, 0, floor, padded)
    height, width = rows + 2 * ALONG, columns + 2 * ALONG
    blobs, sides = np.empty((height, 2, width), np.float32), np.empty((height, 2, width), np.float32)
    out, total = np.zeros((4, rows, columns), np.float32), np.empty(columns, np.float32)
    for turn in range(len(STEPS)):
        dy, dx, along_y, along_x = STEPS[turn]
        for y in range(height):
            one, other = padded[REACH + y + dy, REACH + dx :], padded[REACH + y - dy, REACH - dx :]
            _compare(padded[REACH + y, REACH:], one, other, turn == 0, blobs[y], sides[y])
        for y in range(rows):
            for sign in range(2):
                total[:] = 0
                for step in range(-ALONG, ALONG + 1):
                    source = sides[ALONG + y + step * along_y, sign, ALONG + step * along_x :]
                    for x in range(columns):
                        total[x] += source[x]
                streak = out[2 + sign, y]
                for x in range(columns):
                    streak[x] = max(streak[x], total[x] * WEIGHTS[turn])
    for y in range(rows):
        grey = padded[PAD + y, PAD:]
        for sign in range(2):
            source, blob, streak = blobs[ALONG + y, sign, ALONG:], out[sign, y], out[2 + sign, y]
            for x in range(columns):
                blob[x], streak[x] = max(source[x], np.float32(0)) / grey[x], streak[x] / grey[x]
    return out


@loop
def _add_along(image: I16, first: int, step: int, out: I16) -> None:
    a, b, c = image[first - step :], image[first:], image[first + step :]
    d, e = image[first - 2 * step :], image[first + 2 * step :]
    for i in range(len(out)):
        out[i] = np.add(np.add(np.add(a[i], b[i]), np.add(c[i], d[i])), e[i])


@loop
def _depths(sums: I16, first: int, near: int, middle: int, far: int, out: I16) -> None:
    own, a, b, c = sums[first:], sums[first - near :], sums[first - middle :], sums[first - far :]
    d, e, f = sums[first + near :], sums[first + middle :], sums[first + far :]
    for i in range(len(out)):
        darkest = min(min(min(a[i], b[i]), min(c[i], d[i])), min(e[i], f[i]))
        lightest = max(max(max(a[i], b[i]), max(c[i], d[i])), max(e[i], f[i]))
        total = np.add(np.add(np.add(a[i], b[i]), np.add(c[i], d[i])), np.add(e[i], f[i]))
        mean = np.int16(np.int32(np.int32(total) * np.int32(0x10000 // 6)) >> 16)
        out[i] = np.subtract(np.subtract(darkest, own[i]), np.subtract(lightest, mean))


@kernel
def smears(image: U16, gains: F32) -> F32:
    """The depth of narrow dark lines in four directions, each column times its gain.

    Each half of a smear is darker than all the cloth beside it, less what the lightest of that exceeds its mean
    by. So a spot gives little, and so does a wrinkle, which lies beside its ridge. One along the warp, which is how
    tension draws wrinkles, counts three quarters.
    """
    (rows, columns), pad = image.shape, SMEAR_PAD
    width = columns + 2 * pad
    padded = np.empty((rows + 2 * pad, width), np.int16)
    _extend(image, 5, 0, padded)  # so that thirty add up within 16 bits
    work = np.zeros((3, padded.size), np.int16)
    sums, depths, deepest = work[0], work[1], work[2]
    first, end = pad * width + pad, (pad + rows) * width - pad
    for turn in range(len(SMEARS)):
        dy, dx, half, near, middle, far = SMEARS[turn]
        along, across = dy * width + dx, dx * width - dy
        margin, reach = 2 * width + 2, abs(half * along)
        _add_along(padded.reshape(-1), margin, along, sums[margin:-margin])
        _depths(sums, first - reach, near * across, middle * across, far * across, depths[first - reach : end + reach])
        one, other, most = depths[first - reach :], depths[first + reach :], deepest[first:end]
        for i in range(len(most)):
            depth = min(one[i], other[i])
            most[i] = max(most[i], depth if turn else np.subtract(depth, np.int16(depth >> 2)))
    out = np.empty((rows, columns), np.float32)
    for y in range(rows):
        source, target = deepest[first + y * width :], out[y]
        for x in range(columns):
            target[x] = np.float32(source[x]) * np.float32(32 / 5) * gains[x]
    return out
