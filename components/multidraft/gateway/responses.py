"""What goes out: JSON, server-sent events, and each error with its HTTP status."""

from typing import Any

import msgspec
from starlette.responses import Response

from multidraft.app.questions import NoSuchQuestion, QuestionClosed
from multidraft.app.submitter import KeyReused
from multidraft.base.errors import Backlog, Error, InputError

EVENT_STREAM = "text/event-stream"
CALLER_LEFT = 499  # nginx's status for a call that nobody waits for any more

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ERROR_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    # OpenAI's clients repeat a call that ends in a 5xx, which here would draft and act again.
    502: {"x-should-retry": "false"},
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
        case NoSuchQuestion():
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


def json_response(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def error_response(refusal: Refusal) -> Response:
    return json_response(error_body(refusal), refusal.status, _ERROR_HEADERS.get(refusal.status))


def error_body(refusal: Refusal) -> dict[str, Any]:
    """An error in OpenAI's shape, which every route uses."""
    return {
        "error": {
            "message": str(refusal).encode(errors="replace").decode(),
            "type": _error_type(refusal.status),
            "param": refusal.param,
            "code": refusal.code,
        }
    }


def _error_type(status: int) -> str:
    if status >= 500:
        return "server_error"
    return _ERROR_TYPES.get(status, "invalid_request_error")


def server_sent_event(value: Any, name: str | None = None) -> bytes:
    """One event. Its JSON has no line end that could start another."""
    data = b"data: " + msgspec.json.encode(value) + b"\n\n"
    if name is None:
        return data
    return f"event: {name}\n".encode() + data
