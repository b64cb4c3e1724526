"""Follows a pattern from tile to tile. One tile alone cannot tell a missing motif from a bare part of the repeat."""

from dataclasses import dataclass, replace

import numpy as np

from weftscan.kernels.alignment import BLOCK, COUNT, LEAST_CELLS, MEAN
from weftscan.kernels.jit import F32, F64, U8
from weftscan.kernels.scoring import middle
from weftscan.service.model import Box, Placement
from weftscan.service.patterns.fitting import FOLLOWING, FOUND, Fit, Fitter, joined
from weftscan.service.patterns.search import SEEDS, search
from weftscan.service.patterns.sheet import BLOCK_PX, Lattice, Sheet

LONGEST_FAULT_LINES = 1500  # cloth that disagrees with the pattern for longer has not got a fault, but is lost
TRIAL_LINES = (512, 4096)  # a place that was just found is on trial for a repeat, within these bounds
SLIP_PX, SLIP_SHARE = 10.0, 0.025  # by which a place may be off: always, and for each line since the last outline
CONTRASTS = (0.75, 1.3)  # within which a lot's contrast is followed; beyond them the print is too faint or too strong
GREATEST_STRETCH = 0.08
PACE_LINES = 2000  # over which the stretch is averaged
SEARCH_EVERY = 8  # tiles, while searching does not help
NARROWEST_PART = 5  # blocks beside a jump


@dataclass(frozen=True, eq=False)
class Followed:
    placement: Placement
    fit: Fit


class Tracker:
    """For one unbroken piece of web, whose tiles come in order."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._last: F64 | None = None  # the offsets of the tile before
        self._line = 0
        self._pace = np.zeros(2)  # by which offsets change from line to line
        self._paced = np.full(2, 4.0 * BLOCK_PX)  # lines that the pace rests on
        self._contrast, self._level = 1.0, 0.0
        self._lost = True
        self._agreed = self._doubted = 0  # lines since it was found, and for which it has disagreed
        self._unanchored = np.zeros(2)  # lines since an outline fixed its place across, and along
        self._futile, self._waited = 0.0, 0  # the bad share that the last search left, and the tiles since

    @property
    def _on_trial(self) -> bool:
        return self._lost or self._agreed < np.clip(self._sheet.lattice.size[1], *TRIAL_LINES)

    def follow(self, grey: F32, usable: U8, first_line: int) -> Followed | None:
        """`grey` and `usable` are a tile's cells, which begin at this line. None where the pattern is lost."""
        if not usable.any():
            return None
        fitter = Fitter(self._sheet, grey, usable, self._contrast, self._level)
        lines = first_line - self._line if self._last is not None else 0
        self._unanchored += lines
        jumps: list[Box] = []
        if self._last is None:
            expected, fit = None, search(fitter, np.ones(fitter.blocks, bool))
            if fit is None:
                return None
        else:
            expected = self._expected(self._last, fitter.blocks[0], lines)
            spreads = FOLLOWING if self._agreed > TRIAL_LINES[0] else FOUND  # the stretch is not known yet
            fit = fitter.judge(fitter.fit(expected, spreads, broad=2 * bool(self._unanchored.min() > lines)))
        if self._is_worth_searching(fit):
            fit, jumps, expected = self._mended(fitter, fit, expected)
            self._futile, self._waited = _bad_share(fit), 0
        self._take(fit, expected, lines)
        self._line = first_line
        if self._lost:
            return None
        placement = Placement(
            fit.offsets.astype(np.float32), self._contrast, (*jumps, *_tears(fit, len(grey)), *_astray(fit))
        )
        self._contrast = float(np.clip(self._contrast * fit.contrast**0.25, *CONTRASTS))
        return Followed(placement, fit)

    def _expected(self, last: F64, rows: int, lines: int) -> F64:
        """Rows that the tile before also had stay where they were, and the others go on from its last."""
        wanted = np.arange(rows) + lines / BLOCK_PX
        nearest = np.minimum(np.rint(wanted).astype(int), len(last) - 1)
        offsets = last[nearest] + ((wanted - nearest) * BLOCK_PX)[:, None, None] * self._pace + (0, lines)
        place = offsets[0, offsets.shape[1] // 2]
        return np.asarray(offsets + (self._sheet.lattice.reduced(place) - place))

    def _is_worth_searching(self, fit: Fit) -> bool:
        self._waited += 1
        share = _bad_share(fit)
        if fit.counts[1] < 3 or share < (0.02 if self._on_trial else 0.08):
            self._futile = 0.0
            return False
        fresh = 0 < self._doubted <= LONGEST_FAULT_LINES // 2
        return fresh or share > 1.5 * self._futile or self._waited >= SEARCH_EVERY

    def _mended(self, fitter: Fitter, fit: Fit, expected: F64 | None) -> tuple[Fit, list[Box], F64 | None]:
        """Try a wider reach, and then any place in the repeat. What was expected is dropped if the pattern jumps."""
        jumps: list[Box] = []
        for attempt in range(3):
            if attempt == 0:
                other: Fit | None = fitter.judge(fitter.fit(fit.offsets, FOUND, broad=4))
            else:
                other = search(fitter, _suspects(fit), SEEDS if self._lost else 1)
            spliced = other and _spliced(fitter, fit, other, self._on_trial)
            if spliced:
                fit, row, moved = spliced
                if (moved > SLIP_PX + SLIP_SHARE * self._unanchored).any():
                    jumps += [_across(fit, row)] * (not self._on_trial)
                    expected, self._agreed = None, 0
            if _bad_share(fit) < 0.02 or (attempt and not spliced):
                break
        return _in_step(fit, self._sheet.lattice), jumps, expected

    def _take(self, fit: Fit, expected: F64 | None, lines: int) -> None:
        good, bad = fit.counts
        if good > bad:
            anchored = fit.anchored
            if expected is not None:
                errors = (fit.offsets - expected)[-1, fit.good.any(axis=0)]
                error = (errors - self._sheet.lattice.whole(errors)).mean(axis=0)
                self._paced = np.minimum(self._paced + anchored * self._unanchored, PACE_LINES + self._unanchored)
                self._pace += anchored * error / self._paced
                self._pace = self._pace.clip(-GREATEST_STRETCH, GREATEST_STRETCH)
            self._level += 0.5 * middle(fit.found[..., MEAN][fit.good])
            self._unanchored[anchored] = 0
            self._lost, self._doubted = self._lost and good < 2 * bad, 0
        elif bad > good + 2:
            self._doubted += max(lines, 1)
        elif self._last is None:
            self._lost = False  # a bare part of the repeat, as far as can be told
        bare = self._unanchored.min() > self._sheet.lattice.size[1] + LONGEST_FAULT_LINES
        self._lost |= bool(bare) or self._doubted > LONGEST_FAULT_LINES
        self._agreed = 0 if self._lost else self._agreed + lines * bool(self._agreed or good > bad)
        self._last = fit.offsets


def _in_step(fit: Fit, lattice: Lattice) -> Fit:
    """Parts of a mesh may have found the pattern whole repeats apart, which is no tear in the cloth."""
    row = fit.offsets[len(fit.offsets) // 2]
    return replace(fit, offsets=fit.offsets - lattice.whole(np.diff(row, axis=0, prepend=row[:1])).cumsum(axis=0))


def _bad_share(fit: Fit) -> float:
    good, bad = fit.counts
    return bad / max(good + bad, 1)


def _suspects(fit: Fit) -> np.ndarray:
    """The blocks to seek a seed in: from the first row that is about as bad as any, the columns near bad blocks."""
    rows = fit.bad.sum(axis=1)
    suspects = np.zeros_like(fit.bad)
    first = min(int(np.argmax(2 * rows >= rows.max())), max(len(rows) - 2, 0))
    near = np.convolve(fit.bad[first:].any(axis=0), np.ones(2 * NARROWEST_PART + 1))[NARROWEST_PART:-NARROWEST_PART]
    suspects[first:] = near > 0
    return suspects


def _spliced(fitter: Fitter, old: Fit, new: Fit, on_trial: bool) -> tuple[Fit, int, F64] | None:
    """The new fit from a row on, or to one side of a column, if that is clearly better than the old one.

    With it come that row, and how far the pattern moves from the row before.
    """
    gains, (rows, columns) = old.costs - new.costs, old.bad.shape
    below, right = gains.sum(axis=1)[::-1].cumsum()[::-1], gains.sum(axis=0)[::-1].cumsum()[::-1]
    sides = np.array([right, right[0] - right])
    row, (left, column) = int(below.argmax()), divmod(int(sides.argmax()), columns)
    row *= bool(below[row] > 1.1 * below[0])
    taken = np.zeros((rows, columns), bool)
    if beside := sides.max() > 1.3 * max(below[row], 0):
        taken[:, slice(column) if left else slice(column, None)] = True
    else:
        taken[row:] = True
    mended = int((old.bad & taken).sum() - (new.bad & taken).sum())
    shown = int((new.good & taken).sum())
    wide = (taken & (old.found[..., COUNT] >= LEAST_CELLS)).any(axis=0).sum() >= min(NARROWEST_PART, columns // 2)
    if not wide or mended < max(3, 0.6 * (old.bad & taken).sum()) or (2 * shown < mended and not on_trial):
        return None
    # The same repeat as the old one's, so that the mesh has no step that the cloth has not.
    lattice, place = fitter.sheet.lattice, (row, min(column, columns - 1) if beside else int(new.good.sum(0).argmax()))
    moves = new.offsets - old.offsets
    moves -= moves[place] - lattice.shortest(moves[place])
    moves -= moves @ lattice.inverse * lattice.striped @ lattice.shifts
    offsets = old.offsets + moves * taken[..., None]
    if not beside:
        return fitter.judge(offsets), row, np.abs(moves[place])
    torn, whole = (
        fitter.judge(fitter.fit(offsets, FOUND, broad=2 * (not tears), tears=tears)) for tears in (True, False)
    )
    return torn if torn.cost + 2 * rows < whole.cost else whole, 0, np.zeros(2)


def _cloth_columns(fit: Fit) -> np.ndarray:
    return np.flatnonzero((fit.found[..., COUNT] >= LEAST_CELLS).any(axis=0))


def _across(fit: Fit, row: int) -> Box:
    first, last = _cloth_columns(fit)[[0, -1]].tolist()
    return Box(first * BLOCK_PX, row * BLOCK_PX, (last + 1 - first) * BLOCK_PX, BLOCK_PX)


def _astray(fit: Fit) -> list[Box]:
    """The last rows, if they disagree all across, as they do where a seam leaves too few to find the pattern in."""
    bad, good, columns = fit.bad.sum(axis=1), fit.good.sum(axis=1), len(_cloth_columns(fit))
    first = max(np.flatnonzero(good > 2 * bad), default=-1) + 1
    spans = np.array([np.ptp(np.flatnonzero(row)) if row.any() else 0 for row in fit.bad])
    rows = first + np.flatnonzero(((bad > max(columns / 4, 2)) & (spans > 0.7 * columns))[first:])
    return [_across(fit, row) for row in range(rows[0], len(bad))] if len(rows) else []


def _tears(fit: Fit, cell_rows: int) -> list[Box]:
    """Where the pattern is out of step from one column of blocks to the next, with outlines on both sides."""
    shown = np.flatnonzero(fit.good.any(axis=0))
    torn = np.flatnonzero(joined(fit.offsets) == 0).tolist() if len(shown) else []
    return [
        Box(column * BLOCK_PX + BLOCK_PX // 2, 0, BLOCK_PX, cell_rows * BLOCK_PX // BLOCK)
        for column in torn
        if shown[0] <= column < shown[-1]
    ]
