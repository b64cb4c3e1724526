"""Seams split a roll into pieces, and each piece is graded as a roll of its own."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace

from weftscan.service.grading.coverage import measure
from weftscan.service.grading.grade import Grade, grade, graded_entries
from weftscan.service.grading.marks import Mark, mark_of
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.seams import find_joins


@dataclass(frozen=True)
class Piece:
    line: int
    end_line: int
    grade: Grade


def find_pieces(roll: Roll) -> list[Piece]:
    """The pieces, cut at the middle of each seam and round what was cut out; none if the roll is in one."""
    entries = graded_entries(roll)
    joins = find_joins((mark_of(entry, roll) for entry in entries), measure(roll))[1:-1]
    if not joins:
        return []
    starts = [0, *(round(join.to_m / roll.metres(1)) for join in joins)]
    ends = [*(round(join.from_m / roll.metres(1)) for join in joins), roll.lines]
    marks: list[list[Mark]] = [[] for _ in starts]
    for entry in entries:
        box = entry.box
        for index in range(bisect_right(ends, box.line), bisect_left(starts, box.end_line)):
            line, end_line = max(box.line, starts[index]), min(box.end_line, ends[index])
            part = (
                entry
                if end_line - line == box.lines
                else replace(entry, box=replace(box, line=line, lines=end_line - line))
            )
            if not (mark := mark_of(part, roll, starts[index])).is_seam:
                marks[index].append(mark)
    pieces = []
    for index, (line, end_line) in enumerate(zip(starts, ends, strict=True)):
        cloth = replace(measure(roll, line, end_line), sewn_ends=(index > 0, index < len(joins)))
        pieces.append(Piece(line, end_line, grade(marks[index], cloth, roll.rules, roll.style.can_pass)))
    return pieces
