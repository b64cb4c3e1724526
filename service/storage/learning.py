"""Makes a style's next version from the reviews of its stored rolls."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from weftscan.errors import InputError
from weftscan.service.grading.roll import Entry
from weftscan.service.storage.store import Store, storable
from weftscan.service.styles.mark_traits import Traits, traits_of
from weftscan.service.styles.quiet_marks import NEVER_QUIET, QuietMarks, Rows
from weftscan.service.styles.style import Style

LEAST_DISMISSED = 5  # fewer say nothing of how one kind of mark varies
FOLDS = 10
MOST_MARKS = 1000  # of each verdict, newest first; it bounds the keeper's time for a defect


@dataclass(frozen=True)
class Forecast:
    """How the reviewed entries fare when each is judged by a style that has not learnt from it."""

    dismissed: int
    dismissed_quiet: int
    confirmed: int
    confirmed_lost: int
    without_picture: int  # reviewed entries that could not be used


@dataclass(frozen=True)
class _Mark:
    origin: tuple[int, int, int, int]
    entry: Entry
    traits: Traits
    pictured: bool


def learn_from_review(store: Store, style: Style) -> tuple[Style, Forecast]:
    """The style with what the reviews teach, not yet saved. Raises InputError if they teach nothing."""
    known = _traits_by_origin(style.quiet_marks)
    marks: dict[str, list[_Mark]] = {"dismissed": [], "confirmed": []}
    unusable = dict.fromkeys(marks, 0)
    for verdict, kept in marks.items():
        for roll_id, entry in _reviewed(store, style, verdict):
            origin = roll_id, entry.number, entry.box.x, entry.box.line
            if traits := _measured(store, roll_id, entry, style):
                kept.append(_Mark(origin, entry, traits, pictured=True))
            elif origin in known:  # it outlives its picture, but follows its present review
                kept.append(_Mark(origin, entry, known[origin], pictured=False))
            else:
                unusable[verdict] += 1
            if len(kept) == MOST_MARKS:
                break
    dismissed, confirmed = marks.values()
    both = dismissed + confirmed
    if len(dismissed) + unusable["dismissed"] < LEAST_DISMISSED:
        raise InputError(
            f"style {style.name!r} has too few dismissals to learn from: {len(dismissed) + unusable['dismissed']} "
            f"of the {LEAST_DISMISSED} that it needs, not counting holes, seams and rolls at another scale"
        )
    if len(dismissed) < LEAST_DISMISSED or not any(mark.pictured for mark in both):
        raise InputError(
            f"style {style.name!r} cannot learn: the pictures of its dismissed entries are no longer kept "
            f"({sum(mark.pictured for mark in dismissed)} left, and it needs {LEAST_DISMISSED})"
        )
    quiet = QuietMarks.fit(_rows(dismissed), _rows(confirmed), np.array([mark.origin for mark in both], np.int64))
    return replace(style, quiet_marks=quiet), _forecast(dismissed, confirmed, sum(unusable.values()))


def _traits_by_origin(quiet: QuietMarks | None) -> dict[tuple[int, ...], Traits]:
    if quiet is None:
        return {}
    rows = np.vstack([quiet.dismissed, quiet.confirmed]).tolist()
    return {tuple(origin): Traits(*row) for origin, row in zip(quiet.origins.tolist(), rows, strict=True)}


def _reviewed(store: Store, style: Style, verdict: str) -> Iterator[tuple[int, Entry]]:
    """The machine's finished entries with this verdict, newest first, but for dismissals that may teach nothing."""
    rolls = """SELECT DISTINCT roll FROM defects INDEXED BY defects_reviewed JOIN rolls ON id = roll
        WHERE review IS NOT NULL AND style = ? AND source != 'cut' ORDER BY roll DESC"""
    numbers = """SELECT number FROM defects INDEXED BY defects_reviewed
        WHERE roll = ? AND review = ? AND number > 0 AND NOT growing ORDER BY number DESC"""
    for (roll_id,) in store.db.execute(rolls, (storable(style.name),)).fetchall():
        if store.roll(roll_id, entries=False).style.scale.matches(style.scale):
            for (number,) in store.db.execute(numbers, (roll_id, verdict)).fetchall():
                entry = store.entry(roll_id, number)
                if verdict == "confirmed" or entry.plain_name not in NEVER_QUIET:
                    yield roll_id, entry


def _measured(store: Store, roll_id: int, entry: Entry, style: Style) -> Traits | None:
    with contextlib.suppress(InputError, OSError):  # a damaged picture is as good as none
        if picture := store.picture(roll_id, entry.number):
            return traits_of(picture, entry.box, style.scale)
    return None


def _rows(marks: list[_Mark]) -> Rows:
    return np.reshape([mark.traits for mark in marks], (-1, len(Traits._fields)))


def _forecast(dismissed: list[_Mark], confirmed: list[_Mark], without_picture: int) -> Forecast:
    marks = dismissed + confirmed
    rows, is_dismissed = _rows(marks), np.arange(len(marks)) < len(dismissed)
    # One mark that was reviewed in several replays stays in one fold, or it would vouch for itself.
    folds = np.unique(rows, axis=0, return_inverse=True)[1].ravel() % FOLDS
    quiet = np.zeros(len(marks), bool)
    for fold in range(FOLDS):
        others = QuietMarks.fit(rows[is_dismissed & (folds != fold)], rows[~is_dismissed & (folds != fold)])
        for index in np.flatnonzero(folds == fold):
            quiet[index] = marks[index].entry.plain_name not in NEVER_QUIET and others.quietens(rows[index])
    gone_quiet, lost = int(quiet[is_dismissed].sum()), int(quiet[~is_dismissed].sum())
    return Forecast(len(dismissed), gone_quiet, len(confirmed), lost, without_picture)
