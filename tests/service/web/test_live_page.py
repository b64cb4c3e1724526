"""The live page in Chromium, under an impatient operator and a barcode reader."""

import itertools
import re
from dataclasses import replace

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.browser import console_of
from benchmarks.rig import Daemon, until
from benchmarks.stock import made_up_roll
from tests.small_line import style
from weftscan.service.ipc.control import Order
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles

pytestmark = pytest.mark.system

BY_HAND_MS = 120
KEYS = {"\r": "Enter", "\n": "Control+j", "\t": "Tab", " ": "Space"}
serials = itertools.count(1)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Slow cloth with a small hole and then a large one in every 0.6 m, the styles "twill" and "plain", and a roll."""
    holes = "camera_px=512", "nuisance=0"
    data = tmp_path_factory.mktemp("live") / "data"
    for name in ("twill", "plain"):
        Styles(data).save(replace(style(), name=name))
    with Store(data) as store:
        made_up_roll(store, defects=10, length_m=10)
    source = "&".join(["sim:twill?length_m=0.6", *holes, "plant=hole@0.1,60,5", "plant=hole@0.3,120,32"])
    with Daemon(data, source, speed=10) as running:
        running.address = console_of(running)
        yield running


@pytest.fixture
def live(page, daemon):
    """The page, with no roll started and none queued. Each test has roll numbers of its own."""
    daemon.link.unqueue_roll()
    if (state := daemon.link.live().state).order:
        daemon.link.end_roll(state.roll_id)
    page.goto(daemon.address)
    expect(page.get_by_role("button", name="Start roll")).to_be_visible()
    return page


def numbers(count):
    return [f"W {next(serials)}-CD" for _ in range(count)]


def scan(page, text, end="\r"):
    """Real key presses, stamped 5 ms apart however busy the machine is."""
    session, now = page.context.new_cdp_session(page), page.evaluate("Date.now()") / 1000
    for index, character in enumerate(text + end):
        *control, key = KEYS.get(character, character).split("+")
        event = {"key": key.replace("Space", " "), "modifiers": 2 * len(control), "timestamp": now + 0.005 * index}
        event["windowsVirtualKeyCode"] = ord(character) if character in "\r\t " else 0
        session.send("Input.dispatchKeyEvent", {"type": "keyDown", "text": character * (not control), **event})
        session.send("Input.dispatchKeyEvent", {"type": "keyUp", **event})
    session.detach()


def click_twice(page, name, meanwhile):
    """In one place, a second apart by the page's clock. Between them the page comes to show the first's outcome."""
    box = page.get_by_role("button", name=name).first.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        meanwhile()
        page.clock.run_for(1000)
    page.clock.run_for(1000)


def number_field(page):
    return page.get_by_label("Next roll number")


def line_is(daemon, running, queued=()):
    def now(state):
        return state.order and state.order.number, [order.number for order in state.queue]

    return daemon.wait_for(lambda state: state.roll_id and now(state) == (running, list(queued)))


def start(page, daemon, number, *queued):
    daemon.link.start_roll(Order(number))
    for other in queued:
        daemon.link.queue_roll(Order(other), last=True)
    expect(page.locator(".present .number")).to_have_text(number)
    expect(page.locator(".queued li")).to_have_count(len(queued))
    return line_is(daemon, number, queued).roll_id


def started_since(daemon, roll_id):
    with Store(daemon.data) as store:
        return [h.number for h in store.search()[::-1] if h.id > roll_id and not h.number.startswith("auto-")]


def test_a_second_press_does_nothing(live, daemon):
    before, (first, second, third, fourth, fifth) = line_is(daemon, None).roll_id, numbers(5)

    def queued(count):
        return lambda: expect(live.locator(".queued li")).to_have_count(count)

    live.clock.install(time=0)
    live.clock.pause_at(1000)
    number_field(live).fill(first)
    click_twice(live, "Start roll", lambda: expect(live.locator(".present .number")).to_have_text(first))
    number_field(live).press("Enter")
    number_field(live).fill(second)
    live.get_by_role("button", name="Queue for seam").dblclick()
    for number in (third, fourth, fifth, fifth, first):
        scan(live, number)
    expect(live.locator("#notices")).to_contain_text(f"Roll {first} is running already")
    line_is(daemon, first, [second, third, fourth, fifth])
    queued(4)()
    click_twice(live, "Seam now", queued(3))
    click_twice(live, f"Remove {fifth}", queued(2))
    line_is(daemon, second, [third, fourth])
    assert started_since(daemon, before) == [first, second]
    live.get_by_role("button", name=f"Remove {fourth}").click()
    queued(1)()
    expect(number_field(live)).to_be_focused()


def test_scans_on_a_screen_that_is_behind_start_one_roll_and_lose_none(live, daemon):
    before, (first, second) = line_is(daemon, None).roll_id, numbers(2)
    live.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    live.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # which stops its feed
    daemon.link.start_roll(Order(first))
    for number in (first, second, second):
        scan(live, number)
    line_is(daemon, first, [second])
    assert started_since(daemon, before) == [first]


def test_ending_a_roll_that_the_seam_has_ended_leaves_the_next_alone(live, daemon):
    first, second = numbers(2)
    start(live, daemon, first, second)
    live.get_by_role("button", name="End roll").click()
    daemon.link.seam(second)
    live.get_by_role("dialog").get_by_role("button", name="End roll").click()
    expect(live.get_by_role("dialog")).to_contain_text(f"has ended already, and roll {second} is running now")
    line_is(daemon, second)


def test_a_scan_reaches_the_number_wherever_the_focus_is_and_however_it_ends(live, daemon):
    running, *queued = numbers(6)
    start(live, daemon, running)
    live.get_by_label("Lot", exact=True).press_sequentially("L7", delay=BY_HAND_MS)
    places = (
        live.get_by_label("Lot", exact=True),
        live.get_by_role("combobox"),
        live.get_by_role("button", name="End roll"),
        live.get_by_role("link", name="Rolls"),
        number_field(live),
    )
    for place, number, end in zip(places, queued, ("\r", "\t", "\r\n", "\n", "\r"), strict=True):
        number_field(live).fill("old text")
        place.focus()
        scan(live, f"p{number}", end)
    state = line_is(daemon, running, [f"p{number}" for number in queued])
    assert {(order.style, order.lot) for order in state.queue} == {(state.order.style, "L7")}
    expect(live.get_by_role("dialog")).to_have_count(0)


def test_a_scan_in_a_dialog_or_on_another_page_does_nothing_there_and_waits_in_the_field(live, daemon):
    (running,) = numbers(1)
    start(live, daemon, running)
    live.get_by_label("Lot", exact=True).fill("L8")
    live.get_by_role("button", name="End roll").click()
    for page, focus in (
        ("", "dialog .primary"),
        ("rolls", "[type=search]"),
        ("styles", "[type=range]"),
        ("review/1", "nav a"),
    ):
        if page:
            live.goto(f"{daemon.address}/#/{page}")
            expect(live.locator("body")).to_have_attribute("data-page", page.partition("/")[0])
        live.locator(focus).first.focus()
        scan(live, number := numbers(1)[0], "\r\n")
        expect(number_field(live)).to_have_value(number)
    assert httpx.get(f"{daemon.address}/api/rolls/1").json()["unreviewed"] == 10
    live.get_by_role("link", name="Rolls").click()
    expect(live.get_by_label("Search")).to_have_value("")
    live.get_by_role("link", name="Live").click()
    number_field(live).press("Enter")
    assert line_is(daemon, running, [number]).queued.lot == "L8"


def test_a_person_types_into_the_field_that_has_the_focus(live):
    live.get_by_role("combobox").select_option("twill")
    live.get_by_role("combobox").press_sequentially("pl", delay=BY_HAND_MS)
    expect(live.get_by_role("combobox")).to_have_value("plain")
    expect(number_field(live)).to_have_value("")
    live.get_by_role("heading", name="Defect map").click()
    live.keyboard.type("R-1", delay=BY_HAND_MS)
    expect(number_field(live)).to_have_value("R-1")


def test_the_queue_shows_all_of_each_roll_and_everything_is_large_enough_to_touch(live, daemon):
    orders = [Order(f"2027-W02-LOOM14-00{n}-4711-PIECE-A", "plain", f"DYELOT-2027-000{n}-NAVY") for n in range(3)]
    start(live, daemon, *numbers(1))
    for order in orders:
        daemon.link.queue_roll(order, last=True)
    expect(live.locator(".queued li")).to_have_text([re.compile(f"{o.number}.*plain · lot {o.lot}") for o in orders])
    expect(live.get_by_role("link", name="Picture").first).to_be_visible()
    for control in (live.locator(".queued li").last, live.get_by_role("button", name="Start now")):
        expect(control).to_be_in_viewport(ratio=0.99)
    sizes = "all => all.map((one) => [one.outerHTML, one.offsetWidth, one.offsetHeight, one.scrollWidth])"
    assert all(full <= width for _, width, _, full in live.locator(".queued p, main").evaluate_all(sizes))
    controls = live.locator("a, button, input, select").evaluate_all(sizes)
    assert not [html for html, width, height, _ in controls if 0 < min(width, height) < 40 and "card" not in html]


def test_the_alarm_shows_the_largest_hole_and_leads_to_its_picture(live, daemon):
    (number,) = numbers(1)
    start(live, daemon, number)
    live.get_by_role("button", name="Acknowledge").click()
    daemon.link.acknowledge()
    expect(live.locator("#alarms")).to_contain_text(
        re.compile(f"Hole of 32 mm at .* m, 120 mm across, in roll {number}")
    )
    live.get_by_role("link", name="Picture").first.click()
    expect(live.locator(".enlarged image")).to_be_attached()
    expect(live.locator(".judge")).to_contain_text(re.compile(r"32(\.\d)? mm"))


def test_a_lesson_shows_its_progress_can_be_cancelled_and_changes_no_field(live, daemon):
    live.get_by_role("combobox").select_option("twill")
    for name, metres in (("never", "100"), ("new", "1")):
        live.get_by_role("button", name="Teach style").click()
        live.get_by_label("Style name").fill(name)
        live.get_by_label("Cloth to learn from").fill(metres)
        live.get_by_role("button", name="Teach", exact=True).click()
        expect(live.locator("#lesson")).to_contain_text(re.compile(rf"Teaching {name}\d+% of the cloth"))
        if name == "never":
            assert until(lambda: (state := daemon.link.live().state).teaching_share and state).style
            live.get_by_role("button", name="Cancel lesson").click()
            expect(live.locator("#notices")).to_contain_text("The lesson was cancelled")
    expect(live.get_by_role("option", name="new")).to_be_attached(timeout=180_000)
    daemon.wait_for(lambda state: state.style == "new")
    expect(live.locator("#lesson")).to_be_empty()
    expect(live.get_by_role("combobox")).to_have_value("twill")
    assert "never" not in Styles(daemon.data).names() and daemon.metric("uninspected_meters_total", "no style") == 0


def test_the_api_answers_repeated_and_stale_commands(live, daemon):
    first, second, third = numbers(3)
    with httpx.Client(base_url=f"{daemon.address}/api/line", timeout=60) as api:

        def answers(*requests):
            return [api.request(method, path, json=body).status_code for method, path, body in requests]

        order = {"number": first, "style": "twill", "lot": "4"}
        starts = (order, order, {"number": first}, {**order, "lot": "5"}, {**order, "style": "plain"})
        assert answers(*(("POST", "/start", body) for body in starts)) == [204, 204, 204, 409, 409]
        roll_id = line_is(daemon, first).roll_id
        queueings = [("PUT", "/queue", {"number": number}) for number in (third, second, "", first)]
        assert answers(*queueings, ("POST", "/seam", None), ("POST", "/seam", None)) == [204] * 6
        next_id = line_is(daemon, second).roll_id
        assert answers(*(("POST", "/end", {"roll_id": one}) for one in (roll_id, next_id, next_id))) == [409, 204, 204]
        assert line_is(daemon, None).roll_id == next_id + 1
