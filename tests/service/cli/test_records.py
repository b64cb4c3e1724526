import json

import pytest

from weftscan.files import write_atomically
from weftscan.service.daemon.machine_files import note_settings
from weftscan.service.storage.store import Store
from weftscan.service.storage.writer import RollWriter


@pytest.mark.parametrize(
    ("units", "length", "width", "sizes", "hole", "expected"),
    [
        ("imperial", 120, 46, [2] * 4 + [5] * 3 + [8] * 2 + [12], 1.5, (24, 15.65)),
        ("metric", 100, 1500, [50] * 7 + [100] * 4 + [200] * 2 + [300], 30, (29, 19.33)),
    ],
)
def test_the_trades_worked_examples(weftscan, tmp_path, units, length, width, sizes, hole, expected):
    rows = [f"{3 * n + 0.5},{size},0.5,slub" for n, size in enumerate(sizes)] + [f"90,{hole},1,hole"]
    (tmp_path / "list.csv").write_text("\n".join(["position,length,width,class", *rows]))
    command = "grade", tmp_path / "list.csv", "--length", length, "--width", width, "--units", units
    grade = json.loads(weftscan(*command, "--json").stdout)
    assert (grade["points"], grade["points_per_100"], grade["verdict"]) == (*expected, "pass")
    assert "Grade: fail" in weftscan(*command, "--limit", 15).stdout


def test_rolls_are_listed_held_and_reported(weftscan, loom, store, tmp_path):
    for _ in range(2):
        loom.roll(store, loom.defect(1, 100), number="R-1")
    weftscan("hold", "R-1#1", "--data", store.data)
    listed = [json.loads(line) for line in weftscan("rolls", "--json", "--data", store.data).stdout.splitlines()]
    assert [(roll["run"], roll["held"], roll["verdict"]) for roll in listed] == [(2, False, "pass"), (1, True, "pass")]
    assert "on hold" in weftscan("rolls", "r-1", "--data", store.data).stdout
    weftscan("report", "R-1", "--out", tmp_path / "out", "--data", store.data)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        f"R-1_run2_rev1.{kind}" for kind in ("csv", "html", "json", "pdf")
    ]
    assert (
        weftscan("report", "R-1", "--json", "--data", store.data).stdout
        == (tmp_path / "out/R-1_run2_rev1.json").read_text()
    )
    assert weftscan("report", "R-2", "--data", store.data, code=2).stderr.count("\n") == 1


def test_a_backup_taken_in_mid_write_is_a_data_folder(weftscan, loom, store, tmp_path):
    running = RollWriter.start(store, loom.style, "R-1")
    loom.commit(running, loom.band(0, loom.defect(1, 100)))
    (store.data / "rules").mkdir()
    (store.data / "rules/buyer.toml").write_text("limit = 30")
    with store.transaction():
        store.db.execute("DELETE FROM defects")
        weftscan("backup", tmp_path / "copy", "--data", store.data)
    with Store(tmp_path / "copy") as copy:
        assert copy.picture(copy.find("R-1"), 1) is not None
    assert (tmp_path / "copy/rules/buyer.toml").exists()
    assert "not empty" in weftscan("backup", tmp_path / "copy", "--data", store.data, code=2).stderr


def test_a_backup_holds_the_settings_and_all_that_they_name(weftscan, store, tmp_path):
    (etc := tmp_path / "etc").mkdir()
    for name in ("etc/calibration.json", "etc/racer.pfs", "etc/keys/a/w.key", "tls.pem", "etc/erp/old.csv", "etc/x"):
        write_atomically(tmp_path / name, name.encode())
    (etc / "line.toml").write_text(
        '[line]\ndevice_class = "BaslerGigE"\ncalibration = "calibration.json"'
        '\n[[line.cameras]]\nserial = "1"\npfs = "racer.pfs"\n'
        '[workers]\nkeys = "keys"\n[export]\nfolder = "erp"\n[web]\ncertificate = "../tls.pem"\nkey = "../tls.pem"\n'
    )
    note_settings(store.data, etc / "line.toml")
    weftscan("backup", copy := tmp_path / "copy", "--data", store.data)
    assert {str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file()} == {
        *("rolls.sqlite", f"elsewhere{tmp_path}/tls.pem"),
        *(f"settings/{name}" for name in ("line.toml", "calibration.json", "racer.pfs", "keys/a/w.key")),
    }
    (etc / "line.toml").unlink()
    assert "not all the settings" in weftscan("backup", tmp_path / "next", "--data", store.data, code=2).stderr
    assert (tmp_path / "next/rolls.sqlite").exists()


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(["rolls"], marks=pytest.mark.system),
        pytest.param(["report", "R-1", "--json"], marks=pytest.mark.system),
        pytest.param(["hold", "R-1"], marks=pytest.mark.system),
        ["backup"],
    ],
)
def test_a_damaged_database_is_one_line_that_says_how_to_restore(weftscan, loom, tmp_path, zero_page, command):
    with Store(tmp_path) as store:
        loom.roll(store, number="R-1")
    zero_page(tmp_path, "rolls")
    (line,) = weftscan(*command, "--data", tmp_path, code=2).stderr.splitlines()
    assert "rolls.sqlite: database disk image is malformed" in line and "newest backup" in line
    assert not list(tmp_path.glob("backups/*"))
