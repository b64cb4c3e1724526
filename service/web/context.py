"""What a route may ask for: the daemon's parts, a store, and the person who is asking."""

import base64
import queue
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from weftscan.service.access.lockout import TooManyFailures
from weftscan.service.access.logins import Logins, Person
from weftscan.service.ipc.control import KeeperLink
from weftscan.service.storage.store import Store
from weftscan.service.web.settings import WebSettings

RECHECK_S = 0.5


class Context:
    def __init__(self, settings: WebSettings, data: Path, link: KeeperLink) -> None:
        self.settings, self.data, self.link = settings, data, link
        self.logins = Logins(data)
        self.cookie = f"weftscan-{settings.port}"  # browsers share a host's cookies among its ports
        self._idle: queue.SimpleQueue[Store] = queue.SimpleQueue()

    @contextmanager
    def store(self) -> Iterator[Store]:
        """A store that no other thread is using."""
        try:
            store = self._idle.get_nowait()
        except queue.Empty:
            store = Store(self.data)
        try:
            yield store
        finally:
            self._idle.put(store)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Daemon = Annotated[Context, Depends(_context)]


def _store(daemon: Daemon) -> Iterator[Store]:
    with daemon.store() as store:
        yield store


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def visitor(request: Request, daemon: Daemon) -> Person | None:
    if not daemon.settings.needs_login:
        return Person("", "operator")
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return daemon.logins.by_token(request.cookies.get(daemon.cookie, ""))
    try:
        name, _, password = base64.b64decode(credentials).decode().partition(":")
    except ValueError:
        return None
    return daemon.logins.by_password(name, password, address_of(request))


def permitted(request: Request, person: Annotated[Person | None, Depends(visitor)]) -> Person:
    """Anybody who is logged in may read. Every other method is an operator's."""
    if person is None:
        # Asking for Basic would make a browser open its own dialog over the console's.
        challenge = "Basic" if request.url.path == "/metrics" else "Cookie"
        raise HTTPException(401, "log in first", {"WWW-Authenticate": f'{challenge} realm="weftscan"'})
    if request.method != "GET" and person.role != "operator":
        raise HTTPException(403, "a viewer cannot change anything")
    return person


async def while_permitted(request: Request, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Ends a long answer once the login that it began with has ended."""
    daemon, checked = await _context(request), time.monotonic()
    async for chunk in chunks:
        if time.monotonic() - checked >= RECHECK_S:
            try:
                if await run_in_threadpool(visitor, request, daemon) is None:
                    return
            except TooManyFailures:
                return
            checked = time.monotonic()
        yield chunk


Rolls = Annotated[Store, Depends(_store, scope="function")]
Asker = Annotated[Person, Depends(permitted)]
