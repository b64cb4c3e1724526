"""What was measured along a roll."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from weftscan.service.reports.file_names import file_name
from weftscan.service.reports.metres import metres_csv, stored_report
from weftscan.service.reports.plots import Plot, make_plots
from weftscan.service.reports.schema import MetreReport
from weftscan.service.web.api.shapes import Metres, download
from weftscan.service.web.context import Rolls

router = APIRouter(prefix="/api", tags=["rolls"])


class Plots(BaseModel):
    spans_m: list[tuple[float, float]] = Field(description="Where each metre starts and ends.")
    plots: list[Plot]
    notes: list[str] = Field(description="What is beyond the limits, and what could not be judged.")


@router.get("/rolls/{roll_id}/metres", response_model=list[MetreReport], responses={200: {"content": {"text/csv": {}}}})
def read_metres(
    roll_id: int,
    store: Rolls,
    from_m: Metres = None,
    form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
) -> list[MetreReport] | Response:
    """Width, shade, barré, skew, bow and density. A running roll has them up to its last whole metre."""
    roll, metres, _ = stored_report(store, roll_id, from_m or 0)
    if form == "json":
        return metres
    return download(f"{file_name(roll.number)}_run{roll.run}_metres.csv", metres_csv(roll, metres), form)


@router.get("/rolls/{roll_id}/plots")
def read_plots(roll_id: int, store: Rolls, from_m: Metres = None) -> Plots:
    """The same, ready to draw, in the units of the roll's rules."""
    roll, metres, notes = stored_report(store, roll_id, from_m or 0)
    spans = [(metre.start_m, metre.start_m + metre.length_m) for metre in metres]
    return Plots(spans_m=spans, plots=make_plots(metres, roll.rules.units), notes=notes)
