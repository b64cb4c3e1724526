"""The faults of a pattern itself. Each gives the ink, from 0 to 1, in a patch whose `light` is the faultless ink."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from weftscan.errors import InputError
from weftscan.simulators.defects import Patch
from weftscan.simulators.ink import Ink
from weftscan.simulators.spec import MM_PER_PX, STRIPE_FAULTS
from weftscan.simulators.weave import Light

SMEAR_MM, SMEAR_STEPS = 12.0, 24
MISPLACED_MM = (3.0, 5.0)
SOFT_PX = 2  # of a stripe's side, which a fault must cover

Pair = tuple[float, float]


@dataclass(frozen=True)
class Inked:
    patch: Patch
    moved: Callable[[float, float], Light]  # the ink with the pattern moved by so many pixels across and along
    stripe: float  # the ink of a warp stripe


def _missing_stripe(ink: Inked) -> Light:
    return ink.patch.mixed(ink.moved(2 * ink.patch.half_px[0], 0), ink.patch.oblong())


def _added_stripe(ink: Inked) -> Light:
    ground = ink.moved(-2 * SOFT_PX, 0)
    return ink.patch.mixed(np.minimum(ground, ink.patch.light) + np.float32(ink.stripe), ink.patch.oblong())


def _missing_print(ink: Inked) -> Light:
    return ink.patch.mixed(np.zeros_like(ink.patch.light), ink.patch.blob(3))


def _smear(ink: Inked) -> Light:
    """Wet ink is dragged aslant, both ways, and thins as it goes."""
    smeared = ink.patch.light
    for share in np.linspace(-1, 1, SMEAR_STEPS).tolist():
        reach = share * SMEAR_MM / MM_PER_PX
        smeared = np.maximum(smeared, ink.moved(0.6 * reach, 0.8 * reach) * np.float32(1 - 0.7 * abs(share)))
    return ink.patch.mixed(smeared, ink.patch.blob(6))


def _misplaced_motif(ink: Inked) -> Light:
    shift = ink.patch.random.choice([-1, 1], 2) * ink.patch.random.uniform(*MISPLACED_MM) / MM_PER_PX / np.sqrt(2)
    return ink.patch.mixed(ink.moved(*shift.tolist()), ink.patch.blob(2))


PAINT: dict[str, Callable[[Inked], Light]] = {
    "missing stripe": _missing_stripe,
    "extra stripe": _added_stripe,
    "wide stripe": _added_stripe,
    "missing print": _missing_print,
    "smear": _smear,
    "misplaced motif": _misplaced_motif,
}


def placed(kind: str, ink: Ink | None, centre: Pair, half_px: Pair) -> tuple[Pair, Pair]:
    """A fault's centre and size, moved to the nearest place where the pattern lets it show."""
    if ink is None:
        raise InputError(f"{kind} needs a pattern, such as pattern={'stripe' if kind in STRIPE_FAULTS else 'print'}")
    if kind not in STRIPE_FAULTS:
        return ink.outline_near(*centre), half_px
    if ink.spec.kind not in ("stripe", "check"):
        raise InputError(f"{kind} needs pattern=stripe or pattern=check")
    first, end = ink.stripe_before(*centre)
    ground = ink.repeat_px[0] - (end - first)
    half = min(half_px[0], ground / 4)
    u, half = {
        "missing stripe": ((first + end) / 2, (end - first) / 2 + SOFT_PX),
        "extra stripe": (end + ground / 2, half),
        "wide stripe": (end + half - SOFT_PX, half),
    }[kind]
    return (u, centre[1]), (half, half_px[1])
