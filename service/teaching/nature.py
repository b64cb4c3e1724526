"""Tells the marks that a cloth has by nature, such as specks and slubs, from its defects."""

from dataclasses import dataclass

import numpy as np

from weftscan.kernels.jit import F32, F64
from weftscan.service.detection.area import Mask
from weftscan.service.detection.contract import Channel

FULL_WEB_M = 1.7  # the width that the false-alarm budget is for
LEAST_NATURAL, NATURAL_PER_M2 = 8, 1  # fine marks of one kind that come this often are the cloth's nature
NEARLY = 0.75  # of a threshold; marks from here on show a kind
OUTSKIRTS = 0.6  # of a threshold; a mark extends as far as it reaches this
PASSED_OVER = 3  # the strongest marks may be defects, so a threshold rests on the one of this rank or later
CLEARANCE = (1.35, 2.0)  # the least and the most, as multiples of that mark


def _frequent(scores: F64, running: Mask, channels: list[Channel], area_m2: float) -> tuple[Mask, Mask]:
    """The fine marks of a kind that comes often, and those kinds. A kind is a sharp channel that a mark shows in."""
    broad, sharp = np.array([(channel.broad, channel.sharp) for channel in channels]).T
    fine = ~running & ((scores * broad).max(axis=1) < OUTSKIRTS)
    shows = (scores >= NEARLY) & sharp & fine[:, None]
    common = shows.sum(axis=0) >= max(LEAST_NATURAL, NATURAL_PER_M2 * area_m2)
    frequent = (shows & common).any(axis=1)
    common &= frequent.sum() > (~frequent & (scores.max(axis=1) >= 1)).sum()  # among as many defects, they are defects
    return (shows & common).any(axis=1), common


@dataclass(frozen=True, eq=False)
class Nature:
    """The marks of good cloth."""

    marks: F32  # (marks, channels): the greatest response to each
    noise: F64  # for each channel, what the bare weave reaches
    common: Mask  # the channels that many fine marks show in
    area_m2: float

    def thresholds(self, false_per_100m: float = 1.0) -> F64:
        """What the marks exceed no more often than this, if the strong ones fall off exponentially.

        A channel that few marks answer in gets 0.
        """
        rank = int(PASSED_OVER + NATURAL_PER_M2 * self.area_m2 / 2)
        if len(self.marks) < rank + PASSED_OVER:
            return np.zeros_like(self.noise)
        allowed = false_per_100m * self.area_m2 / (100 * FULL_WEB_M)
        ranked = -np.sort(-self.marks.astype(np.float64), axis=0)[rank - 1 : max(PASSED_OVER * rank, 2 * LEAST_NATURAL)]
        falling = (-np.diff(ranked, axis=0) * np.arange(rank, rank + len(ranked) - 1)[:, None]).mean(axis=0)
        clearances = np.clip(1 + falling / ranked[0].clip(1e-9) * np.log(rank / allowed), *CLEARANCE)
        # A channel that sees the marks only faintly shows little of their tail, which is as long there as elsewhere.
        clear = ranked[0] * np.maximum(clearances, min(clearances[self.common], default=0))
        # In a few pictures, a handful of faint marks may all be defects. In metres of cloth they are its tail.
        enough = 2 * LEAST_NATURAL / np.clip(self.area_m2, 1, PASSED_OVER + 1)
        return np.asarray(clear * (self.common | ((self.marks > self.noise).sum(axis=0) >= enough)))


def find_nature(
    marks: F32, running: Mask, limits: F64, noise: F64, channels: list[Channel], area_m2: float
) -> tuple[Nature, Mask]:
    """The nature, and which of the marks belong to it. `limits` are the thresholds of a cloth with no marks.

    A `running` mark goes through a whole tile, so it may be one fault that comes in every tile.
    """
    frequent, common = _frequent(marks / limits, running, channels, area_m2)
    good = frequent | (marks < limits).all(axis=1)
    for _ in range(2):
        nature = Nature(marks[good], noise, common, area_m2)
        good = (marks < np.maximum(nature.thresholds(), limits)).all(axis=1)
    return nature, good
