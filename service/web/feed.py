"""One question to the keeper serves every open console. A console that stalls holds up only itself."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from weftscan.service.ipc.control import Event, KeeperLink, LiveState

Value = TypeVar("Value")

PERIOD_S = 0.2
MOST_EVENTS = 1000


class Shared[Value]:
    """The result of a blocking call, made again only when the last is a period old."""

    def __init__(self, fetch: Callable[[], Value]) -> None:
        self._fetch = fetch
        self._call: asyncio.Future[Value] | None = None
        self._called_at = 0.0

    def get(self) -> Awaitable[Value]:
        if self._call is None or (self._call.done() and time.monotonic() - self._called_at >= PERIOD_S):
            self._call, self._called_at = asyncio.ensure_future(asyncio.to_thread(self._fetch)), time.monotonic()
        return asyncio.shield(self._call)  # one reader that leaves must not cancel it for the others


class Feed:
    def __init__(self, link: KeeperLink) -> None:
        self._link = link
        self._events: deque[Event] = deque(maxlen=MOST_EVENTS)

    def poll(self) -> tuple[LiveState, tuple[Event, ...]]:
        """The state, and the latest events."""
        live = self._link.live(self._events[-1].serial if self._events else 0)
        self._events.extend(live.events)
        return live.state, tuple(self._events)
