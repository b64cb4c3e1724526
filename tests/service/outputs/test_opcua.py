"""A real OPC UA client against the output alone, and against a whole daemon."""

import contextlib
import re
import socket
from ipaddress import IPv4Address
from pathlib import Path
from types import SimpleNamespace

import pytest
from asyncua import ua
from pymodbus.client import ModbusTcpClient

from benchmarks.opcua_client import OpcUaClient
from benchmarks.rig import Daemon, free_port, until
from tests.small_line import record, roll, style
from weftscan.drivers.opcua import server
from weftscan.drivers.opcua.certificate import CERTIFICATE_FILE, KEY_FILE, Identity
from weftscan.errors import Conflict, InputError
from weftscan.service.access.users import Users
from weftscan.service.ipc.control import LastRoll, LiveState, Order
from weftscan.service.model import Metre
from weftscan.service.outputs import machine
from weftscan.service.outputs.alarm_rules import DEFAULT_RULES
from weftscan.service.outputs.alarms import Alarms
from weftscan.service.outputs.opcua import OpcUa, OpcUaSettings, check_opcua
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles

MANUAL = (Path(__file__).parents[3] / "docs/plc.md").read_text()
PASSWORD = "its password"
ROLL = "R-ü/7", "twill", "lot 1"
COMMANDS = {"StartRoll": ROLL, "QueueRoll": ROLL, "EndRoll": (), "Seam": (), "Acknowledge": (), "MarkDone": (1,)}
COMMANDS["StopDone"] = (1,)


class Link(list):
    """Lists the commands that reach the keeper."""

    def __getattr__(self, name):
        return lambda *arguments, **_: self.append((name, *arguments))

    def seam(self):
        raise Conflict("no roll is queued")


@contextlib.contextmanager
def serving(data, settings):
    Users(data).put("ana", PASSWORD)
    Users(data).put("wall", PASSWORD, "viewer")
    alarms, link = Alarms(DEFAULT_RULES), Link()
    with contextlib.closing(OpcUa(settings, alarms, link, data)) as output:
        yield SimpleNamespace(output=output, alarms=alarms, link=link, port=settings.port, data=data)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("opcua"), OpcUaSettings(port=free_port(), line_running=True)) as bench:
        yield bench


@pytest.fixture
def bench(served, monkeypatch):
    monkeypatch.setattr(machine, "STALE_S", 60)
    served.link.clear()
    served.alarms.acknowledge()
    return served


def test_it_tells_texts_verdict_and_measurements_until_the_keeper_hangs(bench, monkeypatch):
    last = LastRoll("R-6", "plain", "lot 0", "fail", "second", 12, 31.5, 80.0, 4)
    metre = Metre(3.0, width_mm=1500.5, shade=(0.9, 1.0, 1.1))
    bench.output.publish(LiveState("inspecting", order=Order(*ROLL), style="twill", last_roll=last, metre=metre))
    with OpcUaClient(bench.port) as client:
        assert [client[f"Roll.{name}"] for name in ("Number", "Style", "Lot")] == list(ROLL)
        assert [client[f"LastRoll.{name}"] for name in ("Verdict", "Points", "PointsPer100")] == ["fail", 12, 31.5]
        assert (client["Metre.WidthMm"], client["Metre.ShadeRight"], client["Line.Inspecting"]) == (1500.5, 1.1, True)
        with pytest.raises(ua.uaerrors.BadNoData):
            client["Metre.SkewPercent"]
        monkeypatch.setattr(machine, "STALE_S", 0)
        assert (client["Line.Inspecting"], client["LastRoll.Verdict"]) == (False, "")


def test_the_manual_lists_every_node(bench):
    listed = set(re.findall(r"`([\w.]+)[`(]", MANUAL))
    assert {*bench.output.read(), *bench.output.inputs, *bench.output.methods} <= listed


def test_the_manuals_example_runs(bench):
    example = MANUAL.partition("```python")[2].partition("```")[0]
    exec(example.replace("4840", str(bench.port)).replace('"plc"', '"ana"'), {})
    assert bench.link == [("start_roll", Order("R-4711", "twill", "lot 7"))]


def test_a_subscriber_gets_the_stop_request_without_the_keepers_tick(bench, monkeypatch):
    monkeypatch.setattr(server, "UNWOKEN_S", 600)
    bench.output.publish(LiveState())
    with OpcUaClient(bench.port) as client:
        seen = client.subscribe(10, "Line.StopRequest")
        until(lambda: seen == {"Line.StopRequest": False}, 20)
        bench.alarms.raise_alarm(("Hole", "stop"), "a hole")
        bench.output.alarm_raised()
        until(lambda: seen["Line.StopRequest"], 20)


@pytest.mark.parametrize("user", [None, "wall"])
def test_no_login_and_a_viewers_change_nothing(bench, user):
    with OpcUaClient(bench.port, user, PASSWORD) as client:
        for method, arguments in COMMANDS.items():
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                client.call(method, *arguments)
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            client.node("Machine.LineRunning").write_value(True)
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            client.client.delete_nodes([client.node("Line.StopRequest")])
        assert client["Version"] == 1
    assert not bench.link


def test_an_operator_commands_until_removed(bench):
    Users(bench.data).put("leaver", PASSWORD)
    with OpcUaClient(bench.port, "leaver", PASSWORD, bench.data / "client") as client:
        client.call("StartRoll", *ROLL)
        with pytest.raises(ua.uaerrors.BadInvalidState):
            client.call("Seam")
        assert client["Line.Refusal"] == "no roll is queued"
        with pytest.raises(ua.UaStatusCodeError):
            client.call("StartRoll", ["a", "list"], "", "")
        with pytest.raises(ua.UaStatusCodeError):
            client.call("StartRoll", "too few")
        with pytest.raises(ua.UaStatusCodeError):
            client.node("Line.StopRequest").write_value(True)
        client.node("Machine.LineRunning").write_value(True)
        assert bench.output.publish(LiveState()).supervises_encoder
        Users(bench.data).remove("leaver")
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            client.call("EndRoll")
    assert bench.link == [("start_roll", Order(*ROLL))]


def test_a_wrong_password_is_refused_and_logged(bench, caplog):
    with pytest.raises(ua.uaerrors.BadUserAccessDenied), OpcUaClient(bench.port, "ana", "wrong"):
        pass
    assert "'ana' from 127.0.0.1" in caplog.text


def test_settings_that_nobody_could_use_are_refused(tmp_path):
    with pytest.raises(InputError, match="needs a login"):
        check_opcua(OpcUaSettings(host="192.0.2.1"), tmp_path)
    one, other = tmp_path / "one", tmp_path / "other"
    assert Identity.kept_in(one).certificate == Identity.kept_in(one).certificate != Identity.kept_in(other).certificate
    assert not (one / KEY_FILE).stat().st_mode & 0o077
    for certificate, key, said in (
        (one / KEY_FILE, one / KEY_FILE, "not a certificate"),
        (one / CERTIFICATE_FILE, one / CERTIFICATE_FILE, "not a private key"),
        (one / CERTIFICATE_FILE, other / KEY_FILE, "not the RSA key"),
        (one / "missing", one / KEY_FILE, "missing: No such file"),
    ):
        with pytest.raises(InputError, match=said):
            check_opcua(OpcUaSettings(certificate=certificate, key=key), tmp_path)


@pytest.mark.system
def test_beyond_loopback_a_client_must_encrypt_and_log_in(tmp_path):
    class Outward(IPv4Address):
        is_loopback = False  # so that the test need not listen on a network

    settings = OpcUaSettings(port=free_port()).model_copy(update={"host": Outward("127.0.0.1")})
    with serving(tmp_path, settings) as bench:
        for login in (("ana", PASSWORD), (None, None, tmp_path / "client"), ()):
            with pytest.raises(ua.UaError), OpcUaClient(bench.port, *login):
                pass
        with OpcUaClient(bench.port, "ana", PASSWORD, tmp_path / "client") as client:
            client.call("EndRoll")
            assert {each.SecurityMode.name for each in client.client.get_endpoints()} == {"SignAndEncrypt"}
        assert bench.link == [("end_roll",)]


@pytest.mark.system
def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="cannot listen"):
        OpcUa(OpcUaSettings(port=taken.getsockname()[1]), Alarms(()), Link(), tmp_path)


@pytest.mark.system
def test_a_client_starts_a_roll_by_name_is_asked_to_stop_and_reads_the_verdict(tmp_path):
    data, port, modbus_port = tmp_path / "data", free_port(), free_port()
    Styles(data).save(style())
    Users(data).put("plc", PASSWORD)
    source = record(roll(1, plant=["hole@0.5,100,8"]), tmp_path / "roll")
    more = f"[opcua]\nport = {port}\n[plc]\nport = {modbus_port}\n[workers]\ncount = 1\ndeadline_ms = 5000"
    with Daemon(data, source, speed=60, more=more) as daemon:
        daemon.wait_for(lambda state: state.ready)
        with OpcUaClient(port, "plc", PASSWORD, tmp_path / "client") as client:
            with pytest.raises(ua.uaerrors.BadRequestNotAllowed):
                client.call("StartRoll", "4711", "velvet", "")
            assert "velvet" in client["Line.Refusal"]
            client.call("StartRoll", "4711", "twill", "lot ü")
            until(lambda: client["Roll.Number"] == "4711")
            client.call("Acknowledge")
            seen = client.subscribe(10, "Line.StopRequest")
            until(lambda: seen.get("Line.StopRequest") and client["Roll.Defects"] and client["Roll.LengthM"] > 7)
            client.call("EndRoll")
            assert client["LastRoll.Number"] == "4711"
            assert until(lambda: client["LastRoll.Verdict"]) == "fail"
            with Store(data) as store:
                points = store.regrade(store.find("4711")).points
            assert (client["LastRoll.Lot"], client["LastRoll.Points"]) == ("lot ü", points)
        with ModbusTcpClient("127.0.0.1", port=modbus_port) as plc:
            verdict, _, _, low_points, _, _, _, number = plc.read_input_registers(20, count=8).registers
        assert (verdict, low_points, number) == (2, points, 4711)
        assert daemon.stop() == 0
