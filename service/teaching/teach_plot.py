"""The picture that `teach` saves: the repeat drawn on the cloth, and each channel's tail with its threshold."""

import cv2
import numpy as np

from weftscan.drivers.images import encode_image
from weftscan.kernels.jit import F64, U8
from weftscan.service.patterns.sheet import middles, sheet_of
from weftscan.service.styles.style import Style, Tail
from weftscan.service.teaching.thresholds import Fit

PLOT = (150, 256)  # height, width
COLUMNS = 4
PATTERN_LINES = 512
INK, FAINT, BLUE, RED = (40, 40, 40), (205, 205, 205), (30, 100, 200), (210, 40, 40)


def teach_plot(style: Style, fit: Fit) -> bytes:
    plots = [_tail(name, fit.peaks[name], tail, fit.windows_in_budget) for name, tail in style.tails.items()]
    plots += [np.full_like(plots[0], 255)] * (-len(plots) % COLUMNS)
    rows = [np.hstack(plots[first : first + COLUMNS]) for first in range(0, len(plots), COLUMNS)]
    legend = np.full((34, COLUMNS * PLOT[1], 3), 255, np.uint8)
    text = "Blue: share of good windows above a response, a line each tenfold. Red: the threshold, down to the budget."
    _write(legend, text, 8, 22)
    return encode_image(np.vstack([*_pattern(style), _cloth(style), legend, *rows]))


def _write(canvas: U8, text: str, x: int, y: int) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, INK, 1, cv2.LINE_AA)


def _pattern(style: Style) -> list[U8]:
    """The pattern as it was learnt, if there is one, with one repeat outlined."""
    if not (pattern := style.look.pattern):
        return []
    lattice, shape = sheet_of(pattern).lattice, np.array([COLUMNS * PLOT[1], PATTERN_LINES])
    side = max(float(np.max(1.5 * lattice.size / shape)), 2.0)  # pixels of cloth to one of the picture
    first = (lattice.shifts.sum(axis=0) - side * shape) / 2
    places = (lattice.reduced(middles(PATTERN_LINES, shape[0], 1) * side + first) - lattice.origin) / 2
    tones = cv2.blur(pattern.tones, (int(side / 2),) * 2)
    greys = np.exp(pattern.darkest + pattern.tone_step * tones[places[..., 1].astype(int), places[..., 0].astype(int)])
    canvas = np.repeat((greys * 235 / greys.max()).astype(np.uint8)[..., None], 3, axis=2)
    corners = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) @ lattice.shifts - first) / side
    cv2.polylines(canvas, [corners.round().astype(np.int32)], True, RED, 2)
    caption = np.full((34, shape[0], 3), 255, np.uint8)
    _write(caption, "Above: the pattern as it was learnt, and one repeat. Below: the cloth with it divided out.", 8, 22)
    return [canvas, caption]


def _cloth(style: Style) -> U8:
    """A piece of the cloth, enlarged so that a repeat can be made out, with a grid of repeats over its middle."""
    across, along = style.repeat_px
    zoom = 2 if max(across or 0, along or 0) > 16 or not (across or along) else 6
    piece = style.sample[0][: 512 // zoom, : COLUMNS * PLOT[1] // zoom]
    grey = cv2.resize(cv2.normalize(piece, piece.copy(), 0, 255, cv2.NORM_MINMAX), None, fx=zoom, fy=zoom)
    canvas = np.full((len(grey), COLUMNS * PLOT[1], 3), 255, np.uint8)
    canvas[:, : grey.shape[1]] = grey[:, :, None]
    height, width = grey.shape
    for x in np.arange(width / 8, width * 7 / 8, across * zoom) if across else []:
        canvas[height // 8 : height * 7 // 8, round(x)] = RED
    for y in np.arange(height / 8, height * 7 / 8, along * zoom) if along else []:
        canvas[round(y), width // 8 : width * 7 // 8] = RED
    return canvas


def _tail(name: str, peaks: F64, tail: Tail, rarity: float) -> U8:
    height, width = PLOT
    canvas = np.full((height, width, 3), 255, np.uint8)

    def place(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        xs = 8 + np.clip(values / tail.one, 0, 1.12) * (width - 44)
        ys = 26 + np.log(shares) / -np.log(rarity) * (height - 36)
        return np.column_stack([xs, ys]).round().astype(np.int32)

    decades = 10.0 ** -np.arange(int(np.log10(rarity)) + 1)
    for _, y in place(decades, decades):
        canvas[y, 8:-8] = FAINT
    cv2.polylines(canvas, [place(np.sort(peaks), np.linspace(1, 1 / len(peaks), len(peaks)))], False, BLUE, 2)
    cv2.polylines(canvas, [place(np.full(2, tail.one), np.array([1, 1 / rarity]))], False, RED, 2)
    _write(canvas, name, 8, 18)
    return canvas
