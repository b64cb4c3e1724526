"""Thresholds from a budget of false alarms, fitted to the tail of each channel on the teaching cloth."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.jit import F64
from weftscan.kernels.shading import CELL
from weftscan.service.detection.area import Area
from weftscan.service.detection.registry import channels
from weftscan.service.styles.style import Tail
from weftscan.service.teaching.good_cloth import GoodCloth

WINDOW_CELLS = 8  # the greatest responses of windows this size are about independent
FULL_WEB_M = 1.7
SHARERS = 4  # channels that use up the budget; the others stand at their least multiple, far above their tail
QUANTILES = (0.5, 0.8, 0.98, 0.998)
STEEPENING = (1.3, 2.0)
LEAST_ABOVE = 10  # windows above a quantile, for it to be trusted
ZERO = 0.9  # ordinary cloth, as a share of the greatest response in the median window
SELDOM = 1000  # windows; a defect is followed down to the response that good cloth reaches once in so many
FAINTEST = (0.3, 0.5)
FAINTEST_LINE = (0.18, 0.5)
FAINTEST_DRIFT = 0.7


@dataclass(frozen=True, eq=False)
class Fit:
    tails: dict[str, Tail]
    peaks: dict[str, F64]  # each channel's greatest response in the windows of good cloth
    windows: int  # of good cloth
    cast_out: int  # windows mostly taken up by a defect
    window_m2: float
    windows_in_budget: float  # in which one false entry is allowed


def _windows(cells: np.ndarray, area: Area) -> np.ndarray:
    """(windows, cells in each) of the area's core."""
    core = cells[area.core[0] // CELL : area.core[1] // CELL]
    rows, columns = len(core) // WINDOW_CELLS, core.shape[1] // WINDOW_CELLS
    whole = core[: rows * WINDOW_CELLS, : columns * WINDOW_CELLS].reshape(rows, WINDOW_CELLS, columns, WINDOW_CELLS)
    return whole.transpose(0, 2, 1, 3).reshape(rows * columns, -1)


def _extrapolate(peaks: F64, quantiles: tuple[float, ...], rarity: float) -> float:
    """The response that one window in `rarity` exceeds, by the steepest growth between these quantiles.

    The maxima of Gaussian noise have a tail that is exponential in the response squared. Where growth steepens even
    on that scale, as on cloth with natural specks, the tail is taken as exponential in the response itself.
    """
    values, logs = np.quantile(peaks, quantiles), -np.log1p(-np.array(quantiles))
    slopes = np.diff(values**2) / np.diff(logs)
    power = float(np.interp(slopes.max() / max(slopes[0], 1e-12), STEEPENING, (2, 1)))
    slope = np.max(np.diff(values**power) / np.diff(logs))
    return float((values[-1] ** power + slope * max(np.log(rarity) - logs[-1], 0)) ** (1 / power))


def _tail(name: str, peaks: F64, unscaled: Tail, rarity: float) -> Tail:
    channel, middle = channels()[name], float(np.median(peaks))
    # A drift outlasts the defect that caused it, so the upper quantiles of its channels are not clean.
    upper = [q for q in QUANTILES[2:] if len(peaks) * (1 - q) >= LEAST_ABOVE and not channel.drift]
    least = max(channel.least_multiple * middle, channel.least_share / unscaled.level, 1e-3)
    zero, one = ZERO * middle, max(_extrapolate(peaks, (*QUANTILES[:2], *upper), rarity), least)
    seldom = (_extrapolate(peaks, QUANTILES[:2], SELDOM) - zero) / (one - zero)
    faintest = (
        FAINTEST_DRIFT
        if channel.drift
        else float(np.clip(seldom, *(FAINTEST_LINE if channel.follows_yarn else FAINTEST)))
    )
    return replace(unscaled, zero=zero, one=one, faintest=faintest)


def fit_tails(cloth: list[Area], good_cloth: GoodCloth, scale: Scale, false_per_100m: float) -> Fit:
    parts = defaultdict(list)
    windows = total = 0
    for area in cloth:
        cells = good_cloth.cells(replace(area))  # a copy, so that its pyramid is let go of
        good = _windows(~good_cloth.flaws(cells), area)
        kept = good.mean(axis=1) >= 0.5
        kept[np.argmax(good.mean(axis=1))] = True
        windows, total = windows + int(kept.sum()), total + len(kept)
        for channel, values in cells.items():
            parts[channel].append((_windows(values, area) * good)[kept].max(axis=1))
    window_m2 = (WINDOW_CELLS * CELL) ** 2 * scale.mm_per_px * scale.mm_per_line / 1e6
    in_budget = 100 * FULL_WEB_M / window_m2 / false_per_100m
    peaks = {channel: np.concatenate(values, dtype=np.float64) for channel, values in parts.items()}
    tails = {name: _tail(name, values, good_cloth.tails[name], in_budget * SHARERS) for name, values in peaks.items()}
    return Fit(tails, peaks, windows, total - windows, window_m2, in_budget)
