"""Starting a daemon: its lock, its private folder, its children and then its keeper."""

import contextlib
import fcntl
import json
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from weftscan.errors import InputError, refusing
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.machine_files import note_settings
from weftscan.service.daemon.supervisor import Supervisor
from weftscan.service.ipc.control import LOCK_FILE, LiveState
from weftscan.service.ipc.sockets import Endpoints
from weftscan.service.storage.reserve import is_full, make_room_to_start
from weftscan.service.web.settings import WebSettings, check_web
lazy from weftscan.service.daemon.keeper.main import Keeper
lazy from weftscan.service.reports.schema import RunStats
lazy from weftscan.service.storage.store import Store

SETTINGS_FILE = "settings.json"


def launch(
    config: Settings, once: bool, serve: bool, on_tick: Callable[[LiveState, float | None], None] | None = None
) -> tuple[int | None, RunStats]:
    """Run until the source ends or a signal comes. `once`: the source is one roll, apart from the line's own."""
    with contextlib.suppress(OSError):  # a folder that is missing or not ours is told of below
        if is_full(config.data):
            make_room_to_start(config.data)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="weftscan-", dir=os.environ.get("RUNTIME_DIRECTORY"))
        )
        endpoints = Endpoints(folder)
        if serve:
            stack.enter_context(_alone(config.data, endpoints))
            check_web(config.web, config.data)
            _check_port(config.web)
            if config.file:
                note_settings(config.data, config.file)
        Path(folder, SETTINGS_FILE).write_text(json.dumps(config.model_dump(), default=str))
        supervisor = Supervisor(endpoints, config.workers.count, config.workers.buffer_mb, serve)
        stack.callback(supervisor.end)
        list(supervisor.tend(time.monotonic()))  # the children import their libraries while this process does

        return Keeper(config, endpoints, supervisor, stack.enter_context(Store(config.data)), once).run(on_tick)


def inherited(folder: str) -> tuple[Settings, Endpoints]:
    """For a child: the keeper's settings and sockets."""
    config = Settings.model_validate(json.loads(Path(folder, SETTINGS_FILE).read_bytes()))
    return config, Endpoints(folder)


def _check_port(web: WebSettings) -> None:
    """Say so now, in one line, if the console could not listen."""
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    with refusing(f"the console's port {web.port}"):
        socket.create_server((web.host, web.port), family=family).close()


@contextlib.contextmanager
def _alone(data: Path, endpoints: Endpoints) -> Iterator[None]:
    """Hold the data folder's lock, and write there where the keeper listens. The kernel frees it however we end."""
    with refusing(data):
        data.mkdir(parents=True, exist_ok=True)
        lock = os.open(data / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o640)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{data}: another weftscan daemon is using this folder") from None
        # Written over the old line, so that a full disk does not stop a restart.
        with contextlib.suppress(OSError):
            os.write(lock, os.fsencode(endpoints.control) + b"\n")
        yield
    finally:
        os.close(lock)
