"""The stored order list, which fills in what a scan leaves out and chooses a roll's rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from weftscan.errors import InputError
from weftscan.service.grading.rules import Rules, load_rules, rule_names
from weftscan.service.ipc.control import Order
from weftscan.service.model import Origin
from weftscan.service.storage.order_list import MOST_TEXT, Values, read_orders
from weftscan.service.storage.roll_row import put_ordered_rules, put_origin
from weftscan.service.storage.store import MOST_INTEGER, NotFound, Store, storable
lazy from weftscan.service.storage.styles import Styles

BATCH = 1000  # rows a transaction, so that the keeper never waits long


@dataclass(frozen=True)
class Imported:
    orders: int
    rolls: int
    columns: dict[str, str]  # the heading that each was read from
    ignored: list[str]  # the other headings
    untaught: list[str]  # styles with which no roll can start yet


@dataclass(frozen=True)
class ListedOrder:
    order: str
    customer: str
    style: str
    lot: str
    rules: str  # that it chooses; empty for the line's own
    listed: int  # rolls
    run: int  # rolls that have been started under it


def _among(wanted: str, names: Sequence[str]) -> str:
    """The name itself, or else one that differs in case alone, or else none."""
    return wanted if wanted in names else next((name for name in names if name.casefold() == wanted.casefold()), "")


class Orders:
    def __init__(self, store: Store) -> None:
        self._store = store

    def take(self, content: bytes) -> Imported:
        """Add or update what a CSV lists, in the columns that it has. After a ValueError, nothing has changed."""
        data = self._store.data
        found = read_orders(content, rule_names(data))
        self._put("orders", found.orders)
        self._put("listed_rolls", found.rolls)
        taught = {"", *map(str.casefold, Styles(data).names())}
        named = {values.get("style", "") for values in (*found.orders, *found.rolls)}
        styles = (style for style in named if style.casefold() not in taught)
        return Imported(len(found.orders), len(found.rolls), found.columns, found.ignored, sorted(styles))

    def remove(self, order: str) -> None:
        """With its listed rolls. Rolls that have run keep what they copied."""
        with self._store.transaction():
            if not self._store.db.execute('DELETE FROM orders WHERE "order" = ?', (storable(order),)).rowcount:
                raise NotFound(f"no order numbered {order!r} is listed")
            self._store.db.execute('DELETE FROM listed_rolls WHERE "order" = ?', (storable(order),))

    def search(self, text: str = "", limit: int = 50, offset: int = 0) -> list[ListedOrder]:
        """Those with `text` in their number, customer or style, or that list a roll of that number."""
        query = """WITH runs AS (
                SELECT "order" COLLATE NOCASE AS name, count(DISTINCT number) AS run FROM rolls
                WHERE source != 'cut' GROUP BY 1)
            SELECT "order", customer, style, lot, rules,
                   (SELECT count(*) FROM listed_rolls WHERE "order" = orders."order") AS listed, coalesce(run, 0) AS run
            FROM orders LEFT JOIN runs ON "order" = name
            WHERE instr(fold("order" || char(10) || customer || char(10) || style), fold(?1))
               OR "order" = (SELECT "order" FROM listed_rolls WHERE roll = ?1)
            ORDER BY "order" DESC LIMIT ?2 OFFSET ?3"""
        rows = self._store.db.execute(query, (storable(text), min(limit, MOST_INTEGER), offset))
        names = rule_names(self._store.data)
        orders = (ListedOrder(**dict(row)) for row in rows)
        return [replace(each, rules=each.rules or _among(each.customer, names)) for each in orders]

    def completed(self, given: Order) -> Order:
        """With what the list says of the roll, and then of its order, wherever it says nothing itself."""
        roll = self._row("listed_rolls", "roll", given.number)
        order = self._row("orders", '"order"', given.order or roll.get("order", ""))
        if order.get("customer") or given.order.casefold() not in ("", roll.get("order", "").casefold()):
            roll.pop("customer", None)
        known = {key: value or roll.get(key) or order.get(key, "") for key, value in given.details().items()}
        if known["style"] != given.style:  # an ERP may spell it in capitals
            known["style"] = _among(known["style"], Styles(self._store.data).names()) or known["style"]
        return replace(given, **known | {"order": order.get("order", known["order"])})

    def over(self, usual: Order) -> Order:
        """As `completed`, but what the list says of the roll comes first. For a form that keeps its last values."""
        listed = self.completed(Order(usual.number))
        if listed.order and listed.order.casefold() != usual.order.casefold():
            usual = replace(usual, customer="")
        return replace(usual, **{key: value for key, value in listed.details().items() if value})

    def rules_for(self, origin: Origin) -> Rules | None:
        """The set that its order names, or else the one named after its customer."""
        named, data = self._row("orders", '"order"', origin.order).get("rules", ""), self._store.data
        name = named or (origin.customer and _among(origin.customer, rule_names(data)))
        return load_rules(name, data) if name else None

    def assign(self, roll_id: int, changes: Mapping[str, str | None]) -> None:
        """Correct a stored roll's origin; None changes nothing. Another order brings its customer and its rules."""
        store, given = self._store, {key: text.strip() for key, text in changes.items() if text is not None}
        if any(len(text) > MOST_TEXT for text in given.values()):
            raise InputError(f"a roll's details must be text of at most {MOST_TEXT} characters")
        with store.transaction():
            old = store.header(roll_id).origin()
            new = old | given
            if new["order"] != old["order"] and (listed := self._row("orders", '"order"', new["order"])):
                new |= {"order": listed["order"], "customer": given.get("customer", listed["customer"])}
            if new != old:
                put_origin(store, roll_id, Origin(**new))
                if any(new[key].casefold() != old[key].casefold() for key in ("order", "customer")):
                    put_ordered_rules(store, roll_id, self.rules_for(Origin(**new)))
                store.touch(roll_id)

    def _row(self, table: str, key: str, value: str) -> Values:
        return dict(self._store.one(f"SELECT * FROM {table} WHERE {key} = ?", storable(value)) or {}) if value else {}

    def _put(self, table: str, rows: list[Values]) -> None:
        for first in range(0, len(rows), BATCH):
            with self._store.transaction():
                for values in rows[first : first + BATCH]:
                    columns = [f'"{column}"' for column in values]
                    self._store.db.execute(
                        f"""INSERT INTO {table} ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
                        ON CONFLICT DO UPDATE SET {", ".join(f"{each} = excluded.{each}" for each in columns)}""",
                        tuple(values.values()),
                    )
