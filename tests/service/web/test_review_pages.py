"""Review, rolls and styles in Chromium, used impatiently and on two screens."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from benchmarks.stock import made_up_roll
from tests.service.classify.test_classifier import crop
from tests.small_line import style
from weftscan.service.classify.files import Classifiers
from weftscan.service.classify.training import train
from weftscan.service.grading.rules import Rules
from weftscan.service.ipc.control import Alarm, AlarmedDefect, Live, LiveState
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles
from weftscan.service.storage.writer import RollWriter

pytestmark = pytest.mark.system

SMALL_TARGETS = """() => [...document.querySelectorAll("main :is(a, button, input, select, tr[aria-selected])")]
    .filter((control) => control.checkVisibility())
    .map((control) => [control.outerHTML.slice(0, 80), control.getBoundingClientRect()])
    .filter(([, box]) => Math.min(box.width, box.height) < 39.9).map(([name]) => name)"""


@pytest.fixture
def store(stocked):
    with Store(stocked) as opened:
        yield opened


@pytest.fixture
def show(page, client):
    def go(address, screen=page):
        screen.goto(f"{client.base_url}/#/{address}")
        expect(screen.locator("main h1, main h2").first).to_be_visible()
        return screen

    return go


def verdicts(store, roll_id=1):
    return {entry.number: (entry.review, entry.name) for entry in store.entries(roll_id) if entry.review}


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def strike(page, key, to_review):
    page.keyboard.press(key)
    expect(page.locator(".queue header")).to_contain_text(f"{to_review} to review")


def chosen(page):
    return page.locator("tr[aria-selected=true] td").first


def send_twice(page, values):
    for label, value in values.items():
        page.get_by_role("dialog").get_by_label(label).first.fill(value)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)


def cut_off(page, pattern):
    """The page hears of nothing that other screens do."""
    page.route(pattern, lambda route: route.abort())


def test_each_command_acts_once_on_the_defect_in_view_and_undo_goes_all_the_way_back(show, store):
    page = show("review/1")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(chosen(page)).to_have_text("2")
    page.keyboard.press("r")
    send_twice(page, {"Class": "slub"})
    expect(chosen(page)).to_have_text("3")
    page.keyboard.press("d")
    page.keyboard.press("ArrowDown")
    expect(chosen(page)).to_have_text("5")
    page.keyboard.press("a")
    send_twice(page, {"Class": "knot", "Position": "4.5", "Across": "800"})
    expect(chosen(page)).to_have_text("A1")
    expect(page.locator(".keys")).to_contain_text("7slub8knot")
    page.locator("tbody tr").first.click()
    strike(page, "7", 7)
    expect(chosen(page)).to_have_text("4")
    slub = ("confirmed", "slub")
    assert verdicts(store) == {1: slub, 2: slub, 3: ("dismissed", "hole"), -1: ("confirmed", "knot")}

    page.keyboard.press("u")
    expect(page.locator(".judge h3")).to_have_text("spotConfirmed")
    page.keyboard.press("u")
    expect(page.locator("tbody tr")).to_have_count(10)
    for to_review in (8, 9, 10):
        strike(page, "u", to_review)
    assert (verdicts(store), len(store.entries(1))) == ({}, 10)


def test_two_inspectors_see_each_others_verdicts_and_a_stale_one_is_refused(page, show, store):
    first, second = show("review/1"), show("review/1", page.context.new_page())
    first.keyboard.press("c")
    expect(second.locator(".judge h3")).to_contain_text("Confirmed")
    expect(second.locator("#notices")).to_contain_text("Defect 1 has just been confirmed as spot")
    cut_off(second, "**/header")
    second.keyboard.press("ArrowDown")
    expect(chosen(second)).to_have_text("2")
    strike(first, "c", 8)
    second.keyboard.press("d")
    expect(second.locator("#notices")).to_contain_text("Defect 2 has just been confirmed as stain")
    expect(second.locator(".judge h3")).to_contain_text("Confirmed")
    assert verdicts(store) == {1: ("confirmed", "spot"), 2: ("confirmed", "stain")}


def test_a_running_roll_moves_on_in_its_rules_terms_and_leaves_the_list_where_it_is(page, show, store, loom):
    rules = Rules("glass", "major-minor", "imperial", limit=5, minor_limit=50, classes={"spot": "minor"})
    writer = RollWriter.start(store, loom.style, "G-1", rules=rules)
    warp = loom.defect(1, 9144, lines=254, name="warp line", score=9, growing=True)
    loom.commit(writer, loom.band(0, warp, *(loom.defect(n, 100 * n) for n in range(2, 41)), lines=9398))
    roll, review = show("rolls/2"), show("review/2", page.context.new_page())
    expect(roll.locator(".grading")).to_contain_text("40: 1 major, 39 minors")
    expect(review.locator(".judge dd")).to_contain_text(["10.00 yd", "10.00 × 0.39 in", "Major"])
    bar, picture = review.locator(".scale i").bounding_box(), review.locator(".enlarged image").bounding_box()
    expect(review.locator(".scale")).to_have_text("0.5 in")
    assert bar["width"] / picture["width"] == pytest.approx(12.7 / 64, rel=0.02)

    strike(review, "d", 39)
    expect(review.locator("#notices")).to_contain_text("If it grows, it counts again")
    row = review.locator("tr[data-number='30']")
    row.scroll_into_view_if_needed()
    below_top = "row => row.getBoundingClientRect().y - row.closest('.queue').getBoundingClientRect().y"
    place = row.evaluate(below_top)  # in the list, which a banner may move
    worse = (loom.defect(n, 9500 + n, score=5) for n in (41, 42, 43))
    loom.commit(writer, loom.band(9398, replace(warp, box=replace(warp.box, lines=2000)), *worse, lines=8890))
    expect(review.locator("#notices")).to_contain_text("Defect 1 has grown since it was dismissed")
    expect(review.locator("tbody tr")).to_have_count(43)
    assert row.evaluate(below_top) == pytest.approx(place, abs=1)
    expect(roll.locator(".grading")).to_contain_text("20.00 yd")

    review.keyboard.press("a")
    send_twice(review, {"Class": "slub", "Position (yd)": "5", "Across (in)": "30", "Length (in)": "3"})
    assert (store.entry(2, -1).box.line, store.entry(2, -1).box.lines) == (4572, 76)


def test_live_and_its_alarms_speak_in_the_terms_of_the_rolls_rules(page, serve, store, loom):
    rules = Rules("glass", "major-minor", "imperial", limit=5, minor_limit=50)
    writer = RollWriter.start(store, loom.style, "G-1", rules=rules)
    loom.commit(writer, loom.band(0, loom.defect(1, 9144, lines=254), lines=18_288))
    hole = AlarmedDefect("hole", 25.4, 9.144, 254.0, 1, 2, "G-1")
    alarm = Alarm("Large hole", "stop", "hole of 25 mm at 9.14 m, 254 mm across, in roll G-1", defect=hole)
    state = LiveState(roll_id=2, length_m=18.288, speed_m_per_min=45.72, alarms=(alarm,))
    page.goto(str(serve(SimpleNamespace(live=lambda after=None: Live(state, ()))).base_url))
    expect(page.locator(".figure")).to_contain_text(["50yd/min", "20.0yd", "Majors / 100 yd²"])
    expect(page.locator(".card")).to_contain_text("10.00 yd · 10.00 ×")
    expect(page.locator("#alarms")).to_contain_text("Hole of 1.00 in at 10.00 yd, 10.00 in across, in roll G-1")


def test_renaming_warns_of_another_rolls_number_and_outdates_the_certificate(show, store, client):
    made_up_roll(store, 1, 1, number="R-2")
    client.get("/api/rolls/2/certificate?format=csv")
    page = show("rolls/2")
    press(page, "Rename")
    page.get_by_label("Roll number").fill("R-1")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Another roll has had the number R-1")
    page.get_by_label("It is the same roll").check()
    press(page, "Save")
    expect(page.locator(".title")).to_have_text("Roll R-1 (run 2)was R-2")
    expect(page.get_by_role("button", name="Rename")).to_be_focused()
    expect(page.locator(".records tbody tr")).to_contain_text(["Next", "Superseded"])
    assert client.get(page.get_by_role("link", name="JSON").first.get_attribute("href")).json()["roll"]["run"] == 2


def test_two_tabs_on_one_style(page, show, stocked):
    styles = Styles(stocked)
    styles.save(replace(style(), sensitivity=1.33))
    first, second = show("styles"), show("styles", page.context.new_page())
    expect(first.get_by_role("button", name="Save as version 2")).to_be_disabled()
    second.get_by_label("Least size").fill("60")
    expect(second.locator("main")).to_contain_text("The least size must be a number from 0 to 50 mm")
    second.get_by_label("Least size").fill("3")
    first.get_by_label("Least size").fill("2")
    first.get_by_role("button", name="Save as version 2").dblclick()
    expect(second.locator("#notices")).to_contain_text("Version 2 of twill has just been saved")
    press(second, "Save as version 2")
    expect(second.locator("#notices")).to_contain_text("so this is not saved")
    expect(second.get_by_label("Least size")).to_have_value("2")
    press(second, "Restore version 1")
    second.get_by_role("dialog").get_by_role("button", name="Save as version 3").click()
    expect(first.get_by_role("heading", name="twill, version 3")).to_be_visible()
    expect(second.get_by_role("button", name="twill", exact=True)).to_be_focused()
    saved = [styles.load("twill", version) for version in styles.versions("twill")]
    assert [(one.sensitivity, one.least_mm) for one in saved] == [(1.33, 0), (1.33, 2), (1.33, 0)]


def test_a_classifier_is_chosen_and_the_focus_stays_on_the_page(show, stocked):
    Styles(stocked).save(style())
    names = ["warp", "weft"] * 3
    Classifiers(stocked).save("mill", train((crop(name, seed) for seed, name in enumerate(names)), names)[0])
    page = show("styles")
    for version, label, saved in ((2, "mill", "mill"), (3, "None", None)):
        page.get_by_label("Classifier").select_option(label=label)
        press(page, f"Save as version {version}")
        expect(page.get_by_role("heading", name=f"twill, version {version}")).to_be_visible()
        expect(page.get_by_role("button", name="twill")).to_be_focused()
        assert Styles(stocked).load("twill").classifier == saved
    expect(page.locator(".version").nth(1)).to_contain_text("classifier mill")


def test_every_target_takes_a_finger_and_every_page_fits_the_screen(show, stocked, client):
    for least_mm in (0, 1):
        Styles(stocked).save(replace(style(), least_mm=least_mm))
    for number, name in enumerate(("slub", "knot", "oil"), 1):
        client.put(f"/api/rolls/1/defects/{number}/review", json={"class": name, "review": "confirmed"})
    pages = {"review/1": ".keys kbd", "rolls": "td a", "rolls/1": ".links", "styles": ".version", "statistics": ".bars"}
    for address, landmark in pages.items():
        page = show(address)
        expect(page.locator(landmark).first).to_be_visible()
        assert page.evaluate(SMALL_TARGETS) == [], address
        assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth"), address
        assert page.locator("main").evaluate("main => main.scrollHeight <= main.clientHeight"), address
