"""The JSON that several routes share."""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, StringConstraints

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


def binary(*media_types: str) -> dict[str, Any]:
    """A route's options for answering with a file."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in media_types}}}}
