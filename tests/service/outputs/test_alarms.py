import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from weftscan.drivers.source import Scale
from weftscan.service.ipc.control import LiveState
from weftscan.service.model import Band, Box, Defect, Progress
from weftscan.service.outputs.alarms import DEFAULT_RULES, MOST_MARKS, AlarmRule, Alarms

MM = Scale(1.0, 1.0)
BLIND = LiveState(status="not inspecting", reason="no light")


def defect(number, line, name="hole", lines=6, growing=False):
    return Defect(number, Box(700, line, 2, lines), 700, line, 2.0, (), name, (0, 1500), growing)


def see(alarms, *defects):
    end = max(one.box.end_line for one in defects)
    alarms.see(Progress(Band(0, end, 1500, (0, 1500)), defects), MM, 100 + end / 1000)


def actions(alarms):
    return [(alarm.rule, alarm.action) for alarm in alarms.active]


def test_a_stop_request_stays_until_it_is_acknowledged():
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, defect(1, 2500), defect(2, 2600, "Hole"))
    alarms.update(LiveState(status="inspecting"))
    alarms.new_roll()
    (alarm,) = alarms.active
    assert (alarm.action, alarm.message, alarm.times) == ("stop", "hole of 6 mm at 2.50 m of an earlier roll", 2)
    alarms.acknowledge()
    assert alarms.active == ()


@pytest.mark.parametrize("harmless", [defect(1, 0, "spot"), defect(1, 0, lines=3), defect(1, 0, "seam", 1400)])
def test_other_classes_small_holes_and_seams_raise_nothing(harmless):
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, harmless)
    assert (alarms.active, alarms.marks) == ((), ())


def test_a_growing_defect_raises_and_marks_once_when_it_is_long_enough():
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, defect(1, 500, "warp line", 900, growing=True))
    assert not alarms.active
    see(alarms, defect(1, 500, "warp line", 1100, growing=True))
    assert actions(alarms) == [("Long defect", "lamp")]
    alarms.acknowledge()
    see(alarms, defect(1, 500, "warp line", 9000))
    assert not alarms.active
    assert [(mark.travelled_m, mark.across_mm) for mark in alarms.marks] == [(pytest.approx(100.5), 701)]


def test_the_classifiers_name_raises_only_what_the_plain_name_had_not():
    alarms = Alarms([AlarmRule(name="Any"), AlarmRule(name="Oil", classes=["oil"], action="stop")])
    see(alarms, found := defect(1, 0, "stain"))
    alarms.acknowledge()
    alarms.named(found, "oil", MM)
    assert actions(alarms) == [("Oil", "stop")]


@given(st.lists(st.integers(1, 1500), min_size=1, max_size=12))
def test_density_is_raised_exactly_when_enough_defects_lie_close(steps):
    alarms = Alarms([AlarmRule(name="Dense", when="density", count=3, within_m=1.0005)])
    lines = [sum(steps[: index + 1]) for index in range(len(steps))]
    for number, line in enumerate(lines, 1):
        see(alarms, defect(number, line, growing=True))
        see(alarms, defect(number, line))
    assert bool(alarms.active) == any(last - first <= 1000 for first, last in zip(lines, lines[2:], strict=False))


def test_not_inspecting_waits_then_latches_and_keeps_the_lamp_while_it_lasts():
    times = iter([0, 0.9, 1.1, 5, 6, 7, 8.5, 9])
    alarms = Alarms([AlarmRule(name="Blind", when="not inspecting", action="stop")], lambda: next(times))
    alarms.update(BLIND)
    alarms.update(BLIND)
    assert not alarms.active
    alarms.update(BLIND)
    assert actions(alarms) == [("Blind", "stop")]
    alarms.acknowledge()
    alarms.update(BLIND)
    assert actions(alarms) == [("Blind", "lamp")]
    alarms.update(LiveState(status="standing"))
    assert not alarms.active
    for state in (BLIND, BLIND, LiveState(status="inspecting")):
        alarms.update(state)
    assert actions(alarms) == [("Blind", "stop")]


def test_a_log_rule_only_logs(caplog):
    alarms = Alarms([AlarmRule(name="Noted", action="log")])
    with caplog.at_level("INFO"):
        see(alarms, defect(1, 0))
    assert "Noted" in caplog.text
    assert not alarms.active


def test_a_flood_leaves_a_bounded_queue_of_marks():
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, *(defect(number, number * 10) for number in range(1, 1001)))
    assert (len(alarms.marks), alarms.marks[-1].serial) == (MOST_MARKS, 1000)


def test_a_key_that_would_have_no_effect_is_refused():
    with pytest.raises(ValidationError, match="`count` has no effect"):
        AlarmRule(name="Three holes", count=3)
