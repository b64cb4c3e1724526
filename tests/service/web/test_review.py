"""Verdicts, added defects, classes and renaming over HTTP, repeated and from outdated views."""

import io
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.stock import made_up_roll
from weftscan.errors import InputError
from weftscan.service.classify.names import class_of, folder_of
from weftscan.service.classify.training import labelled_files
from weftscan.service.grading.rules import IMPERIAL
from weftscan.service.model import Box, Gap
from weftscan.service.storage.review import add_defect
from weftscan.service.storage.store import Store
from weftscan.service.storage.writer import RollWriter

MISSED = {"position_m": 9.5, "across_mm": 800, "length_mm": 30, "width_mm": 2, "class": "slub"}


@pytest.fixture
def store(stocked):
    with Store(stocked) as opened:
        yield opened


def look(client, number, roll=1):
    defect = client.get(f"/api/rolls/{roll}/defects/{number}").json()
    return {key: defect[key] for key in ("review", "class", "box_px")}


def judge(client, number, review, name=None, seen=None, roll=1):
    body = {"review": review, "class": name, "seen": seen}
    return client.put(f"/api/rolls/{roll}/defects/{number}/review", json=body)


def test_a_verdict_may_be_repeated_but_not_given_over_one_that_was_not_seen(client):
    fresh = look(client, 1)
    first = judge(client, 1, "confirmed", "oil", fresh)
    changes = client.get("/api/rolls/1/header").json()["changes"]
    assert judge(client, 1, "confirmed", "oil", fresh).json() == first.json()
    for stale in (("dismissed", None), ("confirmed", None), ("confirmed", "knot"), (None, None)):
        refused = judge(client, 1, *stale, fresh)
        assert refused.status_code == 409 and "confirmed as oil" in refused.json()["detail"]
    assert client.get("/api/rolls/1/header").json()["changes"] == changes
    assert judge(client, 1, "dismissed", seen=look(client, 1)).json()["review"] == "dismissed"


def test_a_growing_defect_keeps_the_class_that_was_seen_and_is_not_dismissed_in_silence(client, store, loom):
    writer = RollWriter.start(store, loom.style)

    def grow(lines, name):
        defects = (loom.defect(n, 0, x=300 * n, lines=lines, name=name, growing=True) for n in (1, 2, 3, 4))
        loom.commit(writer, loom.band(writer.lines, *defects))

    grow(10, "spot")
    seen = look(client, 1, roll=2)
    judge(client, 2, "confirmed", roll=2)
    judge(client, 3, "dismissed", roll=2)
    grow(400, "warp line")
    store.db.execute("UPDATE defects SET guess = 'crease', harmless = 1 WHERE roll = 2 AND number < 3")
    judge(client, 1, "confirmed", seen=seen, roll=2)
    assert "has grown" in judge(client, 4, "dismissed", seen=seen, roll=2).json()["detail"]
    listed = [client.get(f"/api/rolls/2/defects/{number}").json() for number in (1, 2, 3, 4)]
    assert [(one["class"], one["counts"], one["outgrew_dismissal"]) for one in listed] == [
        ("spot", True, False),
        ("spot", True, False),
        ("warp line", True, True),
        ("warp line", True, False),
    ]


def test_a_defect_is_added_once_and_taking_it_back_never_hits_a_later_one(client):
    before = client.get("/api/rolls/1").json()
    assert [client.post("/api/rolls/1/defects", json=MISSED).json()["label"] for _ in range(2)] == ["A1", "A1"]
    assert judge(client, -1, None).json()["counts"] is False
    after = client.get("/api/rolls/1").json()
    assert (after["grade"], after["entries"]) == (before["grade"], before["entries"])
    assert client.post("/api/rolls/1/defects", json=MISSED).json()["label"] == "A2"
    assert judge(client, -1, None).status_code == 404
    assert client.get("/api/rolls/1").json()["entries"] == before["entries"] + 1


@pytest.mark.parametrize(
    ("place", "fault"),
    [
        ((0.1, 800, 5, 5), "none was under the cameras"),
        ((0.5, 40, 5, 5), "lie off the cloth, which is from 1.969 to 61.02 in"),
        ((0.5, 1560, 5, 5), "lie off the cloth"),
        ((0.5, 1500, 5, 200), "reach off the cloth"),
        ((1.7, 800, 100, 5), "past the roll's end, at 1.91 yd"),
        ((1.75, 800, 0, 5), "before the roll's end"),
        ((0.5, 800, 2, 1500), None),
        ((0.25, 52, 1500, 10), None),
        ((1.3, 800, 5, 5), None),  # in the gap
    ],
)
def test_an_added_defect_must_lie_on_the_cloth(loom, tmp_path, place, fault):
    with Store(tmp_path) as store:
        writer = RollWriter.start(store, loom.style, rules=IMPERIAL)
        blind = loom.band(1250, edges=None, gaps=[Gap(Box(0, 1250, 1600, 250), "no light")])
        for band in (loom.band(0, edges=None), loom.band(250, lines=1000), blind, loom.band(1500)):
            writer.stage(band)
        writer.end()
        if fault:
            with pytest.raises(InputError, match=fault):
                add_defect(store, 1, *place, "slub")
        else:
            assert add_defect(store, 1, *place, "slub").box.end_line <= 1750


def test_a_class_keeps_its_key_and_has_one_spelling(client):
    for number, name in enumerate(["slub", "knot", "Stain", " SLUB ", "Broken  end", "broken end"], 1):
        judge(client, number, "confirmed", name)
    judge(client, 2, None)
    assert client.get("/api/classes").json()[6:] == ["slub", "knot", "Broken end"]
    assert [look(client, number)["class"] for number in (3, 4, 6)] == ["stain", "slub", "Broken end"]
    for name in ("unknown", "Unknown", "defect-free"):
        assert judge(client, 7, "confirmed", name).status_code == 400
        assert client.post("/api/rolls/1/defects", json=MISSED | {"class": name}).status_code == 400
    moved = client.put("/api/classes/key", json={"class": "broken end", "key": 7})
    assert moved.json()[6:] == ["Broken end", "knot", "slub"]
    assert client.put("/api/classes/key", json={"class": "hole", "key": 7}).status_code == 400


def test_exported_crops_come_back_under_their_names_without_the_classes_that_cannot_train(client, store, tmp_path):
    store.db.execute("UPDATE defects SET guess = 'unknown' WHERE number = 8")
    for number, name in enumerate(["oil/grease", "Oil/Grease", "oil/grease", None, None, None, "knot"], 1):
        judge(client, number, "confirmed" if name else "dismissed", name)
    assert judge(client, 8, "confirmed").json()["counts"]
    zipfile.ZipFile(io.BytesIO(client.get("/api/crops").content)).extractall(tmp_path / "crops")
    files, skipped = labelled_files(tmp_path / "crops")
    assert ({name: len(own) for name, own in files.items()}, [*skipped]) == (
        {"defect-free": 3, "oil/grease": 3},
        ["knot"],
    )
    next((tmp_path / "crops" / "defect-free").iterdir()).unlink()
    with pytest.raises(InputError, match="has 1; 'defect-free' is skipped"):
        labelled_files(tmp_path / "crops")


@given(st.text("%2Ff5/\\. :conЖ", min_size=1, max_size=8))
def test_any_class_survives_being_a_folder(name):
    folder = folder_of(name)
    assert class_of(folder) == name
    assert not (set(folder) & set("/\\:") or folder.startswith(".") or folder.endswith((".", " ")) or folder == "con")


def test_statistics_leave_out_replays_and_seams(client, store, loom):
    style = replace(loom.style, name="poplin")
    loom.roll(store, loom.defect(1, 100), style=style, source="a recording")
    defects = (loom.defect(n, 500 * n, name=name) for n, name in enumerate(["seam", "Stain", "stain"], 1))
    loom.roll(store, *defects, style=style)
    counts = [count for count in client.get("/api/statistics").json() if count["style"] == "poplin"]
    assert counts == [{"style": "poplin", "class": "stain", "count": 2}]


def test_a_renamed_roll_is_found_by_its_certified_number_and_may_return_to_it(client, store):
    for number in ("R-120", "R-1"):
        client.get("/api/rolls/1/certificate?format=csv")
        header = client.patch("/api/rolls/1", json={"number": number}).json()
        assert (header["number"], header["run"]) == (number, 1)
    assert store.find("R-120") == store.find("R-120#1") == 1
    assert [one["earlier_numbers"] for one in client.get("/api/rolls", params={"text": "r-120"}).json()] == [["R-120"]]


def test_another_rolls_number_is_taken_only_as_a_rerun_and_a_stale_rename_is_refused(client, store):
    made_up_roll(store, 1, 1, number="R-2")
    refused = client.patch("/api/rolls/2", json={"number": "R-1", "held": True})
    assert refused.status_code == 409 and "run 2" in refused.json()["detail"]
    assert (store.header(2).number, store.header(2).held) == ("R-2", False)
    rerun = {"number": "R-1", "rerun": True, "seen": {"number": "R-2", "lot": ""}}
    assert [client.patch("/api/rolls/2", json=rerun).json()["run"] for _ in range(2)] == [2, 2]
    assert client.patch("/api/rolls/2", json=rerun | {"number": "R-3"}).status_code == 409
