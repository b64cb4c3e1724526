"""Keeps other sites' pages out, whether they call us across origins or point a name of their own at us."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from weftscan.service.web.settings import WebSettings

HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "private, no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: WebSettings) -> None:
        self._app = app
        self._names = {"localhost", *map(str.lower, settings.names)}
        self._any_address = settings.needs_login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        objection = self._objection(scope) if scope["type"] == "http" else ""
        app = JSONResponse({"detail": objection}, 403) if objection else self._app
        await app(scope, receive, send_guarded)

    def _objection(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return "this host name is not listed in `names` of the [web] settings"
        own_origin = headers.get("origin", f"http://{host}").lower() in (f"http://{host}", f"https://{host}")
        own_page = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        followed_link = scope["method"] == "GET" and scope["path"] == "/"
        return "" if own_origin and (own_page or followed_link) else "requests from other sites are refused"

    def _is_ours(self, host: str) -> bool:
        """An address is safe: unlike a name, nobody can make it stand for this machine after loading a page."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return "@" not in host and (name in self._names or ip_address(name).is_loopback or self._any_address)
        except ValueError:
            return False
