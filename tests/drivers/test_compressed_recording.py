import numpy as np
import pytest
from PIL import Image

from benchmarks.stock import made_up_roll
from tests.small_line import assemble, record, roll
from weftscan.drivers.recording import UNFINISHED, Recording, RecordingWriter, recorded_bytes
from weftscan.drivers.source import Strip
from weftscan.errors import InputError
from weftscan.service.acquisition.recorder import Recorder, RecordingSettings
from weftscan.service.daemon.machine_files import note_settings
from weftscan.service.storage.store import Store


@pytest.fixture(scope="module")
def source():
    return roll(0.3)


def assert_close(path, source):
    """Within a few grey levels at each pixel, and within one over a patch, on which stains and shade are judged."""
    recording = Recording(path)
    error = np.array(assemble(recording.strips()), float) - np.array(assemble(source.strips()))
    assert recording.compressed and error.size >= 5 * recorded_bytes(path)
    assert error.std() < 7 and abs(error[:, :1024, :128].reshape(-1, 32, 128).mean(axis=(1, 2))).max() < 1


def test_the_recorder_writes_strips_five_times_smaller_that_any_viewer_opens(source, tmp_path):
    recorder = Recorder(RecordingSettings(folder=tmp_path, least_free_gb=0, compress=True), source.calibration)
    recorder.start("roll", 0)
    for strip in source.strips():
        recorder.add(strip)
    recorder.close()
    assert_close(tmp_path / "roll", source)
    assert recorder.written_bytes == recorded_bytes(tmp_path / "roll")
    with Image.open(tmp_path / "roll/camera-0/0000000000000.jpg") as viewed:
        assert np.array_equal(viewed, next(Recording(tmp_path / "roll").strips()).pixels)


def test_an_interrupted_compression_leaves_the_exact_recording(source, tmp_path):
    def interrupt(share):
        if share > 0.5:
            raise KeyboardInterrupt

    exact = recorded_bytes(record(source, tmp_path))
    with pytest.raises(KeyboardInterrupt):
        Recording.compress(tmp_path, interrupt)
    assert recorded_bytes(tmp_path) == exact
    assert np.array_equal(assemble(Recording(tmp_path).strips()), assemble(source.strips()))
    for _ in range(2):
        Recording.compress(tmp_path)
        assert_close(tmp_path, source)


def test_a_recording_that_is_being_written_is_not_compressed(source, tmp_path):
    with RecordingWriter(tmp_path, source.calibration), pytest.raises(InputError, match="still being written"):
        Recording.compress(tmp_path)


@pytest.mark.parametrize("damage", [lambda own: own[:-500], lambda own: own[:2000] + bytes(512) + own[2512:]])
def test_a_torn_strip_is_never_played_as_cloth(source, tmp_path, damage):
    Recording.compress(record(source, tmp_path))
    strip = tmp_path / "camera-1" / "0000000000256.jpg"
    strip.write_bytes(damage(strip.read_bytes()))
    with pytest.raises(InputError, match=f"{strip.name}: truncated or damaged"):
        list(Recording(tmp_path).strips())
    (tmp_path / UNFINISHED).touch()
    lost = [event for event in Recording(tmp_path).strips() if not isinstance(event, Strip) and event.lines]
    assert [(loss.camera, loss.first_line, loss.lines) for loss in lost] == [(1, 256, 256)]


@pytest.mark.system
def test_hold_compresses_the_recording_in_the_daemons_folder(source, weftscan, tmp_path):
    data, settings = tmp_path / "data", tmp_path / "weftscan.toml"
    with Store(data) as store:
        store.attach_recording(made_up_roll(store, 1, 1), record(source, tmp_path / "kept" / "one").name)
        assert "--recordings" in weftscan("hold", "R-1", "--compress", "--data", data, code=2).stderr
        settings.write_text('[line]\nrecording = "sim:twill"\n[recording]\nfolder = "kept"\n')
        note_settings(data, settings)
        weftscan("hold", "R-1", "--compress", "--data", data)
        assert store.header(1).held
    assert_close(tmp_path / "kept" / "one", source)
