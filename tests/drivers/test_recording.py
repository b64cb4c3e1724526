import contextlib
import subprocess
import sys
import time
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.small_line import assemble, assert_in_place, losses, record, roll
from weftscan.drivers.recording import INDEX, MANIFEST, UNFINISHED, Recording, RecordingWriter
from weftscan.drivers.source import Calibration, CameraCalibration, Loss, Scale, Strip
from weftscan.errors import InputError
from weftscan.service.detection.pipeline import tiles_of

PAIR = Calibration(Scale(0.1, 0.2), (CameraCalibration(128), CameraCalibration(128, 100)))


def write_pair(path, start=0):
    with RecordingWriter(path, PAIR) as writer:
        writer.add(Strip(0, start, np.full((4, 128), 7, np.uint8)))
        writer.add(Loss(1, start, 2, "position lost", length_known=False))
        writer.add(Strip(1, start + 2, np.full((1, 128), 9, np.uint8)))
    return path


def test_plays_what_was_written_and_ordinary_tools_open_it(tmp_path):
    source = roll()
    recording = Recording(record(source, tmp_path))
    assert recording.lines == source.lines
    assert_in_place(recording.strips(), source)
    with Image.open(min((tmp_path / "camera-0").iterdir())) as image:
        assert np.array_equal(image, next(source.strips()).pixels)


def test_keeps_losses_counts_from_zero_and_evens_out_the_cameras(tmp_path):
    events = list(Recording(write_pair(tmp_path, start=1 << 40)).strips())
    assert losses(events) == [Loss(1, 0, 2, "position lost", False), Loss(1, 3, 1, "not recorded")]


def test_seeks_without_reading_earlier_strips(tmp_path):
    record(roll(), tmp_path)
    min((tmp_path / "camera-0").iterdir()).unlink()
    assert next(Recording(tmp_path).strips(from_line=600)).first_line == 512


def test_survives_its_writer_being_killed(tmp_path):
    program = "import sys, pathlib, tests.small_line as s; s.record(s.roll(30), pathlib.Path(sys.argv[1]))"
    with subprocess.Popen([sys.executable, "-c", program, tmp_path]) as writer:
        while len(list(tmp_path.glob("camera-2/*"))) < 3 and writer.poll() is None:
            time.sleep(0.002)
        writer.kill()
    with (tmp_path / INDEX).open("a") as index:
        index.write('{"camera":0,"fir')
    events = list(Recording(tmp_path).strips())
    assert sum(isinstance(event, Strip) for event in events) >= len(list(tmp_path.glob("camera-*/*"))) - 1
    assert len({len(picture) for picture in assemble(events)}) == 1
    assert "cut short" in {loss.cause for loss in losses(events)}


def test_it_is_cut_short_while_it_grows_and_whole_once_it_has_ended(tmp_path):
    strips = list(roll().strips())
    with RecordingWriter(tmp_path, roll().calibration) as writer:
        for strip in strips[:6]:
            writer.add(strip)
        growing = Recording(tmp_path)
        for strip in strips[6:]:
            writer.add(strip)
    assert losses(growing.strips()) == [Loss(camera, 256, 0, "cut short", False) for camera in range(3)]
    assert losses(Recording(tmp_path).strips()) == []
    assert {path.name for path in tmp_path.iterdir() if path.is_file()} == {INDEX, MANIFEST}


@pytest.mark.parametrize("strips", [3, 4, 8, 9])
@pytest.mark.parametrize("last_lines", [1, 256])
def test_an_interrupted_recording_has_a_gap_of_unknown_length_wherever_it_ends(tmp_path, strips, last_lines):
    source = roll()
    with contextlib.suppress(KeyboardInterrupt), RecordingWriter(tmp_path, source.calibration) as writer:
        for strip in islice(source.strips(), strips):
            last = strip.first_line == (strips - 1) // 3 * 256
            writer.add(replace(strip, pixels=strip.pixels[:last_lines]) if last else strip)
        raise KeyboardInterrupt
    gaps = [gap for tile in tiles_of(Recording(tmp_path), None) for gap in tile.band.gaps]
    assert {gap.cause for gap in gaps if not gap.length_known} == {"cut short"}


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda kept, rest: kept + bytes(7),
        lambda kept, rest: kept + bytes(5000),
        lambda kept, rest: kept + rest[:20] + bytes(4096),
        lambda kept, rest: kept + rest[:20] + bytes(100) + rest[120:],
        lambda kept, rest: kept + rest[:20],
    ],
)
def test_an_index_that_a_power_cut_tore_plays_up_to_there_and_says_so(tmp_path, caplog, damage, marked):
    lines = (record(roll(0.2), tmp_path) / INDEX).read_bytes().splitlines(keepends=True)
    (tmp_path / INDEX).write_bytes(damage(b"".join(lines[:6]), b"".join(lines[6:])))
    if marked:
        (tmp_path / UNFINISHED).touch()
    recording = Recording(tmp_path)
    assert recording.lines == 512
    assert losses(recording.strips()) == [Loss(camera, 256, 0, "cut short", False) for camera in range(3)]
    assert "breaks off at line 7" in caplog.text


def test_a_wrong_entry_is_named_by_its_line_in_the_index(tmp_path):
    with (write_pair(tmp_path) / INDEX).open("a") as index:
        index.write("\n{no}\n")
    with pytest.raises(InputError, match=r"index\.jsonl: line 5: not JSON$"):
        Recording(tmp_path)


def test_an_index_that_an_editor_saved_plays_whole(tmp_path):
    before = list(Recording(write_pair(tmp_path)).entries())
    (tmp_path / INDEX).write_bytes(b"\xef\xbb\xbf" + (tmp_path / INDEX).read_bytes().strip().replace(b"\n", b"\r\n"))
    assert list(Recording(tmp_path).entries()) == before


@pytest.mark.parametrize(
    "damage",
    [
        None,
        lambda content: b"",
        lambda content: content[:5000],
        lambda content: bytes(len(content)),
        lambda content: content[:8192] + bytes(4096) + content[12288:],
        lambda content: content[:-256] + bytes(256),
    ],
)
def test_a_strip_that_a_power_cut_tore_is_a_gap_and_the_rest_plays(tmp_path, damage):
    strip = record(roll(0.2), tmp_path) / "camera-1" / "0000000000256.tif"
    (tmp_path / UNFINISHED).touch()
    strip.write_bytes(damage(strip.read_bytes())) if damage else strip.unlink()
    events = list(Recording(tmp_path).strips())
    assert [loss for loss in losses(events) if loss.lines] == [Loss(1, 256, 256, "not recorded")]
    assert_in_place(events, roll(0.2))


def test_never_writes_into_a_folder_in_use(tmp_path):
    with pytest.raises(InputError, match="already exists"):
        write_pair(write_pair(tmp_path))


@pytest.mark.parametrize(("size", "message"), [(300, "truncated"), (None, "No such file")])
def test_a_damaged_strip_is_named(tmp_path, size, message):
    strip = next((write_pair(tmp_path) / "camera-0").iterdir())
    strip.write_bytes(strip.read_bytes()[:size]) if size else strip.unlink()
    with pytest.raises(InputError, match=f"{strip.name}: {message}"):
        list(Recording(tmp_path).strips())


@settings(max_examples=150)
@given(
    st.sampled_from([MANIFEST, INDEX, "camera-0/0000000000000.tif"]),
    st.integers(0, 300),
    st.integers(0, 6),
    st.binary(max_size=6) | st.from_regex(rb"-?[0-9]{1,22}|null|1e999|\n", fullmatch=True),
)
def test_any_damage_is_refused_or_still_keeps_the_contract(tmp_path_factory, name, at, removed, added):
    path = write_pair(tmp_path_factory.mktemp("damaged"))
    content = (path / name).read_bytes()
    at %= len(content)
    (path / name).write_bytes(content[:at] + added + content[at + removed :])
    with contextlib.suppress(InputError):
        recording, ends = Recording(path), {}
        for event in recording.strips():
            assert event.first_line == ends.get(event.camera, 0)
            ends[event.camera] = event.first_line + (event.lines if isinstance(event, Loss) else len(event.pixels))
        assert set(ends.values()) == {recording.lines}
