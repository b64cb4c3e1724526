"""The plain name of a defect that is no hole, from its shape. It runs in the keeper, so it is cheap."""

import cv2
import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.service.model import Box, DefectKind, Picture

LINE_RATIO = 3.5
LEAST_LINE_MM = 8.0
LEAST_STAIN_MM = 7.0

AROUND_PX = 32

SEAM_SPAN, SELVEDGES_MM = 0.7, 30.0  # of the cloth's width, less both selvedges, which are not inspected
LONGEST_SEAM_MM = 150.0  # along the roll, with its slant
STITCH_MM = (1.5, 8.0)
STITCH_LOOK_PX = 192  # short, so that a slanting row of stitches stays on a few lines
STITCH_CONTRAST = 0.35
STITCH_PURITY = 0.4  # the share of a line's variance at one period; the ragged yarn of a crack has no period
STITCH_RATIO = 1.8  # over the strongest like period in the cloth beside it
LAYER_LINES = 25
LAYER_CONTRAST = 0.2


def _window(picture: Picture, box: Box, margin: int, most: int) -> tuple[NDArray[np.float32], tuple[slice, slice]]:
    """The picture round the box, at most so wide, and where the box lies in it."""
    spans, inside = [], []
    starts, sizes = (box.line - picture.line, box.x - picture.x), (box.lines, box.width)
    for start, size, available, longest in zip(starts, sizes, picture.pixels.shape, (1024, most), strict=True):
        first, end = max(start - margin, 0), max(min(start + size + margin, available), 0)
        first += max(end - first - longest, 0) // 2
        spans.append(slice(first, min(end, first + longest)))
        inside.append(slice(max(start - first, 0), max(start + size - first, 0)))
    return picture.pixels[spans[0], spans[1]].astype(np.float32), (inside[0], inside[1])


def _is_stitched(box: Box, picture: Picture, scale: Scale) -> bool:
    """Whether a row of stitches lies in a band of another shade. A bar has the shade, but no stitches."""
    pixels, (lines, _) = _window(picture, box, 6 * AROUND_PX, STITCH_LOOK_PX)
    beside = np.ones(len(pixels), bool)
    beside[max(lines.start - AROUND_PX // 2, 0) : lines.stop + AROUND_PX // 2] = False
    if beside.sum() < AROUND_PX // 2 or beside.all() or pixels.shape[1] < STITCH_LOOK_PX // 2:
        return False
    means, taper = pixels.mean(axis=1), np.hanning(pixels.shape[1])
    shade = np.convolve(np.pad(means, LAYER_LINES // 2, "reflect"), np.ones(LAYER_LINES) / LAYER_LINES, "valid") + 1
    shaded = np.abs(shade / np.median(shade[beside]) - 1) > LAYER_CONTRAST
    if not (beside := beside & ~shaded).any():
        return False
    fine = pixels - cv2.blur(pixels, (round(2 * STITCH_MM[1] / scale.mm_per_px) | 1, 1))  # without a print's shapes
    padded = 2 * pixels.shape[1]  # or a period between two bins would seem a quarter weaker
    per_mm = np.fft.rfftfreq(padded, scale.mm_per_px)
    spectra = np.abs(np.fft.rfft(fine * taper, padded))[:, (per_mm * STITCH_MM[1] >= 1) & (per_mm * STITCH_MM[0] <= 1)]
    contrasts = spectra * 2 / taper.sum() / shade[:, None]
    regular = (contrasts * shade[:, None]) ** 2 / 2 > STITCH_PURITY * fine.var(axis=1)[:, None]
    strong = contrasts > np.maximum(STITCH_RATIO * contrasts[beside].max(axis=0), STITCH_CONTRAST)
    stitched = (regular & strong).any(axis=1)
    return bool((stitched & shaded).sum() >= 2)


def plain_name(box: Box, picture: Picture | None, edges: tuple[int, int], scale: Scale) -> DefectKind:
    along, across = box.lines * scale.mm_per_line, box.width * scale.mm_per_px
    spans_cloth = across >= SEAM_SPAN * ((edges[1] - edges[0]) * scale.mm_per_px - SELVEDGES_MM)
    if picture and spans_cloth and along <= LONGEST_SEAM_MM and _is_stitched(box, picture, scale):
        return DefectKind.SEAM
    if along >= max(LINE_RATIO * across, LEAST_LINE_MM):
        return DefectKind.WARP_LINE
    if across >= max(LINE_RATIO * along, LEAST_LINE_MM):
        return DefectKind.WEFT_LINE
    return DefectKind.STAIN if min(along, across) >= LEAST_STAIN_MM else DefectKind.SPOT
