"""The real driver on simulated racers."""

import gc
import re

import numpy as np
import psutil
import pytest

from benchmarks.camera_faults import NumberedCloth, check, misplacement, random_roll
from tests.small_line import assemble, assert_in_place, losses, machine, record, roll
from weftscan.drivers.line import LineSettings
from weftscan.drivers.recording import Recording
from weftscan.drivers.source import Loss, Strip
from weftscan.drivers.spans import end_line
from weftscan.errors import InputError
from weftscan.service.detection.pipeline import tiles_of
from weftscan.simulators import nodemap
from weftscan.simulators.connection import Connection
from weftscan.simulators.replay import Looped

GEARED = {"encoder_multiplier": 2, "encoder_divider": 3}
FAMILIES = pytest.mark.parametrize("family", [1, 2])


def run(source, *faults, **options):
    line = machine(source, *faults, **options)
    return list(line.strips()), line


@pytest.mark.parametrize(
    ("family", "converter"), [(1, {}), (1, GEARED), (2, GEARED), (2, {"encoder_ticks_per_cycle": 4})]
)
def test_delivers_every_line_while_block_ids_and_the_encoder_wrap(family, converter):
    source = NumberedCloth(5)
    events, _ = run(source, family=family, first_block_id=65500, settings=converter)
    assert not losses(events)
    assert_in_place(events, source)


@FAMILIES
@pytest.mark.parametrize("kind", ["failed", "dropped"])
def test_lost_frames_are_a_gap_of_known_length_on_that_camera_alone(family, kind):
    source = NumberedCloth(1)
    fault = {"kind": f"{kind} frames", "at_m": 0.2, "length_m": 0.15, "camera": 1}
    events, line = run(source, fault, family=family, first_block_id=65529)
    assert {(loss.camera, loss.cause, loss.length_known) for loss in losses(events)} == {(1, f"{kind} frame", True)}
    assert_in_place(events, source)
    counted = [camera[f"{kind}_lines_total"] for camera in line.health().cameras]
    assert counted == [0, sum(loss.lines for loss in losses(events)), 0]


def test_failed_buffers_and_resends_are_exported_and_survive_a_reconnect():
    failing = {"kind": "failed frames", "at_m": 0.1, "length_m": 0.1, "camera": 0}
    unplug = {"kind": "unplug", "at_m": 2, "seconds": 0.1, "camera": 0}
    _, line = run(NumberedCloth(2.4), failing, unplug)
    numbers = line.health().cameras[0]
    assert numbers["failed_buffers_total"] == numbers["resend_requests_total"] == 3


@FAMILIES
def test_short_frames_keep_their_own_height_even_when_one_is_lost(family):
    source = NumberedCloth(0.6)
    short = [{"kind": "short frame", "at_m": at_m, "camera": 2} for at_m in (0.08, 0.31)]
    events, _ = run(source, *short, {"kind": "failed frames", "at_m": 0.28, "length_m": 0.04}, family=family)
    assert any(isinstance(event, Strip) and len(event.pixels) == 59 for event in events[:12])
    assert_in_place(events, source)


def test_standstill_is_silent_and_healthy():
    source = roll()
    events, line = run(source, {"kind": "stop", "at_m": 0.1, "seconds": 60})
    assert not losses(events)
    assert [camera["reconnects_total"] for camera in line.health().cameras] == [0, 0, 0]
    assert_in_place(events, source)


@FAMILIES
def test_cloth_that_is_run_back_counts_once(family):
    source = roll()
    events, _ = run(source, {"kind": "reverse", "at_m": 0.1, "length_m": 3}, family=family)
    assert not losses(events)
    assert_in_place(events, source)


@FAMILIES
def test_cloth_that_follows_a_roll_that_was_wound_back_is_not_waited_out(family):
    events, line = run(NumberedCloth(1), {"kind": "reverse", "at_m": 0.1, "length_m": 12}, family=family)
    assert {loss.cause for loss in losses(events) if not loss.length_known} == {"position lost"}
    assert sum(len(event.pixels) for event in events if isinstance(event, Strip)) > 3 * (12 - 4.6) / 0.00014
    assert not line.health().warnings


@FAMILIES
@pytest.mark.parametrize(("length_m", "ticks_per_line"), [(0.7, 1), (4.4, 1), (2.2, 2)])
def test_a_camera_that_reconnects_while_the_cloth_is_run_back_waits_for_it(family, length_m, ticks_per_line):
    source = NumberedCloth(3)
    unplug = {"kind": "unplug", "at_m": 1, "after_s": 1, "seconds": 1, "camera": 1}
    reverse = {"kind": "reverse", "at_m": 1, "length_m": length_m, "seconds": 6}
    events, line = run(source, unplug, reverse, family=family, ticks_per_line=ticks_per_line)
    assert not losses(events)
    assert [camera["reconnects_total"] for camera in line.health().cameras] == [0, 1, 0]
    assert_in_place(events, source)


@FAMILIES
@pytest.mark.parametrize("ticks_per_line", [1, 2, 4])
def test_four_cameras_that_start_slowly_on_moving_cloth_all_see_it(family, ticks_per_line):
    source = NumberedCloth(2, cameras=4)
    events, _ = run(source, family=family, ticks_per_line=ticks_per_line, moving_start=True, start_s=(0.15, 0.15))
    assert {(loss.cause, loss.length_known) for loss in losses(events)} == {("realigning", True)}
    assert max(map(end_line, losses(events))) * 0.00014 < 1
    assert len({int(error) for e in events if isinstance(e, Strip) for error in misplacement(e)}) == 1


def test_a_racer_2_counter_starts_again_at_its_end(monkeypatch):
    monkeypatch.setitem(nodemap.RACER_2, "CounterDuration", (7168, 1, 65_535))
    source = NumberedCloth(5.6)
    events, _ = run(source, family=2)
    assert not losses(events)
    assert_in_place(events, source)


@FAMILIES
@pytest.mark.parametrize("camera", [1, None])
def test_frames_that_arrive_without_moving_on_are_a_fault(family, camera, caplog):
    source = NumberedCloth(3)
    events, _ = run(source, {"kind": "stuck counter", "at_m": 0.5, "camera": camera}, family=family)
    assert "its frames do not follow its encoder count" in caplog.text
    assert all(loss.length_known for loss in losses(events)) == (camera == 1)
    assert all(isinstance(event, Strip) for event in events[-3:])
    if camera == 1:
        assert_in_place(events, source)


@FAMILIES
def test_a_crawl_fails_no_frame_and_a_stop_leaves_no_line_in_the_cameras(family):
    crawl, stop = {"kind": "speed", "at_m": 0, "m_per_min": 1}, {"kind": "stop", "at_m": 0.14, "seconds": 60}
    line = machine(NumberedCloth(0.3), crawl, stop, family=family)
    events = [(event, line.clock()) for event in line.strips()]
    assert not losses([event for event, _ in events])
    assert max(end_line(event) for event, seconds in events if seconds < 12) == 1000


def test_failed_frames_at_a_crawl_do_not_lengthen_the_roll():
    source = NumberedCloth(0.3)
    failing = {"kind": "failed frames", "at_m": 0.05, "length_m": 0.1}
    assert_in_place(run(source, {"kind": "speed", "at_m": 0, "m_per_min": 0.5}, failing)[0], source)


def test_the_host_is_given_all_the_room_and_time_that_it_allows():
    grabber = machine(NumberedCloth(0.1)).racers[0].controller.StreamGrabber
    assert (grabber.SocketBufferSize.Value, grabber.FrameRetention.Value) == (32_768, 10_000)


@pytest.mark.parametrize(
    ("kind", "said"),
    [("no jumbo frames", "incompletely grabbed.* MTU .* 8192"), ("blocked stream", "sends no frames.*firewall.*MTU")],
)
def test_a_camera_that_gives_no_picture_is_named_with_the_likely_cause(kind, said):
    line = machine(NumberedCloth(1), {"kind": kind, "at_m": 0, "seconds": 60, "camera": 2})
    warnings = {warning for _ in line.strips() for warning in line.health().warnings}
    assert warnings
    assert all(re.match(rf"camera 2 \(2\): .*{said}", warning) for warning in warnings)


@FAMILIES
def test_cameras_that_all_freeze_are_not_taken_for_a_standstill(family):
    source = NumberedCloth(6)
    events, _ = run(source, {"kind": "freeze", "at_m": 0.2}, family=family)
    assert {(loss.camera, loss.length_known) for loss in losses(events)} == {(0, True), (1, True), (2, True)}
    assert all(isinstance(event, Strip) for event in events[-3:])
    assert end_line(events[-1]) == pytest.approx(source.lines, abs=7)


@pytest.mark.parametrize("ticks_per_line", [1, 4])
def test_a_host_that_stalls_for_several_turns_of_the_counter_keeps_the_length(ticks_per_line):
    source = NumberedCloth(14)
    events, _ = run(source, {"kind": "stall", "at_m": 0.2, "seconds": 9}, ticks_per_line=ticks_per_line)
    assert {(loss.cause, loss.length_known) for loss in losses(events)} == {("dropped frame", True)}
    assert_in_place(events, source)


def test_a_roll_that_ends_with_every_camera_gone_has_its_gap():
    line = machine(roll(0.5), {"kind": "unplug", "at_m": 0.2, "seconds": 60})
    assert {gap.cause for tile in tiles_of(line, None) for gap in tile.band.gaps if not gap.length_known} == {
        "position lost"
    }


def test_cloth_that_may_have_passed_before_any_camera_came_is_of_unknown_length():
    events, _ = run(NumberedCloth(6), {"kind": "unplug", "at_m": 0, "seconds": 1})
    assert [(event.cause, event.length_known) for event in events[:3]] == [("position lost", False)] * 3


@FAMILIES
def test_missed_triggers_are_one_gap_and_later_lines_stay_in_place(family):
    source = NumberedCloth(1.5)
    speeds = [(0.3, 130), (0.5, 95), (0.54, 130), (0.8, 80)]
    events, _ = run(source, *({"kind": "speed", "at_m": m, "m_per_min": v} for m, v in speeds), family=family)
    assert {(loss.cause, loss.length_known) for loss in losses(events)} == {("overspeed", True)}
    for picture in assemble(events):
        assert np.count_nonzero(np.diff(picture[:, 0] < 0)) == 2
    assert_in_place(events, source, from_line=0 if family == 1 else 3000)  # a racer 2 tells one frame late


@FAMILIES
def test_cameras_started_on_moving_cloth_come_into_step(family):
    source = roll(0.9)
    events, _ = run(source, family=family, moving_start=True)
    starts = set()
    for got, wanted in zip(assemble(events), assemble(source.strips()), strict=True):
        starts |= set(np.flatnonzero((wanted == got[5000]).all(axis=1)).tolist())
    assert len(starts) == 1
    assert starts != {5000}


@FAMILIES
@pytest.mark.parametrize("camera", [0, 1])
def test_an_unplugged_camera_comes_back_in_step_after_its_heartbeat(family, camera):
    source = Looped(roll(0.3), 22)
    events, line = run(source, {"kind": "unplug", "at_m": 0.2, "seconds": 1, "camera": camera}, family=family)
    assert {(loss.camera, loss.length_known) for loss in losses(events)} == {(camera, True)}
    assert line.health().cameras[camera]["reconnects_total"] == 1
    assert_in_place(events, source)


def test_removal_is_noticed_and_mended_during_a_standstill():
    source = roll()
    faults = {"kind": "unplug", "at_m": 0.1, "seconds": 2, "camera": 2}, {"kind": "stop", "at_m": 0.11, "seconds": 10}
    events, _ = run(source, *faults)
    assert sum(loss.lines for loss in losses(events)) <= 256 + 72
    assert_in_place(events, source)


def test_with_every_camera_gone_the_position_is_lost_and_silence_is_a_fault():
    line = machine(NumberedCloth(7), {"kind": "unplug", "at_m": 0.2, "seconds": 1})
    events = [(event, line.health().fault) for event in line.strips()]
    unknown = [fault for event, fault in events if isinstance(event, Loss) and not event.length_known]
    assert unknown == ["no camera is connected"] * 3 + [""] * 3  # for the roll that ends, and for one that begins
    assert isinstance(events[-1][0], Strip)
    assert not events[-1][1]


def test_a_frozen_camera_raises_a_warning_and_is_restarted():
    source = NumberedCloth(3.6)
    line = machine(source, {"kind": "freeze", "at_m": 0.2, "camera": 1})
    events, warnings = [], set()
    for event in line.strips():
        events.append(event)
        warnings.update(line.health().warnings)
    assert "camera 1 (1): silent while the cloth runs" in warnings
    assert {loss.camera for loss in losses(events)} == {1}
    assert_in_place(events, source)


def test_no_camera_grabs_until_all_are_triggered(monkeypatch):
    line, start, modes = machine(roll(0.05)), Connection.StartGrabbing, []

    def watched(self, strategy):
        modes.extend(racer.nodes.get("TriggerMode", selected="LineStart") for racer in line.racers)
        start(self, strategy)

    monkeypatch.setattr(Connection, "StartGrabbing", watched)
    list(line.strips())
    assert modes == ["On"] * 9


def test_a_trigger_that_does_not_stay_on_is_refused(monkeypatch):
    put = nodemap.NodeMap.put
    monkeypatch.setattr(nodemap.NodeMap, "put", lambda s, name, value: name == "TriggerMode" or put(s, name, value))
    with pytest.raises(InputError, match="TriggerMode reads Off after it was set to On"):
        machine(roll())


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"gain_db": 23}, "refuses GainRaw = 3616"), ({"exposure_us": 120}, "reaches 7,974 lines/s .* needs 9,524")],
)
def test_settings_that_the_camera_cannot_keep_are_refused(wrong, message):
    with pytest.raises(InputError, match=message):
        machine(roll(), settings=wrong)


def test_the_greatest_gain_that_the_settings_allow_is_one_that_a_racer_has():
    machine(NumberedCloth(0.1), settings={"gain_db": 18})
    with pytest.raises(ValueError, match="less than or equal to 18"):
        LineSettings(recording="roll", gain_db=18.1)


@FAMILIES
def test_free_run_marks_its_lengths_as_unknown(family):
    events, line = run(NumberedCloth(0.3), family=family, settings={"trigger": "free run"})
    assert {(loss.cause, loss.length_known) for loss in losses(events)} == {("free run", False)}
    assert "no roll can pass" in line.health().warnings[-1]


def test_closing_ends_the_strips_and_frees_the_cameras():
    line = machine(Looped(roll(), None))
    for _ in line.strips():
        line.close()
    assert [racer.controller for racer in line.racers] == [None] * 3


@pytest.mark.parametrize("seed", range(12))
def test_no_mix_of_faults_misplaces_a_line_or_blinds_a_camera(seed):
    assert check(*random_roll(seed))["lines exactly in place"]


@pytest.mark.system
@pytest.mark.parametrize("seed", range(100, 130))
def test_nor_with_four_cameras_and_two_ticks_a_line(seed):
    assert check(*random_roll(seed, cameras=4, ticks_per_line=2))["lines exactly in place"]


@pytest.mark.system
def test_200_reconnects_and_failures_keep_memory_level(tmp_path):
    faults = []
    for number in range(200):
        at_m = 0.1 + 0.3 * number
        faults += [
            {"kind": "unplug", "at_m": at_m, "seconds": 1, "camera": number % 3},
            {"kind": "stop", "at_m": at_m + 0.02, "seconds": 6},
            {"kind": "failed frames", "at_m": at_m + 0.15, "length_m": 0.04},
        ]
    line, sizes = machine(Looped(Recording(record(roll(), tmp_path)), 202), *faults), []
    for number, _ in enumerate(line.strips()):
        if number % 500 == 0:
            gc.collect()
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    print(f"memory grew by {sizes[-1] - sizes[1]:.1f} MB")
    assert sum(camera["reconnects_total"] for camera in line.health().cameras) == 200
    assert sizes[-1] - sizes[1] < 5
