"""A defect's plain name, from its shape and polarity, and a hole's size. It runs in the keeper, so it is cheap."""

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.service.model import Box, DefectKind, Picture

LINE_RATIO = 3.5
LEAST_LINE_MM = 8.0
LEAST_STAIN_MM = 7.0

CELL_PX = 4
AROUND_PX = 32  # of cloth that a hole is compared with
WIDEST_LOOK_PX = 384
HOLE_RATIO = 10.0  # anything more slender is a line, even if light shows through
HOLE_CONTRAST = 0.2  # of the cloth's grey, where no weave shows
HOLE_DETAIL = 0.45  # of the detail that cloth stained to that grey would keep
HOLE_SHARE = 0.015  # of the box; in a large stain a few cells are smooth by chance
HOLE_GREYS = (0.25, 1.5)  # beyond these multiples of the cloth's own greys it is a hole, frayed or not
RIM_PX = 4  # of a hole, beyond its bare cells
GLOW_PX = 40  # the most that is trimmed from a side; more may be damaged cloth

SEAM_SPAN = 0.7  # of the cloth's width; selvedges are not inspected
SEAM_MM = (5.0, 150.0)  # along the roll, with its slant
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


def _cell_means(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    lines, width = (size // CELL_PX * CELL_PX for size in pixels.shape)
    rows = pixels[:lines, :width].reshape(lines // CELL_PX, CELL_PX, width).mean(axis=1)
    means: NDArray[np.float32] = np.mean([rows[:, offset::CELL_PX] for offset in range(CELL_PX)], axis=0)
    return means


def _opening(box: Box, picture: Picture, edges: tuple[int, int]) -> Box | None:
    """Where something other than cloth shows: a grey that no cloth has, or a patch of 8 x 8 px with no weave."""
    left = max(edges[0], picture.x)
    on_cloth = Picture(left, picture.line, picture.pixels[:, left - picture.x : max(edges[1] - picture.x, 0)])
    pixels, place = _window(on_cloth, box, AROUND_PX, WIDEST_LOOK_PX)
    if min(pixels.shape) <= 2 * CELL_PX:
        return None
    corner = pixels[:-1, :-1]
    greys = _cell_means(corner)
    details = _cell_means(np.abs(pixels[1:, :-1] - corner) + np.abs(pixels[:-1, 1:] - corner))
    inside = np.zeros(greys.shape, bool)
    inside[tuple(slice(span.start // CELL_PX, -(-span.stop // CELL_PX)) for span in place)] = True
    cloth = ~inside if not inside.all() else inside
    ranks = (np.array([0.1, 0.25, 0.5, 0.75, 0.9]) * cloth.sum()).astype(int)
    darkest, dark, grey, light, lightest = np.sort(greys[cloth])[ranks]
    smooth = details < HOLE_DETAIL * np.sort(details[cloth])[ranks[0]] * np.minimum(greys / max(grey, 1), 1)
    unlike = (greys < dark - HOLE_CONTRAST * grey) | (greys > min(light + HOLE_CONTRAST * grey, max(250, light + 10)))
    bare = inside & smooth & unlike
    patches = (bare[1:, 1:] & bare[1:, :-1] & bare[:-1, 1:] & bare[:-1, :-1]).sum()
    extreme = (greys < HOLE_GREYS[0] * darkest) | (greys > min(HOLE_GREYS[1] * lightest, max(250, lightest + 40)))
    if max(patches, (inside & extreme).sum()) <= HOLE_SHARE * inside.sum():
        return None
    if any(
        span.stop - span.start != size or span.stop > seen
        for span, size, seen in zip(place, (box.lines, box.width), pixels.shape, strict=True)
    ):
        return box  # only a part of it is in view
    rows, columns = (
        CELL_PX * cells - span.start for cells, span in zip(np.nonzero(bare | (inside & extreme)), place, strict=True)
    )
    size = (int(np.ptp(cells)) + CELL_PX for cells in (columns, rows))
    return Box(box.x + int(columns.min()), box.line + int(rows.min()), *size)


def trimmed_hole(box: Box, picture: Picture, edges: tuple[int, int]) -> Box:
    """Without the glow that filters see round a hole, since its size decides its points."""
    opening = _opening(box, picture, edges) or box
    x, line = (
        min(max(near - RIM_PX, far), far + GLOW_PX) for near, far in ((opening.x, box.x), (opening.line, box.line))
    )
    ends = ((opening.end_x, box.end_x), (opening.end_line, box.end_line))
    end_x, end_line = (max(min(near + RIM_PX, far), far - GLOW_PX) for near, far in ends)
    return Box(x, line, end_x - x, end_line - line)


def _is_stitched(box: Box, picture: Picture, scale: Scale) -> bool:
    """Whether a row of stitches lies in a band of another shade. A bar has the shade, but no stitches."""
    pixels, (lines, _) = _window(picture, box, 4 * AROUND_PX, STITCH_LOOK_PX)
    beside = np.ones(len(pixels), bool)
    beside[max(lines.start - AROUND_PX // 2, 0) : lines.stop + AROUND_PX // 2] = False
    if beside.sum() < AROUND_PX // 2 or beside.all() or pixels.shape[1] < STITCH_LOOK_PX // 2:
        return False
    means, taper = pixels.mean(axis=1), np.hanning(pixels.shape[1])
    shade = np.convolve(np.pad(means, LAYER_LINES // 2, "reflect"), np.ones(LAYER_LINES) / LAYER_LINES, "valid") + 1
    per_mm = np.fft.rfftfreq(pixels.shape[1], scale.mm_per_px)
    spectra = np.abs(np.fft.rfft((pixels - means[:, None]) * taper))[
        :, (per_mm * STITCH_MM[1] >= 1) & (per_mm * STITCH_MM[0] <= 1)
    ]
    contrasts = spectra * 2 / taper.sum() / shade[:, None]
    regular = (contrasts * shade[:, None]) ** 2 / 2 > STITCH_PURITY * pixels.var(axis=1)[:, None]
    strong = contrasts > np.maximum(STITCH_RATIO * contrasts[beside].max(axis=0), STITCH_CONTRAST)
    stitched = (regular & strong).any(axis=1)
    shaded = np.abs(shade / np.median(shade[beside]) - 1) > LAYER_CONTRAST
    return bool((stitched & shaded).sum() >= 2)


def plain_name(box: Box, picture: Picture | None, edges: tuple[int, int], scale: Scale) -> DefectKind:
    along, across = box.lines * scale.mm_per_line, box.width * scale.mm_per_px
    spans_cloth = box.width >= SEAM_SPAN * (edges[1] - edges[0]) and across >= LINE_RATIO * along
    if picture and spans_cloth and SEAM_MM[0] <= along <= SEAM_MM[1] and _is_stitched(box, picture, scale):
        return DefectKind.SEAM
    compact = not spans_cloth and max(along, across) < HOLE_RATIO * min(along, across)
    if picture and compact and _opening(box, picture, edges):
        return DefectKind.HOLE
    if along >= max(LINE_RATIO * across, LEAST_LINE_MM):
        return DefectKind.WARP_LINE
    if across >= max(LINE_RATIO * along, LEAST_LINE_MM):
        return DefectKind.WEFT_LINE
    return DefectKind.STAIN if min(along, across) >= LEAST_STAIN_MM else DefectKind.SPOT
