"""The ASGI application: every route, behind its guards."""

import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

from litestar import Litestar, MediaType, Router, get
from litestar.di import Provide
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.response import File
from litestar.static_files import create_static_files_router
from litestar.types import ASGIApp

from multidraft.gateway import api, intake, metrics, pages
from multidraft.gateway.guards import (
    BrowserGuard,
    admit,
    provide_service,
    provide_store,
    refuse_unknown_query,
    require_the_index,
)
from multidraft.gateway.openai_api import routes as openai_api
from multidraft.gateway.responses import respond_to_error
from multidraft.gateway.service import Service

STATIC = Path(__file__).with_name("static")
WITHOUT_FILES = (*api.ROUTES, *intake.ROUTES, *metrics.ROUTES)
WITH_FILES = (*intake.WITH_FILES, *openai_api.ROUTES)
PUBLIC_ROUTES = (*WITHOUT_FILES, *WITH_FILES)
ENVELOPE_BYTES = 100_000  # what a body may have beyond its input
ESCAPED_GROWTH = 3  # JSON's \u escapes make text up to this many times longer
BASE64_GROWTH = 4 / 3


def application(service: Service) -> ASGIApp:
    limits = service.topology.limits
    app = _litestar(ESCAPED_GROWTH * limits.input_bytes + ENVELOPE_BYTES, limits.file_bytes)
    app.state.service = service
    return BrowserGuard(app, service.instance)


def openapi() -> dict[str, Any]:
    """The OpenAPI document of the public routes."""
    return _litestar(ENVELOPE_BYTES, ENVELOPE_BYTES).openapi_schema.to_schema()


def _litestar(most_body_bytes: int, most_file_bytes: int) -> Litestar:
    uploads = Router("", route_handlers=[pages.UPLOAD], request_max_body_size=most_file_bytes)
    private = Router(
        "",
        route_handlers=[*pages.ROUTES, uploads],
        guards=[require_the_index],
        include_in_schema=False,
    )
    most_with_files = most_body_bytes + math.ceil(BASE64_GROWTH * most_file_bytes)
    with_files = Router("", route_handlers=WITH_FILES, request_max_body_size=most_with_files)
    with_token = Router(
        "",
        route_handlers=[*WITHOUT_FILES, with_files, private],
        guards=[admit, refuse_unknown_query],
        dependencies={
            "service": Provide(provide_service, sync_to_thread=False),
            "store": Provide(provide_store, sync_to_thread=False),
        },
    )
    static = create_static_files_router("/console", [STATIC])
    return Litestar(
        [with_token, console, static],  # the last two hold no data
        exception_handlers={Exception: respond_to_error},
        request_max_body_size=most_body_bytes,
        logging_config=None,
        openapi_config=OpenAPIConfig(
            "multidraft",
            version("multidraft"),
            path="/openapi.json",
            render_plugins=[JsonRenderPlugin(path="/", media_type=MediaType.JSON)],
            operation_id_creator=_name_of_handler,
            use_handler_docstrings=True,
            security=[{"token": []}],
            components=Components(
                security_schemes={"token": SecurityScheme("http", scheme="bearer")}
            ),
        ),
    )


@get("/", include_in_schema=False)
async def console() -> File:
    return File(STATIC / "index.html", content_disposition_type="inline", media_type="text/html")


def _name_of_handler(handler: HTTPRouteHandler, *_: object) -> str:
    return handler.handler_name
