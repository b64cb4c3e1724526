"""Planning the cuts of a stored roll, and issuing the pieces."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from weftscan.errors import Conflict, InputError
from weftscan.service.cutting.plan import Planner
from weftscan.service.cutting.settings import CutSettings
from weftscan.service.cutting.slicing import Slicer
from weftscan.service.grading.roll import CUT, Roll
from weftscan.service.grading.rules import Rules
from weftscan.service.reports.build import moment
from weftscan.service.reports.cut_plan import Acceptance, PlanReport, report_plan
from weftscan.service.storage import cut_plans
from weftscan.service.storage.defect_jobs import classify_roll
from weftscan.service.storage.store import NotFound, Store


class Proposal:
    """The best plan for the roll as it stands, or the one with the given cuts. `amend` may change the roll's rules."""

    def __init__(
        self,
        store: Store,
        roll_id: int,
        settings: CutSettings,
        cuts: Sequence[float] | None = None,
        splices: Sequence[float] = (),
        amend: Callable[[Rules], Rules] | None = None,
    ) -> None:
        row = store.row(roll_id)
        if row["state"] != "ended":
            raise InputError(f"roll {row['number']!r} has not ended, so it cannot be cut yet")
        if row["source"] == CUT:
            raise InputError(f"roll {row['number']!r} is a piece; plan the roll that it was cut from")
        classify_roll(store, roll_id)
        with store.transaction(write=False):
            changes, roll = store.row(roll_id)["changes"], store.roll(roll_id)
        self._store, self.roll = store, replace(roll, rules=amend(roll.rules)) if amend else roll
        planner = Planner(self.roll, settings)
        self._plan = planner.best() if cuts is None else planner.given(cuts, splices)
        self.report = report_plan(self.roll, self._plan, changes)

    def accept(self, name: str = "", seen_changes: int | None = None) -> PlanReport:
        """`seen_changes` is that of the plan which the person saw."""
        slicer = Slicer(self.roll)
        pieces = [
            cut_plans.NewPiece(place, piece.parts, slicer.piece(piece.parts), piece.grade, piece.plan_faults)
            for place, piece in enumerate(self._plan.pieces)
            if piece.grade and piece.quality != "waste"
        ]
        if not pieces:
            raise InputError("this plan has nothing but waste, so there is no piece to issue")
        changes = self.report.changes if seen_changes is None else seen_changes
        if changes != self.report.changes:
            raise Conflict(f"roll {self.roll.number} has changed since this plan was made; plan it again")
        cut_plans.accept(self._store, self.roll, changes, self.report.model_dump_json(), pieces, name)
        return accepted_plan(self._store, self.roll.id)


def accepted_plan(store: Store, roll_id: int) -> PlanReport:
    if (stored := cut_plans.plan_in_force(store, roll_id)) is None:
        raise NotFound(f"roll {store.row(roll_id)['number']!r} has no accepted cut plan")
    report = PlanReport.model_validate_json(stored.report)
    for place, (piece_id, number) in stored.pieces.items():
        report.pieces[place] = report.pieces[place].model_copy(update={"id": piece_id, "number": number})
    acceptance = {"id": stored.id, "standing": stored.standing, "time": moment(stored.accepted), "name": stored.name}
    return report.model_copy(update={"accepted": Acceptance.model_validate(acceptance)})


def accepted_roll_and_plan(store: Store, roll_id: int) -> tuple[Roll, PlanReport]:
    """The roll has the plan's rules."""
    with store.transaction(write=False):
        plan = accepted_plan(store, roll_id)
        assert plan.accepted
        return cut_plans.planned_roll(store, roll_id, plan.accepted.id), plan


def propose_again(store: Store, roll_id: int, amend: Callable[[Rules], Rules] | None = None) -> Proposal:
    """The accepted plan's cuts, graded as the roll stands now. The cloth may have been cut already."""
    plan = accepted_plan(store, roll_id)
    own = store.roll(roll_id, entries=False).rules
    if (amend(own) if amend else own).units != plan.units:
        raise InputError(f"the accepted plan is in {plan.units} units; give --rules that are too")
    splices = [splice.start for piece in plan.pieces for splice in piece.splices]
    return Proposal(store, roll_id, plan.settings, plan.cuts, splices, amend)


def usual_settings(store: Store, roll_id: int) -> CutSettings | None:
    report = cut_plans.last_report(store, roll_id)
    return PlanReport.model_validate_json(report).settings if report else None
