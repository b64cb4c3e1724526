from dataclasses import replace

from tests import small_line
from weftscan.service.detection.pipeline import inspect
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.storage.near_misses import try_settings
from weftscan.service.storage.writer import RollWriter


def test_a_trial_lists_what_inspecting_again_would(store):
    source, taught = small_line.roll(2, seed=3, nuisance=0, defects=4, classes=("hole", "stain")), small_line.style()

    def run(sensitivity):
        style = replace(taught, sensitivity=sensitivity)
        writer = RollWriter.start(store, StyleFacts.of(style))
        for _, progress in inspect(source, style):
            writer.stage(progress)
        writer.end()
        return writer.roll_id

    def boxes(roll):
        return {entry.box for entry in roll.entries}

    dull, keen = run(0.1), run(1.0)
    assert boxes(store.roll(dull)) < boxes(store.roll(keen))
    # Faint outskirts are joined by the threshold in force, so a gained entry's box is an estimate.
    tried, again = try_settings(store, dull, 1.0, 0).roll.entries, store.roll(keen).entries
    for one, other in zip(tried, again, strict=True):
        assert one.score == other.score and one.box.overlaps(other.box)
    assert boxes(try_settings(store, keen, 0.1, 0).roll) == boxes(store.roll(dull))


def test_the_rolls_own_settings_change_nothing_whichever_rules_listed_it(loom, store):
    small_hole = loom.defect(1, 100, width=3, lines=3, name="hole")  # listed by its size before trimming
    roll_id = loom.roll(store, small_hole, loom.defect(2, 900, width=4, lines=4, name="hole"), loom.defect(3, 2000))
    own, stricter = (try_settings(store, roll_id, 1, least_mm, ran_least_mm=5) for least_mm in (5, 11))
    assert (own.roll, own.gained, own.lost) == (store.roll(roll_id), [], [])
    assert [entry.number for entry in stricter.lost] == [1, 3]
