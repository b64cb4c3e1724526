"""A web made of pictures of real cloth, spliced into one swatch that wraps round in both directions."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.images import read_image
from weftscan.errors import InputError
from weftscan.simulators.weave import GRAIN_SIGMA_PX, Light

SPLICE_PX = 32
SEARCH_PX = 40  # more than a pattern's repeat, so that a splice can be put where the two sides agree
SELVEDGE_PX = 140  # cut off wherever a picture shows the cloth's edge
LEAST_PX = 128
MOST_PIXELS = 64_000_000


def _cloth_columns(image: NDArray[np.uint8]) -> tuple[int, int]:
    """The widest run of columns with the texture of cloth, less its selvedges."""
    detail = np.abs(np.diff(image.astype(np.int16), axis=1)).mean(axis=0)
    detail = cv2.blur(detail[None], (31, 1))[0]
    textured = np.concatenate([[False], detail > 0.45 * np.percentile(detail, 75), [False]])
    runs = np.flatnonzero(np.diff(textured)).reshape(-1, 2).tolist()
    start, end = max(runs, key=lambda run: run[1] - run[0], default=(0, 0))
    return start + SELVEDGE_PX * (start > 0), end - SELVEDGE_PX if end < detail.size else end + 1


def _levelled(piece: Light) -> Light:
    """Texture about 0, without the fall-off and bad columns of the camera that took it."""
    return np.asarray(piece / np.maximum(piece.mean(axis=0), 1) - 1, np.float32)


def _follows(above: Light, below: Light) -> bool:
    """Whether two pictures are consecutive frames: their join is no rougher than the cloth."""
    inner = np.abs(np.diff(above[-SPLICE_PX:], axis=0)).mean(axis=1)
    return bool(np.abs(above[-1] - below[0]).mean() < 1.1 * inner.max())


def _splice(above: Light, below: Light) -> Light:
    """`above`, cut where it best matches the start of `below`, and faded into it with no loss of contrast."""
    head = below[:SPLICE_PX]
    ends = range(len(above) - SEARCH_PX, len(above) + 1)
    end = max(ends, key=lambda end: float(np.vdot(above[end - SPLICE_PX : end], head)))
    tail = above[end - SPLICE_PX : end]
    share = np.linspace(0, 1, SPLICE_PX, dtype=np.float32)[:, None]
    faded = tail + (head - tail) * share
    wanted = cv2.blur(tail**2 + (head**2 - tail**2) * share, (15, 7))
    faded *= np.sqrt(np.clip(wanted / (cv2.blur(faded**2, (15, 7)) + 1e-9), 0, 9))
    return np.concatenate([above[: end - SPLICE_PX], faded, below[SPLICE_PX:]])


def _wrapped(piece: Light) -> Light:
    """The piece with its last rows running into its first."""
    return _splice(piece[SPLICE_PX:], piece[:SPLICE_PX])


class Swatch:
    def __init__(self, paths: Sequence[Path]) -> None:
        images: list[NDArray[np.uint8]] = []
        start, end, pixels = 0, MOST_PIXELS, 0
        for path in paths:
            images.append(read_image(path))
            if (pixels := pixels + images[-1].size) > MOST_PIXELS:
                raise InputError(f"{path}: the pictures together exceed {MOST_PIXELS // 10**6} megapixels")
            columns = _cloth_columns(images[-1])
            start, end = max(start, columns[0]), min(end, columns[1])
            if min(end - start, len(images[-1])) < LEAST_PX:
                raise InputError(f"{path}: shows less than {LEAST_PX} px of cloth where the other pictures do")
        runs: list[list[Light]] = []
        for image in images:
            piece = image[:, start:end].astype(np.float32)
            if runs and _follows(runs[-1][-1], piece):
                runs[-1].append(piece)
            else:
                runs.append([piece])
        texture = reduce(_splice, (_levelled(np.concatenate(run)) for run in runs))
        self.grain = float(cv2.GaussianBlur(texture, (0, 0), GRAIN_SIGMA_PX).std())
        self._grey = np.float32(np.mean([image[:, start:end].mean() for image in images]))
        self._light = np.ascontiguousarray(self._grey * (1 + _wrapped(_wrapped(texture).T).T))

    def grey(self, x: NDArray[np.int64], lines: NDArray[np.int64]) -> Light:
        return np.full((lines.size, x.size), self._grey)

    def render(self, x: int, line: int, width: int, lines: int) -> Light:
        rows = self._light[(line + np.arange(lines)) % len(self._light)]
        return np.asarray(rows.take((x + np.arange(width)) % rows.shape[1], axis=1))
