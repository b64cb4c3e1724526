"""A certificate's pictures: the defect map, the overview and the worst defects."""

import io
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from weftscan.service.classify.crops import crop_of
from weftscan.service.grading.marks import is_hole
from weftscan.service.model import Box, DefectKind
from weftscan.service.reports.plot_drawing import draw_plots
from weftscan.service.reports.plots import make_plots
from weftscan.service.reports.schema import (
    DefectReport,
)
from weftscan.service.reports.sheet import Sheet, worst_first
from weftscan.service.storage.overview import overview
from weftscan.service.storage.store import Store

WIDTH, MAP_HEIGHT, MARGIN, AXIS = 2000, 400, 60, 50  # px; about 280 dpi across a page
MOST_PICTURES = 24
PICTURE_PX = 256
COLOURS = {"Defect": "#1f5fa8", "Hole": "#c62828", "Seam": "#212121", "Not counted": "#a0a0a0", "Gap": "#f2b84b"}
CLOTH = "#eeebe3"


@dataclass(frozen=True)
class Figure:
    jpeg: bytes
    name: str
    place: str


@dataclass(frozen=True)
class Drawings:
    map_png: bytes
    overview_jpeg: bytes | None
    figures: list[Figure]
    plots_png: bytes | None


def _encoded(image: Image.Image, kind: str) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, quality=80)
    return file.getvalue()


def _kind(defect: DefectReport, holes: tuple[str, ...]) -> str:
    if not defect.counts:
        return "Not counted"
    return (
        "Seam" if defect.class_.casefold() == DefectKind.SEAM else "Hole" if is_hole(defect.class_, holes) else "Defect"
    )


def _tick_step(length: float) -> float:
    decade = 10.0 ** math.floor(math.log10(length / 10))
    return next(decade * factor for factor in (1, 2, 5, 10) if length / (decade * factor) <= 12)


def defect_map(sheet: Sheet) -> Image.Image:
    """The roll from left to right, with the cloth's left edge on top."""
    record, font = sheet.record, ImageFont.load_default(26)
    length_m, web_mm = max(record.length_m, 1e-3), max(record.web_mm, 1)
    image = Image.new("RGB", (WIDTH, AXIS + MAP_HEIGHT + AXIS), "white")
    draw = ImageDraw.Draw(image)

    def patch(start_m: float, end_m: float, from_mm: float, to_mm: float, colour: str, least: float = 0) -> None:
        left, right = (MARGIN + (WIDTH - 2 * MARGIN) * along / length_m for along in (start_m, end_m))
        top, bottom = (AXIS + MAP_HEIGHT * across / web_mm for across in (from_mm, to_mm))
        wider, higher = max(least - (right - left), 0) / 2, max(least - (bottom - top), 0) / 2
        draw.rectangle((left - wider, top - higher, right + wider, bottom + higher), colour)

    for part in record.widths:
        patch(part.start_m, part.end_m, part.left_mm, part.right_mm, CLOTH)
    for gap in record.gaps:
        patch(gap.start_m, gap.end_m, gap.from_mm, gap.to_mm, COLOURS["Gap"], 5)
    dot = 11 if len(record.defects) < 500 else 5 if len(record.defects) < 5000 else 1.5
    for defect in reversed(worst_first(record.defects)):
        start_m, half_mm, kind = (
            defect.position_m,
            defect.width_mm / 2,
            _kind(defect, record.rules.holes),
        )
        sides = defect.across_mm - half_mm, defect.across_mm + half_mm
        patch(start_m, start_m + defect.length_mm / 1000, *sides, COLOURS[kind], 4 if kind == "Seam" else dot)
    base, length = AXIS + MAP_HEIGHT, length_m / sheet.units.length_m
    draw.rectangle((MARGIN, AXIS, WIDTH - MARGIN, base), outline="#777777")
    step = _tick_step(length)
    for tick in range(math.floor(length / step + 1e-9) + 1):
        x = MARGIN + (WIDTH - 2 * MARGIN) * tick * step / length
        draw.line((x, base, x, base + 10), "#777777", 2)
        draw.text((x, base + 14), f"{tick * step:g} {sheet.units.length}", "#333333", font, "ma")
    draw.text((MARGIN, AXIS - 12), "Left edge", "#333333", font, "ls")
    x = WIDTH - MARGIN
    for name, colour in reversed(COLOURS.items()):
        draw.text((x, AXIS - 12), name, "#333333", font, "rs")
        x -= font.getlength(name) + 28
        draw.rectangle((x, AXIS - 30, x + 18, AXIS - 12), colour)
        x -= 30
    return image


def _overview(store: Store, roll_id: int) -> bytes | None:
    """Laid out as the map is."""
    if (pixels := overview(store, roll_id, WIDTH)) is None:
        return None
    image = Image.new("L", (WIDTH, MAP_HEIGHT // 2), "white")
    image.paste(Image.fromarray(np.ascontiguousarray(pixels.T)).resize((WIDTH - 2 * MARGIN, image.height)), (MARGIN, 0))
    return _encoded(image, "JPEG")


def _figures(store: Store, sheet: Sheet) -> list[Figure]:
    figures = []
    for defect in worst_first(sheet.record.defects)[:MOST_PICTURES]:
        if defect.counts and (picture := store.picture(sheet.record.roll.id, defect.number)):
            crop = Image.fromarray(crop_of(picture, Box(*defect.box_px)))
            zoom = PICTURE_PX / max(crop.size)
            crop = crop.resize((max(round(crop.width * zoom), 1), max(round(crop.height * zoom), 1)))
            square = Image.new("L", (PICTURE_PX, PICTURE_PX), 240)
            square.paste(crop, ((PICTURE_PX - crop.width) // 2, (PICTURE_PX - crop.height) // 2))
            figures.append(Figure(_encoded(square, "JPEG"), *sheet.caption(defect)))
    return figures


def draw_all(store: Store, sheet: Sheet) -> Drawings:
    roll_id, metres = sheet.record.roll.id, sheet.record.metres
    plots = make_plots(metres, sheet.record.rules.units)
    plots_png = _encoded(draw_plots(plots, metres, WIDTH, MARGIN), "PNG") if metres else None
    return Drawings(_encoded(defect_map(sheet), "PNG"), _overview(store, roll_id), _figures(store, sheet), plots_png)
