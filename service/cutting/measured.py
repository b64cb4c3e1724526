"""What the screen needs to know of the rules on shade, barré, skew, bow and density."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from weftscan.service.cutting.removals import Placed, lines_in
from weftscan.service.cutting.slicing import metre_span
from weftscan.service.cutting.spans import Span
from weftscan.service.grading.coverage import Cloth
from weftscan.service.grading.off_limits import find_breaches, measured_marks, unmeasured
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.rules import Rules
from weftscan.service.model import Metre


def off_limit_runs(roll: Roll, cloth: Cloth) -> list[Placed]:
    """Those that are beyond a limit in whichever piece they lie."""
    rules, line_m = replace(roll.rules, shade_off_style_percent=None, shade_along_percent=None), roll.metres(1)
    return [
        Placed(round(mark.position_m / line_m), round((mark.position_m + mark.length_mm / 1000) / line_m), mark)
        for mark in measured_marks(cloth, rules)
    ]


def graded_metres(roll: Roll) -> list[Metre]:
    return [metre for metre in roll.measured if metre.shade_graded and metre.mean_shade]


class ShadeRuns:
    """For the limit on shade along a piece. `longest` is the longest run beyond it that a piece may hold.

    A first-quality piece has some metre of each longer run within its range of shade. So it cannot hold two such runs
    that are unlike throughout, and a metre that is unlike one of them is beyond the limit.
    """

    def __init__(self, roll: Roll, longest: float) -> None:
        self._longest, self._ratio = lines_in(longest, roll), 1 + (roll.rules.shade_along_percent or 0) / 100
        metres = graded_metres(roll) if roll.rules.shade_along_percent is not None else []
        shades, size = np.array([metre.mean_shade for metre in metres]), int(roll.metres(self._longest) + 1e-6) + 1
        self._metres: list[tuple[Span, float]] = []
        self._starts = self._ends = self._darkest = self._lightest = np.empty(0)
        if len(metres) > size and shades.max() > shades.min() * self._ratio:
            spans = [metre_span(metre, roll) for metre in metres]
            self._metres = list(zip(spans, shades.tolist(), strict=True))
            starts, ends = np.array(spans).T
            lines, runs = sliding_window_view(ends - starts, size).sum(axis=1), sliding_window_view(shades, size)
            starts, ends = starts[: len(lines)], ends[size - 1 :]
            unbroken = (ends - starts <= lines) & (lines > self._longest + 1)
            self._starts, self._ends = starts[unbroken], ends[unbroken]
            self._darkest, self._lightest = runs.min(axis=1)[unbroken], runs.max(axis=1)[unbroken]

    def fatal_spans(self, most_lines: float) -> Iterator[Span]:
        for run, first in enumerate(self._ends.searchsorted(self._starts - most_lines).tolist()):
            if (unlike := self._unlike(slice(first, run), self._darkest[run], self._lightest[run])).any():
                before = self._ends[first + unlike.nonzero()[0][-1]] - self._longest
                yield math.ceil(before) - 1, math.floor(self._starts[run] + self._longest) + 1

    def off_beside(self, before: float, after: float) -> list[Span]:
        """The metres that are beyond the limit in a piece which goes on for so many lines before and after them."""
        starts, ends = np.array([span for span, _ in self._metres]).reshape(-1, 2).T
        firsts, stops = self._starts.searchsorted(ends - before), self._ends.searchsorted(starts + after, "right")
        near = map(slice, firsts.tolist(), stops.tolist(), strict=True)
        return [
            span
            for (span, shade), runs in zip(self._metres, near, strict=True)
            if self._unlike(runs, shade, shade).any()
        ]

    def _unlike(self, runs: slice, darkest: float, lightest: float) -> NDArray[np.bool]:
        return (self._darkest[runs] > lightest * self._ratio) | (darkest > self._lightest[runs] * self._ratio)


def votes_off_style(metres: Sequence[Metre], rules: Rules) -> Iterator[list[int]]:
    """For too dark and for too light: 1 for each metre that is, and -1 for the others. The median goes with most."""
    alone = Rules("", limit=0, shade_off_style_percent=rules.shade_off_style_percent)
    shades = sorted(metres, key=lambda metre: metre.mean_shade or 0)
    for side, extreme in ((-1, shades[:1]), (1, shades[-1:])):
        if find_breaches(extreme, alone):
            off = (side * ((metre.mean_shade or 1) - 1) > 0 and find_breaches([metre], alone) for metre in metres)
            yield [1 if is_off else -1 for is_off in off]


def votes_unmeasured(metres: Sequence[Metre], rules: Rules) -> Iterator[list[int]]:
    """For each value that a piece must have in half its metres: 1 for each metre without, and -1 for the others."""
    if metres and (doubts := unmeasured(Cloth(0, 0, measured=(Metre(0),)), rules)):
        own = [unmeasured(Cloth(0, 0, measured=(metre,)), rules) for metre in metres]
        yield from ([1 if doubt in each else -1 for each in own] for doubt in doubts)
