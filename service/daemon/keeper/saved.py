"""A small file in which the keeper keeps what must outlast a restart."""

import logging
import time
from pathlib import Path
from typing import TypeVar

import msgspec

from weftscan.service.storage.reserve import write_despite_full_disk

PAUSE_S = 1.0

Value = TypeVar("Value")

log = logging.getLogger(__name__)


class Saved[Value]:
    """Holds one dataclass as JSON. With no path it holds nothing, as in a replay."""

    def __init__(self, path: Path | None, empty: Value) -> None:
        self._path = path
        self._write_at = 0.0
        self._failing = False
        self.value = empty
        try:
            if path:
                self.value = msgspec.json.decode(path.read_bytes(), type=type(empty))
        except FileNotFoundError:
            pass
        except (OSError, ValueError, msgspec.DecodeError) as error:
            log.error("%s cannot be read, and is begun afresh: %s", path, error)

    def save(self, value: Value, at_once: bool) -> None:
        """Call it again and again. Unless `at_once`, it writes once a second at most, and so retries a full disk."""
        now = time.monotonic()
        if not self._path or value == self.value or (now < self._write_at and not at_once):
            return
        self._write_at = now + PAUSE_S
        try:
            write_despite_full_disk(self._path, msgspec.json.encode(value))
            self.value, self._failing = value, False
        except OSError as error:
            if not self._failing:
                log.error("%s cannot be written, and will be tried again: %s", self._path, error.strerror)
            self._failing = True
