import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from benchmarks.rig import until
from weftscan.service.daemon.processes import BACKGROUND, Child


@pytest.mark.parametrize(
    ("program", "patience_s", "killed"),
    [
        ("while True: pass", 600.0, False),
        ("while True: pass", 0.01, True),
        ("import time; time.sleep(600)", 600.0, True),
    ],
    ids=["short of processor time", "in an endless loop", "waiting for ever"],
)
def test_a_silent_child_of_low_priority_is_killed_unless_it_is_only_starved(program, patience_s, killed):
    with subprocess.Popen([sys.executable, "-c", f"print(flush=True)\n{program}"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            watched = psutil.Process(process.pid)
            until(lambda: watched.status() == psutil.STATUS_SLEEPING or sum(watched.cpu_times()[:2]) > 0.1)
            child = Child(replace(BACKGROUND, patience_s=patience_s), [], 0, process, kill_at=1.0)
            child.tend(2.0)
            assert (child.kill_at is None) == killed
        finally:
            process.kill()
