"""Who may call: the checks of a call's Host, Origin and token."""

import hmac
from typing import Literal
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from multidraft.base import tokens
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.gateway.responses import Refusal, error_response

Role = Literal["read", "full"]

LOOPBACK = ("127.0.0.1", "localhost", "::1")
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class TokenGuard:
    """Tells a caller's role by its bearer token."""

    def __init__(self, home: Home) -> None:
        self._full = tokens.FULL.value(home)
        self._read_only = tokens.READ_ONLY.value(home)
        if self._full == self._read_only:
            raise InputError(
                f"{tokens.FULL.variable} and {tokens.READ_ONLY.variable} are the same. Change one."
            )

    def admit(self, request: Request, needed: Role) -> Role:
        """The caller's role. Raises a Refusal if that is less than the one needed."""
        given = _bearer_token(request)
        if hmac.compare_digest(given, self._full.encode()):
            return "full"
        if not hmac.compare_digest(given, self._read_only.encode()):
            message = 'the token is missing or wrong. Send "Authorization: Bearer TOKEN".'
            raise Refusal(401, "invalid_api_key", message)
        if needed == "full":
            raise Refusal(403, "read_only_token", "this token may only read.")
        return "read"


def _bearer_token(request: Request) -> bytes:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip().encode() if scheme.lower() == "bearer" else b""


class BrowserGuard:
    """Refuses a foreign Host or Origin, and adds the security headers to every response.

    A page elsewhere can make a browser call here, by its own name or from its own origin.
    """

    def __init__(self, app: ASGIApp, proxied_hosts: tuple[str, ...]) -> None:
        self._app = app
        self._proxied_hosts = {host.lower() for host in proxied_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        app = error_response(refusal) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Refusal | None:
        host = headers.get("host", "").lower()
        origin = headers.get("origin")
        try:
            serves_host = self._serves_host(host)
            allows_origin = origin is None or self._allows_origin(origin, host)
        except ValueError:
            return Refusal(400, "invalid_request", "the Host or the Origin cannot be read.")
        if not serves_host:
            message = "this Host is not served. Add it to [[gateway]] hosts."
            return Refusal(403, "wrong_host", message)
        if not allows_origin:
            message = "a page of another origin may not call this server."
            return Refusal(403, "wrong_origin", message)
        return None

    def _serves_host(self, host: str) -> bool:
        name = urlsplit(f"//{host}").hostname
        if "@" in host:  # urlsplit takes whatever is before it for a user's name
            return False
        return name in LOOPBACK or name in self._proxied_hosts

    def _allows_origin(self, origin: str, host: str) -> bool:
        url = urlsplit(origin.lower())
        return url.netloc == host or url.hostname in self._proxied_hosts
