import contextlib
import socket
from ipaddress import ip_network

import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from benchmarks.rig import free_port
from weftscan.drivers.modbus import RegisterServer
from weftscan.errors import InputError


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def writes(port):
    seen = []
    allowed = [ip_network("127.0.0.1")]
    server = RegisterServer(
        ("127.0.0.1", port), allowed, lambda: [7, len(seen)], range(100, 102), lambda *w: seen.append(w)
    )
    with contextlib.closing(server):
        yield seen


def test_reads_are_fresh_and_writes_are_reported(port, writes):
    with ModbusTcpClient("127.0.0.1", port=port) as client:
        client.write_register(101, 5)
        client.write_registers(100, [0, 0])
        assert client.read_input_registers(0, count=2).registers == [7, 2]
        assert client.read_holding_registers(0, count=2, device_id=255).registers == [7, 2]
    assert writes == [([0, 0], [0, 5]), ([0, 5], [0, 0])]


def test_outputs_coils_and_unmapped_registers_cannot_be_written(port, writes):
    with ModbusTcpClient("127.0.0.1", port=port) as client:
        answers = [
            client.write_register(0, 1),
            client.write_register(50, 1),
            client.write_registers(101, [1, 1]),
            client.write_coil(100, True),
            client.write_coil(1600, True),
            client.read_holding_registers(0, count=3),
        ]
        assert all(answer.isError() for answer in answers)
        assert client.read_holding_registers(100, count=2).registers == [0, 0]
    assert not writes


def test_an_address_that_is_not_listed_gets_nothing(port, writes):
    stranger = ModbusTcpClient("127.0.0.1", port=port, source_address=("127.0.0.2", 0), retries=0, timeout=1)
    with stranger, pytest.raises((ModbusException, ConnectionError)):
        stranger.write_register(100, 1)
    assert not writes


def test_it_serves_on_after_bytes_that_are_not_modbus(port, writes):
    with socket.create_connection(("127.0.0.1", port)) as noise:
        noise.sendall(bytes(range(256)) * 40)
    with ModbusTcpClient("127.0.0.1", port=port) as client:
        assert client.read_input_registers(0).registers == [7]


def test_a_port_in_use_is_named(port, writes):
    with pytest.raises(InputError, match=str(port)):
        RegisterServer(("127.0.0.1", port), [], lambda: [0], range(100, 101), print)


def is_answered(connection):
    connection.sendall(bytes.fromhex("0001 0000 0006 01 04 0000 0001"))
    return connection.recv(64).endswith(b"\x00\x07")


def test_a_client_that_leaks_connections_loses_the_idlest_and_the_plc_is_served(port, writes, caplog):
    with contextlib.ExitStack() as stack:
        plc, leaked = stack.enter_context(ModbusTcpClient("127.0.0.1", port=port, retries=0)), []
        for _ in range(40):
            leaked.append(stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=30)))
            assert is_answered(leaked[-1])
            assert plc.read_input_registers(0).registers == [7]
        assert is_answered(leaked[-15])
        assert leaked[-16].recv(1) == b""
    assert caplog.text.count("idle longest is dropped: from 127.0.0.1") == 1
