"""Fits every detector to blocks of cloth that may all hold defects, and finds how each channel usually responds."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from weftscan.kernels import interlacing
from weftscan.kernels.jit import F32, U8
from weftscan.kernels.period import find_repeat
from weftscan.service.detection import registry
from weftscan.service.detection.area import Area, Mask, Response, areas, whole_tile
from weftscan.service.detection.contract import TeachingCloth
from weftscan.service.detection.scores import ScoreMap
from weftscan.service.styles.style import State, Tail

REPEAT_BLOCKS = 12
RIM_CELLS = 10
RIM_FLOOR = 0.02  # responses far below this are seen by nobody, wherever they lie
RIM_QUANTILES = (0.5, 0.95)
# All cloth is taken to have soft wrinkles now and then: their depth, their widths, and their angle to the warp.
WRINKLE_DEPTH, WRINKLE_PX, WRINKLE_ANGLE = 0.1, (70, 280), 0.35
UNSCALED = Tail(level=1.0, zero=0.0, one=1.0, faintest=0.0, rims=(1.0, 1.0))


@dataclass(frozen=True, eq=False)
class Fitted:
    repeat_px: tuple[float | None, float | None]
    states: dict[str, State]  # by detector
    tails: dict[str, Tail]  # which score a response as its plain multiple of the local level
    wrinkled: list[tuple[Area, Mask]]  # blocks with wrinkles painted on, and the cells that hold a defect

    def cells(self, area: Area) -> dict[str, F32]:
        found = registry.responses(area, self.states, {})
        return {
            each.channel: _cells(each, area, self.tails[each.channel]) for each in found if each.channel in self.tails
        }


def as_area(block: U8) -> Area:
    return next(areas(whole_tile(block)))


def fit_detectors(blocks: list[U8], flaws: list[Mask] | None = None, earlier: Fitted | None = None) -> Fitted:
    """`flaws` are each block's cells that an `earlier` fit showed to hold a defect."""
    pieces = [as_area(block) for block in blocks]
    flaws = flaws or [np.zeros(area.cells, bool) for area in pieces]
    repeat_px = earlier.repeat_px if earlier else find_repeat(blocks[:REPEAT_BLOCKS])
    random = np.random.default_rng(0)
    wrinkled = [as_area(_wrinkled(block, random)) for block in blocks[::2]]
    cloth = TeachingCloth(pieces + wrinkled, flaws + flaws[::2], repeat_px, interlacing.pitch(blocks))
    states = {detector.name: detector.fit(cloth) for detector in registry.DETECTORS}
    return Fitted(
        repeat_px, states, _unscaled_tails(pieces, flaws, states), list(zip(wrinkled, flaws[::2], strict=True))
    )


def _wrinkled(block: U8, random: np.random.Generator) -> U8:
    angle, period = random.uniform(-WRINKLE_ANGLE, WRINKLE_ANGLE), np.exp(random.uniform(*np.log(WRINKLE_PX)))
    y, x = np.ogrid[: len(block), : block.shape[1]]
    phase = (2 * np.pi / period * (x * np.cos(angle) + y * np.sin(angle))).astype(np.float32)
    return np.asarray(np.minimum(block * (1 + WRINKLE_DEPTH * np.sin(phase)) + 0.5, 255), np.uint8)


def _cells(response: Response, area: Area, tail: Tail) -> F32:
    scored = ScoreMap(area)
    scored.add(response, registry.channels()[response.channel], tail)
    return scored.scores


def _unscaled_tails(blocks: list[Area], flaws: list[Mask], states: dict[str, State]) -> dict[str, Tail]:
    found = defaultdict(list)
    for area in blocks:
        for response in registry.responses(area, states, {}):
            found[response.channel].append(response)
    tails = {name: UNSCALED for name, channel in registry.channels().items() if channel.broad}
    for channel, parts in found.items():
        levels = [1.0 if part.level is None else float(np.median(part.level)) for part in parts]
        tail = replace(UNSCALED, level=max(float(np.median(levels)), 1e-6))
        cells = np.stack([_cells(part, area, tail) for part, area in zip(parts, blocks, strict=True)])
        tails[channel] = replace(tail, rims=_rims(cells + RIM_FLOOR, ~np.stack(flaws) & (cells > 0)))
    return tails


def _rims(cells: F32, good: Mask) -> tuple[float, ...]:
    """By how much to lower the response at a border, where filters see mirrored cloth and a broken pattern.

    Where its high values outgrow those inside by more than its middle ones do, the rare ones will by as much again.
    """
    reach = min(RIM_CELLS, min(cells.shape[1:]) // 3)
    inner = slice(reach, -reach)
    inside = cells[:, inner, inner][good[:, inner, inner]]
    usual = np.quantile(inside[::3], RIM_QUANTILES) if len(inside) else None
    rims = []
    for values, mask in ((cells, good), (cells.transpose(0, 2, 1), good.transpose(0, 2, 1))):
        for depth in range(reach):
            rim = values[:, [depth, -1 - depth], inner][mask[:, [depth, -1 - depth], inner]]
            middle, high = (1, 1) if usual is None or not len(rim) else usual / np.quantile(rim, RIM_QUANTILES)
            rims.append(round(float(min(high**2 / middle, high, 1)), 3))
    return tuple(rims)
