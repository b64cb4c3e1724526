"""Time every HTTP route and every page of a running daemon, on a store and on one ten times larger.

python -m benchmarks.pages --rolls 1000 --defects 1000

A route's time runs to its last byte; the event stream's to its first event. A page's runs from following its link to
its content being in the document. The exit code is 1 if any of them, on the larger store, is ever over the limit.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.browser import chromium, console_of
from benchmarks.rig import Daemon, prepare, until
from benchmarks.stock import ROLLERS, copy_roll, made_up_roll
from weftscan.service.access.users import Users
from weftscan.service.storage.store import Store

LIMIT_MS = 200
LOGIN = {"name": "timer", "password": "only for timing"}
MISSED = {"position_m": 1, "across_mm": 500, "length_mm": 9, "width_mm": 9, "class": "spot"}
CUTTING = {"settings": {"least": 30, "most": 80, "cut_out": []}}
ROLL, DEFECT = "/api/rolls/{roll_id}", "/api/rolls/{roll_id}/defects/{number}"
# Method, path, then the query or the body. Reads come first, so that no job runs beside them.
CALLS = [
    *(("GET", path, {}) for path in ("/", "/openapi.json", "/metrics", "/healthz", "/readyz", "/api/session")),
    *(("GET", f"/api/{path}", {}) for path in ("line", "line/view", "events", "rolls", "statistics", "classes")),
    *(("GET", f"/api/{path}", {}) for path in ("styles", "classifiers")),
    ("GET", "/api/styles/versions", {"name": "twill"}),
    ("GET", ROLL + "/header", {}),
    ("GET", "/api/rolls", {"text": "no such roll"}),
    *(("GET", ROLL + part, {}) for part in ("", "/map", "/metres", "/plots", "/overview", "/certificates", "/defects")),
    ("GET", ROLL + "/defects", {"order": "worst", "limit": 1000}),
    *(("GET", ROLL + "/certificate", {"format": form}) for form in ("pdf", "html", "csv", "json")),
    ("GET", ROLL + "/trial", {"sensitivity": 2}),
    *(("GET", ROLL + part, {}) for part in ("/gaps", "/repeats")),
    *(("GET", f"/api/{path}", {}) for path in ("orders", "lots", "quality", "quality/csv", "rollers")),
    ("GET", "/api/lots/report", {"roll": "R-1"}),
    ("GET", "/api/lots/document", {"roll": "R-1", "format": "csv"}),
    ("GET", DEFECT, {}),
    ("GET", DEFECT + "/picture", {}),
    ("POST", "/api/session", LOGIN),
    ("DELETE", "/api/session", None),
    ("POST", "/api/line/acknowledge", None),
    ("POST", "/api/line/queue", {"number": "later"}),
    ("PUT", "/api/line/queue", {"number": "next"}),
    ("DELETE", "/api/line/queue", None),
    ("POST", "/api/line/seam", None),
    ("POST", "/api/styles", {"name": "twill", "sensitivity": 1, "least_mm": 0}),
    ("PATCH", ROLL, {"held": True}),
    ("POST", ROLL + "/defects", MISSED),
    ("PUT", DEFECT + "/review", {"review": "confirmed", "class": "knot"}),
    ("PUT", "/api/classes/key", {"class": "knot", "key": 7}),
    ("POST", "/api/styles/restore", {"name": "twill", "restore": 1}),
    ("PATCH", ROLL + "/gaps", {"gaps": [1], "closed": "cut out", "name": "timer"}),
    ("POST", ROLL + "/sign", {"name": "timer"}),
    ("POST", ROLL + "/cut-plan/trial", CUTTING),
    ("PUT", ROLL + "/cut-plan", CUTTING),
    *(("GET", ROLL + part, {}) for part in ("/cut-plan", "/cut-plan/labels", "/label")),
    ("GET", ROLL + "/cut-plan/table", {"format": "csv"}),
    ("PUT", "/api/rewinding", {"roll_id": 1}),
    ("GET", "/api/rewinding", {}),
    ("POST", "/api/rewinding/done", {"number": 1}),
    ("DELETE", "/api/rewinding", None),
    ("DELETE", ROLL + "/cut-plan", None),
    ("PUT", "/api/rollers", ROLLERS),
    ("POST", "/api/orders", "roll,order\n" + "".join(f"R-{roll},{roll // 20}\n" for roll in range(1000))),
    ("DELETE", "/api/orders?order=0", None),
    ("GET", "/api/crops", {}),
    ("POST", "/api/line/start", {"number": "timed"}),
    ("POST", "/api/line/end", None),
    ("POST", "/api/line/teach", {"style": "timed", "length_m": 100}),
    ("DELETE", "/api/line/teach", None),
]
ELSEWHERE = {("POST", "/api/styles/learn")}  # it needs pictures of real marks; see benchmarks.learning
ONCE = ("/api/line/teach", "/api/orders?order=0")  # a second is refused
PAGES = {
    "rolls": ".grow table",
    "live": ".status[data-tone]",
    "review/{roll_id}": ".enlarged svg",
    "rolls/{roll_id}": ".outcome",
    "styles": ".comparison",
    "orders": ".orders",
    "statistics": ".bars",
}
OPEN_PAGE = """([hash, selector]) => new Promise((done) => {
    const started = performance.now();
    new MutationObserver((_, watcher) => {
        if (document.querySelector(selector)) watcher.disconnect(), done(performance.now() - started);
    }).observe(document.body, {childList: true, subtree: true});
    location.hash = hash;
})"""


def time_call(client, method, path, values):
    started = time.perf_counter()
    sent_as = "params" if method == "GET" else "content" if isinstance(values, str) else "json"
    with client.stream(method, path, **{sent_as: values}) as response:
        next(response.iter_lines()) if path == "/api/events" else response.read()
        elapsed = time.perf_counter() - started
    response.raise_for_status()
    return 1000 * elapsed


def time_pages(address, roll_id, repeats):
    times = {}
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(f"{address}/#/statistics")
        page.wait_for_selector(".bars")
        for _ in range(repeats):
            for name, selector in PAGES.items():
                took = page.evaluate(OPEN_PAGE, [f"#/{name.format(roll_id=roll_id)}", selector])
                times.setdefault(f"page {name}", []).append(took)
                page.wait_for_timeout(300)
    return times


def measure(recording, data, rolls, defects, length_m, repeats):
    """Milliseconds by route and page, and for a certificate that has yet to be issued."""
    with Store(data) as store:
        roll_id = made_up_roll(store, defects, length_m, shade=lambda metre: 1)
        copy_roll(store, roll_id, rolls - 1)
    Users(data).put(**LOGIN)
    with Daemon(data, recording, speed=10) as daemon, httpx.Client(base_url=console_of(daemon), timeout=60) as client:
        daemon.run_on(0.1)
        until(lambda: client.get(f"/api/rolls/{roll_id}/certificates").json())
        paths = client.get("/openapi.json").json()["paths"]
        timed = {(method, path.partition("?")[0]) for method, path, _ in CALLS}
        missing = {(method.upper(), path) for path in paths for method in paths[path]} - timed - ELSEWHERE
        assert not missing, f"not timed: {missing}"
        times = time_pages(console_of(daemon), roll_id, repeats)
        for method, path, values in CALLS:
            name = " ".join([method, path, *(map(str, values.values()) if method == "GET" else ())])
            real = path.format(roll_id=roll_id, number=1)
            times[name] = [time_call(client, method, real, values) for _ in range(1 if path in ONCE else repeats)]
        client.put(f"/api/rolls/{roll_id}/defects/2/review", json={"review": "dismissed"}).raise_for_status()
        return times, time_call(client, "GET", f"/api/rolls/{roll_id}/certificate", {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rolls", type=int, default=1000, help="in the larger store")
    parser.add_argument("--defects", type=int, default=1000, help="in each roll")
    parser.add_argument("--length-m", type=int, default=200, help="of each roll")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    sizes = max(options.rolls // 10, 1), options.rolls
    with tempfile.TemporaryDirectory() as folder:
        recording, taught = prepare(Path(folder), 2, 0, ("camera_px=512",))
        settings = options.defects, options.length_m, options.repeats
        (small, _), (large, issue_ms) = (
            measure(recording, shutil.copytree(taught, Path(folder, f"store-{index}")), rolls, *settings)
            for index, rolls in enumerate(sizes)
        )
    print(f"{'ms, median and worst':<58}{sizes[0]:>8} rolls{sizes[1]:>8} rolls")
    for name in large:
        print(f"{name:<58}", *(f"{statistics.median(t[name]):6.0f} {max(t[name]):6.0f}" for t in (small, large)))
    print(f"A certificate asked for straight after a review, and so issued on the spot: {issue_ms:.0f} ms")
    raise SystemExit(max(map(max, large.values())) > LIMIT_MS)


if __name__ == "__main__":
    main()
