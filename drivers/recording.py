"""Raw strips on disk: a folder of files for each camera, an append-only index and a manifest."""

import errno
import fcntl
import json
import logging
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from weftscan.drivers.calibration import StoredCalibration
from weftscan.drivers.source import Calibration, CameraCalibration, Loss, LossCause, Strip
from weftscan.drivers.strip_codec import WIDEST_PX, StripEncoder, decode_strip
from weftscan.errors import InputError, refusing
from weftscan.files import read_small, write_atomically

log = logging.getLogger(__name__)

MANIFEST = "recording.json"
INDEX = "index.jsonl"
UNFINISHED = "unfinished"  # made first and deleted last: a full disk or a kill allows no note at the end
EXACT, COMPRESSED = ".tif", ".jpg"  # the strips of format 1 and of format 2
HEADER_BYTES = 256
BLOCK_BYTES = 4096  # a power cut leaves whole blocks of a file unwritten, which read as zeros
MOST_STRIP_LINES = 4096
MOST_ENTRY_BYTES = 1024
MOST_LOST_LINES = 1 << 26  # 9 km: more than any roll
MOST_LEAD_LINES = 1 << 16  # cameras further apart than this were not recorded together


class _Manifest(BaseModel):
    format: Literal[1, 2]
    calibration: StoredCalibration


class IndexEntry(BaseModel):
    """One line of the index: a strip, or with a cause, a loss."""

    camera: int = Field(ge=0)
    first_line: int = Field(ge=0, lt=1 << 62)
    lines: int = Field(ge=0, le=MOST_LOST_LINES)
    cause: str | None = Field(default=None, max_length=80)
    length_known: bool = True

    def loss(self) -> Loss | None:
        if self.cause is None:
            return None
        return Loss(self.camera, self.first_line, self.lines, self.cause, self.length_known)


def is_recording(path: Path) -> bool:
    return (path / MANIFEST).exists() or (path / INDEX).exists()


@lru_cache(maxsize=64)
def camera_folder(path: Path, camera: int) -> Path:
    return path / f"camera-{camera}"


def _strip_path(path: Path, camera: int, first_line: int, suffix: str) -> Path:
    return Path(f"{camera_folder(path, camera)}/{first_line:013d}{suffix}")  # padded, so that names sort in order


@cache
def _tiff_header(lines: int, width: int) -> bytes:
    """A baseline grey TIFF whose pixels are one run at a fixed place, so that reading needs no decoder."""
    short, long = 3, 4
    tags = [
        (256, long, width),
        (257, long, lines),
        (258, short, 8),  # bits a sample
        (259, short, 1),  # no compression
        (262, short, 1),  # 0 is black
        (273, long, HEADER_BYTES),
        (277, short, 1),  # samples a pixel
        (278, long, lines),  # rows a run
        (279, long, lines * width),
    ]
    fields = b"".join(struct.pack("<HHII", tag, kind, 1, value) for tag, kind, value in tags)
    return (struct.pack("<2sHIH", b"II", 42, 8, len(tags)) + fields).ljust(HEADER_BYTES, b"\0")


def _write_manifest(path: Path, calibration: Calibration, compressed: bool) -> None:
    manifest = _Manifest(format=2 if compressed else 1, calibration=StoredCalibration.of(calibration))
    write_atomically(path / MANIFEST, manifest.model_dump_json().encode())


def _encoders(path: Path, calibration: Calibration) -> list[StripEncoder]:
    if any(camera.width_px > WIDEST_PX for camera in calibration.cameras):
        raise InputError(f"{path}: strips over {WIDEST_PX} px wide cannot be compressed")
    return [StripEncoder() for _ in calibration.cameras]


def recorded_bytes(path: Path) -> int:
    """Of its strips."""
    return sum(strip.stat().st_size for strip in path.glob("camera-*/*"))


class RecordingWriter:
    """Each strip is indexed only once it is written, so a killed writer leaves a recording that plays."""

    def __init__(self, path: Path, calibration: Calibration, compressed: bool = False) -> None:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path}: already exists; a recording needs a new or empty folder")
        self.path = path
        self._encoders = _encoders(path, calibration) if compressed else []
        for camera in range(len(calibration.cameras)):
            camera_folder(path, camera).mkdir(parents=True)
        (path / UNFINISHED).touch()
        _write_manifest(path, calibration, compressed)
        self._index = (path / INDEX).open("ab", buffering=0)
        with suppress(OSError):  # a share that has no locks can still be recorded to
            fcntl.flock(self._index, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def add(self, event: Strip | Loss) -> int:
        """Returns the bytes that its pixels took."""
        if isinstance(event, Loss):
            entry, size = IndexEntry(**vars(event)), 0
        else:
            entry = IndexEntry(camera=event.camera, first_line=event.first_line, lines=len(event.pixels))
            size = self._write(event)
        text = entry.model_dump_json(exclude_defaults=True).encode() + b"\n"
        if self._index.write(text) != len(text):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self._index.name)
        return size

    def _write(self, strip: Strip) -> int:
        path = _strip_path(self.path, strip.camera, strip.first_line, COMPRESSED if self._encoders else EXACT)
        if self._encoders:
            return path.write_bytes(self._encoders[strip.camera].encode(strip.pixels))
        with path.open("wb") as file:
            file.write(_tiff_header(*strip.pixels.shape))
            return file.write(strip.pixels.data)

    def close(self, whole: bool = True) -> None:
        """A recording that does not reach its roll's end stays marked as unfinished."""
        with self._index:
            if whole:
                os.fsync(self._index.fileno())  # or a power cut could leave a shorter roll that seems whole
        if whole:
            (self.path / UNFINISHED).unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(whole=error_type is None)


class Recording:
    """A recording as a source. Its lines count from 0, wherever the encoder stood when it was made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with refusing(path / MANIFEST):
            manifest = _Manifest.model_validate_json(read_small(path / MANIFEST))
            self.calibration, self.compressed = manifest.calibration.calibration(), manifest.format == 2
        # Asked before the index is read, or a recording that ends in between would seem whole without its last strips.
        self.cut_short = (path / UNFINISHED).exists()
        starts: dict[int, int] = {}
        ends: dict[int, int] = {}
        for number, entry in self._stored_entries():
            if entry is None:
                log.warning("%s: breaks off at line %d, and is played up to there", path / INDEX, number)
                self.cut_short = True
                break
            starts.setdefault(entry.camera, entry.first_line)
            if entry.first_line != ends.get(entry.camera, entry.first_line):
                raise InputError(f"{path / INDEX}: line {number}: does not follow camera {entry.camera}'s last strip")
            ends[entry.camera] = entry.first_line + entry.lines
        if len(ends) < len(self.calibration.cameras):
            raise InputError(f"{path}: the recording does not hold strips of every camera")
        self._origin = min(starts.values())
        if max(starts.values()) - self._origin > MOST_LEAD_LINES:
            raise InputError(f"{path / INDEX}: the cameras start at different places")
        self._starts = {camera: start - self._origin for camera, start in starts.items()}
        self._ends = {camera: end - self._origin for camera, end in ends.items()}
        self.lines = max(self._ends.values())

    def _stored_entries(self) -> Iterator[tuple[int, IndexEntry | None]]:
        """Each with its line in the file. None ends them, where a write was cut off or never reached the disk."""
        path = self.path / INDEX
        with refusing(path), path.open("rb") as index:
            for number, text in enumerate(iter(lambda: index.readline(MOST_ENTRY_BYTES), b""), 1):
                unended = len(text) < MOST_ENTRY_BYTES and not text.endswith((b"\n", b"}"))
                if b"\0" in text or (unended and text.strip()):
                    yield number, None
                    return
                if text.strip():
                    with refusing(f"{path}: line {number}"):
                        entry = self._entry(text)
                    yield number, entry

    def _entry(self, text: bytes) -> IndexEntry:
        try:
            entry = IndexEntry.model_validate(json.loads(text))
        except json.JSONDecodeError, RecursionError:
            raise ValueError("not JSON") from None
        if entry.camera >= len(self.calibration.cameras):
            raise ValueError(f"the calibration has no camera {entry.camera}")
        if entry.cause is None and not 0 < entry.lines <= MOST_STRIP_LINES:
            raise ValueError(f"a strip has 1 to {MOST_STRIP_LINES} lines, not {entry.lines}")
        return entry

    def entries(self) -> Iterator[IndexEntry]:
        """The index, with losses added so that every camera covers every line, and to say that it was cut short."""
        for entry in self._covering_entries():
            if self.cut_short and self._holds_last_web_line(entry):
                # It comes before the last strip, since a gap of no length after the web's last line lies in no band.
                yield entry.model_copy(update={"lines": 0, "cause": LossCause.CUT_SHORT, "length_known": False})
            yield entry

    def _holds_last_web_line(self, entry: IndexEntry) -> bool:
        line = max(self.lines - 1 - max(self.calibration.cameras[entry.camera].offset_lines, 0), 0)
        return entry.first_line <= line < entry.first_line + entry.lines

    def _covering_entries(self) -> Iterator[IndexEntry]:
        for camera, start in self._starts.items():
            if start:
                yield IndexEntry(camera=camera, first_line=0, lines=start, cause=LossCause.NOT_RECORDED)
        for entry in filter(None, (entry for _, entry in self._stored_entries())):
            entry.first_line -= self._origin
            if entry.first_line + entry.lines <= self._ends[entry.camera]:  # the recording may still be growing
                yield entry
        for camera, end in self._ends.items():
            if end < self.lines:
                lines = min(self.lines - end, MOST_LOST_LINES)
                yield IndexEntry(camera=camera, first_line=end, lines=lines, cause=LossCause.NOT_RECORDED)

    def strips(self, from_line: int = 0) -> Iterator[Strip | Loss]:
        """From the strips that hold `from_line` on; earlier pixels are not read."""
        for entry in self.entries():
            if entry.first_line >= from_line or entry.first_line + entry.lines > from_line:
                yield entry.loss() or self._read(entry)

    def _read(self, entry: IndexEntry) -> Strip | Loss:
        """Of a recording that was cut short, a strip that did not reach the disk in full is a loss."""
        path, camera = self._path(entry.camera, entry.first_line), self.calibration.cameras[entry.camera]
        with refusing(path):
            if self.cut_short and not path.exists():
                pixels = None
            elif self.compressed:
                with path.open("rb") as file:  # no JPEG is twice as large as its pixels
                    content = file.read(BLOCK_BYTES + 2 * (entry.lines + 8) * (camera.width_px + 8))
                pixels = decode_strip(content, (entry.lines, camera.width_px))
            else:
                pixels = self._read_exact(path, entry.lines, camera)
            if pixels is None and not self.cut_short:
                fault = "truncated or damaged" if self.compressed else "truncated or blank"
                raise ValueError(f"{fault}; to play the rest, make an empty file {self.path / UNFINISHED}")
        if pixels is None:
            return Loss(entry.camera, entry.first_line, entry.lines, LossCause.NOT_RECORDED)
        return Strip(entry.camera, entry.first_line, pixels)

    def _path(self, camera: int, line: int, suffix: str = "") -> Path:
        suffix = suffix or (COMPRESSED if self.compressed else EXACT)
        return _strip_path(self.path, camera, line + self._origin, suffix)

    def _read_exact(self, path: Path, lines: int, camera: CameraCalibration) -> NDArray[np.uint8] | None:
        header, pixels = bytearray(HEADER_BYTES), np.empty((lines, camera.width_px), np.uint8)
        with path.open("rb", buffering=0) as file:
            torn = os.readv(file.fileno(), [header, pixels.data]) != HEADER_BYTES + pixels.size or not any(header)
        if torn or (self.cut_short and _has_unwritten_block(pixels, camera)):
            return None
        if header != _tiff_header(*pixels.shape):
            raise ValueError("not the strip that was recorded")
        return pixels

    @classmethod
    def compress(cls, path: Path, on_progress: Callable[[float], None] = lambda share: None) -> None:
        """In place. The exact strips go only when all others are on the disk, so it plays if this is interrupted."""
        with refusing(path), (path / INDEX).open("r+b") as index:
            try:
                fcntl.flock(index, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ValueError("it is still being written") from None
            if not (recording := cls(path)).compressed:
                try:
                    recording._write_compressed(on_progress)
                except BaseException:
                    _delete_strips(path, COMPRESSED)
                    raise
                _write_manifest(path, recording.calibration, compressed=True)
            _sync(path)
            _delete_strips(path, EXACT)

    def _write_compressed(self, on_progress: Callable[[float], None]) -> None:
        encoders = _encoders(self.path, self.calibration)
        for strip in self.strips():
            if isinstance(strip, Strip):
                content = encoders[strip.camera].encode(strip.pixels)
                self._path(strip.camera, strip.first_line, COMPRESSED).write_bytes(content)
                on_progress(strip.first_line / self.lines)
        for written in (*self.path.glob(f"camera-*/*{COMPRESSED}"), *self.path.glob("camera-*")):
            _sync(written)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _delete_strips(path: Path, suffix: str) -> None:
    for strip in path.glob(f"camera-*/{'[0-9]' * 13}*{suffix}"):
        strip.unlink()


def _has_unwritten_block(pixels: np.ndarray, camera: CameraCalibration) -> bool:
    """Only a camera whose dark field is above 0 can be known never to have read so many zeros."""
    if camera.dark is None or np.median(camera.dark) < 1 or pixels.size <= BLOCK_BYTES:
        return False
    starts = np.arange(BLOCK_BYTES - HEADER_BYTES, pixels.size, BLOCK_BYTES)
    return not np.maximum.reduceat(pixels.ravel(), starts).all()
