"""Fills a store with made-up rolls, far quicker than cloth could."""

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.model import OVERVIEW_PX, Band, Box, Defect, Gap, Picture, Progress
from weftscan.service.storage.writer import RollWriter

SCALE = Scale(0.14, 0.14)
WIDTH_PX, EDGES = 12160, (700, 11400)
METRE = round(1000 / SCALE.mm_per_line)
CLASSES = ("spot", "stain", "hole", "warp line", "weft line")


def made_up_roll(store, defects, length_m, number="R-1", lot="", style="twill", classes=CLASSES):
    """Defect 1 has the highest score. There is one short gap, and as many near misses as defects."""
    chance = np.random.default_rng(0)
    writer = RollWriter.start(store, StyleFacts(style, 1, SCALE), number, lot)
    for metre in range(length_m):
        gaps = (Gap(Box(0, 100, 4096, 8), "failed frame"),) * (metre == 0)
        rows = chance.integers(110, 130, (METRE // OVERVIEW_PX, WIDTH_PX // OVERVIEW_PX), dtype=np.uint8)
        writer.stage(Progress(Band(metre * METRE, METRE, WIDTH_PX, EDGES, gaps)), rows)
    pixels = chance.integers(100, 140, (168, 168), dtype=np.uint8)

    def defect(index, score):
        x, line = int(chance.integers(800, 11000)), int(chance.integers(100, length_m * METRE - 200))
        name, picture = classes[index % len(classes)], Picture(x - 64, line - 64, pixels)
        return Defect(index + 1, Box(x, line, 40, 40), x, line, score, ("contrast",), name, EDGES, picture=picture)

    found = tuple(defect(index, 3 - 2 * index / defects) for index in range(defects))
    near = tuple(defect(index, 0.99 - 0.49 * index / defects) for index in range(defects))
    writer.stage(Progress(Band(length_m * METRE, 0, WIDTH_PX, EDGES), found, near=near))
    writer.end()
    store.db.execute("DELETE FROM jobs")
    store.regrade(writer.roll_id)
    return writer.roll_id


def copy_roll(store, roll_id, copies):
    """Copies without pictures, in twenty styles, marked as certified so that no job is left to do."""
    db = store.db

    def copy(table, key, changed):
        columns = [row["name"] for row in db.execute(f"PRAGMA table_info({table})") if row["name"] != "id"]
        values = ", ".join(f":{name}" if name in changed else name for name in columns)
        query = f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM {table} WHERE {key} = :original"
        return db.execute(query, changed | {"original": roll_id}).lastrowid

    with store.transaction():
        for index in range(copies):
            new = copy("rolls", "id", {"number": f"C-{index}", "style": f"style {index % 20}"})
            for table in ("stretches", "gaps", "defects", "near_misses", "tallies"):
                copy(table, "roll", {"roll": new})
            db.execute("UPDATE rolls SET certified = changes WHERE id = ?", (new,))
