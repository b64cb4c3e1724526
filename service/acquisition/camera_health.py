"""Watches light and sharpness for a slow fading, which no single tile shows for sure."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from weftscan.service.acquisition.streaks import Streaks
from weftscan.service.acquisition.weave_check import Blocks, WeaveCheck
from weftscan.service.model import OVERVIEW_PX, GapCause

# As shares of the taught values. A new lot can be a fifth darker or flatter, so the warnings lie beyond that.
DIM, BRIGHT, SOFT = 0.65, 1.5, 0.7
TOO_SOFT = 0.5  # of the roll's usual sharpness
RECOVERY = 1.05  # a blind zone must get this far past the limit, so that the limit makes one gap
SMOOTHING = 1 / 4  # of the way to each band's reading; a stain or a seam passes before it counts
LEAST_BLOCKS = 32  # of cloth in a zone, to judge it by
ZONE_PX = 1024


@dataclass
class _Zone:
    """A part of one camera's share of the web."""

    camera: int
    x: int
    end_x: int
    light: float = 1.0
    sharpness: float = 1.0
    judged: bool = False
    cause: GapCause | None = None


class CameraHealth:
    def __init__(self, shares: list[tuple[int, int]]) -> None:
        self._shares = shares
        self._zones = [
            _Zone(camera, x, end_x)
            for camera, (left, right) in enumerate(shares)
            for x, end_x in pairwise(
                np.linspace(left, right, max((right - left) // ZONE_PX, 1) + 1).astype(int).tolist()
            )
        ]
        self.streaks = Streaks()

    def watch(self, blocks: Blocks, check: WeaveCheck) -> list[tuple[int, int, GapCause]]:
        """Take one tile's readings. Returns the first and the end column of each blind zone, and the cause."""
        valid = blocks.valid.astype(np.float32)
        sums = np.array([valid, blocks.light * valid, blocks.sharpness * valid]).sum(axis=1)
        starts = np.minimum([zone.x // OVERVIEW_PX for zone in self._zones], valid.shape[1] - 1)
        dim, bright = check.light_limits
        for zone, (count, light, sharpness) in zip(
            self._zones, np.add.reduceat(sums, starts, axis=1).T.tolist(), strict=True
        ):
            if count < LEAST_BLOCKS:
                continue
            zone.judged = True
            zone.light += (light / count - zone.light) * SMOOTHING
            zone.sharpness += (sharpness / count - zone.sharpness) * SMOOTHING
            margin = RECOVERY if zone.cause else 1
            if (
                dim * margin <= zone.light <= bright / margin
                and zone.sharpness >= TOO_SOFT * check.usual_sharpness * margin
            ):
                zone.cause = None
            elif zone.cause is None:
                own = blocks.valid.copy()
                own[:, : zone.x // OVERVIEW_PX] = own[:, zone.end_x // OVERVIEW_PX :] = False
                zone.cause = check.cause(blocks, own)
        return [(zone.x, zone.end_x, zone.cause) for zone in self._zones if zone.cause]

    def readings(self) -> list[dict[str, float]]:
        """For each camera, as shares of the taught values."""
        readings = []
        for camera in range(len(self._shares)):
            zones = [(zone.light, zone.sharpness) for zone in self._zones if zone.camera == camera and zone.judged]
            light, sharpness = np.mean(zones or [(1, 1)], axis=0).tolist()
            readings.append({"light_ratio": light, "sharpness_ratio": sharpness})
        return readings

    def warnings(self) -> list[str]:
        warnings = []
        other_cloth = any(zone.cause == GapCause.OTHER_CLOTH for zone in self._zones)
        for number, (reading, (left, right)) in enumerate(zip(self.readings(), self._shares, strict=True)):
            if not DIM <= (light := reading["light_ratio"]) <= BRIGHT:
                warnings.append(f"camera {number} gets {'less' if light < 1 else 'more'} light than was taught")
            if reading["sharpness_ratio"] < SOFT and not other_cloth:
                warnings.append(f"camera {number} is less sharp than was taught: check its focus")
            if any(left <= x < right for x in self.streaks.columns):
                warnings.append(f"camera {number} has a streak that does not move with the cloth: clean the optics")
        return warnings
