"""How each channel usually responds on the teaching cloth, and from that, where the cloth holds a defect."""

from collections import defaultdict
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weftscan.kernels.jit import F32
from weftscan.service.detection.area import Area, Mask, Response
from weftscan.service.detection.registry import channels, responses
from weftscan.service.detection.scores import ScoreMap
from weftscan.service.styles.style import State, Tail

RIM_CELLS = 6
RIM_QUANTILES = (0.9, 0.98)
FLAW, FLAW_FRINGE = 6.0, 3.0  # robust deviations of a cell at a defect's peak, and at its outskirts
CELLS_A_FLAW = 16_000  # beyond one flaw a piece, no more are cast out than this allows: many are the cloth's nature
CLEARANCE = np.ones((5, 5), np.uint8)
UNSCALED = Tail(level=1.0, zero=0.0, one=1.0, faintest=0.0, rims=(1.0, 1.0))


@dataclass(frozen=True, eq=False)
class GoodCloth:
    states: dict[str, State]  # by detector
    tails: dict[str, Tail]  # which score a response as its plain multiple of the local level
    spreads: dict[str, tuple[float, float]]  # the median and the robust deviation of those multiples

    def cells(self, area: Area) -> dict[str, F32]:
        found = responses(area, self.states, {})
        return {r.channel: _cells(r, area, self.tails[r.channel]) for r in found if r.channel in self.tails}

    def flaws(self, cells: dict[str, F32]) -> Mask:
        """The cells at or near the area's worst few departures from the usual."""
        worst = np.zeros_like(next(iter(cells.values())))
        for channel, (middle, spread) in self.spreads.items():
            if channel in cells:
                np.maximum(worst, (cells[channel] - middle) / spread, out=worst)
        count, regions = cv2.connectedComponents(cv2.dilate((worst > FLAW_FRINGE).view(np.uint8), CLEARANCE))
        peaks = np.zeros(count, np.float32)
        np.maximum.at(peaks, regions[worst > FLAW].astype(np.intp), worst[worst > FLAW])
        chosen = np.argsort(-peaks)[: 1 + worst.size // CELLS_A_FLAW]
        return np.isin(regions, chosen[peaks[chosen] > 0])


def _cells(response: Response, area: Area, tail: Tail) -> F32:
    scored = ScoreMap(area)
    scored.add(response, channels()[response.channel], tail)
    return scored.scores


def measure_good_cloth(blocks: list[Area], flaws: list[Mask], states: dict[str, State]) -> GoodCloth:
    """From equal blocks without halo, leaving out the cells in `flaws`."""
    found = defaultdict(list)
    for area in blocks:
        for response in responses(area, states, {}):
            found[response.channel].append(response)
    tails = {name: UNSCALED for name, channel in channels().items() if channel.drift}
    spreads = {}
    for channel, parts in found.items():
        tail = replace(UNSCALED, level=max(float(np.median([np.median(part.level) for part in parts])), 1e-4))
        cells = np.stack([_cells(part, area, tail) for part, area in zip(parts, blocks, strict=True)])
        good = ~np.stack(flaws) & (cells > 0)
        if good.any():
            low, middle, high = np.quantile(cells[good][::3], (0.25, 0.5, 0.75))
            spreads[channel] = float(middle), max(float(high - low) / 1.35, 1e-3)
        tails[channel] = replace(tail, rims=_rims(cells, good))
    return GoodCloth(states, tails, spreads)


def _rims(cells: F32, good: Mask) -> tuple[float, ...]:
    """By how much to lower the response at a border, where filters see mirrored cloth and a broken pattern."""
    reach = min(RIM_CELLS, min(cells.shape[1:]) // 3)
    inner = slice(reach, -reach)
    inside = cells[:, inner, inner][good[:, inner, inner]]
    usual = np.quantile(inside, RIM_QUANTILES) if len(inside) else None
    rims = []
    for values, mask in ((cells, good), (cells.transpose(0, 2, 1), good.transpose(0, 2, 1))):
        for depth in range(reach):
            rim = values[:, [depth, -1 - depth], inner][mask[:, [depth, -1 - depth], inner]]
            shares = usual / np.quantile(rim, RIM_QUANTILES) if usual is not None and len(rim) else np.ones(1)
            rims.append(round(min(float(shares.min()), 1.0), 3))
    return tuple(rims)
