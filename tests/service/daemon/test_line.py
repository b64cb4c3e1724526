"""Commands, seams and restarts, on the keeper's line in this process."""

import contextlib
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.keeper_bench import Bench
from tests.small_line import style
from weftscan.drivers.source import Strip
from weftscan.errors import Conflict
from weftscan.service.daemon.keeper.open_roll import Plan
from weftscan.service.daemon.keeper.roll_queue import REPEAT_S, SAME_SEAM_M, RollQueue
from weftscan.service.ipc.control import LastRoll, Order
from weftscan.service.sources import open_source
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles


def cloth(*settings, fabric="twill", length_m=0.7):
    return open_source("&".join([f"sim:{fabric}?camera_px=512&nuisance=0&length_m={length_m}", *settings]))


@pytest.fixture(scope="module")
def styled(tmp_path_factory):
    data = tmp_path_factory.mktemp("styled")
    for name in ("twill", "other"):
        Styles(data).save(replace(style(), name=name, sample=style().sample[:1]))
    return data


@pytest.fixture
def data(styled, tmp_path):
    return shutil.copytree(styled, tmp_path / "data")


class Commands(RollQueue):
    """A queue alone, whose clock and odometer are set by hand. `cuts` are the rolls that it has begun."""

    def __init__(self, data):
        self.now = self.metres = 0.0
        self.cuts = []
        super().__init__(Store(data), lambda _: None, lambda: self.metres, remembers=False, clock=lambda: self.now)
        self.latest = Plan(self.load("twill"))

    def load(self, name):
        return replace(style(), name=name, states={}, sample=style().sample[:1, :8, :8])

    def cut(self, plan, line=None):
        self.cuts.append(plan.order and plan.order.number)
        self.latest = replace(plan, roll_id=len(self.cuts))

    @property
    def numbers(self):
        return [order.number for order in self.waiting.orders]


NUMBERS = st.sampled_from(["", "A", "B", "C"])
COMMANDS = st.one_of(
    st.tuples(st.just("start"), st.builds(Order, NUMBERS)),
    st.tuples(st.just("put"), st.builds(Order, NUMBERS), st.booleans()),
    st.tuples(st.just("end"), st.none() | st.integers(1, 4)),
    st.tuples(st.just("seam"), st.none() | NUMBERS),
)


@given(st.lists(COMMANDS, max_size=8))
def test_any_command_sent_twice_does_what_it_does_once(styled, commands):
    once, twice = Commands(styled), Commands(styled)
    for name, *arguments in commands:
        for queue in (once, twice, twice):
            with contextlib.suppress(Conflict):
                getattr(queue, name)(*arguments)
            queue.now, queue.metres = queue.now + 1, queue.metres + 0.5
        for queue in (once, twice):
            queue.now, queue.metres = queue.now + REPEAT_S, queue.metres + SAME_SEAM_M
        assert (len(twice.cuts), twice.numbers) == (len(once.cuts), once.numbers)
        assert len(set(once.numbers)) == len(once.numbers)
        assert not (once.latest.order and once.latest.order.number in once.numbers)


def test_a_command_meant_for_a_roll_that_has_gone_touches_no_other(styled):
    queue = Commands(styled)
    queue.start(Order("E-1", lot="7"))
    for number in ("E-2", "E-3", "E-4"):
        queue.put(Order(number), last=True)
    queue.seam()
    stale = (
        lambda: queue.end(1),
        lambda: queue.start(Order("X"), running="E-1"),
        lambda: queue.start(Order("X"), running=""),
        lambda: queue.start(Order("E-2", "other")),
        lambda: queue.start(Order("E-2", lot="8")),
        lambda: queue.put(Order("E-3", lot="8"), last=True),
        lambda: queue.seam("E-4"),
    )
    for command in stale:
        with pytest.raises(Conflict):
            command()
    assert (queue.cuts, queue.numbers) == (["E-1", "E-2"], ["E-3", "E-4"])


def test_a_queued_roll_that_is_started_by_hand_leaves_the_queue_with_its_style_and_lot(styled):
    queue = Commands(styled)
    for order in (Order("A"), Order("B", "other", "7"), Order("C")):
        queue.put(order, last=True)
    queue.put(Order(""))
    queue.start(Order(" B "))
    assert (queue.latest.order, queue.numbers) == (Order("B", "other", "7"), ["A", "C"])
    queue.put(Order("D"))
    assert queue.numbers == ["D", "C"]


class Sewn:
    """One source up to a line, and another from there."""

    def __init__(self, first, second, line):
        self._sources, self._line, self.calibration = (first, second), line, first.calibration

    def strips(self):
        for one, other in zip(*(source.strips() for source in self._sources), strict=True):
            rows = max(self._line - one.first_line - self.calibration.cameras[one.camera].offset_lines, 0)
            pixels = one.pixels.copy()
            pixels[rows:] = other.pixels[rows:]
            yield Strip(one.camera, one.first_line, pixels)


def seam_with_holes(at_m):
    return f"seam_m={at_m}", f"plant=hole@{at_m - 0.03},60,5", f"plant=hole@{at_m + 0.03},100,8"


def run_queued(bench, *orders):
    bench.queue.start(Order("A"))
    for order in orders:
        bench.queue.put(order, last=True)
    bench.run(9)
    bench.queue.end()
    return bench.settle()


@pytest.mark.system
@pytest.mark.parametrize(("at_m", "lag"), [(0.4, 2), (0.406, 0), (0.409, 4), (0.418, 2), (0.427, 1), (0.433, 12)])
def test_a_detected_seam_ends_the_roll_at_the_seam(data, at_m, lag):
    bench = Bench(data, cloth(*seam_with_holes(at_m), f"seed={round((at_m - 0.4) / 0.003)}", length_m=1.1), lag=lag)
    state = run_queued(bench, Order("B"), Order("C"))
    first, second = bench.rolls().values()
    assert at_m < first.length_m < at_m + 0.025 and not first.gaps + second.gaps
    assert first.length_m + second.length_m == pytest.approx(state.travelled_m, abs=0.001)
    assert [defect.class_ for defect in first.defects] == ["hole", "seam"]
    (hole,) = second.defects
    assert (hole.class_, first.length_m + hole.position_m) == ("hole", pytest.approx(at_m + 0.026, abs=0.002))
    (alarm,) = state.alarms
    assert (alarm.times, alarm.defect.roll, alarm.defect.number) == (2, "B", 1)
    assert alarm.defect.position_m == pytest.approx(hole.position_m, abs=0.001)
    marks_m = [mark.travelled_m for mark in bench.line.alarms.marks]
    assert marks_m == pytest.approx([at_m - 0.0325, at_m + 0.026], abs=0.002)
    assert state.queue == (Order("C"),)


@pytest.mark.system
def test_the_roll_after_a_seam_is_inspected_by_its_own_style_from_its_first_line(data):
    Styles(data).save(style("plain"))
    pieces = (cloth(*seam_with_holes(0.412), fabric=fabric) for fabric in ("twill", "plain"))
    bench = Bench(data, Sewn(*pieces, round(412 / 0.14)))
    run_queued(bench, Order("B", "plain"))
    first, second = bench.rolls().values()
    assert not first.gaps + second.gaps and [defect.class_ for defect in second.defects] == ["hole"]


@pytest.mark.system
@pytest.mark.parametrize("signalled_m", [0.3, 0.45, 0.6])
def test_a_seam_that_is_both_signalled_and_detected_starts_one_roll(data, signalled_m):
    bench = Bench(data, cloth("seam_m=0.4"))
    bench.queue.start(Order("A"))
    for number in "BC":
        bench.queue.put(Order(number), last=True)
    bench.run(signalled_m)
    bench.queue.seam()
    bench.run(9)
    assert (list(bench.rolls()), bench.settle().queue) == (["A", "B"], (Order("C"),))


@pytest.mark.system
def test_a_stop_request_outlasts_a_kill_and_the_next_gives_its_place_in_the_roll(data):
    bench = Bench(data, cloth("plant=hole@0.2,100,5", length_m=0.4))
    bench.queue.start(Order("A"))
    (raised,) = bench.run(9).alarms
    bench = Bench(data, cloth("plant=hole@0.2,60,12", length_m=0.4))
    assert bench.settle().alarms == (raised,) and raised.action == "stop"
    (alarm,) = bench.run(9).alarms
    stored = bench.store.entry(alarm.defect.roll_id, alarm.defect.number)
    assert (alarm.times, alarm.defect.number) == (2, 2) and alarm.defect.position_m > 0.45
    assert alarm.defect.position_m == pytest.approx(stored.box.line * 0.14 / 1000, abs=0.001)
    bench.line.alarms.acknowledge()
    bench.settle()
    assert Bench(data, cloth()).settle().alarms == ()


@pytest.mark.parametrize("took_effect", [False, True])
def test_commands_that_were_answered_outlast_a_kill_and_act_once(data, took_effect):
    def killed_after(*commands):
        for command in commands:
            command()
        bench.line.remember(at_once=True)
        if took_effect:
            bench.settle()
        return Bench(data, cloth(), style="")

    bench = Bench(data, cloth())
    bench = killed_after(lambda: bench.queue.start(Order("A", "other")), lambda: bench.queue.put(Order("B")))
    bench = killed_after(lambda: bench.queue.put(Order("C"), last=True), bench.queue.seam)
    state = bench.settle()
    assert (state.order, state.queue) == (Order("B", "other"), (Order("C"),))
    bench = killed_after(bench.queue.end)
    assert (bench.settle().order, bench.settle().style) == (None, "other")
    assert [(header.number, header.state) for header in bench.store.search()] == [("B", "ended"), ("A", "ended")]


def test_commands_go_by_the_number_that_a_running_roll_was_renamed_to(data):
    bench = Bench(data, cloth())
    bench.queue.start(Order("R-102"))
    bench.store.rename(bench.settle().roll_id, "R-120", "7")
    assert bench.settle().order == Order("R-120", "twill", "7")
    bench.queue.start(Order("R-120", lot="7"))
    bench.settle()
    assert list(bench.rolls()) == ["R-120"]


@pytest.mark.system
def test_a_saved_version_reaches_the_next_roll_that_nobody_started(data):
    bench, styles = Bench(data, cloth(length_m=1.5), rolls={"split_m": 1}), Styles(data)
    styles.save(styles.load("twill"))  # while no cloth has passed
    bench.settle()
    bench.run(0.5)
    styles.save(styles.load("twill"))
    bench.run(0.6)
    bench.run(0.3)
    assert [header.style_version for header in bench.store.search()] == [3, 2]


def test_the_last_rolls_verdict_goes_when_the_next_ends_and_outlasts_a_restart(data):
    bench = Bench(data, cloth(length_m=1))
    for number in ("A", "B"):
        bench.queue.start(Order(number, lot="7"))
        bench.run(0.2)
        bench.queue.end()
        assert bench.line.state(0).last_roll == LastRoll(number, "twill", "7")  # before its last cloth has come
        assert bench.run(0.2).last_roll.verdict == ""
        bench.store.regrade_all()
        assert bench.settle().last_roll.verdict == "incomplete"  # for being so short
    bench.queue.start(Order("C"))  # which ends the cloth that nobody started
    graded = bench.settle().last_roll
    assert (graded.number, graded.length_m) == ("B", bench.store.header(bench.store.find("B")).length_m)
    bench.line.close()
    assert Bench(data, cloth()).settle().last_roll == graded
