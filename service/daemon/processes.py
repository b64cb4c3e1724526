"""Starting the daemon's children by exec, bringing them back, and making sure that none outlives the keeper."""

import ctypes
import logging
import os
import platform
import signal
import subprocess
import sys
from dataclasses import dataclass

KEEPER_VARIABLE = "WEFTSCAN_KEEPER"
PIXELS_VARIABLE = "WEFTSCAN_PIXELS"
FIRST_WORD_S = 300.0  # the first start ever compiles the kernels
MAX_BACK_OFF_S = 10.0
STEADY_S = 5.0  # a child that lived this long is restarted at once

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

log = logging.getLogger(__name__)


def worker_name(pid: int) -> str:
    return f"{platform.node()}:{pid}"


def start_logging(role: str, chatty: bool = False) -> None:
    """One line an entry, on stderr. The journal adds the time itself, and reads the priority from the prefix."""
    for level, priority in ((logging.INFO, 6), (logging.WARNING, 4), (logging.ERROR, 3), (logging.CRITICAL, 2)):
        if "JOURNAL_STREAM" in os.environ:
            logging.addLevelName(level, f"<{priority}>")
    prefix = "%(levelname)s" if "JOURNAL_STREAM" in os.environ else "%(asctime)s %(levelname)s "
    logging.basicConfig(format=f"{prefix}{role}: %(message)s", level=logging.WARNING)
    logging.getLogger("service").setLevel(logging.INFO if chatty else logging.WARNING)


def settle_in(role: str) -> None:
    """What every child does first."""
    start_logging(role)
    if keeper := os.environ.get(KEEPER_VARIABLE):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != int(keeper):
            sys.exit("the keeper has gone")
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Left alone, glibc hands each freed megabyte back to the kernel, and the next one takes 256 page faults."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


@dataclass(eq=False)
class Child:
    role: str
    arguments: list[str]
    patience_s: float | None = None  # how long it may be silent once it has spoken; None if it is not expected to
    pixels: int | None = None  # the descriptor of the shared memory
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0
    kill_at: float | None = None
    restart_at: float = 0.0
    back_off_s: float = 0.0

    def start(self, now: float) -> None:
        shared = {} if self.pixels is None else {PIXELS_VARIABLE: self.pixels}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "service", *self.arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env={**os.environ, KEEPER_VARIABLE: str(os.getpid()), **{key: str(shared[key]) for key in shared}},
            pass_fds=list(shared.values()),
            process_group=0,  # Ctrl-C is for the keeper, which then drains the children in order
        )
        self.started = now
        self.kill_at = None if self.patience_s is None else now + FIRST_WORD_S

    def heard(self, now: float) -> None:
        if self.patience_s is not None:
            self.kill_at = now + self.patience_s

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
            if self.kill_at is not None and now > self.kill_at:
                log.error("The %s process is stuck, and is being killed", self.role)
                self.kill_at = None
                self.kill()
            return None
        steady = now - self.started > STEADY_S
        self.back_off_s = 0.0 if steady else min(2 * self.back_off_s + 0.1, MAX_BACK_OFF_S)
        self.restart_at = now + self.back_off_s
        ended, self.process = self.process, None
        return ended
