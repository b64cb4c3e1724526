"""The JSON that several routes share."""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from service.rolls.grading import Verdict
from service.rolls.roll import Review

Text = Annotated[str, StringConstraints(max_length=200, strip_whitespace=True)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=80, strip_whitespace=True)]
Search = Annotated[str, Query(max_length=200)]
Metres = Annotated[float | None, Query(ge=0, le=1e7, description="From the roll's start.")]
Moment = Annotated[float | None, Query(ge=0, le=1e11, description="Unix time, compared with a roll's start.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Problem(BaseModel):
    detail: str


class Grade(BaseModel):
    points: int = Field(description="In the major-minor scheme, major defects.")
    points_per_100: float = Field(description="Per 100 m² or 100 yd², following `units`.")
    verdict: Verdict
    reasons: list[str] = Field(description="Why it is not a pass.")
    rules: str
    scheme: str
    units: str
    minors: int | None = None
    minors_per_100: float | None = None


class Gap(BaseModel):
    start_m: float
    end_m: float
    from_mm: float
    to_mm: float
    length_known: bool
    cause: str


class Defect(BaseModel):
    number: int = Field(description="Unique in its roll; negative for one that a person added.")
    position_m: float
    across_mm: float
    length_mm: float
    width_mm: float
    box_px: list[int]
    peak_px: list[int]
    score: float
    detectors: list[str]
    name: str = Field(alias="class", description="The class in force.")
    counts: bool = Field(description="Whether it is graded.")
    growing: bool
    confidence: float | None = Field(default=None, description="The classifier's.")
    review: Review | None = None
    reviewer: str = ""
    machine_class: str | None = Field(default=None, description="The machine's verdict, once a person gave one.")


def binary(*media_types: str) -> dict[str, Any]:
    """A route's options for answering with a file."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in media_types}}}}
