"""One camera, from opening it to its frames."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypylon import genicam, pylon

from weftscan.drivers.cameras.alignment import counter_offset
from weftscan.drivers.cameras.basler.nodes import Nodes, configure
from weftscan.drivers.cameras.device import STATISTICS, CameraError, CameraSetup, Encoder, Frame
from weftscan.drivers.line import EMULATOR

EMULATED_CAMERAS = 8
LOOK_MS = 1000
UNREACHABLE = "outside the subnet of the port that it is plugged into: give it an address there"
STATISTIC_NODES = dict(
    zip(
        STATISTICS,
        (f"Statistic_{name}_Count" for name in ("Failed_Buffer", "Buffer_Underrun", "Resend_Request", "Failed_Packet")),
        strict=True,
    )
)

Connect = Callable[[str], Any]  # from a serial number to a pylon InstantCamera that is not yet open


@dataclass(frozen=True)
class Listed:
    serial: str
    model: str
    address: str
    reachable: bool = True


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


def list_cameras(device_class: str) -> list[Listed]:
    transport = _transport(device_class)
    reachable = list(transport.EnumerateDevices())
    serials = {info.GetSerialNumber() for info in reachable}
    # A camera outside its port's subnet answers a broadcast and nothing else.
    answering = () if device_class == EMULATOR else transport.EnumerateAllDevices()
    return [
        Listed(info.GetSerialNumber(), info.GetModelName(), info.GetIpAddress(), info.GetSerialNumber() in serials)
        for info in (*reachable, *(info for info in answering if info.GetSerialNumber() not in serials))
    ]


def connect(device_class: str, serial: str) -> Any:
    for info in _transport(device_class).EnumerateDevices():
        if info.GetSerialNumber() == serial:
            if not _transport(device_class).IsDeviceAccessible(info):  # pylon keeps some memory of every device made
                raise CameraError("unreachable, or in use by another program")
            return pylon.InstantCamera(_transport(device_class).CreateDevice(info))
    strays = (camera for camera in list_cameras(device_class) if camera.serial == serial and not camera.reachable)
    raise CameraError(next((f"{camera.address} is {UNREACHABLE}" for camera in strays), "not found"))


class BaslerDevice:
    """A `Device`. With its first argument given, the class is an `OpenDevice`."""

    @camera_errors()
    def __init__(self, connect: Connect, setup: CameraSetup) -> None:
        self.camera = connect(setup.camera.serial)
        self.nodes = Nodes(self.camera, setup.camera.serial)
        self._setup = setup
        self._ticks_at_zero = 0.0  # of the line counter, where there is one
        try:
            self.camera.Open()
            self.counters = configure(self.nodes, setup.line, setup.camera, setup.width_px, setup.lines_per_s)
        except BaseException:
            self.close()
            raise

    @property
    def encoder(self) -> Encoder | None:
        return self.counters.encoder if self.counters else None

    @camera_errors()
    def count(self) -> int:
        assert self.counters
        return int(self.nodes[self.counters.live].Value)

    @camera_errors()
    def forget_run_back(self) -> float:
        assert self.counters
        forget = self.nodes[self.counters.forget].Execute
        if not self.counters.line_counter:
            forget()
            return 0.0
        before = self._triggered_ticks()
        forget()  # which also sets the encoder's count to 0
        after = self._triggered_ticks()
        estimates = [(-(before + after) / 2, abs(after - before) / 2)]
        if after != before:  # while the cloth runs forward, both counts rise together and can be compared more closely
            estimates.append(counter_offset(self._triggered_ticks, self.count))
        self._ticks_at_zero, doubt = min(estimates, key=lambda estimate: estimate[1])
        return doubt

    def _triggered_ticks(self) -> float:
        assert self.counters
        return float(self.nodes[self.counters.line_counter].Value * self.counters.encoder.ticks_per_line)

    @camera_errors()
    def look(self) -> NDArray[np.uint8]:
        self.nodes.set(TriggerSelector="LineStart", TriggerMode="Off")
        with self.camera.GrabOne(LOOK_MS) as result:
            pixels = self._frame(result).pixels
        self.nodes.set(TriggerMode="On")
        if pixels is None or not len(pixels):
            raise CameraError("a frame failed")
        return pixels

    @camera_errors()
    def start(self) -> None:
        self.camera.StartGrabbing(pylon.GrabStrategy_OneByOne)

    @camera_errors()
    def retrieve(self, timeout_ms: int) -> Frame | None:
        if self.camera.IsCameraDeviceRemoved() or not self.camera.IsGrabbing():
            raise CameraError("removed")
        with self.camera.RetrieveResult(timeout_ms, pylon.TimeoutHandling_Return) as result:
            return self._frame(result) if result.IsValid() else None

    def _frame(self, result: Any) -> Frame:
        width_px, counters = self._setup.width_px, self.counters
        if not result.GrabSucceeded():  # its buffer may look like cloth, but holds an older frame
            size = self._setup.line.packet_size
            advice = f"Check the cable, and that the MTU of its port and switch is at least packet_size, {size}"
            return Frame(result.BlockID, None, failure=" ".join([*result.ErrorDescription.split(), advice]))
        if not result.Height:  # a time-out while the cloth stands
            return Frame(result.BlockID, np.empty((0, width_px), np.uint8))
        if result.Width != width_px:
            return Frame(result.BlockID, None, failure=f"it is {result.Width} px wide, not {width_px}")
        if counters is None:
            return Frame(result.BlockID, result.Array)  # a copy: pylon reuses the buffer
        count: float | None = _chunk(result, counters.chunk)
        if count is None:
            raise CameraError(f"its frames lack {counters.chunk}")
        if counters.line_counter:
            count = self._ticks_at_zero + count * counters.encoder.ticks_per_line
        return Frame(result.BlockID, result.Array, count, _chunk(result, counters.triggers_chunk))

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
