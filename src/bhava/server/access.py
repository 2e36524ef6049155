"""Keeping out strangers, and other websites that act through a visitor's browser."""

import base64
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from bhava.server.problems import respond
from bhava.server.settings import Settings

# A browser cannot set a WebSocket's headers, and a token in the URL would end up in proxies' logs.
_TOKEN_PROTOCOL = "bearer."


class Access:
    """Checks every request and WebSocket before any of its body is read."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._token = app, settings.token
        self._hosts = {_host_name(host) for host in settings.hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            connection = HTTPConnection(scope)
            try:
                self._check_host(connection)
                self._check_origin(connection)
                self._check_token(connection)
            except HTTPException as refusal:
                app = await respond(connection, refusal)
        await app(scope, receive, send)

    def _check_host(self, connection: HTTPConnection) -> None:
        """A website can point its own name at this machine (DNS rebinding), but cannot be an address."""
        name = _host_name(connection.headers.get("host", ""))
        if not name or not (is_loopback(name) or name in self._hosts or (self._token and _address(name))):
            raise HTTPException(
                403, f"The service does not answer to the name {name!r}. Start it with --allow-host NAME."
            )

    def _check_origin(self, connection: HTTPConnection) -> None:
        origin = connection.headers.get("origin")
        if origin is not None and origin.partition("://")[2].lower() != connection.headers["host"].lower():
            raise HTTPException(403, "Pages of another origin may not use this service.")

    def _check_token(self, connection: HTTPConnection) -> None:
        path = connection.scope["path"]
        if not self._token or path in ("/", "/healthz") or path.startswith("/static/"):
            return
        token = self._token.encode()
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode("latin-1"), token):
            return
        protocol = _TOKEN_PROTOCOL.encode() + base64.urlsafe_b64encode(token).rstrip(b"=")
        offered = connection.scope.get("subprotocols", ())
        if not any(secrets.compare_digest(offer.encode(), protocol) for offer in offered):
            raise HTTPException(401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`.")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _host_name(host: str) -> str:
    """Without its port, in lower case. Empty if `host` is more than a name and a port."""
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == host and "@" not in host else ""
