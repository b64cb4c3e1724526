"""Cut plans: the best one, one at fixed lengths, and one that a person gives. All are judged alike."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from weftscan.errors import InputError
from weftscan.service.cutting.grid import Grid
from weftscan.service.cutting.removals import find_removals, lines_in
from weftscan.service.cutting.screen import Screen
from weftscan.service.cutting.search import Search
from weftscan.service.cutting.settings import LONGEST, CutSettings
from weftscan.service.cutting.slicing import Slicer
from weftscan.service.cutting.spans import Span, SpanIndex
from weftscan.service.grading.coverage import measure
from weftscan.service.grading.grade import Grade, Quality, grade_roll
from weftscan.service.grading.marks import is_running
from weftscan.service.grading.off_limits import measured_marks
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.rules import UNITS

type PieceQuality = Literal["first", "second", "waste"]
type Parts = tuple[Span, ...]

QUALITIES: dict[Quality | None, PieceQuality] = {"first": "first", "reject": "waste"}


@dataclass(frozen=True)
class CutPiece:
    parts: Parts  # more than one if it is spliced
    quality: PieceQuality
    grade: Grade | None  # None if it is waste whatever its grade
    reasons: tuple[str, ...]  # why it is not first quality
    plan_faults: tuple[str, ...] = ()  # those of them that are not the rules'

    @property
    def lines(self) -> int:
        return lines_of(self.parts)


@dataclass(frozen=True)
class Plan:
    settings: CutSettings
    pieces: tuple[CutPiece, ...]  # in order, from the roll's start to its end
    fixed_first_lines: int  # what cutting at the greatest length would give
    exact: bool  # whether it is shown to be the best


def lines_of(parts: Iterable[Span]) -> int:
    return sum(end - start for start, end in parts)


def cloth_span(roll: Roll) -> Span:
    """From where the cloth begins to where it ends."""
    filled = [part for part in roll.stretches if part.has_cloth]
    return (filled[0].line, filled[-1].end_line) if filled else (0, roll.lines)


class Planner:
    def __init__(self, roll: Roll, settings: CutSettings) -> None:
        if not any(part.kind == "cloth" for part in roll.stretches):
            raise InputError("no cloth was seen in this roll, so there is nothing to cut")
        if not roll.style.can_pass:
            raise InputError("this roll's style cannot vouch for cloth, so no piece of it could be first quality")
        if roll.doubts:
            raise InputError(f"no piece could be first quality, since {roll.doubts[0]}")
        self._roll, self._settings, self._slicer = roll, settings, Slicer(roll)
        removals, staying = find_removals(roll, settings)
        self._grid = Grid(roll, settings, removals, staying)
        self._removals = SpanIndex(removals, lambda removal: removal[:2])
        self._judged: dict[Parts, CutPiece] = {}

    def best(self) -> Plan:
        grid = self._grid
        if not grid.parts:
            return self._plan([], exact=True)
        search = Search(grid, Screen(self._slicer.piece(grid.parts), grid, self._settings))
        found = search.run(lambda start, end: self.judge(grid.parts_between(start, end)).quality == "first")
        chosen = [grid.parts_between(*piece) for piece in found]
        if self._settings.seconds:
            chosen += [(span,) for rest in self._left_over(chosen) for span in self._seconds(rest)]
        return self._plan(chosen, search.exact)

    def given(self, cuts: Sequence[float], splices: Sequence[float] = ()) -> Plan:
        """Cuts are in m or yd from the roll's start. A splice starts at each of `splices`, and ends at the next."""
        roll, unit = self._roll, UNITS[self._roll.rules.units].length
        lines = [0, *(round(lines_in(cut, roll)) if 0 < cut <= LONGEST else 0 for cut in cuts), roll.lines]
        if any(start >= end for start, end in pairwise(lines)):
            raise InputError(f"the cuts must be in order, apart, and between 0 and {self._length(roll.lines):g} {unit}")
        spliced = {bisect_left(cuts, splice) + 1 for splice in splices}
        if not set(splices) <= set(cuts[:-1]) or any(index + 1 in spliced for index in spliced):
            raise InputError("a splice must start at a cut, and have cloth that is kept on both sides")
        pieces: list[Parts] = []
        for index, span in enumerate(pairwise(lines)):
            if index - 1 in spliced:
                pieces[-1] += (span,)
            elif index not in spliced:
                pieces.append((span,))
        return self._plan(pieces, exact=False)

    def judge(self, parts: Parts) -> CutPiece:
        if parts not in self._judged:
            self._judged[parts] = self._judge(parts)
        return self._judged[parts]

    def _length(self, lines: int) -> float:
        return lines / lines_in(1, self._roll)

    def _judge(self, parts: Parts) -> CutPiece:
        settings, rules = self._settings, self._roll.rules
        unit, length = UNITS[rules.units].length, self._length(lines_of(parts))
        slack = self._length(len(parts)) + 1e-4 * settings.step  # a cut falls on a whole line
        causes = sorted({removal.cause for part in parts for removal in self._removals.within(*part)})
        if causes:
            return CutPiece(parts, "waste", None, (f"to cut out: {', '.join(causes)}",))
        if length < settings.least - slack:
            return CutPiece(parts, "waste", None, (f"shorter than {settings.least:g} {unit}",))
        piece = self._slicer.piece(parts).roll
        faults, shortest = [], settings.least_part(rules)
        if piece.measured and "running" in settings.chosen:
            runs = {mark.name for mark in measured_marks(measure(piece), rules) if is_running(mark, rules)}
            faults += [f"{name} runs for more than 1 {unit}" for name in sorted(runs)]
        if length > settings.most + slack:
            faults.append(f"longer than {settings.most:g} {unit}")
        if len(parts) - 1 > settings.splices:
            faults.append(f"more splices than the {settings.splices} allowed")
        if self._length(min(end - start for start, end in parts)) < shortest - slack:
            faults.append(f"a part is shorter than {shortest:g} {unit}")
        grade = grade_roll(piece).with_faults(faults)
        return CutPiece(parts, QUALITIES.get(grade.quality, "second"), grade, grade.reasons, tuple(faults))

    def _left_over(self, chosen: Iterable[Parts]) -> list[Span]:
        ends = [0, *(line for parts in sorted(chosen) for line in (parts[0][0], parts[-1][1])), self._roll.lines]
        return [(start, end) for start, end in zip(ends[::2], ends[1::2], strict=True) if start < end]

    def _seconds(self, rest: Span) -> Iterator[Span]:
        """Pieces of like length from the cloth between what must be cut out, wherever that is long enough."""
        grid, settings = self._grid, self._settings
        least, most = math.ceil(settings.least * grid.per_unit - 1e-6), math.floor(settings.most * grid.per_unit + 1e-6)
        first = bisect_right(grid.parts, rest[0], key=lambda part: part[1])
        for part in grid.parts[first : bisect_left(grid.parts, (rest[1],))]:
            start, end = max(part[0], rest[0]), min(part[1], rest[1])
            first_step, steps = round(start / grid.step_lines), (end - start + 1) / grid.step_lines
            whole = math.ceil((end - start - 1) / grid.step_lines / most)
            if whole and steps >= whole * least:
                cuts = [first_step + math.ceil(math.floor(steps) * index / whole) for index in range(1, whole)]
                yield from pairwise([start, *(round(cut * grid.step_lines) for cut in cuts), end])
            else:
                yield from pairwise(round((first_step + most * index) * grid.step_lines) for index in range(whole))

    def _fixed_first_lines(self) -> int:
        (start, end), length = cloth_span(self._roll), lines_in(self._settings.most, self._roll)
        cuts = [start + round(index * length) for index in range(math.ceil((end - start) / length))]
        pieces = (self.judge((span,)) for span in pairwise([*cuts, end]) if span[0] < span[1])
        return sum(piece.lines for piece in pieces if piece.quality == "first")

    def _plan(self, chosen: Sequence[Parts], exact: bool) -> Plan:
        everything = sorted([*chosen, *((span,) for span in self._left_over(chosen))])
        return Plan(self._settings, tuple(map(self.judge, everything)), self._fixed_first_lines(), exact)
