"""Watches each camera's light and sharpness against the taught cloth, and its optics for dirt."""

from dataclasses import dataclass, replace

import numpy as np

from kernels.jit import F32, U8
from kernels.shading import CELL, column_sums
from service.acquisition.survey import Survey
from service.model import FOREIGN, Box, Gap, Look

# As shares of the taught values: where a warning starts, and where a camera's cloth becomes a gap.
# A new lot can be a fifth darker or flatter, so the warnings lie beyond that.
DIM, TOO_DIM = 0.65, 0.4
BRIGHT, TOO_BRIGHT = 1.5, 1.9
SOFT, TOO_SOFT = 0.7, 0.5
RECOVERY = 1.05  # a blind camera must get this far past the limit, so that the limit makes one gap
SMOOTHING = 1 / 4  # of the way to each band's reading; a stain or a seam passes before it counts
LEAST_CELLS = 64  # sampled cells of cloth in a camera's share, to judge it by

STREAK_EVERY = 2  # bands
STREAK_WANDER_PX = 40  # more than a pattern's repeat, so that every sensor column has seen the cloth's lightest part
STREAK_LEAST_SAMPLES = 32
STREAK_DEPTH = 0.12
STREAK_BLOCK_PX = 128  # a column is compared with the median of this many


@dataclass
class _Eye:
    share: tuple[int, int]
    light: float = 1.0
    sharpness: float = 1.0
    blind: str = ""
    was_sharp: bool = False

    @property
    def columns(self) -> slice:
        return slice(self.share[0] // CELL, -(-self.share[1] // CELL))

    def see(self, light: float, sharpness: float) -> None:
        self.light += (light - self.light) * SMOOTHING
        self.sharpness += (sharpness - self.sharpness) * SMOOTHING
        self.was_sharp = self.was_sharp or sharpness >= SOFT
        margin = RECOVERY if self.blind else 1
        limits = {
            "too little light": self.light < TOO_DIM * margin,
            "too much light": self.light > TOO_BRIGHT / margin,
            "blurred": self.sharpness < TOO_SOFT * margin,
        }
        self.blind = next((cause for cause, passed in limits.items() if passed), "")


class Sight:
    """A camera that goes blind stays so until it shows good cloth again, since blur can pass for no cloth at all."""

    def __init__(self, look: Look | None, shares: list[tuple[int, int]]) -> None:
        self._look = look
        self._eyes = [_Eye(share) for share in shares]
        self._bands = 0
        self._lightest: F32 | None = None
        self._places: set[int] = set()
        self._samples = 0
        self._suspects: set[int] = set()
        self._streaks: set[int] = set()

    def watch(self, pixels: U8, grey: F32, detail: F32, area: Box, survey: Survey) -> None:
        """Take one tile's readings, and turn the share of a blind camera into a gap in `survey`."""
        if self._look is None or not self._eyes:
            return
        self._bands += 1
        if survey.edges and survey.usable.any() and not survey.gaps and self._bands % STREAK_EVERY == 0:
            self._find_streaks(pixels, survey)
        row = slice(len(grey) // 8, None, 8)
        cloth = survey.usable[row].astype(np.float32)
        sums = np.array([cloth, grey[row] * cloth, detail[row] * cloth]).sum(axis=1)
        for eye in self._eyes:
            cells, greys, details = sums[:, eye.columns].sum(axis=1).tolist()
            if cells >= LEAST_CELLS:
                eye.see(greys / cells / self._look.grey, details / max(greys, cells) / self._look.detail)
            elif not survey.edges and not survey.gaps and eye.was_sharp and eye.sharpness < SOFT:
                eye.blind = "blurred"  # the cloth has faded from sight, and has not ended
        if self._is_other_cloth() and survey.edges:
            survey.usable[:], survey.cuts = 0, []
            survey.gaps.append(Gap(replace(area, x=survey.edges[0], width=survey.edges[1] - survey.edges[0]), FOREIGN))
            return
        for eye in self._eyes:
            if eye.blind:
                survey.usable[:, eye.columns] = 0
                survey.cuts = [cut for cut in survey.cuts if cut.end_x <= eye.share[0] or cut.x >= eye.share[1]]
                survey.gaps.append(Gap(replace(area, x=eye.share[0], width=eye.share[1] - eye.share[0]), eye.blind))

    def readings(self) -> list[dict[str, float]]:
        """For each camera, as shares of the taught values."""
        return [{"light_ratio": eye.light, "sharpness_ratio": eye.sharpness} for eye in self._eyes]

    def warnings(self) -> list[str]:
        warnings = []
        for number, eye in enumerate(self._eyes):
            if not DIM <= eye.light <= BRIGHT:
                warnings.append(f"camera {number} gets {'less' if eye.light < 1 else 'more'} light than was taught")
            if eye.sharpness < SOFT and not self._is_other_cloth():
                warnings.append(f"camera {number} is less sharp than was taught: check its focus")
            if any(eye.share[0] <= x < eye.share[1] for x in self._streaks):
                warnings.append(f"camera {number} has a streak that does not move with the cloth: clean the optics")
        return warnings

    def _is_other_cloth(self) -> bool:
        """Several lenses do not all lose their focus between two rolls."""
        blurred = [eye for eye in self._eyes if eye.blind == "blurred"]
        return bool(blurred) and len(self._eyes) > 1 and not any(eye.was_sharp for eye in self._eyes)

    def _find_streaks(self, pixels: U8, survey: Survey) -> None:
        """Dirt darkens one sensor column wherever the cloth is; a warp fault moves on and lets it recover."""
        assert survey.edges
        cloth = np.repeat(survey.usable.any(axis=0), CELL)
        width = len(cloth) // STREAK_BLOCK_PX * STREAK_BLOCK_PX
        columns = column_sums(pixels, 3)[:width]
        columns = np.where(cloth[:width], columns / max(float(columns @ cloth[:width]) / int(cloth.sum()), 1), np.inf)
        self._lightest = columns if self._lightest is None else np.maximum(self._lightest, columns)
        self._places.add(sum(survey.edges) // 2)
        self._samples += 1
        if self._samples >= STREAK_LEAST_SAMPLES and max(self._places) - min(self._places) >= STREAK_WANDER_PX:
            blocks = self._lightest.reshape(-1, STREAK_BLOCK_PX)
            usual = np.median(blocks, axis=1, keepdims=True)
            dark = set(np.flatnonzero(np.isfinite(usual) & (blocks < (1 - STREAK_DEPTH) * usual)).tolist())
            self._streaks, self._suspects = dark & self._suspects, dark  # once can be a pattern's chance
            self._lightest, self._places, self._samples = None, set(), 0
