"""The classes in the order of the review keys, each in the spelling that was used first."""

import sqlite3

from weftscan.errors import InputError
from weftscan.service.classify.names import folded, names_a_defect
from weftscan.service.model import DefectKind


class ClassList:
    """The plain names, then the mill's own in the order of their first use."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._spellings = {folded(kind): str(kind) for kind in DefectKind}
        for (name,) in db.execute("SELECT name FROM classes ORDER BY place"):
            if names_a_defect(name):
                self._spellings.setdefault(folded(name), name)

    @property
    def names(self) -> list[str]:
        return list(self._spellings.values())

    def spelling(self, name: str) -> str:
        return self._spellings.get(folded(name), " ".join(name.split()))

    def give_key(self, name: str, key: int) -> None:
        """Swap one of the mill's classes with the one on a key, counted from 1. Call it in a transaction."""
        names, name = self.names, self.spelling(name)
        if name not in names[len(DefectKind) :]:
            raise InputError(f"only the mill's own classes can change keys, and {name!r} is not one")
        if not len(DefectKind) < key <= len(names):
            raise InputError(f"key {key} has none of the mill's own classes to swap with")
        names[names.index(name)], names[key - 1] = names[key - 1], name
        self._db.execute("DELETE FROM classes")
        self._db.executemany("INSERT INTO classes VALUES (?, ?)", enumerate(names))
