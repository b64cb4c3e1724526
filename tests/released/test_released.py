"""What release 0.1.0 stored must open, whole, in every later release.

The archive was written by commit 9bfe73d from simulated cloth: a data folder, a recording, a calibration and a
settings file. Its `printed.json` holds what that commit printed for them. Never write it again with later code.
"""

import json
import socket
import sqlite3
import tarfile
import zlib
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from benchmarks.rig import Running, free_port, until
from weftscan.drivers.calibration import load_calibration
from weftscan.drivers.images import decode_image


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def printed(folder):
    return json.loads((folder / "printed.json").read_text())


@pytest.fixture
def ask(weftscan, folder):
    return lambda *words: list(
        map(json.loads, weftscan(*words, "--json", "--data", folder / "data").stdout.splitlines())
    )


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def says_all_of(new, old):
    """Whether everything that was said is said still. Keys may have been added."""
    if isinstance(old, dict):
        return all(key in new and says_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(says_all_of, new, old, strict=True))
    return new == old


def test_rolls_users_and_the_classifier_are_as_they_were(ask, printed, folder):
    assert says_all_of(ask("rolls"), printed["rolls"])
    assert says_all_of(ask("users", "list"), printed["users"])
    (guess,) = ask("classes", "predict", "mill", folder / "crop.png")
    assert guess | {"source": "crop.png"} == printed["predict"]


def test_certificates_are_unchanged(ask, printed):
    assert ask("report", "R-1") == [printed["reports"]["R-1"]]
    assert ask("report", "R-1", "--revision", 1) == [printed["first_revision"]]
    assert ask("report", "R-2") == [printed["reports"]["R-2"]]


def test_the_roll_that_was_left_open_keeps_its_record(ask, printed):
    (draft,), old = ask("report", "R-3"), printed["reports"]["R-3"]
    for key in ("defects", "gaps", "widths", "length_m", "rules", "inspection"):
        assert says_all_of(draft[key], old[key]), key
    assert (draft["grade"]["points"], draft["grade"]["verdict"]) == (old["grade"]["points"], "incomplete")


def test_the_style_keeps_its_settings_and_inspects_the_recording(ask, printed, folder):
    (style,), (old,) = ask("styles"), printed["styles"]
    for key in ("style", "version", "mm_per_px", "sensitivity", "least_mm", "classifier", "false_per_100m"):
        assert style[key] == old[key]
    (roll,) = ask("inspect", folder / "recording", "--style", "twill")
    assert (roll["length_m"], roll["gaps"]) == (printed["inspect"]["length_m"], [])
    for defect, before in zip(roll["defects"], printed["inspect"]["defects"], strict=True):
        assert defect["class"] == before["class"]
        assert defect["position_m"] == pytest.approx(before["position_m"], abs=0.003)


def test_the_calibration_is_read_exactly(folder):
    stored, calibration = (
        json.loads((folder / "calibration.json").read_text()),
        load_calibration(folder / "calibration.json"),
    )
    assert [camera.gain.tolist() for camera in calibration.cameras] == [camera["gain"] for camera in stored["cameras"]]
    assert [camera.x_px for camera in calibration.cameras] == [0, 448]


@pytest.mark.system
def test_the_daemon_goes_on_from_the_settings_file(folder, printed):
    with closing(sqlite3.connect(folder / "data/rolls.sqlite")) as db:
        pictures = db.execute("SELECT roll, number, png FROM pictures").fetchall()
        documents = db.execute("SELECT roll, revision, format, content FROM documents").fetchall()
    assert len(pictures) >= 10 and len(documents) == 12
    settings, port = folder / "weftscan.toml", free_port()
    settings.write_text(settings.read_text().replace("18080", str(port)))
    with (
        Running(folder / "data", "run", "--config", settings) as daemon,
        httpx.Client(base_url=f"http://127.0.0.1:{port}/api", auth=("anna", "correct horse"), timeout=60) as api,
    ):
        state = daemon.wait_for(lambda state: state.ready and state.length_m > 0.5)
        assert (state.order.number, state.order.lot, state.queued.number, state.queued.lot) == (
            "R-3",
            "Lot Ä7",
            "R-4",
            "L8",
        )
        until(lambda: listens(port))
        assert api.post("/line/acknowledge", auth=("wall", "battery staple")).status_code == 403
        for roll, number, png in pictures:
            assert (decode_image(api.get(f"/rolls/{roll}/defects/{number}/picture").content) == decode_image(png)).all()
        for roll, revision, form, content in documents:
            answer = api.get(f"/rolls/{roll}/certificate", params={"format": form, "revision": revision})
            assert answer.content == zlib.decompress(content)
        api.patch("/rolls/1", json={"lot": "changed"}).raise_for_status()
        revised, old = api.get("/rolls/1/certificate?format=json").json(), printed["reports"]["R-1"]
        assert revised["certificate"]["revision"] == 3
        assert all(says_all_of(revised[key], old[key]) for key in ("defects", "gaps", "grade", "rules", "widths"))
