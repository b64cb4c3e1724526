"""What `import weftscan` offers. The command line calls the same functions. Bad input raises InputError."""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import PrivateAttr

from weftscan.drivers.source import Source
from weftscan.errors import InputError
from weftscan.service.detection import pipeline
from weftscan.service.environment import default_data, peak_memory_mb
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.progress import Show, Watched
from weftscan.service.reports import overlay
from weftscan.service.reports.build import report_roll
from weftscan.service.reports.schema import RollReport, RunStats
from weftscan.service.sources import SourceLike, open_source, scale_note, source_name
from weftscan.service.storage.ledger import Ledger
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.style import Style as Style
lazy from weftscan.service.teaching.teach import Lesson, learn_sources

SELF_TAUGHT_M = 5
UNNAMED = "unnamed"

Folder = str | os.PathLike[str]


class InspectedRoll(RollReport):
    """A roll's report, which can also draw its defects. To do so it reads the source again."""

    _cloth: Source = PrivateAttr()

    def overlay(self) -> NDArray[np.uint8]:
        """RGB pixels with the defects marked: the first image whole, or an overview of a recording."""
        return next(overlay.whole_pictures(self._cloth, self))[1]

    def save_overlay(self, folder: Folder) -> list[Path]:
        """Write every image, or a recording's overview and each of its defects, as marked PNG files."""
        return overlay.save(self._cloth, self, Path(folder))


def teach(
    sources: SourceLike | Iterable[SourceLike],
    mm_per_px: float | None = None,
    *,
    mm_per_line: float | None = None,
    false_per_100m: float = 1.0,
) -> Style:
    """Learn a style from ordinary cloth, which may hold defects.

    A source is the path of an image, a folder of images or a recording, a `sim:` text, or an array of pixels.
    Images and arrays are taken to be at 0.14 mm a pixel unless a scale is given.
    """
    several = [sources] if isinstance(sources, str | os.PathLike | np.ndarray) else list(sources)
    return learn(UNNAMED, several, mm_per_px, mm_per_line, false_per_100m).style


def learn(
    name: str,
    sources: list[SourceLike],
    mm_per_px: float | None,
    mm_per_line: float | None,
    false_per_100m: float,
    progress: Show | None = None,
) -> Lesson:
    """`teach`, with the evidence behind the style."""
    if not sources:
        raise InputError("teaching needs at least one source")
    if not 0.001 <= false_per_100m <= 100:
        raise InputError(f"false entries in 100 m: {false_per_100m:g} is not from 0.001 to 100")
    opened = [open_source(source, mm_per_px, mm_per_line) for source in sources]
    for source, cloth in zip(sources, opened, strict=True):
        if not opened[0].calibration.scale.matches(cloth.calibration.scale):
            raise InputError(f"{source_name(source)}: its scale is not that of {source_name(sources[0])}")
    return learn_sources(name, [Watched(cloth, "teaching", progress) for cloth in opened], false_per_100m).checked()


def save_style(style: Style, name: str | None = None, data: Folder | None = None) -> Style:
    """Store it in a data folder as the next version of `name`, where the commands and the daemon find it."""
    if name is None and style.name == UNNAMED:
        raise InputError("a new style needs a name to be saved under")
    styles, named = Styles(_data(data)), replace(style, name=style.name if name is None else name)
    return styles.save(named) if style.version else styles.save_taught(named)


def load_style(name: str, data: Folder | None = None, *, version: int | None = None) -> Style:
    """A stored style: its newest version, unless one is named."""
    return Styles(_data(data)).load(name, version)


def inspect(
    source: SourceLike,
    style: Style | str | None = None,
    *,
    mm_per_px: float | None = None,
    mm_per_line: float | None = None,
    threshold: float | None = None,
    only: str | None = None,
    data: Folder | None = None,
    progress: Show | None = None,
) -> InspectedRoll:
    """Inspect a source as one roll, with a style or the name of a stored one. With none, it teaches itself.

    Images and arrays are taken to be at the style's scale unless one is given. `threshold` lists scores from there
    up, `only` runs one detector alone, and `data` is the folder with the style and its classifier.
    """
    style = load_style(style, data) if isinstance(style, str) else style
    cloth, name = open_source(source, mm_per_px, mm_per_line, style.scale if style else None), source_name(source)
    notes = [note] if (note := scale_note(cloth, mm_per_px, mm_per_line)) else []
    if style is None:
        style = _self_taught(cloth, progress)
        notes.append("The style is self-taught from this cloth, so a fault in most of it would go unnoticed.")
    if only:
        notes.append(f"Only the {only} detector ran.")
    style = style.at_threshold(threshold).at_scale(cloth.calibration.scale)
    ledger = Ledger(StyleFacts.of(style), name, data=_data(data))
    watched, start, cpu = Watched(cloth, "inspecting", progress), time.perf_counter(), time.process_time()
    for _, step in pipeline.inspect(watched, style, only):
        ledger.add(step)
    stats = RunStats(
        pixels=watched.pixels,
        seconds=round(time.perf_counter() - start, 3),
        cpu_seconds=round(time.process_time() - cpu, 3),
        latency_p99_ms=None,
        peak_rss_mb=peak_memory_mb(),
    )
    report = report_roll(ledger.roll())
    roll = InspectedRoll.model_validate(dict(report) | {"notes": notes + report.notes, "stats": stats})
    roll._cloth = cloth
    return roll


def _self_taught(cloth: Source, progress: Show | None) -> Style:
    lines = round(SELF_TAUGHT_M * 1000 / cloth.calibration.scale.mm_per_line)
    return learn_sources("self-taught", [Watched(cloth, "teaching", progress, lines)]).style


def _data(data: Folder | None) -> Path:
    return default_data() if data is None else Path(data)
