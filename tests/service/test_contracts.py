"""A detector and an output are each one class and one line of registration."""

import numpy as np

import weftscan
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.keeper.line import Line
from weftscan.service.detection import registry as detectors
from weftscan.service.detection.area import Response, axis
from weftscan.service.detection.contract import Channel, Detector
from weftscan.service.ipc.control import KeeperLink
from weftscan.service.outputs import registry as outputs
from weftscan.service.outputs.contract import Feedback, Output


class Brightest(Detector):
    """The brightest pixel of each cell, against the cloth's taught grey."""

    name = "brightest"
    channels = tuple(Channel(f"glint {number}", 2.0) for number in range(20))  # more than 32 with the others

    def fit(self, cloth):
        return {"grey": np.median([area.pixels for area in cloth.blocks])}

    def respond(self, area, state):
        rows, columns = area.cells
        values = area.pixels.reshape(rows, 8, columns, 8).max(axis=(1, 3)) - np.float32(state["grey"])
        axes = axis(0, rows, 8, area.box.lines), axis(0, columns, 8, area.box.width)
        return [
            Response(channel.name, values.astype("f4"), np.full(columns, 20, "f4"), *axes) for channel in self.channels
        ]


class Lamp(Output):
    def publish(self, state):
        return Feedback(warnings=(f"the lamp shows {state.status}",))


def test_a_new_detector_is_taught_stored_and_run(monkeypatch, tmp_path):
    monkeypatch.setattr(detectors, "DETECTORS", [*detectors.DETECTORS, Brightest()])
    good, marked = np.random.default_rng(0).normal(100, 8, (2, 1024, 512)).astype(np.uint8)
    marked[500, 300] = 255
    weftscan.save_style(weftscan.teach(good), "noise", tmp_path)
    (defect,) = weftscan.inspect(marked, "noise", data=tmp_path).defects
    assert "brightest" in defect.detectors
    assert np.abs(np.subtract(defect.peak_px, (300, 500))).max() <= 8
    assert not weftscan.inspect(marked, "noise", data=tmp_path, only="rccr").defects


def test_a_new_output_is_told_the_state_and_its_warnings_are_shown(monkeypatch, store):
    monkeypatch.setattr(outputs, "OUTPUTS", [*outputs.OUTPUTS, Lamp])
    line = Line(Settings(data=store.data), store, KeeperLink("ipc://nowhere"), once=False, tell=print)
    line.tick(0.0)
    assert line.state(0.1).warnings == ("the lamp shows starting",)
