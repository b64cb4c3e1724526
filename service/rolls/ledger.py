"""A roll's record in memory, for commands that store nothing."""

from dataclasses import replace
from pathlib import Path

from service.inspection.classifier_files import Classifiers
from service.model import Picture, Progress
from service.rolls.classing import classified
from service.rolls.roll import Entry, Roll, StyleFacts
from service.rolls.rules import METRIC, Rules
from service.rolls.survey import Survey, settle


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
        self._survey = Survey(style.scale, first_line)
        self._entries: dict[int, Entry] = {}

    def add(self, progress: Progress) -> None:
        self._survey.add(progress.band)
        for defect in progress.defects:
            entry = Entry.of(defect, self._survey.origin, defect.number)
            if self._classifier and defect.picture:
                self._pictures[defect.number] = replace(defect.picture, line=defect.picture.line - self._survey.origin)
            if self._classifier and not defect.growing and (picture := self._pictures.pop(defect.number, None)):
                entry = classified(entry, picture, self._classifier)
            self._entries[defect.number] = entry
        for number in progress.absorbed:
            self._entries.pop(number, None)
            self._pictures.pop(number, None)

    def roll(self) -> Roll:
        survey = self._survey
        entries = sorted(self._entries.values(), key=lambda entry: (entry.box.line, entry.box.x, entry.number))
        stretches, gaps = settle(survey.stretches.values(), survey.gaps.values(), survey.width_px)
        return Roll(self._style, survey.lines, stretches, gaps, tuple(entries), self._rules, self._source)
