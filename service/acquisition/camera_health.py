"""Watches each camera's light and sharpness against the taught cloth, and its optics for dirt."""

from dataclasses import dataclass, replace

import numpy as np

from weftscan.kernels.jit import F32, U8
from weftscan.kernels.shading import CELL, column_sums
from weftscan.service.acquisition.cloth_edges import ClothMap
from weftscan.service.model import Box, Gap, GapCause, Look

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
class _Camera:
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
            GapCause.TOO_LITTLE_LIGHT: self.light < TOO_DIM * margin,
            GapCause.TOO_MUCH_LIGHT: self.light > TOO_BRIGHT / margin,
            GapCause.BLURRED: self.sharpness < TOO_SOFT * margin,
        }
        self.blind = next((cause for cause, passed in limits.items() if passed), "")


class CameraHealth:
    """A camera that goes blind stays so until it shows good cloth again, since blur can pass for no cloth at all."""

    def __init__(self, look: Look | None, shares: list[tuple[int, int]]) -> None:
        self._look = look
        self._cameras = [_Camera(share) for share in shares]
        self._bands = 0
        self._lightest: F32 | None = None
        self._places: set[int] = set()
        self._samples = 0
        self._suspects: set[int] = set()
        self._streaks: set[int] = set()

    def watch(self, pixels: U8, grey: F32, detail: F32, area: Box, cloth_map: ClothMap) -> None:
        """Take one tile's readings, and turn the share of a blind camera into a gap in `cloth_map`."""
        if self._look is None or not self._cameras:
            return
        self._bands += 1
        if cloth_map.edges and cloth_map.usable.any() and not cloth_map.gaps and self._bands % STREAK_EVERY == 0:
            self._find_streaks(pixels, cloth_map)
        row = slice(len(grey) // 8, None, 8)
        cloth = cloth_map.usable[row].astype(np.float32)
        sums = np.array([cloth, grey[row] * cloth, detail[row] * cloth]).sum(axis=1)
        for camera in self._cameras:
            cells, greys, details = sums[:, camera.columns].sum(axis=1).tolist()
            if cells >= LEAST_CELLS:
                camera.see(greys / cells / self._look.grey, details / max(greys, cells) / self._look.detail)
            elif not cloth_map.edges and not cloth_map.gaps and camera.was_sharp and camera.sharpness < SOFT:
                camera.blind = GapCause.BLURRED  # the cloth has faded from sight, and has not ended
        if self._is_other_cloth() and cloth_map.edges:
            cloth_map.usable[:], cloth_map.cuts = 0, []
            cloth_map.gaps.append(
                Gap(
                    replace(area, x=cloth_map.edges[0], width=cloth_map.edges[1] - cloth_map.edges[0]),
                    GapCause.OTHER_CLOTH,
                )
            )
            return
        for camera in self._cameras:
            if camera.blind:
                cloth_map.usable[:, camera.columns] = 0
                cloth_map.cuts = [
                    cut for cut in cloth_map.cuts if cut.end_x <= camera.share[0] or cut.x >= camera.share[1]
                ]
                cloth_map.gaps.append(
                    Gap(replace(area, x=camera.share[0], width=camera.share[1] - camera.share[0]), camera.blind)
                )

    def readings(self) -> list[dict[str, float]]:
        """For each camera, as shares of the taught values."""
        return [{"light_ratio": camera.light, "sharpness_ratio": camera.sharpness} for camera in self._cameras]

    def warnings(self) -> list[str]:
        warnings = []
        for number, camera in enumerate(self._cameras):
            if not DIM <= camera.light <= BRIGHT:
                warnings.append(f"camera {number} gets {'less' if camera.light < 1 else 'more'} light than was taught")
            if camera.sharpness < SOFT and not self._is_other_cloth():
                warnings.append(f"camera {number} is less sharp than was taught: check its focus")
            if any(camera.share[0] <= x < camera.share[1] for x in self._streaks):
                warnings.append(f"camera {number} has a streak that does not move with the cloth: clean the optics")
        return warnings

    def _is_other_cloth(self) -> bool:
        """Several lenses do not all lose their focus between two rolls."""
        blurred = [camera for camera in self._cameras if camera.blind == GapCause.BLURRED]
        return bool(blurred) and len(self._cameras) > 1 and not any(camera.was_sharp for camera in self._cameras)

    def _find_streaks(self, pixels: U8, cloth_map: ClothMap) -> None:
        """Dirt darkens one sensor column wherever the cloth is; a warp fault moves on and lets it recover."""
        assert cloth_map.edges
        cloth = np.repeat(cloth_map.usable.any(axis=0), CELL)
        width = len(cloth) // STREAK_BLOCK_PX * STREAK_BLOCK_PX
        columns = column_sums(pixels, 3)[:width]
        columns = np.where(cloth[:width], columns / max(float(columns @ cloth[:width]) / int(cloth.sum()), 1), np.inf)
        self._lightest = columns if self._lightest is None else np.maximum(self._lightest, columns)
        self._places.add(sum(cloth_map.edges) // 2)
        self._samples += 1
        if self._samples >= STREAK_LEAST_SAMPLES and max(self._places) - min(self._places) >= STREAK_WANDER_PX:
            blocks = self._lightest.reshape(-1, STREAK_BLOCK_PX)
            usual = np.median(blocks, axis=1, keepdims=True)
            dark = set(np.flatnonzero(np.isfinite(usual) & (blocks < (1 - STREAK_DEPTH) * usual)).tolist())
            self._streaks, self._suspects = dark & self._suspects, dark  # once can be a pattern's chance
            self._lightest, self._places, self._samples = None, set(), 0
