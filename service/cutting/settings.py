"""What a cut plan is asked for."""

import math
from dataclasses import dataclass

from weftscan.errors import InputError
from weftscan.service.grading.rules import Rules

CUT_OUT = ("holes", "running", "seams", "gaps")
STEPS = (1.0, 0.5, 0.25, 0.2, 0.1, 0.05, 0.02, 0.01)  # each divides the metre or yard in which points are capped
LONGEST = 1e6
MOST_SPLICES = 100
USUAL_PART = 10.0  # the trade's shortest part of a roll in two parts


@dataclass(frozen=True)
class CutSettings:
    """Lengths are in m or yd, following the rules."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    least: float
    most: float
    splices: int = 0  # in one piece
    shortest_part: float | None = None  # of a spliced piece
    cut_out: tuple[str, ...] = CUT_OUT  # any of these words, and classes
    margin: float = 0.0  # of cloth that goes with what is cut out, on each side
    step: float = 0.1  # cuts are planned at its multiples
    seconds: bool = True  # whether what is left over is cut into second-quality pieces

    def __post_init__(self) -> None:
        lengths = {"least length": self.least, "greatest length": self.most, "shortest part": self.shortest_part}
        for name, length in lengths.items():
            if length is not None and not 1 <= length <= LONGEST:
                raise InputError(f"the {name} must be from 1 to {LONGEST:.0f}, not {length:g}")
        if self.least > self.most:
            raise InputError(f"the least length, {self.least:g}, is over the greatest, {self.most:g}")
        if not 0 <= self.splices <= MOST_SPLICES:
            raise InputError(f"the splices in a piece must be from 0 to {MOST_SPLICES}")
        if not 0 <= self.margin <= LONGEST:
            raise InputError(f"the margin must be from 0 to {LONGEST:.0f}, not {self.margin:g}")
        if not all(word.isprintable() for word in self.cut_out):
            raise InputError("what is to be cut out must be named in printable characters")
        if self.step not in STEPS:
            raise InputError(f"the step must be one of {', '.join(f'{step:g}' for step in STEPS)}")
        if math.ceil(round(self.least / self.step, 6)) * self.step > self.most + 1e-9:
            raise InputError(
                f"no length from {self.least:g} to {self.most:g} is a multiple of the step, {self.step:g}; "
                "give a finer step or a wider range"
            )

    @property
    def chosen(self) -> frozenset[str]:
        """What is to be cut out, in lower case."""
        return frozenset(map(str.casefold, self.cut_out))

    def least_part(self, rules: Rules) -> float:
        """Unless it is given, it is what the rules ask of cloth beside a seam."""
        usual = max(rules.shortest_piece or 0, rules.shortest_end_piece or 0) or USUAL_PART
        return min(self.shortest_part or max(usual, 1), self.least)
