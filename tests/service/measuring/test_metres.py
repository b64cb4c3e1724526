"""Simulated cloth through the whole pipeline, against the simulator's truth."""

import time
from dataclasses import replace

import numpy as np
import pytest

import weftscan
from tests.keeper_bench import Bench
from tests.small_line import assemble, roll, style
from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.ipc.control import Order
from weftscan.service.ipc.messages import FROM_WORKER, Done
from weftscan.service.ipc.wire import Malformed
from weftscan.service.measuring.metre import summed_up
from weftscan.service.model import Band, Findings, Reading
from weftscan.service.outputs.alarm_rules import AlarmRule
from weftscan.service.outputs.metrics import Usage
from weftscan.service.storage.styles import Styles
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec

CLOTH = "sim:twill?camera_px=512&length_m=1&seed=4&"
NO_PATCHES = np.empty((0, 4), np.float32)


def true_shade(metre):
    return np.array(metre["grey"]) / np.mean([each["grey"] for each in roll(3, seed=90).metres], axis=0)


def test_a_metre_agrees_with_the_truth_under_a_dimmer_lamp_and_a_new_encoder_wheel():
    text = CLOTH + "skew=3&bow=-1.5&stretch=1.03&shade=across@6&shade=lamp@-25&mm_per_line=0.147"
    report, (true,) = weftscan.inspect(text, style()), SimulatedRoll(RollSpec.parse(text)).metres
    (metre,) = report.metres
    assert report.length_m == pytest.approx(1, abs=0.001) and not report.gaps
    assert (metre.lamp, metre.off_limits) == (pytest.approx(0.75, abs=0.005), [])
    assert metre.shade == pytest.approx(true_shade(true), rel=0.01)
    for key, error in {"width_mm": 1, "skew_percent": 0.3, "bow_percent": 0.3}.items():
        assert getattr(metre, key) == pytest.approx(true[key], abs=error)
    assert (metre.picks_per_cm, metre.ends_per_cm) == pytest.approx(
        (true["picks_per_cm"], true["ends_per_cm"]), rel=0.01
    )
    with pytest.raises(InputError, match="teach it again"):
        style().at_scale(Scale(0.14, 0.149))


def test_with_no_background_to_go_by_the_report_says_so():
    report = weftscan.inspect(CLOTH + "background=saturated&brightness=0.7", style())
    assert (report.metres[0].lamp, report.metres[0].off_limits) == (None, ["shading"])
    assert any("lamp could not be told" in note for note in report.notes)


def test_pictures_and_styles_with_no_shade_are_not_graded_for_it():
    (pixels,) = assemble(roll(0.6, 1408, cameras=1, brightness=0.6).strips())
    old = replace(style(), look=replace(style().look, shade=None))
    pictured, unshaded = (
        weftscan.inspect(pixels.astype(np.uint8), style()),
        weftscan.inspect(CLOTH + "brightness=0.7", old),
    )
    assert pictured.metres[0].shade[1] < 0.8 and not pictured.metres[0].off_limits
    assert any("they need calibrated cameras" in note for note in pictured.notes)
    assert unshaded.metres[0].shade is None and unshaded.metres[0].picks_per_cm
    assert any("The style holds no shade" in note for note in unshaded.notes)


@pytest.mark.parametrize(
    ("grey", "lamps", "shade", "lamp"),
    [(0.56, (0.7, 0.7), 0.8, 0.7), (0.7, (None, 0.7), 1, 0.7), (1, (0.8, 0.8), 1, None), (1, (1, 0.8), 1, None)],
)
def test_a_background_that_changed_while_the_cloth_did_not_is_not_taken_for_the_lamp(grey, lamps, shade, lamp):
    sample = Band(0, 1000, 1600, (50, 1550)), Reading(NO_PATCHES, greys=(grey,) * 3, lamps=lamps)
    metre = summed_up(0, 1, [sample], Scale(1, 1))
    assert (metre.shade, metre.lamp) == ((shade,) * 3, lamp)


def test_a_reading_of_another_shape_is_dropped_on_arrival():
    reading = Reading(NO_PATCHES)
    assert FROM_WORKER.decode(FROM_WORKER.encode(Done(1, Findings(reading=reading), 0))).findings.reading.greys
    object.__setattr__(reading, "patches", np.zeros(3, np.float32))
    with pytest.raises(Malformed):
        FROM_WORKER.decode(FROM_WORKER.encode(Done(1, Findings(reading=reading), 0)))


def test_the_line_stores_each_metre_and_raises_an_alarm_for_a_run_of_them(tmp_path):
    Styles(tmp_path).save(style())
    rule = AlarmRule(name="Bars", when="measurement", measure="barre_percent", above=5, for_m=2)
    bench = Bench(tmp_path, roll(2.6, nuisance=0, shade=["barre@8"], mm_per_line=0.145), alarms=[rule])
    bench.queue.start(Order("R-1", "twill"))
    assert not bench.run(1.5).alarms
    state = bench.run(2)
    assert [alarm.rule for alarm in state.alarms] == ["Bars"] and "at 1 m, in roll R-1" in state.alarms[0].message
    assert (state.metre.start_m, state.metre.barre_percent) == (1, pytest.approx(8, abs=1.2))
    metrics = bench.line.metrics.text(bench.line.state(time.monotonic()), Usage(), 0, True)
    assert f'weftscan_cloth_shade_ratio{{third="left"}} {state.metre.shade[0]}' in metrics
    bench.queue.end()
    bench.settle()
    report = bench.rolls()["R-1"]
    assert [metre.off_limits for metre in report.metres] == [["barré"]] * 3
    assert report.length_m == pytest.approx(2.6, abs=0.01) == sum(metre.length_m for metre in report.metres)
    assert report.metres[1].picks_per_cm == state.metre.picks_per_cm


def test_a_step_in_the_cloths_shade_is_a_long_defect_and_one_in_the_lamp_is_not():
    lamp, dye = (weftscan.inspect(f"{CLOTH}nuisance=0&shade={kind}@-20,0.6..", style()) for kind in ("lamp", "band"))
    longest = [max((defect.length_mm for defect in each.defects), default=0) for each in (lamp, dye)]
    assert longest[0] < 10 and longest[1] > 300 and not lamp.gaps
