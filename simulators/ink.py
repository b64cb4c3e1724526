"""Stripes, checks and prints: by how much the dye or the ink darkens each point of the cloth."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

from weftscan.simulators.distortion import Distortion, Floats
from weftscan.simulators.spec import MM_PER_PX, PatternSpec
from weftscan.simulators.weave import GRID, Light

LIGHTEST = 1.2  # times the fabric's grey
STRIPE_SHARE = 0.4  # of its repeat
LENS_SIGMA_PX = 0.8
MOST_SAMPLES = 16_000_000  # in one repeat; a larger one is drawn with fewer samples than pixels
MOTIF_MM = (6.0, 22.0)  # half the length of a leaf, or the radius of a flower
MOTIF_ROOM_MM2 = 900  # of cloth for each motif, at a cover of 1
SEAM_SLIP_PX = 20  # by which two pieces are sewn out of line


@dataclass(frozen=True, eq=False)
class Design:
    """One repeat. The next one across lies `drop` of a repeat further along."""

    inks: NDArray[np.uint8]  # from 0 for the ground to 255 for full ink, with a row and a column of the next repeats
    repeat_px: tuple[float, float]
    drop: float
    motifs: Floats  # u and v of points on motifs' outlines


@lru_cache(maxsize=4)
def design(spec: PatternSpec) -> Design:
    repeat = np.array(spec.repeat_mm) / MM_PER_PX
    width, lines = np.ceil(repeat / max(np.sqrt(repeat.prod() / MOST_SAMPLES), 1)).astype(int).tolist()
    sigma = np.hypot(LENS_SIGMA_PX, spec.soft / MM_PER_PX) * width / repeat[0]
    pad = int(4 * sigma) + 2
    if spec.kind == "print":
        inks, motifs = _printed(spec, width, lines, pad)
    else:
        warp, weft = ((np.arange(-pad, side + pad) / side % 1 < STRIPE_SHARE) * 255 for side in (width, lines))
        shares = {"stripe": (1, 0), "weft stripe": (0, 1), "check": (0.5, 0.5)}[spec.kind]
        inks = np.add.outer(shares[1] * weft, shares[0] * warp).astype(np.uint8)
        motifs = np.zeros((1, 2))
    soft = cv2.GaussianBlur(inks, (0, 0), sigma)[pad : pad + lines + 1, pad : pad + width + 1]
    return Design(np.ascontiguousarray(soft, np.uint8), (repeat[0], repeat[1]), spec.drop, motifs)


def _printed(spec: PatternSpec, width: int, lines: int, pad: int) -> tuple[NDArray[np.uint8], Floats]:
    """Leaves with a vein and flowers with a heart, in many tones."""
    random, (across_mm, along_mm) = np.random.default_rng(spec.design), spec.repeat_mm
    inks, per_mm = np.zeros((lines + 2 * pad, width + 2 * pad), np.uint8), width / across_mm
    turn, motifs = np.linspace(0, 2 * np.pi, 120), []
    for _ in range(max(round(spec.cover * across_mm * along_mm / MOTIF_ROOM_MM2), 1)):
        size = min(random.uniform(*MOTIF_MM), 0.4 * min(spec.repeat_mm)) * per_mm
        if random.random() < 0.5:
            outline: np.ndarray = np.cos(turn) + 0.4j * np.sin(turn) * np.abs(np.sin(turn)) ** 0.3
            inner: np.ndarray = 0.8 * np.cos(turn) + 0.03j * np.sin(turn)
        else:
            outline = (0.55 + 0.35 * np.abs(np.cos(random.integers(5, 9) * turn / 2))) * np.exp(1j * turn)
            inner = 0.22 * np.exp(1j * turn)
        centre = random.uniform(0, width) + 1j * random.uniform(0, lines)
        lie, tone = size * np.exp(1j * random.uniform(0, 2 * np.pi)), random.uniform(110, 255)
        for column in (-1, 0, 1):
            for row in (-2, -1, 0, 1, 2):
                middle = centre + pad * (1 + 1j) + column * width + 1j * (row + column * spec.drop) * lines
                for shape, ink in ((outline, tone), (inner, 0.3 * tone)):
                    points = (16 * (middle + lie * shape)).view(float).reshape(-1, 2).astype(np.int32)
                    cv2.fillPoly(inks, [points], ink, cv2.LINE_8, 4)
        motifs.append((centre + lie * outline[30]) / per_mm / MM_PER_PX)
    return inks, np.array(motifs).view(float).reshape(-1, 2)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _ink_at(inks: NDArray[np.uint8], across: float, along: float, drop: float) -> float:
    """Places are in repeats."""
    column = np.floor(across)
    along -= column * drop
    x, y = (across - column) * (inks.shape[1] - 1.001), (along - np.floor(along)) * (inks.shape[0] - 1.001)
    i, j = np.uint64(y), np.uint64(x)
    below, right, part = i + np.uint64(1), j + np.uint64(1), x - j
    upper = inks[i, j] * (1 - part) + inks[i, right] * part
    return float(upper + (inks[below, j] * (1 - part) + inks[below, right] * part - upper) * (y - i)) / 255


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _spread(inks: NDArray[np.uint8], across: Floats, along: Floats, drop: float, step: int, out: Light) -> None:
    """`across` and `along` give the place in repeats for every `step`-th column of `out`, and for one more."""
    for y in range(out.shape[0]):
        for k in range(across.shape[1] - 1):
            u, v = across[y, k], along[y, k]
            du, dv = (across[y, k + 1] - u) / step, (along[y, k + 1] - v) / step
            for x in range(step):
                out[y, k * step + x] = _ink_at(inks, u + x * du, v + x * dv, drop)


class Ink:
    """The pattern on a roll. It begins at a place that depends on the seed, and again at each seam."""

    def __init__(
        self,
        spec: PatternSpec,
        distortion: Distortion,
        middle_u: float,
        seams_v: list[float],
        stretch: float,
        seed: int,
    ) -> None:
        self.spec, self._design, self._distortion = spec, design(spec), distortion
        self._seams_v = np.sort(seams_v)
        self.repeat_px = np.array(self._design.repeat_px) * (stretch**-0.5, stretch)
        random, pieces = np.random.default_rng([seed, 2]), len(seams_v) + 1
        self._origins_u = middle_u + random.uniform(-SEAM_SLIP_PX, SEAM_SLIP_PX, pieces)
        self._origins_v = random.uniform(0, self.repeat_px[1], pieces)
        self.stripe_ink = 0.5 if spec.kind == "check" else 1.0

    def render(self, x: int, line: int, width: int, lines: int, moved: tuple[float, float] = (0, 0)) -> Light:
        """A window of the web, from 0 for the ground to 1 for full ink, with the pattern `moved` by so many pixels."""
        xs = np.arange(x // GRID, (x + width - 1) // GRID + 2) * GRID
        u, v = self._distortion.cloth_at(xs, line + np.arange(lines))
        pieces, out = np.searchsorted(self._seams_v, v), np.empty((lines, xs[-1] - xs[0]), np.float32)
        across = (u - moved[0] - self._origins_u[pieces]) / self.repeat_px[0]
        along = (v - moved[1] - self._origins_v[pieces]) / self.repeat_px[1]
        _spread(self._design.inks, across, along, self._design.drop, GRID, out)
        return out[:, x % GRID : x % GRID + width]

    def gain(self, inks: Light) -> Light:
        """What the cloth's light is multiplied by."""
        darkest = LIGHTEST / self.spec.contrast
        ground, full = (darkest, LIGHTEST) if self.spec.ground == "dark" else (LIGHTEST, darkest)
        return np.asarray(inks * np.float32(full - ground) + np.float32(ground))

    def stripe_before(self, u: float, v: float) -> tuple[float, float]:
        """The u of the two sides of the warp stripe that begins last before this point."""
        first = u - (u - self._origins_u[np.searchsorted(self._seams_v, v)]) % self.repeat_px[0]
        return first, first + STRIPE_SHARE * self.repeat_px[0]

    def outline_near(self, u: float, v: float) -> tuple[float, float]:
        """The point nearest to this one that is known to lie on the outline of a motif or a stripe."""
        piece, drop = np.searchsorted(self._seams_v, v), self._design.drop
        own = np.array([u - self._origins_u[piece], v - self._origins_v[piece]]) / self.repeat_px
        apart = self._design.motifs / self._design.repeat_px - own
        apart -= np.round(apart[:, :1]) * (1, drop)
        apart[:, 1] -= np.round(apart[:, 1])
        apart *= self.repeat_px
        du, dv = apart[np.hypot(*apart.T).argmin()].tolist()
        return u + du, v + dv
