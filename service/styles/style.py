"""A style: what good cloth of one kind looks like."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.model import Box, Look, Yarns
from weftscan.service.styles.quiet_marks import QuietMarks

HOLE_THAT_MUST_BE_SEEN_MM = 5.0
HOLE_ALWAYS_LISTED_MM = 4.0  # whatever the least size, since the default alarm stops the line for it
SCALE_TOLERANCE = 0.05  # a new encoder wheel, or a camera that was put back, changes the scale by less
LEAST_THRESHOLD = 0.5  # workers return nothing fainter on its own

State = dict[str, np.ndarray]  # what one detector has learnt


def is_large_enough(box: Box, scale: Scale, least_mm: float, hole: bool) -> bool:
    """Whether a defect is listed under this least size."""
    longer_mm = max(box.width * scale.mm_per_px, box.lines * scale.mm_per_line)
    return longer_mm >= (min(least_mm, HOLE_ALWAYS_LISTED_MM) if hole else least_mm)


@dataclass(frozen=True)
class Tail:
    """One channel on good cloth."""

    level: float  # its usual local level
    zero: float  # the response, over the local level, that scores 0
    one: float  # and that scores 1
    faintest: float  # a defect is followed down to this score
    rims: tuple[float, ...]  # what the outermost rows are multiplied by, then the outermost columns
    least_level: float = 0.0  # at this local level a score of 1 is just visible, so no lower one is used

    @cached_property
    def rim_shares(self) -> NDArray[np.float32]:
        return np.array(self.rims, np.float32).reshape(2, -1)


@dataclass(frozen=True, eq=False)
class Style:
    name: str
    scale: Scale
    look: Look
    repeat_px: tuple[float | None, float | None]  # across, along
    slants: tuple[float, float]  # the least and the most by which the weave leant along one diagonal, as a twill does
    states: dict[str, State]  # by detector
    tails: dict[str, Tail]
    taught_m2: float  # the cloth that the thresholds were fitted on
    false_per_100m: float
    sample: NDArray[np.uint8]  # (pieces, lines, width) of teaching cloth, to refit from
    trial: dict[str, dict[str, float]] = field(default_factory=dict)  # scores of planted flaws, by kind and mm
    version: int = 0
    sensitivity: float = 1.0
    least_mm: float = 0.0
    classifier: str | None = None
    quiet_marks: QuietMarks | None = None  # what it has learnt from review
    yarns: Yarns | None = None  # None if no weave is resolved

    def __post_init__(self) -> None:
        if not 0 < self.sensitivity <= 1 / LEAST_THRESHOLD:
            raise InputError(f"sensitivity {self.sensitivity}: it must be above 0 and at most {1 / LEAST_THRESHOLD:g}")
        if not 0 <= self.least_mm <= HOLE_THAT_MUST_BE_SEEN_MM * 10:
            raise InputError(f"least size {self.least_mm}: it must be from 0 to {HOLE_THAT_MUST_BE_SEEN_MM * 10:g} mm")

    @property
    def smallest_mm(self) -> dict[str, float | None]:
        """The smallest hole, line and stain from which on all sizes are listed at these settings."""
        smallest: dict[str, float | None] = dict.fromkeys(self.trial)
        for kind, scores in self.trial.items():
            for size in sorted(scores, key=float, reverse=True):
                if scores[size] * self.sensitivity < 1 or (kind != "line" and float(size) < self.least_mm):
                    break
                smallest[kind] = float(size)
        return smallest

    @property
    def can_pass(self) -> bool:
        return not self.unseen_flaws

    @property
    def unseen_flaws(self) -> list[str]:
        """The standard flaws that it misses at these settings. With any, no roll can pass."""
        smallest = self.smallest_mm
        unseen = [f"a {HOLE_THAT_MUST_BE_SEEN_MM:g} mm hole"] * (
            (smallest.get("hole") or np.inf) > HOLE_THAT_MUST_BE_SEEN_MM
        )
        return unseen + [f"every standard {kind}" for kind in ("line", "stain") if not smallest.get(kind)]

    @property
    def width_mm(self) -> float | None:
        """Of the cloth that it was taught on, if both edges were in view."""
        return round(self.look.cloth_px * self.scale.mm_per_px, 1) or None

    @property
    def learnt_dismissals(self) -> int:
        return len(self.quiet_marks.dismissed) if self.quiet_marks else 0

    def at_threshold(self, threshold: float | None) -> Style:
        if threshold is None:
            return self
        if not LEAST_THRESHOLD <= threshold < float("inf"):
            raise InputError(f"threshold {threshold}: it must be a number of {LEAST_THRESHOLD} or more")
        return replace(self, sensitivity=1 / threshold)

    def at_scale(self, scale: Scale) -> Style:
        """For cloth at a slightly different scale, which is then the one that the roll is measured in."""
        self.check_scale(scale)
        if scale == self.scale:
            return self
        # Either the cameras have moved or their calibration was put right, so the narrower reading counts.
        cloth_px = round(self.look.cloth_px * min(self.scale.mm_per_px / scale.mm_per_px, 1))
        return replace(self, scale=scale, look=replace(self.look, cloth_px=cloth_px))

    def check_scale(self, scale: Scale, cloth: str = "this cloth", assumed: bool = False) -> None:
        if not self.scale.matches(scale, SCALE_TOLERANCE):
            remedy = "that is assumed; --mm-per-px sets it" if assumed else "teach it again at this scale"
            raise InputError(
                f"style {self.name!r} was taught at a scale of {self.scale.mm_per_px:.4g} x "
                f"{self.scale.mm_per_line:.4g} mm a pixel, but {cloth} is at {scale.mm_per_px:.4g} x "
                f"{scale.mm_per_line:.4g}: {remedy}"
            )
