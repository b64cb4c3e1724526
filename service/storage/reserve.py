"""Disk space held back for the database, as a file that is deleted when the disk is full."""

import os
from pathlib import Path

FILE = "reserve"


def keep_reserve(data: Path, size: int) -> None:
    with (data / FILE).open("ab") as file:
        file.truncate(size)
        if size:
            os.posix_fallocate(file.fileno(), 0, size)


def reserve_size(data: Path) -> int:
    try:
        return (data / FILE).stat().st_size
    except FileNotFoundError:
        return 0


def release_reserve(data: Path) -> bool:
    """Give the space back, and say whether there was any."""
    size = reserve_size(data)
    (data / FILE).unlink(missing_ok=True)
    return size > 0
