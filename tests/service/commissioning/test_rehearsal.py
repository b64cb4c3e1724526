"""docs/commissioning.md from start to end, on simulated cameras."""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.rig import Running, free_port
from weftscan.drivers.calibration import load_calibration
from weftscan.drivers.line import LineSettings
from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.commissioning import pictures
from weftscan.service.ipc.control import Order
from weftscan.simulators.optics import Optics

CLOTH = "sim:twill?length_m=5&mm_per_line=0.143&nuisance=0"
LINE = f"""
[line]
device_class = "simulated"
simulated_cloth = "{CLOTH}&seed=2&plant=hole@1,300,4"
calibration = "calibration.json"
camera_px = 2048
field_mm = 280
cloth_width_mm = 500
speed_m_per_min = 30
"""


def with_faults(tmp_path, faults):
    (tmp_path / "faults.toml").write_text(f"faults = [{faults}]")
    return LineSettings(
        device_class="simulated",
        simulated_faults=tmp_path / "faults.toml",
        calibration=Path("unused"),
        camera_px=512,
        field_mm=72,
        cameras=[{"serial": "21000001"}, {"serial": "21000002"}],
    )


@pytest.mark.parametrize("subject", ["dark", "target"])
@pytest.mark.parametrize(("struck", "named"), [("", 0), (", camera = 1", 1)])
@pytest.mark.parametrize(
    ("kind", "said"),
    [("blocked stream", "sends no frames.*firewall"), ("no jumbo frames", "incompletely grabbed.*MTU")],
)
def test_a_step_gives_up_on_a_camera_that_sends_no_picture(tmp_path, subject, struck, named, kind, said):
    line = with_faults(tmp_path, f'{{kind = "{kind}", at_m = 0, seconds = 9999{struck}}}')
    with pytest.raises(InputError, match=rf"camera {named} \(2100000{named + 1}\): .*{said}"):
        pictures.take_pictures(line, subject, 1024, lambda: None)


def test_the_target_step_gives_up_when_no_line_is_triggered(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "TARGET_WAIT_S", 0.05)
    line = with_faults(tmp_path, ", ".join(['{kind = "stop", at_m = 0, seconds = 86400}'] * 100))
    with pytest.raises(InputError, match="check the encoder"):
        pictures.take_pictures(line, "target", 1024, lambda: None)


@pytest.mark.system
def test_from_listing_the_cameras_to_a_roll(weftscan, tmp_path):
    listed = weftscan("cameras", "--device-class", "simulated", "--json").stdout.splitlines()
    tables = [f'[[line.cameras]]\nserial = "{json.loads(text)["serial"]}"\n' for text in listed[:2]]
    config, data = tmp_path / "line.toml", tmp_path / "data"
    config.write_text(LINE + "".join(reversed(tables)))
    assert "in order" in weftscan("calibrate", "target", "--lines", 2048, "--config", config, code=2).stderr

    config.write_text(LINE + "".join(tables) + f"[web]\nport = {free_port()}\n")
    assert weftscan("cameras", "--config", config).stdout.count("good") == 2
    for step in (["dark"], ["bright"], ["background"], ["target", "--lines", 2048]):
        weftscan("calibrate", *step, "--config", config)
    weftscan("calibrate", "length", "--measured-m", 50.01, "--reported-m", 50, "--config", config)
    found, true = load_calibration(tmp_path / "calibration.json"), Optics(Scale(0.14, 0.143), 2, 2048).exact
    assert vars(found.scale) == pytest.approx(vars(true.scale), rel=0.001)
    assert (found.cameras[1].x_px, found.cameras[1].offset_lines) == (true.cameras[1].x_px, 5)
    assert np.corrcoef(found.cameras[1].gain, true.cameras[1].gain)[0, 1] > 0.99

    weftscan("teach", "twill", f"{CLOTH}&cameras=2&camera_px=2048", "--data", data)
    config.write_text('style = "twill"\n' + config.read_text() + "[workers]\ndeadline_ms = 5000\ncount = 1\n")
    with Running(data, "run", "--config", config) as daemon:
        daemon.run_on(0.1)
        daemon.link.start_roll(Order("first"))
        daemon.wait_for(lambda state: state.order and state.length_m > 4.2)
        daemon.link.end_roll()
        daemon.wait_for(lambda state: not state.order)
    roll = json.loads(weftscan("report", "first", "--json", "--data", data).stdout)
    assert (roll["gaps"], {defect["class"] for defect in roll["defects"]}) == ([], {"hole"})
