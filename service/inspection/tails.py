"""Thresholds from a budget of false alarms, fitted to the tail of each channel on the teaching cloth."""

from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from drivers.camera import Scale
from kernels.jit import F32, F64
from kernels.scoring import paint
from kernels.shading import CELL
from service.inspection.channels import Area, responses
from service.inspection.style import Tail, Texture

WINDOW_CELLS = 8  # the greatest responses of windows this size are about independent
FULL_WEB_M = 1.7
POWER = 1.6  # the tail is taken as exponential in the response to this power: between a Gaussian's and a speck's
ZERO = 1.0  # "ordinary cloth" as a share of the median window's greatest response

# A new lot differs from the teaching cloth more than the teaching cloth differs from itself, and the more so the
# more cloth a channel averages over. So no threshold lies nearer than this multiple of the median window's response.
LEAST_MULTIPLE = {
    "dark speck": 2.0,
    "dark spot": 2.6,
    "dark stain": 3.5,
    "bright speck": 2.8,
    "bright spot": 3.4,
    "bright stain": 6.0,
    "dark warp": 4.0,
    "bright warp": 4.0,
    "dark weft": 4.0,
    "bright weft": 4.0,
    "rccr": 2.0,
    "low-rank": 1.6,
    "shade": 1.0,
    "density": 1.0,
}
LEAST_DRIFT = {"shade": 0.07, "density": 0.25}  # log ratios that a lamp and a tensioner stay within


@dataclass(frozen=True, eq=False)
class Fit:
    tails: dict[str, Tail]
    peaks: dict[str, F64]  # each channel's greatest response in the windows of good cloth
    windows: int  # of good cloth
    cast_out: int  # windows at or next to a defect
    windows_in_budget: float  # in which one false entry is allowed


def window_peaks(area: Area, texture: Texture) -> tuple[dict[str, F32], dict[str, float]]:
    """Each channel's greatest response over its local level in each window of the core, and its usual level."""
    peaks, levels = {}, {}
    first, end = area.core
    for response in responses(area, texture, None, {}):
        cells = np.zeros((area.box.lines // CELL, area.box.width // CELL), np.float32)
        level = np.maximum(response.level, np.float32(1e-4))
        paint(
            response.values, level, response.rows, response.columns, (0.0, 1.0, 0.0), 0, cells, cells.astype(np.uint8)
        )
        core = cells[first // CELL : end // CELL]
        rows, columns = len(core) // WINDOW_CELLS, core.shape[1] // WINDOW_CELLS
        whole = core[: rows * WINDOW_CELLS, : columns * WINDOW_CELLS]
        peaks[response.channel] = whole.reshape(rows, WINDOW_CELLS, columns, WINDOW_CELLS).max(axis=1).max(axis=2)
        levels[response.channel] = float(np.median(level))
    return peaks, levels


def _extrapolate(peaks: F64, quantiles: tuple[float, ...], rarity: float) -> float:
    """The response that one window in `rarity` exceeds, by the steepest growth between these quantiles."""
    values = np.quantile(peaks, quantiles) ** POWER
    logs = -np.log1p(-np.array(quantiles))
    slope = float(np.max(np.diff(values) / np.diff(logs)))
    return float((values[-1] + slope * (np.log(rarity) - logs[-1])) ** (1 / POWER))


def _threshold(channel: str, peaks: F64, quantiles: tuple[float, ...], rarity: float) -> float:
    least = max(LEAST_MULTIPLE[channel] * float(np.median(peaks)), LEAST_DRIFT.get(channel, 1e-3))
    return max(_extrapolate(peaks, quantiles, rarity), least)


def fit_tails(cloth: list[Area], texture: Texture, scale: Scale, false_per_100m: float) -> Fit:
    measured = [window_peaks(area, texture) for area in cloth]
    measured = [(peaks, levels) for peaks, levels in measured if peaks["dark speck"].size]
    window_m2 = (WINDOW_CELLS * CELL) ** 2 * scale.mm_per_px * scale.mm_per_line / 1e6
    windows_in_budget = 100 * FULL_WEB_M / window_m2 / false_per_100m
    rarity = windows_in_budget * len(LEAST_MULTIPLE)  # the channels share the budget

    def gather(good: list[np.ndarray]) -> dict[str, F64]:
        parts = defaultdict(list)
        for (peaks, _), mask in zip(measured, good, strict=True):
            for channel, values in peaks.items():
                parts[channel].append(values[mask])
        joined = {channel: np.concatenate(values).astype(np.float64) for channel, values in parts.items()}
        return {channel: values for channel, values in joined.items() if len(values)}

    # The lower half of the windows is good cloth even if every image holds a defect. It says what to cast out.
    everything = [np.ones(peaks["dark speck"].shape, bool) for peaks, _ in measured]
    rough = {name: _threshold(name, peaks, (0.1, 0.6), rarity) for name, peaks in gather(everything).items()}
    good = []
    for peaks, _ in measured:
        flawed = np.any([values > rough[channel] for channel, values in peaks.items()], axis=0)
        good.append(cv2.dilate(flawed.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    total, windows = sum(mask.size for mask in good), sum(int(mask.sum()) for mask in good)
    if windows < max(8, total // 10):
        good, windows = everything, total
    tails, kept = {}, gather(good)
    for channel, peaks in kept.items():
        quantiles = (0.5, *(q for q in (0.8, 0.98, 0.998) if q == 0.8 or len(peaks) * (1 - q) >= 20))
        level = float(np.median([levels[channel] for _, levels in measured if channel in levels]))
        one = _threshold(channel, peaks, quantiles, rarity)
        tails[channel] = Tail(level, min(ZERO * float(np.median(peaks)), 0.9 * one), one)
    return Fit(tails, kept, windows, total - windows, windows_in_budget)
