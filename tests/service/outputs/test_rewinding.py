import pytest
from pymodbus.client import ModbusTcpClient

from benchmarks.opcua_client import OpcUaClient
from benchmarks.rig import Daemon, free_port, until
from tests.small_line import record, roll, style
from weftscan.service.access.users import Users
from weftscan.service.storage.review import review
from weftscan.service.storage.styles import Styles

PASSWORD = "correct horse"


@pytest.mark.system
def test_a_plc_works_through_the_rewinding_table(store, loom, weftscan, tmp_path):
    data, port, modbus_port = store.data, free_port(), free_port()
    Styles(data).save(style())
    Users(data).put("plc", PASSWORD)
    roll_id = loom.roll(store, loom.defect(1, 90_000), loom.defect(2, 40_000, name="hole"), metres=100, number="B-7")
    weftscan("cut", "B-7", "--least", 30, "--most", 80, "--accept", "--plc", "--begin-at", "end", "--data", data)
    more = f"[opcua]\nport = {port}\n[plc]\nport = {modbus_port}\n[workers]\ncount = 1\ndeadline_ms = 5000"
    with Daemon(data, record(roll(1), tmp_path / "roll"), speed=5, more=more) as daemon:
        daemon.wait_for(lambda state: state.ready)
        with ModbusTcpClient("127.0.0.1", port=modbus_port) as plc:

            def next_stop():
                return plc.read_input_registers(30, count=5).registers

            until(lambda: next_stop() == [1, 2, 0, 9990, 3])
            plc.write_register(110, 3)
            until(lambda: plc.read_input_registers(7, count=1).registers == [1])
            assert next_stop()[0] == 1
            plc.write_register(110, 1)
            until(lambda: next_stop() == [2, 1, 0, 59_900, 2])
            review(store, roll_id, 1, "dismissed")
            daemon.wait_for(lambda state: any("stale" in warning for warning in state.warnings))
            with OpcUaClient(port, "plc", PASSWORD, tmp_path / "client") as client:
                client.call("StopDone", 2)
                until(lambda: (client["NextStop.Roll"], client["NextStop.AtM"]) == ("B-7", 60))
            plc.write_register(110, 3)
            until(lambda: next_stop() == [0] * 5)
        assert daemon.stop() == 0
