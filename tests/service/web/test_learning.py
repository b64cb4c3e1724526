"""Learning from review, over HTTP and in Chromium."""

import pytest

from tests.marks import Marked, reviewed_roll
from tests.small_line import style
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles


def review_specks(data):
    marks = Marked(["speck"] * 16 + ["large speck"] * 8).defects()
    with Store(data) as store:
        reviewed_roll(store, style(), marks[:16], marks[16:])


def test_the_forecast_saves_nothing_and_learning_saves_the_next_version(client, stocked):
    Styles(stocked).save(style())
    refused = client.post("/api/styles/learn", json={"name": "twill"})
    assert refused.status_code == 400 and "too few dismissals" in refused.json()["detail"]
    review_specks(stocked)
    forecast = {"dismissed": 16, "dismissed_quiet": 16, "confirmed": 8, "confirmed_lost": 0, "without_picture": 0}
    tried = client.post("/api/styles/learn", json={"name": "twill", "save": False}).json()
    assert tried == {"forecast": forecast, "saved": None}
    saved = client.post("/api/styles/learn", json={"name": "twill"}).json()["saved"]
    assert (saved["version"], saved["learnt_dismissals"]) == (2, 16)
    changed = client.post("/api/styles", json={"name": "twill", "sensitivity": 1.2, "least_mm": 0}).json()
    assert (changed["version"], changed["learnt_dismissals"]) == (3, 16)


@pytest.mark.system
def test_the_console_shows_the_forecast_before_it_saves(page, client, stocked):
    from playwright.sync_api import expect

    styles = Styles(stocked)
    styles.save(style())
    page.goto(f"{client.base_url}/#/styles")
    learn, dialog = page.get_by_role("button", name="Learn from review"), page.get_by_role("dialog")
    learn.click()
    expect(page.locator("#notices")).to_contain_text("too few dismissals")
    review_specks(stocked)
    learn.click()
    expect(dialog.locator("dd")).to_have_text(["16 of 16", "0 of 8"])
    assert styles.newest("twill") == 1
    dialog.get_by_role("button", name="Save as version 2").click()
    expect(page.get_by_role("heading", name="twill, version 2")).to_be_visible()
    assert styles.load("twill").learnt_dismissals == 16
