"""What goes out: JSON, server-sent events, and each error with its HTTP status."""

import logging
import re
from typing import Any
from urllib.parse import quote

import msgspec
from litestar import MediaType, Request, Response
from litestar.exceptions import HTTPException, SerializationException, ValidationException
from litestar.handlers import BaseRouteHandler
from litestar.openapi import ResponseSpec
from litestar.params import QueryParameter

from multidraft.app.forms import BadField
from multidraft.app.questions import NoSuchQuestion, QuestionClosed
from multidraft.app.reviewing.rulings import NoSuchRow, RowChanged
from multidraft.app.submitter import KeyReused
from multidraft.base.errors import Backlog, Error, InputError, describe
from multidraft.formats.validation import explain

logger = logging.getLogger(__name__)

EVENT_STREAM = "text/event-stream"
CALLER_LEFT = 499  # nginx's status for a call that nobody waits for any more

_JSON_ADVICE = "Send a JSON object, with no NaN in it."
# The framework checks all of a handler's arguments as one value, so a path starts with a name.
_LOCATED = re.compile(r"(?P<problem>.*) - at `\$\.(?P<name>\w+)(?P<rest>[^`]*)`", re.DOTALL)
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ERROR_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    # OpenAI's clients repeat a call that ends in a 5xx, which here would draft and act again.
    502: {"x-should-retry": "false"},
}


class ErrorDetail(msgspec.Struct):
    message: str
    type: str
    param: str | None
    code: str


class ErrorBody(msgspec.Struct):
    """An error in OpenAI's shape, which every route uses."""

    error: ErrorDetail


REFUSALS = {
    status: ResponseSpec(ErrorBody, generate_examples=False, description="Refused.")
    for status in (400, 401)
}


class Refusal(Error):
    """An HTTP status, with the API's name for the cause and the parameter that is at fault."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param


def refusal_of(error: Error) -> Refusal:
    match error:
        case Refusal():
            return error
        case RowChanged():
            return Refusal(409, "row_changed", str(error))
        case BadField():
            return Refusal(400, "bad_field", str(error), error.path)
        case NoSuchQuestion() | NoSuchRow():
            return Refusal(404, "not_found", str(error))
        case QuestionClosed():
            return Refusal(409, "question_closed", str(error))
        case KeyReused():
            return Refusal(409, "key_reused", str(error))
        case Backlog():
            return Refusal(429, "too_many_requests", str(error))
        case InputError():
            return Refusal(400, "invalid_request", str(error))
        case _:
            return Refusal(503, "unavailable", str(error))


def respond_to_error(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    """For whatever a route raises, and for the framework's own refusals."""
    if isinstance(error, Error):
        return error_response(refusal_of(error))
    if isinstance(error, ValidationException):
        return error_response(Refusal(400, "invalid_request", _misfit(request, error)))
    if isinstance(error, SerializationException | RecursionError):
        message = f"the body is not JSON: {describe(error)}. {_JSON_ADVICE}"
        return error_response(Refusal(400, "invalid_request", message))
    if isinstance(error, HTTPException) and error.status_code < 500:
        return error_response(_refusal_of_http(request, error))
    if not isinstance(error, HTTPException):  # else the caller left in the middle of its body
        logger.error("%s %s failed", request.method, request.scope["path"], exc_info=error)
    return error_response(Refusal(500, "server_error", describe(error)))


def _refusal_of_http(request: Request[Any, Any, Any], error: HTTPException) -> Refusal:
    if error.status_code == 413:
        most = request.route_handler.resolve_request_max_body_size()
        return Refusal(413, "too_large", f"the body is over {most:,} bytes.")
    if error.status_code == 400:
        return Refusal(
            400, "invalid_request", f"the body is not JSON: {error.detail}. {_JSON_ADVICE}"
        )
    message = f"{request.method} {request.scope['path']} is not supported. See /openapi.json."
    return Refusal(error.status_code, "unsupported", message)


def _misfit(request: Request[Any, Any, Any], error: ValidationException) -> str:
    """In the words that every other mistake in a value gets."""
    cause = error.__cause__
    located = _LOCATED.fullmatch(str(cause))
    if not isinstance(cause, msgspec.ValidationError) or located is None:
        is_bodiless = "'data'" in error.detail or "`data`" in str(cause)
        return f"the body is empty. {_JSON_ADVICE}" if is_bodiless else f"{error.detail}. Add it."
    name = located["name"]
    shape = request.route_handler.parsed_fn_signature.parameters[name].annotation
    inner = msgspec.ValidationError(f"{located['problem']} - at `${located['rest']}`")
    key = query_keys(request.route_handler).get(name)
    place = f"the query: {key}" if key else f"the path: {name}"
    return explain(inner, "the body" if name == "data" else place, shape)


def query_keys(handler: BaseRouteHandler) -> dict[str, str]:
    """By the name of the handler's argument."""
    keys = {}
    for name, parameter in handler.parsed_fn_signature.parameters.items():
        if isinstance(parameter.kwarg_definition, QueryParameter):
            keys[name] = parameter.kwarg_definition.name or name
    return keys


def error_response(refusal: Refusal) -> Response[Any]:
    headers = _ERROR_HEADERS.get(refusal.status)
    body = error_body(refusal)
    return Response(body, status_code=refusal.status, headers=headers, media_type=MediaType.JSON)


def error_body(refusal: Refusal) -> ErrorBody:
    message = str(refusal).encode(errors="replace").decode()
    return ErrorBody(ErrorDetail(message, _error_type(refusal.status), refusal.param, refusal.code))


def _error_type(status: int) -> str:
    if status >= 500:
        return "server_error"
    return _ERROR_TYPES.get(status, "invalid_request_error")


def download_headers(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def server_sent_event(value: Any, name: str | None = None) -> bytes:
    """One event. Its JSON has no line end that could start another."""
    data = b"data: " + msgspec.json.encode(value) + b"\n\n"
    if name is None:
        return data
    return f"event: {name}\n".encode() + data
