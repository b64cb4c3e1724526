"""The stored table of rollers."""

from dataclasses import astuple

from weftscan.service.grading.rollers import Roller, RollerTable, read_rollers
from weftscan.service.storage.store import Store


def load_rollers(store: Store) -> RollerTable:
    return RollerTable(Roller(*row) for row in store.db.execute("SELECT name, circumference_mm, loom FROM rollers"))


def replace_rollers(store: Store, content: bytes, decimal: str | None = None) -> None:
    """With those of a CSV. After a ValueError, nothing has changed."""
    rollers = read_rollers(content, decimal)
    with store.transaction():
        store.db.execute("DELETE FROM rollers")
        store.db.executemany("INSERT INTO rollers VALUES (?, ?, ?)", map(astuple, rollers))
