"""Sorts rolls into groups of one shade, which may be cut and sewn together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, product
from string import ascii_uppercase
from typing import NamedTuple

from pydantic import Field
lazy from scipy.cluster.hierarchy import fcluster, linkage

from weftscan.service.reports.schema import Report

SHADE_STEP_PERCENT = 3.0  # three times the error of measuring a shade


class Shaded(NamedTuple):
    shade: float
    id: int
    style: str


class ShadeGroup(Report):
    name: str = Field(description="A, B and so on; within a style, from dark to light.")
    style: str
    darkest: float = Field(description="As a share of the style's grey.")
    lightest: float
    rolls: list[int] = Field(description="Their ids, from dark to light.")


def _names() -> Iterator[str]:
    return ("".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))


def _clusters(rolls: Sequence[Shaded], step: float) -> list[list[Shaded]]:
    """The closest are joined first, so that a group ends at a gap between shades and not at a fixed mark."""
    if len(rolls) == 1:
        return [list(rolls)]
    labels = fcluster(linkage([[roll.shade] for roll in rolls], "complete"), step + 1e-9, "distance")
    clusters = defaultdict(list)
    for label, roll in zip(labels, rolls, strict=True):
        clusters[label].append(roll)
    return list(clusters.values())


def group_by_shade(rolls: Iterable[Shaded], step_percent: float) -> list[ShadeGroup]:
    """No two rolls of a group differ by more than the step. Each style has groups of its own."""
    styles, names = defaultdict(list), _names()
    for roll in sorted(rolls):
        styles[roll.style].append(roll)
    return [
        ShadeGroup(
            name=next(names), style=style, darkest=own[0].shade, lightest=own[-1].shade, rolls=[each.id for each in own]
        )
        for style in sorted(styles)
        for own in _clusters(styles[style], step_percent / 100)
    ]
