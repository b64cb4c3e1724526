import contextlib
import threading

import httpx
import pytest

from benchmarks.browser import chromium
from benchmarks.rig import free_port, until
from benchmarks.stock import made_up_roll
from weftscan.service.ipc.control import KeeperLink
from weftscan.service.storage.store import Store
from weftscan.service.web.server import make_server
from weftscan.service.web.settings import WebSettings


@pytest.fixture
def stocked(tmp_path):
    """A data folder with one roll, whose id is 1."""
    with Store(tmp_path / "data") as store:
        made_up_roll(store, defects=10, length_m=10, lot="Blue")
    return tmp_path / "data"


@pytest.fixture
def serve(stocked):
    """Start the real server, with no keeper behind it unless a `link` is given, and return a client."""
    with contextlib.ExitStack() as stack:

        def start(link=None, **settings):
            port = settings.pop("port", free_port())
            link = link or KeeperLink(f"ipc://{stocked}/nobody", timeout_s=0.01)
            server = make_server(WebSettings(port=port, **settings), stocked, link)
            thread = threading.Thread(target=server.run, daemon=True)
            thread.start()
            stack.callback(setattr, server, "should_exit", True)
            until(lambda: server.started)
            return stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, verify=False))

        yield start


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, or if the page asks another machine for anything."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    with browser.new_context(viewport={"width": 1024, "height": 768}) as context:
        opened, faults = context.new_page(), []
        opened.set_default_timeout(60_000)
        opened.on("pageerror", faults.append)
        opened.on("request", lambda request: httpx.URL(request.url).host in ("127.0.0.1", "") or faults.append(request))
        yield opened
    assert not faults
