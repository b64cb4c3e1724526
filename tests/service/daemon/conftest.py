import json
import shutil

import pytest

from benchmarks.rig import prepare


@pytest.fixture(scope="session")
def narrow_line(tmp_path_factory):
    """Three cameras an eighth as wide as the real ones, so that a busy machine keeps up with 80 m/min."""
    return prepare(tmp_path_factory.mktemp("narrow"), length_m=3, defects=8, settings=("camera_px=512",))


@pytest.fixture(scope="session")
def recording(narrow_line):
    return narrow_line[0]


@pytest.fixture
def data(narrow_line, tmp_path):
    """A data folder that holds the style "twill"."""
    return shutil.copytree(narrow_line[1], tmp_path / "data")


@pytest.fixture
def replay(weftscan, recording, data):
    def play(*options, source=recording):
        return json.loads(weftscan("replay", source, "--style", "twill", "--data", data, "--json", *options).stdout)

    return play


@pytest.fixture
def rewritten(recording, tmp_path):
    """Make a copy of the recording with each strip passed through a function."""
    from weftscan.drivers.recording import Recording, RecordingWriter

    def rewrite(change):
        source = Recording(recording)
        with RecordingWriter(tmp_path / "rewritten", source.calibration) as writer:
            for strip in source.strips():
                writer.add(change(strip))
        return tmp_path / "rewritten"

    return rewrite
