"""The chores that follow the storing of a defect or a roll. They share the console's low-priority process."""

import contextlib
import threading
import time

from service.control import KeeperLink, KeeperUnreachable, Request
from service.daemon.config import Settings
from service.rolls.chores import Chores, backlog
from service.rolls.store import Store

IDLE_S = 0.25
REPORT_S = 2.0


def start_chores(config: Settings, keeper: KeeperLink) -> None:
    threading.Thread(target=_do_chores, args=(config, keeper), name="chores", daemon=True).start()


def _do_chores(config: Settings, keeper: KeeperLink) -> None:
    """If this loop sticks or ends, the keeper hears nothing more and replaces the process."""
    store = Store(config.data)
    chores = Chores(config.data, config.export, config.retention, config.recording)
    report_at = 0.0
    while True:
        if time.monotonic() >= report_at:
            report_at = time.monotonic() + REPORT_S
            with contextlib.suppress(KeeperUnreachable):
                keeper.tell(Request("office", counts=backlog(store)))
        if not chores.step():
            time.sleep(IDLE_S)
