"""The simulated racers' parameters, with the names, ranges and refusals of GenICam nodes."""

from collections.abc import Callable
from typing import Any

from pypylon import genicam

# Where Basler gives no factory value or range, the one here is a guess that makes a driver fail if it relies on it.
# A tuple of texts is an enumeration and starts at its first; three numbers are a default, a least and a greatest.
SWITCH, COMMAND, INPUTS = (False, False, True), (0, 0, 0), ("Line1", "Line2", "Line3")
BOTH: dict[str, tuple[Any, ...]] = {
    "PixelFormat": ("Mono12", "Mono8"),
    "AcquisitionMode": ("SingleFrame", "Continuous"),
    "OffsetX": (0, 0, 0),
    "Height": (512, 1, 4096),
    "ReverseX": SWITCH,
    "ExposureMode": ("Timed",),
    "GevSCPSPacketSize": (1500, 220, 16404),
    "GevSCPD": (0, 0, 1 << 20),
    "MaxNumBuffer": (10, 1, 1024),
    "TriggerSelector": ("AcquisitionStart", "FrameStart", "LineStart"),
    "TriggerMode": ("Off", "On"),
    "TriggerActivation": ("RisingEdge", "FallingEdge"),
    "ChunkModeActive": SWITCH,
    "ChunkEnable": SWITCH,
}
RACER: dict[str, tuple[Any, ...]] = {
    "ExposureTimeAbs": (100.0, 2.0, 10_000.0),
    "GainSelector": ("All", "AnalogAll", "DigitalAll"),
    "GainRaw": (256, 256, 2047),
    "AcquisitionLineRateAbs": (10_000.0, 100.0, 100_000.0),
    "FrameTimeoutEnable": SWITCH,
    "FrameTimeoutAbs": (10_000_000.0, 0.0, 10_000_000.0),
    "TriggerSource": (*INPUTS, "ShaftEncoderModuleOut", "FrequencyConverter", "Software"),
    "ShaftEncoderModuleLineSelector": ("PhaseA", "PhaseB"),
    "ShaftEncoderModuleLineSource": INPUTS,
    "ShaftEncoderModuleMode": ("AnyDirection", "ForwardOnly"),
    "ShaftEncoderModuleCounterMode": ("IgnoreDirection", "FollowDirection"),
    "ShaftEncoderModuleCounterMax": (32767, 0, 32767),
    "ShaftEncoderModuleReverseCounterMax": (0, 0, 32767),
    "ShaftEncoderModuleReverseCounterReset": COMMAND,
    "FrequencyConverterInputSource": (*INPUTS, "ShaftEncoderModuleOut"),
    "FrequencyConverterPreDivider": (1, 1, 128),
    "FrequencyConverterMultiplier": (1, 1, 32),
    "FrequencyConverterPostDivider": (1, 1, 128),
    "ChunkSelector": ("Framecounter", "Timestamp", "ShaftEncoderCounter", "LineTriggerEndToEndCounter"),
}
RACER_2: dict[str, tuple[Any, ...]] = {
    "ExposureTime": (100.0, 2.0, 10_000.0),
    "Gain": (0.0, 0.0, 24.0),
    "BslLineTimeoutEnable": SWITCH,
    "BslLineTimeout": (100_000, 1, 10_000_000),
    "AcquisitionLineRateEnable": SWITCH,
    "AcquisitionLineRate": (10.0, 0.1, 100.0),
    "TriggerSource": (*INPUTS, "Encoder1", "FrequencyConverter", "Software"),
    "EncoderSelector": ("Encoder1",),
    "EncoderSourceA": ("Off", *INPUTS),
    "EncoderSourceB": ("Off", *INPUTS),
    "EncoderMode": ("HighResolution", "FourPhase"),
    "EncoderReset": COMMAND,
    "EncoderOutputMode": ("Off", "DirectionUp", "PositionUp", "Motion"),
    "BslFrequencyConverterSignalSource": ("Line1", "Encoder1"),
    "BslFrequencyConverterPreDivider": (1, 1, 128),
    "BslFrequencyConverterMultiplier": (1, 1, 32),
    "BslFrequencyConverterPostDivider": (1, 1, 128),
    "CounterSelector": ("Counter1", "Counter2"),
    "CounterEventSource": ("Off", "LineTrigger"),
    "CounterTriggerSource": ("AcquisitionActive", "Off", *INPUTS),
    "CounterResetSource": ("Off", "Counter1End", *INPUTS),
    "CounterDuration": (7168, 1, (1 << 32) - 1),
    "CounterReset": COMMAND,
    "ChunkSelector": ("Timestamp", "CounterValue"),
}
STREAM_GRABBER: dict[str, tuple[Any, ...]] = {
    "FrameRetention": (200, 1, 10_000),  # ms
    "SocketBufferSize": (2048, 16, 32_768),  # kB; the greatest is the host's rmem_max
}
SELECTORS = {
    "TriggerMode": "TriggerSelector",
    "TriggerSource": "TriggerSelector",
    "TriggerActivation": "TriggerSelector",
    "ShaftEncoderModuleLineSource": "ShaftEncoderModuleLineSelector",
    "ChunkEnable": "ChunkSelector",
}


class NodeMap:
    def __init__(
        self,
        ranges: dict[str, tuple[Any, ...]],
        readings: dict[str, Callable[[], Any]],
        commands: dict[str, Callable[[], None]] | None = None,
    ) -> None:
        self.ranges, self.readings, self.commands = ranges, readings, commands or {}
        self._values: dict[tuple[str, str | None], Any] = {}

    def __getattr__(self, name: str) -> Node:
        return Node(self, name)

    def get(self, name: str, default: Any = None, selected: str | None = None) -> Any:
        if name not in self.ranges:
            return self.readings[name]() if name in self.readings else default
        return self._values.get((name, selected or self._selected(name)), self.ranges[name][0])

    def put(self, name: str, value: Any) -> None:
        allowed = self.ranges[name]
        if isinstance(allowed[0], str):
            if value not in allowed:
                raise genicam.InvalidArgumentException(f"{name} has no entry {value}")
        elif not allowed[1] <= value <= allowed[2]:
            raise genicam.OutOfRangeException(f"Value {value} must be from {allowed[1]} to {allowed[2]}")
        self._values[name, self._selected(name)] = value

    def _selected(self, name: str) -> str | None:
        return self.get(SELECTORS[name]) if name in SELECTORS else None


class Node:
    """Any name gives one, as in pypylon; an unknown name gives one that is not valid."""

    def __init__(self, nodes: NodeMap, name: str) -> None:
        self._nodes, self._name = nodes, name
        self.Symbolics = nodes.ranges.get(name, ())
        self.Max = self.Symbolics[-1] if self.Symbolics else None

    def IsWritable(self) -> bool:
        return self._name in self._nodes.ranges

    def IsValid(self) -> bool:
        return self.IsWritable() or self._name in self._nodes.readings

    IsReadable = IsValid

    def Execute(self) -> None:
        self.Value = 0
        self._nodes.commands[self._name]()

    @property
    def Value(self) -> Any:
        if not self.IsValid():
            raise genicam.LogicalErrorException(f"Node {self._name} does not exist")
        return self._nodes.get(self._name)

    @Value.setter
    def Value(self, value: Any) -> None:
        if not self.IsWritable():
            raise genicam.LogicalErrorException(f"Node {self._name} is not writable")
        self._nodes.put(self._name, value)
