"""Decisions that go on the certificate with a name and a time."""

from fastapi import APIRouter
from pydantic import Field

from weftscan.service.grading.grade import grade_roll
from weftscan.service.grading.roll import Closed
from weftscan.service.reports.build import report_gap, report_overrides
from weftscan.service.reports.schema import GapReport, OverrideReport
from weftscan.service.storage.sign_offs import close_gaps, sign_overrides
from weftscan.service.web.api.shapes import Body, Text
from weftscan.service.web.context import Asker, Rolls

router = APIRouter(prefix="/api", tags=["rolls"])


class Signature(Body):
    name: Text = Field(default="", description="Needed where there are no logins. Otherwise the login's is taken.")


class GapDecision(Signature):
    gaps: list[int] = Field(min_length=1, description="Their places in the roll's list, from 1.")
    closed: Closed | None = Field(description="Null opens them again.")
    note: Text = ""
    seen_ends_m: list[float] | None = Field(default=None, description="The `end_m` of each. 409 if one has changed.")


@router.get("/rolls/{roll_id}/gaps")
def list_gaps(roll_id: int, store: Rolls) -> list[GapReport]:
    roll = store.roll(roll_id, entries=False)
    return [report_gap(gap, roll) for gap in roll.gaps]


@router.patch("/rolls/{roll_id}/gaps")
def decide_gaps(roll_id: int, decision: GapDecision, store: Rolls, person: Asker) -> list[GapReport]:
    """Closes all of them, or none. The grade follows, and the certificate as a new revision."""
    name = person.name or decision.name
    close_gaps(store, roll_id, decision.gaps, decision.closed, name, decision.note, decision.seen_ends_m)
    return list_gaps(roll_id, store)


@router.post("/rolls/{roll_id}/sign")
def sign_reviews(roll_id: int, signature: Signature, store: Rolls, person: Asker) -> list[OverrideReport]:
    """Puts a name to the reviews that have none, and without which the roll would be of a lower quality."""
    sign_overrides(store, roll_id, person.name or signature.name)
    roll = store.roll(roll_id)
    return report_overrides(roll, grade_roll(roll))
