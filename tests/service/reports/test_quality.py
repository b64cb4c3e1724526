import csv
import io
import time
from datetime import datetime

import pytest

from benchmarks.stock import BAD_LOOM, MARKING_LOOM, MARKING_ROLLER, made_up_mill
from weftscan.service.daemon.background.jobs import Jobs
from weftscan.service.grading.rules import IMPERIAL
from weftscan.service.reports.quality import report_quality
from weftscan.service.reports.quality_text import quality_csv, quality_text
from weftscan.service.storage.orders import Orders
from weftscan.service.storage.review import review
from weftscan.service.storage.tallies import Scope, tally_next


def report(store, **scope):
    while tally_next(store):
        pass
    return report_quality(store, Scope(**scope))


@pytest.fixture
def weave(store, loom):
    def weave(name, *defects, **details):
        roll_id = loom.roll(store, *defects, **details)
        Orders(store).assign(roll_id, {"loom": name})
        return roll_id

    return weave


def test_rolls_are_scored_alike_whatever_their_rules(store, loom, weave):
    left, right = loom.defect(1, 100, x=60, width=76), loom.defect(2, 2000, x=1530, name="Spot")
    bar, seam = (loom.defect(n, 2000 * n, x=50, width=1500, name=name) for n, name in ((3, "weft line"), (4, "seam")))
    weave("=a", left, right, bar, seam, rules=IMPERIAL)
    weave("=A", metres=40)
    weave("b", left)
    weave("b", left, right, source="a recording")
    found = report(store)
    first, second = found.loom
    assert (first.name, first.rolls, first.area_m2, first.points, first.points_per_100_m2) == ("=a", 2, 90, 7, 7.78)
    assert first.classes == [("spot", 2), ("weft line", 1)]
    assert first.across == [1, *[0] * 18, 1]
    assert (second.name, second.points, first.against_others, found.total.points) == ("b", 2, 1.17, 9)
    rows = list(csv.DictReader(io.StringIO(quality_csv(found).decode("utf-8-sig"))))
    assert [row["by"] for row in rows] == ["loom", "loom", "style", "shift", "week"]
    assert (rows[0]["name"], rows[0]["points_per_100_m2"], rows[0]["lane_20"]) == ("'=a", "7.78", "1")
    assert report(store, loom="B").total.points == 2


def test_the_report_follows_reviews_and_counts_a_rerun_once(store, loom, weave):
    weave("a", loom.defect(1, 100), loom.defect(2, 3000), number="R-1")
    rerun = weave("a", loom.defect(1, 100), number="R-1")
    assert (report(store).total.rolls, report(store).total.points) == (1, 1)
    review(store, rerun, 1, "dismissed")
    store.db.executescript("DELETE FROM jobs; UPDATE rolls SET certified = changes")
    assert report_quality(store, Scope()).waiting == 1
    jobs = Jobs(store.data)
    while jobs.step():
        pass
    jobs.close()
    found = report_quality(store, Scope())
    assert (found.waiting, found.total.points) == (0, 0)


def test_weeks_are_those_of_iso_8601(store, weave):
    for day in (3, 4):
        started = datetime(2027, 1, day, 12).timestamp()
        store.db.execute("UPDATE rolls SET started = ? WHERE id = ?", (started, weave("a")))
    assert [week.name for week in report(store).week] == ["2027-W01", "2026-W53"]
    assert report(store, until=started - 1).total.rolls == 1
    assert quality_text(report(store, since=started + 1)) == "No such roll has ended"


def test_the_loom_that_got_worse_is_first_and_a_repeat_names_its_roller(store):
    made_up_mill(store, rolls=75, defects=40, length_m=100)
    for found in (report(store), report(store, since=time.time() - 7 * 86_400)):
        assert [loom.name for loom in found.loom if loom.trend.worse] == [found.loom[0].name] == [BAD_LOOM]
    source = report(store).repeats[0]
    assert [(roller.name, roller.loom) for roller in source.rollers] == [(MARKING_ROLLER, MARKING_LOOM)]
    assert (source.rolls, source.looms, source.period_mm) == (25, [MARKING_LOOM], pytest.approx(628.3, abs=0.2))
    store.db.execute("DELETE FROM rollers")
    assert (report(store).repeats[0].rollers, report(store).repeats[0].rolls) == ([], 25)
