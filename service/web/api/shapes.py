"""The JSON that several routes share."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, StringConstraints

from weftscan.service.storage.settings import Format

MEDIA_TYPES = {"html": "text/html", "pdf": "application/pdf", "csv": "text/csv", "json": "application/json"}
DOCUMENT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
CSV_BODY = {"requestBody": {"required": True, "content": {"text/csv": {"schema": {"type": "string"}}}}}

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


async def _content(request: Request) -> bytes:
    return await request.body()


Upload = Annotated[bytes, Depends(_content)]  # the body as it came, whatever type a program gives it


def download(name: str, content: bytes, form: Format) -> Response:
    headers = {
        "content-disposition": f"{'inline' if form == 'html' else 'attachment'}; filename*=UTF-8''{quote(name)}",
        "content-security-policy": DOCUMENT_POLICY,
    }
    return Response(content, media_type=MEDIA_TYPES[form], headers=headers)


def binary(*media_types: str) -> dict[str, Any]:
    """A route's options for answering with a file."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in media_types}}}}
