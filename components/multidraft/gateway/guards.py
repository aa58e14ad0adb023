"""Who may call: the checks of a call's Host, Origin and token."""

import socket
from typing import Any
from urllib.parse import urlsplit

from litestar import Request
from litestar.concurrency import sync_to_thread
from litestar.connection import ASGIConnection
from litestar.datastructures import Headers, MutableScopeHeaders
from litestar.handlers import BaseRouteHandler
from litestar.response.base import ASGIResponse
from litestar.serialization import encode_json
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from multidraft.app.request_store import RequestStore
from multidraft.base.addresses import is_an_address, is_loopback
from multidraft.base.errors import InputError, choices
from multidraft.formats import records as r
from multidraft.gateway.logins import Caller
from multidraft.gateway.responses import Refusal, error_body, query_keys
from multidraft.gateway.service import Service
from multidraft.topology import spec

Connection = ASGIConnection[Any, Any, Any, Any]

# A route's `opt`. Without it, a viewer may call GET, and only an operator anything else.
FOR_REVIEWERS = {"role": "reviewer"}
WITHOUT_THE_INDEX = {"needs_index": False}
INDEX_PATIENCE = 3.0

LOOPBACK = ("127.0.0.1", "localhost", "::1")
CONTAINERS = ("host.docker.internal", "host.containers.internal")  # their names for this machine
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; object-src 'none'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


async def admit(connection: Connection, handler: BaseRouteHandler) -> None:
    """Tell who calls, by the bearer token, and refuse one whose role is not enough."""
    service: Service = connection.app.state.service
    service.counters["calls"] += 1
    caller = await sync_to_thread(service.logins.caller, _bearer_token(connection))
    if caller is None:
        message = 'the token is missing or wrong. Send "Authorization: Bearer TOKEN".'
        raise Refusal(401, "invalid_api_key", message)
    is_reading = connection.scope.get("method") == "GET"
    needed: r.Role = handler.opt.get("role", "viewer" if is_reading else "operator")
    if caller.role == "viewer" and needed != "viewer":
        raise Refusal(403, "read_only_token", "this token may only read.")
    if not caller.may(needed):
        raise Refusal(403, "wrong_role", f"{caller.name} is a reviewer. This takes an operator.")
    connection.scope["user"] = caller


def _bearer_token(connection: Connection) -> bytes:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip().encode() if scheme.lower() == "bearer" else b""


async def refuse_unknown_query(connection: Connection, handler: BaseRouteHandler) -> None:
    """The framework ignores a misspelt key, and the caller would get something else unawares."""
    known = query_keys(handler).values()
    unknown = [key for key in connection.query_params if key not in known]
    if known and unknown:
        raise InputError(
            f'the query has the unknown key "{unknown[0]}". {choices(unknown[0], known)}'
        )


async def require_the_index(connection: Connection, handler: BaseRouteHandler) -> None:
    """After an upgrade or a very quick batch it may be far behind. A page then asks again."""
    service: Service = connection.app.state.service
    if handler.opt.get("needs_index", True) is False:
        return
    if not await sync_to_thread(service.store.catch_rows_up, INDEX_PATIENCE):
        raise Refusal(503, "indexing", "the index of the rows is catching up. This takes a moment.")


def provide_service(request: Request[Caller, Any, Any]) -> Service:
    service: Service = request.app.state.service
    return service


def provide_store(request: Request[Caller, Any, Any]) -> RequestStore:
    """What is written through it carries the caller's name (rule 24)."""
    return provide_service(request).store.acting_for(request.user.name)


class BrowserGuard:
    """Refuses a foreign Host or Origin, and adds the security headers to every response.

    A page elsewhere can make a browser call here, by its own name or from its own origin.
    """

    def __init__(self, app: ASGIApp, instance: spec.Gateway) -> None:
        self._app = app
        self._proxied_hosts = {host.lower() for host in instance.hosts}
        self._own_names = {*LOOPBACK, instance.listen.lower()}
        self._serves_any_address = not is_loopback(instance.listen)
        if self._serves_any_address:
            self._own_names |= {socket.gethostname().lower(), *CONTAINERS}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableScopeHeaders.from_message(message).update(SECURITY_HEADERS)
            await send(message)

        app = self._app
        if refusal := self._refusal(Headers.from_scope(scope)):
            app = ASGIResponse(body=encode_json(error_body(refusal)), status_code=refusal.status)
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
        if name in self._own_names or name in self._proxied_hosts:
            return True
        # A page elsewhere can have its name lead here, but cannot have an address as its name.
        return self._serves_any_address and is_an_address(name or "")

    def _allows_origin(self, origin: str, host: str) -> bool:
        url = urlsplit(origin.lower())
        return url.netloc == host or url.hostname in self._proxied_hosts
