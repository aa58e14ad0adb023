"""The operator's side of a question: finding those that are open, and replying to one."""

import time
from dataclasses import dataclass
from typing import Any

from multidraft.app.inputs import read_answer
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError
from multidraft.base.values import preview, storable, within
from multidraft.formats import records as r
from multidraft.formats.answers import coerce
from multidraft.formats.schemas import Schema, types_of, violation
from multidraft.log import Entry, Log, Row
from multidraft.story.plan_view import Question
from multidraft.story.result import questions_of
from multidraft.story.story import WITHOUT_CALLS, Story, stories

YES_WORDS = ("yes", "y", "true", "approve")
NO_WORDS = ("no", "n", "false", "refuse", "deny")


class NoSuchQuestion(InputError):
    """The reference names no question, or more than one."""


class QuestionClosed(InputError):
    """The question has another reply already, or has expired, or its request has ended."""


@dataclass(frozen=True)
class RecordedReply:
    question: str
    request: str
    job: str
    value: Any  # as the question's schema wants it


def open_questions(log: Log) -> list[Question]:
    """What waits for the operator, oldest first."""
    asking = {row.request for row in log.about(log.under_way(), [r.Asked]) if row.request}
    questions: list[Question] = []
    for story in stories(log, asking, WITHOUT_CALLS).values():
        questions += questions_of(story)
    return sorted(questions, key=lambda question: question.asked_at)


def respond(
    store: RequestStore, reference: str, given: Any, via: str, *, from_keyboard: bool = False
) -> RecordedReply:
    """Record a reply. The first one stands, and the same one again changes nothing.

    `reference` is a question's id, or names a request with just one open question. Text that is
    `from_keyboard` may be JSON. A reply that does not fit raises a plain InputError, and leaves
    the question open.
    """
    story = _find_story(store, reference)
    question = _find_question(story, reference)
    value = read_reply(question.record, given, from_keyboard=from_keyboard)
    _record(store.log, story.id, question, r.Responded(value, via, store.user))
    return RecordedReply(question.id, story.id, story.submitted.job, value)


def question_named(store: RequestStore, reference: str) -> r.Asked:
    """Open or not. `reference` is as for `respond`."""
    return _find_question(_find_story(store, reference), reference).record


def _find_story(store: RequestStore, reference: str) -> Story:
    try:
        return store.find(reference)
    except InputError:
        raise NoSuchQuestion(
            f'there is no question "{reference}". `multidraft questions` shows the ids.'
        ) from None


def _find_question(story: Story, reference: str) -> Row[r.Asked]:
    asked = story.step_history.questions
    if reference in asked:
        return asked[reference]
    # The id of any other log row finds the story too. That may be a mistyped question's id.
    names_the_request = story.id.startswith(reference) or reference == story.submitted.row
    open_ids = [question.id for question in questions_of(story)]
    if names_the_request and len(open_ids) == 1:
        return asked[open_ids[0]]
    fix = f"Name {' or '.join(open_ids)}." if open_ids else "Its request has no open one."
    raise NoSuchQuestion(f'"{reference}" is not one question. {fix}')


def read_reply(question: r.Asked, given: Any, *, from_keyboard: bool = False) -> Any:
    """The reply as the question's schema wants it, or InputError."""
    word = str(given).strip().lower()
    if word in YES_WORDS or word in NO_WORDS:
        if question.about == "approval":
            return "yes" if word in YES_WORDS else "no"
        if types_of(question.schema) == {"boolean"}:
            return word in YES_WORDS
    if from_keyboard and question.about == "unknown":
        given = word
    elif from_keyboard:
        given = read_answer(given, question.schema)
    value = coerce(storable(given, "the reply"), question.schema)
    if problem := violation(value, question.schema):
        raise InputError(f"the reply does not fit the question: {problem}. {_fix(question.schema)}")
    return within(value, "the reply")


def _fix(schema: Schema) -> str:
    options = [preview(option) for option in schema.get("enum", ())]
    return f"Give one of: {', '.join(options)}." if options else "Give one that does."


def _record(log: Log, request: str, question: Row[r.Asked], reply: r.Responded) -> None:
    """The checks are inside the transaction, so that of two replies at once only one lands."""
    with log.transaction(sync=True) as transaction:
        ending = _ending(log, request, question)
        if isinstance(ending, r.Responded):
            if ending.value == reply.value:
                return
            raise QuestionClosed(
                f'question {question.id} has its reply already, "{preview(ending.value)}", '
                f"which stands. {ending.user or 'Someone'} gave it."
            )
        if ending is not None or _has_expired(question.record):
            raise QuestionClosed(f"question {question.id} has expired. Submit the request again.")
        if not transaction.wake(request):
            raise QuestionClosed(f"question {question.id} is closed, since its request has ended.")
        transaction.append(Entry(r.INPUT, reply, request, question.round, question.id))


def _ending(log: Log, request: str, question: Row[r.Asked]) -> r.Responded | r.Lapsed | None:
    rows: list[Row[r.Responded | r.Lapsed]] = log.about([request], [r.Responded, r.Lapsed])
    for row in rows:
        if row.cause == question.id:
            return row.record
    return None


def _has_expired(question: r.Asked) -> bool:
    return question.expires is not None and question.expires <= time.time()
