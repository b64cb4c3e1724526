"""How each class of defect looks, and how large it comes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from weftscan.simulators.weave import Light


@dataclass(frozen=True)
class Patch:
    """Good cloth round a defect. `a` and `b` run from -1 to 1 over the defect, across and along."""

    light: Light
    behind: Light  # what shows where there is no cloth
    a: Light
    b: Light
    half_px: tuple[float, float]
    grey: Light  # the local mean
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


@dataclass(frozen=True)
class DefectModel:
    paint: Callable[[Patch], Light]
    across_mm: tuple[float, float] | None  # least and greatest; None is from selvedge to selvedge
    along_mm: tuple[float, float] | None  # None is about the same as across


DEFECTS = {
    "hole": DefectModel(_hole, (2, 14), None),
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
    "cut edge": DefectModel(_cut_edge, (22, 40), (8, 20)),
    "seam": DefectModel(_seam, None, (12, 16)),
}
