"""The chores that follow the storing of a defect or a roll. They share the console's low-priority process."""

import contextlib
import logging
import threading
import time
from pathlib import Path

from service.control import KeeperLink, KeeperUnreachable, Request
from service.rolls.chores import Chores
from service.rolls.housekeeping import Housekeeping

IDLE_S = 0.25
REPORT_S = 2.0
AFTER_FAILURE_S = 5.0

log = logging.getLogger(__name__)


def start_chores(data: Path, housekeeping: Housekeeping, keeper: KeeperLink) -> None:
    threading.Thread(target=_do_chores, args=(data, housekeeping, keeper), name="chores", daemon=True).start()


def _do_chores(data: Path, housekeeping: Housekeeping, keeper: KeeperLink) -> None:
    """If this loop sticks or ends, the keeper hears nothing more and replaces the process."""
    chores = Chores(data, housekeeping)
    report_at = 0.0
    backlog: dict[str, int] = {}
    while True:
        report = time.monotonic() >= report_at
        try:
            backlog = chores.backlog() if report else backlog
            pause = 0.0 if chores.step() else IDLE_S
        except Exception:
            log.exception("A chore failed, and will be tried again")
            pause = AFTER_FAILURE_S
        if report:
            report_at = time.monotonic() + REPORT_S
            with contextlib.suppress(KeeperUnreachable):
                keeper.tell(Request("office", counts=backlog))
        time.sleep(pause)
