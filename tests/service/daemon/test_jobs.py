import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from weftscan.service.classify.files import Classifiers
from weftscan.service.classify.kernel import fit, look_at
from weftscan.service.daemon.background import jobs
from weftscan.service.daemon.background.jobs import Jobs
from weftscan.service.model import Picture
from weftscan.service.outputs import outbox
from weftscan.service.reports.certificates import document, issue
from weftscan.service.storage.defect_jobs import classify_roll
from weftscan.service.storage.ledger import Ledger
from weftscan.service.storage.review import review
from weftscan.service.storage.settings import ExportSettings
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


def test_an_export_that_fails_is_kept_and_delivered_later(loom, store, tmp_path):
    settings = ExportSettings(folder=tmp_path / "erp")
    settings.folder.write_text("in the way")
    roll_id = loom.roll(store, number="../R/1")
    issue(store, roll_id)
    with pytest.raises(OSError):
        outbox.deliver(store, settings)
    settings.folder.unlink()
    with Store(store.data) as restarted:
        assert [outbox.deliver(restarted, settings) for _ in range(2)] == [True, False]
    delivered = {path.suffix[1:]: path.read_bytes() for path in settings.folder.iterdir()}
    assert delivered == {kind: document(store, roll_id, kind) for kind in ("csv", "json")}


def test_a_folder_that_hangs_holds_up_nothing(loom, store, tmp_path, monkeypatch):
    stuck, freed, write = threading.Event(), threading.Event(), outbox.write_atomically
    monkeypatch.setattr(outbox, "write_atomically", lambda *file: (stuck.set(), freed.wait(60), write(*file)))
    issue(store, loom.roll(store))
    with closing(Jobs(store.data, ExportSettings(folder=tmp_path / "erp"))) as work:
        assert stuck.wait(60)
        later = loom.roll(store)
        settle(work)
        assert (store.header(later).revision, store.backlog()["export"]) == (1, 2)
        freed.set()
        deadline = time.monotonic() + 60
        while store.backlog()["export"] and time.monotonic() < deadline:
            time.sleep(0.02)
    assert len(list((tmp_path / "erp").iterdir())) == 4


def test_no_export_is_overwritten_by_another_roll_and_no_replay_is_exported(loom, store, tmp_path):
    settings = ExportSettings(folder=tmp_path / "erp", formats=["json"])
    misnamed = loom.roll(store, number="R-17")
    issue(store, misnamed)
    store.rename(misnamed, "R-71", "")
    for roll_id in (misnamed, loom.roll(store, number="R-17"), replayed := loom.roll(store, source="recording")):
        issue(store, roll_id)
    while outbox.deliver(store, settings):
        pass
    names = {path.name for path in settings.folder.iterdir()}
    assert names == {"R-17_run1_rev1.json", "R-71_run1_rev2.json", "R-17_run2_rev1.json"}
    assert store.header(replayed).number == f"replay-{replayed}"
