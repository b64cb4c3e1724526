"""Gives finished defects their class and their outline, away from the hot path."""

import json
import logging
from dataclasses import replace

from weftscan.errors import InputError
from weftscan.service.classify.crops import crop_of
from weftscan.service.classify.files import Classifiers
from weftscan.service.grading.roll import Entry
from weftscan.service.model import DefectKind, Picture
from weftscan.service.storage.store import NotFound, Store
lazy from weftscan.service.classify.model import Classifier
lazy from weftscan.service.detection.outline import outline

KEPT_NAMES = (DefectKind.HOLE, DefectKind.SEAM)  # no classifier overrules these
BATCH = 16

log = logging.getLogger(__name__)


def classified(entry: Entry, picture: Picture, classifier: Classifier) -> Entry:
    """What the style has quietened stays as it is: it must neither score again nor become a harmless hole."""
    if entry.plain_name in KEPT_NAMES or (entry.harmless and entry.guess is None):
        return entry
    crop = crop_of(picture, entry.box)
    guess = classifier.classify(crop)
    # A picture of part of a defect can neither excuse the whole nor show that it is a seam.
    whole = crop.shape[0] >= entry.box.lines and crop.shape[1] >= entry.box.width
    name = entry.plain_name if guess.answer.casefold() == DefectKind.SEAM else guess.answer
    return replace(entry, guess=name, confidence=guess.confidence, harmless=guess.harmless and whole)


class DefectJobs:
    """Works through the store's jobs, newest first. One that fails is dropped: the defect keeps its plain name."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._classifiers = Classifiers(store.data)
        self._loaded: Classifier | None = None

    def classify(self, roll_id: int | None = None) -> bool:
        """Classify a few defects, of one roll or of any, and say whether there were any."""
        store = self._store
        if not (waiting := self._waiting("classify", roll_id, BATCH)):
            return False
        roll_id, numbers = waiting
        classifier = self._classifier(json.loads(store.row(roll_id)["style_facts"])["classifier"])
        rows = []
        for number in numbers:
            if classifier and (subject := self._subject(roll_id, number)):
                entry = classified(*subject, classifier)
                by = f"{classifier.name} v{classifier.version}"
                rows.append((entry.guess, entry.confidence, entry.harmless, by, roll_id, number, entry.plain_name))
        with store.transaction():
            store.db.executemany(
                """UPDATE defects SET guess = ?, confidence = ?, harmless = ?, classifier = ?
                WHERE roll = ? AND number = ? AND plain_name = ? AND NOT growing""",
                rows,
            )
            self._done("classify", roll_id, numbers)
            store.touch(roll_id)
        return True

    def outline(self) -> bool:
        """Outline one defect, and say whether there was one."""
        if not (waiting := self._waiting("outline", None, 1)):
            return False
        roll_id, (number,) = waiting
        self._done("outline", roll_id, [number])
        if subject := self._subject(roll_id, number):
            entry, picture = subject
            polygon = json.dumps([(int(x), int(line)) for x, line in outline(picture, entry.box)])
            query = "INSERT OR REPLACE INTO outlines SELECT roll, number, ? FROM defects WHERE roll = ? AND number = ?"
            self._store.db.execute(query, (polygon, roll_id, number))
        return True

    def _waiting(self, kind: str, roll_id: int | None, most: int) -> tuple[int, list[int]] | None:
        db = self._store.db
        roll_id = roll_id or db.execute("SELECT max(roll) FROM jobs WHERE kind = ?", (kind,)).fetchone()[0]
        query = "SELECT number FROM jobs WHERE kind = ? AND roll = ? ORDER BY number DESC LIMIT ?"
        numbers = [number for (number,) in db.execute(query, (kind, roll_id, most))]
        return (roll_id, numbers) if numbers else None

    def _done(self, kind: str, roll_id: int, numbers: list[int]) -> None:
        query = "DELETE FROM jobs WHERE kind = ? AND roll = ? AND number = ?"
        self._store.db.executemany(query, [(kind, roll_id, number) for number in numbers])

    def _subject(self, roll_id: int, number: int) -> tuple[Entry, Picture] | None:
        try:
            picture = self._store.picture(roll_id, number)
            return (self._store.entry(roll_id, number), picture) if picture else None
        except NotFound, OSError:  # absorbed meanwhile, or a damaged picture
            return None

    def _classifier(self, name: str) -> Classifier | None:
        try:
            if not self._loaded or (self._loaded.name, self._loaded.version) != (name, self._classifiers.newest(name)):
                self._loaded = self._classifiers.load(name)
        except InputError as error:
            log.warning("Defects keep their plain names: %s", error)
            return None
        return self._loaded


def classify_roll(store: Store, roll_id: int) -> None:
    """Classify all of a roll's defects that still wait for it."""
    jobs = DefectJobs(store)
    while jobs.classify(roll_id):
        pass
