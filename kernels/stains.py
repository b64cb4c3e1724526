"""Wide marks in a small grey image: blobs, which differ from the cloth in every direction, and streaks."""

import numpy as np

from weftscan.kernels.jit import F32, kernel, loop

REACH = 3  # px from a mark's middle to the cloth that it is compared with
ALONG = 2  # px each way, over which a streak is averaged
SLOPE = 0.2  # of the difference between a blob's two sides, which counts against it: that is how a shadow's rim looks
PAD = REACH + ALONG
# For each direction: the step to the cloth beside a mark, and the step along a streak that lies across it.
STEPS = np.array([(0, 3, 1, 0), (3, 0, 0, 1), (2, 2, 1, -1), (2, -2, 1, 1)], np.int32)
WEIGHTS = np.array([0.4, 1, 0.7, 0.7], np.float32) / (2 * ALONG + 1)  # tension draws wrinkles along the warp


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
def blobs_and_streaks(padded: F32) -> F32:
    """(4, rows, columns) of an image with PAD more on every side: dark and bright blob, dark and bright streak.

    All are shares of the grey. A blob is the least, over four directions, by which a place differs from the mean of
    its two sides, so a ridge or a slope gives none. A streak is the most by which it differs from both sides.
    """
    rows, columns = padded.shape[0] - 2 * PAD, padded.shape[1] - 2 * PAD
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
