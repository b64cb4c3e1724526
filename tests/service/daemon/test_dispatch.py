import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from weftscan import VERSION
from weftscan.service.daemon.acquire.dispatch import CREDITS, MAX_RESULTS, SILENCE_S, STRIKES, Dispatcher
from weftscan.service.ipc.messages import Done, Hello, Job, Load, RollStart
from weftscan.service.model import Band, Box, Findings, Fragment, GapCause, Tile

PIXELS = np.zeros((10, 10), np.uint8)


class Bench:
    """A dispatcher, with workers that answer only when told to."""

    def __init__(self, *workers, budget_tiles=1000, style=b"twill"):
        self.dispatcher = Dispatcher(budget_tiles * PIXELS.nbytes, deadline_s=0.25)
        self.dispatcher.use(style)
        self.now, self.added, self.held, self.styles = 0.0, 0, {}, {}
        for peer in workers:
            self.join(peer)

    def join(self, peer):
        self.held[peer] = []
        self.dispatcher.greet(peer, Hello(VERSION, peer.decode(), ()), self.now)
        self.send()

    def kill(self, peer):
        del self.held[peer]
        self.dispatcher.died(peer.decode())
        self.send()

    def add(self, count=1, edges=(0, 10)):
        for _ in range(count):
            self.dispatcher.add(Tile(Band(10 * self.added, 10, 10, edges), PIXELS, 0, PIXELS, PIXELS), 0.0, self.now)
            self.added += 1
            self.send()

    def send(self):
        while offers := self.dispatcher.offers(self.now):
            for peer, message in offers:
                if isinstance(message, Load):
                    known = self.styles.setdefault(peer, {})
                    self.styles[peer] = {key: style or known[key] for key, style in message.styles.items()}
                    self.dispatcher.greet(peer, Hello(VERSION, peer.decode(), tuple(message.styles)), self.now)
                else:
                    self.held[peer].append((message, self.styles[peer][message.style]))

    def wait(self, seconds):
        self.now += seconds
        self.send()

    def answer(self, peer, line=None):
        job, style = self.held[peer].pop(0)
        box = Box(1, job.tile.band.first_line if line is None else line, 1, 1)
        findings = Findings((Fragment(box, 1, box.line, 1.0, (style.decode(),)),))
        accepted = self.dispatcher.accept(peer, Done(job.serial, findings, 0.01), self.now)
        self.send()
        return accepted

    def drain(self, *peers):
        while busy := [peer for peer in peers or self.held if self.held[peer]]:
            self.answer(busy[-1])

    def results(self):
        """For each band in the order given out: the style that saw it, or the cause of its gap."""
        outcomes = []
        while result := self.dispatcher.next_result():
            self.dispatcher.collect()
            if isinstance(result, RollStart):
                outcomes.append("|")
                continue
            found = [(one.box.line, one.detectors[0]) for one in result.findings.fragments]
            found += [(gap.box.line, gap.cause) for gap in result.findings.gaps]
            outcomes.append(found[0] if found else None)
        return outcomes


def seen(count):
    return [(10 * index, "twill") for index in range(count)]


def test_results_leave_in_cloth_order_and_credits_limit_what_is_in_flight():
    bench = Bench(b"a", b"b")
    bench.add(9)
    assert [len(jobs) for jobs in bench.held.values()] == [CREDITS, CREDITS]
    bench.drain(b"b")
    assert bench.results() == []
    bench.drain()
    assert bench.results() == seen(9) and bench.dispatcher.held_bytes == 0


def test_a_dead_workers_tiles_go_to_another():
    bench = Bench(b"a", b"b")
    bench.add(4)
    bench.kill(b"a")
    bench.drain()
    assert bench.results() == seen(4) and bench.dispatcher.resent == 2


def test_a_late_workers_tiles_are_sent_again_and_counted_once():
    bench = Bench(b"a", b"b")
    bench.add(4)
    bench.drain(b"b")
    bench.wait(0.3)
    assert bench.dispatcher.able_workers(bench.now) == ("b",)
    bench.drain(b"b")
    assert bench.results() == seen(4)
    bench.drain(b"a")
    assert bench.results() == [] and len(bench.dispatcher.able_workers(bench.now)) == 2


def test_a_slow_machine_alone_makes_no_gap():
    bench = Bench(b"a")
    bench.add(5)
    for _ in range(5):
        bench.wait(3.0)
        bench.dispatcher.forget_silent(bench.now)
        bench.answer(b"a")
    assert bench.results() == seen(5)


def test_a_silent_worker_is_reported_as_lost():
    bench = Bench(b"a")
    bench.dispatcher.forget_silent(SILENCE_S + 1)
    assert bench.dispatcher.lost == ["a"]


def test_a_tile_that_never_reached_its_worker_is_sent_again():
    bench = Bench(b"a")
    bench.add()
    bench.held[b"a"].clear()
    bench.wait(1.0)
    bench.dispatcher.greet(b"a", Hello(VERSION, "a", tuple(bench.styles[b"a"])), bench.now)
    bench.send()
    bench.drain()
    assert bench.results() == seen(1)


def test_a_tile_that_keeps_killing_workers_becomes_a_gap_and_spares_the_next():
    bench = Bench(b"a")
    bench.add(2)
    for _ in range(STRIKES):
        bench.kill(b"a")
        bench.join(b"a")
    bench.drain()
    assert bench.results() == [(0, GapCause.INSPECTION_FAILED), (10, "twill")]


def test_over_the_byte_budget_cloth_becomes_a_gap():
    bench = Bench(b"a", budget_tiles=4)
    bench.add(10)
    assert bench.dispatcher.held_bytes == 4 * PIXELS.nbytes
    bench.drain()
    assert [outcome for _, outcome in bench.results()] == 2 * ["twill"] + 6 * [GapCause.OVERLOAD] + 2 * ["twill"]


def test_findings_do_not_pile_up_for_a_keeper_that_reads_none():
    bench = Bench(b"a")
    for _ in range(2 * MAX_RESULTS):
        bench.add()
        bench.drain()
    assert sum(outcome == "twill" for _, outcome in bench.results()) == MAX_RESULTS


def test_each_tile_is_inspected_with_the_style_of_its_own_roll():
    bench = Bench(b"a")
    bench.add(4)
    bench.dispatcher.mark(RollStart())
    bench.dispatcher.use(b"glass")
    bench.add()
    bench.dispatcher.use(b"")
    bench.add()
    bench.add(edges=None)
    bench.drain()
    assert bench.results() == [*seen(4), "|", (40, "glass"), (50, GapCause.NO_STYLE), None]


def test_findings_that_were_not_asked_for_or_lie_elsewhere_are_not_taken():
    bench = Bench(b"a")
    bench.add()
    serial = bench.held[b"a"][0][0].serial
    assert not bench.dispatcher.accept(b"stranger", Done(serial, Findings(), 0.0), 0.0)
    assert not bench.answer(b"a", line=10**9)
    bench.drain()
    assert bench.results() == seen(1)


def test_a_worker_of_another_version_gets_no_work():
    bench = Bench()
    assert VERSION in bench.dispatcher.greet(b"a", Hello("0.0.0", "a", ()), 0.0).reason
    bench.add()
    assert not any(isinstance(message, Job) for _, message in bench.dispatcher.offers(0.0))


@given(st.lists(st.tuples(st.sampled_from("aaaawwkrrr"), st.sampled_from([b"a", b"b", b"c"])), min_size=30))
def test_whatever_happens_each_band_gets_one_result_in_order_within_the_budget(steps):
    bench = Bench(b"a", b"b", b"c", budget_tiles=8)
    for step, peer in steps:
        if step == "a":
            bench.add()
        elif step == "w":
            bench.wait(0.2)
        elif step == "k":
            bench.kill(peer)
            bench.join(peer)
        elif bench.held[peer]:
            bench.answer(peer)
        assert bench.dispatcher.held_bytes <= 8 * PIXELS.nbytes
        assert all(len(jobs) <= CREDITS for jobs in bench.held.values())
    bench.drain()
    assert [line for line, _ in bench.results()] == list(range(0, 10 * bench.added, 10))
