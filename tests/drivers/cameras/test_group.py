"""The real driver on simulated racers."""

import gc

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.small_line import assemble, assert_in_place, losses, machine, record, roll
from weftscan.drivers.recording import Recording
from weftscan.drivers.source import Loss, Strip
from weftscan.drivers.spans import end_line
from weftscan.errors import InputError
from weftscan.simulators import nodemap
from weftscan.simulators.racer import Connection
from weftscan.simulators.replay import Looped

GEARED = {"encoder_multiplier": 2, "encoder_divider": 3}
FAMILIES = pytest.mark.parametrize("family", [1, 2])


def run(source, *faults, **options):
    line = machine(source, *faults, **options)
    return list(line.strips()), line


@pytest.mark.parametrize(("family", "converter"), [(1, {}), (1, GEARED), (2, GEARED)])
def test_delivers_every_line_while_block_ids_and_the_encoder_wrap(family, converter):
    source = Looped(roll(0.5), 10)
    events, _ = run(source, family=family, first_block_id=65500, settings=converter)
    assert not losses(events)
    assert_in_place(events, source)


@FAMILIES
@pytest.mark.parametrize("kind", ["failed", "dropped"])
def test_lost_frames_are_a_gap_of_known_length_on_that_camera_alone(family, kind):
    source = roll(1)
    fault = {"kind": f"{kind} frames", "at_m": 0.2, "length_m": 0.15, "camera": 1}
    events, line = run(source, fault, family=family, first_block_id=65529)
    assert {(loss.camera, loss.cause, loss.length_known) for loss in losses(events)} == {(1, f"{kind} frame", True)}
    assert_in_place(events, source)
    counted = [camera[f"{kind}_lines_total"] for camera in line.health().cameras]
    assert counted == [0, sum(loss.lines for loss in losses(events)), 0]


def test_failed_buffers_and_resends_are_exported_and_survive_a_reconnect():
    failing = {"kind": "failed frames", "at_m": 0.1, "length_m": 0.1, "camera": 0}
    unplug = {"kind": "unplug", "at_m": 2, "seconds": 0.1, "camera": 0}
    _, line = run(Looped(roll(), 8), failing, unplug)
    numbers = line.health().cameras[0]
    assert numbers["failed_buffers_total"] == numbers["resend_requests_total"] == 3


@FAMILIES
def test_short_frames_keep_their_own_height_even_when_one_is_lost(family):
    source = roll(0.6)
    short = [{"kind": "short frame", "at_m": at_m, "camera": 2} for at_m in (0.08, 0.31)]
    events, _ = run(source, *short, {"kind": "failed frames", "at_m": 0.28, "length_m": 0.04}, family=family)
    assert any(isinstance(event, Strip) and len(event.pixels) == 128 for event in events[:12])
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


def test_running_back_further_than_the_camera_counts_loses_the_position():
    events, _ = run(roll(), {"kind": "reverse", "at_m": 0.1, "length_m": 5})
    assert {(loss.cause, loss.length_known) for loss in losses(events)} == {("position lost", False)}


@FAMILIES
def test_missed_triggers_are_one_gap_and_later_lines_stay_in_place(family):
    source = roll(1.5)
    speeds = [(0.3, 130), (0.5, 95), (0.54, 130), (0.8, 80)]
    events, _ = run(source, *({"kind": "speed", "at_m": m, "m_per_min": v} for m, v in speeds), family=family)
    assert {(loss.cause, loss.length_known) for loss in losses(events)} == {("overspeed", True)}
    for picture in assemble(events):
        assert np.count_nonzero(np.diff(picture[:, 0] < 0)) == 2
    assert_in_place(events, source, from_line=0 if family == 1 else 3000)  # a racer 2 tells one frame late


@FAMILIES
def test_cameras_started_on_moving_cloth_come_into_step(family):
    source = roll(0.5)
    events, _ = run(source, family=family, moving_start=True)
    starts = set()
    for got, wanted in zip(assemble(events), assemble(source.strips()), strict=True):
        starts |= set(np.flatnonzero((wanted == got[1500]).all(axis=1)).tolist())
    assert len(starts) == 1
    assert starts != {1500}


@FAMILIES
@pytest.mark.parametrize("camera", [0, 1])
def test_an_unplugged_camera_comes_back_in_step_after_its_heartbeat(family, camera):
    source = Looped(roll(0.9), 8)
    events, line = run(source, {"kind": "unplug", "at_m": 0.2, "seconds": 1, "camera": camera}, family=family)
    assert {(loss.camera, loss.length_known) for loss in losses(events)} == {(camera, True)}
    assert line.health().cameras[camera]["reconnects_total"] == 1
    assert_in_place(events, source, from_line=max(map(end_line, losses(events))) + 768)


def test_removal_is_noticed_and_mended_during_a_standstill():
    source = roll()
    faults = {"kind": "unplug", "at_m": 0.1, "seconds": 2, "camera": 2}, {"kind": "stop", "at_m": 0.11, "seconds": 10}
    events, _ = run(source, *faults)
    assert sum(loss.lines for loss in losses(events)) <= 256
    assert_in_place(events, source)


def test_with_every_camera_gone_the_position_is_lost_and_silence_is_a_fault():
    line = machine(Looped(roll(), 25), {"kind": "unplug", "at_m": 0.2, "seconds": 1})
    events = [(event, line.health().fault) for event in line.strips()]
    unknown = [fault for event, fault in events if isinstance(event, Loss) and not event.length_known]
    assert unknown == ["no camera is connected"] * 3
    assert isinstance(events[-1][0], Strip)
    assert not events[-1][1]


def test_a_frozen_camera_raises_a_warning_and_is_restarted():
    source = Looped(roll(0.9), 4)
    line = machine(source, {"kind": "freeze", "at_m": 0.2, "camera": 1})
    events, warnings = [], set()
    for event in line.strips():
        events.append(event)
        warnings.update(line.health().warnings)
    assert "camera 1 is silent while the others deliver" in warnings
    assert {loss.camera for loss in losses(events)} == {1}
    assert_in_place(events, source, from_line=max(map(end_line, losses(events))) + 768)


def test_no_camera_grabs_until_all_are_triggered(monkeypatch):
    line, start, modes = machine(roll(0.05)), Connection.StartGrabbing, []

    def watched(self, strategy):
        modes.extend(racer.link.nodes.get("TriggerMode", selected="LineStart") for racer in line.racers)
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


@FAMILIES
def test_free_run_marks_its_lengths_as_unknown(family):
    events, line = run(roll(), family=family, settings={"trigger": "free run"})
    assert {(loss.cause, loss.length_known) for loss in losses(events)} == {("free run", False)}
    assert "no roll can pass" in line.health().warnings[-1]


def test_closing_ends_the_strips_and_frees_the_cameras():
    line = machine(Looped(roll(), None))
    for _ in line.strips():
        line.close()
    assert [racer.link for racer in line.racers] == [None] * 3


KINDS = st.sampled_from(["failed frames", "dropped frames", "short frame", "reverse", "stop"])
FAULTS = st.fixed_dictionaries(
    {
        "kind": KINDS,
        "at_m": st.floats(0.05, 0.5),
        "camera": st.sampled_from([None, 0, 1, 2]),
        "length_m": st.floats(0, 0.4),
        "seconds": st.just(0.2),
    }
)


@settings(max_examples=15)
@given(st.lists(FAULTS, max_size=5), st.sampled_from([1, 2]))
def test_no_mix_of_faults_moves_a_line(faults, family):
    source = roll(1.2)
    assert_in_place(run(source, *faults, family=family)[0], source)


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
