"""For Prometheus, and for whatever watches the service."""

from fastapi import APIRouter, Depends
from fastapi.responses import PlainTextResponse

from weftscan.service.web.context import Daemon, permitted

router = APIRouter(tags=["health"], default_response_class=PlainTextResponse)


@router.get("/metrics", dependencies=[Depends(permitted)])
def read_metrics(daemon: Daemon) -> PlainTextResponse:
    return PlainTextResponse(daemon.link.metrics(), media_type="text/plain; version=0.0.4")


@router.get("/healthz")
def check_health(daemon: Daemon) -> str:
    """200 while the daemon's main loop answers. Needs no login."""
    daemon.link.live()
    return "ok\n"


@router.get("/readyz", responses={503: {"description": "Not ready", "content": {"text/plain": {}}}})
def check_readiness(daemon: Daemon) -> PlainTextResponse:
    """200 while acquisition and a worker are up and results can be stored. Needs no login."""
    return PlainTextResponse("ready\n") if daemon.link.live().state.ready else PlainTextResponse("not ready\n", 503)
