"""From a channel's response to scores on an area's cells."""

import cv2
import numpy as np

from weftscan.kernels.jit import U8
from weftscan.kernels.scoring import calm_rims, raise_scores
from weftscan.service.detection.area import Area, Response
from weftscan.service.detection.contract import Channel
from weftscan.service.styles.style import Tail

# Bounds on the local level, as shares of the taught one: a bare patch must not make noise look large, nor a seam
# make itself look ordinary.
QUIETEST, LOUDEST = 0.6, 2.5
REACH = 8  # cells; the features of the weave see this far
NO_LEVELS = np.empty(0, np.float32)


class ScoreMap:
    """Each cell's highest score, and the channel that gave it."""

    def __init__(self, area: Area) -> None:
        self.scores = np.zeros(area.cells, np.float32)
        self.winners = np.empty(area.cells, np.uint16)  # places in `channels`
        self.channels: list[Channel] = []

    def add(self, response: Response, channel: Channel, tail: Tail) -> None:
        """The response's values are lowered, in place, near the area's border."""
        rows, columns = response.rows.spans, response.columns.spans
        calm_rims(response.values, rows=rows, columns=columns, cells=self.scores.shape, shares=tail.rim_shares)
        raise_scores(
            scores=self.scores,
            winners=self.winners,
            channel=len(self.channels),
            values=response.values,
            levels=NO_LEVELS if response.level is None else response.level,
            level_bounds=(max(QUIETEST * tail.level, tail.least_level), max(LOUDEST * tail.level, tail.least_level)),
            rows=rows,
            columns=columns,
            scale=(tail.zero, tail.one, tail.faintest),
            subdued=tail.zero > 0 and not channel.size_px,
        )
        self.channels.append(channel)

    def ignore(self, cells: U8) -> None:
        """Clear the scores at these cells, and as far round them as filters reach."""
        near = cv2.dilate(cells[: len(self.scores), : self.scores.shape[1]], np.ones((2 * REACH + 1,) * 2, np.uint8))
        self.scores[near > 0] = 0
