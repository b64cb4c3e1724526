"""How much of a roll was cloth, and how much of that was seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from weftscan.service.grading.roll import Roll, Stretch, StyleFacts
from weftscan.service.model import Box, width_tolerance_px


@dataclass(frozen=True)
class Cloth:
    """The cloth that a grade speaks of."""

    length_m: float
    width_mm: float  # the mean
    no_cloth_m: float = 0.0  # the part of the length with nothing under the cameras
    gap_m: float = 0.0  # the part of the length not seen across the full width
    gap_m2: float = 0.0
    length_known: bool = True
    narrow_m: tuple[tuple[float, float], ...] = ()  # from and to where it is narrower than its style
    taught_width_mm: float | None = None

    @property
    def area_m2(self) -> float:
        return (self.length_m - self.no_cloth_m) * self.width_mm / 1000

    @property
    def inspected_m(self) -> float:
        return max(self.length_m - self.no_cloth_m - self.gap_m, 0.0)


def _covered(spans: Iterable[tuple[int, int]]) -> int:
    total = reached = 0
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def _gap_size(boxes: Sequence[Box], line: int, end_line: int, cloth_px: float) -> tuple[int, float]:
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
            pixels += (end - start) * min(_covered((box.x, box.end_x) for box in active), cloth_px)
    return lines, pixels


def _is_narrow(stretch: Stretch, style: StyleFacts) -> bool:
    if not (style.width_mm and stretch.left_selvedge and stretch.right_selvedge):
        return False
    taught_px = style.width_mm / style.scale.mm_per_px
    return stretch.right - stretch.left < taught_px - width_tolerance_px(taught_px, style.scale.mm_per_px)


def measure(roll: Roll, line: int = 0, end_line: int | None = None) -> Cloth:
    """Measure the whole roll, or a piece of it."""
    end_line = roll.lines if end_line is None else end_line
    seen = empty = 0
    pixels = 0.0
    narrow: list[tuple[int, int]] = []
    for stretch in roll.stretches:
        lines = min(stretch.end_line, end_line) - max(stretch.line, line)
        if lines > 0 and stretch.kind == "cloth":
            seen += lines
            pixels += lines * (stretch.right - stretch.left)
            if _is_narrow(stretch, roll.style):
                start = max(stretch.line, line)
                narrow.append((narrow.pop()[0] if narrow and narrow[-1][1] == start else start, start + lines))
        elif lines > 0 and stretch.kind != "unseen":
            empty += lines
    gaps = [gap for gap in roll.gaps if gap.box.line <= end_line and gap.box.end_line >= line]
    width_px = pixels / seen if seen else 0.0
    gap_lines, gap_pixels = _gap_size([gap.box for gap in gaps], line, end_line, width_px)
    mm_per_px = roll.style.scale.mm_per_px
    return Cloth(
        length_m=roll.metres(end_line - line),
        width_mm=width_px * mm_per_px,
        no_cloth_m=roll.metres(empty),
        gap_m=roll.metres(gap_lines),
        gap_m2=roll.metres(gap_pixels) * mm_per_px / 1000,
        length_known=all(gap.length_known for gap in gaps),
        narrow_m=tuple((roll.metres(start - line), roll.metres(end - line)) for start, end in narrow),
        taught_width_mm=roll.style.width_mm,
    )
