"""A roll's map, of bounded size however long the roll and however many its defects."""

from pydantic import BaseModel, Field

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import Entry
from weftscan.service.reports.build import report_gap
from weftscan.service.reports.schema import GapReport
from weftscan.service.storage.store import Store

MOST_MARKS = 2000
MOST_EDGES = 1000

MapMark = tuple[int, float, float, float, float, str, bool]


class RollMap(BaseModel):
    length_m: float
    units: str = Field(description="Those of the roll's rules, to show it in. The figures here are metric.")
    web_mm: float = Field(description="The width that the cameras see.")
    edges: list[tuple[float, float, float, float]] = Field(description="start_m, end_m, left_mm, right_mm")
    gaps: list[GapReport]
    marks: list[MapMark] = Field(description="number, position_m, across_mm, length_mm, width_mm, class, counts")
    thinned: bool = Field(description=f"Whether only the {MOST_MARKS} highest scores are given.")


def lines_at(metres: float, mm_per_line: float) -> int:
    return round(metres * 1000 / mm_per_line)


def map_mark(entry: Entry, scale: Scale) -> MapMark:
    box = entry.box
    position_m, across_mm = box.line * scale.mm_per_line / 1000, (box.x + box.width / 2) * scale.mm_per_px
    size = round(box.lines * scale.mm_per_line, 1), round(box.width * scale.mm_per_px, 1)
    return entry.number, round(position_m, 3), round(across_mm, 1), *size, entry.name, entry.counts


def roll_map(store: Store, roll_id: int, from_m: float | None, to_m: float | None) -> RollMap:
    with store.transaction(write=False):
        roll, width_px = store.roll(roll_id, entries=False), store.row(roll_id)["width_px"]
        scale = roll.style.scale
        first = lines_at(from_m or 0, scale.mm_per_line)
        end = roll.lines + 1 if to_m is None else lines_at(to_m, scale.mm_per_line)
        entries = store.entries(roll_id, "worst", first, end, limit=MOST_MARKS + 1)
    cloth = [part for part in roll.stretches if part.kind == "cloth" and part.end_line > first and part.line < end]
    step = len(cloth) // MOST_EDGES + 1
    edges = []
    for at in range(0, len(cloth), step):
        part, last = cloth[at], cloth[at : at + step][-1]
        along = round(roll.metres(part.line), 3), round(roll.metres(last.end_line), 3)
        edges.append((*along, round(part.left * scale.mm_per_px, 1), round(part.right * scale.mm_per_px, 1)))
    return RollMap(
        length_m=roll.length_m,
        units=roll.rules.units,
        web_mm=width_px * scale.mm_per_px,
        edges=edges,
        gaps=[report_gap(gap, roll) for gap in roll.gaps if gap.box.end_line >= first and gap.box.line < end],
        marks=[map_mark(entry, scale) for entry in entries[:MOST_MARKS]],
        thinned=len(entries) > MOST_MARKS,
    )
