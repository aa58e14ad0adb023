"""A route, and how a call to it becomes its handler's arguments."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from starlette import routing
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from multidraft.base.errors import Error, InputError
from multidraft.base.values import storable
from multidraft.formats.validation import convert
from multidraft.gateway.guards import Role, TokenGuard
from multidraft.gateway.responses import (
    CALLER_LEFT,
    Refusal,
    error_response,
    json_response,
    refusal_of,
)
from multidraft.gateway.service import Service

ENVELOPE_BYTES = 100_000  # what a body may have beyond its input
ESCAPED_GROWTH = 3  # JSON's \u escapes make text up to this many times longer


class Parameters(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The base of a route's body or query."""


@dataclass(frozen=True)
class Route:
    """The handler gets the Service, the Request, and then the body and the query if declared.

    It returns a Response, or a value to send as JSON. Its docstring goes into /openapi.json.
    """

    method: str
    path: str
    handler: Callable[..., Any]
    body: Any = None
    query: type | None = None
    reply: Any = None
    media: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)  # each with its description

    @property
    def role(self) -> Role:
        return "read" if self.method == "GET" else "full"


def bind(route: Route, service: Service, token_guard: TokenGuard) -> routing.Route:
    """The route as Starlette wants it."""

    async def endpoint(request: Request) -> Response:
        service.counters["calls"] += 1
        try:
            request.state.role = token_guard.admit(request, route.role)
            return await _handle(route, service, request)
        except Error as error:
            return error_response(refusal_of(error))
        except ClientDisconnect:
            return Response(status_code=CALLER_LEFT)

    return routing.Route(route.path, endpoint, methods=[route.method])


async def _handle(route: Route, service: Service, request: Request) -> Response:
    arguments: list[Any] = [service, request]
    if route.body:
        most_bytes = ESCAPED_GROWTH * service.topology.limits.input_bytes + ENVELOPE_BYTES
        body = _parse_json(await _read_body(request, most_bytes))
        arguments.append(convert(body, route.body, "the body"))
    if route.query:
        query = dict(request.query_params)
        arguments.append(convert(query, route.query, "the query", strict=False))

    if inspect.iscoroutinefunction(route.handler):
        reply = await route.handler(*arguments)
    else:
        reply = await run_in_threadpool(route.handler, *arguments)
    return reply if isinstance(reply, Response) else json_response(reply)


async def _read_body(request: Request, most_bytes: int) -> bytes:
    too_large = Refusal(413, "too_large", f"the body is over {most_bytes:,} bytes.")
    if int(request.headers.get("content-length") or 0) > most_bytes:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > most_bytes:
            raise too_large
    return bytes(data)


def _parse_json(data: bytes) -> Any:
    try:
        value = json.loads(data or b"{}")
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON: {error}. Send a JSON object.") from None
    # Python's parser takes NaN, Infinity and lone surrogates.
    return storable(value, "the body")
