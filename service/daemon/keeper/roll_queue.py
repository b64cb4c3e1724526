"""Which roll and which style come next: the operator's and the PLC's commands, and what a restart goes on with."""

import contextlib
import json
import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.files import write_atomically
from weftscan.service.daemon.keeper.open_roll import Plan
from weftscan.service.grading.roll import LINE, unnumbered
from weftscan.service.ipc.control import Order
from weftscan.service.ipc.messages import Cut, FromKeeper, Prepare
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.files import style_to_bytes
from weftscan.service.styles.style import Style

MAX_PENDING = 16
MAX_TEXT = 200
QUEUE_FORMAT = 1

log = logging.getLogger(__name__)


class RollQueue:
    """A plan is pending from when acquisition is told of it until its border comes back among the results."""

    def __init__(self, data: Path, tell: Callable[[FromKeeper], None]) -> None:
        self._styles = Styles(data)
        self._queue_file = data / "queued.json"
        self._tell = tell
        self.blind = True  # the cameras are not being read
        self.scale: Scale | None = None
        self.pending: deque[Plan] = deque()
        self.latest = Plan(None)
        self.queued: Order | None = None

    def recall(self, store: Store, style: str) -> Plan:
        """The plan to start with: the roll that was left open, if there is one."""
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            self.queued = Order(**json.loads(self._queue_file.read_bytes())["order"])
        plan = Plan(self._styles.load(style) if style else None)
        if (roll_id := store.unfinished(LINE)) is not None:
            header = store.header(roll_id)
            order = Order(header.number, header.style, header.lot) if header.number != unnumbered(roll_id) else None
            resumed = Plan(self._recalled(header.style, header.style_version), order, roll_id)
            if (
                order is None
                and plan.style
                and (plan.style.name, plan.style.version) != (header.style, header.style_version)
            ):
                self.pending.append(plan)
                self.latest = plan
            else:
                self.latest = resumed
            return resumed
        if not style and (last := store.search(limit=1)):
            plan = Plan(self._recalled(last[0].style, None))
        self.latest = plan
        return plan

    def start(self, order: Order) -> None:
        style = self._style_for(order)
        number = order.number.strip() or time.strftime("%Y%m%d-%H%M%S")
        self.cut(Plan(style, replace(order, number=number, style=style.name), late=self.blind))

    def end(self) -> None:
        """Cloth that follows is still inspected, and kept as a roll that nobody started."""
        self.cut(Plan(self.latest.style))

    def put(self, order: Order | None) -> None:
        if order:
            self.prepare(self._style_for(order))
        self.queued = order
        content = {"format": QUEUE_FORMAT, "order": order and asdict(order)}
        with contextlib.suppress(OSError):  # on a full disk it is only forgotten by a restart
            write_atomically(self._queue_file, json.dumps(content).encode())

    def seam(self) -> None:
        if order := self.queued:
            self.start(order)
            self.put(None)

    def prepare(self, style: Style) -> None:
        self._tell(Prepare(_packed(style)))

    def load(self, name: str) -> Style:
        style = self._styles.load(name)
        if self.scale:
            style.check_scale(self.scale)
        return style

    def cut(self, plan: Plan) -> None:
        if len(self.pending) >= MAX_PENDING:
            raise InputError("earlier commands have not taken effect yet")
        self.pending.append(plan)
        self.latest = plan
        self.send(plan)

    def send(self, plan: Plan) -> None:
        self._tell(Cut(_packed(plan.style) if plan.style else b""))

    def _style_for(self, order: Order) -> Style:
        for text in (order.number, order.lot):
            if len(text) > MAX_TEXT or any("\ud800" <= character <= "\udfff" for character in text):
                raise InputError(f"a roll's number and lot must be text of at most {MAX_TEXT} characters")
        name = order.style or (self.latest.style.name if self.latest.style else "")
        if not name:
            raise InputError("a roll needs a style: name one, or teach one first")
        return self.load(name)

    def _recalled(self, name: str, version: int | None) -> Style | None:
        try:
            return self._styles.load(name, version) if name else None
        except InputError as error:
            log.error("%s", error)
            return None


def _packed(style: Style) -> bytes:
    """Its sample of cloth is most of its size, and a worker needs just one piece to warm up on."""
    return style_to_bytes(replace(style, sample=style.sample[:1]))
