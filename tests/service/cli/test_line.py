import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.small_line import assemble, record, roll
from weftscan.drivers.calibration import load_calibration
from weftscan.drivers.line import LineSettings, check_capacity
from weftscan.drivers.recording import Recording
from weftscan.errors import InputError
from weftscan.service.sources import line_calibration, open_replay, open_source
from weftscan.simulators.scenes import Even

NARROW = "--set", "camera_px=512"


def test_simulate_writes_the_roll_that_the_sim_source_makes(weftscan, tmp_path):
    weftscan("simulate", tmp_path, "--fabric", "star", "--length-m", 0.3, "--defects", 2, "--seed", 7, *NARROW)
    source = open_source("sim:star?length_m=0.3&defects=2&seed=7&camera_px=512")
    assert np.array_equal(assemble(open_source(str(tmp_path)).strips()), assemble(source.strips()))
    assert json.loads((tmp_path / "truth.json").read_text())["defects"] == source.truth


def test_simulate_builds_the_web_from_pictures(weftscan, tmp_path):
    pictures = [tmp_path / "a.png", tmp_path / "b b.tif"]
    for seed, path in enumerate(pictures):
        Image.fromarray(np.random.default_rng(seed).integers(40, 80, (200, 300), np.uint8)).save(path)
    weftscan("simulate", tmp_path / "out", "--from", *pictures, "--length-m", 0.1, "--defects", 0, *NARROW)
    assert 50 < assemble(Recording(tmp_path / "out").strips())[1].mean() < 64


@pytest.mark.parametrize(
    ("options", "message"), [(("--fabric", "silk"), "fabric"), (("--from", "absent.png"), "absent.png")]
)
def test_simulate_refuses_before_it_writes(weftscan, tmp_path, options, message):
    (line,) = weftscan("simulate", tmp_path / "out", *options, code=2).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_the_emulator_refuses_what_is_not_a_recording():
    with pytest.raises(InputError, match="recordings only"):
        open_replay("sim:dot", 80, through="pylon-emulator")


def test_cameras_lists_the_emulated_ones(weftscan):
    listed = weftscan("cameras", "--device-class", "BaslerCamEmu", "--json").stdout.splitlines()
    assert json.loads(listed[0])["serial"] == "0815-0000"


@pytest.mark.system
def test_commissioning_on_the_emulator(weftscan, tmp_path):
    config = tmp_path / "line.toml"

    def step(scene, *command, code=0):
        source = roll()
        source.web = scene or source.web
        folder = record(source, tmp_path / str(len(list(tmp_path.iterdir()))))
        config.write_text(f'[line]\ndevice_class="BaslerCamEmu"\nrecording="{folder.name}"\ncalibration="c.json"\n')
        return weftscan(*command, "--config", config, code=code)

    assert step(None, "cameras").stdout.count("good") == 3
    assert step(Even(3), "cameras", code=1).stdout.count("too dark") == 3
    assert "cap its lens" in step(None, "calibrate", "dark", code=2).stderr
    assert "no flat target" in step(None, "calibrate", "target", "--lines", 512, code=2).stderr
    assert not (tmp_path / "c.json").exists()
    step(Even(0), "calibrate", "dark")
    step(Even(180), "calibrate", "bright")
    step(None, "calibrate", "length", "--measured-m", 102, "--reported-m", 100)
    found = load_calibration(tmp_path / "c.json")
    assert found.scale.mm_per_line == pytest.approx(0.1428)
    assert np.corrcoef(found.cameras[1].gain, roll().calibration.cameras[1].gain)[0, 1] > 0.99
    weftscan("calibrate", "sheets", tmp_path / "target.pdf")
    assert (tmp_path / "target.pdf").read_bytes().count(b"/Type /Page\n") == 2


def test_calibrate_background_stores_a_bare_surface_and_refuses_anything_else(weftscan, tmp_path):
    config, stored = tmp_path / "line.toml", tmp_path / "c.json"

    def take(name, scene, code):
        source = roll(0.2, nuisance=0)
        source.web = scene or source.web
        record(source, tmp_path / name)
        config.write_text(f'[line]\nrecording="{name}"\ncalibration="c.json"\nspeed_m_per_min=1000\n')
        return weftscan("calibrate", "background", "--config", config, code=code)

    assert "take the cloth away" in take("cloth", None, code=2).stderr
    assert "darkness" in take("lamp off", Even(0), code=2).stderr
    assert "glare" in take("dazzled", Even(400), code=2).stderr
    assert not stored.exists()
    take("roller", Even(230), code=0)
    found = load_calibration(stored)
    assert found.background.grey == pytest.approx(230, abs=3)
    assert np.array_equal(found.cameras[1].gain, roll().calibration.cameras[1].gain)


def test_the_shipped_line_covers_1800_mm_but_does_not_run_uncalibrated(tmp_path):
    shipped = tomllib.loads((Path(__file__).parents[3] / "deploy" / "weftscan-1800mm.toml").read_text())["line"]
    line = LineSettings(**shipped | {"calibration": tmp_path / "c.json"})
    assert line.cloth_width_mm == 1800
    check_capacity(line, line.planned())
    with pytest.raises(InputError, match="weftscan calibrate"):
        line_calibration(line)
