"""Finds the shifts under which cloth recurs. Lengths are in cells, and a shift is (across, along).

Peaks of the autocorrelation are only candidates, since stretch smears them and a pattern has parts that are nearly
alike. Each is tried on many small windows, which may each lie a little off.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import fft

from weftscan.kernels.alignment import best_shifts
from weftscan.kernels.jit import F32, F64

MOST_ROWS = 3300  # that are looked at, of which a third is the longest repeat: 1.2 m on the default line
WINDOW, STEP = 16, 8  # a window's side, and from one to the next
BORDER = 3  # that a window keeps clear of, so that it has room to lie off
BLUR, LIGHT_BLUR = 1.5, 33  # the first hides the weave and a repeat of a few millimetres, the second is the light
SHORTEST = 5.0  # a shorter repeat is left to the detectors of the weave
# Standard deviations in a window, of the logarithm of grey. A step of 10% gives about the first.
OUTLINE, FAINTEST, BOLD = 0.035, 0.012, 0.12
WINDOWS = 300  # that are tried, with an outline; and as many fainter ones
LEAST_WINDOWS = 12  # that recur; a few may by chance
CANDIDATES = 10  # of the highest peaks, and as many of the shortest
PARTS = 6  # into which the cloth's length is cut, to see whether two shifts differ all along it
LEAST_PEAK = 0.08
RECURS = 0.2  # a window recurs if its differences are at most this share of those from an unrelated one
MOSTLY = 0.55  # the share of outlines that must recur, in cloth that may hold defects and a seam
STRETCH, BOW = 0.012, 0.05  # by which a repeat may be off, and the way of a stripe, for each cell of the shift
WIDEST, LONGEST = 0.6, 0.72  # shifts, as shares of the cloth in view
ALONG_STRIPES = (4, 13, 31, 71)  # no repeat divides them all
# Across the cloth, of windows with outlines that recur. With too few of both they show a running or repeating defect.
LEAST_COLUMNS, LEAST_PLACES = 7, 3
STRIPE_LENGTH = 8  # that stands for any
LEAST_UNREPEATED_ROWS = 400  # for which stripes with no repeat must last, since creases and shadows do not


@dataclass(frozen=True, eq=False)
class Repeat:
    shifts: F64  # see `Pattern`
    kinds: tuple[str, str]


@dataclass(frozen=True, eq=False)
class Trial:
    """Arrays have a value for each window, which is NaN if the shift takes it off the cloth."""

    shift: F64  # as the windows found it
    parts: np.ndarray  # of the cloth's length
    differences: F64
    unrelated: F64
    recurs: np.ndarray  # only ever a window with an outline
    share: float  # of those that recur

    def is_beaten_by(self, other: Trial) -> bool:
        """A sign test. A defect spoils windows in one part of the cloth, and a false repeat spoils them all along."""
        between = np.abs(self.shift - np.rint(self.shift)).prod()  # cells, both ways, which windows match less well
        slack = (0.006 + 0.1 * between) * np.maximum(self.unrelated, other.unrelated) + FAINTEST**2
        worse, better = (
            np.bincount(self.parts[a.differences > 3 * b.differences + slack], minlength=PARTS)
            for a, b in ((self, other), (other, self))
        )
        leads = worse - better
        least = max(2.5 * np.sqrt((worse + better).sum()), 0.015 * np.isfinite(slack).sum())
        return bool(leads.sum() > least and 6 * (leads.sum() - np.sort(leads)[-2:].sum()) > leads.sum())


class Recurrence:
    """Of one image of logarithms of grey, which is NaN where it is unknown."""

    def __init__(self, cells: F32) -> None:
        known = np.isfinite(cells)
        self.columns = np.flatnonzero(2 * known.sum(axis=0) >= known.sum(axis=0).max())[[0, -1]] + (0, 1)
        self.cells, self.size = cells, np.array([np.ptp(self.columns), len(cells)])
        self.image = np.asarray(cv2.GaussianBlur(cells, (9, 9), BLUR), np.float32)
        rows, columns = (side // STEP for side in cells.shape)
        parts = self.image[: rows * STEP, : columns * STEP]
        means, squares = (_window_means(each, rows, columns) for each in (parts, parts * parts))
        self._spreads = np.nan_to_num(np.sqrt(np.maximum(squares - means**2, 0)))
        spreads = self._spreads[self._spreads > 0]
        self.contrast = float(np.quantile(spreads, 0.99)) if spreads.size else 0.0
        self.is_bold = bool(spreads.size and (spreads > BOLD).mean() > 0.1)
        self._outlined = self._spreads > max(0.35 * self.contrast, 0.7 * OUTLINE)
        random = np.random.default_rng(0)
        strong, faint = (
            random.permutation(np.argwhere(mask))[:WINDOWS, ::-1] * float(STEP)
            for mask in (self._outlined, ~self._outlined & (self._spreads > FAINTEST))
        )
        last = np.array(cells.shape[::-1]) - WINDOW - BORDER
        self._windows, self._strong = np.vstack([strong, faint]).clip(BORDER, last), len(strong)

    def repeat(self) -> Repeat | None:
        """With a kind of "unknown" if the cloth recurs one way, and is too short to show the other."""
        if self.contrast < OUTLINE or self.size.min() < WINDOW + 2 * STEP:
            return None
        peaks = self._peaks()
        trials = self._trials(peaks)
        if (way := self._way_of_stripes(trials)) is not None:
            return self._striped(way)
        if not (first := _shortest_of_the_best(trials)) or not self._is_spread(first):
            return None
        aside = np.abs(peaks @ _normal(first.shift)) > SHORTEST / 2 + STRETCH * np.hypot(*peaks.T)
        others = [each for each in self._trials(peaks[aside]) if not _is_far_worse(each, first)]
        if second := _shortest_of_the_best(others, first.shift):
            return self._if_large(Repeat(self._tightest(first.shift, second.shift), ("repeat", "repeat")))
        if not _is_along(first.shift):
            return self._if_large(Repeat(np.array([first.shift, (0, len(self.cells))]), ("repeat", "unknown")))
        return self._if_large(Repeat(np.array([self._whole_view, (0, abs(first.shift[1]))]), ("none", "repeat")))

    def match(self, windows: F64, shift: F64, give: float = STRETCH) -> F64:
        """See `best_shifts`."""
        x, y = np.rint(shift).astype(int).tolist()
        return best_shifts(self.image, windows, (WINDOW, WINDOW), (x, y), 2 + int(give * np.hypot(x, y)))

    @property
    def weave(self) -> float:
        """About the variance that it gives the cells, where there are fewest outlines."""
        fine, (rows, columns) = np.square(self.cells - self.image), (side // STEP for side in self.cells.shape)
        return float(np.nanquantile(_window_means(fine[: rows * STEP, : columns * STEP], rows, columns), 0.25))

    @property
    def _whole_view(self) -> tuple[float, float]:
        return self.cells.shape[1] + 2.0 * WINDOW, 0.0

    @cached_property
    def _correlation(self) -> F32:
        """Of the outlines. Its rows are shifts along from 0 on, and its middle column is no shift across."""
        part = self.image[:, slice(*self.columns)]
        known = np.isfinite(part)
        filled = np.where(known, part, np.float32(np.nanmean(part[::STEP, ::STEP])))
        near = cv2.dilate(np.pad(self._outlined, (0, 1)).view(np.uint8), np.ones((2, 2), np.uint8))
        near = cv2.resize(near, self.image.shape[::-1], interpolation=cv2.INTER_NEAREST)[:, slice(*self.columns)]
        outlines = (filled - cv2.blur(filled, (LIGHT_BLUR, LIGHT_BLUR))) * (near & known)
        (width, lines), (across, along) = self.size.tolist(), (self.size * (WIDEST, LONGEST)).astype(int).tolist()
        along = min(along, MOST_ROWS // 3)
        shape = fft.next_fast_len(lines + along, True), fft.next_fast_len(width + across, True)
        power = np.square(np.abs(fft.rfft2(outlines, shape)))
        sums = fft.irfft(fft.ifft(power, axis=0)[: along + 1], shape[1])[:, np.arange(-across, across + 1)]
        sums /= np.outer(lines - np.arange(along + 1), width - np.abs(np.arange(-across, across + 1)))
        return np.asarray(sums / max(sums[0, across], 1e-12), np.float32)

    def _peaks(self) -> F64:
        """Shifts, best first. Of two that are as good, the shorter is better."""
        correlation, middle = self._correlation, self._correlation.shape[1] // 2
        mirrored = np.vstack([correlation[2:0:-1, ::-1], correlation])
        highest = cv2.dilate(mirrored, np.ones((5, 5), np.uint8))[2:]
        y, x = np.nonzero((correlation == highest)[:-1] & (correlation[:-1] > LEAST_PEAK))
        shifts = np.column_stack([x - middle, y]).astype(float)
        lengths = np.hypot(*shifts.T)
        order = np.argsort(0.01 * np.log1p(lengths) - correlation[y, x], kind="stable")
        return np.asarray(shifts[order[((y > 0) | (x > middle))[order] & (lengths[order] > 2)]])

    def _trials(self, peaks: F64) -> list[Trial]:
        """Of the highest peaks and of the shortest high ones, those that hold."""
        if not len(peaks):
            return []
        x, y = np.rint(peaks * np.where(peaks[:, 1:] < 0, -1, 1)).astype(int).T
        heights = self._correlation[y, x + self._correlation.shape[1] // 2]
        high = np.flatnonzero(heights > 0.7 * heights[0])
        shortest = high[np.argsort(np.hypot(*peaks[high].T), kind="stable")[:CANDIDATES]]
        chosen = sorted({*range(min(CANDIDATES, len(peaks))), *shortest.tolist()})
        return [trial for index in chosen if (trial := self._try(peaks[index]))]

    def _try(self, shift: F64, give: float = STRETCH) -> Trial | None:
        """None unless it holds. A few windows are enough to tell that of most."""
        for count, share in ((min(3 * LEAST_WINDOWS, self._strong), 0.3), (len(self._windows), MOSTLY)):
            found = self.match(self._windows[:count], shift, give)
            if (lost := np.isnan(found[:, 0])).any():  # these are tried the other way
                found[lost] = self.match(self._windows[:count][lost], -shift, give) * (1, 1, -1, -1)
            outlined = np.isfinite(found[:, 0]) & (np.arange(count) < self._strong)
            recurs = outlined & (found[:, 0] < RECURS * found[:, 1])
            if recurs.sum() < max(share * outlined.sum(), LEAST_WINDOWS * share / MOSTLY):
                return None
        parts = (self._windows[:, 1] * PARTS // len(self.cells)).astype(int)
        return Trial(
            found[recurs, 2:].mean(axis=0), parts, found[:, 0], found[:, 1], recurs, recurs.sum() / outlined.sum()
        )

    def _way_of_stripes(self, rivals: list[Trial]) -> F64 | None:
        gx, gy = (np.nan_to_num(cv2.Sobel(self.image[:1000], -1, *way)).ravel() for way in ((1, 0), (0, 1)))
        way = np.linalg.eigh([[gx @ gx, gx @ gy], [gx @ gy, gy @ gy]])[1][:, 0].astype(float)
        room = 0.5 * np.min((self.size - WINDOW) / np.maximum(np.abs(way), 1e-6))
        for length in (each for each in ALONG_STRIPES if each <= max(room, ALONG_STRIPES[0])):
            trial = self._try(way * length, BOW)
            if not trial or any(trial.is_beaten_by(rival) for rival in rivals):
                return None
        return np.asarray(way * np.sign(way[np.abs(way).argmax()]))

    def _striped(self, way: F64) -> Repeat | None:
        warp, correlation = abs(way[1]) > abs(way[0]), self._correlation
        normal, middle = _normal(way) * np.sign(_normal(way)[1] or 1), correlation.shape[1] // 2
        room = np.min(np.array([middle, len(correlation) - 1]) / np.maximum(np.abs(normal), 1e-6))
        shifts = np.arange(int(room) + 1)[:, None] * normal
        curve = cv2.remap(correlation, np.add(shifts, (middle, 0), dtype=np.float32)[None], None, cv2.INTER_LINEAR)[0]
        tops = 1 + np.flatnonzero((curve[1:-1] > np.maximum(curve[:-2], LEAST_PEAK)) & (curve[1:-1] >= curve[2:]))
        trials = self._trials(shifts[tops[np.argsort(0.01 * np.log(tops) - curve[tops], kind="stable")]])
        lasting = self._try(way * min(self.size[1] / 2, 900), STRETCH) if warp else None
        best = _shortest_of_the_best([each for each in trials if not (lasting and _is_far_worse(each, lasting))])
        if best and self._is_spread(best):
            pair = normal * (best.shift @ normal), way * STRIPE_LENGTH
            kinds = ("repeat", "stripes") if warp else ("stripes", "repeat")
            return self._if_large(Repeat(np.array(pair if warp else pair[::-1]), kinds))
        if lasting and self._is_spread(lasting) and self.size[1] >= LEAST_UNREPEATED_ROWS and abs(way[0]) < BOW:
            return Repeat(np.array([self._whole_view, (0, STRIPE_LENGTH)]), ("none", "stripes"))
        return None

    def _is_spread(self, trial: Trial) -> bool:
        columns = np.unique(self._windows[trial.recurs, 0])
        places = 1 + int((np.diff(columns) > WINDOW).sum())
        return bool(places >= LEAST_PLACES or len(columns) >= min(LEAST_COLUMNS, self.size[0] // (2 * STEP)))

    def _if_large(self, repeat: Repeat) -> Repeat | None:
        return repeat if np.hypot(*repeat.shifts.T).min() >= SHORTEST else None

    def _tightest(self, first: F64, second: F64) -> F64:
        """Of the pairs of shifts that give this lattice, the one whose repeat fits the smallest box.

        One that runs along the cloth is preferred, since that is how a mill gives a half-drop repeat.
        """
        pairs = [(a, b + k * a) for a, b in ((first, second), (second, first)) for k in range(-3, 4)]
        a, b = min(
            pairs, key=lambda pair: float(np.prod(np.abs(pair).sum(axis=0))) / (1 + any(map(_is_along, pair)) / 4)
        )
        a, b = (a, b) if abs(a[0] * b[1]) >= abs(a[1] * b[0]) else (b, a)
        return np.array([a * np.sign(a[0]), b * np.sign(b[1])])


def _window_means(image: F32, rows: int, columns: int) -> F64:
    steps = image.reshape(rows, STEP, -1).sum(axis=1).reshape(rows, columns, STEP).sum(axis=2, dtype=float)
    return np.asarray((steps[1:, 1:] + steps[1:, :-1] + steps[:-1, 1:] + steps[:-1, :-1]) / WINDOW**2)


def _is_along(shift: F64) -> bool:
    return bool(abs(shift[0]) <= 2 + 2 * STRETCH * abs(shift[1]))


def _normal(shift: F64) -> F64:
    return np.asarray(np.array([-shift[1], shift[0]]) / np.hypot(*shift))


def _is_far_worse(trial: Trial, best: Trial) -> bool:
    """So that the cloth does not have this repeat, even with one faulty stripe all along it."""
    return trial.is_beaten_by(best) and bool(trial.share < 0.85 * best.share)


def _shortest_of_the_best(trials: list[Trial], known: F64 | None = None) -> Trial | None:
    """Shifts that differ by multiples of one that is `known` to hold are one repeat, and the shortest stands for it."""
    distinct: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: float(np.hypot(*trial.shift))):
        apart = np.reshape([other.shift for other in distinct], (-1, 2)) - trial.shift
        if known is not None:
            apart -= np.rint(apart @ known / (known @ known))[:, None] * known
        if (np.abs(apart).max(axis=1) >= 1).all():
            distinct.append(trial)
    unbeaten = (trial for trial in distinct if not any(trial.is_beaten_by(other) for other in trials))
    return next(unbeaten, next(iter(distinct), None))
