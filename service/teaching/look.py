"""Learns how the cloth lies in the view: its light and focus from side to side, its edges and its background."""

from collections import Counter
from dataclasses import replace

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.filters import pool
from weftscan.kernels.shading import measure_cells
from weftscan.service.acquisition.weave_check import GREY_FLOOR, NOISE, SIDE, across, coarse_detail
from weftscan.service.model import Look, Tile, width_tolerance_px

ZONES = 16  # across the view
MOST_TILES = 40
RARELY = 0.01  # the share of blocks that may lie beyond the ranges, as defects of the teaching cloth do
MOSTLY = 0.7  # the share of tiles that must show an edge, for it to be the style's
SOMETIMES = 0.15  # and that must show a background


def learn_look(tiles: list[Tile], scale: Scale, columns: Look) -> Look:
    """`columns` holds the bad columns, which are kept."""
    view_px = Counter(tile.band.width_px for tile in tiles).most_common(1)[0][0]
    places, greys, details, coarse = [], [], [], []
    for tile in tiles[:: -(-len(tiles) // MOST_TILES)]:
        grey, detail = measure_cells(tile.pixels)
        cloth = pool(tile.usable.astype(np.float32), SIDE, SIDE) == 1
        places.append((np.nonzero(cloth)[1] + 0.5) / cloth.shape[1])
        greys.append(pool(grey, SIDE, SIDE)[cloth])
        details.append(pool(detail, SIDE, SIDE)[cloth])
        coarse.append(coarse_detail(grey[:, tile.usable.any(axis=0)]))
    place, grey, detail = map(np.concatenate, (places, greys, details))
    usual_grey, shares = float(np.median(grey)), detail / (grey + GREY_FLOOR)
    usual_detail = max(float(np.median(shares)), 1e-3)
    lights, sharpness = _profile(place, grey / max(usual_grey, 1)), _profile(place, shares / usual_detail)
    at = (place * 1000).astype(int)
    light = grey / max(usual_grey, 1) / across(lights, 1000)[at]
    sharp = (detail + NOISE) / (usual_detail * across(sharpness, 1000)[at] * (grey + GREY_FLOOR) + NOISE)
    look = replace(
        columns,
        grey=max(usual_grey, 1),
        detail=usual_detail,
        view_px=view_px,
        coarse_detail=float(np.median(coarse)),
        lights=lights,
        details=sharpness,
        light_range=(float(np.quantile(light, RARELY)), float(np.quantile(light, 1 - RARELY))),
        least_detail=float(np.quantile(sharp, RARELY)),
    )
    return _with_edges(look, tiles, scale)


def _profile(place: np.ndarray, values: np.ndarray) -> tuple[float, ...]:
    """Each zone's median. A zone that had no cloth takes that of its neighbours."""
    zones = (place * ZONES).astype(int)
    known = np.unique(zones)
    medians = [max(float(np.median(values[zones == zone])), 0.01) for zone in known]
    return tuple(np.interp(np.arange(ZONES), known, medians).round(4).tolist())


def _with_edges(look: Look, tiles: list[Tile], scale: Scale) -> Look:
    bands = [tile.band for tile in tiles if tile.band.whole] or [tile.band for tile in tiles]
    insets = np.array([(band.edges[0], band.width_px - band.edges[1]) for band in bands if band.edges])
    left, right = (int(np.median(side[side > 0])) if (side > 0).mean() >= MOSTLY else 0 for side in insets.T)
    widths = np.array([band.edges[1] - band.edges[0] for band in bands if band.edges and all(band.selvedges)])
    cloth_px = int(np.median(widths)) if left and right and len(widths) else 0
    if cloth_px and (abs(widths - cloth_px) <= width_tolerance_px(cloth_px, scale.mm_per_px)).mean() < MOSTLY:
        cloth_px = 0  # pictures of several pieces
    surfaces = sorted(
        (surface for tile in tiles if tile.background and any(tile.band.selvedges) for surface in tile.background),
        key=lambda surface: surface.grey,
    )
    background = surfaces[len(surfaces) // 2] if len(surfaces) >= 2 * SOMETIMES * len(tiles) else None
    return replace(look, background=background, insets_px=(left, right), cloth_px=cloth_px)
