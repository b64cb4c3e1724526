"""A person's verdicts. They are kept beside the machine's, and the grade follows them."""

import hashlib
import math
import re
import time
from collections.abc import Iterator

from weftscan.drivers.images import encode_image
from weftscan.errors import InputError
from weftscan.service.classify.crops import crop_of
from weftscan.service.grading.roll import Entry, Review
from weftscan.service.model import Box
from weftscan.service.storage.store import Store, storable
from weftscan.service.storage.writer import put_entry

DEFECT_FREE = "defect-free"  # the class that dismissed entries teach


def review(
    store: Store, roll_id: int, number: int, verdict: Review | None, name: str | None = None, reviewer: str = ""
) -> Entry:
    """Confirm or dismiss a defect, or with None take a review back. A name puts it in another class."""
    with store.transaction():
        entry = _note(store, roll_id, number, verdict, name, reviewer)
    store.regrade(roll_id)
    return entry


def _note(store: Store, roll_id: int, number: int, verdict: Review | None, name: str | None, reviewer: str) -> Entry:
    entry = store.entry(roll_id, number)
    name = storable(name or "").strip()
    if name or entry.added:
        verdict = verdict or "confirmed"
    values = verdict, name or (entry.reviewed_name if verdict else None), storable(reviewer) if verdict else ""
    if values != (entry.review, entry.reviewed_name, entry.reviewer):
        store.db.execute(
            "UPDATE defects SET (review, reviewed_name, reviewer, reviewed) = (?,?,?,?) WHERE roll = ? AND number = ?",
            (*values, time.time() if verdict else None, roll_id, number),
        )
        store.touch(roll_id)
    return store.entry(roll_id, number)


def add_defect(
    store: Store,
    roll_id: int,
    position_m: float,
    across_mm: float,
    length_mm: float,
    width_mm: float,
    name: str,
    reviewer: str = "",
) -> Entry:
    """Add a defect that the machine missed, by its start along the roll and its centre across the web."""
    roll, width_px = store.roll(roll_id, entries=False), store.row(roll_id)["width_px"]
    scale = roll.style.scale
    web_mm = width_px * scale.mm_per_px
    limits = {
        "position": (position_m, roll.length_m, "m"),
        "place across": (across_mm, web_mm, "mm"),
        "length": (length_mm, roll.length_m * 1000, "mm"),
        "width": (width_mm, web_mm, "mm"),
    }
    for what, (value, most, unit) in limits.items():
        if not 0 <= value <= most:
            raise InputError(f"the defect's {what} must be from 0 to {most:.2f} {unit}, not {value:g}")
    if not (name := storable(name).strip()):
        raise InputError("the defect needs a class")
    # Rounded down, so that a defect typed as 75 mm stays in the band that ends at 75 mm.
    width, lines = max(math.floor(width_mm / scale.mm_per_px), 1), max(math.floor(length_mm / scale.mm_per_line), 1)
    x, line = round(across_mm / scale.mm_per_px), math.ceil(position_m * 1000 / scale.mm_per_line)
    nearest = min(
        (part for part in roll.stretches if part.kind == "cloth"),
        key=lambda part: abs(part.line + part.lines / 2 - line),
        default=None,
    )
    edges = (round(nearest.left), round(nearest.right)) if nearest else (0, width_px)
    with store.transaction():
        lowest = store.db.execute("SELECT min(number) FROM defects WHERE roll = ?", (roll_id,)).fetchone()[0]
        number, box = min(lowest or 0, 0) - 1, Box(x - width // 2, line, width, lines)
        put_entry(store.db, roll_id, Entry(number, box, x, line + lines // 2, 1.0, (), name, edges))
        entry = _note(store, roll_id, number, "confirmed", None, reviewer)
    store.regrade(roll_id)
    return entry


def file_name(text: str) -> str:
    """Users' text as one harmless part of a path, on Windows shares too. Unlike texts get unlike names."""
    safe = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]$', "_", text).encode()[:120].decode(errors="ignore")
    return safe if safe and safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def reviewed_crops(store: Store, style: str = "") -> Iterator[tuple[str, bytes]]:
    """The path and the PNG of each reviewed defect's crop, in the folders that `classes train` reads."""
    query = """SELECT roll, defects.number FROM defects INDEXED BY defects_reviewed JOIN rolls ON id = roll
        WHERE review IS NOT NULL AND ? IN ('', style)"""
    for roll_id, number in store.db.execute(query, (storable(style),)).fetchall():
        if picture := store.picture(roll_id, number):
            entry = store.entry(roll_id, number)
            folder = file_name(DEFECT_FREE if entry.review == "dismissed" else entry.name)
            yield f"{folder}/{roll_id}-{number}.png", encode_image(crop_of(picture, entry.box))
