"""The HTTP server."""

from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from service.control import KeeperLink, KeeperUnreachable
from service.web.settings import WebSettings


def serve(settings: WebSettings, data: Path, link: KeeperLink) -> None:
    app = FastAPI(openapi_url=None)
    app.add_exception_handler(KeeperUnreachable, lambda *_: PlainTextResponse("the daemon does not answer", 503))

    @app.get("/metrics")
    def metrics() -> PlainTextResponse:
        return PlainTextResponse(link.metrics(), media_type="text/plain; version=0.0.4")

    @app.get("/healthz")
    def health() -> PlainTextResponse:
        return PlainTextResponse(link.live().state.status)

    @app.get("/readyz")
    def readiness() -> PlainTextResponse:
        state = link.live().state
        return PlainTextResponse(state.status, 200 if state.ready else 503)

    uvicorn.run(app, host=settings.host, port=settings.port, log_level="warning", timeout_graceful_shutdown=1)
