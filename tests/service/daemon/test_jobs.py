from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.rig import until
from weftscan.service.classify.files import Classifiers
from weftscan.service.classify.kernel import fit, look_at
from weftscan.service.daemon.background import jobs
from weftscan.service.daemon.background.jobs import Jobs
from weftscan.service.model import Picture
from weftscan.service.reports.certificates import document, issue
from weftscan.service.storage.defect_jobs import classify_roll
from weftscan.service.storage.ledger import Ledger
from weftscan.service.storage.review import review
from weftscan.service.storage.settings import ExportSettings, RetentionSettings
from weftscan.service.storage.store import Store


def settle(work):
    while work.step():
        pass


def crop(grey, seed):
    pixels = np.random.default_rng(seed).integers(100, 140, (64, 64), dtype=np.uint8)
    pixels[27:37, 27:37] = grey
    return pixels


@pytest.fixture
def classing_style(loom, store):
    labels = np.arange(24) % 2
    crops = [look_at(crop((20, 220)[label], 100 + seed)) for seed, label in enumerate(labels)]
    Classifiers(store.data).save("mill", fit(crops, labels, ["shading", "lint"], harmless=["shading"]))
    return replace(loom.style, classifier="mill")


def test_the_classifier_names_and_excuses_but_never_overrules_a_hole(loom, store, classing_style):
    stripes = np.tile(np.repeat(np.uint8([30, 230]), 4), (64, 8))
    defects = [
        loom.defect(1, 1000),
        loom.defect(2, 2000, name="hole"),
        replace(loom.defect(3, 3000), picture=Picture(673, 2973, crop(220, 3))),
        replace(loom.defect(4, 4000), picture=Picture(673, 3973, stripes)),
        loom.defect(5, 5000, lines=400),  # its picture shows only a part
    ]
    roll_id = loom.roll(store, *defects, style=classing_style)
    classify_roll(store, roll_id)
    entries = store.entries(roll_id)
    assert [entry.name for entry in entries] == ["shading", "hole", "lint", "unknown", "shading"]
    assert [entry.counts for entry in entries] == [False, True, True, True, True]
    ledger = Ledger(classing_style, data=store.data)
    ledger.add(loom.band(0, *defects, lines=20_000))
    assert list(ledger.roll().entries) == entries
    assert b"mill v1" in document(store, roll_id, "html")
    assert review(store, roll_id, 1, "confirmed").counts


def test_a_missing_classifier_leaves_plain_names(loom, store):
    roll_id = loom.roll(store, loom.defect(1, 1000), style=replace(loom.style, classifier="gone"))
    assert (issue(store, roll_id), store.entry(roll_id, 1).name) == (1, "spot")


def test_an_ended_roll_is_graded_certified_and_outlined_and_reviews_wait_for_quiet(loom, store, monkeypatch):
    roll_id = loom.roll(store, loom.defect(1, 1000))
    with closing(Jobs(store.data)) as work:
        settle(work)
        assert (store.header(roll_id).verdict, store.header(roll_id).revision) == ("pass", 1)
        assert store.outline(roll_id, 1) is not None
        review(store, roll_id, 1, "confirmed")
        settle(work)
        assert store.header(roll_id).revision == 1
        monkeypatch.setattr(jobs, "REVIEW_QUIET_S", 0)
        review(store, roll_id, 1, "dismissed")
        settle(work)
    assert store.header(roll_id).revision == 2


def test_jobs_without_the_lines_settings_send_drop_and_expire_nothing(loom, store):
    roll_id = loom.roll(store, loom.defect(1, 1000))
    store.db.execute("UPDATE rolls SET aged_from = -1e9")
    with closing(Jobs(store.data)) as work:
        settle(work)
        assert work.backlog().counts["export"] == 1 and store.picture(roll_id, 1)
    with closing(Jobs(store.data, ExportSettings(), RetentionSettings())) as work:
        settle(work)
        until(lambda: work.backlog().counts["export"] == 0)
        assert not store.picture(roll_id, 1)


@pytest.mark.parametrize("table", ["pictures", "outbox", "rolls"])
def test_damage_that_a_job_meets_is_a_warning_that_says_how_to_restore(loom, tmp_path, zero_page, table, caplog):
    with Store(tmp_path) as store:
        loom.roll(store, loom.defect(1, 1000))
    zero_page(tmp_path, table)
    with closing(Jobs(tmp_path)) as work:
        settle(work)
        (warning,) = work.backlog().warnings
    assert "malformed" in warning and "newest backup" in warning and "Traceback" not in caplog.text
