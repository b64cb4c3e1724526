"""Alarm rules, and the alarms that they have raised. No sockets and no storage: a stop request waits for neither."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from weftscan.drivers.source import Scale
from weftscan.service.ipc.control import Alarm, LiveState, Status
from weftscan.service.model import Defect, DefectKind, Progress

MOST_MARKS = 256
URGENCY = ("stop", "lamp")
KEYS = {
    "defect": {"classes", "least_mm", "mark"},
    "density": {"classes", "least_mm", "count", "within_m"},
    "not inspecting": {"after_s"},
}
EARLIER = " of an earlier roll"

log = logging.getLogger(__name__)


class AlarmRule(BaseModel):
    """An alarm rule. Rules given here replace all the built-in ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=80, description="What the operator sees.", examples=["Hole"])
    when: Literal["defect", "density", "not inspecting"] = Field(
        default="defect", description='"defect", "density" or "not inspecting".'
    )
    action: Literal["log", "lamp", "stop"] = Field(default="lamp", description='"log", "lamp" or "stop".')
    classes: tuple[str, ...] = Field(default=(), description="The classes that count. Empty: all but seams.")
    least_mm: float = Field(default=0.0, ge=0, description="A defect counts once its longer side is this long.")
    mark: bool = Field(default=False, description="Queue the defect's position for the PLC's marker.")
    count: int = Field(default=10, ge=1, le=10_000, description="Density: this many defects raise the alarm,")
    within_m: float = Field(default=5.0, gt=0, description="if they lie within this length of cloth.")
    after_s: float = Field(default=1.0, ge=0, description="Not inspecting: for how long, before the alarm is raised.")

    @model_validator(mode="after")
    def _no_idle_keys(self) -> Self:
        for key in sorted(set().union(*KEYS.values()) - KEYS[self.when]):
            if getattr(self, key) != AlarmRule.model_fields[key].default:
                raise ValueError(f'`{key}` has no effect with when = "{self.when}"')
        return self

    def matches(self, name: str, longer_mm: float) -> bool:
        name = name.casefold()
        listed = name in map(str.casefold, self.classes) if self.classes else name != DefectKind.SEAM
        return self.when != "not inspecting" and listed and longer_mm >= self.least_mm


DEFAULT_RULES = (
    AlarmRule(name="Large hole", classes=("hole", "holes"), least_mm=4, action="stop", mark=True),
    AlarmRule(name="Long defect", least_mm=1000, mark=True),
    AlarmRule(name="Many defects", when="density"),
    AlarmRule(name="Not inspecting", when="not inspecting"),
)


@dataclass(frozen=True)
class MarkerPosition:
    serial: int  # counts up from 1
    travelled_m: float  # the odometer when the defect's start was under the cameras
    across_mm: float


class Alarms:
    """Each rule has at most one alarm, which stays until it is acknowledged.

    Only the keeper's thread calls it. Other threads may read `active`, `marks` and `sighting`, which are never
    changed in place.
    """

    def __init__(self, rules: Sequence[AlarmRule], clock: Callable[[], float] = time.monotonic) -> None:
        self._rules = tuple(rules)
        self._clock = clock
        self._latched: dict[int, Alarm] = {}  # here and below, rules go by their index
        self._lasting: dict[int, Alarm] = {}  # conditions that still hold, acknowledged or not
        self._times: Counter[int] = Counter()
        self._counted: dict[int, set[int]] = {}  # the rules that each growing defect has met
        self._recent: list[deque[float]] = [deque(maxlen=rule.count) for rule in rules]
        self._blind_since: float | None = None
        self._blind_at = 0.0  # the same moment, on the wall clock
        self._origin_m = self._roll_start_m = 0.0  # the odometer at line 0, and at the roll's first line
        self._roll_begun = False
        self.active: tuple[Alarm, ...] = ()
        self.marks: tuple[MarkerPosition, ...] = ()  # the newest MOST_MARKS
        self.sighting = (0.0, 0.0)  # a reading of the odometer, and when that cloth was under the cameras

    def see(self, progress: Progress, scale: Scale, travelled_m: float) -> None:
        """Take a band. `travelled_m` is the odometer at its end."""
        band, m_per_line = progress.band, scale.mm_per_line / 1000
        self._origin_m = travelled_m - band.end_line * m_per_line
        if not self._roll_begun:
            self._roll_begun, self._roll_start_m = True, travelled_m - band.lines * m_per_line
        if band.arrived and band.lines:  # the strip that held its first line ended, on average, half-way through it
            self.sighting = travelled_m - band.lines * m_per_line / 2, band.arrived

        def rules_met(defect: Defect) -> set[int] | None:
            met = self._apply(defect, defect.name, scale, self._counted.get(defect.number, set()))
            return met if defect.growing else None

        progress.update(self._counted, rules_met)

    def named(self, defect: Defect, name: str, scale: Scale) -> None:
        """Take the classifier's name for a defect that was seen under its plain name."""
        self._apply(defect, name, scale, self._met(defect, defect.name, scale))

    def update(self, state: LiveState) -> None:
        now = self._clock()
        if state.status != Status.NOT_INSPECTING:
            self._blind_since = None
            self._lasting.clear()
        else:
            if self._blind_since is None:
                self._blind_since, self._blind_at = now, time.time()
            for index, rule in enumerate(self._rules):
                if rule.when == "not inspecting" and now - self._blind_since >= rule.after_s:
                    if index not in self._lasting:
                        self._raise(index, state.reason)
                    self._lasting[index] = Alarm(rule.name, "lamp", state.reason, self._blind_at, acknowledged=True)
        self._publish()

    def new_roll(self) -> None:
        self._roll_begun = False
        self._counted.clear()
        for index, alarm in self._latched.items():
            if self._rules[index].when != "not inspecting":
                self._latched[index] = replace(alarm, message=alarm.message.removesuffix(EARLIER) + EARLIER)
        self._publish()
        for recent in self._recent:
            recent.clear()

    def acknowledge(self) -> None:
        """Release every alarm. One whose cause lasts keeps the lamp on until that ends."""
        if self._latched:
            log.info("Alarms acknowledged")
        self._latched.clear()
        self._times.clear()
        self._publish()

    def _met(self, defect: Defect, name: str, scale: Scale) -> set[int]:
        return {index for index, rule in enumerate(self._rules) if rule.matches(name, _longer_mm(defect, scale))}

    def _apply(self, defect: Defect, name: str, scale: Scale, before: set[int]) -> set[int]:
        """Apply the rules that the defect meets now and did not before. Returns all that it has met."""
        if defect.harmless:
            return before
        fresh = self._met(defect, name, scale) - before
        at_m = self._origin_m + defect.box.line * scale.mm_per_line / 1000
        place = f"at {max(at_m - self._roll_start_m, 0):.2f} m"
        for index in sorted(fresh):
            rule, recent = self._rules[index], self._recent[index]
            if rule.when == "defect":
                self._raise(index, f"{name} of {_longer_mm(defect, scale):.0f} mm {place}")
                continue
            recent.append(at_m)
            if len(recent) == rule.count and max(recent) - min(recent) <= rule.within_m:
                recent.clear()
                self._raise(index, f"{rule.count} defects within {rule.within_m:g} m, {place}")
        if any(self._rules[index].mark for index in fresh) and not any(self._rules[index].mark for index in before):
            across_mm = (defect.box.x + defect.box.width / 2) * scale.mm_per_px
            mark = MarkerPosition(self.marks[-1].serial + 1 if self.marks else 1, at_m, across_mm)
            self.marks = (*self.marks[1 - MOST_MARKS :], mark)
        return before | fresh

    def _raise(self, index: int, message: str) -> None:
        rule = self._rules[index]
        if rule.action != "log":
            self._times[index] += 1
            first = self._latched.get(index) or Alarm(rule.name, rule.action, message, time.time())
            self._latched[index] = replace(first, times=self._times[index])
            self._publish()
        log.info("Alarm %r (%s): %r", rule.name, rule.action, message)

    def _publish(self) -> None:
        lasting = {index: alarm for index, alarm in self._lasting.items() if self._rules[index].action != "log"}
        self.active = tuple(sorted((lasting | self._latched).values(), key=lambda alarm: URGENCY.index(alarm.action)))


def _longer_mm(defect: Defect, scale: Scale) -> float:
    return max(defect.box.width * scale.mm_per_px, defect.box.lines * scale.mm_per_line)
