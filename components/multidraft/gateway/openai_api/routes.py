"""The routes. A call holds its connection until its request ends, and hanging up cancels that."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, Protocol

import anyio
from litestar import Request, Response, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import FromPath, JSONBody
from litestar.response.streaming import ASGIStreamingResponse
from litestar.types import Receive, Scope, Send

from multidraft.app.request_store import RequestStore
from multidraft.base.values import storable
from multidraft.gateway.logins import Caller
from multidraft.gateway.openai_api import chat_reply, responses_reply
from multidraft.gateway.openai_api.call import Call, require_model
from multidraft.gateway.openai_api.chat_call import read_chat_call
from multidraft.gateway.openai_api.responses_call import read_responses_call
from multidraft.gateway.parameters import IdempotencyKey, Store, TheService
from multidraft.gateway.responses import CALLER_LEFT, EVENT_STREAM, REFUSALS
from multidraft.gateway.service import Service
from multidraft.story.story import Story


class Replies(Protocol):
    """How one route words a request's result."""

    def whole(self, call: Call, story: Story) -> dict[str, Any]:
        """For a request that has finished. Raises a Refusal if it has no answer."""

    def opening_events(self, call: Call, story: Story) -> list[bytes]: ...

    def closing_events(self, call: Call, story: Story) -> list[bytes]:
        """The rest of a stream, once its request has finished."""


@post(
    "/v1/chat/completions",
    summary="OpenAI's chat completions.",
    responses=REFUSALS,
    status_code=200,
)
async def chat_completions(
    service: TheService,
    store: Store,
    request: Request[Caller, Any, Any],
    data: JSONBody[dict[str, Any]],
    key: IdempotencyKey = None,
) -> Response[Any]:
    """`multidraft` has the request's id, outcome and confidence. Hanging up cancels it."""
    call = await sync_to_thread(read_chat_call, storable(data, "the body"), service.topology)
    return await _answer(service, store, call, key, chat_reply, request.receive)


@post("/v1/responses", summary="OpenAI's responses.", responses=REFUSALS, status_code=200)
async def responses(
    service: TheService,
    store: Store,
    request: Request[Caller, Any, Any],
    data: JSONBody[dict[str, Any]],
    key: IdempotencyKey = None,
) -> Response[Any]:
    """`multidraft` has the request's id, outcome and confidence. Hanging up cancels it."""
    body = storable(data, "the body")
    call = await sync_to_thread(read_responses_call, body, service.topology, service.story)
    return await _answer(service, store, call, key, responses_reply, request.receive)


async def _answer(
    service: Service,
    store: RequestStore,
    call: Call,
    key: str | None,
    replies: Replies,
    receive: Receive,
) -> Response[Any]:
    service.waiters.require_room()
    request_id = await sync_to_thread(_submit, service, store, call, key)
    if call.wants_stream:
        return _Stream(store, request_id, _events(service, call, request_id, replies))
    try:
        story = await _finished_unless_hung_up(service, request_id, receive)
    finally:
        await _cancel_if_unfinished(store, request_id)
    if story is None:
        return Response(None, status_code=CALLER_LEFT)
    return Response(replies.whole(call, story), headers={"x-request-id": request_id})


def _submit(service: Service, store: RequestStore, call: Call, key: str | None) -> str:
    if key:
        key = service.submitter.key_after_cancels(key)
    given = service.read_input(call.conversation.text, call.conversation.file)
    return service.submit(store, given, call.terms, key).request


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


class _Stream(Response[Any]):
    """However the stream ends, its request does too."""

    def __init__(self, store: RequestStore, request_id: str, events: AsyncIterator[bytes]) -> None:
        super().__init__(None)
        self._stream = _CancellingStream(store, request_id, events)

    def to_asgi_response(self, *_: Any, **__: Any) -> ASGIStreamingResponse:
        return self._stream


class _CancellingStream(ASGIStreamingResponse):
    def __init__(self, store: RequestStore, request_id: str, events: AsyncIterator[bytes]) -> None:
        super().__init__(iterator=events, media_type=EVENT_STREAM)
        self._store = store
        self._request_id = request_id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await _cancel_if_unfinished(self._store, self._request_id)


async def _events(
    service: Service, call: Call, request_id: str, replies: Replies
) -> AsyncIterator[bytes]:
    """No word can be sent before the decision, so the answer comes as one piece."""
    async with service.follow(request_id) as updates:
        story = await anext(updates)
        for event in replies.opening_events(call, story):
            yield event
        while not story.finished:
            story = await anext(updates)
            yield b": drafting\n\n"
    for event in replies.closing_events(call, story):
        yield event


async def _cancel_if_unfinished(store: RequestStore, request_id: str) -> None:
    with anyio.CancelScope(shield=True):
        # Looking first spares a finished request the write lock.
        if await sync_to_thread(store.log.queued, [request_id]):
            await sync_to_thread(store.cancel, request_id)


@get("/v1/models", summary="The one model, which is the topology.", responses=REFUSALS)
async def models(service: TheService) -> dict[str, Any]:
    return {"object": "list", "data": [_describe_model(service.topology.name)]}


@get("/v1/models/{name:path}", summary="That model, by its name.", responses=REFUSALS)
async def model(service: TheService, name: FromPath[str]) -> dict[str, Any]:
    require_model(name.removeprefix("/"), service.topology)
    return _describe_model(service.topology.name)


def _describe_model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "multidraft"}


ROUTES = (chat_completions, responses, models, model)
