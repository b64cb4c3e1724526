import csv
import io
import json

import pytest

from benchmarks.stock import made_up_roll
from weftscan.service.storage.store import Store


@pytest.fixture
def shaded(stocked):
    """Roll 2, whose metres 4 and 5 are a quarter darker."""
    with Store(stocked) as store:
        made_up_roll(store, 1, 10, number="=R-2", shade=lambda metre: 0.75 if metre in (4, 5) else 1)
    return stocked


def test_the_api_the_csv_the_command_and_the_certificate_give_the_same_metres(shaded, client, weftscan):
    metres = client.get("/api/rolls/2/metres").json()
    assert [metre["start_m"] for metre in metres if metre.get("off_limits")] == [4, 5]
    assert client.get("/api/rolls/2/metres?from_m=7.5").json() == metres[7:]
    assert client.get("/api/rolls/2/certificate?format=json").json()["metres"] == metres
    assert list(map(json.loads, weftscan("metres", "=R-2", "--data", shaded, "--json").stdout.splitlines())) == metres
    rows = list(csv.DictReader(io.StringIO(client.get("/api/rolls/2/metres?format=csv").content.decode("utf-8-sig"))))
    assert [float(row["shade_right"]) for row in rows] == [metre["shade"][2] for metre in metres]
    assert (rows[4]["roll"], rows[4]["off_limits"]) == ("'=R-2", "shading")
    assert "colour is not measured" in client.get("/api/rolls/2/certificate?format=html").text
    plots = client.get("/api/rolls/2/plots").json()["plots"]
    assert {plot["title"]: plot["off_limits"] for plot in plots if plot["off_limits"]} == {"Shade": [4, 5]}
    assert client.get("/api/rolls/1/metres").json() == []
    assert client.get("/api/rolls/3/plots").status_code == 404


@pytest.mark.system
def test_a_rolls_page_plots_its_measurements_or_says_that_it_has_none(shaded, client, page):
    from playwright.sync_api import expect

    page.goto(f"{client.base_url}/#/rolls/2")
    expect(page.get_by_role("group", name="Density")).to_contain_text("picks30.0ends40.0")
    expect(page.get_by_label("Measurements")).to_contain_text("2.00 m differs in shade from other metres")
    page.goto(f"{client.base_url}/#/rolls/1")
    expect(page.get_by_role("group", name="Density")).to_contain_text("Not measured")
