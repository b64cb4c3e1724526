"""The verdict on the last roll that somebody started and that has ended, for the machine to act on."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from weftscan.errors import InputError
from weftscan.service.daemon.keeper.open_roll import OpenRoll, Plan
from weftscan.service.ipc.control import LastRoll
from weftscan.service.storage.store import Store


class LastRolls:
    """From the moment that a roll's end is accepted, the verdict on the one before it is no longer shown."""

    def __init__(self, store: Store, roll: OpenRoll) -> None:
        self._store, self._roll = store, roll
        self._before_start: int | None = None
        with suppress(sqlite3.Error):
            self._before_start = store.last_numbered()

    def newest(self, plans: Sequence[Plan | None]) -> LastRoll | None:
        """`plans` are the one in force and those that are pending."""
        if ending := [plan.order for plan in plans[:-1] if plan and plan.order]:
            return LastRoll(ending[-1].number, ending[-1].style, ending[-1].lot)
        row = self._roll.last_ended
        if (roll_id := row.id if row else self._before_start) is not None:
            with suppress(InputError, sqlite3.Error):
                return self._stored(roll_id)
        return LastRoll(row.number, row.style.name, row.lot) if row else None

    def _stored(self, roll_id: int) -> LastRoll:
        with self._store.transaction(write=False):
            roll, graded = self._store.header(roll_id), self._store.has_final_grade(roll_id)
        if not graded:
            return LastRoll(roll.number, roll.style, roll.lot)
        grade = roll.verdict, roll.quality or "", roll.points, roll.points_per_100
        return LastRoll(roll.number, roll.style, roll.lot, *grade, roll.length_m, roll.defects)
