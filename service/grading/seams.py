"""Where a roll is joined, and what the rules say of its seams and pieces."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from weftscan.service.grading.coverage import Cloth
from weftscan.service.grading.marks import DIGITS, Mark
from weftscan.service.grading.rules import UNITS, Rules

LEAST_PIECE_M = 0.1  # a seam closer than this to an end, or to another, starts no piece
LEAST_KEPT_M = 1.0  # likewise for cloth that was cut out: nobody sews a shorter remnant back in


class Join(NamedTuple):
    """Where one piece ends, and where the next begins."""

    from_m: float
    to_m: float
    least_m: float = 0.0


def _ends(cloth: Cloth) -> tuple[Join, Join]:
    head, tail = cloth.bare_ends_m[0], cloth.length_m - cloth.bare_ends_m[1]
    return Join(head, head), Join(tail, tail)


def find_joins(marks: Iterable[Mark], cloth: Cloth) -> list[Join]:
    """The cloth's start, the joins within it, and its end. A join is a seam's middle, or a length that was cut out."""
    middles = (mark.position_m + mark.length_mm / 2000 for mark in marks if mark.is_seam)
    found = [Join(at, at, LEAST_PIECE_M) for at in middles] + [Join(*cut, LEAST_KEPT_M) for cut in cloth.cuts_m]
    head, tail = _ends(cloth)
    joins = [head]
    for join in (*sorted(found), tail):
        last = joins[-1]
        least_m = max(last.least_m, join.least_m)
        if round(join.from_m - last.to_m, DIGITS) >= least_m:
            joins.append(join)
        else:
            joins[-1] = Join(last.from_m, max(last.to_m, join.to_m), least_m)
    return joins if len(joins) > 1 else [head, tail]


def seam_faults(joins: Sequence[Join], cloth: Cloth, rules: Rules) -> Iterator[str]:
    units, seams = UNITS[rules.units], len(joins) - 2
    if rules.most_seams is not None and seams > rules.most_seams:
        yield f"{seams} seam{'s' * (seams != 1)} is over the limit of {rules.most_seams:g}"
    sewn = cloth.sewn_ends[0], *[True] * seams, cloth.sewn_ends[1]
    lengths = [round((after.from_m - before.to_m) / units.length_m, DIGITS) for before, after in pairwise(joins)]
    kinds = (2, rules.shortest_piece, "between seams"), (1, rules.shortest_end_piece, "at an end of the roll")
    for sewn_ends, least, where in kinds:
        own = [length for length, ends in zip(lengths, pairwise(sewn), strict=True) if sum(ends) == sewn_ends]
        if own and least is not None and min(own) < least:
            yield f"a piece of {min(own):.2f} {units.length} {where} is shorter than {least:g} {units.length}"
