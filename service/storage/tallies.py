"""Each ended roll's tally, kept up to date with its record. Only the line's own rolls have one."""

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple

from weftscan.service.grading.roll import LINE
from weftscan.service.grading.tally import RepeatTally, Tally, tally_roll
from weftscan.service.storage.lots import IS_LATEST_RUN
from weftscan.service.storage.store import WITHIN, Store, storable

BEHIND = f"rolls WHERE tallied < changes AND source = '{LINE}' AND state = 'ended'"


@dataclass(frozen=True)
class Scope:
    """The rolls that meet all that is given. Times are of a roll's start."""

    since: float | None = None
    until: float | None = None
    loom: str = ""
    style: str = ""
    shift: str = ""


class TalliedRoll(NamedTuple):
    id: int
    number: str
    started: float
    loom: str
    style: str
    shift: str
    tally: Tally


def count_behind(store: Store) -> int:
    return int(store.db.execute(f"SELECT count(*) FROM {BEHIND}").fetchone()[0])


def tally_next(store: Store) -> bool:
    """Bring the newest tally that is behind up to date, and say whether there was one."""
    with store.transaction(write=False):
        if (row := store.one(f"SELECT id, changes FROM {BEHIND} ORDER BY id DESC")) is None:
            return False
        roll = store.roll(row["id"])
    tally = tally_roll(roll)
    values = tally.area_m2, tally.points, *map(json.dumps, (tally.classes, tally.lanes, tally.repeats))
    with store.transaction():
        if store.db.execute("UPDATE rolls SET tallied = ?2 WHERE id = ?1 AND tallied < ?2", tuple(row)).rowcount:
            store.db.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?, ?, ?, ?)", (roll.id, *values))
    return True


def tallied_rolls(store: Store, scope: Scope) -> list[TalliedRoll]:
    """Oldest first. Of a number that has run twice, only the latest run counts."""
    names = {key: storable(getattr(scope, key)) for key in ("loom", "style", "shift")}
    agrees = "".join(f" AND fold({key}) = fold(:{key})" for key, name in names.items() if name)
    query = f"""SELECT id, number, started, loom, style, shift, area_m2, tallies.points, classes, lanes, repeats
        FROM tallies JOIN rolls ON id = roll WHERE area_m2 > 0 AND {WITHIN} AND {IS_LATEST_RUN} {agrees}
        ORDER BY started"""
    rolls = []
    for *about, area_m2, points, classes, lanes, repeats in store.db.execute(query, asdict(scope) | names):
        found = [RepeatTally(*each) for each in json.loads(repeats)]
        rolls.append(TalliedRoll._make([*about, Tally(area_m2, points, json.loads(classes), json.loads(lanes), found)]))
    return rolls
