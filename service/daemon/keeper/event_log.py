"""What the keeper remembers for those who ask: the last events and the last metres of cloth."""

import itertools
import logging
from collections import deque

import numpy as np
from numpy.typing import NDArray

from weftscan.service.ipc.control import Event

EVENTS = 1000
VIEW_BANDS = 48  # 1.7 m of cloth on the default line

log = logging.getLogger(__name__)


class EventLog:
    def __init__(self) -> None:
        self._serial = 0
        self._events: deque[Event] = deque(maxlen=EVENTS)
        self._overviews: deque[NDArray[np.uint8]] = deque(maxlen=VIEW_BANDS)

    def announce(self, kind: str, roll_id: int | None = None, number: int | None = None, text: str = "") -> None:
        self._serial += 1
        self._events.append(Event(self._serial, kind, roll_id, number, text))
        if kind not in ("defect", "absorbed", "gap"):
            log.info("%s: %r", kind.capitalize(), text or roll_id)

    def since(self, serial: int) -> tuple[Event, ...]:
        skipped = min(max(serial - (self._serial - len(self._events)), 0), len(self._events))
        return tuple(itertools.islice(self._events, skipped, None))

    def show(self, overview: NDArray[np.uint8]) -> None:
        if self._overviews and overview.shape[1] != self._overviews[-1].shape[1]:
            self._overviews.clear()
        self._overviews.append(overview)

    def view(self) -> NDArray[np.uint8]:
        return np.concatenate(self._overviews) if self._overviews else np.zeros((0, 0), np.uint8)
