"""Learns a pattern from cloth that may hold defects: its repeat, and the mean of every repeat that was seen."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from weftscan.kernels.alignment import BLOCK, COUNT, LEAST_CELLS, RESIDUAL, STRIDE
from weftscan.kernels.jit import F32, F64
from weftscan.kernels.scoring import middle
from weftscan.kernels.shading import CELL
from weftscan.kernels.tones import add_up
from weftscan.service.model import Pattern
from weftscan.service.patterns.fitting import Fitter
from weftscan.service.patterns.lengths import HalfTile, Length, Lengths, stitched
from weftscan.service.patterns.repeats import MOST_ROWS, Recurrence, Repeat
from weftscan.service.patterns.seed import seed_repeat
from weftscan.service.patterns.sheet import MARGIN_PX, Lattice, Sheet, logarithms, piece_places
from weftscan.service.patterns.tracker import Followed, Tracker

FOLLOWED_AFRESH = (True, True, False, True)  # in each round of averaging
LEAST_FOLLOWED = 0.6  # the share of the cloth on which the pattern must be followed
LEAST_STRUCTURE = (1.0, 8.0)  # times the weave's variance: for a repeat beyond any weave's, and for a smaller one
# A repeat that is this small, and leaves this much variance in cells, is a coarse weave such as carbon fibre's.
COARSEST_WEAVE_PX, COARSE_NOISE = 200, 0.007
BUSY = 0.003  # a weave that gives cells more variance may have a small pattern of its own, which would catch the mesh
EXPLAINED = 0.5  # the share of that variance that is left, if it is not the weave's
LEAST_OUTLINED = 0.01  # the share of blocks that show an outline of the pattern
LIGHT_CELLS = 65  # across which the light is taken to be even
SELVEDGE_CELLS = 8  # are learnt too where there is no repeat across, since the next roll's may be narrower
ROUGHEST = 0.06  # the most that is smoothed away as what is left of the weave
TONE_MARGIN = 0.05

type Laid = list[tuple[HalfTile, Followed]]


@dataclass(frozen=True, eq=False)
class Learnt:
    pattern: Pattern | None = None
    laid: Laid = field(default_factory=list)  # the tiles on which it was followed
    repeats: float = 0.0  # how often most places of it were seen
    unexplained: bool = False  # the cloth has bold outlines, but no whole repeat was found


def learn_pattern(lengths: Lengths) -> Learnt:
    if not lengths.all:
        return Learnt()
    cloth = Recurrence(stitched(lengths.longest, MOST_ROWS))
    repeat = cloth.repeat()
    if learnt := _learnt(cloth, repeat, lengths.all):
        return learnt
    if not cloth.is_bold or (repeat and np.hypot(*repeat.shifts[0]) * CELL < COARSEST_WEAVE_PX):
        return Learnt()
    if len(lengths.stacked) > len(lengths.longest):
        frame_rows, cloth = len(cloth.cells), Recurrence(stitched(lengths.stacked, MOST_ROWS))
        repeat = cloth.repeat()
        # What comes again with each frame is the camera's or the lamp's.
        own = repeat and abs((repeat.shifts[1, 1] + frame_rows / 2) % frame_rows - frame_rows / 2) > 2
        if own and (learnt := _learnt(cloth, repeat, lengths.all)):
            return learnt
    return Learnt(unexplained=True)


def _learnt(cloth: Recurrence, repeat: Repeat | None, lengths: list[Length]) -> Learnt | None:
    seed = seed_repeat(cloth, repeat) if repeat and "unknown" not in repeat.kinds else None
    if repeat is None or seed is None or not np.isfinite(seed).any():
        return None
    lattice = Lattice(repeat.shifts * CELL, repeat.kinds)
    rough = _pattern(_collapsed(seed, lattice), lattice, None, cloth.weave > BUSY and not _is_small(lattice))
    return _averaged(rough, lattice, lengths, cloth.weave)


def _is_small(lattice: Lattice) -> bool:
    return bool(np.hypot(*lattice.shifts[~lattice.striped].T).min() < COARSEST_WEAVE_PX)


def _collapsed(greys: F32, lattice: Lattice) -> F32:
    """With one bin the way that stripes run."""
    greys = _filled(greys, np.isfinite(greys))
    return greys.mean(axis=tuple(np.flatnonzero(lattice.striped[::-1]).tolist()), keepdims=True)


def _averaged(pattern: Pattern, lattice: Lattice, lengths: list[Length], weave: float) -> Learnt | None:
    """A cell counts the less the further it is from the mean before, so that defects drop out in a few rounds."""
    laid: Laid = []
    pattern = replace(pattern, noise=max(pattern.noise, 2 * weave * (not pattern.blurred)))
    for number, afresh in enumerate(FOLLOWED_AFRESH):
        sheet = Sheet(pattern)
        if afresh:
            laid = [pair for length in lengths for pair in _followed(sheet, length)]
            good, bad = np.sum([followed.fit.counts for _, followed in laid] or [(0, 0)], axis=0).tolist()
            if len(laid) < LEAST_FOLLOWED * sum(map(len, lengths)) or good <= 5 * bad:
                return None
        found = np.concatenate([followed.fit.found.reshape(-1, 10) for _, followed in laid])
        noise = max(middle(found[found[:, COUNT] >= LEAST_CELLS, RESIDUAL]), 1e-5)
        if good < LEAST_OUTLINED * (found[:, COUNT] >= LEAST_CELLS).sum():
            return None
        sharp = _sharp_noise(sheet, laid) if pattern.blurred else noise
        # Fine detail that the mean explains is the pattern's own. There is a round of following left to use it in.
        blurred = pattern.blurred and (number != len(FOLLOWED_AFRESH) - 2 or sharp > EXPLAINED * weave)
        sums = np.zeros((*_bins(lattice)[::-1], 2), np.float32)
        for tile, followed in laid:
            _add(sums, sheet, tile, followed, sharp if number else np.inf)
        known = sums[..., 1] > 0
        if not number:
            repeats = float(np.median(sums[..., 1][known][:: known.size // 100_000 + 1]))
        greys = logarithms(np.divide(sums[..., 0], np.maximum(sums[..., 1], 1e-20), dtype=np.float32))
        pattern = _pattern(_filled(greys, known), lattice, max(noise, sharp / 10) if blurred else sharp, blurred)
    small = _is_small(lattice)
    if (small and pattern.noise > COARSE_NOISE) or pattern.structure < LEAST_STRUCTURE[small] * pattern.noise:
        return None
    return Learnt(pattern, laid, repeats)


def _sharp_noise(sheet: Sheet, laid: Laid) -> float:
    """What `Pattern.noise` would be with no blur."""
    residuals = []
    for tile, followed in laid[:: len(laid) // 8 + 1]:
        fitter = Fitter(sheet, tile.grey, tile.usable)
        residuals.append(_variances(fitter.cells - fitter.expected(followed.fit.offsets), BLOCK)[tile.usable > 0])
    return middle(np.concatenate(residuals))


def _followed(sheet: Sheet, length: Length) -> Laid:
    tracker = Tracker(sheet)
    return [(tile, found) for tile in length if (found := tracker.follow(tile.grey, tile.usable, tile.first_line))]


def _bins(lattice: Lattice) -> list[int]:
    counts: list[int] = np.where(lattice.striped, 1, np.hypot(*lattice.shifts.T) // 2).astype(int).tolist()
    return counts


def _add(sums: F32, sheet: Sheet, tile: HalfTile, followed: Followed, noise: float) -> None:
    lattice, offsets, fit = sheet.lattice, followed.fit.offsets, followed.fit
    usable = tile.usable
    if lattice.kinds[0] == "none":
        usable = np.asarray(cv2.dilate(usable, np.ones((1, 2 * SELVEDGE_CELLS + 1), np.uint8)), np.uint8)
    weights = np.zeros(usable.shape, np.float32)
    weights[tile.core] = usable[tile.core]
    if noise < np.inf:
        fitter = Fitter(sheet, tile.grey, usable)
        residual = (fitter.cells - fitter.expected(offsets)) * tile.usable
        light = cv2.blur(np.clip(residual - middle(residual[::2, ::4]), -0.1, 0.1), (LIGHT_CELLS, LIGHT_CELLS))
        apart = cv2.blur(np.square(residual - middle(residual[::2, ::4]) - light), (3, 3))
        weights /= np.square(1 + apart * np.float32(1 / (2 * noise)))
    elif fit.bad.any():
        weights *= np.where(fit.bad, 0.5, 1).repeat(BLOCK, 0).repeat(BLOCK, 1)[: len(usable), : usable.shape[1]]
    to_bins = lattice.inverse * _bins(lattice)
    add_up(tile.pixels, weights, (lattice.reduced(piece_places(offsets)) + 1) @ to_bins, 2 * to_bins, sums)


def _filled(greys: F32, known: np.ndarray) -> F32:
    """Unknown bins take the mean of their known neighbours, or else the grey of the nearest place that is known."""
    if known.all():
        return greys
    greys, weights = np.where(known, greys, np.float32(0)), known.astype(np.float32)
    sums, counts = (cv2.boxFilter(each, -1, (3, 3), normalize=False) for each in (greys, weights))
    greys, known = np.where(known, greys, sums / np.maximum(counts, 1)), counts > 0.5
    step = [STRIDE if side > 200 else 1 for side in known.shape]
    if (coarse := known[:: step[0], :: step[1]]).any():
        nearest, (y, x) = distance_transform_edt(~coarse, return_distances=False, return_indices=True), np.where(~known)
        rows, columns = nearest[:, y // step[0], x // step[1]]
        greys[y, x] = greys[rows * step[0], columns * step[1]]
    return np.asarray(greys, np.float32)


def _pattern(greys: F32, lattice: Lattice, noise: float | None, blurred: bool) -> Pattern:
    """From the logarithms of a repeat's bins. With no `noise` it is the seed, which has the weave of one repeat."""
    darkest, lightest = np.quantile(greys.ravel()[:: greys.size // 1_000_000 + 1], (1e-4, 1 - 1e-4)).tolist()
    darkest, step = darkest - TONE_MARGIN, (lightest - darkest + 2 * TONE_MARGIN) / 255
    bins = cv2.convertScaleAbs(np.maximum(greys - np.float32(darkest), 0), alpha=1 / step)
    to_bins: F64 = lattice.inverse * greys.shape[::-1]
    matrix = np.column_stack([2 * to_bins.T, (lattice.origin + 1) @ to_bins - 0.5])
    size = np.ceil(lattice.size / 2 + MARGIN_PX).astype(int).tolist()
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    tones = cv2.warpAffine(bins, matrix, size, flags=flags, borderMode=cv2.BORDER_WRAP)
    if noise:
        # What is left of the weave would be printed onto other cloth by the division.
        rough = min(float(np.sqrt(np.quantile(_variances(tones[:1000, :1000], 7), 0.25))), ROUGHEST / step)
        for strength in (2.5, 1.5):
            tones = cv2.bilateralFilter(tones, 7, strength * rough + 0.1, 3)
    (a, b), (c, d) = lattice.shifts.round(3).tolist()
    pattern = Pattern(np.asarray(tones, np.uint8), darkest, step, ((a, b), (c, d)), lattice.kinds, 0.0, 0.0, blurred)
    variances = _variances(cv2.resize(tones, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA), BLOCK)
    structure = float(np.square(variances).sum() / max(variances.sum(), 1e-9)) * step**2
    return replace(pattern, noise=noise or structure / 20, structure=structure)


def _variances(tones: np.ndarray, side: int) -> F64:
    values = tones.astype(float)
    return np.asarray(np.maximum(cv2.blur(values**2, (side, side)) - cv2.blur(values, (side, side)) ** 2, 0))
