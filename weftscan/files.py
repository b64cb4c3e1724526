"""Reading settings files, and writing files safely."""

import errno
import fcntl
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_BYTES = 16 << 20  # the calibration of the widest line takes 5 MB
STALE_S = 86_400


def read_small(path: Path) -> str:
    """The text of a settings file, with or without a byte order mark."""
    return small_text(read_start(path))


def read_start(path: Path) -> bytes:
    """All of a small file, and enough of any other for `small_text` to refuse it."""
    with path.open("rb") as file:
        return file.read(MOST_BYTES + 1)


def small_text(content: bytes) -> str:
    if len(content) > MOST_BYTES:
        raise ValueError(f"larger than {MOST_BYTES >> 20} MB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text") from None


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """A power cut leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _partial(path.parent, content, mode) as partial:
        partial.replace(path)


def write_new(path: Path, content: bytes) -> None:
    """Like `write_atomically`, but it makes no folder, and raises FileExistsError rather than replace a file."""
    if not path.exists():
        with _partial(path.parent, content, 0o666) as partial:
            try:
                os.link(partial, path)
                return
            except OSError:  # the name was taken meanwhile, or the share has no hard links
                if not path.exists():
                    partial.rename(path)
                    return
    raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)


def remove_stale_partials(folder: Path) -> None:
    """Those that a kill left behind. A young one may be another machine's, and still being written."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > STALE_S:
                path.unlink()


@contextmanager
def _partial(folder: Path, content: bytes, mode: int) -> Iterator[Path]:
    """A hidden file that is on the disk whole, to be given its name."""
    partial = folder / f".{uuid.uuid4().hex}.partial"
    try:
        partial.touch(mode)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield partial
    finally:
        partial.unlink(missing_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One thread of one process at a time, for reading a folder's files and writing them back."""
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
