"""The alarms that the rules have raised. No sockets and no storage: a stop request waits for neither."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import unnumbered
from weftscan.service.ipc.control import Alarm, AlarmedDefect, LiveState, Order, Status
from weftscan.service.model import Defect, Metre, Progress
from weftscan.service.outputs.alarm_rules import AlarmRule, Key

MOST_MARKS = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MarkerPosition:
    serial: int  # counts up from 1
    travelled_m: float  # the odometer when the defect's start was under the cameras
    across_mm: float


@dataclass(frozen=True)
class Placing:
    """How a joiner's lines and numbers become those of the roll's record."""

    origin: int = 0  # the source's line at the roll's start, which a restart moves
    earlier_defects: int = 0
    roll_id: int | None = None
    order: Order | None = None


class Alarms:
    """Each rule has at most one alarm, which shows its largest defect and stays until it is acknowledged.

    Only the keeper's thread calls it. Other threads may read `active`, `marks` and `sighting`, which are never
    changed in place.
    """

    def __init__(
        self, rules: Sequence[AlarmRule], clock: Callable[[], float] = time.monotonic, latched: Sequence[Alarm] = ()
    ) -> None:
        """`latched` are those that nobody had acknowledged before a restart."""
        self._rules = tuple(rules)
        self._clock = clock
        self._latched = {(alarm.rule, alarm.action): alarm for alarm in latched}
        self._lasting: dict[Key, Alarm] = {}  # conditions that still hold, acknowledged or not
        self._counted: dict[int, set[int]] = {}  # the indices of the rules that each growing defect has met
        self._growing: dict[Key, set[int]] = {}  # the growing defects that count towards each latched alarm
        self._of_this_roll: set[Key] = set()
        self._recent: list[deque[AlarmedDefect]] = [deque(maxlen=rule.count) for rule in rules]
        self._breaches = [0] * len(rules)  # metres in a row that were beyond each rule's limits
        self._blind_since: float | None = None
        self._blind_at = 0.0  # the same moment, on the wall clock
        self._origin_m = 0.0  # the odometer at the source's line 0
        self._placing = Placing()
        self.serial = max((alarm.serial for alarm in latched), default=0)
        self.active: tuple[Alarm, ...] = ()
        self.marks: tuple[MarkerPosition, ...] = ()  # the newest MOST_MARKS
        self.sighting = (0.0, 0.0)  # a reading of the odometer, and when that cloth was under the cameras
        self._publish()

    @property
    def latched(self) -> tuple[Alarm, ...]:
        return tuple(self._latched.values())

    def see(self, progress: Progress, scale: Scale, travelled_m: float, placing: Placing) -> None:
        """Take a band. `travelled_m` is the odometer at its end."""
        band, m_per_line = progress.band, scale.mm_per_line / 1000
        self._origin_m, self._placing = travelled_m - band.end_line * m_per_line, placing
        if band.arrived and band.lines:  # the strip that held its first line ended, on average, half-way through it
            self.sighting = travelled_m - band.lines * m_per_line / 2, band.arrived

        def rules_met(defect: Defect) -> set[int] | None:
            met = self._apply(defect, defect.name, scale, self._counted.get(defect.number, set()))
            return met if defect.growing else None

        progress.update(self._counted, rules_met)
        for numbers in self._growing.values():
            numbers.intersection_update(self._counted)

    def named(self, defect: Defect, name: str, scale: Scale) -> None:
        """Take the classifier's name for a defect that was seen under its plain name."""
        self._apply(defect, name, scale, self._met(defect, defect.name, scale))

    def measured(self, metre: Metre) -> None:
        """Take a finished metre. A run of them beyond a limit raises its alarm once."""
        for index, rule in enumerate(self._rules):
            if (breach := rule.breach(metre)) is not None:
                self._breaches[index] = self._breaches[index] + 1 if breach else 0
                if self._breaches[index] == rule.for_m:
                    roll = _roll_number(self._placing.roll_id, self._placing.order)
                    self.raise_alarm(rule.key, f"{breach}, at {metre.start_m:.0f} m" + f", in roll {roll}" * bool(roll))

    def update(self, state: LiveState) -> None:
        now = self._clock()
        if state.status != Status.NOT_INSPECTING:
            self._blind_since = None
            self._lasting.clear()
        else:
            if self._blind_since is None:
                self._blind_since, self._blind_at = now, time.time()
            for rule in self._rules:
                if rule.when == "not inspecting" and now - self._blind_since >= rule.after_s:
                    if rule.key not in self._lasting:
                        self.raise_alarm(rule.key, state.reason)
                    self._lasting[rule.key] = Alarm(rule.name, "lamp", state.reason, self._blind_at, acknowledged=True)
        self._follow_roll(state)
        self._publish()

    def new_roll(self) -> None:
        self._counted, self._growing, self._of_this_roll = {}, {}, set()
        self._breaches = [0] * len(self._rules)
        for recent in self._recent:
            recent.clear()

    def acknowledge(self, serial: int | None = None) -> None:
        """Release the alarms up to a serial, or all. One whose cause lasts keeps the lamp on until that ends."""
        for key in [key for key, alarm in self._latched.items() if serial is None or alarm.serial <= serial]:
            log.info("Alarm %r acknowledged", self._latched.pop(key).rule)
            self._growing.pop(key, None)
            self._of_this_roll.discard(key)
        self._publish()

    def raise_alarm(self, key: Key, cause: str, defect: AlarmedDefect | None = None) -> None:
        name, action = key
        if action != "log":
            if alarm := self._latched.get(key):
                self._latched[key] = replace(alarm, times=alarm.times + 1)
            else:
                self.serial += 1
                self._latched[key] = Alarm(name, action, cause, time.time(), serial=self.serial)
            if defect:
                self._show_if_worst(key, cause, defect)
            self._publish()
        log.info("Alarm %r (%s): %r", name, action, cause + _described(defect))

    def _met(self, defect: Defect, name: str, scale: Scale) -> set[int]:
        return {index for index, rule in enumerate(self._rules) if rule.matches(name, _longer_mm(defect, scale))}

    def _apply(self, defect: Defect, name: str, scale: Scale, before: set[int]) -> set[int]:
        """Apply the rules that the defect meets now and did not before. Returns all that it has met."""
        met = set() if defect.harmless else self._met(defect, name, scale)
        if not met:
            return before
        placed = self._placed(defect, name, scale)
        for index in sorted(met):
            rule, recent = self._rules[index], self._recent[index]
            if index in before:
                if defect.number in self._growing.get(rule.key, ()):
                    self._show_if_worst(rule.key, "", placed)
            elif rule.when == "defect":
                self.raise_alarm(rule.key, "", placed)
                if rule.key in self._latched:
                    self._growing.setdefault(rule.key, set()).add(defect.number)
            else:
                recent.append(placed)
                positions = [each.position_m for each in recent]
                if len(recent) == rule.count and max(positions) - min(positions) <= rule.within_m:
                    cause = f"{rule.count} defects within {rule.within_m:g} m, the largest: "
                    self.raise_alarm(rule.key, cause, max(recent, key=lambda each: each.size_mm))
                    recent.clear()
        if any(self._rules[index].mark for index in met) and not any(self._rules[index].mark for index in before):
            at_m = self._origin_m + defect.box.line * scale.mm_per_line / 1000
            mark = MarkerPosition(self.marks[-1].serial + 1 if self.marks else 1, at_m, placed.across_mm)
            self.marks = (*self.marks[1 - MOST_MARKS :], mark)
        return before | met

    def _placed(self, defect: Defect, name: str, scale: Scale) -> AlarmedDefect:
        box, placing = defect.box, self._placing
        return AlarmedDefect(
            name=str(name),
            size_mm=round(float(_longer_mm(defect, scale)), 1),
            position_m=round(float(max(box.line - placing.origin, 0) * scale.mm_per_line / 1000), 3),
            across_mm=round(float((box.x + box.width / 2) * scale.mm_per_px), 1),
            number=defect.number + placing.earlier_defects,
            roll_id=placing.roll_id,
            roll=_roll_number(placing.roll_id, placing.order),
        )

    def _show_if_worst(self, key: Key, cause: str, defect: AlarmedDefect) -> None:
        alarm = self._latched[key]
        shown = alarm.defect
        if shown and shown.size_mm >= defect.size_mm:
            return
        if not (shown and key in self._of_this_roll and shown.number == defect.number):
            self.serial += 1
            alarm = replace(alarm, serial=self.serial)
        self._latched[key] = replace(alarm, message=cause + _described(defect), defect=defect)
        self._of_this_roll.add(key)
        self._publish()

    def _follow_roll(self, state: LiveState) -> None:
        """An alarm may come before its roll is stored, and the roll may be renamed."""
        for key, alarm in self._latched.items():
            shown = alarm.defect
            if shown and state.roll_id and (key in self._of_this_roll or shown.roll_id == state.roll_id):
                defect = replace(shown, roll_id=state.roll_id, roll=_roll_number(state.roll_id, state.order))
                message = alarm.message.removesuffix(_described(shown)) + _described(defect)
                self._latched[key] = replace(alarm, message=message, defect=defect)

    def _publish(self) -> None:
        lasting = {key: alarm for key, alarm in self._lasting.items() if key[1] != "log"}
        self.active = tuple(sorted((lasting | self._latched).values(), key=lambda alarm: alarm.action != "stop"))


def _longer_mm(defect: Defect, scale: Scale) -> float:
    return max(defect.box.width * scale.mm_per_px, defect.box.lines * scale.mm_per_line)


def _roll_number(roll_id: int | None, order: Order | None) -> str:
    return order.number if order else unnumbered(roll_id) if roll_id else ""


def _described(defect: AlarmedDefect | None) -> str:
    if defect is None:
        return ""
    place = f"at {defect.position_m:.2f} m, {defect.across_mm:.0f} mm across"
    return f"{defect.name} of {defect.size_mm:.0f} mm {place}" + f", in roll {defect.roll}" * bool(defect.roll)
