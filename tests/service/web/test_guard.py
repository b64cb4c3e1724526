import pytest

from weftscan.service.access.users import Users
from weftscan.service.web.settings import WebSettings

FOREIGN = [
    {"origin": "https://elsewhere.example"},
    {"origin": "null"},
    {"origin": "http://127.0.0.1:1"},
    {"sec-fetch-site": "cross-site"},
    {"sec-fetch-site": "same-site"},
    {"host": "elsewhere.example"},
    {"host": "elsewhere.example", "origin": "http://elsewhere.example", "sec-fetch-site": "same-origin"},
    {"host": "localhost.elsewhere.example"},
    {"host": "elsewhere.example@localhost"},
    {"host": "0.0.0.0"},
    {"host": "["},
]


def test_another_site_can_neither_read_nor_change(client):
    for headers in FOREIGN:
        assert client.get("/api/rolls", headers=headers).status_code == 403, headers
        assert client.patch("/api/rolls/1", json={"held": True}, headers=headers).status_code == 403, headers
    own = {"origin": str(client.base_url), "sec-fetch-site": "same-origin"}
    assert client.get("/api/rolls", headers=own).json()[0]["held"] is False


def test_a_link_from_another_site_opens_the_console_but_no_frame_can(client):
    response = client.get("/", headers={"sec-fetch-site": "cross-site"})
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_a_listed_name_is_answered_and_needs_a_login(serve, stocked):
    Users(stocked).put("ana", "long enough")
    client = serve(names=["Mill.example"])
    assert client.get("/api/rolls", headers={"host": "mill.example:8080"}).status_code == 401
    assert client.get("/api/rolls", headers={"host": "mill.example"}, auth=("ana", "long enough")).status_code == 200
    assert client.get("/api/rolls", headers={"host": "other.example"}, auth=("ana", "long enough")).status_code == 403


@pytest.mark.parametrize(("host", "needed"), [("localhost", False), ("::1", False), ("0.0.0.0", True), ("::", True)])
def test_any_address_but_loopback_needs_a_login(host, needed):
    assert WebSettings(host=host).needs_login == needed
