"""The places at which a roll may be cut. They divide it into cells of one step each."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from weftscan.errors import InputError
from weftscan.service.cutting.removals import Placed, Removal, lines_in
from weftscan.service.cutting.settings import CutSettings
from weftscan.service.cutting.spans import Span
from weftscan.service.grading.marks import is_running
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.seams import LEAST_PIECE_M

type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool]

MOST_TABLE = 20_000_000  # cells times cells a metre, which is the size of the screen's tables: 200 km at 0.1 m
MOST_PAIRS = 2_000_000_000  # of a start and an end; about ten seconds if none can be passed over


def covered(firsts: Ints, stops: Ints, size: int) -> Flags:
    """Which indices lie in any of the ranges."""
    firsts = np.clip(firsts, 0, size)
    stops = np.clip(stops, firsts, size)
    depth = np.bincount(firsts, minlength=size + 1) - np.bincount(stops, minlength=size + 1)
    return depth.cumsum()[:size] > 0


def touched(edges: Ints, spans: Iterable[Span]) -> Flags:
    """The cells that any of the spans reaches into."""
    starts, ends = np.array(list(spans), np.int64).reshape(-1, 2).T
    return covered(edges.searchsorted(starts, "right") - 1, edges.searchsorted(ends), len(edges) - 1)


def _runs(flags: Flags) -> tuple[Ints, Ints]:
    """Where each run of True starts and stops."""
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return changes[::2], changes[1::2]


def _uncuttable(staying: Sequence[Placed], roll: Roll) -> Iterator[Span]:
    """The lines at which a cut would turn a running defect into a short one, or hide a seam in a piece's end."""
    unit, beside_seam = round(lines_in(1, roll)), round(LEAST_PIECE_M / roll.metres(1))
    for line, end_line, mark, _ in staying:
        if mark.is_seam:
            middle = (line + end_line) // 2
            yield min(line, middle - beside_seam) + 1, max(end_line, middle + beside_seam)
        elif is_running(mark, roll.rules):
            yield line + 1, min(line + unit + 1, end_line)
            yield max(end_line - unit, line + 1), end_line


class Grid:
    """Each array has one value for each place where a cut may be made, from the roll's start to its end.

    `kept` counts the cells before a place that are not cut out, so it is the place in the cloth that would be
    left if every removal were cut out and the parts were sewn together.
    """

    def __init__(
        self, roll: Roll, settings: CutSettings, removals: Sequence[Removal], staying: Sequence[Placed]
    ) -> None:
        self.per_unit, self.step_lines = round(1 / settings.step), lines_in(settings.step, roll)
        cells = max(math.ceil((roll.lines - 1) / self.step_lines), 1)
        choices = min((settings.most - settings.least) * self.per_unit + 1, cells)
        if cells * self.per_unit > MOST_TABLE or cells * choices > MOST_PAIRS:
            raise InputError(f"too many ways to cut so long a roll in steps of {settings.step:g}; give a coarser step")
        edges = np.append(np.rint(np.arange(cells) * self.step_lines).astype(np.int64), roll.lines)
        sizes = np.append(np.ones(cells - 1), round((roll.lines - edges[-2]) / self.step_lines, 4))

        starts, ends = np.array(list(_uncuttable(staying, roll)), np.int64).reshape(-1, 2).T
        clear = ~covered(edges.searchsorted(starts), edges.searchsorted(ends), cells + 1)
        clear[[0, -1]] = True
        removed = touched(edges, (removal[:2] for removal in removals))
        removed = np.logical_or.reduceat(removed, np.flatnonzero(clear[:-1]))[clear[:-1].cumsum() - 1]
        # Cloth too short to be a part goes with its neighbours, so that one splice mends two holes close together.
        shortest = settings.least_part(roll.rules) if settings.splices else settings.least
        firsts, stops = _runs(~removed)
        short = np.append(0, sizes.cumsum())[stops] - firsts < shortest * self.per_unit - 1e-6
        removed |= covered(firsts[short], stops[short], cells)

        firsts, stops = _runs(~removed)
        self.parts: list[Span] = list(zip(edges[firsts].tolist(), edges[stops].tolist(), strict=True))
        self.kept_edges: Ints = np.append(0, np.diff(edges)[~removed].cumsum())  # of the cells, in the sewn cloth
        can_start, can_end = np.append(~removed, False), np.append(False, ~removed)
        chosen = clear & (can_start | can_end)
        chosen[[0, -1]] = True
        self.lines: Ints = edges[chosen]
        self.can_start: Flags = can_start[chosen]
        self.can_end: Flags = can_end[chosen]
        self.kept: Ints = np.append(0, (~removed).cumsum())[chosen]
        self.kept_steps = np.append(0, (sizes * ~removed).cumsum())[chosen]  # the last cell may be a fraction
        self.part: Ints = np.maximum(firsts.searchsorted(np.flatnonzero(chosen), "right") - 1, 0)

    def parts_between(self, start: int, end: int) -> tuple[Span, ...]:
        """Of the piece between two places."""
        line, end_line = int(self.lines[start]), int(self.lines[end])
        parts = self.parts[self.part[start] : self.part[end] + 1]
        return tuple((max(first, line), min(stop, end_line)) for first, stop in parts)
