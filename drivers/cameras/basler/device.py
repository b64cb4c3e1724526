"""One camera, from opening it to its frames."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from pypylon import genicam, pylon

from weftscan.drivers.cameras.basler.nodes import Nodes, configure
from weftscan.drivers.cameras.device import STATISTICS, CameraError, CameraSetup
from weftscan.drivers.cameras.position import Frame
from weftscan.drivers.line import EMULATOR

EMULATED_CAMERAS = 8
STATISTIC_NODES = dict(
    zip(
        STATISTICS,
        (f"Statistic_{name}_Count" for name in ("Failed_Buffer", "Buffer_Underrun", "Resend_Request", "Failed_Packet")),
        strict=True,
    )
)

Connect = Callable[[str], Any]  # from a serial number to a pylon InstantCamera that is not yet open


@contextlib.contextmanager
def camera_errors() -> Iterator[None]:
    try:
        yield
    except genicam.GenericException as error:
        raise CameraError(str(error)) from error


@cache
def _transport(device_class: str) -> Any:
    """One class of device alone: asking pylon for all of them would search every network."""
    if device_class == EMULATOR:
        os.environ["PYLON_CAMEMU"] = str(EMULATED_CAMERAS)
    return pylon.TlFactory.GetInstance().CreateTl(device_class)


def list_cameras(device_class: str) -> list[dict[str, str]]:
    return [
        {"serial": info.GetSerialNumber(), "model": info.GetModelName(), "address": info.GetIpAddress()}
        for info in _transport(device_class).EnumerateDevices()
    ]


def connect(device_class: str, serial: str) -> Any:
    for info in _transport(device_class).EnumerateDevices():
        if info.GetSerialNumber() == serial:
            if not _transport(device_class).IsDeviceAccessible(info):  # pylon keeps some memory of every device made
                raise CameraError("unreachable, or in use by another program")
            return pylon.InstantCamera(_transport(device_class).CreateDevice(info))
    raise CameraError("not found")


class BaslerDevice:
    """A `Device`. With its first argument given, the class is an `OpenDevice`."""

    @camera_errors()
    def __init__(self, connect: Connect, setup: CameraSetup) -> None:
        self.camera = connect(setup.camera.serial)
        self.nodes = Nodes(self.camera, setup.camera.serial)
        self._width_px = setup.width_px
        try:
            self.camera.Open()
            self.counters = configure(self.nodes, setup.line, setup.camera, setup.width_px, setup.lines_per_s)
        except BaseException:
            self.close()
            raise

    @property
    def ticks_per_line(self) -> float | None:
        return self.counters.ticks_per_line if self.counters else None

    @camera_errors()
    def start(self) -> None:
        self.camera.StartGrabbing(pylon.GrabStrategy_OneByOne)

    @camera_errors()
    def count(self) -> int:
        assert self.counters
        return int(self.nodes[self.counters.live].Value)

    @camera_errors()
    def retrieve(self, timeout_ms: int) -> Frame | None:
        if self.camera.IsCameraDeviceRemoved() or not self.camera.IsGrabbing():
            raise CameraError("removed")
        with self.camera.RetrieveResult(timeout_ms, pylon.TimeoutHandling_Return) as result:
            if not result.IsValid():
                return None
            if not result.GrabSucceeded() or result.Width != self._width_px or not result.Height:
                return Frame(result.BlockID, None)  # its buffer may look like cloth, but holds an older frame
            count = triggers = None
            if self.counters:
                count, triggers = _chunk(result, self.counters.chunk), _chunk(result, self.counters.triggers_chunk)
            return Frame(result.BlockID, result.Array, count, triggers)  # a copy: pylon reuses the buffer

    @camera_errors()
    def statistics(self) -> dict[str, float]:
        """What the host's driver has counted since this device was opened. Asks nothing of the camera."""
        grabber = Nodes(self.camera.StreamGrabber, "")
        counts = {name: float(grabber[node].Value) for name, node in STATISTIC_NODES.items() if grabber.has(node)}
        return counts | {"waiting_buffers": float(self.camera.NumReadyBuffers.Value)}

    def close(self) -> None:
        with contextlib.suppress(genicam.GenericException):
            self.camera.DestroyDevice()


def _chunk(result: Any, name: str) -> int | None:
    node = getattr(result, name, None) if name else None
    return None if node is None else int(node.Value)
