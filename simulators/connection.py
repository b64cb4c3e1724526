"""pypylon's calls, answered for simulated racers: finding them, controlling one, and receiving its frames."""

from collections import deque
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from pypylon import genicam

from weftscan.drivers.cameras.basler.device import STATISTIC_NODES
from weftscan.simulators.nodemap import STREAM_GRABBER, NodeMap
from weftscan.simulators.racer import Exposed, Pixels, Racer

BLOCK_IDS = 65535
PLAIN_MTU = 1500
INCOMPLETE = "The buffer was incompletely grabbed."
WAITING_STEP_S = 0.01


class GrabResult(SimpleNamespace):
    """A grab result. Its buffer is overwritten once it is released, as pylon's are."""

    def IsValid(self) -> bool:
        return hasattr(self, "BlockID")

    def GrabSucceeded(self) -> bool:
        if not self.IsValid():
            raise genicam.RuntimeException("No grab result data is referenced")
        return not self.ErrorDescription

    @property
    def Array(self) -> Pixels:
        return np.array(self.buffer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.IsValid():
            self.buffer[:] = 0


class Connection:
    """What pypylon calls an InstantCamera."""

    def __init__(self, racer: Racer, first_block_id: int) -> None:
        self._racer, self._first_block_id = racer, first_block_id
        self._opened = self._grabbing = False
        self._ready: deque[GrabResult] = deque()
        self._block_id = 0
        self._statistics = dict.fromkeys(STATISTIC_NODES.values(), 0)
        self.StreamGrabber = NodeMap(STREAM_GRABBER, {name: self._statistic(name) for name in self._statistics})
        self.NumReadyBuffers = NodeMap({}, {"ready": self._ready.__len__}).ready

    def __getattr__(self, name: str) -> Any:
        self._check_presence()
        return getattr(self._racer.nodes, name)

    def Open(self) -> None:
        if self._racer.controller or self._racer.suffers("heartbeat"):
            raise genicam.RuntimeException("The device is controlled by another application. Err: 0xE1018006")
        self._racer.open(self)
        self._opened = True

    def DestroyDevice(self) -> None:
        self.StopGrabbing()
        if self._racer.controller is self:
            self._racer.controller = None

    def StartGrabbing(self, strategy: object) -> None:
        self._racer.world.start_up()
        self._check_presence()
        self._grabbing, self._block_id, self._racer.receiver = True, self._first_block_id, self._receive

    def StopGrabbing(self) -> None:
        self._grabbing = False
        self._ready.clear()
        if self._racer.controller is self:
            self._racer.stop()

    def GrabOne(self, timeout_ms: int) -> GrabResult:
        self.StartGrabbing(None)
        result = self.RetrieveResult(timeout_ms, None)
        self.StopGrabbing()
        if not result.IsValid():
            raise genicam.TimeoutException("Grab timed out")
        return result

    def IsGrabbing(self) -> bool:
        return self._grabbing

    def IsCameraDeviceRemoved(self) -> bool:
        return self._opened and self._racer.controller is not self

    def RetrieveResult(self, timeout_ms: int, handling: object) -> GrabResult:
        world = self._racer.world
        until_s = world.clock() + timeout_ms / 1000
        while not self._ready and world.clock() < until_s:
            world.wait(WAITING_STEP_S)
        return self._ready.popleft() if self._ready else GrabResult()

    def _check_presence(self) -> None:
        if self.IsCameraDeviceRemoved():
            raise genicam.RuntimeException("The device has been removed")

    def _receive(self, frame: Exposed) -> None:
        racer, nodes, buffer = self._racer, self._racer.nodes, np.concatenate(frame.rows)
        result = GrabResult(BlockID=self._block_id, buffer=buffer, Height=len(buffer), Width=buffer.shape[1])
        self._block_id = self._block_id % BLOCK_IDS + 1
        if racer.suffers("blocked stream"):
            return
        if racer.dropping or len(self._ready) >= nodes.get("MaxNumBuffer"):
            self._statistics["Statistic_Buffer_Underrun_Count"] += 1
            return
        too_large = racer.suffers("no jumbo frames") and nodes.get("GevSCPSPacketSize") > PLAIN_MTU
        too_slow = racer.world.clock() - frame.begun_s > self.StreamGrabber.get("FrameRetention") / 1000
        result.ErrorDescription = INCOMPLETE if racer.failing or too_large or too_slow else ""
        if result.ErrorDescription:
            buffer[len(buffer) // 2 :] = 255
            self._statistics["Statistic_Failed_Buffer_Count"] += 1
            self._statistics["Statistic_Resend_Request_Count"] += 1
        elif nodes.get("ChunkModeActive"):
            counts = dict.fromkeys(("ShaftEncoderCounter", "CounterValue"), frame.count)
            for name, value in (counts | {"LineTriggerEndToEndCounter": frame.triggers}).items():
                if nodes.get("ChunkEnable", selected=name):
                    setattr(result, f"Chunk{name}", SimpleNamespace(Value=value))
        self._ready.append(result)

    def _statistic(self, name: str) -> Callable[[], int]:
        return lambda: self._statistics[name]
