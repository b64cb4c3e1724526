"""What the screen needs to know of the rules on shade, barré, skew, bow and density."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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


def unlike_shades(roll: Roll, longest: float, most: float) -> Iterator[Span]:
    """Spans, as the screen's fatal ones, between two runs of metres that no range of shade covers both of.

    One or the other is then beyond the limit throughout. `longest` is the longest such run that a piece may hold.
    """
    percent, metres, lines = roll.rules.shade_along_percent, graded_metres(roll), lines_in(longest, roll)
    shades, size = np.array([metre.mean_shade for metre in metres]), math.floor(roll.metres(lines) + 1e-6) + 1
    if percent is None or len(metres) <= size or shades.max() <= shades.min() * (ratio := 1 + percent / 100):
        return
    starts, ends = np.array([metre_span(metre, roll) for metre in metres]).T
    unbroken = sliding_window_view(ends - starts, size).sum(axis=1)
    starts, ends, runs = starts[: len(unbroken)], ends[size - 1 :], sliding_window_view(shades, size)
    kept = (ends - starts <= unbroken) & (unbroken > lines + 1)
    starts, ends, darkest, lightest = starts[kept], ends[kept], runs.min(axis=1)[kept], runs.max(axis=1)[kept]
    for run, first in enumerate(ends.searchsorted(starts - lines_in(most, roll)).tolist()):
        unlike = (darkest[first:run] > lightest[run] * ratio) | (darkest[run] > lightest[first:run] * ratio)
        if unlike.any():
            yield math.ceil(ends[first + unlike.nonzero()[0][-1]] - lines) - 1, math.floor(starts[run] + lines) + 1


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
