"""The background process: the console, and the jobs that follow the storing of a defect or a roll."""

import contextlib
import threading
import time

from weftscan.service.daemon.background.jobs import Jobs
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.launch import inherited
from weftscan.service.ipc.control import KeeperLink, KeeperUnreachable
from weftscan.service.web.server import serve

IDLE_S = 0.25
REPORT_S = 2.0


def main(folder: str) -> None:
    config, endpoints = inherited(folder)
    keeper = KeeperLink(endpoints.control)
    threading.Thread(target=_do_jobs, args=(config, keeper), name="jobs", daemon=True).start()
    serve(config.web, config.data, keeper)


def _do_jobs(config: Settings, keeper: KeeperLink) -> None:
    """If this loop sticks or ends, the keeper hears nothing more and replaces the process."""
    jobs = Jobs(config.data, config.export, config.retention, config.recording) if config.is_line else Jobs(config.data)
    report_at = 0.0
    while True:
        if time.monotonic() >= report_at:
            report_at = time.monotonic() + REPORT_S
            with contextlib.suppress(KeeperUnreachable):
                keeper.tell(jobs.backlog())
        if not jobs.step():
            time.sleep(IDLE_S)
