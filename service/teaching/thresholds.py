"""One rule for every channel's threshold: the greater of its tail on this cloth, and of what a person can see."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.jit import F32, F64
from weftscan.kernels.shading import CELL
from weftscan.service.acquisition.tiler import CORE_LINES
from weftscan.service.detection import registry
from weftscan.service.detection.area import Area, Mask
from weftscan.service.detection.contract import Channel
from weftscan.service.styles.style import Tail
from weftscan.service.teaching.fit_detectors import Fitted
from weftscan.service.teaching.nature import FULL_WEB_M, OUTSKIRTS, find_nature

# A wide mark is seen from this contrast on. One of HALF_SEEN_MM needs twice as much, and smaller ones more still.
LEAST_CONTRAST, HALF_SEEN_MM = 0.04, 1.6

PART_CELLS = 4  # defects are cast out in squares of this side; four of them are a window
QUANTILES = (0.5, 0.8)  # of the windows' greatest responses, through which a tail is drawn
ROUNDS = 3  # of casting out
DOUBT = 1.5  # a tail that rests on n marks' worth of cloth is widened by this over the root of n
WRINKLE_QUANTILE = 0.8
MASKING = 1.8  # the weave hides a fine mark that is less than this many times as strong as its own usual peaks
FAINTEST = 0.5  # a defect is followed down to this score
FAINTEST_IF_BROAD = 0.8  # such a channel spills far round a strong mark, and answers to every wrinkle


@dataclass(frozen=True, eq=False)
class Fit:
    tails: dict[str, Tail]
    peaks: dict[str, F64]  # each channel's greatest response in the windows of good cloth
    flaws: list[Mask]  # for each area, the cells of its own lines that were cast out
    cast_out: float  # their share
    natural_per_m2: float  # marks that were learnt as the cloth's nature
    windows: int  # of good cloth
    window_m2: float
    windows_in_budget: float  # in which one false entry is allowed


def visible_contrast(size_mm: float) -> float:
    return LEAST_CONTRAST * (1 + HALF_SEEN_MM / size_mm)


class _Sheet:
    """The greatest response of each channel in each part of the teaching cloth, all areas stacked with room between."""

    def __init__(self, cloth: list[Area], fitted: Fitted) -> None:
        self.names, side = list(fitted.tails), 2 * PART_CELLS
        self.places: list[tuple[slice, slice]] = []
        sizes = [((area.core[1] - area.core[0]) // CELL // side * 2, area.cells[1] // side * 2) for area in cloth]
        shape = sum(rows + 2 for rows, _ in sizes), max(columns for _, columns in sizes)
        self.values, self.cloth = np.zeros((len(self.names), *shape), np.float32), np.zeros(shape, bool)
        top = 0
        for area, (rows, columns) in zip(cloth, sizes, strict=True):
            self.places.append(place := np.s_[top : top + rows, :columns])
            self.cloth[place], top = True, top + rows + 2
            for name, cells in fitted.cells(replace(area)).items():  # a copy, so that its pyramid is let go of
                own = cells[area.core[0] // CELL :][: rows * PART_CELLS, : columns * PART_CELLS]
                self.values[self.names.index(name)][place] = _greatest(own, PART_CELLS)

    def peaks(self, good: Mask) -> F32:
        """(channels, windows), of the windows that are all good cloth. Failing that, of all."""
        whole = ~_greatest(~good, 2)
        return _greatest(self.values, 2)[:, whole if whole.any() else _greatest(self.cloth, 2)]


def _greatest(values: np.ndarray, side: int) -> np.ndarray:
    rows = np.maximum.reduce([values[..., offset::side, :] for offset in range(side)])
    return np.asarray(np.maximum.reduce([rows[..., offset::side] for offset in range(side)]))


def _tail_at(peaks: F32, rarity: float) -> F64:
    """For each channel, the response that one window in `rarity` exceeds.

    The squares of the greatest values of Gaussian noise follow Gumbel's law, which is a line on this scale.
    """
    ranked, count = np.sort(peaks, axis=1), peaks.shape[1]
    silent = (ranked <= 0).sum(axis=1).clip(0, count - 1) / count  # the quantiles are of the windows that respond
    shares = silent + (1 - silent) * np.array(QUANTILES)[:, None]
    low, high = np.take_along_axis(ranked, (shares.T * count).astype(int), axis=1).T.astype(np.float64) ** 2
    first, second = -np.log(-np.log(shares))
    return np.asarray(np.sqrt(high + (high - low) * np.maximum(np.log(rarity) - second, 0) / (second - first)))


def _least_visible(channel: Channel, unscaled: Tail, middle: float, grain: float, scale: Scale) -> float:
    """As a multiple of the channel's usual level."""
    if channel.size_px:
        size_mm = channel.size_px * (scale.mm_per_px * scale.mm_per_line) ** 0.5
        return channel.response * visible_contrast(size_mm) / unscaled.level
    return middle * (1 + channel.response * LEAST_CONTRAST / grain)


def _on_wrinkles(fitted: Fitted, names: list[str]) -> F64:
    """Each channel's greatest response to soft wrinkles, which an inspector lets pass."""
    clean = sorted(fitted.wrinkled, key=lambda block: int(block[1].sum()))[: max(len(fitted.wrinkled) * 2 // 3, 1)]
    responses = [(fitted.cells(area), ~flaws) for area, flaws in clean]
    peaks = [[(cells[name] * good).max() if name in cells else 0 for name in names] for cells, good in responses]
    return np.asarray(np.quantile(peaks, WRINKLE_QUANTILE, axis=0))


def fit_tails(cloth: list[Area], fitted: Fitted, scale: Scale, false_per_100m: float, grain: float) -> Fit:
    """`grain` is the weave's own contrast."""
    sheet = _Sheet(cloth, fitted)
    channels = [registry.channels()[name] for name in sheet.names]
    window_m2 = (2 * PART_CELLS * CELL) ** 2 * scale.mm_per_px * scale.mm_per_line / 1e6
    windows_in_100m, area_m2 = 100 * FULL_WEB_M / window_m2, sheet.cloth.sum() / 4 * window_m2
    good = sheet.cloth
    for _ in range(ROUNDS):  # at one false entry in 100 m, so that the budget does not change what is good cloth
        peaks = sheet.peaks(good)
        middles, tails = np.median(peaks, axis=1), _tail_at(peaks, windows_in_100m)
        visible = np.array(
            [_least_visible(c, fitted.tails[c.name], m, grain, scale) for c, m in zip(channels, middles, strict=True)]
        )
        limits = np.maximum(tails, visible).clip(1e-6)
        outskirts = (sheet.values >= (middles + OUTSKIRTS * (limits - middles))[:, None, None]).any(axis=0)
        count, marks, boxes, _ = cv2.connectedComponentsWithStats(outskirts.view(np.uint8))
        by_mark = np.zeros((count, len(channels)), np.float32)
        np.maximum.at(by_mark, marks[outskirts], sheet.values[:, outskirts].T)
        plain = (by_mark >= limits).any(axis=1)
        noise = middles + OUTSKIRTS * (tails - middles)
        running = boxes[:, cv2.CC_STAT_HEIGHT] >= CORE_LINES // (PART_CELLS * CELL)
        nature, natural = find_nature(by_mark, running, limits, noise, channels, area_m2)
        defects = cv2.dilate((plain & ~natural)[marks].view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        good = sheet.cloth & ~defects
    cloth_px = math.sqrt(peaks.shape[1]) * 2 * PART_CELLS * CELL
    allowances = np.array([channel.allowance * (1 + DOUBT * channel.size_px / cloth_px) for channel in channels])
    tails = _tail_at(peaks, windows_in_100m / false_per_100m) * allowances
    masked = middles * [MASKING * channel.sharp for channel in channels]
    harmless = np.maximum(nature.thresholds(false_per_100m), _on_wrinkles(fitted, sheet.names))
    harmless *= [each.allowance if each.broad else 1 for each in channels]  # wrinkles differ from roll to roll
    tails = np.maximum.reduce([tails, masked, harmless])
    scaled = {
        channel.name: _scaled(channel, fitted.tails[channel.name], *map(float, numbers))
        for channel, *numbers in zip(channels, middles, tails, visible, strict=True)
    }
    return Fit(
        tails=scaled,
        peaks=dict(zip(sheet.names, peaks.astype(np.float64), strict=True)),
        flaws=[defects[place].repeat(PART_CELLS, axis=0).repeat(PART_CELLS, axis=1) for place in sheet.places],
        cast_out=float((plain & ~natural)[marks][sheet.cloth].mean()),
        natural_per_m2=float((plain & natural).sum() / area_m2),
        windows=peaks.shape[1],
        window_m2=window_m2,
        windows_in_budget=windows_in_100m / false_per_100m,
    )


def _scaled(channel: Channel, unscaled: Tail, middle: float, tail: float, visible: float) -> Tail:
    """Where the local level varies and responses are contrasts, what is visible bounds that level instead."""
    local = channel.sharp and tail > middle
    one = max(tail if local else max(tail, visible), 1e-6)
    zero = middle if middle < one else 0.0
    faintest = FAINTEST_IF_BROAD if channel.broad else FAINTEST
    least_level = unscaled.level * visible / one if local else 0.0
    return replace(unscaled, zero=zero, one=one, faintest=faintest, least_level=least_level)
