"""What no piece may hold."""

from collections.abc import Iterator
from typing import NamedTuple

from weftscan.service.cutting.settings import CUT_OUT, CutSettings
from weftscan.service.grading.grade import graded_entries
from weftscan.service.grading.marks import Mark, in_margin, is_hole, is_running, mark_of
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.rules import UNITS, Rules
from weftscan.service.model import DefectKind


class Placed(NamedTuple):
    line: int
    end_line: int
    mark: Mark
    number: int = 0  # of its entry


class Removal(NamedTuple):
    line: int
    end_line: int
    cause: str


def lines_in(length: float, roll: Roll) -> float:
    """Of a length in m or yd."""
    return length * UNITS[roll.rules.units].length_m * 1000 / roll.style.scale.mm_per_line


def placed_marks(roll: Roll) -> list[Placed]:
    """The seams, and the defects that the rules do not disregard."""
    marks = (Placed(own.box.line, own.box.end_line, mark_of(own, roll), own.number) for own in graded_entries(roll))
    return [each for each in marks if not in_margin(each.mark, roll.rules)]


def must_go(mark: Mark, rules: Rules, chosen: frozenset[str]) -> bool:
    name = mark.name.casefold()
    return (
        (name in chosen and name not in CUT_OUT)
        or ("seams" in chosen and mark.is_seam)
        or ("holes" in chosen and is_hole(name, (DefectKind.HOLE, *rules.holes)))
        or ("running" in chosen and is_running(mark, rules))
    )


def find_removals(roll: Roll, settings: CutSettings) -> tuple[list[Removal], list[Placed]]:
    """The lengths to cut out, with their margins, and the marks that stay."""
    chosen, margin = settings.chosen, round(lines_in(settings.margin, roll))
    found, staying = list(_gaps(roll, "gaps" in chosen)), []
    for each in placed_marks(roll):
        if must_go(each.mark, roll.rules, chosen):
            found.append(Removal(each.line, each.end_line, each.mark.name))
        else:
            staying.append(each)
    removals = [Removal(line - margin, max(end, line + 1) + margin, cause) for line, end, cause in found]
    bare = (part for part in roll.stretches if not part.has_cloth)
    return removals + [Removal(part.line, part.end_line, "no cloth") for part in bare], staying


def _gaps(roll: Roll, open_ones: bool) -> Iterator[Removal]:
    """No piece can be vouched for across a gap of unknown length, so that is cut out whatever was chosen."""
    for gap in roll.gaps_closed(None):
        if open_ones or not gap.length_known:
            either_side = 0 if gap.length_known else 1
            yield Removal(gap.box.line - either_side, gap.box.end_line + either_side, "gap")
    for line, end_line in roll.cut_out:
        yield Removal(line, end_line, "gap")
