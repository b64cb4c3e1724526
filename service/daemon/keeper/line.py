"""The inspection line as the keeper knows it: results in, stored defects, alarms and a state out. No sockets."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import LossCause, Scale
from weftscan.errors import InputError
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.keeper.event_log import EventLog
from weftscan.service.daemon.keeper.last_roll import LastRolls
from weftscan.service.daemon.keeper.open_roll import OpenRoll, Plan
from weftscan.service.daemon.keeper.record_end import RecordEnd
from weftscan.service.daemon.keeper.rewinder import Rewinder
from weftscan.service.daemon.keeper.roll_queue import RollQueue
from weftscan.service.daemon.keeper.saved import Saved
from weftscan.service.daemon.keeper.seam_border import progress_before, result_between, seam_border, without_seam
from weftscan.service.daemon.keeper.speed import SpeedMeter
from weftscan.service.grading.roll import LINE
from weftscan.service.grading.rules import load_rules
from weftscan.service.ipc.control import Alarm, KeeperLink, LiveState, Order, Status
from weftscan.service.ipc.messages import FromKeeper, Health, Opened, Result
from weftscan.service.model import Band, Box, Gap, GapCause, Progress
from weftscan.service.outputs.alarms import Alarms
from weftscan.service.outputs.metrics import Metrics
from weftscan.service.outputs.registry import Outputs
from weftscan.service.storage.store import Header, Store
from weftscan.service.storage.styles import Styles

ALARMS_FILE = "alarms.json"
BEHIND_S = 0.75  # a tile that has waited this long means that alarms are no longer in time
COMMIT_S = 0.02  # clean bands that come quicker than this share a commit
RECALLED_ROLLS = 200  # far more than are stored between two savings of the queue
GAP_SHOWN_S = 0.5  # so that gaps which come and go read as one state

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Unacknowledged:
    alarms: tuple[Alarm, ...] = ()


def _log_new(warnings: tuple[str, ...], before: tuple[str, ...]) -> None:
    for warning in set(warnings) - set(before):
        log.warning("%s", warning)


class Line:
    def __init__(
        self, config: Settings, store: Store, link: KeeperLink, once: bool, tell: Callable[[FromKeeper], None]
    ) -> None:
        data = config.data
        self.once = once
        self.events = EventLog()
        self.speed = SpeedMeter()
        self.metrics = Metrics(data)
        self.queue = RollQueue(store, tell, lambda: self.speed.travelled_m, remembers=not once)
        source = config.replay.source if once and config.replay else LINE
        rules = load_rules(config.rolls.rules, data)
        self.roll = OpenRoll(store, rules, source, config.machine, self.events, self.metrics.defects.add)
        if once:
            self._resumed: Plan | None = Plan(Styles(data).load(config.style), Order(style=config.style))
            self.queue.latest = self._resumed
        else:
            last, recent = None, []
            with self.roll.writes.reading():
                last, recent = _last_roll(store), store.search(limit=RECALLED_ROLLS, pieces=False)[::-1]
            self.roll.writes.newest_id = recent[-1].id if recent else 0
            self._resumed = self.queue.recall(config.style, last, recent)
        self._record_end = RecordEnd(data, self.roll)
        self._last_rolls = LastRolls(store, self.roll)
        self.rewinder = Rewinder(store)
        self._configured_style = config.style
        self._split_m = config.rolls.split_m
        self._saved_alarms = Saved(None if once else data / ALARMS_FILE, Unacknowledged())
        self.alarms = Alarms(config.alarms, latched=self._saved_alarms.value.alarms)
        self._outputs = Outputs(dict(config), self.alarms, link, data)
        self.opened = Opened(Scale(0.0, 0.0), 0, None)
        self.reading = False
        self.outage = ""
        self.teaching, self.teaching_share = "", 0.0
        self._health = Health()
        self._background_warnings: tuple[str, ...] = ()
        self._band: Band | None = None
        self._gap_cause, self._gap_at = "", 0.0
        self._arrivals: list[float] = []
        self._committed_arrival = 0.0
        self._encoder_noted = False
        self._border: int | None = None  # of the last roll that a detected seam started
        self._after_seam: list[Result] = []  # held until acquisition has gone back to the seam
        self._counted_line: int | None = None  # by the odometer
        self._status = Status.STARTING

    @property
    def settled(self) -> bool:
        """Whether acquisition has caught up with every change of roll."""
        return not self.queue.pending

    def open(self, opened: Opened) -> None:
        """A new acquisition process knows nothing: tell it the plan in force, then those that were pending."""
        self.opened = opened
        self.queue.scale = opened.scale
        assert self._resumed is not None
        plans = [self._fitting(plan) for plan in (self._resumed, *self.queue.pending)]
        plans = [self._record_end.applied(plan, opened.standstill) for plan in plans]
        self._resumed = None
        self.queue.pending.clear()
        for plan in plans:
            self.queue.pending.append(plan)
            self.queue.send(plan)
        self.queue.latest = plans[-1]

    def go(self) -> None:
        self.reading, self.queue.blind = True, False

    def start_next_roll(self, recording: str, again_from: int | None = None) -> None:
        """After a detected seam, the results `again_from` a line come once more, by the new roll's style."""
        self._leave_roll("")
        plan = self.queue.pending.popleft()
        if plan.roll_id is None:
            self.alarms.new_roll()
        self._encoder_noted = False
        self._gap_cause = ""
        self.roll.begin(plan, self.opened.scale, recording)
        held, self._after_seam = self._after_seam, []
        for result in held:
            band = result.band
            if again_from is not None and band.first_line < (end_line := min(band.end_line, again_from)):
                self._take(result_between(result, band.first_line, end_line))

    def note_standstill(self, standstill: str) -> None:
        if self.settled:
            self._record_end.note(standstill)

    def follow_roll(self) -> None:
        """Commands go by the open roll's id, and by its number and lot as they are now."""
        self.roll.follow_rename()
        if self.roll.begun and self.settled:
            self.queue.latest = self.roll.plan

    def remember(self, at_once: bool = False) -> None:
        """Save what must outlast a restart. An alarm that has come or gone is always saved at once."""
        self.queue.remember(self.roll, self._resumed, self.teaching, at_once)
        self._record_end.save(at_once)
        alarms, saved = self.alarms.latched, self._saved_alarms.value.alarms
        changed = [alarm.serial for alarm in alarms] != [alarm.serial for alarm in saved]
        self._saved_alarms.save(Unacknowledged(alarms), changed)

    def interrupt(self, stopped: bool = False) -> None:
        """Acquisition has died or was `stopped`, and nobody knows how much cloth passes without it."""
        if self._resumed is None:
            plans = [self.roll.plan] * self.roll.begun + list(self.queue.pending)
            self._resumed, *pending = (replace(plan, late=plan.order is not None) for plan in plans)
            self.queue.pending = deque(pending)
        self.queue.blind = True
        if self.once:
            self._keep(self._unknown(LossCause.CUT_SHORT if stopped else GapCause.RESTART), None)
        else:
            self._leave_roll(GapCause.RESTART)
        self._band = self._counted_line = self._border = None
        self._after_seam = []
        self.take_health(Health())

    def close(self) -> None:
        self._leave_roll("" if self.once else GapCause.SHUTDOWN)
        self.remember(at_once=True)
        self._outputs.close()
        self.roll.finish()

    def take_background_warnings(self, warnings: tuple[str, ...]) -> None:
        _log_new(warnings, self._background_warnings)
        self._background_warnings = warnings

    def take_health(self, health: Health) -> None:
        _log_new(health.warnings, self._health.warnings)
        self._health = health
        self.metrics.count_health(health)

    def add(self, result: Result) -> None:
        band = result.band
        lines = band.lines if self._counted_line is None else min(band.lines, band.end_line - self._counted_line)
        if lines > 0:
            self._counted_line = band.end_line
            self.speed.advance(self._metres(lines), band.arrived, result.seconds.get("worker", 0.0), time.monotonic())
        self._take(result)

    def tick(self, now: float) -> LiveState:
        self._check_encoder()
        self._commit()
        for defect, name in self.roll.named():
            self.alarms.named(defect, name, self.opened.scale)
        self.follow_roll()
        if self.settled and self.roll.begun and self.roll.plan.order is None:
            if self.roll.length_m >= self._split_m:
                self.queue.split()
            elif not self.roll.length_m:
                self.queue.renew_style()
        state = self.state(now)
        self.alarms.update(state)
        if state.status != self._status and Status.NOT_INSPECTING in (state.status, self._status):
            log.warning("%s", f"Not inspecting: {state.reason}" if state.reason else "Inspecting again")
        self._status = state.status
        state = replace(state, alarms=self.alarms.active)
        self._outputs.publish(state)
        self.remember()
        return state

    def state(self, now: float) -> LiveState:
        plan, scale, health = self.roll.plan, self.opened.scale, self._health
        reason = self._why_not_inspecting() if self.reading else ""
        if not self.reading:
            status = Status.STARTING
        elif reason:
            status = Status.NOT_INSPECTING
        elif self._band is None or self.speed.standing(now):
            status = Status.STANDING
        else:
            status = Status.INSPECTING if self._band.edges else Status.NO_CLOTH
        return LiveState(
            status=status,
            reason=reason,
            ready=self.reading and not self.outage and bool(health.workers) and not self.roll.failing,
            roll_id=plan.roll_id,
            order=plan.order,
            queued=self.queue.waiting.first,
            queue=self.queue.waiting.orders,
            style=plan.style.name if plan.style else "",
            length_m=self.roll.length_m,
            travelled_m=self.speed.travelled_m,
            speed_m_per_min=self.speed.m_per_min(now),
            mm_per_px=scale.mm_per_px,
            mm_per_line=scale.mm_per_line,
            width_px=self.opened.width_px,
            edges_px=self._band.edges if self._band else None,
            defects=self.roll.defects,
            metre=self.roll.metre,
            workers=len(health.workers),
            teaching=self.teaching,
            teaching_share=self.teaching_share,
            encoder_supervised=self._outputs.feedback.supervises_encoder,
            warnings=(
                *health.warnings,
                *self._background_warnings,
                *self._outputs.feedback.warnings,
                *self.rewinder.warnings(),
            ),
            alarms=self.alarms.active,
            last_roll=self._last_rolls.newest([plan if self.roll.begun else self._resumed, *self.queue.pending]),
            next_stop=None if self.once else self.rewinder.next_stop(now),
        )

    def _why_not_inspecting(self) -> str:
        health = self._health
        reasons = (
            (self.outage, self.outage),
            (self.roll.failing, self.roll.writes.fault),
            (self.roll.plan.style is None, GapCause.NO_STYLE),
            (health.fault, health.fault),
            (self._outputs.feedback.encoder_fault, GapCause.ENCODER),
            (self._gap_cause, self._gap_cause),
            (not health.workers, "no worker answers"),
            (health.oldest_s > BEHIND_S, GapCause.OVERLOAD),
        )
        return next((reason for holds, reason in reasons if holds), "")

    def _take(self, result: Result) -> None:
        if self._after_seam:
            self._after_seam.append(result)
            return
        band, stages = result.band, self.metrics.stage_seconds
        started = time.monotonic()
        findings = result.findings
        if self._border is not None:
            findings = without_seam(findings, self._border, self.opened.scale)
        progress = self.roll.join(band, findings)
        joined = time.monotonic()
        if (border := self._start_at_seam(progress)) is not None:
            self._border, self._after_seam = border, [result_between(result, border, band.end_line)]
            progress, result = progress_before(progress, border), result_between(result, band.first_line, border)
        self._keep(progress, result.overview)
        self._band = band = progress.band
        if band.arrived:
            self._arrivals.append(band.arrived)
        if progress.defects or band.arrived - self._committed_arrival > COMMIT_S:
            self._commit()
        stored = time.monotonic()
        self.metrics.count_band(band, self._metres(band.lines))
        for stage, seconds in (*result.seconds.items(), *result.findings.seconds.items()):
            stages.add(stage, seconds)
        stages.add("join", joined - started)
        stages.add("store", stored - joined)
        if result.overview is not None:
            self.events.show(result.overview)
        if band.gaps:
            begins = not self._gap_cause
            self._gap_cause, self._gap_at = band.gaps[0].cause, stored
            if begins:
                self.tick(stored)  # the outputs learn of it at once
        elif stored - self._gap_at > GAP_SHOWN_S:
            self._gap_cause = ""

    def _keep(self, progress: Progress, overview: NDArray[np.uint8] | None) -> None:
        """The alarms come first: a stop request does not wait for the disk."""
        band, serial = progress.band, self.alarms.serial
        travelled_m = self.speed.travelled_m - self._metres((self._counted_line or 0) - band.end_line)
        self.alarms.see(progress, self.opened.scale, travelled_m, self.roll.placing(band))
        if self.alarms.serial != serial:
            self._outputs.alarm_raised()
            self.remember()
        metre = self.roll.metre
        self.roll.stage(progress, overview)
        if self.roll.metre and self.roll.metre is not metre:
            self.alarms.measured(self.roll.metre)

    def _metres(self, lines: int) -> float:
        return lines * self.opened.scale.mm_per_line / 1000

    def _commit(self) -> None:
        self.roll.commit()
        if self._arrivals:
            self._committed_arrival, now = self._arrivals[-1], time.monotonic()
            for arrived in self._arrivals:
                self.speed.note_latency(now - arrived)
                self.metrics.latency.observe(now - arrived)
            self._arrivals.clear()

    def _check_encoder(self) -> None:
        """Each roll that runs while the encoder is not to be trusted gets a gap of unknown length."""
        if not (self._outputs.feedback.encoder_fault and self.roll.begun):
            self._encoder_noted = False
        elif not self._encoder_noted:
            self._encoder_noted = True
            self._keep(self._unknown(GapCause.ENCODER), None)

    def _unknown(self, cause: str) -> Progress:
        line, width = self._band.end_line if self._band else 0, self.opened.width_px
        return Progress(Band(line, 0, width, None, (Gap(Box(0, line, width, 0), cause, length_known=False),)))

    def _start_at_seam(self, progress: Progress) -> int | None:
        """The line at which the open roll ends, if this band completes a seam that a roll waits for."""
        if (border := seam_border(progress)) is None:
            return None
        if not self.settled:  # this is the last cloth of a roll that has been ended already
            border = None
        try:
            if not self.queue.seam(line=border):
                return None
        except InputError as error:
            self.alarms.raise_alarm(("Queued roll not started", "lamp"), str(error))
            return None
        self.remember(at_once=True)
        return border

    def _leave_roll(self, interruption: str) -> None:
        if progress := self.roll.flush():
            if self._after_seam:
                progress = progress_before(progress, self._after_seam[0].band.first_line)
            self._keep(progress, None)
        self._commit()
        self.roll.close(interruption)

    def _fitting(self, plan: Plan) -> Plan:
        """A configured style of another scale stops the start. With any other, the cloth goes uninspected."""
        try:
            return replace(plan, style=plan.style and plan.style.at_scale(self.opened.scale))
        except InputError as error:
            if plan.style and plan.style.name == self._configured_style and not self.reading:
                raise
            log.error("%s", error)
            return replace(plan, style=None)


def _last_roll(store: Store) -> Header | None:
    """The line's roll that was left open, or else the newest that has ended."""
    if (roll_id := store.unfinished(LINE)) is not None:
        return store.header(roll_id)
    return next((header for header in store.search(limit=1, pieces=False) if header.state == "ended"), None)
