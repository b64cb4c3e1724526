"""The system's Chromium and a daemon's address, for the console's tests and benchmarks."""

import contextlib
import shutil

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.rig import until


def console_of(daemon):
    """Its address, once the daemon is ready and its server is up."""
    address = f"http://127.0.0.1:{daemon.port}"

    def ready():
        with contextlib.suppress(httpx.TransportError):
            return daemon.link and httpx.get(f"{address}/readyz").is_success

    until(ready)
    return address


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium")
    if program is None:
        raise FileNotFoundError("chromium is not on PATH: install Debian's package of that name")
    with (
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=program)) as one,
    ):
        yield one
