"""How faint a randomly placed defect may be."""

import numpy as np

from weftscan.simulators.spec import Fabric

# The least strength at which the smallest of a class is still plain in a crop, as a model judged from such crops:
# on plain and twill, on glass, and on the patterns. Openings and stickers are not here, since they cannot be faint.
LEAST_STRENGTHS = {
    "broken end": (0.55, 0.35, 0.7),
    "missing pick": (0.55, 0.35, 0.7),
    "double pick": (0.6, 0.4, 0.75),
    "thick bar": (0.5, 0.35, 0.75),
    "thin bar": (0.6, 0.45, 0.7),
    "slub": (0.5, 0.35, 0.7),
    "pilling": (0.7, 0.45, 0.9),
    "stain": (0.6, 0.4, 0.75),
    "shading": (0.75, 0.7, 0.85),  # also more than the highest wrinkle
    "netting": (0.6, 0.4, 0.75),
    "lint": (0.6, 0.45, 0.7),
    "crease": (0.45, 0.35, 0.6),
}
COLUMNS: dict[Fabric, int] = {"plain": 0, "twill": 0, "glass": 1, "box": 2, "star": 2, "dot": 2}


def least_strength(kind: str, fabric: Fabric) -> float:
    return LEAST_STRENGTHS[kind][COLUMNS[fabric]] if kind in LEAST_STRENGTHS else 1


def drawn_strength(kind: str, fabric: Fabric, seed: int) -> float:
    """From the defect's own seed, so that defects lie in the same places with and without nuisance."""
    return round(float(least_strength(kind, fabric) ** np.random.default_rng([seed, 1]).random()), 2)
