"""The JSON API."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from multidraft.app import operator as questions
from multidraft.app.listing import summaries
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.gateway.service import Refusal, Service
from multidraft.gateway.web import Body, Route, event, json_response
from multidraft.runtime.status import Snapshot, collect
from multidraft.story.plan_view import Question
from multidraft.story.result import Result, State, answer_of, result_of

MOST_SEARCHED = 5000
KEY = {"Idempotency-Key": "The same key gives the same request, and with another body a 409."}


class Submission(Body):
    text: str
    conversation: str | None = None
    require: r.Outcome | None = None
    min_confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    read_only: bool = False
    plan_only: bool = False
    recipe: str | None = None
    family: str | None = None


class Wait(Body):
    wait: Annotated[float, Meta(ge=0, le=300)] = 0


class Search(Body):
    search: str = ""
    state: State | r.Outcome | None = None
    before: Annotated[int, Meta(ge=1, le=2**62)] | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


class Page(msgspec.Struct):
    requests: list[dict[str, Any]]
    before: int | None


class Correction(Body):
    answer: Any = UNSET
    right: bool = False
    wrong: bool = False
    pick: str | None = None


class Reply(Body):
    value: Any


async def _after(service: Service, request: str, seconds: float) -> Result:
    give_up = time.monotonic() + seconds
    if seconds:
        service.make_room_for_a_waiter()
    async with aclosing(service.following(request)) as stories:
        async for story in stories:
            if story.waiting or time.monotonic() >= give_up:
                break
    return await run_in_threadpool(result_of, story)


async def submit(service: Service, request: Request, body: Submission, query: Wait) -> Response:
    """Submit a request.

    It is on disk when this returns: 201 if it is new, else 200. `wait` is as for its result.
    """
    terms, key = msgspec.structs.asdict(body), request.headers.get("idempotency-key")
    made, is_new = await run_in_threadpool(service.submit, terms.pop("text"), key, **terms)
    result = await _after(service, made, query.wait)
    return json_response(result, 201 if is_new else 200, {"Location": f"/api/requests/{made}"})


def requests(service: Service, _: Request, query: Search) -> Page:
    """List the requests, newest first.

    `search` is words of the input, the answer or an id, and `state` is a state or an outcome.
    Give a page's `before` to get the next, until it is null.
    """
    return Page(
        *summaries(
            service.store.log,
            query.limit,
            query.before,
            query.search,
            query.state,
            MOST_SEARCHED,
        )
    )


async def result(service: Service, request: Request, query: Wait) -> Result:
    """A request's result.

    With `wait`, once it has finished or waits for the operator, or after so many seconds.
    """
    return await _after(service, request.path_params["id"], query.wait)


async def events(service: Service, request: Request) -> Response:
    """Follow a request.

    Each `progress` event is its result so far. The last event is `result`.
    """
    wanted = (await run_in_threadpool(service.story, request.path_params["id"])).id
    service.make_room_for_a_waiter()

    async def stream() -> AsyncIterator[bytes]:
        last = None
        async with aclosing(service.following(wanted)) as stories:
            async for story in stories:
                now = await run_in_threadpool(result_of, story)
                name = "result" if story.finished else "progress"
                yield b": waiting\n\n" if now == last else event(now, name)
                last = now

    return StreamingResponse(stream(), media_type="text/event-stream")


def cancel(service: Service, request: Request) -> Result:
    """Stop a request. One that has finished is left as it is."""
    service.store.cancel(service.story(request.path_params["id"]).id)
    return result_of(service.story(request.path_params["id"]))


def feedback(service: Service, request: Request, body: Correction) -> dict[str, Any]:
    """Record the right answer.

    Give one of: the `answer`; `right` or `wrong`, of the one that was given; the draft to `pick`.
    """
    if sum([body.answer is not UNSET, body.right, body.wrong, bool(body.pick)]) != 1:
        raise InputError("give one of answer, right, wrong and pick.")
    story = service.store.decided(service.story(request.path_params["id"]))
    value = answer_of(result_of(story), body.pick) if body.right or body.pick else body.answer
    told = service.store.feedback(
        story, None if body.wrong else value, "gateway", known=not body.wrong
    )
    return {"request": story.id, "answer": told.answer, "wrong": body.wrong}


def open_questions(service: Service, _: Request) -> list[Question]:
    """What waits for the operator, oldest first."""
    return questions.open_questions(service.store.log)


def respond(service: Service, request: Request, body: Reply) -> dict[str, Any]:
    """Reply to a question. "yes" approves, and "no" refuses."""
    try:
        asked = questions.find_question(service.store.log, request.path_params["id"])
    except InputError as error:
        raise Refusal(404, "not_found", str(error)) from None
    value = questions.read_reply(asked.record, body.value, typed=False)
    try:
        questions.respond(service.store.log, asked, value, "gateway")
    except InputError as error:
        raise Refusal(409, "question_closed", str(error)) from None
    return {"question": asked.id, "request": asked.request, "value": value}


def status(service: Service, _: Request) -> list[Snapshot]:
    """Every component's snapshot."""
    return collect(service.services.home)


ROUTES = (
    Route("POST", "/api/requests", submit, Submission, Wait, Result, headers=KEY),
    Route("GET", "/api/requests", requests, query=Search, reply=Page),
    Route("GET", "/api/requests/{id}", result, query=Wait, reply=Result),
    Route("GET", "/api/requests/{id}/events", events, media="text/event-stream"),
    Route("POST", "/api/requests/{id}/cancel", cancel, reply=Result),
    Route("POST", "/api/requests/{id}/feedback", feedback, Correction),
    Route("GET", "/api/questions", open_questions, reply=list[Question]),
    Route("POST", "/api/questions/{id}", respond, Reply),
    Route("GET", "/api/status", status, reply=list[Snapshot]),
)
