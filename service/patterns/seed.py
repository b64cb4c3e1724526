"""A first, rough repeat: cut from the cloth, and stretched so that its opposite sides meet. Lengths are in cells."""

import cv2
import numpy as np

from weftscan.kernels.jit import F32, F64
from weftscan.service.patterns.repeats import BORDER, OUTLINE, RECURS, WINDOW, Recurrence, Repeat

PLACES = 6  # that are tried
MOST_WINDOWS = 24  # a side, of the grid on which a place is tried
NEAR = 0.12  # of the repeat, within which windows tell how far off a side is
BINS_A_CELL = 2


def seed_repeat(cloth: Recurrence, repeat: Repeat) -> F32 | None:
    """Logarithms of grey, with a row for each step along the second shift. None if a repeat has no room."""
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) @ repeat.shifts
    low = np.array([cloth.columns[0], 0]) + BORDER + WINDOW / 2 - corners.min(axis=0)
    high = np.array([cloth.columns[1], len(cloth.cells)]) - BORDER - WINDOW / 2 - corners.max(axis=0)
    if repeat.kinds[0] == "none":
        low[0] = high[0] = -WINDOW
    if (low > high).any():
        return None
    origins = low + np.random.default_rng(0).random((PLACES, 2)) * (high - low)
    _, origin, across, along = min((_tried(cloth, repeat, each) for each in origins), key=lambda tried: tried[0])
    s, t = ((np.arange(count) + 0.5) / count for count in np.ceil(np.hypot(*repeat.shifts.T) * BINS_A_CELL))
    # A Coons patch: its far sides lie where the cloth repeats its near ones.
    far_side, far_end = _spread(across, t)[:, None], _spread(along, s)[None]
    s, t = s[None, :, None], t[:, None, None]
    twist = (across[-1] - across[0] + along[-1] - along[0]) / 2
    places = origin + s * far_side + t * far_end - s * t * twist
    greys = cv2.remap(cloth.cells, (places - 0.5).astype(np.float32), None, cv2.INTER_LINEAR, borderValue=np.nan)
    return np.asarray(greys, np.float32)


def _spread(shifts: F64, places: F64) -> F64:
    return np.column_stack([np.interp(places, np.linspace(0, 1, len(shifts)), each) for each in shifts.T])


def _tried(cloth: Recurrence, repeat: Repeat, origin: F64) -> tuple[float, F64, F64, F64]:
    """How ill the repeat from here recurs; and the first shift all along its side, and the second all across."""
    counts = np.clip(np.hypot(*repeat.shifts.T) // (WINDOW // 2), 2, 3 * MOST_WINDOWS).astype(int).tolist()
    cost, sides = 0.0, []
    for way, (shift, kind) in enumerate(zip(repeat.shifts, repeat.kinds, strict=True)):
        places = np.linspace(0, 1, counts[1 - way])
        if kind != "repeat":
            sides.append(np.tile(shift, (2, 1)))
            continue
        # Most windows lie on the side itself, and the rest tell of defects and of a side that is bare.
        depths = np.array([0, 0.04, 0.1, 0.3, 0.6])
        aside, depth = (each.ravel() for each in np.meshgrid(places, depths))
        windows = np.rint(origin + aside[:, None] * repeat.shifts[1 - way] + depth[:, None] * shift - WINDOW / 2)
        found = cloth.match(windows, shift)
        recurs = (found[:, 0] < RECURS * found[:, 1]) & (found[:, 1] > OUTLINE**2)
        cost += float(np.nan_to_num(np.minimum(found[:, 0] / (found[:, 1] + 4 * OUTLINE**2), 1), nan=1).mean())
        tensors = np.array([_slopes(cloth.image, *each) for each in windows[recurs].astype(int)]).reshape(-1, 2, 2)
        apart = ((places[:, None] - aside[recurs]) ** 2 + depth[recurs] ** 2) / NEAR**2
        weights = 1 / (1 + apart) ** 2
        pulls = np.einsum("pw,wij,wj->pi", weights, tensors, found[recurs, 2:] - shift)
        sums = np.einsum("pw,wij->pij", weights, tensors)
        sums += (0.01 * np.trace(sums, axis1=1, axis2=2)[:, None, None] + 1e-9) * np.eye(2)
        sides.append(shift + np.linalg.solve(sums, pulls[..., None])[..., 0])
    return cost, origin, sides[0], sides[1]


def _slopes(image: F32, x: int, y: int) -> F64:
    """The window's structure tensor: a straight outline tells of a shift only across itself."""
    slopes = np.reshape(np.gradient(image[y : y + WINDOW, x : x + WINDOW])[::-1], (2, -1))
    return np.asarray(slopes @ slopes.T, float)
