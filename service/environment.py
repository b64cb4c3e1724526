"""Settings of the process and its numerical libraries, and where data is kept by default."""

import ctypes
import os
import re
from pathlib import Path

import platformdirs

from weftscan import VERSION

CORES = len(os.sched_getaffinity(0))
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def default_data() -> Path:
    return Path(os.environ.get("WEFTSCAN_DATA") or platformdirs.user_state_path("weftscan"))


def share_kernel_cache() -> None:
    """Have every way of running weftscan use the same compiled kernels. Numba reads this once, on import."""
    cache = os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_dir("weftscan")
    os.environ.setdefault("NUMBA_CACHE_DIR", f"{cache}/numba-{VERSION}")


def prepare_environment() -> None:
    """For a process that is weftscan's own, before it imports NumPy."""
    share_kernel_cache()
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"
    _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Left alone, glibc hands each freed megabyte back to the kernel, and the next one takes 256 page faults."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def peak_memory_mb() -> int:
    """Not from getrusage, which starts at the peak of whichever program started this one."""
    return round(int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6)
