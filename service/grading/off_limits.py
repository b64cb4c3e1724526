"""Metres whose measurements lie beyond the rules' limits."""

import statistics
from collections.abc import Iterable

from weftscan.service.model import Metre


def roll_shade(metres: Iterable[Metre]) -> float | None:
    """The median, as a share of the style's grey. None if no metre's shade can be graded."""
    shades = [shade for metre in metres if metre.shade_graded and (shade := metre.mean_shade)]
    return statistics.median(shades) if shades else None
