"""Whose fault an error from such a server is, and what the user can do about it."""

from http import HTTPStatus

from multidraft.base.errors import ModelError, ModelUnavailable
from multidraft.model.endpoint import Endpoint
from multidraft.model.openai.wire import Failure
from multidraft.model.protocol import ModelMissing, TransientFailure

_WORTH_ANOTHER_TRY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def unreachable(endpoint: Endpoint) -> ModelUnavailable:
    return ModelUnavailable(
        f"no server answers at {endpoint.url}. Start it, or correct the url of {endpoint.set_by}."
    )


def not_this_api(endpoint: Endpoint, cause: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"{endpoint.url} does not answer as the OpenAI API does ({endpoint.quoted(cause)}). "
        f'Correct the url of {endpoint.set_by}. Most end in "/v1".'
    )


def missing(endpoint: Endpoint, model: str, served: list[str]) -> ModelMissing:
    has = f" It has: {endpoint.quoted(', '.join(served))}." if served else ""
    return ModelMissing(
        f'the server at {endpoint.url} has no model "{model}".{has} '
        "Name another, with --model or in the topology."
    )


def explained(endpoint: Endpoint, model: str, status: int, failure: Failure) -> ModelError:
    """The error for a response that is no success."""
    message = endpoint.quoted(failure.message)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return endpoint.refusal_of_key()
    if failure.is_overflow:
        return _overflow(message)
    if status == HTTPStatus.NOT_FOUND and model and "model" in message.lower():
        return missing(endpoint, model, served=[])
    if status == HTTPStatus.NOT_FOUND or status < HTTPStatus.BAD_REQUEST:
        return not_this_api(endpoint, f"status {status}")
    if status == HTTPStatus.SERVICE_UNAVAILABLE:  # as llama.cpp is while it loads the model
        return ModelUnavailable(f"the server at {endpoint.url} is not ready: {message}. Wait.")
    if status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _WORTH_ANOTHER_TRY:
        return ModelError(
            f"the server refused the call: {message}. Check the model and the schema."
        )
    return TransientFailure(f"the server failed: {message}")


def in_mid_stream(endpoint: Endpoint, failure: Failure) -> ModelError:
    message = endpoint.quoted(failure.message)
    if failure.is_overflow:
        return _overflow(message)
    return TransientFailure(f"the server failed: {message}")


def _overflow(message: str) -> ModelError:
    """No call can set such a server's context, so `[limits] context` is not the fix."""
    return ModelError(
        f"the prompt overflows the server's context: {message}. "
        'Start it with a larger one, or shorten the input with reader = "excerpt".'
    )
