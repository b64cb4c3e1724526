import json
from dataclasses import replace
from functools import cache

import pytest

from tests.marks import Marked, reviewed_roll
from tests.small_line import record, style
from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service import api
from weftscan.service.classify.model import Guess
from weftscan.service.grading.roll import Entry
from weftscan.service.storage.defect_jobs import classified
from weftscan.service.storage.learning import Forecast, learn_from_review
from weftscan.service.storage.review import add_defect, review
from weftscan.service.storage.styles import Styles
from weftscan.service.storage.writer import RollWriter


@cache
def marks():
    """Sixteen specks, then eight large ones."""
    return Marked(["speck"] * 16 + ["large speck"] * 8).defects()


def drop_pictures(store, roll_id):
    store.db.execute("DELETE FROM pictures WHERE roll = ?", (roll_id,))


def test_it_learns_from_the_reviewed_pictures_of_its_own_rolls(store):
    roll_id = reviewed_roll(store, style(), marks()[:16], marks()[16:])
    reviewed_roll(store, replace(style(), name="other"), marks()[16:])
    reviewed_roll(store, replace(style(), scale=Scale(0.2, 0.2)), marks()[16:])
    add_defect(store, roll_id, 0.1, 50, 5, 5, "slub")
    learnt, forecast = learn_from_review(store, style())
    assert forecast == Forecast(dismissed=16, dismissed_quiet=16, confirmed=8, confirmed_lost=0, without_picture=0)
    assert learnt.learnt_dismissals == 16


def test_the_forecast_shows_when_confirmed_marks_look_like_dismissed_ones(store):
    reviewed_roll(store, style(), marks()[:15], marks()[15:16])
    assert learn_from_review(store, style())[1].confirmed_lost == 1


def test_a_mark_does_not_vouch_for_itself_from_another_replay(store):
    for _ in range(3):
        reviewed_roll(store, style(), [marks()[0], marks()[20]])
    assert learn_from_review(store, style())[1] == Forecast(6, 0, 0, 0, 0)


def test_dismissed_holes_teach_nothing(store):
    reviewed_roll(store, style(), [*marks()[:4], *(replace(mark, name="hole") for mark in marks()[4:16])])
    with pytest.raises(InputError, match="too few dismissals to learn from: 4 of the 5"):
        learn_from_review(store, style())


def test_what_was_learnt_outlives_its_pictures_and_follows_its_reviews(store):
    first = reviewed_roll(store, style(), marks()[:10], marks()[16:])
    learnt, _ = learn_from_review(store, style())
    drop_pictures(store, first)
    for each in (style(), learnt):
        with pytest.raises(InputError, match="no longer kept"):
            learn_from_review(store, each)
    reviewed_roll(store, style(), marks()[10:16])
    review(store, first, 1, None)
    review(store, first, 2, "confirmed")
    forecast = learn_from_review(store, learnt)[1]
    assert (forecast.dismissed, forecast.confirmed, forecast.without_picture) == (14, 9, 0)
    assert learn_from_review(store, style())[1].without_picture == 17


def test_a_harmless_entry_scores_when_it_outgrows_that_or_is_confirmed(store, loom):
    writer, quiet = RollWriter.start(store, loom.style), replace(loom.defect(1, 100, growing=True), harmless=True)
    loom.commit(writer, loom.band(0, quiet, replace(loom.defect(2, 150), harmless=True)))
    assert store.header(1).defects == 0
    loom.commit(writer, loom.band(250, loom.defect(1, 100, lines=300)))
    writer.end()
    assert [(entry.harmless, entry.counts) for entry in store.entries(1)] == [(False, True), (True, False)]
    assert review(store, 1, 2, "confirmed").counts and store.header(1).defects == 2


def test_a_defect_that_a_crash_cut_short_is_not_excused(store, loom):
    loom.commit(
        RollWriter.start(store, loom.style), loom.band(0, replace(loom.defect(1, 240, growing=True), harmless=True))
    )
    RollWriter.resume(store, 1, "service stopped").commit()
    assert store.entry(1, 1).counts


def test_no_classifier_turns_it_back(loom):
    class Sure:
        def classify(self, crop):
            return Guess("hole", 1.0, harmless=False)

    defect = replace(loom.defect(1, 100), harmless=True)
    entry = classified(Entry.of(defect, 0, 1), defect.picture, Sure())
    assert (entry.harmless, entry.name) == (True, "spot")


@pytest.mark.system
def test_from_a_reviewed_replay_to_the_same_quiet_marks_everywhere(weftscan, store, tmp_path):
    def run(*arguments):
        return json.loads(weftscan(*arguments, "--data", store.data, "--json").stdout)

    def kinds(roll):
        return [(defect["box_px"], defect["harmless"]) for defect in roll["defects"]]

    def is_large(defect):
        return min(defect["length_mm"], defect["width_mm"]) > 3.4

    first, second = (record(Marked(["speck", "speck", "large speck"] * 8, n), tmp_path / str(n)) for n in (1, 2))
    run("teach", "twill", "sim:twill?length_m=2&cameras=1&camera_px=2048")
    for defect in run("replay", first, "--style", "twill", "--speed", "max")["defects"]:
        if not store.one("SELECT 1 FROM defects WHERE review IS NOT NULL"):
            (line,) = weftscan("styles", "twill", "--learn", "--data", store.data, code=2).stderr.splitlines()
            assert "too few" in line and Styles(store.data).newest("twill") == 1
        review(store, 1, defect["number"], "confirmed" if is_large(defect) else "dismissed")
    facts = run("styles", "twill", "--learn")
    assert (facts["version"], facts["forecast"]["confirmed_lost"]) == (2, 0)

    inspected = run("inspect", second, "--style", "twill")
    assert 13 <= sum(defect["harmless"] for defect in inspected["defects"]) <= 16
    assert all(defect["counts"] for defect in inspected["defects"] if is_large(defect))
    assert kinds(json.loads(api.inspect(second, "twill", data=store.data).to_json())) == kinds(inspected)
    for workers in (1, 3):
        replayed = run("replay", second, "--style", "twill", "--speed", "max", "--workers", workers)
        assert (kinds(replayed), replayed["grade"]["points"]) == (kinds(inspected), inspected["grade"]["points"])

    assert "confirmed ones would be lost" in weftscan("styles", "twill", "--learn", "--data", store.data).stdout
    again = weftscan(
        "teach", "twill", "sim:twill?length_m=2&cameras=1&camera_px=2048&mm_per_line=0.21", "--data", store.data
    )
    assert "the scale has changed" in again.stderr


def test_the_command_forgets(weftscan, store):
    reviewed_roll(store, style(), marks()[:16])
    Styles(store.data).save(learn_from_review(store, style())[0])
    facts = json.loads(weftscan("styles", "twill", "--forget", "--json", "--data", store.data).stdout)
    assert (facts["version"], facts["learnt_dismissals"]) == (2, 0)
