"""Which roll and which style come next: the operator's and the PLC's commands, and what a restart goes on with.

A command that is repeated changes nothing. One that names a roll is refused if the line has moved on to another.
"""

import logging
import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from weftscan.drivers.source import Scale
from weftscan.errors import Conflict, InputError
from weftscan.service.daemon.keeper.open_roll import OpenRoll, Plan, order_of
from weftscan.service.daemon.keeper.saved import Saved
from weftscan.service.daemon.keeper.waiting_rolls import WaitingRolls, check_agrees
from weftscan.service.grading.rules import Rules
from weftscan.service.ipc.control import Order
from weftscan.service.ipc.messages import Cut, FromKeeper, Prepare
from weftscan.service.storage.orders import Orders
from weftscan.service.storage.store import Header, Store
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.files import style_to_bytes
from weftscan.service.styles.style import Style

FILE = "queued.json"
MAX_PENDING = 16
MAX_TEXT = 200
REPEAT_S = 2.0  # a start or an end that names no roll, this soon after the last, is that one again
SAME_SEAM_M = 1.0  # within which a person, the PLC and the detectors may all report one seam

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Remembered:
    format: Literal[1] = 1
    order: Order | None = None  # the first that waits for a seam
    later: tuple[Order, ...] = ()
    unstored: tuple[Order | None, ...] = ()  # starts, and ends as None, that were accepted but are not in the store
    newest_id: int = 0  # of the rolls that were in the store then
    style: str = ""  # in use
    teaching: str = ""


class RollQueue:
    """A plan is pending from when acquisition is told of it until its border comes back among the results."""

    def __init__(
        self,
        store: Store,
        tell: Callable[[FromKeeper], None],
        odometer_m: Callable[[], float],
        remembers: bool = True,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._styles, self._orders = Styles(store.data), Orders(store)
        self._saved = Saved(store.data / FILE if remembers else None, Remembered())
        self._tell, self._odometer_m, self._clock = tell, odometer_m, clock
        self._started_at = self._ended_at = self._seam_m = -math.inf
        self._ended_id: int | None = None
        self._newest_tried = ("", 0)
        self.blind = True  # the cameras are not being read
        self.scale: Scale | None = None
        self.pending: deque[Plan] = deque()
        self.latest = Plan(None)  # in force once all that are pending have taken effect
        self.waiting = WaitingRolls(filter(None, (self._saved.value.order, *self._saved.value.later)))
        self.unfinished_lesson = self._saved.value.teaching  # the style that was being taught when the daemon stopped

    def recall(self, configured_style: str, last: Header | None, recent: Sequence[Header] = ()) -> Plan:
        """The plan to start with. `last` is the roll that was left open, or else the newest that is stored.

        `recent` are the newest that are stored, oldest first.
        """
        saved = self._saved.value
        if configured_style and not self._styles.newest(configured_style):
            self._styles.load(configured_style)  # which says that there is none; a damaged one does not stop the start
        names = [configured_style] if configured_style else [saved.style or saved.teaching, last.style if last else ""]
        style = next(filter(None, map(self._recalled, names)), None)
        first, unstored = Plan(style), list(saved.unstored)
        if last and last.state != "ended":
            first = Plan(self._recalled(last.style, last.style_version), order_of(last), last.id)
            if first.order and first.order not in unstored and last.id > saved.newest_id:
                unstored.clear()  # the disk took this roll but not the file, which is therefore out of date
        stored_since = [order_of(header) for header in recent if header.id > saved.newest_id]
        for order in (*stored_since, *filter(None, [first.order])):
            if order in unstored:
                del unstored[: unstored.index(order) + 1]
        if first.order is None and style and _version(style) != _version(first.style):
            unstored.insert(0, None)
        for order in unstored:
            self.pending.append(self._recalled_plan(order) if order else Plan(style))
        self.latest = self.pending[-1] if self.pending else first
        return first

    def remember(self, roll: OpenRoll, resumed: Plan | None, teaching: str, at_once: bool) -> None:
        plans = (roll.plan if roll.begun else resumed, *self.pending)
        unstored = (*roll.ended_unstored, *(plan.order for plan in plans if plan and plan.roll_id is None))
        remembered = Remembered(
            order=self.waiting.first,
            later=self.waiting.orders[1:],
            unstored=unstored,
            newest_id=roll.writes.newest_id if unstored else 0,
            style=self.latest.style.name if self.latest.style else "",
            teaching=teaching,
        )
        self._saved.save(remembered, at_once)

    def start(self, order: Order, running: str | None = None) -> None:
        order, now = _checked(order), self.latest.order
        if now and order.number == now.number:
            check_agrees(order, now, "running")
        elif now and not order.number and self._clock() - self._started_at < REPEAT_S:
            return
        elif now and running not in (None, now.number):
            raise Conflict(f"roll {now.number} is running now")
        else:
            self._start(self._completed(self.waiting.completed(order)))

    def end(self, roll_id: int | None = None) -> None:
        """Cloth that follows is still inspected, and kept as a roll that nobody started."""
        now = self.latest.order
        repeated = self._clock() - self._ended_at < REPEAT_S if roll_id is None else roll_id == self._ended_id
        if repeated and not now:
            return
        if roll_id not in (None, self.latest.roll_id):
            raise Conflict("that roll has ended already" + (f", and roll {now.number} is running now" if now else ""))
        self._ended_at, self._ended_id = self._clock(), self.latest.roll_id
        self.split()

    def split(self) -> None:
        """Go on with no roll started, and with the newest version of the style."""
        self.cut(Plan(self._newer_style() or self.latest.style))

    def renew_style(self) -> None:
        """For a roll that nobody started, and that has had no cloth yet."""
        if style := self._newer_style():
            self.cut(Plan(style))

    def put(self, order: Order, last: bool = False) -> None:
        order, now, first = _checked(order), self.latest.order, self.waiting.first
        if now and order.number == now.number:
            check_agrees(order, now, "running")
            return
        order = order if last and self.waiting.has(order.number) else self._completed(order)
        style = self._style_for(order)
        self._rules_for(order)  # so that a faulty file is refused now, and not at the seam
        self.waiting.add(order, last)
        if self.waiting.first != first:
            self._seam_m = -math.inf
            self._tell(Prepare(_packed(style)))

    def seam(self, number: str | None = None, line: int | None = None) -> bool:
        """Start the first waiting roll, and say whether there was one to start. `line` is where, if not the newest."""
        order, now = self.waiting.first, self.latest.order
        if now and (self._odometer_m() - self._seam_m < SAME_SEAM_M if number is None else number == now.number):
            return False
        if order and number not in (None, order.number):
            raise Conflict(f"the next roll is {order.number or 'one with no number'} now")
        if order:
            self._start(order, line)
        elif number:
            raise Conflict(f"roll {number} is not queued")
        return order is not None

    def load(self, name: str) -> Style:
        style = self._styles.load(name)
        return style.at_scale(self.scale) if self.scale else style

    def cut(self, plan: Plan, line: int | None = None) -> None:
        if len(self.pending) >= MAX_PENDING:
            raise InputError("earlier commands have not taken effect yet")
        self.pending.append(plan)
        self.latest = plan
        self.send(plan, line)

    def send(self, plan: Plan, line: int | None = None) -> None:
        self._tell(Cut(_packed(plan.style) if plan.style else b"", line))

    def _start(self, order: Order, line: int | None = None) -> None:
        style = self._style_for(order)
        named = replace(order, number=order.number or time.strftime("%Y%m%d-%H%M%S"), style=style.name)
        self.cut(Plan(style, named, late=self.blind, rules=self._rules_for(order)), line)
        self.waiting.remove(order.number)
        self._started_at, self._seam_m = self._clock(), self._odometer_m()

    def _completed(self, order: Order) -> Order:
        """A database that cannot be read is a fault of its own, and stops no roll from starting."""
        with suppress(sqlite3.Error):
            return self._orders.completed(order)
        return order

    def _rules_for(self, order: Order) -> Rules | None:
        with suppress(sqlite3.Error):
            return self._orders.rules_for(order)
        return None

    def _recalled_plan(self, order: Order) -> Plan:
        plan = Plan(self._recalled(order.style), order, late=True)
        try:
            return replace(plan, rules=self._rules_for(order))
        except InputError as error:
            log.error("Roll %s is graded by the line's own rules: %s", order.number, error)
            return plan

    def _style_for(self, order: Order) -> Style:
        name = order.style or (self.latest.style.name if self.latest.style else "")
        if not name:
            raise InputError("a roll needs a style: name one, or teach one first")
        return self.load(name)

    def _newer_style(self) -> Style | None:
        """A version that cannot be used is tried once, and the line goes on with the one that it has."""
        if (style := self.latest.style) is None:
            return None
        newest = style.name, self._styles.newest(style.name)
        if newest[1] <= style.version or newest == self._newest_tried:
            return None
        try:
            loaded = self.load(style.name)
        except InputError as error:
            log.error("%s", error)
            loaded = style
        if loaded.version != newest[1]:
            self._newest_tried = newest
        return loaded if loaded.version > style.version else None

    def _recalled(self, name: str, version: int | None = None) -> Style | None:
        try:
            return self._styles.load(name, version) if name else None
        except InputError as error:
            log.error("%s", error)
            return None


def _version(style: Style | None) -> tuple[str, int] | None:
    return (style.name, style.version) if style else None


def _checked(order: Order) -> Order:
    for text in (order.number, order.lot, *order.origin().values()):
        if len(text) > MAX_TEXT or any("\ud800" <= character <= "\udfff" for character in text):
            raise InputError(f"a roll's number and details must be text of at most {MAX_TEXT} characters")
    return replace(order, number=order.number.strip())


def _packed(style: Style) -> bytes:
    """Its sample of cloth is most of its size, and a worker needs just one piece to warm up on."""
    return style_to_bytes(replace(style, sample=style.sample[:1]))
