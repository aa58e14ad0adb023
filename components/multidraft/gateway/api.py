"""The JSON API. The names of its types and handlers are public, through /openapi.json."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

import msgspec
from litestar import Response, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter
from litestar.response import Stream
from msgspec import UNSET

from multidraft.app import questions
from multidraft.app.feedback import (
    confirm_draft,
    feedback_in_force,
    give_answer,
    mark_wrong,
    objections_to,
)
from multidraft.app.inputs import Input
from multidraft.app.listing import list_requests
from multidraft.app.request_store import RequestStore
from multidraft.app.results import result_for_a_program
from multidraft.app.terms import Confidence, Terms
from multidraft.app.users import SHARED_TOKEN
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.gateway.guards import FOR_REVIEWERS
from multidraft.gateway.parameters import Before, Body, IdempotencyKey, Limit, Store, TheService
from multidraft.gateway.responses import EVENT_STREAM, REFUSALS, Refusal, server_sent_event
from multidraft.gateway.service import Service
from multidraft.runtime.snapshot import Snapshot
from multidraft.runtime.status import collect
from multidraft.story.plan_view import Question
from multidraft.story.result import Result, State, result_of
from multidraft.story.story import Story

VIA = "gateway"
Wait = Annotated[float, QueryParameter(ge=0, le=300)]
# To the framework, an argument that is called `state` is the application's own.
StateOrOutcome = Annotated[Literal[State, r.Outcome] | None, QueryParameter(name="state")]


class Submission(Body):
    text: str
    id: str | None = None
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


async def _result_within(service: Service, request_id: str, seconds: float) -> Result:
    deadline = time.monotonic() + seconds
    async with service.follow(request_id) as updates:
        async for story in updates:
            if story.waiting or time.monotonic() >= deadline:
                break
    return await sync_to_thread(result_for_a_program, service.store, story)


@post("/api/requests", summary="Submit a request.", responses=REFUSALS)
async def submit(
    service: TheService,
    store: Store,
    data: JSONBody[Submission],
    key: IdempotencyKey = None,
    wait: Wait = 0,
) -> Response[Result]:
    """It is on disk when this returns: 201 if it is new, else 200. `wait` is as for its result."""
    given = await sync_to_thread(service.read_input, data.text)
    return await submitted_result(service, store, given, data.terms(), key, data.id, wait)


async def submitted_result(
    service: Service,
    store: RequestStore,
    given: Input,
    terms: Terms,
    key: str | None,
    row: str | None,
    wait: float,
) -> Response[Result]:
    if wait:
        service.waiters.require_room()  # first, so that a refused call leaves no request behind
    admission = await sync_to_thread(service.submit, store, given, terms, key, row)
    return Response(
        await _result_within(service, admission.request, wait),
        status_code=201 if admission.is_new else 200,
        headers={"Location": f"/api/requests/{admission.request}"},
    )


@get(
    "/api/requests",
    summary="List the requests, newest first.",
    responses=REFUSALS,
    sync_to_thread=True,
)
def requests(
    store: Store,
    search: FromQuery[str] = "",
    wanted_state: StateOrOutcome = None,
    before: Before = None,
    limit: Limit = 50,
) -> Page:
    """`search` is words of the input, the answer or an id, and `state` is a state or an outcome.

    Give a page's `before` to get the next, until it is null.
    """
    page = list_requests(store, limit, before=before, search=search, state=wanted_state)
    return Page(page.requests, page.before)


@get("/api/requests/{id:str}", summary="A request's result.", responses=REFUSALS)
async def result(service: TheService, id: FromPath[str], wait: Wait = 0) -> Result:
    """With `wait`, once it has finished or waits for the operator, or after so many seconds."""
    if wait:
        service.waiters.require_room()
    return await _result_within(service, id, wait)


@get(
    "/api/requests/{id:str}/events",
    summary="Follow a request.",
    responses=REFUSALS,
    media_type=EVENT_STREAM,
)
async def events(service: TheService, id: FromPath[str]) -> Stream:
    """Each `progress` event is its result so far. The last event is `result`."""
    # Once the stream has begun, it is too late for a 404.
    story = await sync_to_thread(service.story, id)
    service.waiters.require_room()
    return Stream(_result_events(service, story.id), media_type=EVENT_STREAM)


async def _result_events(service: Service, request_id: str) -> AsyncIterator[bytes]:
    previous = None
    async with service.follow(request_id) as updates:
        async for story in updates:
            current = await sync_to_thread(result_of, story)
            if current == previous:
                yield b": waiting\n\n"
            else:
                yield server_sent_event(current, "result" if story.finished else "progress")
            previous = current


@post(
    "/api/requests/{id:str}/cancel",
    summary="Stop a request.",
    responses=REFUSALS,
    status_code=200,
    sync_to_thread=True,
)
def cancel(service: TheService, store: Store, id: FromPath[str]) -> Result:
    """One that has finished is left as it is."""
    story = service.story(id)
    store.cancel(story.id)
    return result_of(service.story(story.id))


@post(
    "/api/requests/{id:str}/feedback",
    summary="Record the right answer.",
    responses=REFUSALS,
    status_code=200,
    opt=FOR_REVIEWERS,
    sync_to_thread=True,
)
def feedback(
    service: TheService, store: Store, id: FromPath[str], data: JSONBody[Correction]
) -> dict[str, Any]:
    """Give one of: the `answer`; `right` or `wrong`, of the one given; the draft to `pick`.

    If the answer breaks one of the job's checks, the reply has `warnings`.
    """
    has_answer = data.answer is not UNSET
    if [has_answer, data.right, data.wrong, bool(data.pick)].count(True) != 1:
        raise InputError("give one of answer, right, wrong and pick.")
    story = service.story(id)
    if has_answer:
        recorded = give_answer(store, story, data.answer, VIA)
    elif data.wrong:
        recorded = mark_wrong(store, story, VIA)
    else:
        if data.right and store.user != SHARED_TOKEN:
            _refuse_to_erase_a_correction(store, story)
        recorded = confirm_draft(store, story, data.pick, VIA)
    reply = {"request": story.id, "answer": recorded.answer, "wrong": data.wrong}
    if warnings := objections_to(store, story, recorded):
        reply["warnings"] = warnings
    return reply


def _refuse_to_erase_a_correction(store: RequestStore, story: Story) -> None:
    earlier = feedback_in_force(store, story)
    if earlier is None or earlier.key in (None, story.decision.winning_key):
        return
    raise Refusal(
        409,
        "row_changed",
        f"{earlier.user or 'someone'} has corrected this answer, and `right` would erase that. "
        "To overrule it, give the `answer`.",
    )


@get(
    "/api/questions",
    summary="What waits for the operator, oldest first.",
    responses=REFUSALS,
    sync_to_thread=True,
)
def open_questions(store: Store) -> list[Question]:
    return questions.open_questions(store.log)


@post(
    "/api/questions/{id:str}",
    summary="Reply to a question.",
    responses=REFUSALS,
    status_code=200,
    sync_to_thread=True,
)
def respond(store: Store, id: FromPath[str], data: JSONBody[Reply]) -> dict[str, Any]:
    """The value "yes" approves, and "no" refuses."""
    reply = questions.respond(store, id, data.value, VIA)
    return {"question": reply.question, "request": reply.request, "value": reply.value}


@get("/api/status", summary="Every component's snapshot.", responses=REFUSALS, sync_to_thread=True)
def status(store: Store) -> list[Snapshot]:
    return collect(store.home)


ROUTES = (submit, requests, result, events, cancel, feedback, open_questions, respond, status)
