"""The operator's side of a question: finding those that are open, and recording a reply."""

import getpass
import time
from contextlib import suppress
from typing import Any

from multidraft.app.inputs import read_answer
from multidraft.base.errors import InputError
from multidraft.base.values import preview, storable, within
from multidraft.formats import records as r
from multidraft.formats.schemas import types_of, violation
from multidraft.formats.typed_values import coerce
from multidraft.log import Entry, Log, Row
from multidraft.story.lookup import find
from multidraft.story.plan_view import Question
from multidraft.story.result import questions_of
from multidraft.story.story import WITHOUT_CALLS, stories

_WORDS = {
    **dict.fromkeys(("yes", "y", "true", "approve"), True),
    **dict.fromkeys(("no", "n", "false", "refuse", "deny"), False),
}


def open_questions(log: Log) -> list[Question]:
    asking = {row.request or "" for row in log.about(log.under_way(), [r.Asked])}
    found = [q for each in stories(log, asking, WITHOUT_CALLS).values() for q in questions_of(each)]
    return sorted(found, key=lambda question: question.asked_at)


def find_question(log: Log, reference: str) -> Row[r.Asked]:
    """By its own id, or by that of a request with just one open question."""
    try:
        story = find(log, reference)
    except InputError:
        raise InputError(
            f'there is no question "{reference}". `multidraft questions` shows the ids.'
        ) from None
    if reference in story.step_history.questions:
        return story.step_history.questions[reference]
    open_ = [question.id for question in questions_of(story)]
    if len(open_) != 1 or (":" in reference and reference != story.submitted.row):
        fix = f"Name {' or '.join(open_)}." if open_ else "Its request has no open one."
        raise InputError(f'"{reference}" is not one question. {fix}')
    return story.step_history.questions[open_[0]]


def read_reply(question: r.Asked, given: Any, typed: bool) -> Any:
    """The reply as the question's schema wants it. `typed` text may be JSON."""
    schema, word = question.schema, str(given).strip().lower()
    if question.about == "approval" and word in _WORDS:
        return "yes" if _WORDS[word] else "no"
    if types_of(schema) == {"boolean"} and word in _WORDS:
        return _WORDS[word]
    if typed:
        given = word if question.about == "unknown" else read_answer(given, schema)
    value = coerce(storable(given, "the reply"), schema)
    if problem := violation(value, schema):
        options = [preview(each) for each in schema.get("enum", ())]
        fix = f"Give one of: {', '.join(options)}." if options else "Give one that does."
        raise InputError(f"the reply does not fit the question: {problem}. {fix}")
    return value


def respond(log: Log, question: Row[r.Asked], value: Any, via: str) -> None:
    """On disk when this returns. The first reply stands; the same one again changes nothing."""
    request, user = question.request or "", None
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    with log.transaction(sync=True) as transaction:
        later = log.about([request], [r.Responded, r.Lapsed])
        ends = [row.record for row in later if row.cause == question.id]
        if ends and isinstance(ends[0], r.Responded):
            if ends[0].value == value:
                return
            problem = f'has its reply already, "{preview(ends[0].value)}", which stands'
        elif ends or (question.record.expires or float("inf")) <= time.time():
            problem = "has expired. Submit the request again"
        elif not transaction.wake(request):
            problem = "is closed, since its request has ended"
        else:
            reply = r.Responded(within(value, "the reply"), via, user)
            transaction.append(Entry(r.INPUT, reply, request, question.round, question.id))
            return
    raise InputError(f"question {question.id} {problem}.")
