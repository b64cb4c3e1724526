"""Learns where a weave shows in the spectrum, and reads the yarns' slope and spacing from patches of a tile."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from weftscan.kernels import yarns as spectrum
from weftscan.kernels.jit import F32, U8
from weftscan.kernels.shading import CELL
from weftscan.kernels.yarns import LEAST_RISE, SIDE
from weftscan.service.model import Tile, Yarns

TAPER = np.hanning(SIDE + 2)[1:-1].astype(np.float32)
BINS = (4.0, 0.45 * SIDE)  # a lower frequency is lost in the light's unevenness, and a higher one may be an alias
REPEATS = (2, 3, 4, 5)  # yarns: plain weave and the twills
AGREEING = 0.5  # the share of the teaching blocks that must show one weave
ALIKE = 0.2  # and by how much its spacing may differ between them
PX_A_PATCH = 4096  # of the cloth's width; a metre then has about 80 patches on the default line
LEAST_PATCHES, FIRST_PATCHES = 2, 16  # in any tile; and in a piece's first, which may be its only one
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly


def _power(pixels: U8, line: int, x: int) -> F32:
    return spectrum.unpacked_power(np.asarray(cv2.dft(spectrum.windowed(pixels, line, x, TAPER)), np.float32))


def learn_yarns(blocks: Sequence[U8]) -> Yarns | None:
    """None unless most of these pieces of cloth show the same weave, lying square to the cameras."""
    found = [weave for block in blocks if min(block.shape) >= SIDE and (weave := _weave_of(block))]
    if not found:
        return None
    repeat = Counter(each.repeat for each in found).most_common(1)[0][0]
    found = [each for each in found if each.repeat == repeat]
    across, along = np.median([(each.across, each.along) for each in found], axis=0).tolist()
    found = [each for each in found if max(abs(each.across / across - 1), abs(each.along / along - 1)) <= ALIKE]
    if len(found) < AGREEING * len(blocks):
        return None
    return Yarns(across, along, repeat, Counter(each.companion for each in found).most_common(1)[0][0])


def _weave_of(block: U8) -> Yarns | None:
    lines, columns = (range(0, side - SIDE + 1, SIDE) for side in block.shape)
    power = np.mean([_power(block, line, x) for line in lines for x in columns], axis=0, dtype=np.float32)
    sides = (spectrum.peak(power, across, BINS) for across in (BINS, (-BINS[1], -BINS[0])))
    kx, ky, strength, rise = max(sides, key=lambda each: each[2])
    for fx, fy in ((kx / 3, ky), (kx, ky / 3)):  # yarns with sharp borders have strong third harmonics
        lower = spectrum.peak(power, (fx - 1, fx + 1), (fy - 1, fy + 1))
        if min(abs(fx), fy) >= BINS[0] and 3 * lower[2] > strength and lower[3] >= LEAST_RISE:
            kx, ky, strength, rise = lower
    companions = [
        (each[2] / abs(each[0] * each[1]), repeat, multiple, abs(each[1]) <= BINS[1])
        for repeat in REPEATS
        for multiple in range(1, min(repeat, 3))
        if (each := spectrum.companion(power, kx, ky, repeat, multiple))[3] >= LEAST_RISE / 2
        if not _is_alias(each[:2], (kx, ky))
    ]
    if rise < LEAST_RISE or not companions:
        return None
    repeat = min(own for power, own, *_ in companions if power >= 0.9 * max(companions)[0])  # aliases tie
    resolved = (multiple for _, own, multiple, seen in sorted(companions, reverse=True) if seen and own == repeat)
    return Yarns(abs(kx) / SIDE, ky / SIDE, repeat, next(resolved, 0))


def _is_alias(one: tuple[float, float], other: tuple[float, float]) -> bool:
    """Whether two frequencies are the same peak, once the pixels have sampled them."""
    apart = (np.array([np.subtract(one, other), np.add(one, other)]) + SIDE / 2) % SIDE - SIDE / 2
    return bool(np.abs(apart).max(axis=1).min() < 1)


def read_patches(tile: Tile, usable: U8, yarns: Yarns, edges: tuple[int, int]) -> F32:
    """See `Reading.patches`. Their places change from tile to tile, and depend on its first line alone."""
    (left, right), band, found = edges, tile.band, []
    first, room = left + band.selvedges[0], right - left - sum(band.selvedges) - SIDE
    count = max(round(room / PX_A_PATCH), LEAST_PATCHES) if tile.above else FIRST_PATCHES
    spare_lines = len(usable) * CELL - SIDE
    for index in range(count if min(room, spare_lines) >= 0 else 0):
        x = first + int((index + band.first_line // 256 * GOLDEN % 1) / count * room)
        line = int((index + 1) * GOLDEN % 1 * spare_lines)
        if usable[line // CELL : (line + SIDE) // CELL, x // CELL : (x + SIDE) // CELL].all():
            crossing = yarns.across * SIDE, yarns.along * SIDE
            read = spectrum.read_patch(_power(tile.pixels, line, x), *crossing, yarns.repeat, yarns.companion)
            found.append(((x + SIDE / 2 - left) / (right - left), *read))
    return np.array(found, np.float32).reshape(-1, 4)
