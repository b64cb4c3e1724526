"""The rewinding table that the PLC is working through. There is one at a time, and it outlasts a restart."""

from collections.abc import Iterable

from weftscan.errors import Conflict
from weftscan.service.ipc.control import NextStop, StopKind
from weftscan.service.storage.store import Store


def load_stops(store: Store, plan_id: int, stops: Iterable[tuple[StopKind, float]]) -> None:
    with store.transaction():
        if store.one("SELECT 1 FROM cut_plans WHERE id = ? AND standing = 'current'", plan_id) is None:
            raise Conflict("the plan is no longer current; plan the roll again")
        clear_stops(store)
        rows = [(number, plan_id, *stop) for number, stop in enumerate(stops, 1)]
        store.db.executemany("INSERT INTO stops VALUES (?, ?, ?, ?)", rows)


def clear_stops(store: Store) -> None:
    store.db.execute("DELETE FROM stops")


def next_stop(store: Store) -> NextStop | None:
    row = store.one(
        """SELECT roll, cut_plans.number, stops.number, kind, at_m,
        (SELECT max(number) FROM stops) - stops.number + 1, standing = 'stale'
        FROM stops JOIN cut_plans ON id = plan ORDER BY stops.number"""
    )
    return NextStop(*row[:6], stale=bool(row[6])) if row else None  # type: ignore[misc]


def finish_stop(store: Store, number: int) -> None:
    """Only the next stop can be done, so that none is skipped by a slip. Saying so again changes nothing."""
    with store.transaction():
        if (stop := next_stop(store)) and number > stop.number:
            raise Conflict(f"the next stop is {stop.number}, not {number}")
        if stop and number == stop.number:
            store.db.execute("DELETE FROM stops WHERE number = ?", (number,))
