import io
import zipfile

import pytest

from benchmarks.stock import made_up_roll
from weftscan.service.storage.store import Store
from weftscan.service.web import roll_map

MISSED = {"position_m": 9.5, "across_mm": 800, "length_mm": 300, "width_mm": 2, "class": "slub"}


def test_history_is_searched_by_any_part_of_number_lot_or_style(client):
    found = {text: len(client.get("/api/rolls", params={"text": text}).json()) for text in ("r-1", "BLU", "%", "'")}
    assert found == {"r-1": 1, "BLU": 1, "%": 0, "'": 0}


def test_a_review_keeps_both_verdicts_and_the_certificate_follows_as_a_revision(client):
    first = client.get("/api/rolls/1/certificate", params={"format": "json"})
    for number in range(1, 11):
        client.put(f"/api/rolls/1/defects/{number}/review", json={"review": "dismissed"})
    changed = client.put("/api/rolls/1/defects/1/review", json={"review": "confirmed", "class": "oil"}).json()
    assert (changed["class"], changed["machine_class"], changed["counts"]) == ("oil", "spot", True)
    roll = client.get("/api/rolls/1").json()
    assert (roll["grade"]["points"], roll["grade"]["verdict"], roll["unreviewed"]) == (1, "pass", 0)
    assert client.get("/api/rolls/1/certificate").content.startswith(b"%PDF")
    assert sorted(one["verdict"] for one in client.get("/api/rolls/1/certificates").json()) == ["fail", "pass"]
    assert client.get("/api/rolls/1/certificate", params={"format": "json", "revision": 1}).content == first.content
    assert client.get("/api/statistics").json() == [{"style": "twill", "class": "oil", "count": 1}]


def test_a_missed_defect_is_added_where_it_was_said_to_be(client):
    added = client.post("/api/rolls/1/defects", json=MISSED).json()
    assert (added["position_m"], added["across_mm"]) == pytest.approx((9.5, 800), abs=0.2)
    assert added["number"] in [
        mark[0] for mark in client.get("/api/rolls/1/map", params={"from_m": 9.4}).json()["marks"]
    ]
    assert client.get("/api/classes").json()[-1] == "slub"
    beyond = client.post("/api/rolls/1/defects", json=MISSED | {"position_m": 11})
    assert (beyond.status_code, "position" in beyond.json()["detail"]) == (400, True)


def test_reviewed_crops_come_in_one_folder_a_class_whatever_it_is_called(client):
    client.put("/api/rolls/1/defects/1/review", json={"review": "dismissed"})
    client.put("/api/rolls/1/defects/2/review", json={"review": "confirmed", "class": "../up"})
    with zipfile.ZipFile(io.BytesIO(client.get("/api/crops").content)) as archive:
        assert archive.testzip() is None
        folders = [name.split("/")[:-1] for name in archive.namelist()]
    assert len(folders) == 2
    assert ["defect-free"] in folders
    assert all(len(parts) == 1 and parts != [".."] for parts in folders)


def test_a_trial_tells_what_would_be_gained_and_lost_and_changes_nothing(client):
    client.put("/api/rolls/1/defects/10/review", json={"review": "confirmed"})
    before = client.get("/api/rolls/1").json()
    same, dull, keen = (client.get("/api/rolls/1/trial", params={"sensitivity": s}).json() for s in (1, 0.4, 2))
    assert (same["grade"], same["gained"], same["lost"]) == (before["grade"], 0, 0)
    assert (dull["defects"], dull["lost"], dull["lost_confirmed"]) == (3, 7, 1)
    assert (keen["defects"], keen["gained"], keen["complete"]) == (20, 10, True)
    only_holes = client.get("/api/rolls/1/trial", params={"sensitivity": 2, "least_mm": 6}).json()  # all are 5.6 mm
    assert (only_holes["defects"], [mark[5] for mark in only_holes["gained_marks"]]) == (4, ["hole", "hole"])
    assert client.get("/api/rolls/1").json() == before


def test_a_crowded_map_keeps_the_worst_and_says_so(client, monkeypatch):
    monkeypatch.setattr(roll_map, "MOST_MARKS", 3)
    monkeypatch.setattr(roll_map, "MOST_EDGES", 4)
    drawn = client.get("/api/rolls/1/map").json()
    assert ([mark[0] for mark in drawn["marks"]], drawn["thinned"], len(drawn["gaps"])) == ([1, 2, 3], True, 1)
    assert len(drawn["edges"]) <= 4
    assert (drawn["edges"][0][0], drawn["edges"][-1][1]) == pytest.approx((0, 10), abs=0.01)


def test_a_rolls_number_cannot_break_out_of_the_download_header(client, stocked):
    with Store(stocked) as store:
        roll_id = made_up_roll(store, 1, 1, number='织物"\r\nSet-Cookie: a=b/..')
    response = client.get(f"/api/rolls/{roll_id}/certificate", params={"format": "csv"})
    assert "set-cookie" not in response.headers
    assert response.headers["content-disposition"].startswith("attachment; filename*=UTF-8''%E7%BB%87")


def test_a_large_body_is_refused(client):
    assert client.post("/api/line/start", json={"lot": "x" * 20_000}).status_code == 413


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/api/rolls/2", None, 404),
        ("GET", f"/api/rolls/{10**30}/defects/1", None, 404),
        ("GET", "/api/rolls/1/map?from_m=nan", None, 422),
        ("GET", "/api/rolls?limit=1001", None, 422),
        ("GET", "/healthz", None, 503),
        ("PATCH", "/api/rolls/1", b'{"lot": "\\ud800"}', 422),
        ("POST", "/api/line/teach", b'{"style": "a", "length_m": NaN}', 422),
        ("POST", "/api/styles", b'{"name": "../x", "sensitivity": 1, "least_mm": 0}', 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests_are_refused_with_a_sentence(client, method, path, body, status):
    response = client.request(method, path, content=body, headers={"content-type": "application/json"})
    assert response.status_code == status
    assert isinstance(response.json()["detail"], str)
