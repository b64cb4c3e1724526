"""Fills a store with made-up rolls, far quicker than cloth could."""

import time

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.model import LANES, OVERVIEW_PX, Band, Box, Defect, Gap, Picture, Progress, Reading
from weftscan.service.storage.rollers import replace_rollers
from weftscan.service.storage.writer import RollWriter

SCALE = Scale(0.14, 0.14)
WIDTH_PX, EDGES = 12160, (700, 11400)
METRE = round(1000 / SCALE.mm_per_line)
CLASSES = ("spot", "stain", "hole", "warp line", "weft line")
BAD_LOOM, MARKING_LOOM, MARKING_ROLLER = "L2", "L1", "Take-up"
ROLLERS = f"roller,diameter_mm,loom\n{MARKING_ROLLER},200,{MARKING_LOOM}\nTake-up,200,L3\nGuide,120,\n"


def made_up_reading(chance, shade):
    patches = chance.normal((0, 0.01, 0.42, 0.56), 0.003, (40, 4)).astype(np.float32)
    patches[:, 0] = np.linspace(0, 1, 40)
    greys, bars = tuple(chance.normal(shade, 0.005, 3).tolist()), chance.normal(120, 0.5, (LANES, 200))
    return Reading(patches, chance.normal(10700, 10), greys, (1, 1), True, bars.astype(np.float32))


def made_up_roll(store, defects, length_m, number="R-1", lot="", style="twill", classes=CLASSES, shade=None):
    """Defect 1 has the highest score. There is one short gap, and as many near misses as defects.

    With `shade`, a function of the metre, the cloth is measured.
    """
    chance = np.random.default_rng(0)
    writer = RollWriter.start(store, StyleFacts(style, 1, SCALE, holds_shade=bool(shade)), number, lot)
    for metre in range(length_m):
        gaps = (Gap(Box(0, 100, 4096, 8), "failed frame"),) * (metre == 0)
        rows = chance.integers(110, 130, (METRE // OVERVIEW_PX, WIDTH_PX // OVERVIEW_PX), dtype=np.uint8)
        reading = shade and made_up_reading(chance, shade(metre))
        writer.stage(Progress(Band(metre * METRE, METRE, WIDTH_PX, EDGES, gaps), reading=reading), rows)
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
        names = ", ".join(f'"{name}"' for name in columns)
        values = ", ".join(f":{name}" if name in changed else f'"{name}"' for name in columns)
        query = f"INSERT INTO {table} ({names}) SELECT {values} FROM {table} WHERE {key} = :original"
        return db.execute(query, changed | {"original": roll_id}).lastrowid

    with store.transaction():
        for index in range(copies):
            new = copy("rolls", "id", {"number": f"C-{index}", "style": f"style {index % 20}"})
            for table in ("stretches", "gaps", "defects", "near_misses", "tallies"):
                copy(table, "roll", {"roll": new})
            db.execute("UPDATE rolls SET certified = changes WHERE id = ?", (new,))


def made_up_mill(store, rolls, defects, length_m=1000):
    """Ten weeks of rolls of about so many defects, 25 rolls a loom, in four styles of unlike rates.

    BAD_LOOM's defects double in the last week, the new ones near the left edge. MARKING_LOOM's rolls have a repeat.
    """
    chance, looms, first = np.random.default_rng(0), max(rolls // 25, 3), made_up_roll(store, 0, length_m)
    copy_roll(store, first, rolls - 1)
    replace_rollers(store, ROLLERS.encode())
    for index in range(rolls):
        loom, style, days = f"L{index % looms + 1}", index % looms % 4, 70 * (1 - (index + 1) / rolls)
        count = chance.poisson(defects * (0.85 + 0.1 * style) * chance.gamma(100, 0.01))
        columns = chance.integers(800, 11000, count).tolist()
        if loom == BAD_LOOM and days < 7:
            columns += chance.integers(800, 3000, count).tolist()
        lines = chance.integers(100, length_m * METRE - 200, len(columns)).tolist()
        if loom == MARKING_LOOM:
            columns += [8000] * 12
            lines += [round(METRE * (1 + 0.2 * np.pi * turn)) for turn in range(12)]
        names = chance.choice(CLASSES, len(lines), p=(0.6, 0.2, 0.02, 0.1, 0.08)).tolist()
        about = loom, f"style {style}", "ABC"[index // looms % 3], str(index // 20), time.time() - days * 86_400
        with store.transaction():
            query = "UPDATE rolls SET (loom, style, shift, lot, started) = (?, ?, ?, ?, ?) WHERE id = ?"
            store.db.execute(query, (*about, first + index))
            store.db.executemany(
                """INSERT INTO defects (roll, number, x, line, width, lines, peak_x, peak_line, score, detectors,
                plain_name, left_px, right_px) VALUES (?1, ?2, ?3, ?4, 40, 40, ?3, ?4, 2, 'contrast', ?5, ?6, ?7)""",
                [
                    (first + index, n, *each, *EDGES)
                    for n, each in enumerate(zip(columns, lines, names, strict=True), 1)
                ],
            )
            store.touch(first + index)
