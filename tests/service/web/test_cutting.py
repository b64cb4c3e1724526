import csv
import io
import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from weftscan.service.cli.defect_lists import RuleOptions
from weftscan.service.cutting.settings import CutSettings
from weftscan.service.grading.rules import IMPERIAL, METRIC
from weftscan.service.ipc.control import Live, LiveState, Status
from weftscan.service.model import Box, Gap, Origin
from weftscan.service.reports.issuing import Proposal, propose_again
from weftscan.service.reports.label import labels
from weftscan.service.reports.lot import report_lot
from weftscan.service.storage import documents, lots
from weftscan.service.storage.review import add_defect
from weftscan.service.storage.reviewed_crops import reviewed_crops
from weftscan.service.storage.sign_offs import close_gaps

ROLL = "/api/rolls/2"
SETTINGS = {"least": 30, "most": 80}


@pytest.fixture
def batch(stocked, store, loom):
    """Roll 2: 200 m with a hole at 70 m, a gap that was inspected by hand, and a bad stretch from 150 to 160 m."""
    bad = [loom.defect(10 + metre, 150_100 + 1000 * metre, lines=300, name="stain") for metre in range(10)]
    spots = loom.defect(1, 5000), loom.defect(2, 100_000, lines=100), loom.defect(4, 110_000)
    defects = *spots, loom.defect(3, 70_020, name="hole"), *bad
    gap = Gap(Box(0, 90_000, 1600, 500), "blurred")
    origin = Origin(order="O-7", customer="=Blue & Co")
    roll_id = loom.roll(store, *defects, metres=200, number="B-7", lot="L1", gaps=[gap], origin=origin)
    close_gaps(store, roll_id, [1], "inspected by hand", "the inspector")
    return roll_id


def accept(client, **more):
    return client.put(f"{ROLL}/cut-plan", json={"settings": SETTINGS} | more)


def scanned(pdf, folder):
    """What a barcode reader reads on each page, printed as coarsely as a label printer does."""
    (folder / "label.pdf").write_bytes(pdf)
    subprocess.run(["pdftoppm", "-r", "203", "-gray", "label.pdf", "page"], cwd=folder, check=True)
    pages = sorted(folder.glob("page-*"))
    read = subprocess.run(["zbarimg", "-q", "--raw", "--nodbus", *pages], capture_output=True, check=True).stdout
    for page in pages:
        page.unlink()
    return read.decode().splitlines()


def test_accepted_pieces_are_rolls_of_their_own_and_count_once(batch, client, store):
    client.put(f"{ROLL}/defects/4/review", json={"review": "dismissed"}).raise_for_status()
    counts, crops = store.statistics(), list(reviewed_crops(store))
    plan = accept(client, cuts=[70, 70.1, 140]).json()
    assert [(piece["quality"], piece["number"]) for piece in plan["pieces"]] == [
        *(("first", "B-7-P1"), ("waste", None), ("first", "B-7-P2"), ("second", "B-7-P3")),
    ]
    assert accept(client, cuts=[70, 70.1, 140]).json() == plan
    piece = plan["pieces"][2]
    record = client.get(f"/api/rolls/{piece['id']}/certificate?format=json").json()
    assert (record["length_m"], record["grade"], record["by_hand_m"]) == (69.9, piece["grade"], 0.5)
    assert [(each["position_m"], each["review"]) for each in record["defects"]] == [(29.9, None), (39.9, "dismissed")]
    assert (record["roll"]["order"], record["roll"]["cut_from"]["parts_m"]) == ("O-7", [[70.1, 140]])
    own, original = store.picture(piece["id"], 2), store.picture(batch, 2)
    assert own.line == original.line - 70_100 and np.array_equal(own.pixels, original.pixels)
    assert documents.next_export(store) == (piece["id"], 1)
    assert (store.statistics(), list(reviewed_crops(store))) == (counts, crops)
    assert lots.select(store, lots.Selection(lot="L1"))[0] == [each["id"] for each in plan["pieces"] if each["id"]]

    client.delete(f"{ROLL}/cut-plan").raise_for_status()
    assert lots.select(store, lots.Selection(lot="L1"))[0] == [batch]
    assert "WITHDRAWN" in client.get(f"/api/rolls/{piece['id']}/certificate?format=html").text


def test_a_later_review_makes_the_plan_stale_until_another_is_accepted(batch, client):
    seen = client.post(f"{ROLL}/cut-plan/trial", json={"settings": SETTINGS}).json()
    first = accept(client, changes=seen["changes"]).json()["pieces"][0]
    client.put(f"{ROLL}/defects/3/review", json={"review": "dismissed"}).raise_for_status()
    assert client.get(f"{ROLL}/cut-plan").json()["plan"]["accepted"]["standing"] == "stale"
    assert client.get(f"/api/rolls/{first['id']}/header").json()["piece"] == "stale"
    for path in (f"/api/rolls/{first['id']}/label", f"{ROLL}/cut-plan/labels", f"{ROLL}/cut-plan/table"):
        assert client.get(path).status_code == 409
    assert accept(client, changes=seen["changes"]).status_code == 409
    again = accept(client).json()
    assert again["accepted"]["standing"] == "current" and again["first"] > seen["first"]
    assert again["pieces"][0]["number"] not in ("B-7-P1", "B-7-P2", "B-7-P3")
    assert client.get(f"/api/rolls/{first['id']}/header").json()["piece"] == "withdrawn"
    assert client.post(f"/api/rolls/{first['id']}/cut-plan/trial", json={"settings": SETTINGS}).status_code == 400


def test_a_splice_is_a_seam_in_its_piece_and_two_stops_from_either_end(batch, client, store):
    plan = accept(client, settings=SETTINGS | {"splices": 1}, cuts=[40, 70, 70.1, 105, 150], splices=[70]).json()
    spliced = store.roll(plan["pieces"][1]["id"])
    assert (spliced.lines, plan["pieces"][1]["grade"]["seams"]) == (64_900, 1)
    assert [(entry.name, entry.box.line) for entry in spliced.entries] == [("seam", 30_000), ("spot", 59_900)]

    def stops(**query):
        text = client.get(f"{ROLL}/cut-plan/table", params={"format": "csv"} | query).content.decode("utf-8-sig")
        return [(row["kind"], float(row["at"])) for row in csv.DictReader(io.StringIO(text))]

    cuts = [("cut", 40), ("cut", 70), ("cut", 70.1), ("cut", 105), ("cut", 150)]
    assert stops(mend_from=5) == cuts
    assert stops()[:6] == [("mend", 5), *cuts[:3], ("mend", 100), ("cut", 105)]
    backwards = [("cut", 50), ("cut", 95), ("mend", 99.9), ("cut", 129.9), ("cut", 130), ("cut", 160)]
    assert stops(begin_at="end", mend_from=2)[10:] == backwards

    assert client.put("/api/rewinding", json={"roll_id": batch, "mend_from": 5}).json()["next_stop"]["at_m"] == 40
    assert client.post("/api/rewinding/done", json={"number": 2}).status_code == 409
    for _ in range(2):
        stop = client.post("/api/rewinding/done", json={"number": 1}).json()["next_stop"]
        assert (stop["number"], stop["at_m"], stop["left"]) == (2, 70, 4)
    accept(client)
    assert client.get("/api/rewinding").json() == {"next_stop": None}


def test_senseless_requests_are_refused_and_issue_nothing(batch, client):
    faults = {"least": 90}, {"step": 0.3}, {"most": 1e300}, {"other": 1}, {"cut_out": ["\ud800"]}, {"splices": 10**30}
    bodies = [{"settings": SETTINGS | fault} for fault in faults] + [{"settings": SETTINGS, "cuts": []}]
    for body in bodies:
        answer = client.put(f"{ROLL}/cut-plan", content=json.dumps(body), headers={"content-type": "application/json"})
        assert answer.status_code in (400, 422), body
    assert client.get(f"{ROLL}/cut-plan").json() == {"plan": None, "usual": None}


@pytest.mark.system
def test_the_command_plans_a_list_as_it_plans_the_stored_roll(batch, store, weftscan, tmp_path):
    lengths = "--least", 30, "--most", 80, "--json"
    files = "--table", tmp_path / "stops.pdf", "--labels", tmp_path / "labels.pdf"
    stored = json.loads(weftscan("cut", "B-7", *lengths, "--accept", *files, "--data", store.data).stdout)
    add_defect(store, batch, 20, 700, 3, 3, "slub")
    again = json.loads(weftscan("cut", "B-7", "--accept", "--json", "--data", store.data).stdout)
    assert (again["cuts"], again["accepted"]["standing"]) == (stored["cuts"], "current")
    rows = [f"{entry.box.line / 1000};{entry.box.lines};10;{entry.name}" for entry in store.entries(batch)]
    (tmp_path / "list.csv").write_text("\n".join(["Position;Length;Width;Class", *rows]))
    size = "--length", 200, "--width", 1500, "--units", "metric"
    listed = json.loads(weftscan("cut", tmp_path / "list.csv", *size, *lengths).stdout)
    assert (listed["cuts"], listed["gain"]) == (stored["cuts"], stored["gain"]) and listed["gain"] > 0
    assert all((tmp_path / name).read_bytes().startswith(b"%PDF") for name in ("stops.pdf", "labels.pdf"))


@pytest.mark.system
def test_a_barcode_reader_reads_any_roll_number(store, loom, tmp_path):
    numbers = ["7", "B-2027-0001234-P12", "a (01) b/c", "Rolle-Größe 3", "布料-12", "x" * 200]
    ids = [loom.roll(store, number=number, metres=2) for number in numbers]
    assert scanned(labels(store, ids, "all")[1], tmp_path) == numbers


@pytest.mark.system
def test_in_a_browser_a_plan_is_made_changed_accepted_and_printed(batch, serve, page, tmp_path):
    from playwright.sync_api import expect

    client = serve(SimpleNamespace(live=lambda after=None: Live(LiveState(Status.STANDING, ready=True), ())))

    def download(link):
        with page.expect_download() as started:
            link.click()
        return started.value.path().read_bytes()

    page.goto(f"{client.base_url}/#/rolls/{batch}")
    page.get_by_role("link", name="Cut", exact=True).click()
    page.get_by_label("Least").fill("30")
    page.get_by_label("Most").fill("80")
    page.get_by_role("button", name="Plan", exact=True).click()
    qualities, cut = page.locator("tbody .chip"), page.get_by_label("Cut 4")
    expect(qualities).to_have_text(["First", "Waste", "First", "First", "Waste", "First"])
    page.screenshot(path=tmp_path / "1-planned.png")

    cut.fill("1")
    cut.press("Enter")
    expect(page.locator("#notices")).to_contain_text("must be in order")
    expect(cut).not_to_have_value("1")
    cut.fill("139")
    cut.press("Enter")
    expect(page.get_by_role("button", name="Best plan")).to_be_visible()
    cut = page.get_by_label("Cut 5")
    box, font = page.locator(".map canvas").bounding_box(), 14 * 0.8
    left, per_m = box["x"] + 5.4 * font, (box["width"] - 7.2 * font) / 200
    page.mouse.move(left + per_m * float(cut.input_value()), box["y"] + 60)
    page.mouse.down()
    page.mouse.move(left + per_m * 145, box["y"] + 60, steps=4)
    page.mouse.up()
    expect(qualities).to_have_text(["First", "Waste", "First", "First", "Waste", "Second"])
    assert float(cut.input_value()) == pytest.approx(145, abs=0.5)
    page.screenshot(path=tmp_path / "2-moved.png")

    page.get_by_role("button", name="Accept", exact=True).click()
    page.get_by_role("button", name="Issue the pieces").click()
    row = page.get_by_role("row").filter(has_text="B-7-P4")
    certificate = download(row.get_by_role("link", name="Certificate"))
    (tmp_path / "certificate.pdf").write_bytes(certificate)
    text = subprocess.run(["pdftotext", "-", "-"], input=certificate, capture_output=True, check=True).stdout.decode()
    assert all(words in text for words in ("B-7-P4", "Second quality", "B-7, run 1: 1"))
    assert scanned(download(row.get_by_role("link", name="Label")), tmp_path) == ["B-7-P4"]
    page.get_by_role("button", name="Rewinding table").click()
    page.get_by_label("Begin at").select_option("end")
    (tmp_path / "table.pdf").write_bytes(download(page.get_by_role("link", name="Download PDF")))
    page.get_by_role("button", name="Send to the PLC").click()
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_text("Stop 2:")).to_be_visible()
    page.screenshot(path=tmp_path / "3-accepted.png")

    client.put(f"{ROLL}/defects/1/review", json={"review": "confirmed"}).raise_for_status()
    expect(page.locator(".title .chip")).to_have_text("Stale")
    row.get_by_role("link", name="B-7-P4").click()
    expect(page.locator(".title .chip")).to_have_text("Stale plan")
    page.screenshot(path=tmp_path / "4-piece.png")

    page.go_back()
    page.get_by_role("button", name="Keep the cuts").click()
    page.get_by_role("button", name="Accept", exact=True).click()
    page.get_by_role("button", name="Issue the pieces").click()
    expect(page.locator(".title .chip")).to_have_text("Accepted")
    expect(row).to_contain_text("Second")


def verdicts(client, plan):
    grades = (client.get(f"/api/rolls/{piece['id']}").json()["grade"] for piece in plan["pieces"] if piece["id"])
    return [(grade["verdict"], grade["quality"]) for grade in grades]


def test_a_piece_is_of_no_better_quality_than_its_plan_said(batch, client):
    plan = accept(client, settings={"least": 30, "most": 60}, cuts=[70, 70.1, 120]).json()
    assert plan["pieces"][0]["reasons"] == ["longer than 60 m"]
    assert verdicts(client, plan)[:2] == [("fail", "second"), ("pass", "first")]


def test_a_stale_piece_passes_no_lot_and_keeps_its_number_when_its_cuts_are_accepted_again(batch, client, store):
    def lot():
        return client.get("/api/lots/report", params={"lot": "L1"}).json()

    plan = accept(client).json()
    assert lot()["verdict"] == "pass"
    add_defect(store, batch, 20, 700, 30, 30, "hole")
    assert lot()["verdict"] == "incomplete" and set(verdicts(client, plan)) == {("incomplete", None)}
    again = propose_again(store, batch).accept()
    numbers = [piece["number"] for piece in plan["pieces"]]
    assert [piece.number for piece in again.pieces] == [None, *numbers[1:]]
    assert [(roll["number"], roll["run"]) for roll in lot()["rolls"]] == [(each, 2) for each in numbers[1:] if each]


def test_a_new_plan_loses_no_defect_that_was_found_in_a_piece(batch, client, store):
    plan = accept(client).json()
    add_defect(store, plan["pieces"][0]["id"], 20, 700, 30, 30, "hole")
    assert accept(client).json() == plan
    refused = accept(client, cuts=[70, 70.1, 140])
    assert refused.status_code == 409 and "B-7-P1" in refused.json()["detail"]


def test_the_stops_of_a_plan_under_other_rules_are_all_in_its_units(batch, client, store):
    Proposal(store, batch, CutSettings(30, 80), amend=lambda _: IMPERIAL).accept()
    table = client.get(f"{ROLL}/cut-plan/table", params={"format": "json"}).json()
    assert (table["units"], table["stops"][0]["at"]) == ("imperial", round(5 / 0.9144, 3))
    assert client.put("/api/rewinding", json={"roll_id": batch}).json()["next_stop"]["at_m"] == pytest.approx(5, 1e-4)


def test_a_limit_for_one_plan_does_not_become_that_of_its_lot(batch, store, loom):
    loom.roll(store, *(loom.defect(n, 1000 * n) for n in range(1, 16)), lot="L1")
    Proposal(store, batch, CutSettings(30, 80), amend=RuleOptions(None, None, 99, store.data).rules).accept()
    means = report_lot(store, lots.Selection("L1")).means
    assert [(mean.rules, mean.limit) for mean in means] == [(METRIC.name, 24), (f"{METRIC.name}, limit 99", 99)]


def test_a_word_that_cuts_nothing_out_is_pointed_out(batch, client):
    asked = {"settings": SETTINGS | {"cut_out": ["holse", "Stain", "gaps"]}}
    (note,) = client.post(f"{ROLL}/cut-plan/trial", json=asked).json()["notes"]
    assert "'holse'" in note
