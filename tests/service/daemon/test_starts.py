"""Starting, and going on, when the cache is empty, the disk full, the database damaged or the folder another's."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks.rig import WEFTSCAN, Daemon, free_port
from weftscan.drivers.source import LossCause
from weftscan.errors import InputError
from weftscan.service.ipc.control import LiveState
from weftscan.service.model import GapCause
from weftscan.service.outputs.metrics import Metrics, Usage
from weftscan.service.reports.certificates import issue
from weftscan.service.storage.store import Store

START_ON_A_FULL_DISK = """
import shutil, sys
from pathlib import Path
from benchmarks.kills import filled, small_disk
from benchmarks.rig import Daemon, until
from weftscan.service.ipc.control import Order
from weftscan.service.storage.reserve import keep_reserve
from weftscan.service.storage.store import Store

recording, data = map(Path, sys.argv[1:])
with small_disk(data.with_name("disk")) as disk:
    data = shutil.copytree(data, disk / "data")
    with Daemon(data, recording, env={"TMPDIR": str(disk)}) as daemon:
        daemon.run_on(0.1)
        daemon.stop()
        keep_reserve(data, 8 << 20)
        with filled(disk):
            until(lambda: shutil.disk_usage(disk).free == 0)
            for restart in (False, True):  # the second finds the reserve used up
                if restart:
                    daemon.wait_for(lambda state: state.reason == "results cannot be stored")
                    daemon.stop()
                    until(lambda: shutil.disk_usage(disk).free == 0)
                daemon.start()
                daemon.wait_for(lambda state: state.travelled_m)
            daemon.wait_for(lambda state: state.reason == "results cannot be stored")
            for number in ("R-1", "R-2"):
                daemon.link.start_roll(Order(number))
                daemon.wait_for(lambda state: state.order and state.order.number == number and state.length_m > 0.5)
        daemon.wait_for(lambda state: state.ready)
        with Store(data) as store:
            header = store.header(store.find("R-1"))
            print(header.state, header.length_m > 0.5)
"""


@pytest.mark.system
def test_it_starts_on_a_full_disk_and_records_the_rolls_when_there_is_room(recording, data, pytestconfig):
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-c", START_ON_A_FULL_DISK, recording, data]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True) == "ended True\n"


def test_every_cause_of_a_gap_is_counted_from_zero(tmp_path):
    text = Metrics(tmp_path).text(LiveState(), Usage(), 0.0, True)
    assert all(f'weftscan_uninspected_meters_total{{cause="{cause}"}} 0.0' in text for cause in (*GapCause, *LossCause))


def test_an_old_sqlite_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs 3\.35"):
        Store(tmp_path)


@pytest.mark.system
def test_commands_work_from_a_folder_that_cannot_be_entered(recording, data, tmp_path):
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    cloth = "sim:twill?length_m=0.3&cameras=1&camera_px=512"
    for command in (["teach", "no. 7", cloth], ["inspect", cloth, "--style", "no. 7"]):
        (private := tmp_path / command[0]).mkdir()
        shell = ["sh", "-c", 'chmod 0 . && exec "$@"', "sh", *powerless]
        done = subprocess.run([*shell, *WEFTSCAN, *command, "--data", data], cwd=private, capture_output=True)
        private.chmod(0o700)
        assert done.returncode == 0, done.stderr


@pytest.mark.system
def test_a_served_replay_leaves_the_lines_exports_and_pictures_alone(weftscan, replay, loom, data):
    with Store(data) as store:
        issue(store, roll_id := loom.roll(store, loom.defect(1, 1000)))
        store.db.execute("UPDATE rolls SET aged_from = -1e9")
        replay("--port", free_port(), "--loop", 2)
        assert "rolls of a line" in weftscan("demo", "--serve", "--data", data, code=2).stderr
        assert store.backlog()["export"] == 1 and store.picture(roll_id, 1)


@pytest.mark.system
def test_with_a_damaged_database_the_line_stays_up_and_says_how_to_restore(weftscan, loom, recording, data, zero_page):
    with Store(data) as store:
        loom.roll(store)
    zero_page(data, "rolls")
    with Daemon(data, recording) as daemon:
        state = daemon.wait_for(lambda state: state.alarms and state.travelled_m > 1 and state.warnings)
        assert state.status == "not inspecting" and "newest backup" in state.reason and not state.ready
        assert json.loads(weftscan("status", "--data", data, "--json").stdout)["reason"] == state.reason
        assert daemon.metric("process_restarts_total") == 0 and daemon.stop() == 0
