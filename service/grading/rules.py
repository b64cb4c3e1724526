"""Named rule sets for grading: two built in, and the mill's own in DATA/rules/NAME.toml."""

import math
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from weftscan.errors import InputError


@dataclass(frozen=True)
class Units:
    length: str
    size: str
    length_m: float
    size_mm: float
    point_limits: tuple[float, float, float]  # the longest sides that take 1, 2 and 3 points
    small_hole: float


UNITS = {
    "metric": Units("m", "mm", 1.0, 1.0, (75, 150, 230), 25),
    "imperial": Units("yd", "in", 0.9144, 25.4, (3, 6, 9), 1),
}


@dataclass(frozen=True)
class Rules:
    """Lengths are in m or yd, sizes in mm or in, and limits per 100 m² or yd², following `units`."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    name: str
    scheme: Literal["four-point", "major-minor"] = "four-point"
    units: Literal["metric", "imperial"] = "metric"
    limit: float | None = None  # points; for major-minor, major defects
    gap_allowance_percent: float = 0.1
    every_hole_four: bool = False
    longest_running: float | None = None  # a longer defect fails the roll
    holes: tuple[str, ...] = ("hole", "holes", "pinhole")  # a class scores as a hole if it, or a word of it, is here
    minor_limit: float | None = None
    classes: dict[str, Literal["major", "minor", "ignore"]] = field(default_factory=dict)  # any other is major
    major_over: float | None = None  # a minor defect with a longer side is major

    def __post_init__(self) -> None:
        if self.limit is None or (self.scheme == "major-minor" and self.minor_limit is None):
            raise ValueError("a rule set needs `limit`, and the major-minor scheme `minor_limit` too")
        for key in ("limit", "gap_allowance_percent", "longest_running", "minor_limit", "major_over"):
            if not 0 <= (getattr(self, key) or 0) < math.inf:
                raise ValueError(f"`{key}` must be a number, 0 or more")


# The strictest of the trade's usual limits, that for synthetics.
METRIC = Rules("four-point-metric", limit=24)
IMPERIAL = Rules("four-point-imperial", units="imperial", limit=20)
BUILT_IN = {rules.name: rules for rules in (METRIC, IMPERIAL)}


def rule_names(data: Path) -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(path.stem for path in data.glob("rules/*.toml"))]))


def load_rules(name: str, data: Path) -> Rules:
    if name not in rule_names(data):
        raise InputError(f"no rule set named {name!r}; there are {', '.join(rule_names(data))}")
    path = data / "rules" / f"{name}.toml"
    if not path.exists():
        return BUILT_IN[name]
    from pydantic import TypeAdapter

    from weftscan.errors import refusing
    from weftscan.files import read_small

    with refusing(path):
        return TypeAdapter(Rules).validate_python(tomllib.loads(read_small(path)) | {"name": name})
