"""The repeat of a cloth, by homogeneity (Lizarraga-Morales et al.)."""

from collections.abc import Sequence

import cv2
import numpy as np

from weftscan.kernels.jit import F64, U8

LONGEST = 200  # px
LEVELS = 16  # of grey; with all 256, sensor noise decides which pixels are equal
PATTERN_BLUR = 2.0  # px; hides the weave, so that a pattern woven into it is found first
LEAST_DEPTH = {PATTERN_BLUR: 0.055, 0.0: 0.025}  # by which homogeneity must rise at a repeat


def homogeneity(image: U8, shifts: int) -> F64:
    """G(v) = sum over a of P(a, v) / (1 + a^2), for shifts v of 0 to `shifts` rows; a is a difference in grey."""
    weights = 1 / (1 + np.arange(256.0) ** 2)
    curve = np.ones(shifts + 1)
    for shift in range(1, shifts + 1):
        differences = cv2.absdiff(image[shift:], image[:-shift])
        curve[shift] = cv2.calcHist([differences], [0], None, [256], [0, 256]).ravel() @ weights / differences.size
    return curve


def _depth(curve: F64, period: float) -> float:
    """How far the curve stands above its dips at the first few multiples of `period`: the weakest counts double."""
    count = min(int((len(curve) - 1) / period - 0.25), 3)
    if count < 2:
        return 0.0
    rises = []
    for multiple in range(1, count + 1):
        at = round(multiple * period)
        before, after = curve[round(at - period * 0.75) : at], curve[at + 1 : round(at + period * 0.75) + 1]
        rises.append(curve[at] - max(before.min(), after.min()))
    return float(np.mean(rises) + min(rises)) / 2


def _vertex(curve: F64, near: float) -> float:
    """The place of the peak next to `near`, between pixels."""
    low = max(round(near) - 1, 1)
    at = low + int(np.argmax(curve[low : min(low + 3, len(curve) - 1)]))
    before, top, after = curve[at - 1 : at + 2]
    bend = before + after - 2 * top
    return at + float(np.clip((before - after) / (2 * bend), -0.5, 0.5)) if bend < 0 else at


def period(curve: F64, shortest: int, least_depth: float) -> float | None:
    """The smallest shift whose multiples are peaks too, and about as high as any."""
    peaks = [at for at in range(shortest, len(curve) - 1) if curve[at - 1] < curve[at] >= curve[at + 1]]
    depths = {place: _depth(curve, place) for place in (_vertex(curve, at) for at in peaks)}
    best = max(depths.values(), default=0.0)
    if best < least_depth:
        return None
    found = min(place for place, depth in depths.items() if depth >= 0.75 * best)
    for multiple in range(2, 5):
        if multiple * found < len(curve) - 3:
            found = _vertex(curve, multiple * found) / multiple
    return found


def _levelled(block: U8, blur: float) -> U8:
    """Without the fall of the light, equalised and coarsely quantised."""
    grey = block.astype(np.float32)
    light = cv2.blur(grey, (129, 129)) + 1
    even = (cv2.GaussianBlur(grey, (0, 0), blur) if blur else grey) / light
    return np.asarray(np.searchsorted(np.quantile(even[::3, ::3], np.arange(1, LEVELS) / LEVELS), even), np.uint8)


def find_repeat(blocks: Sequence[U8]) -> tuple[float | None, float | None]:
    """The repeat across and along, in pixels, from blocks of cloth taken at many places. None where there is none."""
    for blur, least_depth in LEAST_DEPTH.items():
        levelled = [_levelled(block, blur) for block in blocks]
        repeat = []
        for views in ([np.ascontiguousarray(block.T) for block in levelled], levelled):
            shifts = min(LONGEST if blur else 40, min(len(view) for view in views) * 2 // 3)
            curve = np.median([homogeneity(view, shifts) for view in views], axis=0)
            repeat.append(period(curve, 8 if blur else 2, least_depth))
        if any(repeat):
            return repeat[0], repeat[1]
    return None, None
