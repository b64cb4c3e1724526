"""Which stored rolls make up a lot, an order or a shipment."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from weftscan.errors import InputError
from weftscan.service.model import Origin
from weftscan.service.storage.store import NotFound, Store, storable
lazy from weftscan.service.storage.orders import Orders

MOST_ROLLS = 2000
IS_LATEST_RUN = "run = (SELECT max(run) FROM rolls AS other WHERE number = rolls.number)"
# Pieces stand for the roll that they were cut from, until that has run again.
IS_SHIPPED = f"""{IS_LATEST_RUN} AND NOT replaced AND NOT EXISTS (
    SELECT 1 FROM cut_pieces JOIN cut_plans ON cut_plans.id = plan JOIN rolls AS whole ON whole.id = roll
    JOIN rolls AS later ON later.number = whole.number AND later.run > whole.run WHERE piece = rolls.id)"""
# The number under which the order list knows a roll: a piece goes by its whole roll's, unless it is listed itself.
LISTED_AS = """coalesce((SELECT cut_plans.number FROM cut_pieces JOIN cut_plans ON cut_plans.id = plan
    WHERE piece = rolls.id AND NOT EXISTS (SELECT 1 FROM listed_rolls WHERE listed_rolls.roll = rolls.number)),
    rolls.number)"""
LATEST = f"(SELECT * FROM rolls WHERE {IS_SHIPPED}) AS rolls"
AGREES = " AND ".join(f"""(:{key} = '' OR "{key}" = :{key} COLLATE NOCASE)""" for key in ("lot", "order", "style"))
LISTED = f"(SELECT * FROM listed_rolls WHERE {AGREES} AND (:shipment = '' OR shipment = :shipment)) AS listed"

Kind = Literal["lot", "order", "shipment"]


@dataclass(frozen=True)
class Selection:
    """The rolls that meet all that is given. Of a number that has run twice, only the latest run counts."""

    lot: str = ""
    order: str = ""
    shipment: str = ""
    style: str = ""
    rolls: tuple[str, ...] = ()  # numbers, or NUMBER#RUN

    @property
    def values(self) -> dict[str, str]:
        """For a query."""
        return {key: storable(getattr(self, key)) for key in ("lot", "order", "shipment", "style")}

    @property
    def title(self) -> str:
        given = [f"{key} {value}" for key, value in vars(self).items() if value and key != "rolls"]
        text = ", ".join(given + ["chosen rolls"] * bool(self.rolls))
        return text[:1].upper() + text[1:]


@dataclass(frozen=True)
class KnownLot:
    name: str
    rolls: int  # that have run
    last: float  # when the last of them started


def select(store: Store, chosen: Selection) -> tuple[list[int], list[str]]:
    """The ids of the rolls, oldest first, and the numbers of those that the order list expects but that never ran."""
    if not (chosen.lot or chosen.order or chosen.shipment or chosen.rolls):
        raise InputError("name a lot, an order, a shipment or some rolls")
    values = chosen.values
    query = f"""SELECT id FROM {"rolls" if chosen.rolls else LATEST} WHERE {AGREES} AND (:shipment = ''
        OR {LISTED_AS} COLLATE NOCASE IN (SELECT roll FROM listed_rolls WHERE shipment = :shipment)) ORDER BY id"""
    ids, missing = [roll_id for (roll_id,) in store.db.execute(query, values)], []
    if chosen.rolls:
        ids = sorted({store.find(name) for name in chosen.rolls}.intersection(ids))
    else:
        query = f"SELECT roll FROM {LISTED} WHERE roll NOT IN (SELECT number FROM rolls) ORDER BY roll"
        missing = [number for (number,) in store.db.execute(query, values)]
    if not ids and not chosen.rolls and (numbers := unassigned(store, chosen)):
        raise NotFound(f"{chosen.title}: its rolls, such as {numbers[0]}, ran without it; correct their lot or order")
    if not ids:
        raise NotFound(f"{chosen.title}: no roll of it has run")
    if len(ids) > MOST_ROLLS:
        raise InputError(f"{chosen.title}: {len(ids)} rolls, and one report takes {MOST_ROLLS}")
    return ids, missing


def unassigned(store: Store, chosen: Selection) -> list[str]:
    """Listed rolls that ran without their lot or order, as before an import. They are left out, or lack their rules."""
    query = f"""SELECT number, listed."order", listed.customer, rolls."order" = '' AS orderless,
            (:lot != '' AND rolls.lot = '') OR (:order != '' AND rolls."order" = '') AS left_out
        FROM rolls JOIN {LISTED} ON listed.roll = number WHERE {IS_LATEST_RUN} ORDER BY id"""
    rules_for = cache(Orders(store).rules_for)
    return [
        number
        for number, order, customer, orderless, left_out in store.db.execute(query, chosen.values).fetchall()
        if left_out or (order and orderless and rules_for(Origin(order=order, customer=customer)))
    ]


def known_lots(store: Store, kind: Kind, text: str = "", limit: int = 50, offset: int = 0) -> list[KnownLot]:
    """Those of which a roll has run, with `text` in their name, newest first."""
    source = f"{LATEST} JOIN listed_rolls ON roll = {LISTED_AS}" if kind == "shipment" else LATEST
    query = f"""SELECT "{kind}", count(*), max(started) FROM {source}
        WHERE "{kind}" != '' AND instr(fold("{kind}"), fold(?))
        GROUP BY "{kind}" COLLATE NOCASE ORDER BY max(id) DESC LIMIT ? OFFSET ?"""
    return [KnownLot(*row) for row in store.db.execute(query, (storable(text), limit, offset))]
