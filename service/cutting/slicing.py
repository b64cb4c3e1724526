"""The record of a piece: a roll of its own, with every position counted from its own start."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from weftscan.service.cutting.spans import Span, SpanIndex
from weftscan.service.grading.marks import is_running, mark_of
from weftscan.service.grading.roll import Closure, Entry, Roll, Stretch
from weftscan.service.model import Box, DefectKind, Gap, Metre

SPLICE = "splice"  # stands in place of a detector, in the seam that joins two parts


@dataclass(frozen=True)
class Slice:
    roll: Roll
    origins: dict[int, tuple[int, int]]  # by a defect's number: its number in the whole roll, and the lines it moved
    before_cut: dict[int, int]  # likewise: the lines of it that really lie before the cut where it is listed


def _span(item: Entry | Gap) -> Span:
    return item.box.line, item.box.end_line


def metre_span(metre: Metre, roll: Roll) -> Span:
    return round(metre.start_m / roll.metres(1)), round(metre.end_m / roll.metres(1))


def _clipped(box: Box, part: Span, shift: int) -> Box:
    line, end_line = max(box.line, part[0]), min(box.end_line, part[1])
    return Box(box.x, line + shift, box.width, end_line - line)


class Slicer:
    def __init__(self, roll: Roll) -> None:
        self.roll = roll
        self._entries, self._gaps = SpanIndex(roll.entries, _span), SpanIndex(roll.gaps, _span)
        self._stretches = SpanIndex(roll.stretches, lambda stretch: (stretch.line, stretch.end_line))
        self._metres = SpanIndex(roll.measured, lambda metre: metre_span(metre, roll))
        numbers = [0, *(entry.number for entry in roll.entries)]
        self._lowest, self._highest = min(numbers), max(numbers)

    def piece(self, parts: Sequence[Span]) -> Slice:
        """The parts are sewn together in order, with a seam at each joint."""
        roll, lines = self.roll, 0
        entries: list[Entry] = []
        stretches: list[Stretch] = []
        gaps: list[Gap] = []
        measured: list[Metre] = []
        closures: dict[Gap, Closure] = {}
        origins: dict[int, tuple[int, int]] = {}
        before_cut: dict[int, int] = {}
        higher, lower = count(self._highest + 1), count(self._lowest - 1, -1)
        for part in parts:
            line, end_line = part
            shift = lines - line
            if lines:
                entries.append(_splice(next(higher), lines, stretches))
            for entry in self._entries.within(*part):
                number = next(lower if entry.added else higher) if entry.number in origins else entry.number
                box, moved = self._placed(entry, part, shift)
                peak_line = min(max(entry.peak_line + moved, box.line), box.end_line)
                entries.append(replace(entry, number=number, box=box, peak_line=peak_line))
                origins[number] = entry.number, moved
                if moved > shift:
                    before_cut[number] = moved - shift
            for stretch in self._stretches.within(*part):
                start = max(stretch.line, line)
                stretches.append(replace(stretch, line=start + shift, lines=min(stretch.end_line, end_line) - start))
            for gap in self._gaps.within(*part):
                gaps.append(replace(gap, box=_clipped(gap.box, part, shift)))
                if gap in roll.closures:
                    closures[gaps[-1]] = roll.closures[gap]
            for metre in self._metres.within(*part):
                start, end = (min(max(own, line), end_line) for own in metre_span(metre, roll))
                measured.append(replace(metre, start_m=roll.metres(start + shift), length_m=roll.metres(end - start)))
            lines += end_line - line
        own = replace(
            roll,
            lines=lines,
            stretches=tuple(stretches),
            gaps=tuple(gaps),
            entries=tuple(entries),
            measured=tuple(measured),
            closures=closures,
        )
        return Slice(own, origins, before_cut)

    def _placed(self, entry: Entry, part: Span, shift: int) -> tuple[Box, int]:
        """Its box in the piece, and the lines by which it moved.

        A knife misses by some centimetres, so a short defect under a cut keeps its full size on both sides.
        """
        box = entry.box
        if box.line < part[0] or box.end_line > part[1]:
            mark = mark_of(entry, self.roll)
            if mark.is_seam or is_running(mark, self.roll.rules):
                return _clipped(box, part, shift), shift
        shift += max(part[0] - box.line, 0)
        return Box(box.x, box.line + shift, box.width, box.lines), shift


def _splice(number: int, line: int, before: Sequence[Stretch]) -> Entry:
    cloth = next((stretch for stretch in reversed(before) if stretch.kind == "cloth"), None)
    left, right = (round(cloth.left), round(cloth.right)) if cloth else (0, 0)
    box = Box(left, line, right - left, 0)
    return Entry(number, box, (left + right) // 2, line, 1.0, (SPLICE,), DefectKind.SEAM, (left, right))
