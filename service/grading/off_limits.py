"""Metres whose measurements lie beyond the rules' limits. Each scores as a running defect does."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from weftscan.service.grading.coverage import Cloth
from weftscan.service.grading.marks import DIGITS, Mark
from weftscan.service.grading.rules import UNITS, Rules
from weftscan.service.model import Metre

USUAL_PART = 5  # a shade that one in this many metres reach is one of the roll's own
LEAST_MEASURED = 0.5  # the share of the metres that must have a value, for a limit on it to be met


class Breach(NamedTuple):
    name: str
    text: str  # what the metres do, to follow "3 m"
    metres: list[Metre]


class _Limit(NamedTuple):
    name: str
    value: Callable[[Metre], float | None]
    least: float | None
    most: float | None
    text: str  # with {} for the side and the limit
    needed: bool = True  # a roll in which it could not be measured is incomplete


def roll_shade(metres: Iterable[Metre]) -> float | None:
    """The median, as a share of the style's grey. None if no metre's shade can be graded."""
    shades = [shade for metre in metres if metre.shade_graded and (shade := metre.mean_shade)]
    return statistics.median(shades) if shades else None


def judges_shade(rules: Rules) -> bool:
    limits = rules.shade_off_style_percent, rules.shade_along_percent, rules.shade_across_percent, rules.barre_percent
    return any(limit is not None for limit in limits)


def _limits(rules: Rules) -> list[_Limit]:
    per, cm = ("cm", 1.0) if rules.units == "metric" else ("inch", 2.54)
    limits = (
        _Limit(
            "shading",
            lambda metre: metre.side_to_side_percent if metre.shade_graded else None,
            None,
            rules.shade_across_percent,
            "differs in shade from side to side by {}%",
            needed=False,
        ),
        _Limit(
            "barré",
            lambda metre: metre.barre_percent if metre.shade_graded else None,
            None,
            rules.barre_percent,
            "has barré of {}%",
            needed=False,
        ),
        _Limit("skew", lambda m: m.skew_percent and abs(m.skew_percent), None, rules.skew_percent, "has a skew of {}%"),
        _Limit("bow", lambda m: m.bow_percent and abs(m.bow_percent), None, rules.bow_percent, "has a bow of {}%"),
        _Limit(
            "picks",
            lambda metre: metre.picks_per_cm and metre.picks_per_cm * cm,
            rules.least_picks,
            rules.most_picks,
            f"has {{}} picks per {per}",
        ),
        _Limit(
            "ends",
            lambda metre: metre.ends_per_cm and metre.ends_per_cm * cm,
            rules.least_ends,
            rules.most_ends,
            f"has {{}} ends per {per}",
        ),
    )
    return [limit for limit in limits if (limit.least, limit.most) != (None, None)]


def _kept_shades(shades: list[float], percent: float) -> tuple[float, float]:
    """The range of this width that holds the most metres, of those that hold the roll's shade nearest the style's."""
    shades = sorted(shades)
    rare, ratio = len(shades) // USUAL_PART, 1 + percent / 100
    own = min(max(1.0, shades[rare]), shades[-1 - rare])
    own = min(shades, key=lambda shade: abs(shade - own))
    starts = range(bisect_left(shades, own / ratio), bisect_right(shades, own))
    first = max(starts, key=lambda index: bisect_right(shades, shades[index] * ratio) - index)
    return shades[first], shades[first] * ratio


def _shade_breaches(metres: Sequence[Metre], rules: Rules) -> Iterator[Breach]:
    shades = [(metre, shade) for metre in metres if metre.shade_graded and (shade := metre.mean_shade)]
    if (usual := roll_shade(metres)) is None:
        return
    if (limit := rules.shade_off_style_percent) is not None and round(100 * abs(usual - 1), DIGITS) > limit:
        text = f"is {abs(usual - 1):.0%} {'darker' if usual < 1 else 'lighter'} than the style; {limit:g}% is allowed"
        yield Breach("shading", text, [metre for metre, _ in shades])
    if (limit := rules.shade_along_percent) is not None:
        least, most = _kept_shades([shade for _, shade in shades], limit)
        off = [metre for metre, shade in shades if not least <= shade <= most]
        yield Breach("shading", f"differs in shade from other metres by over {limit:g}%", off)


def find_breaches(metres: Sequence[Metre], rules: Rules) -> list[Breach]:
    breaches = list(_shade_breaches(metres, rules))
    for name, value_of, least, most, text, _ in _limits(rules):
        values = [(metre, round(value, DIGITS)) for metre in metres if (value := value_of(metre)) is not None]
        if least is not None:
            breaches.append(Breach(name, text.format(f"under {least:g}"), [m for m, value in values if value < least]))
        if most is not None:
            breaches.append(Breach(name, text.format(f"over {most:g}"), [m for m, value in values if value > most]))
    return [breach for breach in breaches if breach.metres]


def measured_marks(cloth: Cloth, rules: Rules) -> list[Mark]:
    """One for each unbroken run of metres beyond a limit."""
    marks: list[Mark] = []
    for breach in find_breaches(cloth.measured, rules):
        runs: list[list[float]] = []
        for metre in breach.metres:
            if runs and round(metre.start_m - runs[-1][1], DIGITS) <= 0:
                runs[-1][1] = metre.end_m
            else:
                runs.append([metre.start_m, metre.end_m])
        marks += (Mark(start, 1000 * (end - start), cloth.width_mm, breach.name) for start, end in runs)
    return marks


def breach_reasons(cloth: Cloth, rules: Rules) -> list[str]:
    units = UNITS[rules.units]
    return [
        f"{sum(metre.length_m for metre in breach.metres) / units.length_m:.2f} {units.length} {breach.text}"
        for breach in find_breaches(cloth.measured, rules)
    ]


def unmeasured(cloth: Cloth, rules: Rules) -> list[str]:
    """Why limits that a buyer has asked for are not shown to be met."""
    return [
        f"{limit.name} could not be measured in most of the cloth, so the limit on it is not shown to be met"
        for limit in (_limits(rules) if cloth.measured else ())
        if limit.needed
        if sum(limit.value(metre) is not None for metre in cloth.measured) < LEAST_MEASURED * len(cloth.measured)
    ]
