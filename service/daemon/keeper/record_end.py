"""Where the record ended at the cloth's last standstill, so that a restart there can go on with no gap."""

from dataclasses import dataclass, replace
from pathlib import Path

from weftscan.service.daemon.keeper.open_roll import OpenRoll, Plan
from weftscan.service.daemon.keeper.saved import Saved

FILE = "standstill.json"


@dataclass(frozen=True)
class _Note:
    standstill: str = ""
    roll_id: int | None = None
    lines: int = 0


class RecordEnd:
    def __init__(self, data: Path, roll: OpenRoll) -> None:
        self._roll = roll
        self._saved = Saved(data / FILE, _Note())
        self._note = self._saved.value

    def note(self, standstill: str) -> None:
        """The roll has every result that came before this standstill."""
        if not self._roll.undecided:  # a restart would forget what only more cloth can decide
            self._roll.stage_overview()
            self._roll.commit()
            self._note = _Note(standstill, self._roll.plan.roll_id, self._roll.lines)
            self.save(at_once=True)

    def save(self, at_once: bool) -> None:
        """Call it again and again: the note must not reach the disk before the record does."""
        if not self._roll.writes.waiting:
            self._saved.save(self._note, at_once)

    def applied(self, plan: Plan, standstill: str) -> Plan:
        """The plan, given that a new acquisition process has found the cloth at this `standstill`, or at none."""
        note = self._saved.value
        if not standstill or standstill != note.standstill:
            return replace(plan, stood_at=None)
        return replace(plan, late=False, stood_at=note.lines if plan.roll_id == note.roll_id else None)
