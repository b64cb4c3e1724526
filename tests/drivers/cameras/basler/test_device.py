"""The real driver on pylon's emulated cameras."""

import gc
import threading
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from pypylon import pylon

from tests.small_line import assert_in_place, losses, record, roll
from weftscan.drivers.cameras.basler import device as basler
from weftscan.drivers.cameras.basler.device import BaslerDevice, connect
from weftscan.drivers.cameras.device import CameraError, CameraSetup
from weftscan.drivers.cameras.group import Cameras
from weftscan.drivers.line import EMULATOR, CameraSettings, LineSettings
from weftscan.drivers.recording import Recording
from weftscan.drivers.source import Loss, Strip
from weftscan.errors import InputError
from weftscan.simulators.emulator import Emulated
from weftscan.simulators.replay import Looped

LINE = LineSettings(device_class=EMULATOR, recording="unused", packet_size=4000, exposure_us=61)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return Recording(record(roll(0.2), tmp_path_factory.mktemp("emulated") / "roll ü"))


def opened(**own):
    return BaslerDevice(
        partial(connect, EMULATOR), CameraSetup(LINE, CameraSettings(serial="0815-0000", **own), 512, 9500)
    )


def test_a_recording_comes_back_bit_for_bit_in_every_loop(recording):
    events = list(Emulated(recording, None, 2).strips())
    assert not losses(events)
    assert_in_place(events, Looped(recording, 2))


def test_every_open_sets_the_trigger_and_the_link():
    for _ in range(2):
        device = opened(packet_delay=777)
        names = "TriggerMode", "GevSCPSPacketSize", "GevSCPD", "Height", "ExposureTime", "MaxNumBuffer"
        assert [device.nodes[name].Value for name in names] == ["On", 4000, 777, 256, 61, 32]
        device.start()
        assert device.retrieve(30) is None
        device.close()


def test_a_feature_file_is_loaded_but_cannot_turn_the_trigger_off(tmp_path):
    camera = connect(EMULATOR, "0815-0000")
    camera.Open()
    camera.Gamma.Value = 0.5
    pylon.FeaturePersistence.Save(str(tmp_path / "a.pfs"), camera.GetNodeMap())
    camera.DestroyDevice()
    device = opened(pfs=tmp_path / "a.pfs")
    assert (device.nodes["Gamma"].Value, device.nodes["TriggerMode"].Value) == (0.5, "On")
    device.close()
    with pytest.raises(InputError, match=r"missing\.pfs"):
        opened(pfs=tmp_path / "missing.pfs")


def test_failed_grabs_are_lost_lines_though_their_pixels_look_good(recording):
    source = Emulated(recording, None, 1)
    source.driver.start_all()
    nodes = source.driver.links[1].device.nodes
    nodes["ForceFailedBufferCount"].Value = 2
    nodes["ForceFailedBuffer"].Execute()
    events = list(source.strips())
    assert losses(events) == [Loss(1, line, 256, "failed frame") for line in (0, 256)]
    assert_in_place(events, recording)


def test_an_absent_camera_is_named_and_waited_for(recording):
    line = LINE.model_copy(update={"cameras": [CameraSettings(serial=s) for s in ("0815-0000", "42", "0815-0002")]})
    cameras = Cameras(line, recording.calibration, partial(BaslerDevice, partial(connect, EMULATOR)))
    cameras.poll(0)
    assert "camera 1 (42): not found" in cameras.health().warnings
    cameras.release()


def test_a_camera_on_another_subnet_is_listed_as_unreachable_with_its_address(monkeypatch):
    near, far = pylon.DeviceInfo(), pylon.DeviceInfo()
    for info, serial, address in ((near, "1", "192.168.11.2"), (far, "2", "10.7.0.9")):
        info.SetSerialNumber(serial)
        info.SetIpAddress(address)
    transport = SimpleNamespace(EnumerateDevices=lambda: [near], EnumerateAllDevices=lambda: [far, near])
    monkeypatch.setattr(basler, "_transport", lambda _: transport)
    listed = [(camera.address, camera.reachable) for camera in basler.list_cameras("BaslerGigE")]
    assert listed == [("192.168.11.2", True), ("10.7.0.9", False)]
    with pytest.raises(CameraError, match=r"10\.7\.0\.9 is outside the subnet"):
        connect("BaslerGigE", "2")


def test_strips_waits_through_silence_and_ends_when_closed_from_another_thread(recording):
    cameras = Emulated(recording, None, 1).driver
    cameras.start_all()
    strips, camera = cameras.strips(), cameras.links[2].device.camera
    threading.Timer(0.2, camera.ExecuteSoftwareTrigger).start()
    strip = next(strips)
    assert (strip.camera, strip.first_line, cameras.health().warnings) == (2, 0, ())
    threading.Timer(0.1, cameras.close).start()
    assert not list(strips)
    assert not camera.IsPylonDeviceAttached()


def reconnections(recording, times):
    """Remove a camera again and again, yielding the events in between."""
    source, events, removed = Emulated(recording, None, None), [], False
    source.driver._connector._clock = lambda: 100 * time.monotonic()  # shortens the back-off
    for event in source.strips():
        removed = removed and isinstance(event, Strip)  # frames from before the removal may still come
        events += [] if removed else [event]
        if sum(isinstance(event, Strip) for event in events) == 6:
            yield events
            events, times, removed = [], times - 1, True
            source.driver.links[-1].device.nodes["FirePnPCallback"].Execute()
            if not times:
                source.close()


def test_cameras_without_counters_restart_together_and_say_that_position_was_lost(recording):
    before, after = reconnections(recording, 2)
    assert not losses(before)
    assert {loss.camera for loss in losses(after) if not loss.length_known} == {0, 1, 2}
    first_strips = [
        next(e.pixels for e in events if isinstance(e, Strip) and not e.camera) for events in (before, after)
    ]
    assert np.array_equal(*first_strips)


def levels():
    gc.collect()
    process = psutil.Process()
    return process.num_fds(), process.num_threads(), process.memory_info().rss / 1e6


@pytest.mark.system
def test_200_reconnects_keep_nothing_but_what_pylon_keeps(tmp_path):
    """pylon 26.10 never frees about 47 kB of each emulated device, even of one that is not opened."""
    seen = [levels() for _ in reconnections(Recording(record(roll(0.2, cameras=1), tmp_path)), 220)]
    grown = np.median(seen[-10:], axis=0) - np.median(seen[10:20], axis=0)
    print(f"descriptors, threads and MB grew by {grown}")
    assert (grown <= (0, 0, 200 * 0.047 + 3)).all()
