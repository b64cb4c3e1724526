import json

import numpy as np
import pytest

from tests.small_line import roll
from weftscan.drivers.calibration import load_calibration, save_calibration
from weftscan.errors import InputError


def test_comes_back_exactly(tmp_path):
    saved = roll().calibration
    save_calibration(tmp_path / "c.json", saved)
    loaded = load_calibration(tmp_path / "c.json")
    assert loaded.scale == saved.scale
    for got, wanted in zip(loaded.cameras, saved.cameras, strict=True):
        assert all(np.array_equal(value, vars(wanted)[name]) for name, value in vars(got).items())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda stored: stored.update(format=2), "format"),
        (lambda stored: stored.update(mm_per_px=0), "mm_per_px"),
        (lambda stored: stored["cameras"][1]["gain"].pop(), "one value for each column"),
        (lambda stored: stored["cameras"].reverse(), "left to right"),
    ],
)
def test_a_spoilt_file_is_refused_by_name(tmp_path, spoil, message):
    path = tmp_path / "c.json"
    save_calibration(path, roll().calibration)
    stored = json.loads(path.read_text())
    spoil(stored)
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match=rf"c\.json: .*{message}"):
        load_calibration(path)
