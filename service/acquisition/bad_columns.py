"""Bad sensor columns of a camera that has no flat field."""

from collections import Counter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weftscan.kernels.jit import U8
from weftscan.kernels.shading import CELL
from weftscan.service.model import Look, Tile

LEAST_TILES = 4  # with fewer, a yarn cannot be told from a column
LEAST_ERROR = 0.03
STANDS_OUT = 6  # times the usual error of a column, which is that of the yarn that happens to lie there
WIDEST_PX = 4
NEIGHBOURS_PX = 16
MOST_COLUMNS = 24  # more than these are stripes of the cloth


def find_bad_columns(tiles: list[Tile]) -> Look:
    """Lines a few pixels wide that stay on the same columns in nearly every tile. Any other line is the cloth's."""
    width = Counter(tile.band.width_px for tile in tiles).most_common(1)[0][0]
    errors = np.array([_errors(tile) for tile in tiles if tile.band.width_px == width])
    if len(errors) < LEAST_TILES:
        return Look(0, 0)
    low, middle, high = np.quantile(errors, (0.1, 0.5, 0.9), axis=0)
    least = max(LEAST_ERROR, STANDS_OUT * float(np.median(np.abs(middle[middle != 0]))) if middle.any() else 1)
    steady = (low > least) | (high < -least)
    found = np.flatnonzero(steady)
    runs = np.split(found, np.flatnonzero(np.diff(found) > WIDEST_PX) + 1)
    columns = [int(x) for run in runs if len(run) and run[-1] - run[0] < WIDEST_PX for x in run]
    if len(columns) > MOST_COLUMNS:
        return Look(0, 0)
    return Look(0, 0, width, tuple(columns))


def _errors(tile: Tile) -> np.ndarray:
    """By what share each column of cloth is brighter than its neighbours."""
    means = tile.pixels.mean(axis=0, dtype=np.float32) + 1
    errors = (
        means / sliding_window_view(np.pad(means, NEIGHBOURS_PX, "reflect"), 2 * NEIGHBOURS_PX + 1).mean(axis=1) - 1
    )
    cloth = np.repeat(tile.usable.all(axis=0), CELL)
    return np.asarray(errors * np.pad(cloth, (0, len(errors) - len(cloth))))


def level_columns(pixels: U8, look: Look) -> None:
    """Bring the listed columns to the grey of their neighbours, in place. Their error changes with the exposure."""
    if pixels.shape[1] == look.width_px:
        for x in look.bad_columns:
            usual = np.median(pixels[:, max(x - NEIGHBOURS_PX, 0) : x + NEIGHBOURS_PX + 1].mean(axis=0))
            pixels[:, x] = np.minimum(np.rint(pixels[:, x] * (usual + 1) / (pixels[:, x].mean() + 1)), 255)
