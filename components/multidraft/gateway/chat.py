"""OpenAI's chat API: the model's name is the topology's, and each completion is one request."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

import anyio
import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.schemas import check_schema
from multidraft.gateway.api import KEY
from multidraft.gateway.service import Refusal, Service
from multidraft.gateway.web import Route, error_body, event, json_response
from multidraft.story.result import Result, result_of
from multidraft.story.story import Story

# Each voice has its own sampling and length, so these are accepted and named in `ignored`.
IGNORED = (
    *("temperature", "top_p", "seed", "frequency_penalty", "presence_penalty", "max_tokens"),
    *("max_completion_tokens", "user", "metadata", "store", "service_tier", "reasoning_effort"),
)
HARMLESS: dict[str, Any] = {
    "n": 1,
    "logprobs": False,
    "tool_choice": "none",
    "modalities": ["text"],
}
USED = ("model", "messages", "stream", "stream_options", "response_format")


class Message(msgspec.Struct):
    role: str
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[Any] | None = None


class Completion(msgspec.Struct):
    model: str
    messages: list[Message]
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None


def _unsupported(param: str, what: str | None = None) -> Refusal:
    return Refusal(400, "unsupported_parameter", f"{what or param} is not supported.", param)


def _text(message: Message, number: int) -> str:
    place = f"messages[{number}]"
    if message.role not in ("system", "developer", "user", "assistant") or message.tool_calls:
        raise _unsupported(place, "a message of a tool, or with tool calls,")
    if not isinstance(message.content, list):
        return message.content or ""
    if any(
        part.get("type") != "text" or not isinstance(part.get("text"), str)
        for part in message.content
    ):
        raise _unsupported(f"{place}.content", "content that is not text")
    return "\n".join(part["text"] for part in message.content)


def _schema(form: dict[str, Any] | None, own: dict[str, Any] | None) -> dict[str, Any] | None:
    """A caller may give a task a schema, but not replace one: the checks rely on it."""
    kind = (form or {}).get("type", "text")
    if kind == "text" or (kind == "json_object" and own):
        return None
    given = (form or {}).get("json_schema")
    schema = given.get("schema") if isinstance(given, dict) else None
    schema = {"type": "object"} if kind == "json_object" else schema
    if kind not in ("json_schema", "json_object") or not isinstance(schema, dict):
        raise _unsupported("response_format", "a format with no JSON Schema")
    if own and schema != own:
        raise _unsupported("response_format", "another schema than the topology's own")
    try:
        check_schema(schema, "response_format")
    except InputError as error:
        raise Refusal(400, "invalid_request", str(error), "response_format") from None
    return None if own else schema


def _terms(service: Service, body: dict[str, Any]) -> tuple[Completion, str, dict[str, Any]]:
    for name, value in body.items():
        if name not in (*USED, *IGNORED) and value not in (None, [], {}, HARMLESS.get(name)):
            raise _unsupported(name, f"that value of {name}" if name in HARMLESS else None)
    try:
        asked = msgspec.convert(body, Completion)
    except msgspec.ValidationError as error:
        raise InputError(f"{str(error).replace('`', '')}.") from None
    _find_model(service, asked.model)
    said = [(each.role, _text(each, n)) for n, each in enumerate(asked.messages)]
    turns: list[list[str]] = [[]]
    history = []
    for role, text in said:
        if role == "user":
            turns[-1].append(text)
        elif role == "assistant":
            history.append(("\n\n".join(turns[-1]), text))
            turns.append([])
    if not turns[-1]:
        raise Refusal(400, "invalid_request", "the last message must be the user's.", "messages")
    terms = {
        "instruction": "\n".join(text for role, text in said if role in ("system", "developer"))
        or None,
        "history": tuple(history),
        "schema": _schema(asked.response_format, service.topology.task.schema),
    }
    return asked, "\n\n".join(turns[-1]), terms


class _Exchange:
    def __init__(
        self, service: Service, request: str, asked: Completion, ignored: list[str]
    ) -> None:
        self._service, self._request, self._asked, self._ignored = service, request, asked, ignored

    async def ended(self) -> Story:
        async with aclosing(self._service.following(self._request)) as stories:
            async for story in stories:
                if story.finished:
                    break
        return story

    def _head(self, story: Story, kind: str) -> dict[str, Any]:
        made = {"id": f"chatcmpl-{story.id}", "object": kind, "created": int(story.submission.at)}
        return made | {"model": self._asked.model}

    def _parts(self, result: Result) -> tuple[str, dict[str, Any], dict[str, int]]:
        if result.state != "done":
            why = f"{result.error or 'it was cancelled'} (request {result.request})"
            raise Refusal(502, "no_answer" if result.error else "cancelled", why)
        wants_json = (self._asked.response_format or {}).get("type", "text") != "text"
        content = (
            json.dumps(result.answer, ensure_ascii=False) if wants_json else as_text(result.answer)
        )
        extra = {
            key: getattr(result, key) for key in ("request", "outcome", "confidence", "reason")
        }
        used = {
            "prompt_tokens": result.usage.prompt_tokens,
            "completion_tokens": result.usage.output_tokens,
        }
        return (
            content,
            extra | {"ignored": self._ignored},
            used | {"total_tokens": sum(used.values())},
        )

    def whole(self, story: Story) -> dict[str, Any]:
        content, extra, usage = self._parts(result_of(story))
        message = {"role": "assistant", "content": content, "refusal": None}
        choice = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}
        return self._head(story, "chat.completion") | {
            "choices": [choice],
            "usage": usage,
            "multidraft": extra,
        }

    async def chunks(self) -> AsyncIterator[bytes]:
        """No word can be sent before the decision, so the answer comes as one piece."""

        def chunk(delta: dict[str, Any] | None, finish: str | None = None, **more: Any) -> bytes:
            choices = (
                [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
            )
            return event(self._head(story, "chat.completion.chunk") | {"choices": choices, **more})

        began = False
        async with aclosing(self._service.following(self._request)) as stories:
            async for story in stories:
                yield (
                    b": drafting\n\n"
                    if began
                    else chunk(
                        {"role": "assistant", "content": ""}, multidraft={"request": story.id}
                    )
                )
                began = True
        try:
            content, extra, usage = self._parts(result_of(story))
        except Refusal as refusal:
            yield event(error_body(refusal))
            return
        yield chunk({"content": content})
        yield chunk({}, "stop", multidraft=extra)
        if (self._asked.stream_options or {}).get("include_usage"):
            yield chunk(None, usage=usage)
        yield b"data: [DONE]\n\n"


class _Cancelling(StreamingResponse):
    """However the stream ends, its request does too."""

    service: Service
    request: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await _end(self.service, self.request)


async def _end(service: Service, request: str) -> None:
    with anyio.CancelScope(shield=True):
        if await run_in_threadpool(service.store.log.queued, [request]):
            await run_in_threadpool(service.store.cancel, request)


async def chat_completions(service: Service, request: Request, body: dict[str, Any]) -> Response:
    """OpenAI's chat completions.

    The field `multidraft` has the request's id, outcome and confidence. Hanging up cancels it.
    """
    asked, text, terms = await run_in_threadpool(_terms, service, body)
    service.make_room_for_a_waiter()
    key = await run_in_threadpool(service.key_for_a_chat, request.headers.get("idempotency-key"))
    made, _ = await run_in_threadpool(service.submit, text, key, **terms)
    exchange = _Exchange(service, made, asked, [k for k in IGNORED if body.get(k) is not None])
    if asked.stream:
        response = _Cancelling(exchange.chunks(), media_type="text/event-stream")
        response.service, response.request = service, made
        return response
    ended, hung_up = (
        asyncio.ensure_future(exchange.ended()),
        asyncio.ensure_future(request.receive()),
    )
    try:
        await asyncio.wait([ended, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not ended.done():
            return Response(status_code=499)
        return json_response(exchange.whole(ended.result()), headers={"x-request-id": made})
    finally:
        ended.cancel()
        hung_up.cancel()
        await _end(service, made)


def _find_model(service: Service, name: str) -> dict[str, Any]:
    if name != (own := service.topology.name):
        raise Refusal(404, "model_not_found", f'there is no model "{name}". Use "{own}".', "model")
    return {"id": own, "object": "model", "created": 0, "owned_by": "multidraft"}


def models(service: Service, _: Request) -> dict[str, Any]:
    """The one model, which is the topology."""
    return {"object": "list", "data": [_find_model(service, service.topology.name)]}


def model(service: Service, request: Request) -> dict[str, Any]:
    """That model, by its name."""
    return _find_model(service, request.path_params["name"])


ROUTES = (
    Route("POST", "/v1/chat/completions", chat_completions, dict[str, Any], headers=KEY),
    Route("GET", "/v1/models", models),
    Route("GET", "/v1/models/{name:path}", model),
)
