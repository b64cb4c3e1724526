from dataclasses import replace
from itertools import product

from tests import small_line
from weftscan.service.detection.pipeline import inspect
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.storage.near_misses import try_settings
from weftscan.service.storage.writer import RollWriter


def inspected(store, source, style):
    writer = RollWriter.start(store, StyleFacts.of(style))
    for _, progress in inspect(source, style):
        writer.stage(progress)
    writer.end()
    return writer.roll_id


def boxes(roll):
    return {entry.box for entry in roll.entries}


def test_a_trial_lists_what_inspecting_again_would(store):
    source, taught = small_line.roll(2, seed=3, nuisance=0, defects=4, classes=("hole", "stain")), small_line.style()
    dull, keen = (inspected(store, source, replace(taught, sensitivity=value)) for value in (0.1, 1.0))
    assert boxes(store.roll(dull)) < boxes(store.roll(keen))
    # Faint outskirts are joined by the threshold in force, so a gained entry's box is an estimate.
    tried, again = try_settings(store, dull, 1.0, 0).roll.entries, store.roll(keen).entries
    for one, other in zip(tried, again, strict=True):
        assert one.score == other.score and one.box.overlaps(other.box)
    assert boxes(try_settings(store, keen, 0.1, 0).roll) == boxes(store.roll(dull))


def test_a_trial_keeps_the_small_holes_that_a_run_keeps(store):
    sizes_mm = (2, 3, 3.5, 4, 4.3, 4.7, 5, 7)
    holes = [f"hole@{0.1 + 0.07 * place},100,{size}" for place, size in enumerate(sizes_mm)]
    source = small_line.roll(0.7, nuisance=0, plant=holes)
    runs = {least: inspected(store, source, replace(small_line.style(), least_mm=least)) for least in (0, 10)}
    assert 5 <= len(store.entries(runs[10])) < len(store.entries(runs[0]))
    for ran, tried in product(runs, runs):
        assert boxes(try_settings(store, runs[ran], 1, tried, ran).roll) == boxes(store.roll(runs[tried]))


def test_the_rolls_own_settings_change_nothing_whichever_rules_listed_it(loom, store):
    small_hole = loom.defect(1, 100, width=3, lines=3, name="hole")  # an earlier release measured it otherwise
    roll_id = loom.roll(store, small_hole, loom.defect(2, 900, width=4, lines=4, name="hole"), loom.defect(3, 2000))
    own, stricter = (try_settings(store, roll_id, 1, least_mm, ran_least_mm=5) for least_mm in (5, 11))
    assert (own.roll, own.gained, own.lost) == (store.roll(roll_id), [], [])
    assert [entry.number for entry in stricter.lost] == [1, 3]
