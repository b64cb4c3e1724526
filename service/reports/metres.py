"""A roll's measurements, as its report gives them."""

import math
from collections import defaultdict
from dataclasses import fields, replace

from weftscan.service.grading.coverage import Cloth, measure
from weftscan.service.grading.off_limits import breach_reasons, find_breaches, judges_shade
from weftscan.service.grading.roll import Roll
from weftscan.service.model import Metre
from weftscan.service.reports.csv_file import csv_bytes
from weftscan.service.reports.schema import MetreReport
lazy from weftscan.service.storage.metres import stored_metres
lazy from weftscan.service.storage.store import Store

FIELDS = tuple(each.name for each in fields(Metre))
THIRDS = ("shade_left", "shade_middle", "shade_right")
LONGEST_FILLED_M = 100_000  # a longer roll is a jump of the encoder, and lists only the metres that were measured


def report_metres(roll: Roll, cloth: Cloth, from_m: float = 0) -> list[MetreReport]:
    """One for each metre that ends after `from_m`, unless none was measured."""
    metres, names = {metre.start_m: metre for metre in roll.measured}, defaultdict[float, set[str]](set)
    length_m = round(roll.length_m, 3) if roll.state == "ended" else math.floor(roll.length_m)
    for start in range(math.ceil(length_m) if metres and length_m <= LONGEST_FILLED_M else 0):
        if start not in metres:
            metres[start] = Metre(float(start), round(min(length_m - start, 1.0), 3))
    for breach in find_breaches(cloth.measured, roll.rules):
        for metre in breach.metres:
            names[metre.start_m].add(breach.name)
    return [report_metre(metres[start], sorted(names[start])) for start in sorted(metres) if start + 1 > from_m]


def report_metre(metre: Metre, off_limits: list[str]) -> MetreReport:
    return MetreReport(**{name: getattr(metre, name) for name in FIELDS}, off_limits=off_limits)


def stored_report(store: Store, roll_id: int, from_m: float = 0) -> tuple[Roll, list[MetreReport], list[str]]:
    """The roll without its defects, its metres, and the notes on them."""
    with store.transaction(write=False):
        roll = replace(store.roll(roll_id, entries=False), measured=stored_metres(store.db, roll_id))
    cloth = measure(roll)
    return roll, report_metres(roll, cloth, from_m), measurement_notes(roll, cloth)


def metres_csv(roll: Roll, metres: list[MetreReport]) -> bytes:
    """Always metric, as the column names say."""
    rows = (
        {"roll": roll.number, "run": roll.run, "off_limits": ", ".join(metre.off_limits)}
        | metre.model_dump(exclude={"shade", "off_limits"})
        | dict(zip(THIRDS, metre.shade or (), strict=False))
        for metre in metres
    )
    columns = [column for name in FIELDS for column in (THIRDS if name == "shade" else (name,))]
    return csv_bytes(("roll", "run", *columns, "off_limits"), rows)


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
