"""The ASGI application: every route, behind its guards."""

from pathlib import Path
from typing import Any

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from multidraft.gateway import api, chat, metrics, pages
from multidraft.gateway.guards import BrowserGuard, TokenGuard
from multidraft.gateway.openapi_document import describe_routes
from multidraft.gateway.responses import Refusal, error_response, json_response
from multidraft.gateway.routing import bind
from multidraft.gateway.service import Service

CONSOLE = Path(__file__).with_name("console")
PUBLIC_ROUTES = (*api.ROUTES, *chat.ROUTES, *metrics.ROUTES)
DATA_ROUTES = (*PUBLIC_ROUTES, *pages.ROUTES)


def application(service: Service) -> ASGIApp:
    token_guard = TokenGuard(service.home)
    document = openapi()
    with_token = [bind(route, service, token_guard) for route in DATA_ROUTES]
    # These hold no data.
    without_token = [
        routing.Route("/openapi.json", lambda _: json_response(document)),
        routing.Route("/", lambda _: FileResponse(CONSOLE / "index.html")),
        routing.Mount("/console", StaticFiles(directory=CONSOLE)),
    ]
    app = Starlette(
        routes=[*with_token, *without_token], exception_handlers={HTTPException: _unsupported}
    )
    return BrowserGuard(app, service.instance.hosts)


def openapi() -> dict[str, Any]:
    """The OpenAPI document of the public routes."""
    return describe_routes(PUBLIC_ROUTES)


def _unsupported(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"{request.method} {request.url.path} is not supported. See /openapi.json."
    return error_response(Refusal(error.status_code, "unsupported", message))
