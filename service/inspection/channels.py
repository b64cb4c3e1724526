"""Runs the three detectors on an area, and turns their channels' responses into scores."""

import time
from collections.abc import Callable, Iterable

from kernels.jit import F32, U8
from kernels.scoring import paint
from service.inspection.area import Area, Response
from service.inspection.catalogue import CHANNELS
from service.inspection.contrast import contrasts, drifts
from service.inspection.style import Tail, Texture
from service.inspection.textures import View, low_rank_views, rccr_views

# Bounds on the local level, as shares of the taught one: a bare patch must not make noise look large, nor a seam
# make itself look ordinary.
QUIETEST, LOUDEST = 0.6, 2.5


def responses(area: Area, texture: Texture, only: str | None, seconds: dict[str, float]) -> list[Response]:
    """Run the detectors, and add the time that each takes to `seconds`."""

    def whitened(views: Iterable[View]) -> Iterable[Response]:
        return (
            view.response(texture.whitening[view.channel], area) for view in views if view.channel in texture.whitening
        )

    detectors: dict[str, Callable[[], Iterable[Response]]] = {
        "contrast": lambda: (*contrasts(area, texture.pitch_px), *drifts(area)),
        "rccr": lambda: whitened(rccr_views(area, texture.unit_px)),
        "low-rank": lambda: whitened(low_rank_views(area)),
    }
    found: list[Response] = []
    for name, detect in detectors.items():
        if only in (None, name):
            start = time.perf_counter()
            found += detect()
            seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - start
    return found


def score(response: Response, tail: Tail, index: int, scores: F32, winners: U8) -> None:
    """Raise `scores` to what this channel gives, and note in `winners` where it did. Changes the response."""
    values, rows, columns = response.values, response.rows.spans, response.columns.spans
    channel = CHANNELS[response.channel]
    bounds = ((1 if channel.wide else QUIETEST) * tail.level, LOUDEST * tail.level)
    scale, subdued = (tail.zero, tail.one, tail.faintest), tail.zero > 0 and channel.blunt
    paint(values, response.level, bounds, rows, columns, tail.rim_shares, scale, subdued, index, scores, winners)
