"""Records raw strips beside the inspection. A slow or full disk costs the recording and nothing else."""

import logging
import queue
import shutil
import threading
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from weftscan.drivers.recording import RecordingWriter, recorded_bytes
from weftscan.drivers.source import Calibration, Loss, LossCause, Strip
from weftscan.drivers.spans import end_line, from_line
from weftscan.errors import InputError

log = logging.getLogger(__name__)

WAITING_STRIPS = 32  # for each camera: most of a second at 80 m/min
KEPT_STRIPS = 8  # for each camera; a roll can start at a line that the leading camera has already passed
SPACE_CHECK_BYTES = 64 << 20
CLOSING_S = 10.0


class RecordingSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    folder: Path | None = Field(
        default=None,
        examples=["/srv/weftscan/recordings"],
        description="Where raw strips are recorded, 88 MB a metre. Unset is off.",
    )
    compress: bool = Field(
        default=False, description="Record them 5 times smaller, and not exactly. It takes some of a core."
    )
    budget_gb: float = Field(default=100, gt=0, description="Recording pauses while the folder holds this much.")
    least_free_gb: float = Field(default=5, ge=0, description="It also pauses while the disk has less than this free.")


@dataclass(frozen=True)
class _Start:
    name: str
    line: int


@dataclass(frozen=True)
class _End:
    whole: bool


class Recorder:
    """`start` and `add` never wait: a thread of its own does the writing, and what it cannot take is left out."""

    def __init__(self, settings: RecordingSettings, calibration: Calibration) -> None:
        assert settings.folder is not None
        self._folder, self._settings, self._calibration = settings.folder, settings, calibration
        cameras = len(calibration.cameras)
        self._room = WAITING_STRIPS * cameras
        self._waiting: queue.SimpleQueue[Strip | Loss | _Start | _End | None] = queue.SimpleQueue()
        self._recent: deque[Strip | Loss] = deque(maxlen=KEPT_STRIPS * cameras)
        self._first_line: int | None = None
        self._left_out: set[int] = set()  # the cameras whose newest strip the disk could not take
        self._slow = self._stopped = ""
        self._writer: RecordingWriter | None = None
        self._ends: list[int] = []
        self._sizes: dict[tuple[Path, int], int] = {}  # of finished recordings, which change only when compressed
        self._used = self._unchecked = 0
        self.written_bytes = self.skipped_bytes = 0
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def start(self, name: str, line: int) -> None:
        """End the open recording, and begin the sub-folder `name` at the line where a roll starts."""
        self._ask_to_end(whole=True)
        self._first_line, self._slow = line, ""
        self._waiting.put(_Start(name, line))
        for event in self._recent:
            self._offer(event)

    def add(self, event: Strip | Loss) -> None:
        self._recent.append(event)
        self._offer(event)

    def warnings(self) -> list[str]:
        return [f"recording: {trouble}" for trouble in (self._stopped, self._slow) if trouble]

    def close(self, whole: bool = True) -> None:
        """`whole`: whether the open roll has reached its end."""
        self._ask_to_end(whole)
        self._waiting.put(None)
        self._thread.join(CLOSING_S)

    def _ask_to_end(self, whole: bool) -> None:
        # Strips that are left out become a gap only when a later one is written, which the last ones never get.
        self._waiting.put(_End(whole and not self._left_out))
        self._left_out.clear()

    def _offer(self, event: Strip | Loss) -> None:
        if self._first_line is None or (part := from_line(event, self._first_line)) is None:
            return
        if self._waiting.qsize() < self._room:
            self._waiting.put(part)
            self._left_out.discard(part.camera)
        else:
            self._left_out.add(part.camera)
            what = "the disk or the compression" if self._settings.compress else "the disk"
            self._slow = f"{what} is too slow, so parts of this roll are left out"
            self.skipped_bytes += _bytes(part)

    def _run(self) -> None:
        while (item := self._waiting.get()) is not None:
            try:
                if isinstance(item, _Start):
                    self._begin(item)
                elif isinstance(item, _End):
                    self._end(item.whole)
                elif self._writer:
                    self._write(self._writer, item)
                else:
                    self.skipped_bytes += _bytes(item)
            except (OSError, InputError) as error:
                self._stopped = f"stopped until the next roll: {error}"
                log.warning("recording %s", self._stopped)
                self._end(whole=False)

    def _begin(self, start: _Start) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        known = ((path, _last_change(path)) for path in self._folder.iterdir())
        self._sizes = {key: self._sizes.get(key) or recorded_bytes(key[0]) for key in known}
        self._used = sum(self._sizes.values())
        self._check_space(SPACE_CHECK_BYTES)
        self._writer = RecordingWriter(self._folder / start.name, self._calibration, self._settings.compress)
        self._ends, self._stopped = [start.line] * len(self._calibration.cameras), ""

    def _write(self, writer: RecordingWriter, event: Strip | Loss) -> None:
        self._check_space(_bytes(event))
        if (missing := event.first_line - self._ends[event.camera]) > 0:
            writer.add(Loss(event.camera, self._ends[event.camera], missing, LossCause.NOT_RECORDED))
        size = writer.add(event)
        self._ends[event.camera] = end_line(event)
        self._used += size
        self.written_bytes += size

    def _check_space(self, size: int) -> None:
        if self._used >= self._settings.budget_gb * 1e9:
            raise InputError(f"{self._folder} holds its budget of {self._settings.budget_gb:g} GB")
        self._unchecked += size
        if self._unchecked >= SPACE_CHECK_BYTES:
            self._unchecked = 0
            if shutil.disk_usage(self._folder).free < self._settings.least_free_gb * 1e9:
                raise InputError(f"{self._folder} has less than {self._settings.least_free_gb:g} GB free")

    def _end(self, whole: bool) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close(whole)


def _bytes(event: Strip | Loss) -> int:
    return event.pixels.size if isinstance(event, Strip) else 0


def _last_change(recording: Path) -> int:
    return max((folder.stat().st_mtime_ns for folder in recording.glob("camera-*")), default=0)
