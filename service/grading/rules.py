"""Named rule sets for grading: two built in, and the mill's own in DATA/rules/NAME.toml."""

import math
import tomllib
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

lazy from pydantic import TypeAdapter

from weftscan.errors import InputError
lazy from weftscan.errors import refusing
lazy from weftscan.files import read_small

MOST_POINTS = 4  # in any linear metre or yard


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
    """Lengths are in m or yd, sizes in mm or in, and limits per 100 m² or yd², following `units`.

    A stored roll's rules lack the fields that came later, so every default must mean "no such rule".
    """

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
    linear_limit: float | None = None  # as `limit`, per 100 m or yd of length
    lot_limit: float | None = None  # for the mean of a lot or shipment; with neither, those of a roll apply
    lot_linear_limit: float | None = None
    least_width: float | None = None  # between the selvedges; it takes the place of the style's width
    edge_margin: float = 0  # a defect wholly this near an edge is disregarded
    seam_points: int = 0
    most_seams: int | None = None
    shortest_piece: float | None = None  # between two seams
    shortest_end_piece: float | None = None  # between a seam and an end of the roll
    shade_off_style_percent: float | None = None  # the roll's median grey, against the style's
    shade_along_percent: float | None = None  # the lightest metre against the darkest
    shade_across_percent: float | None = None  # the lightest third of a metre against the darkest
    barre_percent: float | None = None
    skew_percent: float | None = None  # this and the next either way
    bow_percent: float | None = None
    least_picks: float | None = None  # these four per cm or per inch
    most_picks: float | None = None
    least_ends: float | None = None
    most_ends: float | None = None
    second: dict[str, float] = field(default_factory=dict)  # the figures that differ for second quality

    def __post_init__(self) -> None:
        if self.limit is None and self.linear_limit is None:
            raise ValueError("a rule set needs `limit` or `linear_limit`")
        if self.scheme == "major-minor" and self.minor_limit is None:
            raise ValueError("the major-minor scheme needs `minor_limit`")
        for key in FIGURES:
            if not 0 <= (getattr(self, key) or 0) < math.inf:
                raise ValueError(f"`{key}` must be a number, 0 or more")
        if self.seam_points > (MOST_POINTS if self.scheme == "four-point" else 0):
            raise ValueError(f"`seam_points` is at most {MOST_POINTS}, and only for the four-point scheme")
        for yarns, least, most in (
            ("picks", self.least_picks, self.most_picks),
            ("ends", self.least_ends, self.most_ends),
        ):
            if least is not None and most is not None and least > most:
                raise ValueError(f"`least_{yarns}` is above `most_{yarns}`")
        for key in self.second:
            if key not in FIGURES or key.startswith("lot_"):
                raise ValueError(f"`{key}` is not a figure that [second] can change")
        self.for_second_quality()

    @property
    def rate_limits(self) -> tuple[float | None, float | None, float | None]:
        """In the order of `rate_names`."""
        return self.limit, self.linear_limit, self.minor_limit

    def for_second_quality(self) -> Rules | None:
        changes: dict[str, Any] = self.second
        return replace(self, **changes, second={}) if changes else None

    def for_lots(self) -> Rules:
        """With the limits that a mean over many rolls must keep."""
        if self.lot_limit is None and self.lot_linear_limit is None:
            return self
        return replace(self, limit=self.lot_limit, linear_limit=self.lot_linear_limit)

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> Rules:
        return replace(cls(**values), holes=tuple(values["holes"]))


FIGURES = tuple(each.name for each in fields(Rules) if each.type in (int, float, int | None, float | None))

# The strictest of the trade's usual limits, that for synthetics, and what any buyer would refuse.
METRIC = Rules(
    "four-point-metric",
    limit=24,
    longest_running=5,
    shortest_piece=15,
    shade_off_style_percent=20,
    shade_along_percent=16,
    shade_across_percent=10,
    barre_percent=4,
)
IMPERIAL = replace(METRIC, name="four-point-imperial", units="imperial", limit=20)
BUILT_IN = {rules.name: rules for rules in (METRIC, IMPERIAL)}


def rate_names(scheme: str, units: str) -> tuple[str, str, str]:
    """What is counted by area, by length, and of minor defects."""
    unit, counted = UNITS[units].length, "points" if scheme == "four-point" else "major defects"
    return f"{counted} per 100 {unit}²", f"{counted} per 100 linear {unit}", f"minor defects per 100 {unit}²"


def rule_names(data: Path) -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(path.stem for path in data.glob("rules/*.toml"))]))


def load_rules(name: str, data: Path) -> Rules:
    if name not in rule_names(data):
        raise InputError(f"no rule set named {name!r}; there are {', '.join(rule_names(data))}")
    path = data / "rules" / f"{name}.toml"
    if not path.exists():
        return BUILT_IN[name]
    with refusing(path):
        values = tomllib.loads(read_small(path))
        rules = TypeAdapter(Rules).validate_python(_base(values) | values | {"name": name})
        _check_second(rules)
    # A file that names holes in the mill's language still gets defects that the detectors call "hole".
    return replace(rules, holes=(*rules.holes, "hole")) if rules.holes and "hole" not in rules.holes else rules


def _check_second(rules: Rules) -> None:
    """In TOML a key that is added at the end of the file falls under [second], where first quality would miss it."""
    for key, value in rules.second.items():
        first = getattr(rules, key)
        higher_is_stricter = key.startswith(("least_", "shortest_", "seam_"))
        if first is None or (value > first if higher_is_stricter else value < first):
            raise ValueError(f"`{key}` under [second] is stricter than for first quality; give it above [second] too")


def _base(values: dict[str, Any]) -> dict[str, Any]:
    """The built-in set that a file starts from. Its `based_on` is taken out of `values`."""
    if (name := values.pop("based_on", None)) is None:
        return {}
    if (base := BUILT_IN.get(str(name))) is None:
        raise ValueError(f"`based_on` must be {' or '.join(BUILT_IN)}")
    if values.get("units", base.units) != base.units:
        raise ValueError(f"{name} is {base.units}, which does not go with `units`")
    return asdict(base)
