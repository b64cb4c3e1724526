"""Seams split a roll into pieces, and each piece is graded as a roll of its own."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import pairwise

from weftscan.service.grading.coverage import measure
from weftscan.service.grading.grade import Grade, Mark, grade, mark_of
from weftscan.service.grading.roll import Roll
from weftscan.service.model import DefectKind

LEAST_PIECE_M = 0.1  # a seam closer than this to an end, or to another, starts no piece


@dataclass(frozen=True)
class Piece:
    line: int
    end_line: int
    grade: Grade


def find_pieces(roll: Roll) -> list[Piece]:
    """The pieces, cut at the middle of each seam; none if there is no seam."""
    counted = [entry for entry in roll.entries if entry.counts]
    cuts = [0]
    for line in sorted(
        entry.box.line + entry.box.lines // 2 for entry in counted if entry.name.casefold() == DefectKind.SEAM
    ):
        if roll.metres(min(line - cuts[-1], roll.lines - line)) >= LEAST_PIECE_M:
            cuts.append(line)
    if len(cuts) == 1:
        return []
    spans = list(pairwise([*cuts, roll.lines]))
    marks: list[list[Mark]] = [[] for _ in spans]
    for entry in counted:
        box = entry.box
        for index in range(max(bisect_right(cuts, box.line) - 1, 0), bisect_left(cuts, box.end_line)):
            line, end_line = max(box.line, spans[index][0]), min(box.end_line, spans[index][1])
            part = (
                entry
                if end_line - line == box.lines
                else replace(entry, box=replace(box, line=line, lines=end_line - line))
            )
            marks[index].append(mark_of(part, roll, cuts[index]))
    return [
        Piece(*span, grade(own, measure(roll, *span), roll.rules, roll.style.can_pass))
        for span, own in zip(spans, marks, strict=True)
    ]
