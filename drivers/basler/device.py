"""One camera, from opening it to its frames."""

import contextlib
import os
from collections.abc import Callable
from functools import cache
from typing import Any

from pypylon import genicam, pylon

from drivers.basler.nodes import Nodes, configure
from drivers.basler.position import Frame
from drivers.line import EMULATOR, CameraSettings, LineSettings

EMULATED_CAMERAS = 8
STATISTICS = {
    "failed_buffers_total": "Statistic_Failed_Buffer_Count",
    "buffer_underruns_total": "Statistic_Buffer_Underrun_Count",
    "resend_requests_total": "Statistic_Resend_Request_Count",
    "failed_packets_total": "Statistic_Failed_Packet_Count",
}

Connect = Callable[[str], Any]  # from a serial number to a pylon InstantCamera that is not yet open
CameraError = genicam.GenericException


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
                raise genicam.RuntimeException("unreachable, or in use by another program")
            return pylon.InstantCamera(_transport(device_class).CreateDevice(info))
    raise genicam.RuntimeException("not found")


class Device:
    """An open, configured camera. After any CameraError it is closed and made anew."""

    def __init__(self, camera: Any, line: LineSettings, own: CameraSettings, width_px: int, rate: float) -> None:
        self.camera = camera
        self.nodes = Nodes(camera, own.serial)
        self._width_px = width_px
        try:
            camera.Open()
            self.counters = configure(self.nodes, line, own, width_px, rate)
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        self.camera.StartGrabbing(pylon.GrabStrategy_OneByOne)

    def count(self) -> int:
        """The encoder's count at this moment."""
        assert self.counters
        return int(self.nodes[self.counters.live].Value)

    def retrieve(self, timeout_ms: int) -> Frame | None:
        """The next frame. None is no fault: standing cloth makes no frames."""
        if self.camera.IsCameraDeviceRemoved() or not self.camera.IsGrabbing():
            raise genicam.RuntimeException("removed")
        with self.camera.RetrieveResult(timeout_ms, pylon.TimeoutHandling_Return) as result:
            if not result.IsValid():
                return None
            if not result.GrabSucceeded() or result.Width != self._width_px or not result.Height:
                return Frame(result.BlockID, None)  # its buffer may look like cloth, but holds an older frame
            count = triggers = None
            if self.counters:
                count, triggers = _chunk(result, self.counters.chunk), _chunk(result, self.counters.triggers_chunk)
            return Frame(result.BlockID, result.Array, count, triggers)  # a copy: pylon reuses the buffer

    def statistics(self) -> dict[str, float]:
        """What the host's driver has counted since this device was opened. Asks nothing of the camera."""
        grabber = Nodes(self.camera.StreamGrabber, "")
        counts = {name: float(grabber[node].Value) for name, node in STATISTICS.items() if grabber.has(node)}
        return counts | {"waiting_buffers": float(self.camera.NumReadyBuffers.Value)}

    def close(self) -> None:
        with contextlib.suppress(CameraError):
            self.camera.DestroyDevice()


def _chunk(result: Any, name: str) -> int | None:
    node = getattr(result, name, None) if name else None
    return None if node is None else int(node.Value)
