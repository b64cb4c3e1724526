"""The yarns' direction and spacing, from the power spectrum of a patch of cloth. Frequencies are in bins.

Ends and picks are two waves, E and P. A weave that repeats every n yarns has its strongest peak, the crossing, at
K = (E + P) / n. Its other peaks lie at m K - P, so any one of them gives P, whether or not single yarns are resolved.
"""

import numpy as np

from weftscan.kernels.jit import F32, U8, kernel, loop

SIDE = 128  # of a patch, in px
STEEPEST, STEEPEST_ENDS = 0.25, 0.03  # the slope of a pick, and of an end
RIDGE_ROWS = (12, 62)  # lower rows are crossed by the ridge of the other yarns
RIDGE_STEPS = 25  # slopes on each side of 0
LEAST_RISE = 12.0  # of a peak over the power round it; noise alone seldom gives half of that


@kernel
def windowed(pixels: U8, line: int, x: int, taper: F32) -> F32:
    """The patch at this place, less its mean, times taper[y] * taper[x]."""
    patch, total = np.empty((SIDE, SIDE), np.float32), 0
    for y in range(0, SIDE, 3):
        total += int(pixels[line + y, x : x + SIDE].sum())
    mean = np.float32(total / (SIDE * ((SIDE + 2) // 3)))
    for y in range(SIDE):
        source, target, weight = pixels[line + y, x : x + SIDE], patch[y], taper[y]
        for i in range(SIDE):
            target[i] = (np.float32(source[i]) - mean) * taper[i] * weight
    return patch


@kernel
def unpacked_power(packed: F32) -> F32:
    """|F|² for fy from 0 to SIDE - 1 and fx from 0 to SIDE / 2, from OpenCV's packed transform of a real patch."""
    half = SIDE // 2
    power = np.empty((SIDE, half + 1), np.float32)
    for y in range(SIDE):
        source, target = packed[y], power[y]
        for x in range(1, half):
            target[x] = source[2 * x - 1] ** 2 + source[2 * x] ** 2
    for x, column in ((0, 0), (half, SIDE - 1)):
        power[0, x], power[half, x] = packed[0, column] ** 2, packed[SIDE - 1, column] ** 2
        for y in range(1, half):
            power[y, x] = power[SIDE - y, x] = packed[2 * y - 1, column] ** 2 + packed[2 * y, column] ** 2
    return power


@loop
def _at(power: F32, fx: int, fy: int) -> float:
    """At any frequency: the spectrum repeats, and is symmetric about 0."""
    fx %= SIDE
    return float(power[fy % SIDE, fx] if fx <= SIDE // 2 else power[-fy % SIDE, SIDE - fx]) + 1e-3


@loop
def _vertex(before: float, top: float, after: float) -> float:
    bend = before + after - 2 * top
    return min(max((before - after) / (2 * bend), -0.5), 0.5) if bend < 0 else 0.0


@loop
def _floor(power: F32, fx: int, fy: int, dx: int, dy: int) -> float:
    """The geometric mean of the power on both sides of a peak, in one direction."""
    product = 1.0
    for step in range(3, 7):
        product *= _at(power, fx + step * dx, fy + step * dy) * _at(power, fx - step * dx, fy - step * dy)
    return float(product**0.125)


@kernel
def peak(power: F32, across: tuple[float, float], along: tuple[float, float]) -> tuple[float, float, float, float]:
    """The strongest peak in a range of fx and of fy: its fx and fy between bins, its strength and its rise.

    Strength is power * |fx fy|, which puts the weave before a pattern that is woven into it. The rise is over the
    row or the column through it, whichever is higher, so that a place on a ridge is no peak.
    """
    best, x, y = 0.0, 0, 0
    for fy in range(round(along[0]), round(along[1]) + 1):
        for fx in range(round(across[0]), round(across[1]) + 1):
            strength = _at(power, fx, fy) * abs(fx * fy)
            if strength > best:
                best, x, y = strength, fx, fy
    top = _at(power, x, y)
    left, right, above, below = _at(power, x - 1, y), _at(power, x + 1, y), _at(power, x, y - 1), _at(power, x, y + 1)
    rise = top / max(_floor(power, x, y, 1, 0), _floor(power, x, y, 0, 1))
    return (
        x + _vertex(np.log(left), np.log(top), np.log(right)),
        y + _vertex(np.log(above), np.log(top), np.log(below)),
        best,
        rise if best else 0.0,
    )


@kernel
def ridge_slope(power: F32, of_ends: bool) -> float:
    """The slope s of the picks, from their thick and thin places, whose power lies along fx = -s fy. NaN if too steep.

    It maximises the sum over rows of the row's share of power on that line, read through a quadratic B-spline.
    The ends' slope is the same with x and y exchanged.
    """
    scores = np.zeros(2 * RIDGE_STEPS + 1)
    reach = int(STEEPEST * RIDGE_ROWS[1]) + 2
    row = np.empty(2 * reach + 1)
    for fy in range(*RIDGE_ROWS):
        for fx in range(-reach, reach + 1):
            row[fx + reach] = np.sqrt(_at(power, fy, fx) if of_ends else _at(power, fx, fy))
        weight = 1 / row.sum()
        for step in range(len(scores)):
            place = reach - (step - RIDGE_STEPS) * (STEEPEST / RIDGE_STEPS) * fy
            at = int(place + 0.5)
            part = place - at
            spline = (0.5 - part) ** 2 * row[at - 1] + (1.5 - 2 * part**2) * row[at] + (0.5 + part) ** 2 * row[at + 1]
            scores[step] += weight * spline
    best = int(np.argmax(scores))
    if best == 0 or best == len(scores) - 1:
        return np.nan
    return (best - RIDGE_STEPS + _vertex(scores[best - 1], scores[best], scores[best + 1])) * STEEPEST / RIDGE_STEPS


@kernel
def companion(power: F32, kx: float, ky: float, yarns: int, multiple: int) -> tuple[float, float, float, float]:
    """As `peak`, for the one at `multiple` K - P."""
    fx, fy = multiple * kx, (multiple - yarns) * ky
    aside = min(STEEPEST * yarns * ky, abs(kx) / 2) + 1
    return peak(power, (fx - aside, fx + aside), (fy - 1.5, fy + 1.5))


@kernel
def read_patch(power: F32, across: float, along: float, yarns: int, multiple: int) -> tuple[float, float, float]:
    """The picks' slope, picks a line and ends a pixel, or NaN, in cloth that was taught with its crossing there.

    The crossing may have moved by a fifth, or be mirrored, as a twill is on its back. With a `multiple` of 0 the slope
    is the ridge's.
    """
    rows, low, high = (0.8 * along, 1.25 * along), max(0.8 * across - 0.1 * along, 2.0), 1.25 * across + 0.1 * along
    kx, ky, strength, rise = peak(power, (low, high), rows)
    mirrored = peak(power, (-high, -low), rows)
    if mirrored[2] > strength:
        kx, ky, strength, rise = mirrored
    if rise < LEAST_RISE:
        return np.nan, np.nan, np.nan
    if multiple:
        fx, fy, _, rise = companion(power, kx, ky, yarns, multiple)
        px, py = multiple * kx - fx, multiple * ky - fy
        if rise < LEAST_RISE / 2:
            px, py = np.nan, yarns * ky
    else:
        drift = ridge_slope(power, True)  # of the ends, as the cloth wanders
        py = yarns * (ky + (drift * kx if abs(drift) < STEEPEST_ENDS else 0.0))
        px = -ridge_slope(power, False) * py
    return -px / py, py / SIDE, abs(yarns * kx - px) / SIDE
