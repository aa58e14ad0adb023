"""One streamed chat call in Ollama's wire format, and what its failures mean."""

import json
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import httpx

from multidraft.base.errors import ModelError, describe
from multidraft.model.cancellation import run_cancellable
from multidraft.model.endpoint import CONNECT_TIMEOUT, Endpoint
from multidraft.model.ollama import connection, models
from multidraft.model.protocol import (
    ALTERNATIVES,
    ENDED_NORMALLY,
    ChatCall,
    StreamedReply,
    Token,
    TransientFailure,
    context_overflow,
)

if TYPE_CHECKING:
    import ollama
    from ollama._types import Logprob

# Ollama's default was 1.1, and is 1.0 in later versions. A penalty keeps a small model's free text
# from going in circles. In other JSON it works against copying a value from the prompt.
REPEAT_PENALTY = 1.1
REPEAT_PENALTY_IN_JSON = 1.0


def stream_reply(
    endpoint: Endpoint, call: ChatCall, reply: StreamedReply, halt: threading.Event
) -> None:
    """Fill `reply`. Raises unless Ollama ended it properly."""
    try:
        run_cancellable(_receive(endpoint, call, reply), halt, call.timeout)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise connection.unreachable(endpoint) from None
    except (httpx.HTTPError, ValueError) as error:
        raise TransientFailure(f"the reply broke off: {endpoint.quoted(describe(error))}") from None
    except connection.library().ResponseError as error:
        raise _explain_refusal(endpoint, call, error) from None
    if reply.end_reason is None:
        raise TransientFailure("the reply ended before the model said that it was done")


class _NoTruncation(httpx.AsyncHTTPTransport):
    """Adds two fields that the library's `chat` cannot send.

    Without them Ollama silently cuts a prompt, or shifts it out, once the context is full.
    """

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        body = json.loads(request.content) | {"truncate": False, "shift": False}
        headers = dict(request.headers)
        headers.pop("content-length", None)
        amended = httpx.Request(
            "POST", request.url, headers=headers, json=body, extensions=request.extensions
        )
        return await super().handle_async_request(amended)


async def _receive(endpoint: Endpoint, call: ChatCall, reply: StreamedReply) -> None:
    client = connection.library().AsyncClient(
        endpoint.url,
        headers=endpoint.headers,
        transport=_NoTruncation(verify=endpoint.tls_context),
        timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
    )
    options = {
        "num_ctx": call.context_tokens,
        "num_predict": call.reply_tokens,
        "temperature": call.temperature,
        "seed": call.seed,
        "repeat_penalty": REPEAT_PENALTY if _is_free_text(call.schema) else REPEAT_PENALTY_IN_JSON,
    }
    async with client:
        parts = await client.chat(
            call.model,
            call.messages,
            options=options,
            format=call.schema,
            stream=True,
            think=call.think,
            logprobs=call.logprobs or None,
            top_logprobs=ALTERNATIVES if call.logprobs else None,
        )
        async for part in parts:
            _add_part(reply, part)


def _add_part(reply: StreamedReply, part: "ollama.ChatResponse") -> None:
    reply.text += part.message.content or ""
    reply.thinking += part.message.thinking or ""
    if not part.message.thinking:
        reply.tokens += [_token(entry) for entry in part.logprobs or ()]
    if not part.done:
        reply.output_tokens += 1  # an estimate, which stands if the last part never comes
        return
    reply.end_reason = part.done_reason or ENDED_NORMALLY
    reply.prompt_tokens = part.prompt_eval_count or 0
    reply.output_tokens = part.eval_count or reply.output_tokens
    reply.load_seconds = (part.load_duration or 0) / 1e9


def _token(entry: "Logprob") -> Token:
    alternatives = {other.token: other.logprob for other in reversed(entry.top_logprobs or ())}
    return Token(entry.token, entry.logprob, alternatives)


def _explain_refusal(
    endpoint: Endpoint, call: ChatCall, error: "ollama.ResponseError"
) -> ModelError:
    status = error.status_code
    message = endpoint.quoted(error.error)
    if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        return endpoint.refusal_of_key()
    if status == httpx.codes.NOT_FOUND:
        return models.missing(call.model)
    if "context length" in message or "context size" in message:
        return context_overflow(call.context_tokens)
    if httpx.codes.is_client_error(status) and status != httpx.codes.TOO_MANY_REQUESTS:
        return ModelError(f"Ollama refused the call: {message}. Check the model and the schema.")
    return TransientFailure(f"Ollama failed: {message}")


def _is_free_text(schema: Mapping[str, Any] | None) -> bool:
    """Bare, or as the only field of an object."""
    return schema is None or list(schema.get("properties", {}).values()) == [{"type": "string"}]
