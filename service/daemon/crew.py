"""The keeper's children, and what they cost."""

import contextlib
import os
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import psutil

from service.daemon.processes import FIRST_WORD_S, Child, worker_name
from service.daemon.sockets import Endpoints

ACQUISITION_PATIENCE_S = 10.0
OFFICE_PATIENCE_S = 120.0  # it runs at low priority, so it may have to wait
SURVEY_S = 5.0  # reading a process's proportional set size takes the kernel a few milliseconds


@dataclass
class Usage:
    memory_bytes: Counter[str] = field(default_factory=Counter)  # proportional set size, by role
    descriptors: Counter[str] = field(default_factory=Counter)
    threads: Counter[str] = field(default_factory=Counter)


class Crew:
    def __init__(self, endpoints: Endpoints, workers: int, shared_mb: int, office: bool) -> None:
        # It has no name, takes no room until it is written, and ends with its last user.
        self._pixels = pixels = os.memfd_create("weftscan-pixels")
        os.ftruncate(pixels, shared_mb << 20)
        self._folder = endpoints.folder
        self.acquisition = Child("acquisition", ["acquire", self._folder], ACQUISITION_PATIENCE_S, pixels)
        self.office = Child("office", ["office", self._folder], OFFICE_PATIENCE_S) if office else None
        # Acquisition notices a stuck worker long before this patience runs out.
        self._workers = [
            Child("worker", ["worker", "--connect", endpoints.workers], FIRST_WORD_S, pixels) for _ in range(workers)
        ]
        self.teacher: Child | None = None
        self.usage = Usage()
        self.peak_memory_bytes = 0
        self._ended = threading.Event()
        threading.Thread(target=self._keep_surveying, name="usage", daemon=True).start()

    def tend(self, now: float) -> Iterator[tuple[Child, int, int]]:
        """Start whoever is missing. Yields each child that has ended, with its process id and exit code."""
        for child in self._children():
            if ended := child.tend(now):
                if child is self.teacher:
                    self.teacher = None
                yield child, ended.pid, ended.returncode

    def start_teacher(self, style: str, length_m: float) -> None:
        self.teacher = Child("teacher", ["lesson", "--", self._folder, style, str(length_m)])

    def workers_heard(self, able: tuple[str, ...], lost: tuple[str, ...], now: float) -> None:
        for child in self._workers:
            name = worker_name(child.process.pid) if child.process else None
            if name in able:
                child.heard(now)
            elif name in lost:
                child.kill_at = now

    def cpu_seconds(self) -> float:
        """Of the keeper and every child, living or dead."""
        total = 0.0
        for _, process in self._processes():
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        return total

    def survey(self) -> None:
        usage = Usage()
        for role, process in self._processes():
            with contextlib.suppress(psutil.Error):
                usage.memory_bytes[role] += process.memory_full_info().pss
                usage.descriptors[role] += process.num_fds()
                usage.threads[role] += process.num_threads()
        self.usage = usage
        self.peak_memory_bytes = max(self.peak_memory_bytes, usage.memory_bytes.total())

    def end(self) -> None:
        """Nothing that a child holds is worth waiting for: the cameras are closed, and the store is transactional."""
        self._ended.set()
        for child in self._children():
            child.kill()
        for child in self._children():
            if child.process:
                child.process.wait()
        os.close(self._pixels)

    def _children(self) -> list[Child]:
        return [child for child in (self.acquisition, *self._workers, self.office, self.teacher) if child]

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        yield "keeper", psutil.Process()
        for child in self._children():
            if process := child.process:
                with contextlib.suppress(psutil.Error):
                    yield child.role, psutil.Process(process.pid)

    def _keep_surveying(self) -> None:
        while not self._ended.wait(SURVEY_S):
            self.survey()
