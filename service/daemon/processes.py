"""Starting the daemon's children by exec, bringing them back, and making sure that none outlives the keeper."""

import contextlib
import ctypes
import logging
import os
import pkgutil
import platform
import signal
import subprocess
import sys
from dataclasses import dataclass

import psutil

from weftscan.service.ipc.shared_pixels import PIXELS_VARIABLE

KEEPER_VARIABLE = "WEFTSCAN_KEEPER"
LOW_PRIORITY = 15
FIRST_WORD_S = 300.0  # the first start ever compiles the kernels
MAX_BACK_OFF_S = 10.0
STEADY_S = 5.0  # a child that lived this long is restarted at once

_PR_SET_PDEATHSIG = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Role:
    name: str
    entry: str  # `module:function` within this package; it takes the child's arguments as text
    patience_s: float | None  # how long it may be silent once it has spoken; None if it is not expected to speak
    shares_pixels: bool = False
    niceness: int = 0


ACQUISITION = Role("acquisition", "acquire.main:main", 10.0, shares_pixels=True)
WORKER = Role("worker", "worker:work", FIRST_WORD_S, shares_pixels=True)  # acquisition notices a stuck one far sooner
BACKGROUND = Role("background", "background.main:main", 120.0, niceness=LOW_PRIORITY)
TEACHER = Role("teacher", "background.live_teach:main", None, niceness=LOW_PRIORITY)
ROLES = {role.name: role for role in (ACQUISITION, WORKER, BACKGROUND, TEACHER)}


def worker_name(pid: int) -> str:
    return f"{platform.node()}:{pid}"


def start_logging(role: str, chatty: bool = False) -> None:
    """One line an entry, on stderr. The journal adds the time itself, and reads the priority from the prefix."""
    for level, priority in ((logging.INFO, 6), (logging.WARNING, 4), (logging.ERROR, 3), (logging.CRITICAL, 2)):
        if "JOURNAL_STREAM" in os.environ:
            logging.addLevelName(level, f"<{priority}>")
    prefix = "%(levelname)s" if "JOURNAL_STREAM" in os.environ else "%(asctime)s %(levelname)s "
    logging.basicConfig(format=f"{prefix}{role}: %(message)s", level=logging.WARNING)
    logging.getLogger("weftscan").setLevel(logging.INFO if chatty else logging.WARNING)


def run_as(role: Role, *arguments: object) -> None:
    """Be this process from now on."""
    os.nice(role.niceness)
    start_logging(role.name)
    if keeper := os.environ.get(KEEPER_VARIABLE):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != int(keeper):
            sys.exit("the keeper has gone")
    pkgutil.resolve_name(f"{__package__}.{role.entry}")(*arguments)


@dataclass(eq=False)
class Child:
    role: Role
    arguments: list[str]
    pixels: int  # the descriptor of the shared memory
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0
    kill_at: float | None = None
    restart_at: float = 0.0
    back_off_s: float = 0.0
    cpu_heard_s: float = 0.0  # its processor time when it last spoke; kept only if it runs at low priority

    def start(self, now: float) -> None:
        shared = {PIXELS_VARIABLE: self.pixels} if self.role.shares_pixels else {}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "weftscan", "child", "--", self.role.name, *self.arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env={**os.environ, KEEPER_VARIABLE: str(os.getpid()), **{key: str(shared[key]) for key in shared}},
            pass_fds=list(shared.values()),
            process_group=0,  # Ctrl-C is for the keeper, which then drains the children in order
        )
        self.started, self.cpu_heard_s = now, 0.0
        self.kill_at = None if self.role.patience_s is None else now + FIRST_WORD_S

    def heard(self, now: float) -> None:
        if self.role.patience_s is not None:
            self.kill_at = now + self.role.patience_s
        if self.process and self.role.niceness:
            self.cpu_heard_s = _cpu_seconds(self.process.pid)

    def kill(self) -> None:
        if self.process:
            self.process.kill()

    def tend(self, now: float) -> subprocess.Popen[bytes] | None:
        """Start it if that is due, and kill it if it is stuck. Returns the process if it has just ended."""
        if self.process is None:
            if now >= self.restart_at:
                self.start(now)
            return None
        if self.process.poll() is None:
            if self.kill_at is not None and now > self.kill_at and not self._is_starved(self.process.pid):
                log.error("The %s process is stuck, and is being killed", self.role.name)
                self.kill_at = None
                self.kill()
            return None
        steady = now - self.started > STEADY_S
        self.back_off_s = 0.0 if steady else min(2 * self.back_off_s + 0.1, MAX_BACK_OFF_S)
        self.restart_at = now + self.back_off_s
        ended, self.process = self.process, None
        return ended

    def _is_starved(self, pid: int) -> bool:
        """Whether it is silent only because inspection leaves it no processor time. A restart would not cure that."""
        if not self.role.niceness or _cpu_seconds(pid) - self.cpu_heard_s > (self.role.patience_s or 0):
            return False
        with contextlib.suppress(psutil.Error):
            threads = psutil.Process(pid).threads()
            return any(psutil.Process(thread.id).status() == psutil.STATUS_RUNNING for thread in threads)
        return False


def _cpu_seconds(pid: int) -> float:
    with contextlib.suppress(psutil.Error):
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    return 0.0
