"""The console in Chromium."""

import json
import re
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.browser import console_of
from benchmarks.rig import Daemon, prepare
from benchmarks.stock import made_up_roll
from weftscan.service.access.users import Users
from weftscan.service.ipc.control import Live, LiveState
from weftscan.service.storage.store import Store

pytestmark = pytest.mark.system

BY_HAND_MS = 120
STYLE, ROLL, CLASS = (f"<img src=x class=injected>{word}</b>&amp;" for word in ("style", "roll", "class"))


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """A recording, and a data folder with its style."""
    return prepare(tmp_path_factory.mktemp("shift"), length_m=3, defects=4, settings=("camera_px=512",))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def shows_as_text(page, *texts):
    for text in texts:
        expect(page.locator("body")).to_contain_text(text)
    assert page.locator(".injected").count() == 0


def test_a_whole_shift_without_a_terminal(page, line, tmp_path):
    with Daemon(tmp_path / "data", line[0], speed=30, style="") as daemon:
        page.goto(console_of(daemon))
        status, roll = page.locator(".status"), page.locator(".present")
        expect(status).to_contain_text("Not inspecting")

        press(page, "Teach style")
        page.get_by_label("Style name").fill(STYLE)
        page.get_by_label("Cloth to learn from").fill("2.5")
        press(page, "Teach")
        expect(page.get_by_role("combobox")).to_have_value(STYLE, timeout=180_000)

        page.get_by_role("heading", name="Defect map").click()  # a barcode reader does not mind the focus
        page.keyboard.type(f"{ROLL}\n")
        expect(roll).to_contain_text(ROLL)
        expect(page.locator(".card").nth(2)).to_be_attached()
        expect(page.locator(".card img").first).not_to_have_js_property("naturalWidth", 0)
        shows_as_text(page, STYLE, ROLL)
        assert page.locator("main").evaluate("main => main.scrollHeight <= main.clientHeight")
        press(page, "Acknowledge")
        roll_id = daemon.link.live().state.roll_id

        page.get_by_role("link", name="Review").click()
        expect(page.locator(".enlarged image")).to_be_attached()
        page.keyboard.type("cdr", delay=BY_HAND_MS)
        page.get_by_label("Class", exact=True).fill(CLASS)
        page.keyboard.press("Enter")
        expect(page.locator(".tick[data-review]")).to_have_count(3)
        shows_as_text(page, CLASS, ROLL)

        page.get_by_role("link", name="Live").click()
        page.get_by_label("Next roll number").fill("second")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Queued rolls")).to_contain_text("At the seam: second")
        assert daemon.link.live().state.roll_id == roll_id
        press(page, "Seam now")
        expect(roll.locator(".number")).to_have_text("second")
        press(page, "End roll")
        press(page, "End roll")
        expect(page.get_by_role("heading", name="Roll second")).to_be_visible()

        page.get_by_role("link", name="Rolls").click()
        page.get_by_label("Search").fill("ROLL</b>")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.get_by_role("link", name=ROLL).click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download certificate").click()
        assert download.value.path().read_bytes().startswith(b"%PDF")
        with page.expect_download() as download:
            page.get_by_role("link", name="JSON").first.click()
        reviews = [defect.get("review") for defect in json.loads(download.value.path().read_bytes())["defects"]]
        assert (reviews.count("confirmed"), reviews.count("dismissed")) == (2, 1)
        with page.expect_popup() as popup:
            page.get_by_role("link", name="HTML").first.click()
        shows_as_text(popup.value, STYLE, ROLL, CLASS)
        popup.value.close()

        page.get_by_role("link", name="Styles").click()
        page.get_by_label("On roll").select_option(str(roll_id))
        page.get_by_label("Least size").fill("50")
        expect(page.locator(".changes")).to_contain_text(re.compile(r"[1-9]\d* lost"))
        press(page, "Save as version 2")
        shows_as_text(page, f"{STYLE}, version 2")

        page.get_by_role("link", name="Statistics").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Export reviewed crops").click()
        assert len(zipfile.ZipFile(download.value.path()).namelist()) == 3
        shows_as_text(page, STYLE, CLASS)

        page.get_by_role("link", name="Live").click()
        (background,) = daemon.children("background")
        background.suspend()  # which closes no connection
        expect(page.locator("#alarms")).to_contain_text("No connection")
        background.kill()
        expect(page.locator("#alarms")).not_to_contain_text("No connection")
        daemon.stop()
        expect(status).to_contain_text("No connection")


def test_logging_in_then_reviewing_by_keyboard_alone(page, serve, stocked):
    Users(stocked).put("ana", "long enough")
    client = serve(login=True)
    page.goto(f"{client.base_url}/#/review/1")
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill("wrong")
    press(page, "Log in")
    expect(page.locator(".refusal")).to_contain_text("Wrong name or password")
    page.get_by_label("Password").fill("long enough")
    press(page, "Log in")
    expect(page.locator(".enlarged image")).to_be_attached()
    page.keyboard.type("cd1du", delay=BY_HAND_MS)
    expect(page.get_by_text("7 to review")).to_be_visible()
    page.keyboard.press("a")
    page.get_by_label("Class", exact=True).fill("slub")
    page.get_by_label("Position").fill("4.5")
    page.get_by_label("Across").fill("800")
    page.keyboard.press("Enter")
    expect(page.locator(".judge h3")).to_contain_text("slub")
    client.auth = ("ana", "long enough")
    listed = client.get("/api/rolls/1/defects", params={"order": "worst"}).json()
    assert [(one["number"], one["review"], one["class"], one["reviewer"]) for one in listed if one["review"]] == [
        (1, "confirmed", "spot", "ana"),
        (2, "dismissed", "stain", "ana"),
        (3, "confirmed", "hole", "ana"),
        (-1, "confirmed", "slub", "ana"),
    ]
    press(page, "Log out")
    expect(page.get_by_label("Password")).to_be_visible()


def test_a_scan_on_the_review_page_reviews_nothing(page, serve):
    client = serve(SimpleNamespace(live=lambda after=None: Live(LiveState(), ()), view=lambda: np.zeros((0, 0))))
    page.goto(f"{client.base_url}/#/review/1")
    expect(page.locator(".enlarged image")).to_be_attached()
    scan = """(keys) => keys.forEach((key) =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true})))"""
    page.evaluate(scan, [*"CD-1234", "Enter"])
    expect(page.get_by_label("Next roll number")).to_have_value("CD-1234")
    assert client.get("/api/rolls/1").json()["unreviewed"] == 10


def test_another_origins_page_can_neither_read_nor_change(page, client):
    page.route("http://127.0.0.1:8/", lambda route: route.fulfill(body="<p>Elsewhere", content_type="text/html"))
    page.goto("http://127.0.0.1:8/")
    attempts = """async (api) => Promise.all([
        fetch(`${api}/rolls`),
        fetch(`${api}/rolls/1`, {method: "PATCH", body: '{"held": true}'}),
        Object.assign(new Image(), {src: `${api}/rolls/1/defects/1/picture`}).decode(),
    ].map((attempt) => attempt.then(() => "answered", () => "refused")))"""
    assert page.evaluate(attempts, f"{client.base_url}/api") == ["refused"] * 3
    assert client.get("/api/rolls/1").json()["header"]["held"] is False


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(line, tmp_path):
    recording, data = line
    with Store(data) as store:
        made_up_roll(store, defects=10, length_m=10)
    with Daemon(data, recording, speed=10) as daemon:
        daemon.run_on(0.1)
        address = console_of(daemon)
        with httpx.stream("GET", f"{address}/api/events", timeout=60) as stream:  # endless, so checked here
            lines = stream.iter_lines()
            assert next(lines) == "event: line"
            daemon.link.end_roll()
            news = next(json.loads(text[6:]) for text in lines if '"roll ended"' in text)
            assert news["roll_id"] == 2
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        options = f"--checks {checks} --exclude-path /api/events --max-examples 15 --seed 1 --request-timeout 60"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{address}/openapi.json", *options.split()]
        done = subprocess.run([*command, "--phases", "coverage,fuzzing"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
        assert daemon.metric("process_restarts_total") == 0
