import json
import socket
import urllib.request
from dataclasses import replace

import numpy as np
import psutil
import pytest

from benchmarks.kills import trial
from benchmarks.rig import Daemon, is_gone, until
from weftscan.drivers.recording import UNFINISHED
from weftscan.errors import InputError
from weftscan.service.ipc.control import Order
from weftscan.service.reports.build import report_roll
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles

CLOCK = """
import os, time
real = time.time
time.time = lambda: real() + int(os.readlink(os.environ["CLOCK_STEP"]))
"""


def stored(data, roll_id):
    with Store(data) as store:
        return store.header(roll_id), json.loads(report_roll(store.roll(roll_id)).to_json())


def start(daemon, number):
    daemon.wait_for(lambda state: state.status != "starting")
    daemon.link.start_roll(Order(number))
    return daemon.wait_for(lambda state: state.order and state.order.number == number and state.roll_id).roll_id


def end(daemon):
    daemon.link.end_roll()
    daemon.wait_for(lambda state: state.order is None)


@pytest.mark.system
def test_a_shift_of_rolls_leaves_no_cloth_between_them(weftscan, recording, data):
    with Daemon(data, recording, more="[rolls]\nsplit_m = 1") as daemon:
        first = start(daemon, "R-1")
        daemon.link.queue_roll(Order("R-2", lot="七"))
        daemon.wait_for(lambda state: state.defects and state.length_m > 1.5)
        assert json.loads(weftscan("status", "--data", data, "--json").stdout)["queued"]["number"] == "R-2"
        assert "unsupervised" in weftscan("status", "--data", data).stdout
        assert "another weftscan daemon" in weftscan("run", "--config", daemon.config, "--data", data, code=2).stderr
        with pytest.raises(InputError, match="velvet"):
            daemon.link.start_roll(Order("R-3", "velvet"))
        daemon.link.seam()
        second = daemon.wait_for(lambda state: state.order == Order("R-2", "twill", "七")).roll_id
        end(daemon)
        travelled = daemon.wait_for(lambda state: state.roll_id and state.roll_id >= second + 2).travelled_m
        assert daemon.link.view().size
        assert daemon.stop() == 0
    with Store(data) as store:
        headers = store.search()[::-1]
        assert not any(store.roll(header.id).gaps for header in headers)
    assert second == first + 1 and [header.state for header in headers[-3:]] == ["ended", "ended", "suspended"]
    assert 1 <= headers[-2].length_m < 3 and sum(header.length_m for header in headers) >= travelled - 0.001
    assert "no daemon" in weftscan("status", "--data", data, code=3).stderr


@pytest.mark.system
def test_sigterm_suspends_the_roll_and_a_start_resumes_it(recording, data):
    with Daemon(data, recording) as daemon:
        roll_id = start(daemon, "R-1")
        daemon.link.queue_roll(Order("R-2"))
        length_m, children = daemon.run_on(1).length_m, daemon.children()
        assert daemon.stop() == 0 and all(map(is_gone, children))
        header, roll = stored(data, roll_id)
        assert header.state == "suspended" and header.length_m >= length_m
        assert all(gap["end_m"] - gap["start_m"] < 0.04 for gap in roll["gaps"])  # at most the strips on their way
        daemon.start()
        state = daemon.run_on(0.5)
        assert (state.roll_id, state.order.number, state.queued.number) == (roll_id, "R-1", "R-2")
    assert [gap["length_known"] for gap in stored(data, roll_id)[1]["gaps"]].count(False) == 1


@pytest.mark.system
def test_a_roll_started_while_acquisition_is_down_cannot_pass(recording, data):
    with Daemon(data, recording) as daemon:
        first = start(daemon, "R-1")
        acquisition = daemon.children("acquisition")[0]
        acquisition.suspend()
        daemon.link.start_roll(Order("R-2"))
        acquisition.kill()
        second = daemon.wait_for(lambda state: state.ready and state.order.number == "R-2").roll_id
        daemon.run_on(0.5)
        end(daemon)
    for roll_id in (first, second):
        assert [gap["length_known"] for gap in stored(data, roll_id)[1]["gaps"]] == [False]


@pytest.mark.system
def test_a_roll_recorded_while_it_is_inspected_replays_to_the_same_defects(replay, recording, data, tmp_path):
    with Daemon(data, recording, speed=40, more='[recording]\nfolder = "raw"\nleast_free_gb = 0') as daemon:
        daemon.run_on(0.2)
        roll_id = start(daemon, "R-1")
        daemon.run_on(2)
        end(daemon)
        assert daemon.metric("recording_bytes_total", "written") > 0
    with Store(data) as store:
        (name,) = store.one(f"SELECT name FROM recordings WHERE roll = {roll_id}")
    live, again = stored(data, roll_id)[1], replay("--speed", "max", source=tmp_path / "raw" / name)
    assert live["defects"] and (again["defects"], again["length_m"]) == (live["defects"], live["length_m"])
    assert all(gap["length_known"] for gap in again["gaps"])
    cut_short = [path.name for path in (tmp_path / "raw").iterdir() if (path / UNFINISHED).exists()]
    assert len(cut_short) == 1 and cut_short != [name]  # the cloth that followed, in which the daemon was stopped


@pytest.mark.system
def test_no_kill_loses_what_was_announced_or_acknowledged(recording, data):
    promised = trial(recording, data, kills=3, scenes=("inspecting", "roll_end", "export"))
    assert promised["defects"] and promised["certificates"]


@pytest.mark.system
def test_stuck_children_come_back_and_the_watchdog_is_fed_only_by_progress(recording, data, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("n") / "s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.setblocking(False)
        heard = []

        def listen():
            try:
                while True:
                    heard.append(systemd.recv(1000).decode())
            except BlockingIOError:
                return heard

        with Daemon(data, recording, env={"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "400000"}) as daemon:
            until(lambda: "WATCHDOG=1" in listen())
            assert heard.index("READY=1") < heard.index("WATCHDOG=1")
            daemon.wait_for(lambda state: listen() and state.workers == 2)  # one that is still starting has longer
            worker, acquisition = daemon.children("worker")[0], daemon.children("acquisition")[0]
            worker.suspend()
            until(lambda: listen() and is_gone(worker))
            daemon.wait_for(lambda state: listen() and state.workers == 2)
            acquisition.suspend()
            blind = "STATUS=not inspecting: acquisition is not running"
            until(lambda: blind in listen())
            until(lambda: listen() and is_gone(acquisition))
            assert "WATCHDOG=1" not in heard[heard.index(blind) :]
            until(lambda: "WATCHDOG=1" in listen()[heard.index(blind) :])
            daemon.children("background")[0].kill()
            until(lambda: listen() and daemon.metric("process_restarts_total") == 3)
            daemon.process.terminate()
            until(lambda: "STOPPING=1" in listen())


@pytest.mark.system
def test_overload_is_bounded_shown_and_recovered_from(recording, data):
    with Daemon(data, recording, more="[workers]\ncount = 1\nbuffer_mb = 16") as daemon:
        roll_id = start(daemon, "R-1")
        worker = daemon.children("worker")[0]
        worker.suspend()
        until(lambda: daemon.metric("uninspected_meters_total", "overload") > 1)
        assert daemon.metric("state", "not inspecting") == 1
        assert daemon.metric("tile_buffer_bytes") <= 16 << 20
        worker.resume()
        daemon.wait_for(lambda state: state.status == "inspecting")
        end(daemon)
    roll = stored(data, roll_id)[1]
    assert {gap["cause"] for gap in roll["gaps"]} == {"overload"} and roll["grade"]["verdict"] != "pass"


@pytest.mark.system
def test_a_lamp_that_goes_off_is_a_gap(rewritten, data):
    dark = rewritten(lambda strip: replace(strip, pixels=strip.pixels // 255) if strip.first_line > 14000 else strip)
    with Daemon(data, dark) as daemon:
        roll_id = start(daemon, "R-1")
        daemon.wait_for(lambda state: state.reason == "no light")
        assert daemon.metric("uninspected_meters_total", "no light") > 0
        daemon.wait_for(lambda state: state.status == "inspecting")
        end(daemon)
    assert stored(data, roll_id)[1]["grade"]["verdict"] != "pass"


@pytest.mark.system
def test_cloth_that_is_all_defects_takes_bounded_memory_and_never_passes(replay, rewritten):
    random = np.random.default_rng(0)

    def pepper(strip):
        pixels = strip.pixels.copy()
        for line, x in zip(random.integers(0, 248, 18), random.integers(0, 500, 18), strict=True):
            pixels[line : line + 8, x : x + 8] = 15  # larger ones would make it other cloth, and so a gap
        return replace(strip, pixels=pixels)

    source = rewritten(pepper)
    short, long = (replay("--speed", "max", "--loop", loops, source=source) for loops in (2, 10))
    assert long["grade"]["verdict"] != "pass" and max(defect["length_mm"] for defect in long["defects"]) > 1000
    assert long["stats"]["peak_rss_mb"] < 1.2 * short["stats"]["peak_rss_mb"]


@pytest.mark.system
def test_a_disk_that_refuses_writes_loses_no_roll_and_is_recovered_from(recording, data):
    with Daemon(data, recording) as daemon:
        first = start(daemon, "R-1")
        keeper = psutil.Process(daemon.process.pid)
        keeper.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
        state = daemon.wait_for(lambda state: state.reason == "results cannot be stored")
        assert not state.ready and daemon.metric("storage_up") == 0
        announced = len(daemon.link.live(after=0).events)
        daemon.wait_for(lambda now: now.defects > state.defects + 1)
        daemon.link.start_roll(Order("R-2"))
        since = daemon.wait_for(lambda now: now.order.number == "R-2")
        daemon.wait_for(lambda now: now.travelled_m > since.travelled_m + 0.5)
        assert len(daemon.link.live(after=0).events) == announced
        keeper.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        second = daemon.wait_for(lambda state: state.ready and state.roll_id).roll_id
        end(daemon)
    header, roll = stored(data, first)
    assert header.state == "ended" and len(roll["defects"]) > state.defects
    header, roll = stored(data, second)
    assert header.number == "R-2" and header.length_m >= 0.5 and not roll["gaps"]


@pytest.mark.system
def test_a_clock_step_of_a_year_either_way_harms_nothing(recording, data, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(CLOCK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    step = tmp_path / "step"
    step.symlink_to("0")
    with Daemon(data, recording, env={"CLOCK_STEP": str(step)}) as daemon:
        roll_id = start(daemon, "R-1")
        for days in (366, -366):
            (tmp_path / "next").symlink_to(str(days * 86400))
            (tmp_path / "next").replace(step)
            assert daemon.run_on(1.5).ready
        end(daemon)
        assert daemon.metric("process_restarts_total") == 0
    header, roll = stored(data, roll_id)
    assert header.ended < header.started and roll["gaps"] == [] and roll["defects"]
    with Store(data) as store:
        assert all(store.picture(roll_id, entry.number) for entry in store.entries(roll_id))


@pytest.mark.system
def test_with_no_style_it_says_so_and_can_be_taught_from_the_passing_cloth(recording, tmp_path):
    with Daemon(tmp_path / "data", recording, style="") as daemon:
        daemon.wait_for(lambda state: (state.status, state.reason) == ("not inspecting", "no style"))
        with pytest.raises(InputError, match="needs a style"):
            daemon.link.start_roll(Order("R-1"))
        daemon.link.teach("new cloth", 2.0)
        outcome = until(lambda: [one for one in daemon.link.live(after=0).events if one.kind.startswith(("ta", "te"))])
        assert (outcome[0].kind, outcome[0].text) == ("taught", "new cloth")
        daemon.wait_for(lambda state: state.status == "inspecting" and state.style == "new cloth" and state.defects)
        for path in ("healthz", "readyz"):
            with urllib.request.urlopen(f"http://127.0.0.1:{daemon.port}/{path}") as answer:
                assert answer.status == 200
        styles = Styles(daemon.data)
        styles.save(replace(styles.load("new cloth"), least_mm=5, sensitivity=1.5, classifier="mill"))
        daemon.link.teach("new cloth", 1.0)
        until(lambda: styles.newest("new cloth") == 3)
        again = styles.load("new cloth")
        assert (again.least_mm, again.classifier, again.sensitivity) == (5, "mill", 1)
