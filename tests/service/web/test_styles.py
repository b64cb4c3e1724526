"""Saving, restoring and trying styles over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.small_line import style
from weftscan.service.storage.styles import Styles

CHANGE = {"name": "twill", "sensitivity": 1.2, "least_mm": 0}


@pytest.fixture
def styles(stocked):
    Styles(stocked).save(style())
    return Styles(stocked)


def test_a_save_may_be_repeated_but_not_made_over_a_version_that_was_not_seen(client, styles):
    for body in (CHANGE | {"version": 1}, CHANGE | {"version": 1}, CHANGE):
        assert client.post("/api/styles", json=body).json()["version"] == 2
    stale = client.post("/api/styles", json=CHANGE | {"version": 1, "least_mm": 3})
    assert stale.status_code == 409 and "version 2" in stale.json()["detail"]
    assert client.post("/api/styles/restore", json={"name": "twill", "restore": 1, "version": 1}).status_code == 409
    assert styles.newest("twill") == 2


def test_saves_at_the_same_moment_each_get_a_version(styles):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda least_mm: styles.save(replace(style(), least_mm=least_mm)), (1, 2, 3, 4)))
    assert sorted(styles.load("twill", version).least_mm for version in styles.versions("twill")) == [0, 1, 2, 3, 4]


def test_earlier_versions_are_listed_and_restored_as_the_next(client, styles, stocked, weftscan):
    client.post("/api/styles", json=CHANGE)
    for _ in range(2):
        assert client.post("/api/styles/restore", json={"name": "twill", "restore": 1}).json()["version"] == 3
    listed = client.get("/api/styles/versions", params={"name": "twill"}).json()
    assert [(one["version"], one["sensitivity"]) for one in listed] == [(3, 1), (2, 1.2), (1, 1)]
    printed = weftscan("styles", "twill", "--restore", 2, "--versions", "--json", "--data", stocked).stdout
    assert [json.loads(line)["sensitivity"] for line in printed.splitlines()] == [1, 1.2, 1, 1.2]


def test_a_classifier_stays_unless_it_is_named_and_must_exist(client, styles):
    styles.save(replace(style(), classifier="mill"))
    assert client.post("/api/styles", json=CHANGE).json()["classifier"] == "mill"
    assert client.post("/api/styles", json=CHANGE | {"classifier": "absent"}).status_code == 400
    assert client.post("/api/styles", json=CHANGE | {"classifier": None}).json()["classifier"] is None


def test_a_trial_with_no_settings_takes_the_rolls_own(client, stocked):
    Styles(stocked).save(replace(style(), least_mm=6))  # larger than every defect of the stored roll
    trial = client.get("/api/rolls/1/trial").json()
    assert (trial["gained"], trial["lost"], trial["as_it_ran"]["least_mm"]) == (0, 0, 6)
    assert trial["grade"] == trial["as_it_ran"]["grade"] == client.get("/api/rolls/1").json()["grade"]
