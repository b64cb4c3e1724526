"""Certificates and lot reports on A4 paper. Lengths are in mm."""

import io
import logging
from typing import Literal

from fpdf import FPDF

from weftscan.service.reports.drawing import Drawings, Figure
from weftscan.service.reports.fonts import Fonts
from weftscan.service.reports.sheet import Sheet, Table, Wording

MARGIN, WIDTH, BOTTOM = 15, 180, 280
ROW = 4.6
MOST_ROWS = 1000  # twenty pages
ACROSS = 6  # pictures in a row
INK, QUIET = "#1d1d1d", "#595959"
VERDICTS = {"pass": "#1b6e34", "fail": "#c62828", "incomplete": "#9a5b00"}
LEAST_SIZE_PT = 5

logging.getLogger("fontTools").setLevel(logging.ERROR)  # it reports every table that it leaves out of a font


class Paper:
    """Text and rules, placed from the left margin and at the height `y`."""

    def __init__(self, title: str, size: tuple[float, float] | Literal["A4"] = "A4", margin: float = MARGIN) -> None:
        self.pdf, self._margin = FPDF(format=size), margin
        self.pdf.set_margins(margin, margin)
        self.pdf.set_auto_page_break(False)
        self.pdf.alias_nb_pages("")  # or "{nb}" in a user's text becomes the number of pages
        self.pdf.c_margin = 0
        self.pdf.set_title(title)
        self._fonts = Fonts(self.pdf)
        self.y = 0.0

    def put(
        self, text: str, x: float, width: float, size: float = 8, colour: str = INK, side: str = "<", bold: bool = False
    ) -> None:
        """One line at the current height, shrunk and at last cut short to fit."""
        if not text:
            return
        pdf, shown = self.pdf, self._fonts.choose(text[:300], size, bold)
        if (needed := pdf.get_string_width(shown)) > width:
            pdf.set_font_size(max(size * width / needed, LEAST_SIZE_PT))
            while (needed := pdf.get_string_width(shown)) > width + 0.1 and len(shown) > 4:
                shown = shown[: min(int(len(shown) * width / needed), len(shown) - 1) - 3] + "..."
        pdf.set_text_color(colour)
        pdf.set_xy(self._margin + x, self.y)
        pdf.cell(width, size * 0.55, shown, align="L" if side == "<" else "R")

    def rule(self, x: float = 0, width: float = WIDTH, colour: str = INK, weight: float = 0.2) -> None:
        self.pdf.set_draw_color(colour)
        self.pdf.set_line_width(weight)
        self.pdf.line(self._margin + x, self.y, self._margin + x + width, self.y)


class _Pages(Paper):
    def __init__(self, kind: str, number: str, edition: str) -> None:
        super().__init__(f"{kind}: {number}")
        self._number, self._edition = number, edition
        self._new_page()

    def _new_page(self) -> None:
        self.pdf.add_page()
        self.y = BOTTOM + 4
        self.put(self._number, 0, 110, 7, QUIET)
        self.put(f"{self._edition}, page {self.pdf.page}", 120, 60, 7, QUIET, ">")
        self.y = MARGIN

    def need(self, height: float) -> bool:
        """Start a page if so much does not fit on this one, and say whether it did."""
        if full := self.y + height > BOTTOM:
            self._new_page()
        return full

    def paragraph(self, text: str, colour: str = QUIET, size: float = 8) -> None:
        self.need(size)
        self.pdf.set_text_color(colour)
        self.pdf.set_xy(MARGIN, self.y)
        self.pdf.multi_cell(WIDTH, size * 0.5, self._fonts.choose(text, size), align="L")
        self.y = self.pdf.get_y() + 1

    def heading(self, text: str, room: float) -> None:
        self.y += 5
        self.need(room)
        self.put(text, 0, WIDTH, 10.5, bold=True)
        self.y += 7

    def image(self, content: bytes) -> None:
        self.y += self.pdf.image(io.BytesIO(content), MARGIN, self.y, WIDTH).rendered_height

    def album(self, figures: list[Figure]) -> None:
        pitch = (WIDTH + 3) / ACROSS
        for first in range(0, len(figures), ACROSS):
            self.need(pitch + 7)
            top = self.y
            for column, figure in enumerate(figures[first : first + ACROSS]):
                self.pdf.image(io.BytesIO(figure.jpeg), MARGIN + column * pitch, top, pitch - 3)
                for drop, text, colour in ((-2.5, figure.name, INK), (1, figure.place, QUIET)):
                    self.y = top + pitch + drop
                    self.put(text, column * pitch, pitch - 3, 7, colour)
            self.y += 6

    def table(self, table: Table) -> None:
        self.heading(table.title, 35)
        if table.note:
            self.paragraph(table.note)
        columns = zip(table.headings, *table.rows, strict=True)
        widths = [6 + 1.4 * min(max(map(len, column)), 45) for column in columns]
        widths = [width * min(WIDTH / sum(widths), 1) for width in widths]

        def line(cells: tuple[str, ...], colour: str) -> None:
            x = 0.0
            for cell, width, side in zip(cells, widths, table.align, strict=True):
                self.put(cell, x + 2, width - 4, 7.5, colour, side)
                x += width
            self.y += ROW
            self.rule(0, x, "#dddddd", 0.1)

        for index, row in enumerate(table.rows):
            if self.need(ROW) or not index:
                line(table.headings, QUIET)
            line(row, INK)


def _head(pages: _Pages, sheet: Wording) -> None:
    pages.put(sheet.kind, 0, 110, 9, QUIET)
    pages.y += 5
    pages.put(sheet.number, 0, 120, 20, bold=True)
    pages.put(sheet.verdict.upper(), 125, 55, 20, VERDICTS[sheet.verdict], ">", bold=True)
    pages.y += 11
    pages.put(sheet.edition, 0, 60, 9, QUIET)
    pages.put(sheet.score, 60, 120, 9, side=">")
    pages.y += 7
    pages.rule(weight=0.5)
    pages.y += 3
    for reason in sheet.reasons:
        pages.paragraph(f"{reason[0].upper()}{reason[1:]}.", VERDICTS[sheet.verdict], 9)
    for statement in sheet.statements():
        pages.paragraph(statement, INK, 9)
    for index, (name, value) in enumerate(facts := sheet.facts()):
        x = index % 2 * 92
        pages.put(name, x, 23, 8.5, QUIET)
        pages.put(value, x + 23, 65, 8.5)
        pages.y += 5.2 * (index % 2)
    pages.y += 2 + 5.2 * (len(facts) % 2)
    pages.paragraph(sheet.rules())


def list_as_pdf(kind: str, number: str, edition: str, table: Table) -> bytes:
    """A table under a head that gives no verdict."""
    pages = _Pages(kind, number, edition)
    pages.put(kind, 0, WIDTH, 9, QUIET)
    pages.y += 5
    pages.put(number, 0, 120, 20, bold=True)
    pages.put(edition, 125, 55, 20, side=">")
    pages.y += 12
    pages.rule(weight=0.5)
    pages.table(table)
    return bytes(pages.pdf.output())


def tables_as_pdf(sheet: Wording, tables: list[Table]) -> bytes:
    pages = _Pages(sheet.kind, sheet.number, sheet.edition)
    _head(pages, sheet)
    for table in tables:
        pages.table(table)
    return bytes(pages.pdf.output())


def as_pdf(sheet: Sheet, drawings: Drawings) -> bytes:
    pages = _Pages(sheet.kind, sheet.number, sheet.edition)
    _head(pages, sheet)
    pages.heading("Map", 90)
    pages.image(drawings.map_png)
    if drawings.overview_jpeg:
        pages.image(drawings.overview_jpeg)
    pages.need(22)
    pages.y += 14
    for x, label in ((0, "Signed"), (95, "Date")):
        pages.rule(x, 85)
        pages.put(label, x, 85, colour=QUIET)
    pages.y += 4
    if drawings.plots_png:
        pages.heading("Measurements", 92)
        pages.paragraph(sheet.plots_note)
        pages.image(drawings.plots_png)
    if drawings.figures:
        pages.heading("The worst defects", 46)
        pages.album(drawings.figures)
    for table in sheet.tables(MOST_ROWS):
        pages.table(table)
    return bytes(pages.pdf.output())
