"""Writing a camera's settings and reading them back, under the names of either racer family."""

import math
from dataclasses import dataclass
from typing import Any

from pypylon import genicam, pylon

from weftscan.drivers.cameras.device import Encoder
from weftscan.drivers.cameras.position import COUNTS
from weftscan.drivers.line import EMULATOR, SPEED_RIPPLE, CameraSettings, LineSettings
from weftscan.errors import InputError

UNITY_GAIN_RAW = 256
ROUNDING = 0.02  # a camera rounds times and gains to steps of its own
FRAME_TIMEOUT_US = 500_000  # then the camera sends the lines that it has, so that none wait in it through a stop


@dataclass(frozen=True)
class Counters:
    """Where a camera tells how far the cloth has moved."""

    encoder: Encoder
    live: str  # the node that counts the encoder's ticks
    forget: str  # the command after which it no longer waits for cloth that was run back
    chunk: str  # the same count at each frame's start, or that of `line_counter`
    line_counter: str = ""  # a node that counts line triggers
    triggers_chunk: str = ""  # line triggers during each frame, taken or not


class Nodes:
    """One open camera's parameters. pylon gives a placeholder for any name, so validity is always asked."""

    def __init__(self, camera: Any, serial: str) -> None:
        self._camera, self._serial = camera, serial

    def __getitem__(self, name: str) -> Any:
        return getattr(self._camera, name)

    def has(self, name: str) -> bool:
        return bool(self[name].IsValid() and self[name].IsReadable())

    def offered(self, name: str, *choices: str) -> str | None:
        return next((c for c in choices if self.has(name) and c in self[name].Symbolics), None)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"camera {self._serial}: {cause}")

    def set(self, **values: object) -> None:
        """In the order given, since selectors come before what they select."""
        for name, value in values.items():
            if not self.has(name):
                raise self.refusal(f"has no setting {name}")
            try:
                self[name].Value = value
            except (genicam.OutOfRangeException, genicam.InvalidArgumentException, genicam.AccessException) as error:
                raise self.refusal(f"refuses {name} = {value}: {str(error).splitlines()[0]}") from error
            self.expect(name, value)

    def set_if_present(self, **values: object) -> None:
        self.set(**{name: value for name, value in values.items() if self.has(name) and self[name].IsWritable()})

    def set_greatest(self, *names: str) -> None:
        self.set_if_present(**{name: self[name].Max for name in names if self.has(name)})

    def expect(self, name: str, value: object) -> None:
        read = self[name].Value
        close = isinstance(value, float) and math.isclose(read, value, rel_tol=ROUNDING, abs_tol=0.05)
        if read != value and not close:
            raise self.refusal(f"{name} reads {read} after it was set to {value}")


def configure(nodes: Nodes, line: LineSettings, own: CameraSettings, width_px: int, rate: float) -> Counters | None:
    """Set everything that inspection relies on. Opening a camera turns its triggers off, so this follows each open."""
    if own.pfs:
        try:
            pylon.FeaturePersistence.Load(str(own.pfs), nodes["GetNodeMap"](), True)
        except genicam.GenericException as error:
            raise InputError(f"{own.pfs}: {str(error).splitlines()[0]}") from error
    nodes.set(PixelFormat="Mono8", AcquisitionMode="Continuous", OffsetX=0, Width=width_px, ReverseX=own.mirrored)
    nodes.set_if_present(ExposureAuto="Off", GainAuto="Off", ExposureMode="Timed")
    if nodes.has("ExposureTime"):
        nodes.set(ExposureTime=float(line.exposure_us), Gain=float(line.gain_db))
    else:
        nodes.set(GainSelector=nodes.offered("GainSelector", "All", "DigitalAll"))
        nodes.set(ExposureTimeAbs=float(line.exposure_us), GainRaw=round(UNITY_GAIN_RAW * 10 ** (line.gain_db / 20)))
    nodes.set(GevSCPSPacketSize=line.packet_size, GevSCPD=own.packet_delay)
    # pylon fails a frame that takes longer than the first to arrive. The second is what makes use of rmem_max.
    Nodes(nodes["StreamGrabber"], own.serial).set_greatest("FrameRetention", "SocketBufferSize")
    _time_out_frames(nodes, line.trigger == "encoder")
    for selector in nodes["TriggerSelector"].Symbolics:
        nodes.set(TriggerSelector=selector, TriggerMode="Off")
    counters, trigger = None, None
    if line.device_class == EMULATOR:
        trigger = "FrameStart"
        nodes.set(TriggerSelector=trigger, TriggerSource="Software", TriggerMode="On")
    elif line.trigger == "encoder":
        trigger = "LineStart"
        counters = _racer_2_encoder(nodes, line) if nodes.has("EncoderSelector") else _racer_encoder(nodes, line)
    elif nodes.has("AcquisitionLineRateAbs"):
        nodes.set(AcquisitionLineRateAbs=rate)
    else:
        nodes.set(AcquisitionLineRateEnable=True, AcquisitionLineRate=rate / 1000)
    nodes.set(Height=line.strip_lines, MaxNumBuffer=line.buffers)  # the greatest height depends on all the rest
    if trigger:
        nodes.set(TriggerSelector=trigger)
        nodes.expect("TriggerMode", "On")
    if counters and nodes.has("ResultingLineRateAbs") and nodes["ResultingLineRateAbs"].Value < rate * SPEED_RIPPLE:
        raise nodes.refusal(
            f"reaches {nodes['ResultingLineRateAbs'].Value:,.0f} lines/s with this exposure and packet delay; "
            f"{line.speed_m_per_min:g} m/min needs {rate:,.0f} and {SPEED_RIPPLE - 1:.0%} for ripple"
        )
    return counters


def _time_out_frames(nodes: Nodes, enabled: bool) -> None:
    for switch, timeout in (("FrameTimeoutEnable", "FrameTimeoutAbs"), ("BslLineTimeoutEnable", "BslLineTimeout")):
        if nodes.has(switch):
            nodes.set(**{switch: enabled})
            if enabled:
                most = nodes[timeout].Max
                nodes.set(**{timeout: min(type(most)(FRAME_TIMEOUT_US), most)})


def _racer_encoder(nodes: Nodes, line: LineSettings) -> Counters:
    nodes.set(ShaftEncoderModuleLineSelector="PhaseA", ShaftEncoderModuleLineSource="Line1")
    nodes.set(ShaftEncoderModuleLineSelector="PhaseB", ShaftEncoderModuleLineSource="Line2")
    # Backward ticks are counted, and as many forward ones then swallowed: cloth that is run back is scanned once.
    nodes.set(ShaftEncoderModuleMode="ForwardOnly", ShaftEncoderModuleCounterMode="FollowDirection")
    reverse_ticks = min(nodes["ShaftEncoderModuleReverseCounterMax"].Max, COUNTS - 1)
    nodes.set(ShaftEncoderModuleCounterMax=COUNTS - 1, ShaftEncoderModuleReverseCounterMax=reverse_ticks)
    nodes.set_greatest("AcquisitionLineRateAbs")
    _trigger_lines(nodes, line, "ShaftEncoderModuleOut", "FrequencyConverter", "InputSource")
    _enable_chunks(nodes, "ShaftEncoderCounter", "LineTriggerEndToEndCounter")
    ticks_per_line = line.encoder_divider / line.encoder_multiplier
    return Counters(
        Encoder(ticks_per_line, int(reverse_ticks / ticks_per_line)),
        live="ShaftEncoderModuleCounter",
        forget="ShaftEncoderModuleReverseCounterReset",
        chunk="ChunkShaftEncoderCounter",
        triggers_chunk="ChunkLineTriggerEndToEndCounter",
    )


def _racer_2_encoder(nodes: Nodes, line: LineSettings) -> Counters:
    nodes.set(EncoderSelector="Encoder1", EncoderSourceA="Line1", EncoderSourceB="Line2")
    nodes.set(EncoderMode="FourPhase" if line.encoder_ticks_per_cycle == 1 else "HighResolution")
    nodes.set(EncoderOutputMode="PositionUp")  # DirectionUp would scan cloth again after it was run back
    nodes.set(AcquisitionLineRateEnable=False)
    _trigger_lines(nodes, line, "Encoder1", "BslFrequencyConverter", "SignalSource")
    # This family has no encoder chunk; a counter of line triggers does the same job.
    nodes.set(CounterSelector="Counter1", CounterEventSource="LineTrigger", CounterTriggerSource="Off")
    # It stops at its duration, unless that starts it again. After whole turns of the ticks, that cannot be seen.
    turn = COUNTS * line.encoder_multiplier
    nodes.set(CounterDuration=max(nodes["CounterDuration"].Max // turn, 1) * turn, CounterResetSource="Counter1End")
    nodes["CounterReset"].Execute()
    _enable_chunks(nodes, "CounterValue")
    # It would wait for any length, even a whole roll that is wound back, and so miss the next one.
    encoder = Encoder(line.encoder_divider / line.encoder_multiplier, COUNTS - 1)
    return Counters(encoder, "EncoderValue", "EncoderReset", "ChunkCounterValue", line_counter="CounterValue")


def _trigger_lines(nodes: Nodes, line: LineSettings, source: str, converter: str, converter_input: str) -> None:
    """From the encoder's `source`, if need be through the converter whose nodes' names start with `converter`."""
    if line.encoder_multiplier != line.encoder_divider:
        ratio = {"PreDivider": 1, "Multiplier": line.encoder_multiplier, "PostDivider": line.encoder_divider}
        nodes.set(**{converter + name: value for name, value in {converter_input: source, **ratio}.items()})
        source = "FrequencyConverter"
    nodes.set(TriggerSelector="LineStart", TriggerSource=source, TriggerActivation="RisingEdge", TriggerMode="On")


def _enable_chunks(nodes: Nodes, *names: str) -> None:
    nodes.set(ChunkModeActive=True)
    for name in names:  # the manual and the SDK differ on the prefix
        nodes.set(ChunkSelector=nodes.offered("ChunkSelector", name, f"Chunk{name}") or name, ChunkEnable=True)
