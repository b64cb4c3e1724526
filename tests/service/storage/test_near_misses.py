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
