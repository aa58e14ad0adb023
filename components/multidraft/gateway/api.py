"""The JSON API. The names of its types and handlers are public, through /openapi.json."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from multidraft.app import questions
from multidraft.app.feedback import confirm_draft, give_answer, mark_wrong
from multidraft.app.listing import list_requests
from multidraft.app.terms import Confidence, Terms
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.gateway.responses import EVENT_STREAM, json_response, server_sent_event
from multidraft.gateway.routing import Parameters, Route
from multidraft.gateway.service import Service
from multidraft.runtime.snapshot import Snapshot
from multidraft.runtime.status import collect
from multidraft.story.plan_view import Question
from multidraft.story.result import Result, State, result_of

VIA = "gateway"
IDEMPOTENCY_KEY = "Idempotency-Key"
IDEMPOTENCY_HEADERS = {
    IDEMPOTENCY_KEY: "The same key gives the same request, and with another body a 409."
}


class Submission(Parameters):
    text: str
    conversation: str | None = None
    require: r.Outcome | None = None
    min_confidence: Confidence | None = None
    read_only: bool = False
    plan_only: bool = False
    recipe: str | None = None
    family: str | None = None

    def terms(self) -> Terms:
        return Terms(
            conversation=self.conversation,
            require=self.require,
            min_confidence=self.min_confidence,
            read_only=self.read_only,
            plan_only=self.plan_only,
            recipe=self.recipe,
            family=self.family,
        )


class Wait(Parameters):
    wait: Annotated[float, Meta(ge=0, le=300)] = 0


class Search(Parameters):
    search: str = ""
    state: State | r.Outcome | None = None
    before: Annotated[int, Meta(ge=1, le=2**62)] | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


class Page(msgspec.Struct):
    requests: list[dict[str, Any]]
    before: int | None


class Correction(Parameters):
    answer: Any = UNSET
    right: bool = False
    wrong: bool = False
    pick: str | None = None


class Reply(Parameters):
    value: Any


async def submit(service: Service, request: Request, body: Submission, query: Wait) -> Response:
    """Submit a request.

    It is on disk when this returns: 201 if it is new, else 200. `wait` is as for its result.
    """
    if query.wait:
        service.waiters.require_room()  # first, so that a refused call leaves no request behind
    key = request.headers.get(IDEMPOTENCY_KEY)
    admission = await run_in_threadpool(service.submit, body.text, body.terms(), key)
    return json_response(
        await _result_within(service, admission.request, query.wait),
        status=201 if admission.is_new else 200,
        headers={"Location": f"/api/requests/{admission.request}"},
    )


def requests(service: Service, _: Request, query: Search) -> Page:
    """List the requests, newest first.

    `search` is words of the input, the answer or an id, and `state` is a state or an outcome.
    Give a page's `before` to get the next, until it is null.
    """
    page = list_requests(
        service.store, query.limit, before=query.before, search=query.search, state=query.state
    )
    return Page(page.requests, page.before)


async def result(service: Service, request: Request, query: Wait) -> Result:
    """A request's result.

    With `wait`, once it has finished or waits for the operator, or after so many seconds.
    """
    if query.wait:
        service.waiters.require_room()
    return await _result_within(service, request.path_params["id"], query.wait)


async def _result_within(service: Service, request_id: str, seconds: float) -> Result:
    deadline = time.monotonic() + seconds
    async with service.follow(request_id) as updates:
        async for story in updates:
            if story.waiting or time.monotonic() >= deadline:
                break
    return await run_in_threadpool(result_of, story)


async def events(service: Service, request: Request) -> Response:
    """Follow a request.

    Each `progress` event is its result so far. The last event is `result`.
    """
    # Once the stream has begun, it is too late for a 404.
    story = await run_in_threadpool(service.story, request.path_params["id"])
    service.waiters.require_room()
    return StreamingResponse(_result_events(service, story.id), media_type=EVENT_STREAM)


async def _result_events(service: Service, request_id: str) -> AsyncIterator[bytes]:
    previous = None
    async with service.follow(request_id) as updates:
        async for story in updates:
            current = await run_in_threadpool(result_of, story)
            if current == previous:
                yield b": waiting\n\n"
            else:
                yield server_sent_event(current, "result" if story.finished else "progress")
            previous = current


def cancel(service: Service, request: Request) -> Result:
    """Stop a request. One that has finished is left as it is."""
    story = service.story(request.path_params["id"])
    service.store.cancel(story.id)
    return result_of(service.story(story.id))


def feedback(service: Service, request: Request, body: Correction) -> dict[str, Any]:
    """Record the right answer.

    Give one of: the `answer`; `right` or `wrong`, of the one that was given; the draft to `pick`.
    """
    has_answer = body.answer is not UNSET
    if [has_answer, body.right, body.wrong, bool(body.pick)].count(True) != 1:
        raise InputError("give one of answer, right, wrong and pick.")
    story = service.story(request.path_params["id"])
    if has_answer:
        recorded = give_answer(service.store, story, body.answer, VIA)
    elif body.wrong:
        recorded = mark_wrong(service.store, story, VIA)
    else:
        recorded = confirm_draft(service.store, story, body.pick, VIA)
    return {"request": story.id, "answer": recorded.answer, "wrong": body.wrong}


def open_questions(service: Service, _: Request) -> list[Question]:
    """What waits for the operator, oldest first."""
    return questions.open_questions(service.store.log)


def respond(service: Service, request: Request, body: Reply) -> dict[str, Any]:
    """Reply to a question. "yes" approves, and "no" refuses."""
    reply = questions.respond(service.store, request.path_params["id"], body.value, VIA)
    return {"question": reply.question, "request": reply.request, "value": reply.value}


def status(service: Service, _: Request) -> list[Snapshot]:
    """Every component's snapshot."""
    return collect(service.home)


ROUTES = (
    Route(
        "POST",
        "/api/requests",
        submit,
        body=Submission,
        query=Wait,
        reply=Result,
        headers=IDEMPOTENCY_HEADERS,
    ),
    Route("GET", "/api/requests", requests, query=Search, reply=Page),
    Route("GET", "/api/requests/{id}", result, query=Wait, reply=Result),
    Route("GET", "/api/requests/{id}/events", events, media=EVENT_STREAM),
    Route("POST", "/api/requests/{id}/cancel", cancel, reply=Result),
    Route("POST", "/api/requests/{id}/feedback", feedback, body=Correction),
    Route("GET", "/api/questions", open_questions, reply=list[Question]),
    Route("POST", "/api/questions/{id}", respond, body=Reply),
    Route("GET", "/api/status", status, reply=list[Snapshot]),
)
