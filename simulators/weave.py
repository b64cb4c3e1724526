"""Faultless woven cloth of unlimited extent, in which every yarn has its own thick and thin places."""

from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

from weftscan.simulators.distortion import Distortion, Floats, Waves
from weftscan.simulators.spec import Fabric

Light = NDArray[np.float32]  # what a perfect camera would read, in grey levels

TABLE = 256  # samples along each side of one repeat
GRID = 32  # the distortion is computed this many pixels apart, and is linear in between
SAMPLES = 1 << 18
LENS_SIGMA_PX = 0.6
GRAIN_SIGMA_PX = 1.5  # the size of a speck
GRAIN_A_YARN_SPREAD = 0.75  # measured on the three fabrics that have no motif


@dataclass(frozen=True)
class Construction:
    repeat_px: tuple[float, float]  # across, along
    yarns: tuple[int, int]  # ends and picks in one repeat
    float_picks: int  # a warp end passes over this many picks, then under as many
    grey: float
    weave_spread: float  # standard deviations, as shares of the grey
    yarn_spread: float
    motif_spread: float = 0


# Greys and spreads follow strips of real cloth at the same scale.
CONSTRUCTIONS: dict[Fabric, Construction] = {
    "plain": Construction((5.7, 4.9), (2, 2), 1, 112, 0.17, 0.045),
    "twill": Construction((5.3, 6.1), (4, 4), 2, 118, 0.15, 0.055),
    "glass": Construction((4.3, 5.2), (2, 2), 1, 150, 0.10, 0.022),
    "box": Construction((25.4, 24.3), (10, 10), 1, 120, 0.06, 0.035, 0.22),
    "star": Construction((21.3, 18.4), (8, 8), 1, 105, 0.06, 0.035, 0.24),
    "dot": Construction((35.6, 27.7), (14, 12), 1, 125, 0.06, 0.035, 0.22),
}


def _motif(fabric: Fabric, a: Floats, b: Floats) -> NDArray[np.bool_]:
    """Where the figure is, for a and b from -0.5 to 0.5 across one repeat."""
    a, b = np.abs(a), np.abs(b)
    if fabric == "box":
        return np.asarray((np.maximum(a, b) > 0.36) | (np.maximum(a, b) < 0.12))
    if fabric == "star":
        return np.asarray(np.sqrt(a) + np.sqrt(b) < 0.72)
    return np.asarray((np.hypot(a * 1.28, b) < 0.24) | (np.hypot((0.5 - a) * 1.28, 0.5 - b) < 0.15))


def _smoothed(values: NDArray[np.generic], *sigmas: float) -> Floats:
    """Gaussian blur that wraps round, scaled to a mean of 0 and a standard deviation of 1."""
    axes = np.meshgrid(*(np.fft.fftfreq(n) * s for n, s in zip(values.shape, sigmas, strict=True)), indexing="ij")
    blurred = np.fft.ifftn(np.fft.fftn(values.astype(float)) * np.exp(-2 * np.pi**2 * sum(f**2 for f in axes))).real
    return np.asarray((blurred - blurred.mean()) / blurred.std())


@cache
def _repeat(fabric: Fabric) -> Light:
    """One repeat as the lens shows it, with a mean of 1."""
    made = CONSTRUCTIONS[fabric]
    b, a = (np.mgrid[:TABLE, :TABLE] + 0.5) / TABLE
    end, pick = a * made.yarns[0], b * made.yarns[1]
    warp_on_top = (end.astype(int) - pick.astype(int)) % (2 * made.float_picks) < made.float_picks
    crowns = np.where(warp_on_top, np.sin(np.pi * (end % 1)), 0.45 * np.sin(np.pi * (pick % 1)))
    lens = [LENS_SIGMA_PX * TABLE / side for side in reversed(made.repeat_px)]
    light = 1 + made.weave_spread * _smoothed(crowns, *lens)
    if made.motif_spread:
        light *= 1 + made.motif_spread * _smoothed(_motif(fabric, a - 0.5, b - 0.5), *(1.6 * s for s in lens))
    return np.asarray(light / light.mean(), np.float32).ravel()


@cache
def _yarn() -> Light:
    """Thickness along one very long yarn, a sample a pixel. Each end and pick is a different piece of it."""
    fibres, drafts = np.random.default_rng(0).standard_normal((2, SAMPLES))
    return np.asarray(0.85 * _smoothed(fibres, 2.5) + 0.5 * _smoothed(drafts, 30), np.float32)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def scatter(number: int) -> int:
    """A place in a table of 2^18 samples that looks random and depends on `number` alone."""
    mixed = number * 0x2545F491
    return (((mixed ^ (mixed >> 15)) * 0x2C1B3C6D) >> 12) & (SAMPLES - 1)


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _weave(grid: Floats, top: int, repeat: Light, yarn: Light, rates: NDArray[np.int64], salt: int, out: Light) -> None:
    """out = shade * repeat[v, u] * (1 + end's thickness + pick's), interpolated from `grid`.

    Its planes are u, v, shade and the distance along the web. Positions in the repeat and among the
    ends and picks are fixed point with 32 bits of fraction.
    """
    columns, rows, ends, picks = rates[0], rates[1], rates[2], rates[3]
    first_end = (int(grid[0].min() * 65536) * ends >> 32) - 1
    count = (int(grid[0].max() * 65536) * ends >> 32) + 2 - first_end
    pieces, warp = np.empty(count, np.int64), np.empty(count, np.float32)
    for end in range(count):
        pieces[end] = scatter(first_end + end - salt)
    knots = np.empty((4, grid.shape[2]))
    for y in range(out.shape[0]):
        above, part, line = (y + top) // GRID, (y + top) % GRID / GRID, out[y]
        for field in range(4):
            for k in range(grid.shape[2]):
                knots[field, k] = grid[field, above, k] * (1 - part) + grid[field, above + 1, k] * part
        along = int(knots[3, 0])
        for end in range(count):
            warp[end] = np.float32(1) + yarn[np.uint64((pieces[end] + along) & (SAMPLES - 1))]
        for k in range(grid.shape[2] - 1):
            u, v, shade = int(knots[0, k] * 65536), int(knots[1, k] * 65536), np.float32(knots[2, k])
            du, dv = (int(knots[0, k + 1] * 65536) - u) // GRID, (int(knots[1, k + 1] * 65536) - v) // GRID
            dshade = np.float32((knots[2, k + 1] - knots[2, k]) / GRID)
            column, row, end, pick = u * columns, v * rows, u * ends - (first_end << 32), v * picks
            number, weft = pick >> 32, scatter((pick >> 32) + salt) + (u >> 16)
            for x in range(k * GRID, (k + 1) * GRID):
                if pick >> 32 != number:
                    number, weft = pick >> 32, scatter((pick >> 32) + salt) + (u >> 16) + x - k * GRID
                light = repeat[np.uint64(((row >> 32) & (TABLE - 1)) * TABLE + ((column >> 32) & (TABLE - 1)))]
                line[np.uint64(x)] = (
                    shade * light * (warp[np.uint64(end >> 32)] + yarn[np.uint64(weft & (SAMPLES - 1))])
                )
                column, row, end, pick = column + du * columns, row + dv * rows, end + du * ends, pick + dv * picks
                weft, shade = weft + 1, shade + dshade


class Weave:
    def __init__(
        self, fabric: Fabric, distortion: Distortion, random: np.random.Generator, brightness: float, stretch: float
    ) -> None:
        made = CONSTRUCTIONS[fabric]
        self._grey, self.grain = made.grey * brightness, GRAIN_A_YARN_SPREAD * made.yarn_spread
        self._distortion, self._repeat, self._yarn = distortion, _repeat(fabric), _yarn() * np.float32(made.yarn_spread)
        repeat_px = np.array(made.repeat_px) * (stretch**-0.5, stretch)  # cloth pulled longer gets narrower
        self.yarns_a_px = made.yarns / repeat_px  # ends, picks
        per_px = np.round(TABLE * 65536 / repeat_px)
        self._rates = np.concatenate([per_px, per_px * made.yarns / TABLE]).astype(np.int64)
        self._salt = int(random.integers(1 << 30))
        drift, side_to_side, cloud = (0.02, np.inf, 60_000), (0.012, 7000, 50_000), (0.005, 500, 500)
        self._shade = Waves(random, drift, side_to_side, cloud)

    def grey(self, x: NDArray[np.int64], lines: NDArray[np.int64]) -> Light:
        return (self._grey * (1 + self._shade.grid(x, lines * self._distortion.aspect))).astype(np.float32)

    def render(self, x: int, line: int, width: int, lines: int) -> Light:
        """A window of the web. Windows agree where they overlap."""
        xs = np.arange(x // GRID, (x + width - 1) // GRID + 2) * GRID
        ys = np.arange(line // GRID, (line + lines - 1) // GRID + 2) * GRID
        out = np.empty((lines, xs[-1] - xs[0]), np.float32)
        grid = np.stack(
            [
                *self._distortion.cloth_at(xs, ys),
                self.grey(xs, ys),
                np.outer(ys * self._distortion.aspect, np.ones(xs.size)),
            ]
        )
        _weave(grid, line % GRID, self._repeat, self._yarn, self._rates, self._salt, out)
        return out[:, x % GRID : x % GRID + width]
