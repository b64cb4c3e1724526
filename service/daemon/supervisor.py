"""The keeper's children, and what they cost."""

import contextlib
import os
import threading
from collections.abc import Iterator

import psutil

from weftscan.service.daemon.processes import ACQUISITION, BACKGROUND, TEACHER, WORKER, Child, worker_name
from weftscan.service.ipc.shared_pixels import create_memory
from weftscan.service.ipc.sockets import Endpoints
from weftscan.service.outputs.metrics import Usage

MEASURE_S = 5.0  # reading a process's proportional set size takes the kernel a few milliseconds


class Supervisor:
    def __init__(self, endpoints: Endpoints, workers: int, shared_mb: int, serve: bool) -> None:
        self._pixels = pixels = create_memory(shared_mb << 20)
        self._folder = endpoints.folder
        self.acquisition = Child(ACQUISITION, [self._folder], pixels)
        self.background = Child(BACKGROUND, [self._folder], pixels) if serve else None
        self._workers = [Child(WORKER, [endpoints.workers], pixels) for _ in range(workers)]
        self.teacher: Child | None = None
        self.usage = Usage()
        self.peak_memory_bytes = 0
        self._ended = threading.Event()
        threading.Thread(target=self._keep_measuring, name="usage", daemon=True).start()

    def tend(self, now: float) -> Iterator[tuple[Child, int, int]]:
        """Start whoever is missing. Yields each child that has ended, with its process id and exit code."""
        for child in self._children():
            if ended := child.tend(now):
                if child is self.teacher:
                    self.teacher = None
                yield child, ended.pid, ended.returncode

    def start_teacher(self, style: str, length_m: float) -> None:
        self.teacher = Child(TEACHER, [self._folder, style, str(length_m)], self._pixels)

    def end_teacher(self) -> None:
        if self.teacher and self.teacher.process:
            self.teacher.kill()
        else:
            self.teacher = None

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

    def measure_usage(self) -> None:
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
        return [child for child in (self.acquisition, *self._workers, self.background, self.teacher) if child]

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        yield "keeper", psutil.Process()
        for child in self._children():
            if process := child.process:
                with contextlib.suppress(psutil.Error):
                    yield child.role.name, psutil.Process(process.pid)

    def _keep_measuring(self) -> None:
        while not self._ended.wait(MEASURE_S):
            self.measure_usage()
