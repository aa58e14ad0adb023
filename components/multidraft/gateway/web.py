"""A route, and what stands before each: the checks of Host, Origin, token and size."""

import hmac
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from multidraft.base import tokens
from multidraft.base.errors import InputError
from multidraft.base.values import storable
from multidraft.gateway.service import Refusal, Service

T = TypeVar("T")
Role = Literal["read", "full"]
LOOPBACK = ("127.0.0.1", "localhost", "::1")
ENVELOPE_BYTES = 100_000  # what a body may have beyond its input
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Body(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    pass


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Awaitable[Any] | Any]  # its docstring is the route's summary
    body: Any = None
    query: type | None = None
    reply: Any = None
    media: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def role(self) -> Role:
        return "read" if self.method == "GET" else "full"


def json_response(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def event(value: Any, name: str | None = None) -> bytes:
    """One server-sent event. JSON has no line end that could start another."""
    return (
        (f"event: {name}\n" if name else "").encode()
        + b"data: "
        + msgspec.json.encode(value)
        + b"\n\n"
    )


def error_body(refusal: Refusal) -> dict[str, Any]:
    """OpenAI's shape, for every route."""
    kinds = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
    kind = kinds.get(
        refusal.status, "server_error" if refusal.status >= 500 else "invalid_request_error"
    )
    message = str(refusal).encode(errors="replace").decode()
    return {
        "error": {"message": message, "type": kind, "param": refusal.param, "code": refusal.code}
    }


def error_response(refusal: Refusal) -> Response:
    # OpenAI's clients repeat a call that ends in a 5xx, which here would draft and act again.
    headers = {"x-should-retry": "false"} if refusal.status == 502 else {}
    headers |= {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(
        refusal.status, {}
    )
    return json_response(error_body(refusal), refusal.status, headers)


class Keys:
    def __init__(self, service: Service) -> None:
        home = service.services.home
        self._tokens: dict[Role, str] = {
            "read": tokens.token(home, tokens.READ_ONLY),
            "full": tokens.token(home, tokens.FULL),
        }
        if len(set(self._tokens.values())) == 1:
            raise InputError(f"{tokens.FULL} and {tokens.READ_ONLY} are the same. Change one.")

    def admit(self, request: Request, needed: Role) -> Role:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        for role, own in self._tokens.items():
            if scheme.lower() == "bearer" and hmac.compare_digest(
                given.strip().encode(), own.encode()
            ):
                if needed == "full" and role == "read":
                    raise Refusal(403, "read_only_token", "this token may only read.")
                return role
        raise Refusal(
            401,
            "invalid_api_key",
            'the token is missing or wrong. Send "Authorization: Bearer TOKEN".',
        )


async def read_body(request: Request, shape: type[T], most: int) -> T:
    too_large = Refusal(413, "too_large", f"the body is over {most:,} bytes.")
    if int(request.headers.get("content-length") or 0) > most:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > most:
            raise too_large
    try:
        return msgspec.convert(storable(json.loads(data or b"{}"), "the body"), shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"the body does not fit: {str(error).replace('`', '')}.") from None


class Guard:
    """A page elsewhere can make a browser call here, by its own name or from its own origin."""

    def __init__(self, app: ASGIApp, hosts: tuple[str, ...]) -> None:
        self._app, self._proxied = app, {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        await (error_response(refusal) if refusal else self._app)(scope, receive, with_headers)

    def _refusal(self, headers: Headers) -> Refusal | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name, theirs = urlsplit(f"//{host}").hostname, urlsplit((origin or "").lower())
        except ValueError:
            return Refusal(400, "invalid_request", "the Host or the Origin cannot be read.")
        if "@" in host or name not in (*LOOPBACK, *self._proxied):
            return Refusal(
                403, "wrong_host", "this Host is not served. Add it to [[gateway]] hosts."
            )
        if origin is not None and theirs.netloc != host and theirs.hostname not in self._proxied:
            return Refusal(
                403, "wrong_origin", "a page of another origin may not call this server."
            )
        return None
