import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from types import SimpleNamespace

import pytest

from benchmarks.rig import WEFTSCAN, free_port
from weftscan.errors import InputError
from weftscan.service.access.lockout import Attempt, Lockout, TooManyFailures
from weftscan.service.access.users import Users
from weftscan.service.ipc.control import Live, LiveState
from weftscan.service.web.settings import WebSettings, check_web

ANA = {"name": "Åna", "password": "pässword one"}
OPEN_TO_ALL = ("/api/session", "/healthz", "/readyz")


@pytest.fixture
def client(serve, stocked):
    Users(stocked).put(**ANA)
    return serve(login=True)


def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(verb, re.sub("{.*?}", "1", path)) for path in paths if path not in OPEN_TO_ALL for verb in paths[path]]


def test_every_route_needs_the_login(client):
    assert {client.request(*operation).status_code for operation in operations(client)} == {401}
    assert client.get("/api/rolls", headers={"authorization": "Basic ???"}).status_code == 401
    assert client.get("/api/rolls", auth=("nobody", "")).status_code == 401


def test_a_viewer_may_scrape_and_look_but_changes_nothing(client, stocked):
    Users(stocked).put("prometheus", "scrapes only", "viewer")
    client.auth = ("prometheus", "scrapes only")
    assert client.get("/api/rolls").status_code == 200
    assert client.get("/metrics").json() == {"detail": "the daemon does not answer"}
    assert {client.request(verb, path).status_code for verb, path in operations(client) if verb != "get"} == {403}


def test_a_login_signs_reviews_outlasts_a_restart_and_ends_at_logout(serve, client):
    cookie = client.post("/api/session", json=ANA).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert client.put("/api/rolls/1/defects/1/review", json={"review": "confirmed"}).json()["reviewer"] == "Åna"
    (token,) = client.cookies.values()
    again = serve(login=True, port=(port := free_port()))
    headers = {"cookie": f"weftscan-{port}={token}"}
    assert again.get("/api/rolls", headers=headers).status_code == 200
    again.delete("/api/session", headers=headers)
    assert again.get("/api/rolls", headers=headers).status_code == 401


def test_a_new_password_ends_old_logins(client, stocked):
    client.post("/api/session", json=ANA).raise_for_status()
    Users(stocked).put(ANA["name"], "password two")
    assert client.get("/api/rolls").status_code == 401
    assert client.get("/api/rolls", auth=tuple(ANA.values())).status_code == 401


@pytest.mark.parametrize("end", ["logout", "removal"])
def test_an_open_feed_ends_with_its_login(serve, stocked, end):
    Users(stocked).put(**ANA)
    client = serve(SimpleNamespace(live=lambda after=None: Live(LiveState(), ())), login=True)
    client.post("/api/session", json=ANA).raise_for_status()
    with client.stream("GET", "/api/events") as stream:
        states = (line for line in stream.iter_lines() if line == "event: line")
        assert len(list(islice(states, 5))) == 5  # it outlasts a check of the login
        if end == "logout":
            client.delete("/api/session")
        else:
            Users(stocked).remove(ANA["name"])
        assert len(list(islice(states, 25))) < 25  # five seconds' worth


def test_guessing_is_cut_off(client):
    statuses = [client.post("/api/session", json=ANA | {"password": f"guess {n}"}).status_code for n in range(11)]
    assert statuses == [401] * 10 + [429]


def test_a_script_with_a_stale_password_holds_up_only_itself(client):
    statuses = [client.get("/api/rolls", auth=(ANA["name"], "of last year")).status_code for _ in range(12)]
    assert statuses == [401] * 10 + [429] * 2
    assert client.post("/api/session", json=ANA).status_code == 204


def test_guessing_at_one_name_spares_the_others_but_guessing_at_many_does_not():
    lockout, colleague = Lockout(), Attempt("10.0.0.1", "ana", b"right")
    for guess in range(50):
        lockout.check(colleague)
        lockout.note_failure(Attempt("10.0.0.1", f"name {guess // 10}", bytes([guess])))
    with pytest.raises(TooManyFailures):
        lockout.check(colleague)
    lockout.check(colleague._replace(address="10.0.0.2"))


def test_users_that_are_added_at_once_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: Users(tmp_path).put(name, "long enough"), "abcd"))
    assert sorted(Users(tmp_path).all()) == list("abcd")


def test_a_console_that_nobody_could_use_is_refused_at_the_start(tmp_path):
    with pytest.raises(InputError, match="users add"):
        check_web(WebSettings(host="0.0.0.0"), tmp_path)
    with pytest.raises(InputError, match=r"missing\.crt"):
        check_web(WebSettings(certificate=tmp_path / "missing.crt", key=tmp_path / "missing.key"), tmp_path)


def test_users_are_managed_from_the_command_line(weftscan, tmp_path):
    def add(password):
        command = [*WEFTSCAN, "users", "add", "ana", "--role", "viewer", "--data", tmp_path]
        return subprocess.run(command, input=password, capture_output=True).returncode

    assert (add(b"short\n"), add(b"long enough\r\n")) == (2, 0)
    assert Users(tmp_path).all()["ana"].has("long enough")
    assert b"long enough" not in (tmp_path / "users.json").read_bytes()
    assert (tmp_path / "users.json").stat().st_mode & 0o077 == 0
    listed = weftscan("users", "list", "--json", "--data", tmp_path).stdout
    assert json.loads(listed) == {"name": "ana", "role": "viewer"}
    weftscan("users", "remove", "ana", "--data", tmp_path)
    assert "no user" in weftscan("users", "remove", "ana", "--data", tmp_path, code=2).stderr


@pytest.mark.system
def test_https_makes_the_cookie_secure(serve, stocked):
    certificate, key = stocked / "console.crt", stocked / "console.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost".split()  # noqa: SIM905
    subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    Users(stocked).put(**ANA)
    client = serve(login=True, certificate=certificate, key=key)
    address = client.base_url.copy_with(scheme="https", path="/api/session")
    assert "Secure" in client.post(address, json=ANA).headers["set-cookie"]
