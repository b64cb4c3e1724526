"""What `grade` and `cut` share: a defect list, and the options that say what roll it is of."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from weftscan.errors import InputError, refusing
from weftscan.service.cli.options import Decimal
from weftscan.service.grading.csv_table import DECIMAL_MARKS
from weftscan.service.grading.defect_list import read_defect_list
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.rules import UNITS, Rules, load_rules

UnitsName = Annotated[Literal["metric", "imperial"] | None, typer.Option(help="Default: those of --rules.")]
Limit = Annotated[float | None, typer.Option(help="Points allowed per 100 m² or yd² (24 or 20).")]


@dataclass(frozen=True)
class RuleOptions:
    name: str | None
    units: str | None
    limit: float | None
    data: Path

    def rules(self, own: Rules | None = None) -> Rules:
        """`own` are a stored roll's, which apply unless a set is named."""
        chosen = own if own and not self.name else load_rules(self.name or f"four-point-{self.units}", self.data)
        if self.units and self.units != chosen.units:
            raise InputError(f"--units {self.units}: the rule set {chosen.name!r} is {chosen.units}")
        if self.limit in (None, chosen.limit):
            return chosen
        # Issued pieces keep these rules. Under the set's own name, they would change the limit of a whole lot.
        name = f"{chosen.name}, limit {self.limit:g}" if own else chosen.name
        with refusing("--limit"):
            return replace(chosen, name=name, limit=self.limit)


def read_list(
    file: Path, length: float, width: float, options: RuleOptions, decimal: Decimal
) -> tuple[list[Mark], tuple[str, ...], float, float, Rules]:
    """The defects, the doubts on them, the roll's length in m, its width in mm, and the rules."""
    for option, value, most in (("--length", length, 1e6), ("--width", width, 1e5)):
        if not (math.isfinite(value) and 0 < value <= most):
            raise InputError(f"{option} {value:g}: it must be over 0 and at most {most:.0f}")
    if not options.units and not options.name:
        raise InputError(f"{file}: say whether it is in --units metric or imperial")
    rules = options.rules()
    listed, units = read_defect_list(file, rules.units, length, DECIMAL_MARKS[decimal]), UNITS[rules.units]
    return *listed, length * units.length_m, width * units.size_mm, rules
