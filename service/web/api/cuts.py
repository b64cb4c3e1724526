"""Cut plans, labels and the rewinding table."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from weftscan.service.cutting.settings import CutSettings
from weftscan.service.ipc.control import NextStop
from weftscan.service.reports.cut_plan import PlanReport
from weftscan.service.reports.issuing import Proposal, accepted_plan, accepted_roll_and_plan, usual_settings
from weftscan.service.reports.rewinding import End, TableFormat, rewinding_table, send_to_plc, table_document
from weftscan.service.storage import cut_plans, stops
from weftscan.service.web.api.shapes import Body, Text, binary, download
from weftscan.service.web.context import Asker, Rolls
lazy from weftscan.service.reports.label import labels

MEND = "Defects of at least so many points are stops too. 5 lists none."

Position = Annotated[float, Field(gt=0, le=1e7)]

router = APIRouter(prefix="/api", tags=["cutting"])


class Cutting(BaseModel):
    plan: PlanReport | None = Field(description="The accepted one.")
    usual: CutSettings | None = Field(description="Of the last plan for this roll, or else its order, or else any.")


class PlanRequest(Body):
    settings: CutSettings
    cuts: list[Position] | None = Field(default=None, description="In m or yd. Without them, the best are found.")
    splices: list[Position] = Field(default=[], description="Those of `cuts` at which a splice starts.")


class AcceptRequest(PlanRequest):
    changes: int | None = Field(default=None, description="That of the plan as it was seen. 409 if there is another.")
    name: Text = Field(default="", description="Who accepts it, if there are no logins.")


class Rewind(Body):
    roll_id: int
    begin_at: End = "start"
    mend_from: int = Field(default=1, ge=1, le=5, description=MEND)


class Rewinding(BaseModel):
    next_stop: NextStop | None


class StopDone(Body):
    number: int = Field(ge=1, le=10**9)


@router.get("/rolls/{roll_id}/cut-plan")
def read_cut_plan(roll_id: int, store: Rolls) -> Cutting:
    with store.transaction(write=False):
        plan = accepted_plan(store, roll_id) if store.header(roll_id).cut_plan else None
        return Cutting(plan=plan, usual=usual_settings(store, roll_id))


@router.post("/rolls/{roll_id}/cut-plan/trial")
def try_cut_plan(roll_id: int, asked: PlanRequest, store: Rolls) -> PlanReport:
    """Finds the best plan, or grades the given cuts. Nothing is stored."""
    return Proposal(store, roll_id, asked.settings, asked.cuts, asked.splices).report


@router.put("/rolls/{roll_id}/cut-plan")
def accept_cut_plan(roll_id: int, asked: AcceptRequest, store: Rolls, person: Asker) -> PlanReport:
    """Issues the pieces as rolls of their own, and withdraws those of an earlier plan."""
    proposal = Proposal(store, roll_id, asked.settings, asked.cuts, asked.splices)
    return proposal.accept(person.name or asked.name, asked.changes)


@router.delete("/rolls/{roll_id}/cut-plan", status_code=204)
def withdraw_cut_plan(roll_id: int, store: Rolls) -> None:
    cut_plans.withdraw(store, roll_id)


@router.get("/rolls/{roll_id}/cut-plan/table", **binary("application/pdf", "text/csv", "application/json"))
def read_rewinding_table(
    roll_id: int,
    store: Rolls,
    form: Annotated[TableFormat, Query(alias="format")] = "pdf",
    begin_at: End = "start",
    mend_from: Annotated[int, Query(ge=1, le=5, description=MEND)] = 1,
) -> Response:
    """Of the accepted plan. 409 if that is stale."""
    roll, plan = accepted_roll_and_plan(store, roll_id)
    return download(*table_document(rewinding_table(roll, plan, begin_at, mend_from), form), form)


@router.get("/rolls/{roll_id}/cut-plan/labels", **binary("application/pdf"))
def read_piece_labels(roll_id: int, store: Rolls) -> Response:
    """A page for each piece of the accepted plan. 409 if that is stale."""
    plan = accepted_plan(store, roll_id)
    return download(*labels(store, [piece.id for piece in plan.pieces if piece.id], plan.roll), "pdf")


@router.get("/rolls/{roll_id}/label", **binary("application/pdf"))
def read_label(roll_id: int, store: Rolls) -> Response:
    """Of any roll that has ended. 409 for a piece whose plan is stale or withdrawn."""
    return download(*labels(store, [roll_id], store.header(roll_id).number), "pdf")


@router.get("/rewinding")
def read_rewinding(store: Rolls) -> Rewinding:
    """The next stop, as the PLC sees it."""
    return Rewinding(next_stop=stops.next_stop(store))


@router.put("/rewinding")
def start_rewinding(asked: Rewind, store: Rolls) -> Rewinding:
    """Gives the PLC the table of a roll's accepted plan, in place of any other."""
    roll, plan = accepted_roll_and_plan(store, asked.roll_id)
    send_to_plc(store, plan, rewinding_table(roll, plan, asked.begin_at, asked.mend_from))
    return read_rewinding(store)


@router.delete("/rewinding", status_code=204)
def end_rewinding(store: Rolls) -> None:
    stops.clear_stops(store)


@router.post("/rewinding/done")
def finish_stop(done: StopDone, store: Rolls) -> Rewinding:
    """409 unless it is the next stop, or an earlier one."""
    stops.finish_stop(store, done.number)
    return read_rewinding(store)
