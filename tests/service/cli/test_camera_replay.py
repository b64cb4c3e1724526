"""The camera driver and the recorder inside the real processes."""

import json

import pytest

from benchmarks.rig import Daemon, prepare
from tests.small_line import inspected, roll, style
from weftscan.service.ipc.control import Order
from weftscan.service.reports.build import report_roll
from weftscan.service.storage.store import Store

pytestmark = pytest.mark.system

FAULTS = """
first_block_id = 65500
faults = [
  {kind = "failed frames", at_m = 0.3, length_m = 0.05, camera = 0},
  {kind = "stop", at_m = 0.5, seconds = 5},
  {kind = "reverse", at_m = 0.6, length_m = 1},
  {kind = "speed", at_m = 0.8, length_m = 0.1, m_per_min = 140},
  {kind = "speed", at_m = 1.0, length_m = 0.1, m_per_min = 80},
  {kind = "unplug", at_m = 1.3, seconds = 1, camera = 1},
  {kind = "stop", at_m = 1.5, seconds = 2.9},
]
"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("line"), 4, 12, ["camera_px=1024"])


@pytest.fixture(scope="module")
def replay(weftscan, prepared):
    def run(source, *options):
        done = weftscan(
            "replay", source, "--style", "twill", "--data", prepared[1], "--speed", "max", "--json", *options
        )
        return json.loads(done.stdout)

    return run


def boxes(record):
    return [defect["box_px"] for defect in record["defects"]]


def test_the_emulator_gives_the_same_defects_as_plain_replay(prepared, replay):
    plain, emulated = replay(prepared[0]), replay(prepared[0], "--through", "pylon-emulator")
    assert len(plain["defects"]) >= 10
    assert (emulated["defects"], emulated["gaps"]) == (plain["defects"], [])


def test_after_scripted_faults_each_hole_is_listed_once_and_in_its_place(replay, tmp_path):
    places = [(0.45, 100), (0.7, 200), (1.25, 300), (1.7, 100), (3.8, 200)]
    source = "sim:twill?length_m=4&camera_px=1024&nuisance=0" + "".join(f"&plant=hole@{m},{mm},4" for m, mm in places)
    (tmp_path / "faults.toml").write_text(FAULTS)
    record = replay(source, "--faults", tmp_path / "faults.toml")
    assert [gap["cause"] for gap in record["gaps"] if gap["cause"] != "realigning"] == [
        "failed frame",
        "overspeed",
        "camera disconnected",
    ]
    assert record["grade"]["verdict"] != "pass"
    # Boxes are made of cells and patches of 1 to 2 mm; the driver's own tests check each line's place exactly.
    for defect, (m, mm) in zip(record["defects"], places, strict=True):
        x, line, width, lines = defect["box_px"]
        assert x < mm / 0.14 < x + width
        assert line < m / 0.00014 < line + lines
        assert abs(defect["peak_px"][1] * 0.14 - 1000 * m) <= 2 + 1  # within 1 mm of a hole whose radius is 2


def test_a_roll_recorded_while_it_is_inspected_replays_to_the_same_defects(prepared, replay, tmp_path):
    more = f'device_class = "BaslerCamEmu"\n[recording]\nfolder = "{tmp_path}"\nleast_free_gb = 0\n'
    more += "[workers]\ndeadline_ms = 5000"
    with Daemon(prepared[1], prepared[0], speed=30, more=more) as daemon:
        daemon.run_on(0.3)
        daemon.link.start_roll(Order("recorded"))
        roll_id = daemon.wait_for(lambda state: state.order and state.order.number == "recorded").roll_id
        daemon.run_on(2.5)
        daemon.link.end_roll()
        daemon.run_on(0.2)
    with Store(prepared[1]) as store:
        live = json.loads(report_roll(store.roll(roll_id)).to_json())
    again = replay(sorted(tmp_path.iterdir(), key=lambda path: path.stat().st_mtime)[1])
    assert len(live["defects"]) >= 3
    # The recording runs on to the end of the strip in which the roll ended.
    end = live["length_m"] / 0.00014 - 300
    assert [b for b in boxes(again) if b[1] + b[3] < end] == [b for b in boxes(live) if b[1] + b[3] < end]


def test_a_style_taught_at_a_crawl_stays_quiet_at_speed():
    """An exposure of 80 us smears the cloth over 0.05 lines at 5 m/min, and 0.76 at 80."""
    taught = style(camera_px=1024, smear=0.05, nuisance=0)
    assert inspected(roll(10, 1024, smear=0.76, seed=5, nuisance=0), taught) == ([], [])
