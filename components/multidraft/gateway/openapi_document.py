"""The OpenAPI document, made from the routes' declarations and their handlers' docstrings."""

import inspect
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from multidraft.formats.schemas import Schema
from multidraft.gateway.routing import Route

_TEXT = {"type": "string"}
_ERROR = {"type": "object", "properties": {"message": _TEXT, "type": _TEXT, "code": _TEXT}}
_ERROR_BODY = {"type": "object", "properties": {"error": _ERROR}}


class _Schemas:
    """The JSON Schemas of all the types that some routes name."""

    def __init__(self, routes: Sequence[Route]) -> None:
        shapes: list[Any] = []
        for route in routes:
            shapes += [shape for shape in (route.body, route.query, route.reply) if shape]
        schemas, self.components = msgspec.json.schema_components(
            shapes, ref_template="#/components/schemas/{name}"
        )
        self._by_shape: dict[Any, Schema] = dict(zip(shapes, schemas, strict=True))

    def of(self, shape: Any) -> Schema:
        return self._by_shape.get(shape, {})

    def fields_of(self, struct: type) -> dict[str, Schema]:
        return dict(self.components[struct.__name__]["properties"])


def describe_routes(routes: Sequence[Route]) -> dict[str, Any]:
    schemas = _Schemas(routes)
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        path = route.path.replace(":path", "")  # Starlette's mark for a name that may have slashes
        operations = paths.setdefault(path, {})
        operations[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "multidraft", "version": version("multidraft")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: _Schemas) -> dict[str, Any]:
    docstring = inspect.getdoc(route.handler) or ""
    summary, _, description = docstring.partition("\n\n")
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": description,
        "parameters": _parameters(route, schemas),
        "responses": {
            "2XX": {
                "description": "Done.",
                "content": _content(schemas.of(route.reply), route.media),
            },
            "default": {"description": "Refused.", "content": _content(_ERROR_BODY)},
        },
    }
    if route.body:
        operation["requestBody"] = {"content": _content(schemas.of(route.body))}
    return operation


def _parameters(route: Route, schemas: _Schemas) -> list[dict[str, Any]]:
    parameters: list[dict[str, Any]] = []
    for name in re.findall(r"\{(\w+)", route.path):
        parameters.append({"name": name, "in": "path", "required": True, "schema": _TEXT})
    if route.query:
        for name, schema in schemas.fields_of(route.query).items():
            parameters.append({"name": name, "in": "query", "schema": schema})
    for name, meaning in route.headers.items():
        parameters.append({"name": name, "in": "header", "description": meaning, "schema": _TEXT})
    return parameters


def _content(schema: Schema, media: str = "application/json") -> dict[str, Any]:
    return {media: {"schema": schema}}
