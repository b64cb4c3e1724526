"""Which worker gets which tile, and when a tile is sent again or given up. No sockets and no clock."""

import hashlib
import secrets
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from weftscan import VERSION
from weftscan.service.ipc.messages import Done, Hello, Job, Load, Marker, Refused, Result, ToWorker
from weftscan.service.model import Findings, GapCause, Tile

CREDITS = 2  # one tile in hand and one on its way, so a worker never waits
STRIKES = 3  # a tile that was in hand at this many deaths is taken to be their cause
SILENCE_S = 10.0  # an idle worker speaks every second
LOADING_S = 300.0  # the first style ever loaded may have to compile the kernels
MAX_WORKERS = 256
MAX_RESULTS, MAX_PICTURE_BYTES = 256, 64 << 20  # not yet collected; beyond either, no more findings are asked for


@dataclass(slots=True, eq=False)
class _Slot:
    """A tile's place in cloth order."""

    tile: Tile | None
    style: str
    since: float
    seconds: dict[str, float]
    sent: bool = False
    strikes: int = 0
    result: Result | None = None


@dataclass(slots=True)
class _Worker:
    name: str
    heard: float
    styles: frozenset[str]
    shares_memory: bool
    loading: frozenset[str] | None = None
    jobs: list[int] = field(default_factory=list)
    due: float = 0.0

    def late(self, now: float) -> bool:
        return bool(self.jobs) and now > self.due


class Dispatcher:
    """Holds each tile until its findings are back, and gives every band one result, in cloth order."""

    def __init__(self, budget_bytes: float, deadline_s: float) -> None:
        self._budget_bytes = budget_bytes
        self._deadline_s = deadline_s
        self._serial = secrets.randbits(60)  # an answer meant for an earlier process must match nothing
        self._order: deque[_Slot | Marker] = deque()
        self._open: dict[int, _Slot] = {}
        self._workers: dict[bytes, _Worker] = {}
        self._styles: dict[str, bytes] = {}
        self._style = self._prepared = ""
        self._picture_bytes = 0
        self.held_bytes = 0
        self.resent = 0
        self.lost: list[str] = []

    @property
    def tiles(self) -> int:
        return len(self._open)

    @property
    def results(self) -> int:
        """How many are finished but not yet collected."""
        return len(self._order) - len(self._open)

    @property
    def hungry(self) -> bool:
        """Whether another tile would keep a worker busy."""
        return self.tiles < CREDITS * max(len(self._workers), 1) and not self._congested

    @property
    def _congested(self) -> bool:
        return self.results >= MAX_RESULTS or self._picture_bytes > MAX_PICTURE_BYTES

    def oldest_s(self, now: float) -> float:
        return next((now - slot.since for slot in self._open.values()), 0.0)

    def able_workers(self, now: float) -> tuple[str, ...]:
        return tuple(
            worker.name
            for worker in self._workers.values()
            if not worker.late(now) and (not self._style or self._style in worker.styles)
        )

    def shares_memory(self, peer: bytes) -> bool:
        return peer in self._workers and self._workers[peer].shares_memory

    def use(self, style: bytes) -> None:
        """Inspect the tiles added from now on with this style."""
        self._style = self._remember(style)

    def prepare(self, style: bytes) -> None:
        self._prepared = self._remember(style)

    def mark(self, marker: Marker) -> None:
        self._order.append(marker)

    def add(self, tile: Tile, seconds: float, now: float) -> None:
        """Take a tile that took `seconds` to make. Over the byte budget, the oldest waiting tile becomes a gap."""
        self._serial += 1
        slot = self._open[self._serial] = _Slot(tile, self._style, now, {"acquire": seconds})
        self._order.append(slot)
        self.held_bytes += tile.pixels.nbytes
        if tile.band.edges is None:
            self._settle(self._serial, Findings())
        elif not self._style:
            self._give_up(self._serial, GapCause.NO_STYLE)
        while self.held_bytes > self._budget_bytes and (waiting := self._waiting(now)):
            self._give_up(waiting[0], GapCause.OVERLOAD)

    def abandon(self, cause: GapCause) -> None:
        for serial in list(self._open):
            self._give_up(serial, cause)

    def greet(self, peer: bytes, hello: Hello, now: float) -> Refused | None:
        if hello.version != VERSION:
            return Refused(f"the service is version {VERSION} and this worker is not")
        worker = self._workers.get(peer)
        if worker is None:
            if len(self._workers) >= MAX_WORKERS:
                return Refused(f"the service already has {MAX_WORKERS} workers")
            self._workers[peer] = _Worker(hello.name[:200], now, frozenset(hello.styles), hello.shares_memory)
            return None
        worker.heard = now
        if worker.loading == frozenset(hello.styles):
            worker.styles, worker.loading = worker.loading, None
        if worker.late(now):
            worker.jobs.clear()  # it is idle, so these never reached it
        return None

    def accept(self, peer: bytes, done: Done, now: float) -> bool:
        """False if this worker was not asked for these findings, or they cannot be the tile's."""
        worker = self._workers.get(peer)
        if worker is None or done.serial not in worker.jobs:
            return False
        worker.jobs.remove(done.serial)
        worker.heard, worker.due = now, now + self._deadline_s
        slot = self._open.get(done.serial)
        if slot is None or slot.tile is None:
            return True  # another worker was quicker
        if not _plausible(done.findings, slot.tile):
            self._strike(done.serial)
            return False
        slot.seconds["worker"] = done.seconds
        self._settle(done.serial, done.findings)
        return True

    def died(self, name: str) -> None:
        for peer in [peer for peer, worker in self._workers.items() if worker.name == name]:
            self.forget(peer)

    def forget(self, peer: bytes, guilty: bool = True) -> None:
        """`guilty`: the tile it had in hand may be what ended it."""
        worker = self._workers.pop(peer, None)
        if guilty and worker and worker.jobs:
            self._strike(worker.jobs[0])

    def forget_silent(self, now: float) -> None:
        for peer, worker in list(self._workers.items()):
            if now - worker.heard > (SILENCE_S if worker.loading is None else LOADING_S):
                self.lost.append(worker.name)
                self.forget(peer)

    def offers(self, now: float) -> list[tuple[bytes, ToWorker]]:
        """What to send now. It counts as sent: `forget` a peer that cannot be reached."""
        offers: list[tuple[bytes, ToWorker]] = list(self._loads())
        for serial in self._waiting(now):
            slot = self._open[serial]
            if self._congested and slot is not self._order[0]:
                break
            free = [
                (len(worker.jobs), peer)
                for peer, worker in self._workers.items()
                if len(worker.jobs) < CREDITS
                and worker.loading is None
                and slot.style in worker.styles
                and not worker.late(now)
            ]
            if not free:
                break
            peer = min(free)[1]
            worker = self._workers[peer]
            if not worker.jobs:
                worker.due = now + self._deadline_s
            worker.jobs.append(serial)
            self.resent += slot.sent
            slot.sent = True
            assert slot.tile is not None
            offers.append((peer, Job(serial, slot.style, slot.tile)))
        return offers

    def next_result(self) -> Result | Marker | None:
        """The next in cloth order, if it is ready. It stays the next until `collect` is called."""
        head = self._order[0] if self._order else None
        return head.result if isinstance(head, _Slot) else head

    def collect(self) -> None:
        if isinstance(head := self._order.popleft(), _Slot) and head.result:
            self._picture_bytes -= _picture_bytes(head.result.findings)

    def _remember(self, style: bytes) -> str:
        if not style:
            return ""
        digest = hashlib.blake2b(style, digest_size=8).hexdigest()
        self._styles[digest] = style
        return digest

    def _loads(self) -> Iterator[tuple[bytes, Load]]:
        if len(self._styles) > 1:
            needed = {self._style, self._prepared, *(slot.style for slot in self._open.values())}
            self._styles = {digest: style for digest, style in self._styles.items() if digest in needed}
        for peer, worker in self._workers.items():
            if worker.loading is None and not worker.styles.issuperset(self._styles):
                worker.loading = frozenset(self._styles)
                worker.styles &= worker.loading
                yield peer, Load({key: b"" if key in worker.styles else style for key, style in self._styles.items()})

    def _waiting(self, now: float) -> list[int]:
        """The tiles that no punctual worker holds, oldest first."""
        in_hand = {serial for worker in self._workers.values() if not worker.late(now) for serial in worker.jobs}
        return [serial for serial in self._open if serial not in in_hand]

    def _strike(self, serial: int) -> None:
        if slot := self._open.get(serial):
            slot.strikes += 1
            if slot.strikes >= STRIKES:
                self._give_up(serial, GapCause.INSPECTION_FAILED)

    def _give_up(self, serial: int, cause: GapCause) -> None:
        tile = self._open[serial].tile
        assert tile is not None
        self._settle(serial, Findings.unseen(tile.band, cause))

    def _settle(self, serial: int, findings: Findings) -> None:
        slot = self._open.pop(serial)
        assert slot.tile is not None
        self.held_bytes -= slot.tile.pixels.nbytes
        slot.result = Result(slot.tile.band, findings, slot.tile.overview, slot.seconds)
        slot.tile = None
        self._picture_bytes += _picture_bytes(findings)


def _picture_bytes(findings: Findings) -> int:
    return sum(
        fragment.picture.pixels.nbytes for fragment in findings.fragments + findings.openings if fragment.picture
    )


def _plausible(findings: Findings, tile: Tile) -> bool:
    """Whether everything found lies within a tile's length of the band, so that it is safe to join and store."""
    band = tile.band
    reach = len(tile.pixels)
    boxes = [fragment.box for fragment in findings.fragments + findings.openings] + [gap.box for gap in findings.gaps]
    return all(
        -reach <= box.x <= box.end_x <= band.width_px + reach
        and band.first_line - reach <= box.line <= box.end_line <= band.end_line + reach
        for box in boxes
    ) and all(
        fragment.picture is None or fragment.picture.pixels.ndim == 2
        for fragment in findings.fragments + findings.openings
    )
