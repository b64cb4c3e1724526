"""A Modbus TCP server of 16-bit registers, on a thread of its own, that answers listed addresses only."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from ipaddress import IPv4Network, IPv6Network, ip_address

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from weftscan.errors import InputError

Networks = Sequence[IPv4Network | IPv6Network]

REGISTER_FUNCTIONS = (3, 4, 6, 16, 23)
MOST_CONNECTIONS = 16
SILENCE_S = 60.0  # a PLC that lost power never closes its connection
LOG_EVERY_S = 60.0

log = logging.getLogger(__name__)


class _Connection(ServerRequestHandler):
    server: _Server
    address = ""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        peer = transport.get_extra_info("peername")
        if peer and any(ip_address(peer[0]) in network for network in self.server.allowed):
            self.address = peer[0]
            self.server.make_room()
            super().connection_made(transport)
        else:
            transport.abort()


class _Server(ModbusTcpServer):
    allowed: Networks = ()
    _logged_at = -math.inf

    def callback_new_connection(self) -> ServerRequestHandler:
        return _Connection(self, None, None, None)

    def make_room(self) -> None:
        """A client that leaks connections must not lock the PLC out."""
        connections = [each for each in self.active_connections.values() if isinstance(each, _Connection)]
        if len(connections) < MOST_CONNECTIONS:
            return
        idlest, now = min(connections, key=lambda connection: connection.last_request), time.monotonic()
        if now - self._logged_at >= LOG_EVERY_S:
            self._logged_at = now
            log.warning(
                "Modbus has its %d connections, so the one that was idle longest is dropped: from %s, idle for %.0f s",
                *(MOST_CONNECTIONS, idlest.address, now - idlest.last_request),
            )
        idlest.close()


class RegisterServer:
    """Read-only registers from address 0, and writable ones at `inputs`. Every unit id gets the same answers.

    `read` gives the read-only registers afresh for each request, and must be quick.
    `written` gets all the writable ones before and after each write. It may block, which delays only that answer.
    """

    def __init__(
        self,
        address: tuple[str, int],
        allowed: Networks,
        read: Callable[[], list[int]],
        inputs: range,
        written: Callable[[list[int], list[int]], None],
    ) -> None:
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs every bad frame, at any rate
        self._read, self._inputs, self._written = read, inputs, written
        self._one_write = asyncio.Lock()
        started: Future[_Server | None] = Future()
        serving = self._serve(address, allowed, started)
        self._thread = threading.Thread(target=asyncio.run, args=(serving,), name="modbus", daemon=True)
        self._thread.start()
        if (server := started.result(timeout=30)) is None:
            raise InputError(f"Modbus cannot listen on {address[0]} port {address[1]}: in use, or not permitted")
        self._server = server

    def close(self) -> None:
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._server.loop)
            self._thread.join(timeout=1)

    async def _serve(self, address: tuple[str, int], allowed: Networks, started: Future[_Server | None]) -> None:
        blocks = [
            SimData(0, count=len(self._read()), datatype=DataType.REGISTERS, readonly=True),
            SimData(self._inputs.start, count=len(self._inputs), datatype=DataType.REGISTERS),
        ]
        device = SimDevice(0, blocks, action=self._access)
        server = _Server(device, address=address, max_silence=SILENCE_S)
        server.allowed = allowed
        listening = await server.listen()
        started.set_result(server if listening else None)
        if listening:
            await server.serving

    async def _access(
        self, function: int, _first: int, address: int, _count: int, registers: list[int], values: Sequence[int] | None
    ) -> ExcCodes | None:
        if function not in REGISTER_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        if values:
            inputs = slice(self._inputs.start, self._inputs.stop)
            async with self._one_write:
                before = registers[inputs]
                registers[address : address + len(values)] = values
                await asyncio.to_thread(self._written, before, registers[inputs])
        else:
            outputs = self._read()
            registers[: len(outputs)] = outputs
        return None
