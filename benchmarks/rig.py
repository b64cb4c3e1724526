"""A real daemon on loopback, watched from outside. The soak, the kill trial and the daemon's tests share it."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from weftscan.service.ipc.control import KeeperLink, KeeperUnreachable

WEFTSCAN = [sys.executable, "-m", "weftscan"]


def weftscan(*arguments):
    return subprocess.run([*WEFTSCAN, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare(folder, length_m, defects, settings=()):
    """Record a simulated roll in `folder/roll`, and teach the style "twill" on another into `folder/data`."""
    options = [word for setting in settings for word in ("--set", setting)]
    weftscan("simulate", folder / "roll", "--length-m", length_m, "--defects", defects, "--seed", 2, *options)
    weftscan("teach", "twill", "&".join(["sim:twill?length_m=4&seed=1", *settings]), "--data", folder / "data")
    return folder / "roll", folder / "data"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, timeout_s=120):
    """Wait for `condition` to give something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        with contextlib.suppress(KeeperUnreachable):
            if outcome := condition():
                return outcome
        time.sleep(0.05)
    raise TimeoutError(f"still waiting after {timeout_s} s")


def is_gone(process):
    """A killed process shows as a zombie while its other threads still hold its sockets."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


class Running:
    """Any `weftscan` command that serves the data folder `data`."""

    def __init__(self, data, *arguments, env=None):
        self.data = data
        self._command = [*WEFTSCAN, *map(str, arguments), "--data", str(data)]
        self._env = {**os.environ, **(env or {})}
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            try:
                self.stop()
            finally:
                self.process.kill()

    def start(self):
        self.process = subprocess.Popen(self._command, env=self._env, stdout=subprocess.PIPE, text=True)

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode

    @property
    def link(self):
        if self.process.poll() is not None:
            raise ChildProcessError(f"the daemon ended with code {self.process.returncode}")
        return KeeperLink.of(self.data)

    def wait_for(self, condition):
        """Wait until the state meets `condition`, and return that state."""
        return until(lambda: state if condition(state := self.link.live().state) else None)

    def run_on(self, metres):
        goal = self.wait_for(lambda state: state.ready).travelled_m + metres
        return self.wait_for(lambda state: state.travelled_m >= goal)

    def children(self, command=None):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if command is None or command in child.cmdline():
                    found.append(child)
        return found

    def memory_mb(self):
        processes = [psutil.Process(self.process.pid), *self.children()]
        return sum(process.memory_full_info().pss for process in processes) / 1e6

    def metric(self, name, *labels):
        """The sum of the samples of `weftscan_<name>` that carry all these label values."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.link.metrics())
            for sample in family.samples
            if sample.name == f"weftscan_{name}" and set(labels) <= set(sample.labels.values())
        )


class Daemon(Running):
    """`weftscan run` on a looping recording. `more` is TOML that follows the [line] section."""

    def __init__(self, data, source, speed=80, style="twill", more="", env=None):
        self.port = free_port()
        self.config = Path(data).parent / "weftscan.toml"
        self.config.write_text(
            f'style = "{style}"\n[web]\nport = {self.port}\n'
            f'[line]\nrecording = "{source}"\nspeed_m_per_min = {speed!r}\n{more}\n'
        )
        super().__init__(data, "run", "--config", self.config, env=env)
