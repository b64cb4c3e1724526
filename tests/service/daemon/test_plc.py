import contextlib
import time

import pytest
from pydantic import ValidationError
from pymodbus.client import ModbusTcpClient

from benchmarks.rig import Daemon, free_port, until
from weftscan.drivers.recording import Recording
from weftscan.drivers.source import Scale
from weftscan.service.ipc.control import KeeperLink, LastRoll, LiveState, Order
from weftscan.service.model import Band, Box, Defect, Progress
from weftscan.service.outputs import machine as machine_signals
from weftscan.service.outputs.alarm_rules import DEFAULT_RULES
from weftscan.service.outputs.alarms import Alarms, Placing
from weftscan.service.outputs.plc import Plc, PlcSettings
from weftscan.service.storage.store import Store

# The addresses of docs/plc.md.
HEARTBEAT, READY, INSPECTING, WARNING, STOP, ROLL_STARTED, REFUSED, LENGTH = range(1, 9)
ODOMETER, MARKS, MARK_ID, MARK_ACROSS, MARK_DUE, MARK_AWAY = 10, 13, 14, 15, 16, 18
VERDICT, QUALITY, POINTS, POINTS_PER_100, LAST_NUMBER, LAST_LENGTH = 20, 21, 22, 24, 26, 28
START, END, SEAM, ACKNOWLEDGE, MARK_DONE, RUNNING, ROLL_NUMBER = 100, 101, 102, 103, 104, 105, 108


class Machine(ModbusTcpClient):
    def __init__(self, port):
        super().__init__("127.0.0.1", port=port, timeout=20)

    def __getitem__(self, address):
        return self.read_input_registers(address).registers[0]

    def long(self, address):
        return self.convert_from_registers(self.read_input_registers(address, count=2).registers, self.DATATYPE.INT32)

    def pulse(self, address):
        self.write_register(address, 1)
        self.write_register(address, 0)


@pytest.fixture
def bench(tmp_path):
    """A Plc with no keeper behind it."""
    alarms, settings = Alarms(DEFAULT_RULES), PlcSettings(port=free_port(), marker_distance_m=2.5)
    signals = Plc(settings, alarms, KeeperLink(f"ipc://{tmp_path}/nobody", timeout_s=0.01), tmp_path)
    with contextlib.closing(signals), Machine(settings.port) as machine:
        yield signals, alarms, machine


def holes(alarms, *lines):
    found = tuple(Defect(n, Box(697, at, 6, 6), 700, at, 2.0, (), "hole", (0, 1500)) for n, at in enumerate(lines, 1))
    alarms.see(Progress(Band(0, 1000, 1500, (0, 1500)), found), Scale(1.0, 1.0), 71.0, Placing())


def test_the_stop_request_does_not_wait_for_the_keepers_tick(bench):
    _, alarms, machine = bench
    assert (machine[STOP], machine[WARNING]) == (0, 0)
    holes(alarms, 500)
    assert (machine[STOP], machine[WARNING]) == (1, 1)


def test_a_keeper_that_hangs_vouches_for_nothing(bench, monkeypatch):
    signals, _, machine = bench
    monkeypatch.setattr(machine_signals, "STALE_S", 60)
    signals.publish(LiveState(status="inspecting", ready=True, length_m=70_000.5))
    assert (machine[HEARTBEAT], machine[READY], machine[INSPECTING], machine.long(LENGTH)) == (1, 1, 1, 70_000_500)
    monkeypatch.setattr(machine_signals, "STALE_S", 0)
    assert (machine[HEARTBEAT], machine[READY], machine[INSPECTING]) == (1, 0, 0)


def test_marks_come_in_cloth_order_and_allow_for_the_markers_distance(bench):
    signals, alarms, machine = bench
    holes(alarms, 800, 300)
    signals.publish(LiveState(travelled_m=71.0))
    assert (machine[MARKS], machine[MARK_ID], machine[MARK_ACROSS]) == (2, 2, 700)
    assert (machine.long(MARK_DUE), machine.long(MARK_AWAY)) == (72_800, 1800)
    machine.write_register(MARK_DONE, 2)
    signals.publish(LiveState(travelled_m=73.5))
    assert (machine[MARKS], machine[MARK_ID], machine.long(MARK_AWAY)) == (1, 1, -200)
    signals.publish(LiveState(travelled_m=75.0))
    assert (machine[MARKS], machine[MARK_ID]) == (0, 0)


@pytest.mark.parametrize(("number", "told"), [("070000", 70_000), ("R-7", 0), ("²", 0), ("4294967297", 0)])
def test_the_last_rolls_grade_is_told_while_the_keeper_vouches_for_it(bench, monkeypatch, number, told):
    signals, _, machine = bench
    monkeypatch.setattr(machine_signals, "STALE_S", 60)
    signals.publish(LiveState(last_roll=LastRoll(number, "twill", "", "fail", "second", 70_001, 31.456, 120.5)))
    longs = [machine.long(address) for address in (POINTS, POINTS_PER_100, LAST_NUMBER, LAST_LENGTH)]
    assert [machine[VERDICT], machine[QUALITY], *longs] == [2, 2, 70_001, 3146, told, 120_500]
    monkeypatch.setattr(machine_signals, "STALE_S", 0)
    assert machine[VERDICT] == 0


def test_a_command_that_fails_is_flagged(bench):
    signals, _, machine = bench
    machine.pulse(START)
    feedback = signals.publish(LiveState())
    assert machine[REFUSED] == 1
    assert any("refused" in warning for warning in feedback.warnings)


def test_listening_on_a_network_needs_the_plcs_address():
    with pytest.raises(ValidationError, match="`allow`"):
        PlcSettings(host="192.0.2.1")


@pytest.mark.system
def test_a_plc_runs_rolls_and_is_told_of_defects_and_blindness(recording, data):
    port = free_port()
    more = f'[plc]\nport = {port}\n[[alarms]]\nname = "Any"\naction = "stop"'
    with Daemon(data, recording, speed=30, more=more) as daemon, Machine(port) as machine:
        daemon.wait_for(lambda state: state.ready)
        machine.write_registers(ROLL_NUMBER, [1, 4464])
        machine.write_register(START, 1)
        first = daemon.wait_for(lambda state: state.order and state.roll_id)
        machine.write_register(START, 1)  # a level that is held starts nothing more
        until(lambda: machine[STOP] and machine[INSPECTING] and machine[ROLL_STARTED])
        assert (first.order.number, first.encoder_supervised) == ("70000", False)
        assert daemon.run_on(0.2).roll_id == first.roll_id
        daemon.link.queue_roll(Order("next"))
        machine.pulse(SEAM)
        daemon.wait_for(lambda state: state.order.number == "next")
        machine.pulse(END)
        until(lambda: not machine[ROLL_STARTED])

        daemon.stop()
        machine.close()
        daemon.start()
        until(machine.connect)
        assert machine[STOP]  # from the first answer on
        until(lambda: machine[INSPECTING])

        (acquisition,) = daemon.children("acquisition")
        acquisition.suspend()
        until(lambda: not machine[INSPECTING])
        assert machine[STOP]
        machine.pulse(ACKNOWLEDGE)
        assert not machine[STOP]
        acquisition.kill()
        until(lambda: machine[INSPECTING])


@pytest.mark.system
def test_a_dead_encoder_stops_inspection_and_spoils_the_roll(recording, data):
    port = free_port()
    more = f"[plc]\nport = {port}\nline_running = true\nsilence_s = 0.5"
    with Daemon(data, recording, speed=0.1, more=more) as daemon, Machine(port) as machine:  # a strip in 20 s
        daemon.wait_for(lambda state: state.ready)
        daemon.link.start_roll(Order("blind"))
        daemon.wait_for(lambda state: state.order and state.roll_id)
        until(lambda: machine[INSPECTING])
        state = daemon.wait_for(lambda state: machine.write_register(RUNNING, 1) and "encoder" in state.reason)
        assert state.encoder_supervised
        until(lambda: machine.write_register(RUNNING, 1) and not machine[INSPECTING])
        with Store(data) as store:
            until(lambda: any(not gap.length_known for gap in store.roll(state.roll_id).gaps), timeout_s=20)


STRETCH_M = 2  # of cloth for each case: 1.5 s, in which its stop request must come and be acknowledged
# The cloth lies from 10 to 187 mm across. A torn edge lasts to the end of the roll, so it comes last.
OPENINGS_AND_LINT = {
    "round hole": ["plant=hole@{m},100,4"],
    "lint": ["plant=lint@{m},60,6", "plant=lint@{m},130,12"],
    "tear": ["plant=tear@{m},100,120,width=5"],
    "slit": ["plant=slit@{m},120,300,width=3"],
    "parted cloth": ["plant=parted@{m},100,30"],
    "hole on a broken end": ["plant=broken end@{m},80,300", "plant=hole@{m},80,5"],
    "hole near the edge": ["plant=hole@{m},17,5"],
    "clean cloth": [],
    "torn edge": ["torn_edge=right@{m},40"],
}


@pytest.mark.system
def test_the_plc_is_asked_to_stop_for_every_opening_and_not_for_lint(weftscan, data, tmp_path):
    cases, port, roll = list(OPENINGS_AND_LINT), free_port(), tmp_path / "openings"
    settings = ["camera_px=512"]
    for number, case in enumerate(cases):
        settings += [setting.format(m=number * STRETCH_M + 0.5) for setting in OPENINGS_AND_LINT[case]]
    options = [word for setting in settings for word in ("--set", setting)]
    weftscan("simulate", roll, "--length-m", len(cases) * STRETCH_M, "--defects", 0, "--seed", 5, *options)
    source = Recording(roll)
    assert len(source.calibration.cameras) == 3
    loop_m, stopped = source.lines * source.calibration.scale.mm_per_line / 1000, set()

    with Daemon(data, roll, speed=80, more=f"[plc]\nport = {port}") as daemon, Machine(port) as machine:
        # The first loop began before the workers did, so the next whole one is watched.
        start_m = (daemon.wait_for(lambda state: state.ready).travelled_m // loop_m + 1) * loop_m
        daemon.wait_for(lambda state: state.travelled_m >= start_m)
        machine.pulse(ACKNOWLEDGE)
        deadline = time.monotonic() + 60
        while (along_m := machine.long(ODOMETER) / 1000 - start_m) < loop_m - 0.1:
            assert time.monotonic() < deadline
            if machine[STOP]:
                stopped.add(cases[max(int(along_m // STRETCH_M), 0)])
                machine.pulse(ACKNOWLEDGE)
            time.sleep(0.01)
    assert stopped == set(cases) - {"lint", "clean cloth"}
