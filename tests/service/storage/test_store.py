import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest

from weftscan.errors import InputError
from weftscan.service.model import Box, Gap
from weftscan.service.reports.build import report_roll
from weftscan.service.storage import database
from weftscan.service.storage.ledger import Ledger
from weftscan.service.storage.overview import overview
from weftscan.service.storage.review import add_defect, review
from weftscan.service.storage.reviewed_crops import reviewed_crops
from weftscan.service.storage.store import NotFound, Store
from weftscan.service.storage.writer import RollWriter


def test_the_store_and_the_ledger_tell_the_same_story(loom, store):
    first = 2**40
    steps = [
        loom.band(first, edges=None),
        loom.band(first + 250, loom.defect(1, first + 400, growing=True), loom.defect(2, first + 420, growing=True)),
        loom.band(first + 500, loom.defect(1, first + 400, lines=200, picture=False), absorbed=(2,)),
        *(
            loom.band(line, gaps=[Gap(Box(0, line, 500, 250), "lost")])
            for line in range(first + 750, first + 3000, 250)
        ),
    ]
    ledger, stored = Ledger(loom.style, "line"), RollWriter.start(store, loom.style, source="line")
    announced = [[entry.number for entry in loom.commit(stored, step)] for step in steps]
    for step in steps:
        ledger.add(step)
    with Store(store.data) as other:
        assert report_roll(other.roll(stored.roll_id)) == report_roll(ledger.roll())
        picture = other.picture(stored.roll_id, 1)
        assert other.picture(stored.roll_id, 2) is None
        assert other.statistics() == [("denim", "spot", 1)]
    assert announced[:3] == [[], [1, 2], [1]]
    assert picture.line == 373 and np.array_equal(picture.pixels, steps[1].defects[0].picture.pixels)


def test_a_resumed_roll_has_an_unknown_gap_and_unique_numbers(loom, store):
    before = RollWriter.start(store, loom.style, "R-1")
    loom.commit(before, loom.band(5000, loom.defect(1, 5100, growing=True), loom.defect(2, 5200), lines=5000))
    loom.commit(before, loom.band(10_000, absorbed=(2,)))
    after = RollWriter.resume(store, store.unfinished(), "service stopped")
    loom.commit(after, loom.band(0, loom.defect(1, 100), lines=5000))
    after.end()
    roll = store.roll(after.roll_id)
    assert [(entry.number, entry.box.line, entry.growing) for entry in roll.entries] == [
        (1, 100, False),
        (3, 5350, False),
    ]
    assert roll.gaps == (Gap(Box(0, 5250, 1600, 0), "service stopped", False),)
    assert (roll.lines, store.regrade(roll.id).verdict, store.unfinished()) == (
        10_250,
        "incomplete",
        None,
    )
    with pytest.raises(InputError, match="has ended"):
        RollWriter.resume(store, roll.id, "service stopped")


def test_a_number_run_again_is_a_new_run(loom, store):
    first, second = (loom.roll(store, number="Ткань-7", lot=lot) for lot in ("50%", "b"))
    unnamed = loom.roll(store, style=replace(loom.style, name="poplin"))
    assert (store.find("Ткань-7"), store.find("Ткань-7#1"), store.find(f"auto-{unnamed}")) == (second, first, unnamed)
    assert [header.run for header in store.search("ткань")] == [2, 1]
    assert [header.id for header in store.search("%")] == [first]
    assert [header.id for header in store.search(style="poplin")] == [unnamed]
    assert store.search(until=0) == store.search(offset=10**30) == []
    for absent in (lambda: store.find("R"), lambda: store.header(10**30), lambda: store.entry(first, 1)):
        with pytest.raises(NotFound):
            absent()


def test_review_keeps_both_verdicts_and_the_grade_follows(loom, store):
    roll_id = loom.roll(store, *(loom.defect(n, n * 1000, score=n) for n in range(1, 9)))
    assert store.regrade(roll_id).verdict == "fail"
    review(store, roll_id, 8, "dismissed", reviewer="day shift")
    assert (store.header(roll_id).points, store.header(roll_id).verdict) == (7, "pass")
    entry = review(store, roll_id, 7, "confirmed", "hole")
    assert (entry.machine_name, entry.name, store.header(roll_id).points) == ("spot", "hole", 8)
    assert [entry.number for entry in store.entries(roll_id, "worst", unreviewed=True, limit=2)] == [6, 5]
    added = add_defect(store, roll_id, 15, 800, 75, 2, "slub")
    assert (added.label, added.edges, store.header(roll_id).points) == ("A1", loom.edges, 9)
    assert store.statistics() == [("denim", "spot", 6), ("denim", "hole", 1), ("denim", "slub", 1)]
    assert sorted(path for path, _ in reviewed_crops(store)) == ["defect-free/1-8.png", "hole/1-7.png"]
    assert review(store, roll_id, 7, None).name == "spot"
    with pytest.raises(InputError, match="position"):
        add_defect(store, roll_id, float("nan"), 800, 5, 5, "slub")


def test_a_dismissed_speck_that_grows_counts_again(loom, store):
    stored = RollWriter.start(store, loom.style)
    loom.commit(stored, loom.band(0, loom.defect(1, 240, growing=True)))
    review(store, stored.roll_id, 1, "dismissed")
    loom.commit(stored, loom.band(250, loom.defect(1, 240, lines=260, growing=True)))
    assert store.entry(stored.roll_id, 1).counts


def test_a_class_name_cannot_leave_its_folder(loom, store):
    review(store, loom.roll(store, loom.defect(1, 100)), 1, "confirmed", "../../etc")
    ((path, _),) = reviewed_crops(store)
    assert path.count("/") == 1 and not path.startswith(".")


def test_the_overview_is_in_place_and_black_where_nothing_was_seen(loom, store):
    stored = RollWriter.start(store, loom.style)
    for index, grey in enumerate([200, None, 90]):
        loom.commit(stored, loom.band(index * 3200, lines=3200), grey and np.full((100, 50), grey, np.uint8))
    stored.end()
    assert overview(store, stored.roll_id, most_rows=3)[:, 25].tolist() == [200, 0, 90]
    assert overview(store, stored.roll_id, from_line=6400).shape == (100, 50)


def test_a_migration_takes_a_backup_first_and_a_newer_format_is_refused(loom, store, tmp_path, monkeypatch):
    loom.roll(store, number="R-1")
    scripts = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
    (scripts / "999_later.sql").write_text("UPDATE rolls SET lot = 'migrated'")
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", scripts)
        with Store(store.data) as later:
            assert later.header(1).lot == "migrated"
    (backup,) = (store.data / "backups").iterdir()
    assert sqlite3.connect(backup).execute("SELECT number, lot FROM rolls").fetchall() == [("R-1", "")]
    with pytest.raises(InputError, match="newer weftscan"):
        Store(store.data)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / database.FILE).write_text("rubbish" * 100)
    with pytest.raises(InputError, match=r"rolls\.sqlite: file is not a database"):
        Store(tmp_path)
