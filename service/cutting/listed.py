"""A defect list from a spreadsheet as a roll's record, so that both are planned alike."""

from collections.abc import Iterable

from weftscan.drivers.source import Scale
from weftscan.service.grading.marks import Mark
from weftscan.service.grading.roll import Entry, Roll, Stretch, StyleFacts
from weftscan.service.grading.rules import Rules
from weftscan.service.model import Box

PER_MM = 10**6  # lines and pixels: as fine as grading's own rounding, so that no size changes its points


def listed_roll(marks: Iterable[Mark], length_m: float, width_mm: float, rules: Rules, number: str = "") -> Roll:
    lines, entries = max(round(length_m * 1000 * PER_MM), 1), []
    for place, mark in enumerate(marks, 1):
        line = min(round(mark.position_m * 1000 * PER_MM), lines - 1)
        box = Box(0, line, round(mark.width_mm * PER_MM), round(mark.length_mm * PER_MM))
        entries.append(Entry(place, box, 0, line, 1.0, (), mark.name, (0, 0)))
    entries.sort(key=lambda entry: entry.box.line)
    cloth = Stretch(0, lines, "cloth", 0.0, width_mm * PER_MM + 2.0, 1, 1)  # a selvedge says that its edge was in view
    style = StyleFacts("", 0, Scale(1 / PER_MM, 1 / PER_MM))
    return Roll(style, lines, (cloth,), (), tuple(entries), rules, number=number)
