"""The keeper's roll against a store that is full, locked or damaged."""

from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.service.conftest import Loom
from weftscan.service.daemon.keeper import write_queue
from weftscan.service.daemon.keeper.event_log import EventLog
from weftscan.service.daemon.keeper.open_roll import OpenRoll, Plan
from weftscan.service.daemon.keeper.roll_queue import RollQueue
from weftscan.service.grading.rules import METRIC
from weftscan.service.ipc.control import Order
from weftscan.service.reports.build import report_roll
from weftscan.service.storage import writer
from weftscan.service.storage.overview import overview
from weftscan.service.storage.reserve import keep_reserve, reserve_size
from weftscan.service.storage.store import Store


@pytest.fixture(autouse=True, scope="module")
def _no_waiting():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("RETRY_S", "WAIT_S", "LAST_WAIT_S", "LOCKED_S"):
            patch.setattr(write_queue, name, 0)
        yield


class Shift:
    """Does to an open roll what the keeper does."""

    def __init__(self, store):
        self.store, self.events, self.loom = store, EventLog(), Loom()
        self.roll = OpenRoll(store, METRIC, "line", "frame 2", self.events, lambda _: None)
        self.line = self.defects = 0

    def begin(self, plan):
        self.defects = 0
        self.roll.begin(plan, self.loom.style.scale, "")

    def start(self, number="R"):
        self.roll.close()
        self.begin(Plan(None, Order(number)))

    def restart(self):
        self.roll.close("acquisition restarted")
        self.line = 0
        self.begin(self.roll.plan)

    def run(self, defects=1):
        found = [self.loom.defect(self.defects + n, self.line + n) for n in range(1, defects + 1)]
        self.roll.stage(self.loom.band(self.line, *found, lines=256), np.full((8, 50), 120, np.uint8))
        self.roll.commit()
        self.line, self.defects = self.line + 256, self.defects + defects

    def announced(self):
        return [(event.kind, event.roll_id, event.number) for event in self.events.since(0)]

    def record(self):
        store = self.store
        return [
            (
                (header.number, header.run, header.state, report_roll(store.roll(header.id))),
                [store.picture_png(header.id, entry.number) for entry in store.entries(header.id)],
                header.length_m and overview(store, header.id).tolist(),
            )
            for header in store.search()
        ]


@contextmanager
def locked(store):
    with Store(store.data) as other, other.transaction():
        yield


@contextmanager
def full(store):
    store.db.execute(f"PRAGMA max_page_count = {store.db.execute('PRAGMA page_count').fetchone()[0]}")
    yield
    store.db.execute("PRAGMA max_page_count = 1000000")


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["run", "run", "start", "restart"]), st.booleans()), max_size=10))
def test_a_store_that_refuses_now_and_then_ends_with_the_same_record(tmp_path_factory, steps):
    outcomes = []
    for refusing in (False, True):
        with Store(tmp_path_factory.mktemp("data")) as store, pytest.MonkeyPatch.context() as patch:
            patch.setattr(write_queue, "ROLLS_WITH_PICTURES", 20)
            shift = Shift(store)
            for step, refused in [("start", True), *steps]:
                before = shift.announced()
                store.db.execute(f"PRAGMA query_only = {refusing and refused}")
                getattr(shift, step)()
                assert not (refusing and refused) or (shift.roll.failing and shift.announced() == before)
            store.db.execute("PRAGMA query_only = false")
            shift.roll.close()
            assert not shift.roll.failing
            outcomes.append((shift.record(), shift.announced()))
    assert outcomes[0] == outcomes[1]


def test_pictures_wait_for_a_locked_database_and_a_whole_roll_with_them(store, caplog):
    shift = Shift(store)
    with locked(store):
        shift.start("R-1")
        for _ in range(40):
            shift.run()
        shift.start("R-2")
        assert shift.roll.writes.fault == "results cannot be stored" and not store.search()
    shift.roll.commit()
    _, ((number, _, state, report), pictures, rows) = shift.record()
    assert (number, state, report.gaps, shift.roll.plan.roll_id) == ("R-1", "ended", [], 2)
    assert len(pictures) == 40 and all(pictures) and np.min(rows) > 100
    assert "database is locked" in caplog.text and "'R-2' waits" in caplog.text


@pytest.mark.parametrize(("bands", "lost"), [(15, False), (60, True)])
def test_a_full_disk_keeps_a_bounded_backlog_and_the_rest_is_a_gap(store, monkeypatch, bands, lost):
    monkeypatch.setattr(writer, "MOST_WAITING", 200)
    keep_reserve(store.data, 4096)
    shift = Shift(store)
    shift.start()
    with full(store):
        for _ in range(bands):
            shift.run(10)
        assert shift.roll.failing and reserve_size(store.data) == 0
    shift.roll.commit()
    roll = store.roll(1)
    assert not shift.roll.failing and roll.lines == bands * 256
    assert [number for kind, _, number in shift.announced() if kind == "defect"] == [one.number for one in roll.entries]
    assert {gap.cause for gap in roll.gaps} == ({"not stored"} if lost else set())
    for number in set(range(bands * 10)) - {entry.number - 1 for entry in roll.entries}:
        assert any(gap.box.line <= number // 10 * 256 + number % 10 + 1 < gap.box.end_line for gap in roll.gaps)


def test_pictures_that_wait_are_bounded_and_their_defects_are_kept(store, monkeypatch):
    monkeypatch.setattr(writer, "MOST_PICTURE_BYTES", 20_000)
    shift = Shift(store)
    with locked(store):
        shift.start()
        for _ in range(20):
            shift.run()
    shift.roll.commit()
    pictures = [store.picture_png(1, number) for number in range(1, 21)]
    assert len(store.entries(1)) == 20 and 20_000 <= sum(map(len, filter(None, pictures))) < 25_000


def test_a_roll_that_cannot_be_stored_before_the_stop_is_named(store, caplog):
    shift = Shift(store)
    with locked(store):
        shift.start("R-1")
        shift.roll.close("service stopped")
        shift.roll.finish()
    assert "Roll 'R-1' could not be stored" in caplog.text


@pytest.mark.parametrize("table", ["rolls", "defects", "pictures", "stretches", "gaps"])
def test_a_zeroed_page_is_a_fault_that_says_how_to_restore(loom, tmp_path, zero_page, table):
    with Store(tmp_path) as store:
        open_roll = writer.RollWriter.start(store, loom.style).roll_id
    zero_page(tmp_path, table)
    with Store(tmp_path) as store:
        shift = Shift(store)
        shift.begin(Plan(None, None, open_roll))
        shift.run()
        assert "malformed" in shift.roll.writes.fault and "newest backup" in shift.roll.writes.fault
        assert not shift.announced()


@pytest.mark.parametrize("stored_before_the_kill", [False, True])
def test_rolls_that_only_memory_held_are_started_again_after_a_kill_but_never_twice(store, stored_before_the_kill):
    shift = Shift(store)
    shift.begin(Plan(None))
    shift.run()
    with locked(store):
        for order in (Order("R-1"), Order("R-2", lot="b"), None):
            shift.roll.close()
            shift.begin(Plan(None, order))
            shift.run()
        RollQueue(store, print, float).remember(shift.roll, None, "", at_once=True)
    if stored_before_the_kill:
        shift.roll.commit()
    queue, recent = RollQueue(store, print, float), store.search()[::-1]
    assert queue.recall("", recent[-1], recent).roll_id == recent[-1].id
    again = [] if stored_before_the_kill else [Order("R-1"), Order("R-2", lot="b"), None]
    assert [plan.order for plan in queue.pending] == again
    assert all(plan.late for plan in queue.pending if plan.order)


def test_a_short_lock_is_no_fault(store, monkeypatch, caplog):
    monkeypatch.setattr(write_queue, "LOCKED_S", 60)
    shift = Shift(store)
    with locked(store):
        shift.start()
        shift.run()
    assert shift.roll.writes.waiting and not shift.roll.failing and not caplog.text
