"""One request in full, and the operator's questions."""

import time
from typing import Any

from litestar import get, post
from litestar.params import FromPath, JSONBody

from multidraft.app import questions
from multidraft.app.feedback import feedback_in_force
from multidraft.app.forms import form_of, read_form, require_fit
from multidraft.app.request_store import RequestStore
from multidraft.app.timeline import Span, spans_of
from multidraft.gateway.guards import WITHOUT_THE_INDEX
from multidraft.gateway.parameters import Filled, Store, TheService
from multidraft.story.plan_view import Question
from multidraft.story.result import result_of
from multidraft.story.story import Story

VIA = "console"
MOST_SPANS = 200
LONGEST_SOURCE = 100_000
_PURPOSES = {
    "step": "run",
    "read_back": "read back with",
    "expect": "check the result with",
    "draft": "look up for a draft with",
}


@get("/pages/requests/{id:str}", sync_to_thread=True)
def request(service: TheService, store: Store, id: FromPath[str]) -> dict[str, Any]:
    story = service.story(id)
    result = result_of(story)
    return {
        "name": story.submitted.row or story.submitted.name,
        "row": store.rows().row_of_request(story.id),
        "at": story.submission.at,
        "user": story.submitted.user,
        "media": story.submitted.media,
        "source": story.source_text()[:LONGEST_SOURCE],
        "result": result,
        "questions": list(map(_with_its_form, result.questions)),
        "keys": _comparison_keys(story),
        "winners": {one.number: one.decision.winner for one in story.decided() if one.decision},
        "feedback": _feedback(store, story),
        "timeline": _timeline(story),
    }


def _comparison_keys(story: Story) -> dict[str, Any]:
    """By draft. The page marks what differs from the winner by these."""
    keys = {}
    for round_ in story.rounds.values():
        for draft, judged in round_.judged.items():
            keys[draft] = {"whole": judged.key, "fields": judged.fields}
    return keys


def _feedback(store: RequestStore, story: Story) -> dict[str, Any] | None:
    feedback = feedback_in_force(store, story)
    if feedback is None:
        return None
    return {"answer": feedback.answer, "wrong": feedback.key is None}


def _timeline(story: Story) -> list[dict[str, Any]]:
    spans = sorted(spans_of(story, time.time()), key=lambda span: span.start)
    return [
        {"name": _label(span), "start": span.start, "end": span.end, "failed": span.failed}
        for span in spans[:MOST_SPANS]
    ]


def _label(span: Span) -> str:
    purpose = span.attributes.get("multidraft.purpose")
    return f"{_PURPOSES[purpose]} {span.attributes['gen_ai.tool.name']}" if purpose else span.name


@get("/pages/questions", opt=WITHOUT_THE_INDEX, sync_to_thread=True)
def open_questions(store: Store) -> list[dict[str, Any]]:
    return list(map(_with_its_form, questions.open_questions(store.log)))


def _with_its_form(question: Question) -> dict[str, Any]:
    return question.to_dict() | {"form": form_of(question.schema)}


@post("/pages/questions/{id:str}", opt=WITHOUT_THE_INDEX, status_code=200, sync_to_thread=True)
def reply(
    service: TheService, store: Store, id: FromPath[str], data: JSONBody[Filled]
) -> dict[str, Any]:
    """A question's id stands for one tool and its arguments, so this binds to what was shown."""
    schema = questions.question_named(store, id).schema
    value = read_form(data.filled, form_of(schema), service.topology.task.conventions)
    require_fit(value, schema, data.filled)
    recorded = questions.respond(store, id, value, VIA)
    return {"value": recorded.value}


ROUTES = (request, open_questions, reply)
