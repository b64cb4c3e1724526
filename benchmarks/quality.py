"""Time the quality page on a made-up mill, and on one a tenth as large: python -m benchmarks.quality.

One loom's defects double in the last week, and another loom's roller marks its rolls. The exit code is 1 unless, on
the larger store, the page is drawn within the limit, shows that loom first and alone as worse, and names that roller.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from benchmarks.browser import chromium, console_of
from benchmarks.pages import LIMIT_MS, OPEN_PAGE, time_call
from benchmarks.rig import Daemon, prepare
from benchmarks.stock import BAD_LOOM, MARKING_ROLLER, made_up_mill
from weftscan.service.grading.trend import Woven, find_trends
from weftscan.service.reports.quality import report_quality
from weftscan.service.storage.store import Store
from weftscan.service.storage.tallies import Scope, tally_next


def cpu_ms(work):
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def task_ms(session):
    metrics = session.send("Performance.getMetrics")["metrics"]
    return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def count_all(store):
    while tally_next(store):
        pass


def measure(folder, rolls, defects, repeats):
    """Prints the times, and returns whether all holds."""
    recording, data = prepare(folder, 2, 0, ("camera_px=512",))
    with Store(data) as store:
        made_up_mill(store, rolls, defects)
        (stored,) = store.one("SELECT count(*) FROM defects")
        print(f"{rolls} rolls, {stored} defects")
        print(f"  count a roll, once, in the background: {cpu_ms(lambda: count_all(store)) / rolls:.1f} ms of CPU")
        times = {"the report, CPU": [cpu_ms(lambda: report_quality(store, Scope())) for _ in range(repeats)]}
        store.db.execute("UPDATE rolls SET graded = changes, certified = changes")  # no job is to run beside the timing
    with Daemon(data, recording, speed=10) as daemon, httpx.Client(base_url=console_of(daemon)) as client:
        for path in ("/api/quality", "/api/quality/csv"):
            times[f"GET {path}"] = [time_call(client, "GET", path, {}) for _ in range(repeats)]
        named = [roller["name"] for roller in client.get("/api/quality").json()["repeats"][0]["rollers"]]
        with chromium() as browser:
            page, times["the page"] = browser.new_page(viewport={"width": 1920, "height": 1080}), []
            session = page.context.new_cdp_session(page)
            own = times["the page, CPU of the browser's main thread"] = []
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            for _ in range(repeats):
                page.goto(f"{client.base_url}/#/rolls")
                page.wait_for_selector("[data-page=rolls] table")
                before = task_ms(session)
                times["the page"].append(page.evaluate(OPEN_PAGE, ["#/quality", ".lanes"]))
                own.append(task_ms(session) - before)
            first = page.locator("tbody td").first.inner_text()
            worse = page.locator("tr:has(.chip) td:first-child").all_inner_texts()
    for name, each in times.items():
        print(f"  {name}: median {statistics.median(each):.0f} ms, worst {max(each):.0f} ms")
    print(f"  first loom {first}, marked as worse {worse}, planted {BAD_LOOM}; roller {named}")
    return max(times["the page"]) <= LIMIT_MS and [first] == worse == [BAD_LOOM] and named == [MARKING_ROLLER]


def marked_share(factor, mills=250, looms=20):
    """Of looms whose last week is worse by a factor. Each weaves 4 rolls a week, whose rates scatter by 30%."""
    chance, marked = np.random.default_rng(0), 0
    for _ in range(mills):
        rolls = []
        for loom, rate in enumerate(chance.uniform(0.03, 0.2, looms)):
            for index, area in enumerate(chance.uniform(150, 600, 36)):
                mean = rate * area * chance.gamma(11, 1 / 11) * (factor if loom == 0 and index < 4 else 1)
                rolls.append(Woven(str(loom), "twill", index < 4, area, int(chance.poisson(mean))))
        trends = find_trends(rolls)
        marked += sum(trend.worse for trend in trends.values()) / looms if factor == 1 else trends["0"].worse
    return marked / mills


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rolls", type=int, default=1000, help="in the larger store")
    parser.add_argument("--defects", type=int, default=1000, help="in an average roll")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    print("Looms marked as worse:", ", ".join(f"{marked_share(by):.1%} at x{by}" for by in (1, 1.5, 2, 3)))
    for rolls in (options.rolls // 10, options.rolls):
        with tempfile.TemporaryDirectory() as folder:
            holds = measure(Path(folder), rolls, options.defects, options.repeats)
    raise SystemExit(not holds)


if __name__ == "__main__":
    main()
