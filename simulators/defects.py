"""How each class of defect looks, and how large it comes."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from weftscan.simulators.fibre import curled_path, fibre_cover
from weftscan.simulators.weave import Light

LINT_WIDTH_PX, LINT_GREYS = 2, 85  # so much brighter than the cloth, which brings it near a white background
# A label is pale, and so easily taken for a hole, unless the background is within STICKER_APART of that grey.
PALE_STICKER, DARK_STICKER, STICKER_APART = 190, 40, 35


@dataclass(frozen=True)
class Patch:
    """Good cloth round a defect. `a` and `b` run from -1 to 1 over the defect, across and along."""

    light: Light
    behind: Light  # what shows where there is no cloth
    a: Light
    b: Light
    half_px: tuple[float, float]
    grey: Light  # the local mean
    background_grey: float
    seed: int

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def oblong(self, soft_px: float = 1) -> Light:
        """1 inside the defect's rectangle, 0 outside."""
        inside = np.minimum((1 - np.abs(self.a)) * self.half_px[0], (1 - np.abs(self.b)) * self.half_px[1])
        return _step(inside / soft_px)

    def blob(self, soft_px: float = 1) -> Light:
        """Likewise for a ragged oval that touches the rectangle's four sides."""
        angle = np.arctan2(self.b, self.a)
        dents = np.sin(2 * angle) ** 2 * (0.1 + 0.1 * np.sin(5 * angle + self.seed % 7))
        return _step((1 - dents - np.hypot(self.a, self.b)) * min(self.half_px) / soft_px)

    def mixed(self, other: Light, share: Light) -> Light:
        return self.light + (other - self.light) * share

    def flattened(self, kept: float) -> Light:
        """The cloth with only part of its texture."""
        return self.grey + (self.light - self.grey) * kept


def _step(distance: NDArray[np.floating]) -> Light:
    return np.asarray(np.clip(distance + 0.5, 0, 1))


def _ridge(side: Light) -> Light:
    """A crest of 1 with a trough on each side, which together have a mean of 0."""
    return np.asarray(0.75 * np.cos(np.pi * side) + 0.25 * np.cos(2 * np.pi * side))


def _hole(patch: Patch) -> Light:
    return patch.mixed(patch.behind, patch.blob())


def _cut_edge(patch: Patch) -> Light:
    """A wedge, widest at the cloth's edge. The sign of `a` is such that the edge is at -1."""
    wedge = _step(((1 - patch.a) / 2 - np.abs(patch.b)) * patch.half_px[1])
    return patch.mixed(patch.behind, wedge * _step((1 - np.abs(patch.b)) * patch.half_px[1]))


def _ragged(place_px: Light, random: np.random.Generator, shortest_px: float) -> Light:
    """An uneven line between -1 and 1, with teeth of `shortest_px` and longer."""
    lengths = shortest_px * 2.3 ** np.arange(4) * random.uniform(0.8, 1.2, 4)
    waves = [np.sin(2 * np.pi * place_px / length + random.uniform(0, 7)) for length in lengths.tolist()]
    return np.asarray(np.clip(sum(waves) / 2.5, -1, 1))


def _gash(patch: Patch, lengthwise: int, raggedness: float, pointed: bool = True) -> Light:
    """A long opening. Each lip falls short of the rectangle by up to `raggedness` of the half width."""
    run, side = (patch.b, patch.a) if lengthwise else (patch.a, patch.b)
    half_length, half_width = patch.half_px[lengthwise], patch.half_px[1 - lengthwise]
    to_tip = (1 - np.abs(run)) * half_length if pointed else np.full_like(run, np.inf)
    taper = np.sqrt(np.clip(to_tip / min(6 * half_width, half_length), 0, 1))
    teeth = min(raggedness, 20 / half_width) / 2  # torn yarn ends are a few millimetres long, however wide the gap
    upper, lower = (taper * (1 - teeth * (1 + _ragged(run * half_length, patch.random, 9))) for _ in range(2))
    inside = np.minimum(upper + side, lower - side) * half_width
    return patch.mixed(patch.behind, _step(np.minimum(inside, to_tip)))


def _tear(patch: Patch) -> Light:
    return _gash(patch, lengthwise=0, raggedness=0.6)


def _slit(patch: Patch) -> Light:
    """It follows the warp, so its lips are nearly clean."""
    return _gash(patch, lengthwise=1, raggedness=0.15)


def _parted(patch: Patch) -> Light:
    return _gash(patch, lengthwise=0, raggedness=0.4, pointed=False)


def _lint(patch: Patch) -> Light:
    path = curled_path(patch.random) * np.maximum(np.subtract(patch.half_px, LINT_WIDTH_PX / 2), 0.5)
    cover = fibre_cover(path, patch.a * patch.half_px[0], patch.b * patch.half_px[1], LINT_WIDTH_PX)
    return patch.mixed(patch.grey + LINT_GREYS, cover)


def _sticker(patch: Patch) -> Light:
    grey = PALE_STICKER if abs(patch.background_grey - PALE_STICKER) >= STICKER_APART else DARK_STICKER
    return patch.mixed(np.full_like(patch.light, grey), patch.oblong())


def _crease(patch: Patch) -> Light:
    """A sharp ridge with one flank in the light and the other in shadow. It flattens out at its ends."""
    flanks = np.clip(patch.b * patch.half_px[1], -1, 1) * np.sqrt(np.clip(1 - np.abs(patch.b), 0, 1))
    height = np.clip(10 * (1 - np.abs(patch.a)), 0, 1)
    return np.asarray(patch.light * (1 - 0.45 * flanks * height))


def _broken_end(patch: Patch) -> Light:
    """An open lane between crowded neighbours."""
    return patch.mixed(patch.flattened(0.35) + 0.36 * patch.grey * _ridge(patch.a), patch.oblong())


def _missing_pick(patch: Patch) -> Light:
    return patch.mixed(patch.flattened(0.35) + 0.34 * patch.grey * _ridge(patch.b), patch.oblong())


def _double_pick(patch: Patch) -> Light:
    """Two yarns in one shed, with a shadow between them."""
    return patch.mixed(patch.flattened(0.5) - 0.3 * patch.grey * _ridge(patch.b), patch.oblong())


def _slub(patch: Patch) -> Light:
    """A spindle of untwisted fibre, lit on one side."""
    return patch.mixed(patch.flattened(0.2) + 0.5 * patch.grey * np.sin(np.pi * patch.b), patch.blob())


def _thick_bar(patch: Patch) -> Light:
    return patch.mixed(0.8 * patch.flattened(0.7), patch.oblong(3))


def _thin_bar(patch: Patch) -> Light:
    return patch.mixed(1.17 * patch.flattened(1.25), patch.oblong(3))


def _stain(patch: Patch) -> Light:
    return patch.mixed(patch.random.uniform(0.55, 0.75) * patch.light, patch.blob(6))


def _shading(patch: Patch) -> Light:
    return patch.mixed(patch.random.choice([0.82, 1.18]) * patch.light, patch.blob(40))


def _pilling(patch: Patch) -> Light:
    """Balls of fibre, each bright on one side with a shadow on the other."""
    balls = np.zeros_like(patch.light)
    cover = np.zeros_like(patch.light)
    count = int(np.clip(patch.half_px[0] * patch.half_px[1] / 60, 4, 40))
    for number in range(count):
        angle = number * np.pi / 2 if number < 4 else patch.random.uniform(0, 2 * np.pi)
        reach = 1 if number < 4 else np.sqrt(patch.random.uniform())  # four mark the defect's extent
        radius = patch.random.uniform(3, 4.5)
        across = (patch.a * patch.half_px[0] - reach * np.cos(angle) * (patch.half_px[0] - 1.5 * radius)) / radius
        along = (patch.b * patch.half_px[1] - reach * np.sin(angle) * (patch.half_px[1] - 1.5 * radius)) / radius
        ball = np.exp(-np.minimum(across**2 + along**2, 30))
        balls -= along * ball
        cover += ball
    relief: Light = 1.2 * patch.grey * np.clip(balls, -0.5, 0.5)
    return patch.mixed(patch.flattened(0.2), np.minimum(1.5 * cover, 1)) + relief


def _netting(patch: Patch) -> Light:
    """Yarns that failed to interlace and lie in a coarse, crooked mesh."""
    across, along = patch.a * patch.half_px[0], patch.b * patch.half_px[1]
    crooked = np.sin(across / 9 + patch.seed % 5) + np.sin(along / 11)
    mesh = np.cos(across / 1.9 + crooked) + np.cos(along / 1.7 - crooked)
    return patch.mixed(patch.flattened(0.3) + 0.24 * patch.grey * mesh, patch.blob(3))


def _seam(patch: Patch) -> Light:
    """Two layers of cloth, so darker, held by two rows of stitches."""
    across, along = patch.a * patch.half_px[0], patch.b * patch.half_px[1]
    stitches = _step(2 - np.abs(np.abs(along) - 0.45 * patch.half_px[1])) * _step(4 * np.sin(across / 4) + 2)
    band = 0.5 * patch.light * (1 - 0.4 * np.minimum(patch.b**8, 1))
    return patch.mixed(band + (1.5 * patch.grey - band) * stitches, patch.oblong())


class Layer(Enum):
    """The order of painting. The selvedge is woven after the first two."""

    WOVEN = auto()
    INK = auto()
    LYING = auto()
    OPENING = auto()


@dataclass(frozen=True)
class DefectModel:
    paint: Callable[[Patch], Light] | None  # None for the faults of a pattern, which `ink_faults` paints
    across_mm: tuple[float, float] | None  # least and greatest; None is from selvedge to selvedge
    along_mm: tuple[float, float] | None  # None is about the same as across
    layer: Layer = Layer.WOVEN


DEFECTS = {
    "hole": DefectModel(_hole, (2, 14), None, Layer.OPENING),
    "broken end": DefectModel(_broken_end, (1.1, 1.5), (40, 300)),
    "missing pick": DefectModel(_missing_pick, (60, 900), (1.1, 1.5)),
    "double pick": DefectModel(_double_pick, (60, 900), (1.2, 1.6)),
    "thick bar": DefectModel(_thick_bar, None, (3, 10)),
    "thin bar": DefectModel(_thin_bar, None, (3, 10)),
    "slub": DefectModel(_slub, (8, 30), (1.4, 2.2)),
    "pilling": DefectModel(_pilling, (6, 14), None),
    "stain": DefectModel(_stain, (5, 30), None),
    "shading": DefectModel(_shading, (35, 80), None),
    "netting": DefectModel(_netting, (7, 22), None),
    "cut edge": DefectModel(_cut_edge, (22, 40), (8, 20), Layer.OPENING),
    "seam": DefectModel(_seam, None, (12, 16)),
    "tear": DefectModel(_tear, (40, 250), (3, 8), Layer.OPENING),
    "slit": DefectModel(_slit, (2, 8), (60, 600), Layer.OPENING),
    "parted": DefectModel(_parted, None, (15, 60), Layer.OPENING),
    "lint": DefectModel(_lint, (4, 12), None, Layer.LYING),
    "sticker": DefectModel(_sticker, (10, 30), None, Layer.LYING),
    "crease": DefectModel(_crease, (50, 300), (1.5, 3)),
    "missing stripe": DefectModel(None, (4, 12), (100, 600), Layer.INK),
    "extra stripe": DefectModel(None, (3, 12), (100, 600), Layer.INK),
    "wide stripe": DefectModel(None, (2.5, 6), (100, 600), Layer.INK),
    "missing print": DefectModel(None, (10, 80), None, Layer.INK),
    "smear": DefectModel(None, (20, 60), None, Layer.INK),
    "misplaced motif": DefectModel(None, (25, 70), None, Layer.INK),
}
