"""Restarts while the cloth stands, on simulated cameras that go on while the service does not."""

import time

import pytest

from benchmarks.rig import Running, free_port, is_gone, until
from tests.small_line import roll, style
from weftscan.drivers.calibration import save_calibration
from weftscan.service.daemon.keeper import record_end
from weftscan.service.ipc.control import KeeperLink, Order
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles
from weftscan.simulators.rehearsal import STATE_FILE, MachineState

HOUR_S, M_PER_S = 3600, 0.5
STOPS_M = 0.14, 0.7, 1.1, 1.4, 1.401
HOLES_M = 0.69, 1.0  # the first lies in lines that no tile has taken when the cloth stops
LINE = f"""
style = "twill"
[line]
device_class = "simulated"
simulated_cloth = "sim:twill?length_m=3&nuisance=0&{"&".join(f"plant=hole@{metres},100,4" for metres in HOLES_M)}"
simulated_faults = "faults.toml"
calibration = "calibration.json"
camera_px = 512
cloth_width_mm = 150
speed_m_per_min = {60 * M_PER_S}
cameras = [{{serial = "21000001"}}, {{serial = "21000002"}}, {{serial = "21000003"}}]
[workers]
deadline_ms = 5000
count = 1
"""


class StoppingLine(Running):
    """The cloth stands for an hour at each of STOPS_M."""

    def __init__(self, folder):
        stops = ", ".join(f'{{kind = "stop", at_m = {metres}, seconds = {HOUR_S}}}' for metres in STOPS_M)
        (folder / "faults.toml").write_text(f"faults = [{stops}]")
        (folder / "line.toml").write_text(f"{LINE}[web]\nport = {free_port()}\n")
        save_calibration(folder / "calibration.json", roll().calibration)
        Styles(folder / "data").save(style())
        self._noted = ""
        super().__init__(folder / "data", "run", "--config", folder / "line.toml")

    def wait_for_standstill(self):
        """Until the keeper has noted one that it had not."""
        path = self.data / record_end.FILE
        until(lambda: self.link.live().state.ready and path.exists() and path.read_text() != self._noted)
        time.sleep(0.5)  # acquisition's own file is written beside it
        self._noted = path.read_text()

    def set_clock(self, seconds):
        """The next acquisition process finds the machine so far into its script."""
        path = self.data / STATE_FILE
        state = MachineState.model_validate_json(path.read_text())
        state.began = time.time() - seconds
        path.with_suffix(".new").write_text(state.model_dump_json())
        path.with_suffix(".new").replace(path)

    def restart(self, how, stop, sets_off=False):
        """It comes back with the cloth at this stop, and then perhaps runs on to the next."""
        children = self.children("acquisition" if how == "acquisition" else None)
        if how == "stop":
            assert self.stop() == 0
        elif how == "kill":
            self.process.kill()
            self.process.communicate()
        else:
            children[0].kill()
        until(lambda: all(map(is_gone, children)))
        seconds = (stop + 1) * HOUR_S + STOPS_M[stop] / M_PER_S - (3 if sets_off else HOUR_S / 2)
        self.set_clock(seconds)
        if how != "acquisition":
            self.start()
        else:
            self.wait_for(lambda state: not state.ready)
        # However long the start takes. A killed keeper's socket must not hold this loop up.
        until(lambda: self.set_clock(seconds) or KeeperLink.of(self.data, timeout_s=0.2).live().state.ready)

    def record(self, roll_id):
        with Store(self.data) as store:
            return store.roll(roll_id)


@pytest.mark.system
def test_a_roll_has_a_gap_after_a_restart_only_if_its_cloth_has_moved(tmp_path):
    with StoppingLine(tmp_path) as line:
        line.wait_for_standstill()
        line.link.start_roll(Order("R-1"))
        line.wait_for_standstill()
        roll_id = line.link.live().state.roll_id
        for stop, how in enumerate(("stop", "kill", "acquisition")):
            line.restart(how, stop, sets_off=True)
            line.wait_for(lambda state, stop=stop: state.length_m > STOPS_M[stop + 1] - STOPS_M[0] - 0.045)
            time.sleep(1.5)
            line.wait_for_standstill()
        whole = line.record(roll_id)
        assert not whole.gaps
        found_m = [STOPS_M[0] + (entry.box.line + entry.box.lines / 2) * 0.00014 for entry in whole.entries]
        assert found_m == pytest.approx(HOLES_M, abs=0.001)

        line.restart("kill", stop=4)  # one millimetre further on
        assert [gap.length_known for gap in line.record(roll_id).gaps] == [False]
