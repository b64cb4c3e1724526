"""Run the full line at 80 m/min with five consoles open, one of them stalled, while reports are made without pause.

python -m benchmarks.consoles --seconds 120

Four are Chromium pages. They run at low priority, since a console's browser is normally on another machine.
The stalled one holds the event stream and a queue of requests open, and reads nothing.
"""

import argparse
import contextlib
import json
import os
import socket
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from benchmarks.browser import chromium, console_of
from benchmarks.rig import Daemon, prepare
from benchmarks.stock import made_up_roll
from weftscan.service.storage.store import Store

BROWSER_NICENESS = 15


@contextlib.contextmanager
def stalled(port, path, times):
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.connect(("127.0.0.1", port))
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * times)
        yield


def lower_session_priority():
    """Chromium starts a session of its own, and Linux shares the cores among sessions before it looks at niceness."""
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(OSError, psutil.Error):  # it has ended, or this kernel does not group by session
            if os.getsid(child.pid) == child.pid:
                Path(f"/proc/{child.pid}/autogroup").write_text(str(BROWSER_NICENESS))


def measure(folder, seconds):
    recording, data = prepare(folder, 8, 4)
    with Store(data) as store:
        past = made_up_roll(store, 200, 100)
    with Daemon(data, recording) as daemon, contextlib.ExitStack() as stack:
        address = console_of(daemon)
        os.nice(BROWSER_NICENESS)  # the daemon has started, and keeps its own
        client = stack.enter_context(httpx.Client(base_url=address, timeout=120))
        browser = stack.enter_context(chromium())
        lower_session_priority()
        pages = [browser.new_page(viewport={"width": 1024, "height": 768}) for _ in range(4)]
        for page in pages:
            page.goto(address)
        stack.enter_context(stalled(daemon.port, "/api/events", 1))
        stack.enter_context(stalled(daemon.port, f"/api/rolls/{past}/defects/1/picture", 500))
        daemon.run_on(1)
        client.post("/api/line/start", json={"number": "watched"}).raise_for_status()
        roll_id = daemon.wait_for(lambda state: state.order and state.roll_id).roll_id
        (background,) = daemon.children("background")
        began = time.monotonic(), sum(background.cpu_times()[:2])
        reports, ends_at = 0, time.monotonic() + seconds
        while time.monotonic() < ends_at:
            verdict = ("dismissed", "confirmed")[reports % 2]  # a change, so that each report is made afresh
            client.put(f"/api/rolls/{past}/defects/1/review", json={"review": verdict}).raise_for_status()
            client.get(f"/api/rolls/{past}/certificate").raise_for_status()
            reports += 1
        cores = (sum(background.cpu_times()[:2]) - began[1]) / (time.monotonic() - began[0])
        shown = [page.get_by_role("group", name="Length").locator("strong").inner_text() for page in pages]
        client.post("/api/line/end").raise_for_status()
        daemon.wait_for(lambda state: state.order is None)
        roll = client.get(f"/api/rolls/{roll_id}").json()
    return {
        "length_m": round(roll["header"]["length_m"], 1),
        "gaps": roll["gaps"],
        "reports": reports,
        "length_shown_on_consoles": shown,
        "console_process_cores": round(cores, 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    with tempfile.TemporaryDirectory() as temporary:
        result = measure(Path(temporary), parser.parse_args().seconds)
    print(json.dumps(result))
    raise SystemExit(result["gaps"] > 0)
