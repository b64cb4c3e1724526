"""Rules out pieces by the thousand, from running totals, so that `grade` need only see those that are chosen.

What each defect scores comes from the grading package. The screen may let through a piece that `grade` refuses,
which costs the search another round, but it must never refuse one that `grade` passes.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weftscan.service.cutting.grid import Flags, Grid, Ints, touched
from weftscan.service.cutting.measured import (
    ShadeRuns,
    graded_metres,
    off_limit_runs,
    votes_off_style,
    votes_unmeasured,
)
from weftscan.service.cutting.removals import Placed, lines_in, placed_marks
from weftscan.service.cutting.settings import CutSettings
from weftscan.service.cutting.slicing import Slice, metre_span
from weftscan.service.cutting.spans import Span, SpanIndex
from weftscan.service.grading.coverage import Width, gap_size, measure
from weftscan.service.grading.marks import Mark, is_running, run_length, severity, unit_points
from weftscan.service.grading.narrow import is_narrow
from weftscan.service.grading.rules import MOST_POINTS, UNITS
from weftscan.service.grading.seams import find_joins
from weftscan.service.model import Metre

type Floats = NDArray[np.float64]

SLACK = 1e-7  # for the rounding of long sums


class Total(NamedTuple):
    """A piece holds `at_end[end, phase] - at_start[start]` of something.

    Points are capped in each metre counted from the piece's start, so the total at its end depends on where within a
    metre it starts: its phase. A total that does not has one column.
    """

    at_start: Floats
    at_end: Floats

    def is_none(self, starts: Ints, ends: Ints, phases: Ints) -> Flags:
        """Whether it is 0 or less, with a row for each end and a column for each start."""
        at_end = self.at_end[ends]
        return (at_end if at_end.shape[1] == 1 else at_end[:, phases[starts]]) <= self.at_start[starts]

    def __add__(self, other: Total) -> Total:  # type: ignore[override]
        return Total(self.at_start + other.at_start, self.at_end + other.at_end)


class Screen:
    """`sewn` is the roll with every removal cut out. Starts and ends are indices of the grid's places."""

    def __init__(self, sewn: Slice, grid: Grid, settings: CutSettings) -> None:
        self._roll, self._grid, self._rules = sewn.roll, grid, sewn.roll.rules
        self._edges, self._at = grid.kept_edges, grid.kept_edges[grid.kept]
        self._phase = grid.kept % grid.per_unit
        self._cloth, marks = measure(sewn.roll), placed_marks(sewn.roll)
        defects = [
            each._replace(end_line=each.end_line - early) if (early := sewn.before_cut.get(each.number)) else each
            for each in marks
            if not each.mark.is_seam
        ]
        self._last_lines = np.cumsum([end - start for start, end in grid.parts])
        if self._rules.scheme == "major-minor":
            defects = [each for each in defects if severity(each.mark, self._rules) != "ignore"]
        self._defects = defects
        joins = find_joins((each.mark for each in marks), self._cloth)[1:-1]
        self._seams = np.array([self._line(join.from_m) for join in joins], np.int64)
        self._settings, self._off_limits = settings, off_limit_runs(sewn.roll, self._cloth)
        self._longest_off_limits = self._longest_run()
        self._shades = shades = ShadeRuns(sewn.roll, self._longest_off_limits)
        least = lines_in(settings.least, sewn.roll) - 2  # a cut falls on a whole line
        self._off_if_first, self._off_if_last = shades.off_beside(0, least), shades.off_beside(least, 0)
        if self._off_if_first and self._off_if_last:
            always = set(shades.off_beside(0, least / 2)).intersection(shades.off_beside(least / 2, 0))
            self._off_limits += (Placed(*span, Mark(0, 0, 0, "")) for span in sorted(always))

        steps = grid.kept_steps
        self.earliest: Ints = steps.searchsorted(steps - settings.most * grid.per_unit - 1e-6)  # start, for each end
        self.latest: Ints = steps.searchsorted(steps - settings.least * grid.per_unit + 1e-6, "right") - 1
        self.earliest = np.maximum(self.earliest, grid.part.searchsorted(grid.part - settings.splices))
        self._furthest = self._furthest_ends(self._fatal_spans())  # the last line that a piece may end at, by start
        self._furthest[~grid.can_start] = -1
        self._nearest = np.where(grid.can_end, 0, self._edges[-1] + 1)  # the first that it may start at, by end
        if settings.splices:
            self._keep_ends_from(self._at[~grid.can_start][:-1], settings.least_part(self._rules))
        self._keep_ends_from(self._seams, self._rules.shortest_end_piece or 0)
        self._limits = [*((excess,) for excess in self._excesses()), *self._width_doubts(), *self._measured_limits()]

    def allows(self, starts: Ints, ends: Ints) -> Flags:
        """A row for each end, and a column for each start."""
        row = ends[:, None]
        allowed: Flags = (starts >= self.earliest[row]) & (starts <= self.latest[row])
        allowed &= (self._at[row] <= self._furthest[starts]) & (self._at[starts] >= self._nearest[row])
        for excesses in self._limits:  # it is enough that one of them is not over 0
            allowed &= reduce(or_, (excess.is_none(starts, ends, self._phase) for excess in excesses))
        return allowed

    def _longest_run(self) -> float:
        """The longest run of metres beyond a limit that a first-quality piece could hold, in m or yd."""
        rules, most = self._rules, self._settings.most
        widest_mm = max(part.right - part.left for part in self._roll.stretches) * self._roll.style.scale.mm_per_px
        rates = rules.limit and rules.limit * widest_mm / 1000 / UNITS[rules.units].length_m, rules.linear_limit
        each = MOST_POINTS if rules.scheme == "four-point" else 1
        bounds = [math.ceil(most * rate / 100 / each) for rate in rates if rate] + [most]
        bounds += [1] * ("running" in self._settings.chosen)
        return min(bounds if rules.longest_running is None else [*bounds, rules.longest_running])

    def _line(self, metres: float) -> int:
        return round(metres / self._roll.metres(1))

    def _cells(self, widths: Iterable[Width]) -> Flags:
        return touched(self._edges, ((self._line(each.start_m), self._line(each.end_m)) for each in widths))

    def _fatal_spans(self) -> Iterator[Span]:
        """A piece fails if it starts before the first line of one of these, and ends after the second."""
        rules, seams = self._rules, self._seams.tolist()
        if rules.most_seams is not None:
            yield from zip(seams, seams[int(rules.most_seams) :], strict=False)
        shortest = lines_in(rules.shortest_piece or 0, self._roll)
        yield from (pair for pair in pairwise(seams) if pair[1] - pair[0] < shortest - 1)
        longest = math.inf if rules.longest_running is None else rules.longest_running
        for line, end_line, mark, _ in self._defects:
            if is_running(mark, rules):
                yield from self._too_long(line, end_line, longest)
            elif run_length(mark, rules) > longest:
                yield min(end_line, int(self._part_ends(np.array([line]))[0])), line
        for line, end_line, *_ in self._off_limits:
            yield from self._too_long(line, end_line, self._longest_off_limits)
        yield from self._shades.fatal_spans(lines_in(self._settings.most, self._roll))

    def _too_long(self, line: int, end_line: int, longest: float) -> Iterator[Span]:
        """The fatal spans of a defect of which a piece may hold only so much."""
        if end_line - line > lines_in(longest, self._roll) + 0.01:
            lines = math.floor(lines_in(longest, self._roll) + 0.01)
            within = self._edges[slice(*self._edges.searchsorted([line, end_line - lines]))]
            yield from ((start + 1, start + lines) for start in (line, *within.tolist()))

    def _part_ends(self, lines: Ints) -> Ints:
        return self._last_lines[self._last_lines.searchsorted(lines, "right")]

    def _furthest_ends(self, fatal: Iterable[Span]) -> Ints:
        before, after = np.array(list(fatal), np.int64).reshape(-1, 2).T
        furthest = np.full(len(self._at) + 1, self._edges[-1])
        np.minimum.at(furthest, self._at.searchsorted(before), after)
        return np.minimum.accumulate(furthest[::-1])[::-1][1:].copy()

    def _keep_ends_from(self, seams: Ints, length: float) -> None:
        """A piece that holds one of the seams must go on for this length on either side of it."""
        at, lines = self._at, lines_in(length, self._roll) - 1
        following = np.append(seams, self._edges[-1])[seams.searchsorted(at, "right")]
        preceding = np.append(0, seams)[seams.searchsorted(at)]
        self._furthest = np.where(following - at < lines, np.minimum(self._furthest, following), self._furthest)
        self._nearest = np.where(at - preceding < lines, np.maximum(self._nearest, preceding), self._nearest)

    def _excesses(self) -> Iterator[Total]:
        """By how much a piece is over each limit."""
        rules = self._rules
        area, length, unseen = self._amounts()
        full = self._cells(each for each in self._cloth.widths if each.in_view and is_narrow(each, rules))
        # A run of metres beyond a limit scores where it starts, and wherever a piece holds over a metre of it.
        unit, off_limits = round(lines_in(1, self._roll)), self._off_limits
        full |= touched(self._edges, ((line + unit, end) for line, end, *_ in off_limits if line + unit < end))
        if rules.scheme == "four-point":
            limited = [(self._four_points(full), rules.limit, area - unseen)]
        else:
            majors, minors = (self._ranked(rank) for rank in ("major", "minor"))
            majors += self._capped(full * 1, 1, off_limits, [1] * len(off_limits))
            limited = [(majors, rules.limit, area - unseen), (minors, rules.minor_limit, area - unseen)]
        for total, limit, amount in (*limited, (limited[0][0], rules.linear_limit, length)):
            if limit is not None:
                highest = math.floor(limit * 100 + SLACK) / 100 + 0.005  # a rate is rounded before it is compared
                yield total + Total(SLACK - highest / 100 * amount, -highest / 100 * amount[:, None])
        if unseen.any():
            excess = unseen - (rules.gap_allowance_percent + 1e-6) / 100 * area
            yield Total(excess + SLACK, excess[:, None])
        valid = self.latest >= 0
        if (area[valid] - area[self.latest[valid]] < 1).any():  # too little cloth to grade
            yield Total(-area - 1 + 1e-6, -area[:, None])

    def _amounts(self) -> tuple[Floats, Floats, Floats]:
        """Running totals, in the rules' units, of the area, the inspected length and the area of open gaps.

        Where the width is not known, the area errs high and the gaps low.
        """
        roll, at = self._roll, self._at
        known = [part.right - part.left for part in roll.stretches if part.kind == "cloth"] or [0]
        narrowest, widest = min(known), max(known)
        pixels = [part.lines * (part.right - part.left if part.kind == "cloth" else widest) for part in roll.stretches]
        area = np.interp(at, [0, *(part.end_line for part in roll.stretches)], np.cumsum([0, *pixels], dtype=float))
        gaps = SpanIndex((gap.box for gap in roll.gaps_closed(None)), lambda box: (box.line, box.end_line))
        changes = sorted({0, *(line for box in gaps.items for line in (box.line, box.end_line))})
        lost = [gap_size(gaps.within(*span), *span, narrowest)[1] for span in pairwise(changes)]
        unseen = np.interp(at, changes, np.cumsum([0, *lost], dtype=float))
        line = 1 / lines_in(1, roll)
        pixel = line * roll.style.scale.mm_per_px / 1000 / UNITS[self._rules.units].length_m
        return area * pixel, (at - unseen / (widest or 1)) * line, unseen * pixel

    def _four_points(self, full: Flags) -> Total:
        rules, edges = self._rules, self._edges
        running = [each[:2] for each in self._defects if is_running(each.mark, rules)]
        short = [each for each in self._defects if not is_running(each.mark, rules)]
        points = [unit_points(each.mark, rules) for each in short] + [MOST_POINTS] * len(self._off_limits)
        cells = MOST_POINTS * (touched(edges, running) | full)
        np.add.at(cells, edges.searchsorted(self._seams, "right") - 1, rules.seam_points)
        spared = rules.seam_points * np.isin(self._at, self._seams)  # a piece that starts at a joint is not sewn there
        return self._capped(cells, MOST_POINTS, short + self._off_limits, points, spared)

    def _reach(self, marks: Sequence[Placed]) -> tuple[Ints, Ints]:
        """Where each starts and ends. None reaches past its own part."""
        starts, ends = np.array([each[:2] for each in marks], np.int64).reshape(-1, 2).T
        return starts, np.clip(ends, starts + 1, self._part_ends(starts))

    def _capped(
        self, cells: Ints, cap: int, marks: Sequence[Placed], scores: list[int], spared: Ints | int = 0
    ) -> Total:
        """The points of the cells and of the marks, with at most `cap` from each metre.

        A mark scores where it starts, or in the first metre of a piece whose first cut goes through it.
        """
        size, kept, edges = self._grid.per_unit, self._grid.kept, self._edges
        (starts, ends), points = self._reach(marks), np.array(scores, np.int64)
        np.add.at(cells, edges.searchsorted(starts, "right") - 1, points)
        under_cut = np.zeros(len(edges) + 1, np.int64)
        np.add.at(under_cut, edges.searchsorted(starts, "right"), points)
        np.subtract.at(under_cut, edges.searchsorted(ends), points)
        running = np.pad(cells.cumsum(), (size + 1, 2 * size), "edge")  # index c + size: the sum before cell c
        running[: size + 1] = 0
        at_end = np.empty((len(kept), size))
        for phase in range(size):
            whole = np.append(0, np.minimum(np.diff(running[phase::size]), cap).cumsum())
            metre = (kept + size - phase) // size
            at_end[:, phase] = whole[metre] + np.minimum(running[kept + size] - running[metre * size + phase], cap)
        first = running[kept + 2 * size] - running[kept + size]
        extra = under_cut.cumsum()[kept] - spared
        for span in self._off_if_first:
            extra[slice(*self._at.searchsorted(span))] = 2 * cap
        at_start = at_end[np.arange(len(kept)), self._phase] - np.minimum(first + extra, cap) + np.minimum(first, cap)
        for span in self._off_if_last:
            places, cell = slice(*self._at.searchsorted(span, "right")), edges.searchsorted(span[0], "right") - 1
            begins = cell - (cell - np.arange(size)) % size + size  # the start of its metre, for each phase
            so_far = running[np.minimum(begins + size, kept[places, None] + size)] - running[begins]
            at_end[places] += cap - np.minimum(so_far, cap)
        return Total(at_start, at_end)

    def _ranked(self, rank: str) -> Total:
        starts, ends = self._reach([each for each in self._defects if severity(each.mark, self._rules) == rank])
        return self._sum(starts, ends, [1] * len(starts))

    def _sum(self, starts: Ints, ends: Ints, weights: Sequence[int], allowed: float = 0) -> Total:
        """The weights of the spans that a piece reaches into, less what is allowed."""

        def before(lines: Ints) -> Floats:
            return np.bincount(self._at.searchsorted(lines), weights, len(self._at) + 1).cumsum()[:-1].astype(float)

        return Total(before(ends) + allowed, before(starts + 1)[:, None])

    def _width_doubts(self) -> Iterator[tuple[Total, ...]]:
        """A piece that may be too narrow must somewhere show both its edges."""
        widths, kept = self._cloth.widths, self._grid.kept
        doubtful = self._cells(each for each in widths if not each.in_view and is_narrow(each, self._rules))
        if doubtful.any():
            in_view = self._cells(each for each in widths if each.in_view)
            seen, doubts = (np.append(0.0, cells.cumsum())[kept] for cells in (in_view, doubtful))
            yield Total(-seen - 1, -seen[:, None]), Total(doubts, doubts[:, None])

    def _measured_limits(self) -> Iterator[tuple[Total, ...]]:
        roll, graded = self._roll, graded_metres(self._roll)

        def count(metres: Sequence[Metre], votes: Sequence[int], allowed: float = 0) -> Total:
            starts, ends = np.array([metre_span(metre, roll) for metre in metres]).T
            return self._sum(starts, ends, votes, allowed)

        for votes in votes_unmeasured(roll.measured, self._rules):
            yield (count(roll.measured, votes),)
        few = roll.metres(lines_in(self._longest_off_limits, roll)) + 2  # a piece with no more graded may pass anyway
        for votes in votes_off_style(graded, self._rules):
            yield count(graded, votes), count(graded, [1] * len(graded), few)
