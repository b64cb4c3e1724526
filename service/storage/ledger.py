"""A roll's record in memory, for commands that store nothing."""

from dataclasses import replace
from pathlib import Path

from weftscan.service.classify.files import Classifiers
from weftscan.service.grading.roll import Entry, Roll, StyleFacts
from weftscan.service.grading.rules import METRIC, Rules
from weftscan.service.model import Defect, Picture, Progress
from weftscan.service.storage.defect_jobs import classified
from weftscan.service.storage.metre_log import MetreLog
from weftscan.service.storage.width_log import WidthLog, settle


class Ledger:
    def __init__(
        self,
        style: StyleFacts,
        source: str = "",
        first_line: int | None = None,
        rules: Rules = METRIC,
        data: Path | None = None,
    ) -> None:
        """The roll starts at `first_line`, or with the first band. `data` holds the style's classifier."""
        self._style, self._source, self._rules = style, source, rules
        self._classifier = Classifiers(data).load(style.classifier) if data and style.classifier else None
        self._pictures: dict[int, Picture] = {}  # of defects that wait for their class
        self._width_log = WidthLog(style.scale, first_line)
        self._metre_log = MetreLog(style.scale)
        self._entries: dict[int, Entry] = {}

    def add(self, progress: Progress) -> None:
        self._width_log.add(progress.band)
        self._metre_log.add(progress, self._width_log.origin)
        progress.update(self._entries, self._entry)
        progress.update(self._pictures, lambda defect: self._picture(defect) if defect.growing else None)

    def _picture(self, defect: Defect) -> Picture | None:
        if not (self._classifier and defect.picture):
            return self._pictures.get(defect.number)
        return replace(defect.picture, line=defect.picture.line - self._width_log.origin)

    def _entry(self, defect: Defect) -> Entry:
        entry, picture = Entry.of(defect, self._width_log.origin, defect.number), self._picture(defect)
        return (
            classified(entry, picture, self._classifier)
            if self._classifier and picture and not defect.growing
            else entry
        )

    def roll(self) -> Roll:
        width_log = self._width_log
        entries = sorted(self._entries.values(), key=lambda entry: (entry.box.line, entry.box.x, entry.number))
        stretches, gaps = settle(width_log.stretches.values(), width_log.gaps.values(), width_log.width_px)
        measured = (*self._metre_log.metres, *self._metre_log.unfinished(width_log.lines))
        return Roll(self._style, width_log.lines, stretches, gaps, tuple(entries), self._rules, self._source, measured)
