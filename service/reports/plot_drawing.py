"""A certificate's plots, one under the other and as long as its map."""

import math

from PIL import Image, ImageDraw, ImageFont

from weftscan.service.reports.plots import Plot
from weftscan.service.reports.schema import MetreReport

HEAD, HEIGHT = 50, 110  # px
LINES = ("#1f5fa8", "#c77700", "#1b6e34")
OFF_LIMITS = "#f6caca"


def draw_plots(plots: list[Plot], metres: list[MetreReport], width: int, margin: int) -> Image.Image:
    image, font = Image.new("RGB", (width, len(plots) * (HEAD + HEIGHT) + 4), "white"), ImageFont.load_default(24)
    draw, length_m = ImageDraw.Draw(image), max(metres[-1].start_m + metres[-1].length_m, 1e-3)
    spans = [
        [margin + (width - 2 * margin) * along / length_m for along in (each.start_m, each.start_m + each.length_m)]
        for each in metres
    ]
    for number, plot in enumerate(plots):
        top = number * (HEAD + HEIGHT) + HEAD
        for index in plot.off_limits:
            draw.rectangle((spans[index][0], top, math.ceil(spans[index][1]), top + HEIGHT), OFF_LIMITS)
        draw.rectangle((margin, top, width - margin, top + HEIGHT), outline="#777777")
        for series, colour in zip(plot.series, LINES, strict=False):
            before = None
            for (left, right), value in zip(spans, series.values, strict=True):
                y = None if value is None else top + 6 + (HEIGHT - 12) * (plot.high - value) / (plot.high - plot.low)
                if y is not None:
                    draw.line((left, y if before is None else before, left, y, right, y), colour, 3)
                before = y
        for value, y, anchor in ((plot.high, top, "ra"), (plot.low, top + HEIGHT, "rd")):
            draw.text((margin - 4, y), f"{value:z.{min(plot.digits, 1)}f}", "#595959", font, anchor)
        title = f"{plot.title}: {plot.summary()}".replace("é", "e")  # the built-in font has no accents
        draw.text((margin, top - 10), title, "#333333", font, "ls")
        x: float = width - margin
        for series, colour in reversed(list(zip(plot.series, LINES, strict=False))):
            draw.text((x, top - 10), series.name, colour, font, "rs")
            x -= font.getlength(series.name) + 24
    return image
