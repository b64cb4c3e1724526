import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from weftscan.drivers.source import Scale
from weftscan.service.ipc.control import LiveState, Order
from weftscan.service.model import Band, Box, Defect, Progress
from weftscan.service.outputs.alarm_rules import DEFAULT_RULES, AlarmRule
from weftscan.service.outputs.alarms import MOST_MARKS, Alarms, Placing

MM = Scale(1.0, 1.0)
BLIND = LiveState(status="not inspecting", reason="no light")


def defect(number, line, name="hole", lines=6, growing=False):
    return Defect(number, Box(700, line, 2, lines), 700, line, 2.0, (), name, (0, 1500), growing)


def see(alarms, *defects, roll=1, origin=0, earlier=0):
    end = max(one.box.end_line for one in defects)
    placing = Placing(origin, earlier, roll, Order(f"R-{roll}") if roll else None)
    alarms.see(Progress(Band(0, end, 1500, (0, 1500)), defects), MM, 100 + end / 1000, placing)


def actions(alarms):
    return [(alarm.rule, alarm.action) for alarm in alarms.active]


def test_a_stop_request_stays_until_it_is_acknowledged():
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, defect(1, 2500), defect(2, 2600, "Hole"))
    alarms.update(LiveState(status="inspecting"))
    alarms.new_roll()
    (alarm,) = alarms.active
    assert (alarm.action, alarm.times) == ("stop", 2)
    assert alarm.message == "hole of 6 mm at 2.50 m, 701 mm across, in roll R-1"
    alarms.acknowledge()
    assert alarms.active == ()


@given(st.lists(st.tuples(st.integers(4, 60), st.booleans()), min_size=1, max_size=8))
def test_an_alarm_shows_its_largest_defect_with_its_own_roll(holes):
    alarms, roll, seen = Alarms(DEFAULT_RULES), 1, []
    for number, (size, in_next_roll) in enumerate(holes, 1):
        if in_next_roll:
            alarms.new_roll()
            roll += 1
        see(alarms, defect(number, number * 1000, lines=size), roll=roll)
        alarms.update(LiveState(status="inspecting", roll_id=roll, order=Order(f"R-{roll}")))
        seen.append((size, number, number, roll, f"R-{roll}"))
    (alarm,) = alarms.active
    shown = alarm.defect
    assert (shown.size_mm, shown.number, shown.position_m, shown.roll_id, shown.roll) == max(seen, key=lambda s: s[0])
    assert alarm.times == len(holes)


def test_an_alarm_grows_with_its_defect_unless_that_was_acknowledged():
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, defect(1, 0, lines=5, growing=True))
    serial = alarms.serial
    see(alarms, defect(1, 0, lines=80, growing=True))
    assert [(alarm.defect.size_mm, alarm.times, alarm.serial) for alarm in alarms.active] == [(80, 1, serial)]
    alarms.acknowledge(serial)
    see(alarms, defect(2, 100), defect(1, 0, lines=200))
    assert [alarm.defect.number for alarm in alarms.active] == [2]


def test_an_alarm_goes_by_the_record_of_a_resumed_roll_and_follows_its_name():
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, defect(1, 2490), roll=None, origin=-2690, earlier=7)
    for order, name in ((None, "auto-3"), (Order("R-9"), "R-9")):
        alarms.update(LiveState(status="inspecting", roll_id=3, order=order))
        (alarm,) = alarms.active
        assert alarm.message == f"hole of 6 mm at 5.18 m, 701 mm across, in roll {name}"
        assert (alarm.defect.roll_id, alarm.defect.number) == (3, 8)


def test_acknowledging_what_was_shown_releases_nothing_that_came_since():
    alarms = Alarms(DEFAULT_RULES)
    see(alarms, defect(1, 0, "warp line", 1200), defect(2, 100))
    shown = alarms.serial
    see(alarms, defect(3, 1300, lines=32))
    alarms.acknowledge(shown)
    assert actions(alarms) == [("Large hole", "stop")]


def test_a_stop_request_from_before_a_restart_stands_though_its_rule_is_gone():
    see(before := Alarms(DEFAULT_RULES), defect(1, 0))
    assert Alarms([], latched=before.latched).active == before.active != ()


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
