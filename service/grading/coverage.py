"""How much of a roll was cloth, how wide it was, and how much of it was seen."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from weftscan.service.grading.roll import Roll, Stretch, merged
from weftscan.service.model import Box, Metre, width_tolerance_px


class Width(NamedTuple):
    start_m: float
    end_m: float
    usable_mm: float  # between the selvedges
    under_taught: bool = False
    in_view: bool = True  # if an edge is not, the cloth may be wider


@dataclass(frozen=True)
class Cloth:
    """The cloth that a grade speaks of."""

    length_m: float
    width_mm: float  # the mean
    no_cloth_m: float = 0.0  # the part of the length with nothing under the cameras
    gap_m: float = 0.0  # the part of the length that the cameras did not see across the full width
    gap_m2: float = 0.0  # of the gaps that are open
    length_known: bool = True  # of every gap that is open
    widths: tuple[Width, ...] = ()
    taught_width_mm: float | None = None
    by_hand_m: float = 0.0  # this and the next are parts of `gap_m`
    cut_out_m: float = 0.0
    cuts_m: tuple[tuple[float, float], ...] = ()  # from and to where it was cut out
    bare_ends_m: tuple[float, float] = (0.0, 0.0)  # before the cloth begins, and after it ends
    sewn_ends: tuple[bool, bool] = (False, False)  # of a piece: whether its roll goes on there, past a seam
    measured: tuple[Metre, ...] = ()  # its share of the roll's metres, counted from its own start

    @property
    def kept_m(self) -> float:
        """The length of the cloth that is still in the roll."""
        return self.length_m - self.no_cloth_m - self.cut_out_m

    @property
    def area_m2(self) -> float:
        return self.kept_m * self.width_mm / 1000

    @property
    def inspected_m(self) -> float:
        return max(self.length_m - self.no_cloth_m - self.gap_m, 0.0)

    @property
    def graded_m2(self) -> float:
        """What points are divided by. It is only inspected cloth, so that a gap never thins them out."""
        return self.area_m2 - self.gap_m2

    @property
    def graded_m(self) -> float:
        return self.graded_m2 / self.width_mm * 1000 if self.width_mm else 0.0


def gap_size(boxes: Sequence[Box], line: int, end_line: int, cloth_px: float) -> tuple[int, float]:
    """The lines and the pixels that the boxes cover between two lines, each counted once."""
    waiting = sorted(boxes, key=lambda box: -box.line)
    cuts = sorted({min(max(cut, line), end_line) for box in boxes for cut in (box.line, box.end_line)})
    active: list[Box] = []
    lines, pixels = 0, 0.0
    for start, end in pairwise(cuts):
        while waiting and waiting[-1].line <= start:
            active.append(waiting.pop())
        if active := [box for box in active if box.end_line > start]:
            lines += end - start
            # A gap is not cut to the edges: where a camera is blind, nobody knows where the edge is.
            covered = sum(right - left for left, right in merged((box.x, box.end_x) for box in active))
            pixels += (end - start) * min(covered, cloth_px)
    return lines, pixels


def _width(roll: Roll, stretch: Stretch, start: int, end: int) -> Width:
    mm_per_px, width_px = roll.style.scale.mm_per_px, stretch.right - stretch.left
    left, right = stretch.left_selvedge or 0, stretch.right_selvedge or 0
    taught_px, in_view = (roll.style.width_mm or 0) / mm_per_px, bool(left and right)
    under_taught = in_view and width_px < taught_px - width_tolerance_px(taught_px, mm_per_px)
    return Width(roll.metres(start), roll.metres(end), (width_px - left - right) * mm_per_px, under_taught, in_view)


def _measured(roll: Roll, line: int, end_line: int) -> tuple[Metre, ...]:
    """A metre belongs to the piece that holds its middle, unless that was cut out."""
    from_m, to_m, metres = roll.metres(line), roll.metres(end_line), []
    first = bisect_right(roll.measured, from_m, key=lambda metre: metre.end_m)
    for metre in roll.measured[first : bisect_left(roll.measured, to_m, key=lambda metre: metre.start_m)]:
        middle = int((metre.start_m + metre.length_m / 2) / roll.metres(1))
        if line <= middle < end_line and not roll.is_cut_out(middle, middle + 1):
            start_m, end_m = max(metre.start_m, from_m), min(metre.end_m, to_m)
            whole = not line and end_m == metre.end_m
            metres.append(metre if whole else replace(metre, start_m=start_m - from_m, length_m=end_m - start_m))
    return tuple(metres)


def measure(roll: Roll, line: int = 0, end_line: int | None = None) -> Cloth:
    """Measure the whole roll, or a piece of it."""
    end_line = roll.lines if end_line is None else end_line
    seen = empty = 0
    pixels = 0.0
    widths, filled = [], []
    for stretch in roll.stretches:
        start, end = max(stretch.line, line), min(stretch.end_line, end_line)
        if start >= end:
            continue
        if not stretch.has_cloth:
            empty += end - start
            continue
        filled.append((start, end))
        if stretch.kind == "cloth":
            seen += end - start
            pixels += (end - start) * (stretch.right - stretch.left)
            if not roll.is_cut_out(start, end):
                widths.append(_width(roll, stretch, start - line, end - line))
    width_px, mm_per_px = pixels / seen if seen else 0.0, roll.style.scale.mm_per_px
    gaps = [gap for gap in roll.gaps_closed(None) if gap.box.line <= end_line and gap.box.end_line >= line]
    cuts = [(max(start, line), min(end, end_line)) for start, end in roll.cut_out if start <= end_line and end >= line]
    cut_lines = sum(end - start for start, end in cuts)
    lost = [gap.box for gap in gaps] + [Box(0, start, round(width_px) + 1, end - start) for start, end in cuts]
    lost_lines, lost_pixels = gap_size(lost, line, end_line, width_px)
    gap_lines = gap_size([gap.box for gap in roll.gaps], line, end_line, width_px)[0] if roll.closures else lost_lines
    return Cloth(
        length_m=roll.metres(end_line - line),
        width_mm=width_px * mm_per_px,
        no_cloth_m=roll.metres(empty),
        gap_m=roll.metres(gap_lines),
        gap_m2=max(roll.metres(lost_pixels - cut_lines * width_px), 0) * mm_per_px / 1000,
        length_known=all(gap.length_known for gap in gaps),
        widths=tuple(widths),
        taught_width_mm=roll.style.width_mm,
        by_hand_m=roll.metres(gap_lines - lost_lines),
        cut_out_m=roll.metres(cut_lines),
        cuts_m=tuple((roll.metres(start - line), roll.metres(end - line)) for start, end in cuts),
        bare_ends_m=(roll.metres(filled[0][0] - line), roll.metres(end_line - filled[-1][1])) if filled else (0, 0),
        measured=_measured(roll, line, end_line),
    )
