"""What a defect's crop looks like, in numbers. It restores what MR8 discards: polarity, direction and shape."""

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from weftscan.kernels.jit import F32, F64
from weftscan.kernels.mr8 import ANGLES, ROUND_SIGMA, Spectrum

CELL_PX = 4  # responses of all widths meet on a grid of these
BARS = ((1, 2), (2, 2), (4, 4), (8, 4))  # a filter's width, and the step it is sampled at; MR8 has the first three
ROUNDS = ((1, 2), (3, 2), (ROUND_SIGMA, 4))
TAIL_AREAS_PX = (8, 100, 600)  # a speck, a spot and a patch
FAINT = 0.02  # of the cloth's grey; stronger responses are compressed as by a logarithm
STRONGEST_CELLS = 50


class Description(NamedTuple):
    appearance: F64  # unchanged by turning the crop
    layout: F64  # direction and shape
    responses: F64  # (cells, 8): MR8 where it is strongest


def _cells(maps: F32, side: int, combine: np.ufunc) -> F32:
    lines, width = (size // side * side for size in maps.shape[-2:])
    rows = reduce(combine, (maps[..., offset:lines:side, :] for offset in range(side)))
    return reduce(combine, (rows[..., offset:width:side] for offset in range(side)))


def _middle(maps: F32) -> F32:
    """The median of each map of a stack; a sort is quicker at this than np.median."""
    ordered = np.sort(maps.reshape(len(maps), -1))
    return ordered[:, ordered.shape[1] // 2]


def _tails(maps: F32, step: int, floor: float) -> F32:
    """For each map, the log of the level that is passed by areas of a few sizes, and by a tenth of the crop."""
    ordered = np.sort(maps.reshape(len(maps), -1))[:, ::-1]
    count = ordered.shape[1]
    ranks = [min(area // step**2, count // 4) for area in TAIL_AREAS_PX] + [count // 10]
    tails: F32 = np.log(np.maximum(ordered[:, ranks], 0) + np.float32(floor))
    return tails


def _texture(contrast: F32) -> F32:
    """(3, cells) log energy of fine detail, of its regular part and of the rest, against the crop's usual level.

    A stain lets the weave show, an object hides it, and a hole frays it.
    """
    fine = contrast - cv2.GaussianBlur(contrast, (0, 0), 1.2)
    spectrum = fft.rfft2(fine)
    power = cv2.GaussianBlur(np.abs(spectrum) ** 2, (0, 0), 1)
    weave = fft.irfft2(spectrum * (power / (power + 5 * power.mean() + 1e-9)) ** 2, contrast.shape)
    energies = _cells(np.stack([fine, weave, fine - weave]) ** 2, CELL_PX, np.add)
    smooth = np.stack([cv2.GaussianBlur(energy, (0, 0), 0.8).ravel() for energy in energies])
    texture: F32 = np.log(smooth / (_middle(smooth)[:, None] + 1e-9) + 0.05)
    return texture


def _shape(cells: NDArray[np.intp], columns: int) -> list[float]:
    """Length, breadth and lie of a set of cells."""
    places = np.array(np.divmod(cells, columns), float)
    places -= places.mean(axis=1, keepdims=True)
    (along, mixed), (_, across) = places @ places.T / len(cells) + np.eye(2) / 12
    mean, half_gap = (along + across) / 2, np.hypot((along - across) / 2, mixed)
    return [np.log(mean + half_gap), np.log(mean - half_gap), (along - across) / mean]


def describe(crop: NDArray[np.uint8]) -> Description:
    """Describe a crop of 16 x 16 px or more. Its brightness does not matter."""
    lines, width = (size // CELL_PX * CELL_PX for size in crop.shape)
    grey = crop[:lines, :width].astype(np.float32)
    contrast = grey / max(_middle(grey[None, ::2, ::2])[0], np.float32(1)) - 1
    spectrum = Spectrum(contrast)
    appearance, layout, grids = [], [], []
    for bar_width, step in BARS:
        edges, bars = spectrum.oriented(bar_width, step)
        levels = _middle(np.abs(bars[:, ::2, ::2])) + 1e-4
        even = bars * (levels.mean() / levels)[:, None, None]  # as if the weave had no direction of its own
        high, low = bars.max(axis=0), bars.min(axis=0)
        # Bright and dark line, edge, bright and dark spot (a bar in every direction), then the lines again, evened.
        maps = np.stack([high, -low, np.abs(edges).max(axis=0), low, -high, even.max(axis=0), -even.min(axis=0)])
        tails = _tails(maps, step, levels.mean() / 2)
        balances = tails[[0, 3, 3, 4, 5, 6]] - tails[[1, 4, 0, 1, 0, 1]]
        appearance += [tails, balances, tails[2] - np.maximum(tails[0], tails[1])]
        grids.append(_cells(maps[:5], CELL_PX // step, np.maximum).reshape(5, -1))
        for strengths in (bars.max(axis=(1, 2)), -bars.min(axis=(1, 2))):
            shares = strengths**2 / ((strengths**2).sum() + 1e-12)
            layout.append(shares @ np.cos(np.outer(ANGLES, (2, 4))))
    rounds = [spectrum.round(sigma, step) for sigma, step in ROUNDS]
    for (blur, spot), (_, step) in zip(rounds, ROUNDS, strict=True):
        tails = _tails(np.stack([blur, -blur, spot, -spot]), step, FAINT / 4)
        appearance += [tails, tails[::2] - tails[1::2]]

    # What every response, and the weave, does in the places where one kind of line is strongest.
    greys = np.stack([rounds[1][0][::2, ::2].ravel(), rounds[2][0].ravel()])
    local, texture = np.arcsinh(np.concatenate([*grids, 0.4 * greys]) / FAINT), _texture(contrast)
    count = texture.shape[1]
    for order in np.argsort(-np.concatenate([grid[:2] for grid in grids])):
        few, some, many = (order[: min(cells, count // 8)] for cells in (8, 16, 40))
        appearance += [local[:, some].mean(axis=1), *(texture[:, cells].mean(axis=1) for cells in (few, some, many))]
        layout.append(_shape(many, width // CELL_PX))
    appearance.append(np.sort(texture)[:, (count * np.array([0.002, 0.02, 0.1, 0.9, 0.98, 0.998])).astype(int)])

    oriented = [grid[2] for grid in grids[:3]] + [grid[:2].max(axis=0) for grid in grids[:3]]
    responses = np.stack([*oriented, *(part.ravel() for part in rounds[2])], axis=1) / FAINT
    strongest = np.argsort(-(responses * responses).sum(axis=1))[:STRONGEST_CELLS]
    flat = (np.concatenate([np.ravel(part) for part in parts], dtype=float) for parts in (appearance, layout))
    return Description(next(flat), next(flat), responses[strongest].astype(float))
