"""OpenAI's chat API: the model's name is the topology's, and each completion is one request."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import anyio
from litestar import Request, Response, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import FromPath, JSONBody
from litestar.response.streaming import ASGIStreamingResponse
from litestar.types import Receive, Scope, Send

from multidraft.app.request_store import RequestStore
from multidraft.base.values import storable
from multidraft.gateway.chat_call import ChatCall, read_chat_call, require_model
from multidraft.gateway.chat_reply import closing_events, completion, opening_event
from multidraft.gateway.logins import Caller
from multidraft.gateway.parameters import IdempotencyKey, Store, TheService
from multidraft.gateway.responses import CALLER_LEFT, EVENT_STREAM, REFUSALS
from multidraft.gateway.service import Service
from multidraft.story.story import Story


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
    service.waiters.require_room()
    request_id = await sync_to_thread(_submit, service, store, call, key)
    if call.wants_stream:
        return _ChatStream(service, store, call, request_id)
    try:
        story = await _finished_unless_hung_up(service, request_id, request.receive)
    finally:
        await _cancel_if_unfinished(store, request_id)
    if story is None:
        return Response(None, status_code=CALLER_LEFT)
    return Response(completion(call, story), headers={"x-request-id": request_id})


def _submit(service: Service, store: RequestStore, call: ChatCall, key: str | None) -> str:
    if key:
        key = service.submitter.key_after_cancels(key)
    return service.submit(store, call.text, call.terms, key).request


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


class _ChatStream(Response[Any]):
    """However the stream ends, its request does too."""

    def __init__(
        self, service: Service, store: RequestStore, call: ChatCall, request_id: str
    ) -> None:
        super().__init__(None)
        self._stream = _CancellingStream(store, request_id, _events(service, call, request_id))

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


ROUTES = (chat_completions, models, model)
