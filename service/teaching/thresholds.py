"""One rule for every channel's threshold: the greater of its tail on this cloth, and of what a person can see."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.jit import F32, F64
from weftscan.kernels.shading import CELL
from weftscan.service.detection import registry
from weftscan.service.detection.area import Area, Mask
from weftscan.service.detection.contract import Channel
from weftscan.service.styles.style import Tail
from weftscan.service.teaching.fit_detectors import Fitted

# A wide mark is seen from this contrast on. One of HALF_SEEN_MM needs twice as much, and smaller ones more still.
LEAST_CONTRAST, HALF_SEEN_MM = 0.04, 1.8
FULL_WEB_M = 1.7

PART_CELLS = 4  # defects are cast out in squares of this side; four of them are a window
QUANTILES = (0.5, 0.8)  # of the windows' greatest responses, through which a tail is drawn
FIRST_QUANTILES = (0.3, 0.6)  # the same, while many windows may still hold a defect
DOUBT = 3  # a tail that rests on n marks' worth of cloth is widened by this over the root of n
WRINKLE_QUANTILE = 0.8
OUTSKIRTS = 0.6  # of a threshold; a defect is cast out as far as it reaches this
ZERO = 0.9  # ordinary cloth, as a share of the greatest response in the median window
SELDOM = 200  # windows; a defect is followed down to the response that good cloth reaches once in so many,
FAINTEST = (0.3, 0.8)  # but within these scores

# Fine marks that come this often are the cloth's nature, and the threshold is set clear of nearly all of them.
LEAST_NATURAL, NATURAL_PER_M2 = 8, 1
NEARLY = 0.75  # of a threshold; marks from here on tell how the stronger ones fall off
NATURAL_CLEARANCE = (1.2, 1.7)  # the least and the most, as multiples of the third strongest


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


def _tail_at(peaks: F32, quantiles: tuple[float, float], rarity: float) -> F64:
    """For each channel, the response that one window in `rarity` exceeds.

    The squares of the greatest values of Gaussian noise follow Gumbel's law, which is a line on this scale.
    """
    ranked, count = np.sort(peaks, axis=1), peaks.shape[1]
    silent = (ranked <= 0).sum(axis=1).clip(0, count - 1) / count  # the quantiles are of the windows that respond
    shares = silent + (1 - silent) * np.array(quantiles)[:, None]
    low, high = np.take_along_axis(ranked, (shares.T * count).astype(int), axis=1).T.astype(np.float64) ** 2
    first, second = -np.log(-np.log(shares))
    return np.asarray(np.sqrt(high + (high - low) * np.maximum(np.log(rarity) - second, 0) / (second - first)))


def _least_visible(channel: Channel, unscaled: Tail, middle: float, grain: float, scale: Scale) -> float:
    """As a multiple of the channel's usual level."""
    if channel.size_px:
        size_mm = channel.size_px * (scale.mm_per_px * scale.mm_per_line) ** 0.5
        return channel.response * visible_contrast(size_mm) / unscaled.level
    return middle * (1 + channel.response * LEAST_CONTRAST / grain)


def _natural(scores: F32, marks: np.ndarray, channels: list[Channel], least: float) -> Mask:
    """For each mark, whether it is fine and of a kind that comes at least so often. A kind is a strongest channel."""
    by_mark = np.zeros((marks.max() + 1, len(scores)), np.float32)
    np.maximum.at(by_mark, marks[marks > 0], scores[:, marks > 0].T)
    broad, sharp = np.array([(channel.broad, channel.size_px and not channel.broad) for channel in channels], bool).T
    kinds = (by_mark * sharp).argmax(axis=1)
    fine = ((by_mark * broad).max(axis=1) < OUTSKIRTS) & ((by_mark * sharp).max(axis=1) >= NEARLY)
    return np.asarray(fine & (np.bincount(kinds[fine], minlength=len(scores))[kinds] >= least))


def _clear_of(marks: F32, share_seen: float) -> F64:
    """For each channel, the response that natural marks (marks, channels) exceed once in 1 / `share_seen` such cloths.

    The strongest two are passed over, since they may be defects, and the next ones are taken to fall off exponentially.
    """
    strongest = -np.sort(-marks.astype(np.float64), axis=0)[2 : 2 * LEAST_NATURAL]
    falling = (strongest[:-1] - strongest[-1]).mean(axis=0)
    return np.asarray(
        np.clip(strongest[0] + falling * np.log(3 / share_seen), *np.outer(NATURAL_CLEARANCE, strongest[0]))
    )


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
    rarity, area_m2 = 100 * FULL_WEB_M / window_m2 / false_per_100m, sheet.cloth.sum() / 4 * window_m2
    good = sheet.cloth
    for quantiles in (FIRST_QUANTILES, FIRST_QUANTILES, QUANTILES, QUANTILES):
        peaks = sheet.peaks(good)
        middles, tails = np.median(peaks, axis=1), _tail_at(peaks, quantiles, rarity)
        visible = np.array(
            [_least_visible(c, fitted.tails[c.name], m, grain, scale) for c, m in zip(channels, middles, strict=True)]
        )
        scores = sheet.values / np.maximum(tails, visible).astype(np.float32).clip(1e-6)[:, None, None]
        highest = scores.max(axis=0)
        outskirts = (sheet.values >= (middles + OUTSKIRTS * (np.maximum(tails, visible) - middles))[:, None, None]).any(
            axis=0
        )
        count, marks = cv2.connectedComponents(outskirts.view(np.uint8))
        plain = np.bincount(marks[highest >= 1], minlength=count) > 0
        natural = _natural(scores, marks, channels, max(LEAST_NATURAL, NATURAL_PER_M2 * area_m2))
        natural &= natural.sum() > (plain & ~natural).sum()  # among as many defects, they are thin defects
        defects = cv2.dilate((plain & ~natural)[marks].view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        good = sheet.cloth & ~defects
    cloth_px = math.sqrt(peaks.shape[1]) * 2 * PART_CELLS * CELL
    allowances = np.array([channel.allowance * (1 + DOUBT * channel.size_px / cloth_px) for channel in channels])
    tails, seldom = tails * allowances, _tail_at(peaks, QUANTILES, SELDOM) * allowances
    if natural.any():
        by_mark = np.zeros((count, len(channels)), np.float32)
        np.maximum.at(by_mark, marks[natural[marks]], sheet.values[:, natural[marks]].T)
        answering = np.sort(by_mark[natural], axis=0)[-3] >= NEARLY * tails  # other channels keep their thresholds
        tails = np.maximum(tails, _clear_of(by_mark[natural], area_m2 / (rarity * window_m2)) * answering)
    tails = np.maximum(tails, _on_wrinkles(fitted, sheet.names) * [c.allowance if c.broad else 1 for c in channels])
    scaled = {
        channel.name: _scaled(channel, fitted.tails[channel.name], *map(float, numbers))
        for channel, *numbers in zip(channels, middles, seldom, tails, visible, strict=True)
    }
    return Fit(
        tails=scaled,
        peaks=dict(zip(sheet.names, peaks.astype(np.float64), strict=True)),
        flaws=[defects[place].repeat(PART_CELLS, axis=0).repeat(PART_CELLS, axis=1) for place in sheet.places],
        cast_out=float((plain & ~natural)[marks][sheet.cloth].mean()),
        natural_per_m2=float(natural.sum() / area_m2),
        windows=peaks.shape[1],
        window_m2=window_m2,
        windows_in_budget=rarity,
    )


def _scaled(channel: Channel, unscaled: Tail, middle: float, seldom: float, tail: float, visible: float) -> Tail:
    """Where the local level varies and responses are contrasts, what is visible bounds that level instead."""
    local = bool(channel.size_px) and not channel.broad and tail > middle
    one = max(tail if local else max(tail, visible), 1e-6)
    zero = ZERO * min(middle, one)
    # A broad channel spills far round a strong mark, and answers to every wrinkle.
    faintest = FAINTEST[1] if channel.broad else float(np.clip((seldom - zero) / (one - zero), *FAINTEST))
    least_level = unscaled.level * visible / one if local else 0.0
    return replace(unscaled, zero=zero, one=one, faintest=faintest, least_level=least_level)
