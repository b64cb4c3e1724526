"""The HTTP server."""

import gc
from pathlib import Path

import uvicorn

from weftscan.service.ipc.control import KeeperLink
from weftscan.service.web.app import make_app
from weftscan.service.web.settings import WebSettings

MOST_CONNECTIONS = 200


def make_server(settings: WebSettings, data: Path, link: KeeperLink) -> uvicorn.Server:
    config = uvicorn.Config(
        make_app(settings, data, link),
        host=settings.host,
        port=settings.port,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.key,
        log_config=None,
        log_level="error",
        server_header=False,
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=1,  # an event stream does not end by itself
    )
    return uvicorn.Server(config)


def serve(settings: WebSettings, data: Path, link: KeeperLink) -> None:
    """Blocks until SIGTERM."""
    server = make_server(settings, data, link)
    gc.freeze()  # or each full collection walks every imported module, and stalls a request
    server.run()
