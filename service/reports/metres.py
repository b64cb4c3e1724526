"""A roll's measurements, as its report gives them."""

import math
from collections import defaultdict
from dataclasses import asdict

from weftscan.service.grading.coverage import Cloth
from weftscan.service.grading.off_limits import breach_reasons, find_breaches, judges_shade
from weftscan.service.grading.roll import Roll
from weftscan.service.model import Metre
from weftscan.service.reports.schema import MetreReport

LONGEST_FILLED_M = 100_000  # a longer roll is a jump of the encoder, and lists only the metres that were measured


def report_metres(roll: Roll, cloth: Cloth) -> list[MetreReport]:
    """One for each metre, unless none was measured."""
    metres, names = {metre.start_m: metre for metre in roll.measured}, defaultdict[float, set[str]](set)
    length_m = round(roll.length_m, 3)
    for start in range(math.ceil(length_m) if metres and length_m <= LONGEST_FILLED_M else 0):
        if start not in metres:
            metres[start] = Metre(float(start), round(min(length_m - start, 1.0), 3))
    for breach in find_breaches(cloth.measured, roll.rules):
        for metre in breach.metres:
            names[metre.start_m].add(breach.name)
    return [report_metre(metres[start], sorted(names[start])) for start in sorted(metres)]


def report_metre(metre: Metre, off_limits: list[str]) -> MetreReport:
    return MetreReport(**asdict(metre), off_limits=off_limits)


def measurement_notes(roll: Roll, cloth: Cloth) -> list[str]:
    notes = [f"{reason}." for reason in breach_reasons(cloth, roll.rules)]
    graded = [metre for metre in roll.measured if metre.shade_graded]
    if not judges_shade(roll.rules) or not roll.measured:
        return notes
    if not roll.style.holds_shade:
        return [*notes, "The style holds no shade, so the rules for shade and barré were skipped. Teach it again."]
    if not graded:
        why = "they need calibrated cameras, in teaching too, and half a metre of cloth"
        return [*notes, f"The rules for shade and barré were skipped: {why}."]
    if unchecked := [metre for metre in graded if metre.lamp is None]:
        where = "" if len(unchecked) == len(graded) else f"In {len(unchecked)} of {len(graded)} metres, "
        notes.append(
            f"{where}{'a' if where else 'A'} change of the lamp could not be told from one of shade: the background "
            "was out of view, too dark, saturated or not as taught."
        )
    if roll.rules.barre_percent is not None and all(metre.barre_percent is None for metre in graded):
        notes.append("Barré was not measured: the style has bars of its own, or was taught on too little cloth.")
    return notes
