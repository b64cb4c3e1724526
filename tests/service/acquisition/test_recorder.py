import threading

import numpy as np
import pytest

from benchmarks.rig import until
from tests.small_line import assemble, assert_in_place, losses, roll
from weftscan.drivers.recording import INDEX, Recording, RecordingWriter
from weftscan.service.acquisition.recorder import Recorder, RecordingSettings


def recorder_for(source, folder, **settings):
    recorder = Recorder(RecordingSettings(**{"folder": folder, "least_free_gb": 0} | settings), source.calibration)
    recorder.start("first", 0)
    return recorder


def test_each_roll_is_a_recording_from_its_own_first_line(tmp_path):
    source = roll(0.25)
    recorder = recorder_for(source, tmp_path)
    for strip in source.strips():
        recorder.add(strip)
        if (strip.camera, strip.first_line) == (0, 1024):
            recorder.start("second", 1000)
    recorder.close()
    assert not recorder.warnings()
    assert not Recording(tmp_path / "first").cut_short
    assert np.array_equal(
        assemble(Recording(tmp_path / "second").strips()), np.array(assemble(source.strips()))[:, 1000:]
    )


def test_a_stalled_disk_costs_strips_but_never_makes_the_line_wait(tmp_path, monkeypatch):
    source, disk, add = roll(2), threading.Event(), RecordingWriter.add
    monkeypatch.setattr(RecordingWriter, "add", lambda writer, event: disk.wait() and add(writer, event))
    recorder = recorder_for(source, tmp_path)
    *early, a, b, c = source.strips()
    for strip in early:
        recorder.add(strip)
    disk.set()
    while recorder.written_bytes + recorder.skipped_bytes < sum(strip.pixels.size for strip in early):
        threading.Event().wait(0.01)
    for strip in (a, b, c):
        recorder.add(strip)
    recorder.close()
    assert "too slow" in recorder.warnings()[0]
    events = list(Recording(tmp_path / "first").strips())
    assert {loss.cause for loss in losses(events)} == {"not recorded"}
    assert_in_place(events, source)


def test_a_roll_whose_last_strips_were_left_out_is_cut_short(tmp_path, monkeypatch):
    source, disk, add = roll(2), threading.Event(), RecordingWriter.add
    monkeypatch.setattr(RecordingWriter, "add", lambda writer, event: disk.wait() and add(writer, event))
    recorder = recorder_for(source, tmp_path)
    for strip in source.strips():
        recorder.add(strip)
    recorder.start("second", source.lines)
    disk.set()
    recorder.close()
    assert Recording(tmp_path / "first").cut_short


def test_a_roll_whose_write_failed_is_cut_short_and_the_next_is_whole(tmp_path):
    source = roll()
    recorder = recorder_for(source, tmp_path)
    until(lambda: (tmp_path / "first" / INDEX).exists())
    (tmp_path / "first" / "camera-1" / "0000000000512.tif").symlink_to("/dev/full")
    for strip in source.strips():
        recorder.add(strip)
    recorder.start("second", 2048)
    recorder.close()
    assert [Recording(tmp_path / name).cut_short for name in ("first", "second")] == [True, False]


@pytest.mark.parametrize(
    ("settings", "message"), [({"budget_gb": 0.001}, "budget of 0.001 GB"), ({"least_free_gb": 1e9}, "GB free")]
)
def test_it_stops_at_its_limits_and_says_so(tmp_path, settings, message):
    source = roll()
    recorder = recorder_for(source, tmp_path, **settings)
    for strip in source.strips():
        recorder.add(strip)
    recorder.start("second", source.lines)
    recorder.close()
    assert message in recorder.warnings()[0]
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.tif")) < 1.2e6
    assert not (tmp_path / "second").exists()


def test_a_folder_that_cannot_be_written_is_a_warning(tmp_path):
    (tmp_path / "file").touch()
    recorder = recorder_for(roll(), tmp_path / "file" / "recordings")
    recorder.close()
    assert "Not a directory" in recorder.warnings()[0]
