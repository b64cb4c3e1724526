"""A roll's row in the store, which the roll may have to wait for."""

import json
import platform
import time
from dataclasses import asdict, dataclass, field

from weftscan.service.grading.roll import LINE, StyleFacts
from weftscan.service.grading.rules import METRIC, Rules
from weftscan.service.model import Origin
from weftscan.service.storage.store import Store, storable

DEMO_MACHINE = "weftscan demo"


@dataclass
class RollRow:
    """`id` is None until the row is stored."""

    style: StyleFacts
    number: str = ""  # without one it is given one
    lot: str = ""
    rules: Rules = METRIC
    source: str = LINE
    machine: str = ""  # empty: this machine has been given no name
    started: float = field(default_factory=lambda: time.time())
    id: int | None = None
    origin: Origin = field(default_factory=Origin)
    ordered_rules: Rules | None = None  # that its order chose; they take the place of the line's `rules`

    def insert(self, store: Store) -> int:
        """Call it within a transaction, and set `id` once that has been committed."""
        style = self.style
        facts = storable(style.name), style.version, json.dumps(asdict(style)), style.scale.mm_per_line
        rest = json.dumps(asdict(self.rules)), self.started, self.machine or default_machine(store)
        ((roll_id,),) = store.db.execute(
            """INSERT INTO rolls (number, run, lot, source, style, style_version, style_facts, mm_per_line, rules,
            started, machine) VALUES ('', 0, '', ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
            (storable(self.source), *facts, *rest),
        ).fetchall()
        store.rename(roll_id, self.number, self.lot)
        put_origin(store, roll_id, self.origin)
        put_ordered_rules(store, roll_id, self.ordered_rules)
        return int(roll_id)


def put_origin(store: Store, roll_id: int, origin: Origin) -> None:
    query = 'UPDATE rolls SET ("order", customer, loom, shift) = (?, ?, ?, ?) WHERE id = ?'
    store.db.execute(query, (*map(storable, origin.origin().values()), roll_id))


def put_ordered_rules(store: Store, roll_id: int, rules: Rules | None) -> None:
    """With None, the roll returns to the rules that the line had when it started."""
    query = """UPDATE rolls SET rules = coalesce(?1, line_rules, rules),
        line_rules = iif(?1 IS NULL, NULL, coalesce(line_rules, rules)) WHERE id = ?2"""
    store.db.execute(query, (rules and json.dumps(asdict(rules)), roll_id))


def default_machine(store: Store) -> str:
    """The computer's name, and a mark that was drawn when the database was made."""
    (mark,) = store.db.execute("SELECT mark FROM identity").fetchone()
    return f"{storable(platform.node().partition('.')[0])}-{mark}"


def has_line_rolls(store: Store) -> bool:
    """Whether a real line has stored any: replays and the demo do not count."""
    return store.one("SELECT 1 FROM rolls WHERE source = ? AND machine IS NOT ?", LINE, DEMO_MACHINE) is not None
