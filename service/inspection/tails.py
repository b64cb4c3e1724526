"""Thresholds from a budget of false alarms, fitted to the tail of each channel on the teaching cloth."""

from collections import defaultdict
from dataclasses import dataclass, replace

import cv2
import numpy as np

from drivers.camera import Scale
from kernels.jit import F32, F64
from kernels.shading import CELL
from service.inspection.catalogue import CHANNELS
from service.inspection.channels import Area, Response, responses
from service.inspection.detector import score
from service.inspection.style import Tail, Texture

WINDOW_CELLS = 8  # the greatest responses of windows this size are about independent
FULL_WEB_M = 1.7
POWER = 2  # the tail is taken as exponential in the response to this power, as that of a Gaussian's maxima is
ZERO = 0.9  # ordinary cloth, as a share of the greatest response in the median window
SHARERS = 4  # channels that use up the budget; the others stand at their least multiple, far above the tail
SELDOM = 1000  # windows
FAINTEST = (0.3, 0.5)
FAINTEST_DRIFT = 0.7
RIM_CELLS = 6
RIM_QUANTILE = 0.98


@dataclass(frozen=True, eq=False)
class Fit:
    tails: dict[str, Tail]
    peaks: dict[str, F64]  # each channel's greatest response in the windows of good cloth
    windows: int  # of good cloth
    cast_out: int  # windows at or next to a defect
    windows_in_budget: float  # in which one false entry is allowed


def _cells(response: Response, area: Area, tail: Tail) -> F32:
    """The response over its local level, for each cell."""
    cells = np.zeros((area.box.lines // CELL, area.box.width // CELL), np.float32)
    score(response, tail, 0, cells, np.empty(cells.shape, np.uint8))
    return cells


def _survey(blocks: list[Area], texture: Texture) -> dict[str, Tail]:
    """Each channel's usual level, and how much more it responds at a border, where its filters see mirrored cloth.

    The tails that come back score a response as its plain multiple of the local level.
    """
    found = defaultdict(list)
    for area in blocks:
        for response in responses(area, texture, None, {}):
            found[response.channel].append((response, area))
    tails = {name: Tail(1.0, 0.0, 1.0, 0.0, (1.0, 1.0)) for name, channel in CHANNELS.items() if channel.drift}
    for channel, pairs in found.items():
        level = max(float(np.median([np.median(response.level) for response, _ in pairs])), 1e-4)
        plain = Tail(level, 0.0, 1.0, 0.0, (1.0, 1.0))
        cells = np.stack([_cells(response, area, plain) for response, area in pairs])
        reach = min(RIM_CELLS, min(cells.shape[1:]) // 3)
        rims = []
        for view in (cells[:, :, reach:-reach], cells[:, reach:-reach].transpose(0, 2, 1)):
            inside = np.quantile(view[:, reach:-reach], RIM_QUANTILE)
            outside = [np.quantile(view[:, [depth, -1 - depth]], RIM_QUANTILE) for depth in range(reach)]
            rims += [round(float(inside / max(rim, inside, 1e-9)), 3) for rim in outside]
        tails[channel] = replace(plain, rims=tuple(rims))
    return tails


def _window_peaks(area: Area, texture: Texture, plain: dict[str, Tail]) -> dict[str, F32]:
    """Each channel's greatest response in each window of the core."""
    peaks = {}
    first, end = area.core
    for response in responses(area, texture, None, {}):
        core = _cells(response, area, plain[response.channel])[first // CELL : end // CELL]
        rows, columns = len(core) // WINDOW_CELLS, core.shape[1] // WINDOW_CELLS
        whole = core[: rows * WINDOW_CELLS, : columns * WINDOW_CELLS]
        peaks[response.channel] = whole.reshape(rows, WINDOW_CELLS, columns, WINDOW_CELLS).max(axis=1).max(axis=2)
    return peaks


def _extrapolate(peaks: F64, quantiles: tuple[float, ...], rarity: float) -> float:
    """The response that one window in `rarity` exceeds, by the steepest growth between these quantiles."""
    values = np.quantile(peaks, quantiles) ** POWER
    logs = -np.log1p(-np.array(quantiles))
    slope = float(np.max(np.diff(values) / np.diff(logs)))
    return float((values[-1] + slope * (np.log(rarity) - logs[-1])) ** (1 / POWER))


def _threshold(channel: str, level: float, peaks: F64, quantiles: tuple[float, ...], rarity: float) -> float:
    least = max(CHANNELS[channel].least_multiple * float(np.median(peaks)), CHANNELS[channel].least_share / level, 1e-3)
    return max(_extrapolate(peaks, quantiles, rarity), least)


def fit_tails(cloth: list[Area], blocks: list[Area], texture: Texture, scale: Scale, false_per_100m: float) -> Fit:
    """`blocks` are equal pieces of the same cloth, without halo."""
    plain = _survey(blocks, texture)
    measured = [_window_peaks(area, texture, plain) for area in cloth]
    window_m2 = (WINDOW_CELLS * CELL) ** 2 * scale.mm_per_px * scale.mm_per_line / 1e6
    windows_in_budget = 100 * FULL_WEB_M / window_m2 / false_per_100m
    rarity = windows_in_budget * SHARERS

    def gather(good: list[np.ndarray]) -> dict[str, F64]:
        parts = defaultdict(list)
        for peaks, mask in zip(measured, good, strict=True):
            for channel, values in peaks.items():
                parts[channel].append(values[mask])
        joined = {channel: np.concatenate(values).astype(np.float64) for channel, values in parts.items()}
        return {channel: values for channel, values in joined.items() if len(values)}

    # The lower half of the windows is good cloth even if every image holds a defect. It says what to cast out.
    everything = [np.ones(peaks["dark speck"].shape, bool) for peaks in measured]
    rough = {
        name: _threshold(name, plain[name].level, peaks, (0.1, 0.6), rarity)
        for name, peaks in gather(everything).items()
    }
    good = []
    for peaks in measured:
        flawed = np.any([values > rough[channel] for channel, values in peaks.items()], axis=0)
        good.append(cv2.dilate(flawed.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    total, windows = sum(mask.size for mask in good), sum(int(mask.sum()) for mask in good)
    if windows < max(8, total // 10):
        good, windows = everything, total
    tails, kept = {}, gather(good)
    for channel, values in kept.items():
        quantiles = (0.5, *(q for q in (0.8, 0.98, 0.998) if q == 0.8 or len(values) * (1 - q) >= 20))
        zero = ZERO * float(np.median(values))
        one = _threshold(channel, plain[channel].level, values, quantiles, rarity)
        seldom = (_extrapolate(values, quantiles[:2], SELDOM) - zero) / (one - zero)
        faintest = FAINTEST_DRIFT if CHANNELS[channel].drift else float(np.clip(seldom, *FAINTEST))
        tails[channel] = replace(plain[channel], zero=zero, one=one, faintest=faintest)
    return Fit(tails, kept, windows, total - windows, windows_in_budget)
