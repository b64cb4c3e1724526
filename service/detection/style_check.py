"""Whether cloth is the style at all. The limits are wide, since lots of one style differ a good deal."""

from collections.abc import Mapping

import cv2
import numpy as np

from weftscan.kernels.filters import GREY_ONE
from weftscan.kernels.jit import U8
from weftscan.kernels.scoring import middle
from weftscan.service.detection.area import Area
from weftscan.service.styles.style import Style

FINE_CONTRAST = (0.55, 2.0)  # the level of specks, for its grey, as a share of the taught one
MOST_STRANGENESS = 3.8  # the product of the RCCR and the low-rank level, likewise
WIDE_PX = 512  # one defect can take up most of a narrower piece, so the limits are looser there
PLAIN, TWILL = 0.06, 0.45  # slants; cloth between them may be either


def slant(pixels: U8) -> float:
    """How much more the grey changes along one diagonal than the other. A twill's angle may flip; its slant stays."""
    rows, below = pixels[:-1:32], pixels[1::32]
    rising, falling = (
        cv2.norm(a, b, cv2.NORM_L1) for a, b in ((rows[:, 1:], below[:, :-1]), (rows[:, :-1], below[:, 1:]))
    )
    return abs(float(np.log((rising + 1) / (falling + 1))))


def is_foreign(area: Area, levels: Mapping[str, float], style: Style) -> bool:
    """`levels` are those of the channels that have a `style_cue`, as shares of the taught ones."""
    if len(levels) < 3:
        return False
    slack = 1 if area.box.width >= WIDE_PX else 2
    if not FINE_CONTRAST[0] / slack < levels["grain"] < FINE_CONTRAST[1] * slack:
        return True
    strangeness = levels["structure"] * (style.look.grey + 1) / (middle(area.greys) / GREY_ONE + 1)
    if strangeness > 1.5 and strangeness * levels["pattern"] > MOST_STRANGENESS * slack**2:  # a bar raises RCCR's alone
        return True
    own, (least, most) = slant(area.pixels), style.slants
    return (own < PLAIN and least > TWILL) or (own > TWILL and most < PLAIN)
