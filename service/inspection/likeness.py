"""Whether cloth is the style at all. The limits are wide, since lots of one style differ a good deal."""

import cv2
import numpy as np

from kernels.filters import GREY_ONE
from kernels.jit import U8
from service.inspection.area import Area, Response
from service.inspection.style import Style

FINE_CONTRAST = (0.55, 2.0)  # the level of specks, for its grey, as a share of the taught one
MOST_STRANGENESS = 3.8  # the product of the RCCR and the low-rank level, likewise
WIDE_PX = 512  # one defect can take up most of a narrower piece, so the limits are looser there
PLAIN, TWILL = 0.06, 0.2  # slants; cloth between them may be either


def slant(pixels: U8) -> float:
    """How much more the grey changes along one diagonal than the other. A twill's angle may flip; its slant stays."""
    rows, below = pixels[:-1:32], pixels[1::32]
    rising, falling = (
        cv2.norm(a, b, cv2.NORM_L1) for a, b in ((rows[:, 1:], below[:, :-1]), (rows[:, :-1], below[:, 1:]))
    )
    return abs(float(np.log((rising + 1) / (falling + 1))))


def _middle(values: np.ndarray) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def is_foreign(area: Area, found: list[Response], style: Style) -> bool:
    levels = {
        response.channel: _middle(response.level) / style.tails[response.channel].level
        for response in found
        if response.channel in ("dark speck", "rccr", "low-rank")
    }
    if len(levels) < 3:
        return False
    light = (_middle(area.pyramid[4].sum(axis=0)) / len(area.pyramid[4]) / GREY_ONE + 1) / (style.look.grey + 1)
    slack = 1 if area.box.width >= WIDE_PX else 2
    if not FINE_CONTRAST[0] / slack < levels["dark speck"] / light < FINE_CONTRAST[1] * slack:
        return True
    strangeness = levels["low-rank"] / light
    if strangeness > 1.5 and strangeness * levels["rccr"] > MOST_STRANGENESS * slack**2:  # a bar raises RCCR's alone
        return True
    if area.tile.band.file:
        return False  # a photograph may be turned, which slants any weave
    slants = slant(area.pixels), style.texture.slant
    return min(slants) < PLAIN and max(slants) > TWILL
