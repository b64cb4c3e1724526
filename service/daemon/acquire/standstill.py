"""What lets a restart go on with the roll: the last strips and the cloth's position, saved whenever it stands."""

import io
import logging
import math
import secrets
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weftscan.drivers.line import CameraSource, ClothPosition
from weftscan.drivers.source import Strip
from weftscan.files import write_atomically

FILE = "standstill.npz"
STANDING_S = 1.0  # longer than a camera keeps a part of a frame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Standstill:
    name: str  # by which the keeper knows where its record ended then
    line: int  # where the next tile begins
    strips: list[Strip]  # one for each camera
    position: ClothPosition


class Standstills:
    def __init__(self, cameras: CameraSource, data: Path) -> None:
        self._cameras, self._path = cameras, data / FILE
        self._writing = ThreadPoolExecutor(1, "standstill")
        self._line = self._changed_at = math.inf

    def resume(self) -> Standstill | None:
        """The saved one, if the cloth is shown to stand there still. The cameras then go on from it."""
        try:
            saved = self._load()
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
            log.warning("%s cannot be used: %s", self._path, error)
            return None
        return saved if self._cameras.resume(saved.strips, saved.position) else None

    def changed(self, now: float) -> None:
        """A strip has come, or another roll has begun."""
        self._changed_at = now

    def is_due(self, now: float) -> bool:
        """Ask it often: cloth that runs back makes no strips."""
        if (position := self._cameras.position()) and abs(position.line - self._line) > 1:
            self._line, self._changed_at = position.line, now
        return now - self._changed_at >= STANDING_S

    def save(self, line: int, strips: list[Strip]) -> str:
        """Begin to write it, and return its name. With no strips or no position there is none."""
        self._changed_at = math.inf
        if not (strips and (position := self._cameras.position())):
            return ""
        name = secrets.token_hex(8)
        self._writing.submit(self._write, Standstill(name, line, strips, position))
        return name

    def close(self) -> None:
        """Wait for the disk."""
        self._writing.shutdown()

    def _write(self, standstill: Standstill) -> None:
        content = io.BytesIO()
        np.savez(
            content,
            *(strip.pixels for strip in standstill.strips),
            name=standstill.name,
            lines=(standstill.line, standstill.strips[0].first_line),
            position=(standstill.position.line, *standstill.position.counts),
        )
        try:
            write_atomically(self._path, content.getvalue())
        except OSError as error:
            log.warning("%s cannot be written, so a restart now would leave a gap: %s", self._path, error.strerror)

    def _load(self) -> Standstill:
        widths = [camera.width_px for camera in self._cameras.calibration.cameras]
        with self._path.open("rb") as file, np.load(file) as saved:
            (line, first_line), (at_line, *counts) = saved["lines"].tolist(), saved["position"].tolist()
            strips = [Strip(number, first_line, saved[f"arr_{number}"]) for number in range(len(counts))]
            if [strip.pixels.shape[1] for strip in strips] != widths:
                raise ValueError("it is from other cameras")
            return Standstill(str(saved["name"]), line, strips, ClothPosition(at_line, tuple(counts)))
