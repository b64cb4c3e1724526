import numpy as np
import pytest

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.model import Band, Box, Defect, Picture, Progress
from weftscan.service.storage.store import Store
from weftscan.service.storage.writer import RollWriter


class Loom:
    """Makes progress by hand, at a millimetre a pixel: cloth 1,500 mm wide on a web of 1,600, in bands of 250 mm."""

    style = StyleFacts("denim", 3, Scale(1.0, 1.0), smallest_mm={"hole": 1.2, "line": 8.0, "stain": None})
    edges = (50, 1550)

    def band(self, line, *defects, lines=250, gaps=(), edges=edges, absorbed=()):
        return Progress(Band(line, lines, 1600, edges, tuple(gaps)), defects, absorbed)

    def defect(self, number, line, x=700, width=10, lines=10, name="spot", score=2.0, growing=False, picture=True):
        pixels = np.random.default_rng(number).integers(100, 140, (64, 64), dtype=np.uint8)
        pixels[27:37, 27:37] = 20
        shown = Picture(x - 27, line - 27, pixels) if picture else None
        box = Box(x, line, width, lines)
        return Defect(number, box, x + 1, line + 1, score, ("contrast",), name, self.edges, growing, picture=shown)

    def commit(self, writer, progress, overview=None):
        writer.stage(progress, overview)
        return writer.commit()

    def roll(self, store, *defects, metres=20, style=style, gaps=(), **details):
        writer = RollWriter.start(store, style, **details)
        for line in range(0, metres * 1000, 1000):
            writer.stage(self.band(line, lines=1000), np.full((32, 50), 120, np.uint8))
        writer.stage(self.band(metres * 1000, *defects, lines=0, gaps=gaps))
        writer.end()
        return writer.roll_id


@pytest.fixture
def loom():
    return Loom()


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def zero_page():
    """Zero the first page of a table, in a database that nobody has open."""

    def zero(data, table):
        with Store(data) as store:
            (page,) = store.one("SELECT rootpage FROM sqlite_master WHERE name = ?", table)
            (size,) = store.db.execute("PRAGMA page_size").fetchone()
        with (data / "rolls.sqlite").open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(bytes(size))

    return zero
