"""The web application: the API, the console's files, and how failures are told."""

import logging
import sqlite3
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from weftscan import VERSION
from weftscan.errors import Conflict, InputError
from weftscan.service.access.lockout import TooManyFailures
from weftscan.service.ipc.control import KeeperLink, KeeperUnreachable
from weftscan.service.storage.store import NotFound, storable
from weftscan.service.web.api import (
    cuts,
    defects,
    health,
    line,
    metres,
    orders,
    quality,
    rolls,
    session,
    sign_offs,
    styles,
)
from weftscan.service.web.api.shapes import Problem
from weftscan.service.web.context import Context, permitted
from weftscan.service.web.guard import Guard
from weftscan.service.web.settings import WebSettings

STATIC = Path(__file__).with_name("static")
MOST_BODY_BYTES = 16 << 10
STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    Conflict: 409,
    InputError: 400,
    RequestValidationError: 422,
    TooManyFailures: 429,
    KeeperUnreachable: 503,
    sqlite3.DatabaseError: 503,
    OSError: 503,
}
PROBLEMS = {
    400: "Refused",
    401: "A login is needed",
    403: "Not for this role, host name or origin",
    404: "No such thing",
    409: "What it acts on is not as the request says",
    422: "A value is not valid",
    429: "Too many wrong passwords",
    503: "The daemon or its disk does not answer",
}

log = logging.getLogger(__name__)


def _problem(_: Request, error: Exception) -> JSONResponse:
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    detail = str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        unread = first["type"] == "json_invalid" or first["loc"] == ("body",)
        detail = (
            "the body must be a JSON object, sent as application/json"
            if unread
            else f"{first['loc'][-1]}: {first['msg']}"
        )
    elif isinstance(error, KeeperUnreachable):
        detail = "the daemon does not answer"
    elif status == 503:
        log.error("A request failed: %s", error)
        detail = f"the data folder cannot be used: {getattr(error, 'strerror', None) or error}"
    return JSONResponse({"detail": storable(detail)}, status)


def make_app(settings: WebSettings, data: Path, link: KeeperLink) -> FastAPI:
    responses: dict[int | str, dict[str, Any]] = {
        status: {"description": meaning, "content": {"application/json": {"schema": Problem.model_json_schema()}}}
        for status, meaning in PROBLEMS.items()
    }
    app = FastAPI(
        title="weftscan",
        version=VERSION,
        description="Where a login is needed, send HTTP Basic or the cookie from `POST /api/session`.",
        docs_url=None,  # both viewers load from the internet
        redoc_url=None,
        responses=responses,
        max_body_size=MOST_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = Context(settings, data, link)
    app.state.broadcast = line.Broadcast.of(app.state.context)
    private = APIRouter(dependencies=[Depends(permitted)])
    for subject in (line, rolls, metres, cuts, defects, sign_offs, orders, quality, styles):
        private.include_router(subject.router)
    for router in (private, session.router, health.router):
        app.include_router(router)
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in STATUSES:
        app.add_exception_handler(kind, _problem)
    app.add_middleware(Guard, settings=settings)
    return app
