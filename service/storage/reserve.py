"""Disk space held back as two files, which are given up when the disk is full.

The large one is for the database, and goes at once. The small one outlasts it and goes piece by piece, so that the
daemon can still start, and note the commands that it has answered.
"""

import errno
import os
import shutil
from pathlib import Path

from weftscan.files import write_atomically

FILE, SMALL_FILE = "reserve", "reserve-small"
SMALL_BYTES = 4 << 20
START_BYTES = 256 << 10  # for the sockets' folder, the settings in it, and SQLite's index of its log
NOTE_BYTES = 16 << 10
FULL_BYTES = 1 << 20


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _allocate(path: Path, size: int) -> None:
    if _size(path) != size and shutil.disk_usage(path.parent).free > 2 * size:
        with path.open("ab") as file:
            file.truncate(size)
            if size:
                os.posix_fallocate(file.fileno(), 0, size)


def _release_small(data: Path, size: int) -> bool:
    if held := _size(data / SMALL_FILE):
        os.truncate(data / SMALL_FILE, max(held - size, 0))
    return held > 0


def is_full(data: Path) -> bool:
    return shutil.disk_usage(data).free < FULL_BYTES


def keep_reserve(data: Path, size: int) -> None:
    """Hold back `size` bytes for the database, and the small reserve, as far as there is room to spare."""
    _allocate(data / SMALL_FILE, min(size, SMALL_BYTES))
    _allocate(data / FILE, size)


def reserve_size(data: Path) -> int:
    return _size(data / FILE)


def release_reserve(data: Path) -> bool:
    """Give the database's reserve back, and say whether there was any."""
    size = reserve_size(data)
    (data / FILE).unlink(missing_ok=True)
    return size > 0


def make_room_to_start(data: Path) -> bool:
    """Say whether any could be made."""
    return release_reserve(data) or _release_small(data, START_BYTES)


def write_despite_full_disk(path: Path, content: bytes) -> None:
    """`write_atomically`, for a small file directly in the data folder."""
    try:
        write_atomically(path, content)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not _release_small(
            path.parent, NOTE_BYTES + len(content)
        ):
            raise
        write_atomically(path, content)
