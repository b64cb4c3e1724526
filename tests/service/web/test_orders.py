"""Orders, lots, sign-offs and quality through the API, and through the console in Chromium."""

import pytest
from playwright.sync_api import expect

from benchmarks.browser import console_of
from benchmarks.rig import Daemon
from benchmarks.stock import BAD_LOOM, ROLLERS, made_up_mill, made_up_roll
from tests.small_line import style
from weftscan.service.access.users import Users
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles

LIST = "roll,order,customer,style,lot,loom\nW-1,SO/1?,<b>Acme</b>,twill,7,L9\n"


def test_a_long_list_is_imported_and_its_order_grades_a_roll(client):
    rows = "".join(f"R-{number},SO-1,Acme,four-point-imperial\n" for number in range(1, 1001))
    assert client.post("/api/orders", content=f"roll,order,customer,rules\n{rows}").json()["rolls"] == 1000
    assert "no header row" in client.post("/api/orders", content="a,b").json()["detail"]
    header = client.patch("/api/rolls/1", json={"order": "SO-1"}).json()
    assert (header["customer"], header["units"]) == ("Acme", "imperial")
    report = client.get("/api/lots/report", params={"order": "SO-1"}).json()
    assert (report["verdict"], len(report["rolls"]), len(report["missing"])) == ("incomplete", 1, 999)
    assert client.get("/api/lots/document?roll=R-1&format=pdf").content.startswith(b"%PDF")
    assert client.get("/api/lots/report").status_code == 400
    assert client.delete("/api/orders?order=SO-1").status_code == 204
    assert client.get("/api/orders").json() == []


def test_a_gap_is_closed_in_the_name_of_the_login(serve, stocked):
    decision = {"gaps": [1], "closed": "cut out"}
    assert serve().patch("/api/rolls/1/gaps", json=decision).status_code == 400
    Users(stocked).put("inspector", "long enough")
    answer = serve(login=True).patch(
        "/api/rolls/1/gaps", json=decision | {"name": "another"}, auth=("inspector", "long enough")
    )
    assert answer.json()[0]["closure"]["name"] == "inspector"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def upload(page, name, text):
    press(page, name)
    page.get_by_label("CSV file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": text.encode()})
    press(page, "Import")


@pytest.mark.system
def test_from_the_order_list_to_the_quality_page(page, tmp_path):
    data = tmp_path / "data"
    Styles(data).save(style())
    with Store(data) as store:
        made_up_mill(store, rolls=75, defects=40, length_m=100)
        store.db.executescript("UPDATE rolls SET certified = changes; DELETE FROM rollers")
        failed = made_up_roll(store, defects=4, length_m=10, number="F-1")
    with Daemon(data, "sim:twill?length_m=0.6&camera_px=512&nuisance=0", speed=2) as daemon:
        address = console_of(daemon)
        page.goto(f"{address}/#/orders")
        upload(page, "Import orders", LIST + "W-1,SO-2")
        expect(page.locator("dialog")).to_contain_text("line 3")
        press(page, "Cancel")
        upload(page, "Import orders", LIST)
        expect(page.get_by_role("cell", name="<b>Acme</b>")).to_be_visible()

        page.goto(f"{address}/#/live")
        page.get_by_label("Lot", exact=True).fill("the last lot")
        press(page, "More")
        page.get_by_label("Shift").fill("Night")
        press(page, "Save")
        page.get_by_label("Next roll number").fill("W-1")
        press(page, "Start roll")
        expect(page.locator(".running")).to_contain_text(
            "lot 7 · order SO/1? · customer <b>Acme</b> · loom L9 · shift Night"
        )

        page.goto(f"{address}/#/review/{failed}")
        page.request.put(f"{address}/api/rolls/{failed}/defects/3/review", data={"review": "dismissed"})
        press(page, "Sign")
        page.get_by_label("Your name").fill("Night QC")
        press(page, "Sign")
        expect(page.get_by_text("by Night QC")).to_be_visible()

        page.goto(f"{address}/#/rolls/{failed}")
        press(page, "Close")
        page.get_by_label("Inspected by hand").check()
        page.get_by_label("Your name").fill("Day QC")
        press(page, "Save")
        expect(page.locator(".records .chip", has_text="Inspected by hand")).to_be_visible()
        certificate = page.request.get(f"{address}/api/rolls/{failed}/certificate?format=html").text()
        assert "Night QC" in certificate and "Day QC" in certificate
        press(page, "Order")
        page.get_by_label("Order", exact=True).fill("SO/1?")
        press(page, "Save")
        page.get_by_role("link", name="SO/1?").click()
        expect(page.locator(".outcome")).to_contain_text("1 roll incomplete: W-1")

        page.goto(f"{address}/#/quality")
        expect(page.get_by_text("not counted yet")).to_be_hidden()
        expect(page.locator("tbody tr").first).to_contain_text(BAD_LOOM)
        expect(page.locator("tbody tr").first).to_contain_text("Worse")
        press(page, "Roller")
        expect(page.get_by_text("No listed roller").first).to_be_visible()
        upload(page, "Import rollers", ROLLERS)
        expect(page.get_by_text("Take-up of loom L1")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert "Take-up of loom L1,628.3" in download.value.path().read_text()


@pytest.mark.system
@pytest.mark.parametrize(("path", "nothing"), [("rolls", "No roll matches"), ("orders", "No such lot has run")])
def test_a_search_narrows_the_list_as_it_is_typed(client, page, path, nothing):
    page.goto(f"{client.base_url}/#/{path}")
    page.get_by_label("Search").fill("red")
    expect(page.get_by_text(nothing)).to_be_visible()
    page.get_by_label("Search").fill("blu")
    expect(page.get_by_role("cell", name="Blue")).to_be_visible()
