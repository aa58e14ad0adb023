"""The ASGI application, and the OpenAPI document that is made from its routes."""

import inspect
import re
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from starlette import routing
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from multidraft.base.errors import Error, InputError
from multidraft.gateway import api, chat, metrics, pages
from multidraft.gateway.service import Refusal, Service, refusal_of
from multidraft.gateway.web import (
    ENVELOPE_BYTES,
    Guard,
    Keys,
    Route,
    error_response,
    json_response,
    read_body,
)

CONSOLE = Path(__file__).with_name("console")
PUBLIC = (*api.ROUTES, *chat.ROUTES, *metrics.ROUTES)


def _endpoint(
    route: Route, service: Service, keys: Keys
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        service.services.counters["calls"] += 1
        try:
            request.state.role = keys.admit(request, route.role)
            given: list[Any] = [service, request]
            if route.body:
                most = 3 * service.topology.limits.input_bytes + ENVELOPE_BYTES  # \u escapes
                given.append(await read_body(request, route.body, most))
            if route.query:
                given.append(_query(request, route.query))
            if inspect.iscoroutinefunction(route.handler):
                reply = await route.handler(*given)
            else:
                reply = await run_in_threadpool(route.handler, *given)
        except Error as error:
            return error_response(refusal_of(error))
        except ClientDisconnect:
            return Response(status_code=499)
        return reply if isinstance(reply, Response) else json_response(reply)

    return endpoint


def _query(request: Request, shape: type) -> Any:
    try:
        return msgspec.convert(dict(request.query_params), shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the query does not fit: {str(error).replace('`', '')}.") from None


def application(service: Service) -> ASGIApp:
    keys, document = Keys(service), openapi()

    def unrouted(request: Request, error: Exception) -> Response:
        status = error.status_code if isinstance(error, HTTPException) else 500
        said = f"{request.method} {request.url.path} is not supported. See /openapi.json."
        return error_response(Refusal(status, "unsupported", said))

    routes = [
        *(
            routing.Route(r.path, _endpoint(r, service, keys), methods=[r.method])
            for r in (*PUBLIC, *pages.ROUTES)
        ),
        # These three hold no data, so they need no token.
        routing.Route("/openapi.json", lambda _: json_response(document)),
        routing.Route("/", lambda _: FileResponse(CONSOLE / "index.html")),
        routing.Mount("/console", StaticFiles(directory=CONSOLE)),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: unrouted})
    return Guard(app, service.instance.hosts)


def openapi() -> dict[str, Any]:
    shapes = list(dict.fromkeys(s for r in PUBLIC for s in (r.body, r.query, r.reply) if s))
    found, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(shapes, found, strict=True))
    fields = {"message": {"type": "string"}, "type": {"type": "string"}, "code": {"type": "string"}}
    failure = {"type": "object", "properties": {"error": {"type": "object", "properties": fields}}}
    paths: dict[str, Any] = {}
    for route in PUBLIC:
        summary, _, more = (inspect.getdoc(route.handler) or "").partition("\n\n")
        query = components[route.query.__name__]["properties"] if route.query else {}
        text = {"schema": {"type": "string"}}
        operation: dict[str, Any] = {
            "operationId": route.handler.__name__,
            "summary": summary,
            "description": more,
            "parameters": [
                *(
                    {"name": n, "in": "path", "required": True, **text}
                    for n in re.findall(r"\{(\w+)", route.path)
                ),
                *({"name": n, "in": "query", "schema": part} for n, part in query.items()),
                *(
                    {"name": n, "in": "header", "description": d, **text}
                    for n, d in route.headers.items()
                ),
            ],
            "responses": {
                "2XX": {
                    "description": "Done.",
                    "content": {route.media: {"schema": schemas.get(route.reply, {})}},
                },
                "default": {
                    "description": "Refused.",
                    "content": {"application/json": {"schema": failure}},
                },
            },
        }
        if route.body:
            operation["requestBody"] = {
                "content": {"application/json": {"schema": schemas[route.body]}}
            }
        paths.setdefault(route.path.replace(":path", ""), {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "multidraft", "version": version("multidraft")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
