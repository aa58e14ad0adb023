"""OpenAI's chat API: the model's name is the topology's, and each completion is one request."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from multidraft.gateway.api import IDEMPOTENCY_HEADERS, IDEMPOTENCY_KEY
from multidraft.gateway.chat_call import ChatCall, read_chat_call, require_model
from multidraft.gateway.chat_reply import closing_events, completion, opening_event
from multidraft.gateway.responses import CALLER_LEFT, EVENT_STREAM, json_response
from multidraft.gateway.routing import Route
from multidraft.gateway.service import Service
from multidraft.story.story import Story


async def chat_completions(service: Service, request: Request, body: dict[str, Any]) -> Response:
    """OpenAI's chat completions.

    The field `multidraft` has the request's id, outcome and confidence. Hanging up cancels it.
    """
    call = await run_in_threadpool(read_chat_call, body, service.topology)
    service.waiters.require_room()
    key = request.headers.get(IDEMPOTENCY_KEY)
    request_id = await run_in_threadpool(_submit, service, call, key)
    if call.wants_stream:
        return _ChatStream(service, call, request_id)
    try:
        story = await _finished_unless_hung_up(service, request_id, request.receive)
    finally:
        await _cancel_if_unfinished(service, request_id)
    if story is None:
        return Response(status_code=CALLER_LEFT)
    return json_response(completion(call, story), headers={"x-request-id": request_id})


def _submit(service: Service, call: ChatCall, key: str | None) -> str:
    if key:
        key = service.submitter.key_after_cancels(key)
    return service.submit(call.text, call.terms, key).request


async def _finished_unless_hung_up(
    service: Service, request_id: str, receive: Receive
) -> Story | None:
    finished = asyncio.ensure_future(_finished(service, request_id))
    hung_up = asyncio.ensure_future(receive())  # the body is read, so nothing else can come
    try:
        await asyncio.wait([finished, hung_up], return_when=asyncio.FIRST_COMPLETED)
        return finished.result() if finished.done() else None
    finally:
        finished.cancel()
        hung_up.cancel()


async def _finished(service: Service, request_id: str) -> Story:
    async with service.follow(request_id) as updates:
        async for story in updates:
            if story.finished:
                break
    return story


class _ChatStream(StreamingResponse):
    """However the stream ends, its request does too."""

    def __init__(self, service: Service, call: ChatCall, request_id: str) -> None:
        super().__init__(_events(service, call, request_id), media_type=EVENT_STREAM)
        self._service = service
        self._request_id = request_id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await _cancel_if_unfinished(self._service, self._request_id)


async def _events(service: Service, call: ChatCall, request_id: str) -> AsyncIterator[bytes]:
    """No word can be sent before the decision, so the answer comes as one piece."""
    async with service.follow(request_id) as updates:
        story = await anext(updates)
        yield opening_event(call, story)
        while not story.finished:
            story = await anext(updates)
            yield b": drafting\n\n"
    for event in closing_events(call, story):
        yield event


async def _cancel_if_unfinished(service: Service, request_id: str) -> None:
    with anyio.CancelScope(shield=True):
        # Looking first spares a finished request the write lock.
        if await run_in_threadpool(service.store.log.queued, [request_id]):
            await run_in_threadpool(service.store.cancel, request_id)


def models(service: Service, _: Request) -> dict[str, Any]:
    """The one model, which is the topology."""
    return {"object": "list", "data": [_describe_model(service.topology.name)]}


def model(service: Service, request: Request) -> dict[str, Any]:
    """That model, by its name."""
    require_model(request.path_params["name"], service.topology)
    return _describe_model(service.topology.name)


def _describe_model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "multidraft"}


ROUTES = (
    Route(
        "POST",
        "/v1/chat/completions",
        chat_completions,
        body=dict[str, Any],
        headers=IDEMPOTENCY_HEADERS,
    ),
    Route("GET", "/v1/models", models),
    Route("GET", "/v1/models/{name:path}", model),
)
