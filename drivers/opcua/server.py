"""An OPC UA server of named variables and methods, on a thread of its own."""

import asyncio
import contextlib
import gc
import logging
import math
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from ipaddress import IPv4Address, IPv6Address
from typing import Any, Literal, Protocol

from asyncua import Node, Server, ua
from asyncua.common.callback import CallbackType, ServerItemCallback
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import SimpleRoleRuleset, User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession

from weftscan.drivers.opcua.certificate import Identity
from weftscan.errors import Conflict, InputError

type Value = bool | int | float | str
type Right = Literal["nothing", "read", "command"]

NAMESPACE, ROOT = "urn:weftscan", "Weftscan"
KINDS = {
    bool: ua.VariantType.Boolean,
    int: ua.VariantType.UInt32,
    float: ua.VariantType.Double,
    str: ua.VariantType.String,
}
ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
COMMANDS = {
    ua.NodeId(ua.ObjectIds.WriteRequest_Encoding_DefaultBinary),
    ua.NodeId(ua.ObjectIds.CallRequest_Encoding_DefaultBinary),
}
MOST_CONNECTIONS = MOST_SUBSCRIPTIONS = 64
MOST_CHUNKS = 4  # of 64 kB in one message: the server shares its process with the alarms
SILENCE_MS = 60_000  # a PLC that lost power never closes its session
UNWOKEN_S = 0.25  # the variables are read afresh after so long, even if nobody says that they have changed

_peer = ContextVar("peer", default="")  # the address of the connection whose task this is


@dataclass(frozen=True)
class Method:
    """`call` may block, which delays only its own client. It refuses with an InputError."""

    call: Callable[..., None]
    arguments: Mapping[str, type[Value]] = field(default_factory=dict)


class Model(Protocol):
    """What is served. A name such as `Roll.Number` is a node's id, and puts it in the object `Roll`."""

    version: str  # of the product
    methods: dict[str, Method]
    inputs: dict[str, Value]  # the variables that clients write, with their first values

    def read(self) -> Mapping[str, Value]:
        """The other variables, afresh. It must be quick. NaN stands for a value that is not known."""

    def written(self, name: str, value: Value) -> None: ...

    def log_in(self, name: str, password: str, address: str) -> Callable[[], Right] | None:
        """What tells this user's right from now on, or None if the password is wrong. It may block."""

    def asked(self) -> None:
        """A client has made a request."""


@dataclass
class _Client(User):
    right: Callable[[], Right] = field(default=lambda: "read", compare=False)


class _Access(SimpleRoleRuleset):
    """asyncua's user manager and its rule set. A client with no login may read, if it is let in at all."""

    def __init__(self, model: Model, anonymous: bool) -> None:
        super().__init__()
        self._model, self._anonymous = model, anonymous

    async def get_user(
        self, iserver: InternalServer, username: str | None, password: str | None, certificate: bytes | None
    ) -> User | None:
        if not username:
            return _Client(UserRole.User) if self._anonymous else None
        right = await asyncio.to_thread(self._model.log_in, username, password or "", _peer.get())
        return _Client(UserRole.User, username, right) if right else None

    def check_validity(self, user: User, action_type_id: ua.NodeId, body: Any) -> bool:
        right = user.right() if isinstance(user, _Client) else "nothing"
        if right == "nothing" or (action_type_id in COMMANDS and right != "command"):
            return False
        self._model.asked()
        return super().check_validity(user, action_type_id, body)


class _Services(InternalServer):
    def create_session(self, name: Any, *arguments: Any, **keywords: Any) -> InternalSession:
        _peer.set(str(name[0]))  # a session is named after its peer's address and port
        return super().create_session(name, *arguments, **keywords)

    def register_server(self, *_: Any, **__: Any) -> None:
        """asyncua would let anybody list other servers here, with no login."""
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)


class NodeServer:
    """On loopback it also serves clients that do not encrypt, and lets those with no login read."""

    def __init__(self, host: IPv4Address | IPv6Address, port: int, identity: Identity, model: Model) -> None:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it logs every refused request, at any rate
        self._model = model
        self._shown: dict[str, Value | None] = {}
        self._changed, self._closing = asyncio.Event(), False
        self._loop = asyncio.new_event_loop()
        started: Future[None] = Future()
        serving = self._serve(host, port, identity, started)
        self._thread = threading.Thread(target=self._run, args=(serving,), name="opcua", daemon=True)
        self._thread.start()
        try:
            started.result()
        except OSError:
            raise InputError(f"OPC UA cannot listen on {host} port {port}: in use, or not permitted") from None
        gc.freeze()  # or each full collection would stop the process to walk through the standard nodes

    def refresh(self) -> None:
        """Tell subscribers what has changed. Any thread may call it, and none waits."""
        with contextlib.suppress(RuntimeError):  # it has been closed
            self._loop.call_soon_threadsafe(self._changed.set)

    def close(self) -> None:
        self._closing = True
        self.refresh()
        self._thread.join(timeout=2)

    def _run(self, serving: Any) -> None:
        asyncio.run(serving, loop_factory=lambda: self._loop)

    async def _serve(
        self, host: IPv4Address | IPv6Address, port: int, identity: Identity, started: Future[None]
    ) -> None:
        try:
            self._server = await _configured(host, port, identity, self._model)
            self._namespace = await self._server.register_namespace(NAMESPACE)
            await self._add_nodes()
            await self._server.start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        while not self._closing:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), UNWOKEN_S)
            self._changed.clear()
            await self._show()
        await self._server.stop()

    def _id(self, name: str) -> ua.NodeId:
        return ua.NodeId(name, self._namespace)

    async def _add_nodes(self) -> None:
        model, namespace = self._model, self._namespace
        root = await self._server.nodes.objects.add_object_with_id(self._id(ROOT), ua.QualifiedName(ROOT, namespace))
        objects: dict[str, Node] = {"": root}
        for name, value in {**model.read(), **model.inputs}.items():
            group, _, own = name.rpartition(".")
            if group not in objects:
                objects[group] = await root.add_object_with_id(self._id(group), ua.QualifiedName(group, namespace))
            label = ua.QualifiedName(own, namespace)
            node = await objects[group].add_variable_with_id(self._id(name), label, _variant(value))
            await node.set_writable(name in model.inputs)
        for name, method in model.methods.items():
            arguments = [ua.Argument(key, ua.NodeId(KINDS[kind].value), -1) for key, kind in method.arguments.items()]
            label = ua.QualifiedName(name, namespace)
            await root.add_method_with_id(self._id(name), label, _callback(method), arguments)
        await self._show()
        self._server.subscribe_server_callback(CallbackType.PreRead, self._show)
        self._server.subscribe_server_callback(CallbackType.PostWrite, self._take_writes)

    async def _show(self, *_: object) -> None:
        now = datetime.now(UTC)
        for name, value in self._model.read().items():
            known = None if isinstance(value, float) and math.isnan(value) else value
            if name in self._shown and known == self._shown[name]:
                continue
            self._shown[name] = known
            status = ua.StatusCode(ua.StatusCodes.BadNoData if known is None else ua.StatusCodes.Good)
            shown = ua.DataValue(_variant(value), StatusCode=status, SourceTimestamp=now, ServerTimestamp=now)
            await self._server.write_attribute_value(self._id(name), shown)

    def _take_writes(self, event: ServerItemCallback, _: object) -> None:
        for write, status in zip(event.request_params.NodesToWrite, event.response_params, strict=True):
            name, value = write.NodeId.Identifier, write.Value.Value and write.Value.Value.Value
            if status.is_good() and name in self._model.inputs and type(value) is type(self._model.inputs[name]):
                self._model.written(name, value)


async def _configured(host: IPv4Address | IPv6Address, port: int, identity: Identity, model: Model) -> Server:
    access = _Access(model, anonymous=host.is_loopback)
    services = _Services(access)
    services.certificate, services.private_key = identity.certificate, identity.key
    services.max_connections, services.max_subscriptions = MOST_CONNECTIONS, MOST_SUBSCRIPTIONS
    services.max_session_timeout_ms = SILENCE_MS
    server = Server(services)
    server.product_uri, server.name, server.application_type = NAMESPACE, "weftscan", ua.ApplicationType.Server
    server.limits.max_chunk_count = MOST_CHUNKS
    server.limits.max_message_size = MOST_CHUNKS * server.limits.max_recv_buffer
    await server.init()
    await server.set_application_uri(identity.uri)
    await server.set_build_info(NAMESPACE, "weftscan", "weftscan", model.version, "", datetime.now(UTC))
    server.set_endpoint(f"opc.tcp://{f'[{host}]' if host.version == 6 else host}:{port}")
    server.set_security_policy(ENCRYPTED + [ua.SecurityPolicyType.NoSecurity] * host.is_loopback, access)
    server.set_identity_tokens([ua.UserNameIdentityToken, *[ua.AnonymousIdentityToken] * host.is_loopback])
    return server


def _variant(value: Value) -> ua.Variant:
    return ua.Variant(value, KINDS[type(value)])


def _callback(method: Method) -> Callable[..., ua.StatusCode]:
    """asyncua runs it on a thread of its pool."""

    def call(_object: ua.NodeId, *variants: ua.Variant) -> ua.StatusCode:
        kinds = method.arguments.values()
        values = [kind() if each.Value is None else each.Value for each, kind in zip(variants, kinds, strict=True)]
        if any(type(value) is not kind for value, kind in zip(values, kinds, strict=True)):
            return ua.StatusCode(ua.StatusCodes.BadTypeMismatch)
        try:
            method.call(*values)
        except Conflict:
            return ua.StatusCode(ua.StatusCodes.BadInvalidState)
        except InputError:
            return ua.StatusCode(ua.StatusCodes.BadRequestNotAllowed)
        return ua.StatusCode()

    return call
