"""Cloth that is narrower than the rules' least width, or else than its style."""

import math

from weftscan.service.grading.coverage import Cloth, Width
from weftscan.service.grading.marks import DIGITS
from weftscan.service.grading.rules import MOST_POINTS, UNITS, Rules


def is_narrow(width: Width, rules: Rules) -> bool:
    if rules.least_width is None:
        return width.under_taught
    return round(width.usable_mm / UNITS[rules.units].size_mm, DIGITS) < rules.least_width


def _narrow(cloth: Cloth, rules: Rules) -> list[Width]:
    return [width for width in cloth.widths if width.in_view and is_narrow(width, rules)]


def narrow_units(cloth: Cloth, rules: Rules) -> set[int]:
    """The linear metres or yards that hold any."""
    unit_m = UNITS[rules.units].length_m
    spans = (
        (round(each.start_m / unit_m, DIGITS), round(each.end_m / unit_m, DIGITS)) for each in _narrow(cloth, rules)
    )
    return {unit for start, end in spans for unit in range(math.floor(start), math.ceil(end))}


def narrow_reason(cloth: Cloth, rules: Rules) -> list[str]:
    if not (narrow := _narrow(cloth, rules)):
        return []
    units = UNITS[rules.units]
    length = sum(each.end_m - each.start_m for each in narrow) / units.length_m
    if rules.least_width is None:
        width = f"style's width of {(cloth.taught_width_mm or 0) / units.size_mm:.4g}"
    else:
        width = f"least usable width of {rules.least_width:g}"
    cost = f"{MOST_POINTS} points" if rules.scheme == "four-point" else "a major defect"
    return [f"{length:.2f} {units.length} is narrower than the {width} {units.size}, at {cost} for each {units.length}"]


def width_is_unknown(cloth: Cloth, rules: Rules) -> bool:
    """Whether the rules ask for more width than was in view, of cloth that never showed both edges."""
    return not any(each.in_view for each in cloth.widths) and any(is_narrow(each, rules) for each in cloth.widths)
