"""What a style has learnt from review: a defect is harmless if it is like dismissed marks and no confirmed one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.service.model import Defect, DefectKind, Picture
from weftscan.service.styles.mark_traits import Traits, extent_of, traits_of

NEVER_QUIET = (DefectKind.HOLE, DefectKind.SEAM)
# For each trait: the least and the most by which marks of one kind are taken to differ in it, and by what factor a
# mark may exceed all its witnesses. The least is about the noise of measuring. The most keeps a medley of dismissals
# from excusing everything between them.
LIMITS = {
    "extent": (0.25, 0.4, 1.6),  # boxes are coarse
    "length": (0.2, 0.4, 1.35),
    "breadth": (0.2, 0.4, 1.5),
    "dark": (0.07, 0.2, 1.2),
    "bright": (0.07, 0.2, 1.2),
    "solid": (0.08, 0.2, 1.2),
    "polarity": (0.15, 0.35, math.inf),
    "weave": (0.1, 0.3, math.inf),
    "relief": (0.07, 0.3, math.inf),
    "direction": (0.25, 0.5, math.inf),
    "elongation": (0.15, 0.3, math.inf),
    "grey": (0.07, 0.2, math.inf),
    "fill": (0.07, 0.2, math.inf),
}
LEAST_SPREAD, MOST_SPREAD, _FACTORS = np.array([LIMITS[name] for name in Traits._fields]).T
HEADROOM_SPREADS = 1.25  # a kind that varies widely gets more room than its factor gives
REACH = 4.5  # in spreads, over all the traits; on simulated cloth it takes in 19 of 20 marks of a dismissed kind
KIN = 12  # the nearest dismissed marks, within twice the reach, show how a mark's kind varies
WITNESSES = 2  # dismissed marks within reach, so that one slip of a finger does not excuse a kind
MARGIN = 1.2  # a confirmed mark wins unless it is this many times as far: a lost defect costs more than a look
EXTENT = Traits._fields.index("extent")
PREFIX = "quiet marks/"

Rows = NDArray[np.float64]  # of traits


def _lengths(rows: Rows) -> NDArray[np.float64]:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _headroom(spread: Rows) -> Rows:
    return np.asarray(np.maximum(np.log(_FACTORS), HEADROOM_SPREADS * spread))


def _spread(mark: Rows, dismissed: Rows) -> Rows:
    distances = _lengths((dismissed - mark) / MOST_SPREAD)
    nearest = np.argsort(distances, kind="stable")[:KIN]
    kin = dismissed[nearest[distances[nearest] <= 2 * REACH]]
    return np.asarray(np.minimum(np.hypot(LEAST_SPREAD, kin.std(axis=0)), MOST_SPREAD))


@dataclass(frozen=True, eq=False)
class QuietMarks:
    dismissed: Rows
    spreads: Rows  # for each dismissed mark
    confirmed: Rows
    origins: NDArray[np.int64]  # of the dismissed, then the confirmed: the roll's id, the entry's number, x and line

    def __post_init__(self) -> None:
        dismissed, confirmed, traits = len(self.dismissed), len(self.confirmed), len(LIMITS)
        shapes = [(dismissed, traits), (dismissed, traits), (confirmed, traits), (dismissed + confirmed, 4)]
        if [array.shape for array in self.arrays().values()] != shapes:
            raise ValueError("the arrays do not match")

    @classmethod
    def fit(cls, dismissed: Rows, confirmed: Rows, origins: NDArray[np.int64] | None = None) -> Self:
        spreads = np.reshape([_spread(mark, dismissed) for mark in dismissed], dismissed.shape)
        unknown = np.zeros((len(dismissed) + len(confirmed), 4), np.int64)
        return cls(dismissed, spreads, confirmed, unknown if origins is None else origins)

    @classmethod
    def among(cls, arrays: Mapping[str, Any]) -> Self | None:
        """The reverse of `arrays`. None for a style that has learnt nothing."""
        return cls(*(arrays[PREFIX + each.name] for each in fields(cls))) if f"{PREFIX}dismissed" in arrays else None

    def arrays(self) -> dict[str, np.ndarray]:
        return {PREFIX + each.name: getattr(self, each.name) for each in fields(self)}

    def judged(self, defect: Defect, picture: Picture | None, scale: Scale) -> Defect:
        """The defect, made harmless if it is so. A growing one is, for as long as it may end as a dismissed kind."""
        if defect.name in NEVER_QUIET or picture is None or extent_of(defect.box, scale) > self._greatest_extent:
            return defect
        if defect.growing:  # half a mark looks like nothing that was reviewed, and an alarm cannot be taken back
            return replace(defect, harmless=True)
        traits = traits_of(picture, defect.box, scale)
        return replace(defect, harmless=traits is not None and self.quietens(np.array(traits)))

    def quietens(self, traits: Rows) -> bool:
        distances = _lengths((self.dismissed - traits) / self.spreads)
        witnesses = self.dismissed[distances <= REACH]
        if len(witnesses) < WITNESSES:
            return False
        nearest = distances.argmin()
        if (traits > witnesses.max(axis=0) + _headroom(self.spreads[nearest])).any():
            return False
        to_confirmed = _lengths((self.confirmed - traits) / self.spreads[nearest])
        return bool(to_confirmed.min(initial=math.inf) > MARGIN * distances[nearest])

    @cached_property
    def _greatest_extent(self) -> float:
        return float(self.dismissed[:, EXTENT].max(initial=-math.inf) + _headroom(MOST_SPREAD)[EXTENT])
