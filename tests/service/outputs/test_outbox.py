import errno
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks.rig import until
from weftscan.files import remove_stale_partials, write_new
from weftscan.service.daemon.background.jobs import Jobs
from weftscan.service.outputs import outbox
from weftscan.service.reports.certificates import document, issue
from weftscan.service.storage.backup import back_up
from weftscan.service.storage.review import review
from weftscan.service.storage.roll_row import DEMO_MACHINE, has_line_rolls
from weftscan.service.storage.settings import ExportSettings
from weftscan.service.storage.store import Store


@pytest.fixture
def erp(tmp_path):
    (tmp_path / "share/erp").mkdir(parents=True)
    return ExportSettings(folder=tmp_path / "share/erp")


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    monkeypatch.setattr("weftscan.service.reports.certificates.FORMATS", ("csv", "json"))


def send(store, settings, *roll_ids):
    for roll_id in roll_ids:
        issue(store, roll_id)
    while outbox.deliver(store, settings):
        pass
    return {path.name: path.read_bytes() for path in settings.folder.iterdir()}


def test_two_machines_that_export_one_number_keep_both_certificates(loom, store, tmp_path, erp):
    failed = loom.roll(store, *(loom.defect(n, n * 1000) for n in range(1, 9)), number="4711", machine="frame 1")
    first = send(store, erp, failed)
    with Store(tmp_path / "other") as other:
        both = send(other, erp, loom.roll(other, number="4711", machine="frame/2"))
    records = [json.loads(content) for name, content in sorted(both.items()) if name.endswith("json")]
    assert [(one["roll"]["machine"], one["grade"]["verdict"]) for one in records] == [
        ("frame 1", "fail"),
        ("frame/2", "pass"),
    ]
    assert set(first) == {"4711_run1_rev1.csv", "4711_run1_rev1.json"} and first.items() <= both.items()
    assert len({name.rpartition(".")[0] for name in both}) == 2 and b"frame 1" in first["4711_run1_rev1.csv"]


def test_machines_with_no_name_are_told_apart(loom, store, tmp_path):
    with Store(tmp_path / "other") as other:
        names = {one.row(loom.roll(one))["machine"] for one in (store, store, other)}
    assert len(names) == 2


def test_reviewing_again_after_each_restore_replaces_nothing_and_sending_again_adds_nothing(loom, store, tmp_path, erp):
    roll_id = loom.roll(store, loom.defect(1, 1000), number="R-1", machine="frame")
    issue(store, roll_id)
    back_up(store.data, tmp_path / "backup", {})
    for name in ("slub", "stain", "knot"):
        with Store(shutil.copytree(tmp_path / "backup", tmp_path / name)) as restored:
            review(restored, roll_id, 1, "confirmed", name)
            files = send(restored, erp, roll_id)
    assert {name: json.loads(files[name])["defects"][0]["class"] for name in files if name.endswith("json")} == {
        "R-1_run1_rev1.json": "spot",
        "R-1_run1_rev2.json": "slub",
        "R-1_run1_rev2_frame.json": "stain",
        "R-1_run1_rev2_frame_2.json": "knot",
    }


def test_of_many_writers_at_once_one_gets_the_name(tmp_path):
    together = threading.Barrier(8)

    def write(content):
        together.wait()
        try:
            write_new(tmp_path / "roll.json", content)
        except FileExistsError:
            return None
        return content

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(write, [bytes([number]) for number in range(8)]))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [winner]


def test_a_share_with_no_hard_links_is_written_to(loom, store, erp, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    roll_id = loom.roll(store, number="../R/1")
    assert set(send(store, erp, roll_id).values()) == {document(store, roll_id, kind) for kind in ("csv", "json")}


def test_a_folder_that_has_gone_is_a_warning_and_is_delivered_to_when_it_is_back(loom, store, erp, monkeypatch):
    monkeypatch.setattr(outbox, "POLL_S", 0.01)
    share = erp.folder.parent
    away = share.rename(share.with_name("away"))
    issue(store, loom.roll(store))
    with closing(Jobs(store.data, erp)) as work:
        (warning,) = until(lambda: work.backlog().warnings)
        assert str(erp.folder) in warning and not share.exists() and store.backlog()["export"] == 1
        away.rename(share)
        until(lambda: not work.backlog().warnings and not store.backlog()["export"])
    assert len(list(erp.folder.iterdir())) == 2


@pytest.mark.parametrize("depth", [0, 1])
def test_a_mount_point_with_nothing_mounted_is_not_taken_for_the_share(loom, store, erp, monkeypatch, depth):
    mounted = {erp.folder.parents[-1], share := (erp.folder, erp.folder.parent)[depth]}
    monkeypatch.setattr(os.path, "ismount", mounted.__contains__)
    assert send(store, erp) == {}
    mounted.remove(share)
    with Store(store.data) as restarted, pytest.raises(OSError, match="no longer mounted"):
        send(restarted, erp, loom.roll(store))
    assert not any(erp.folder.iterdir())
    mounted.add(share)
    assert len(send(store, erp)) == 2
    mounted.remove(share)
    (erp.folder / ".local").touch()
    assert len(send(store, erp, loom.roll(store))) == 5


def test_a_folder_that_hangs_is_a_warning_and_holds_up_nothing(loom, store, erp, monkeypatch):
    stuck, freed, export = threading.Event(), threading.Event(), outbox.export
    monkeypatch.setattr(outbox, "export", lambda *what: (stuck.set(), freed.wait(60), export(*what)))
    monkeypatch.setattr(outbox, "HUNG_S", 0.01)
    issue(store, loom.roll(store))
    with closing(Jobs(store.data, erp)) as work:
        assert stuck.wait(60)
        later = loom.roll(store)
        while work.step():
            pass
        assert (store.header(later).revision, store.backlog()["export"]) == (1, 2)
        assert "does not answer" in until(lambda: work.backlog().warnings)[0]
        freed.set()
        until(lambda: not store.backlog()["export"])
    assert len(list(erp.folder.iterdir())) == 4


def test_no_export_is_overwritten_by_another_roll_and_no_replay_or_demo_is_exported(loom, store, erp):
    others = loom.roll(store, source="recording"), loom.roll(store, machine=DEMO_MACHINE)
    assert not has_line_rolls(store)
    misnamed = loom.roll(store, number="R-17")
    issue(store, misnamed)
    store.rename(misnamed, "R-71", "")
    names = send(store, erp, misnamed, loom.roll(store, number="R-17"), *others)
    assert {name.partition(".")[0] for name in names} == {"R-17_run1_rev1", "R-71_run1_rev2", "R-17_run2_rev1"}
    assert store.header(others[0]).number == f"replay-{others[0]}" and has_line_rolls(store)


def test_only_old_files_that_a_kill_left_half_written_are_removed(tmp_path):
    old, young, foreign = (tmp_path / f".{name}.partial" for name in ("a" * 32, "b" * 32, "theirs"))
    for path in (old, young, foreign):
        path.touch()
        os.utime(path, None if path is young else (0, 0))
    remove_stale_partials(tmp_path)
    assert set(tmp_path.iterdir()) == {young, foreign}
