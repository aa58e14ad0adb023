"""All that a reviewer is shown of one row, beside its pages."""

from typing import Any

from msgspec import Struct

from multidraft.app.forms import Field, is_blank
from multidraft.app.history import Act, Scope, newest_acts
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.rulings import RowNow, form_for
from multidraft.app.rows.alternatives import Rival, alternatives_of, rivals_for
from multidraft.app.rows.row import Status, cause_in
from multidraft.formats.values import Conventions, read_date
from multidraft.story.result import Result, result_of
from multidraft.story.story import Story
from multidraft.topology import Task, Topology

SURE = 0.9  # a field with a lower score is doubtful
MOST_ACTS = 20
_WHY = {
    "audit": "Drawn at random for the audit, so it speaks for rows that nobody will see.",
    "spot check": "Drawn at random from the answers that would go through unseen.",
    "unreadable": "The file could not be taken. Type its values in, skip it or dismiss it.",
    "no answer": "There is no answer yet. Type it in, skip it or dismiss it.",
    "doubtful": "A value may have been misread.",
    "disputed": "The voices disagree.",
    "unconfirmed": "No second voice backs this answer.",
    "unsure": "No evidence lets it go unseen yet. What you say teaches the job.",
    "accepted": "It was accepted with nobody having looked.",
    "unfinished": "It has no answer yet, so it cannot be reviewed.",
    "reviewed": "It has been reviewed. What you save replaces that.",
}


class FieldNote(Struct, frozen=True):
    """What is known of one field of the answer, or of a whole answer that has no fields."""

    doubt: str | None  # why to look at it first
    urgency: int  # the stronger its doubt, the higher
    rivals: list[Rival]


class RowView(Struct, frozen=True, kw_only=True):
    number: int
    id: str
    origin: str | None
    request: str | None
    version: str
    status: Status
    why: str
    why_in_words: str
    check_whole: bool
    error: str | None
    duplicate_of: str | None
    form: Field
    answer: Any
    notes: dict[str, FieldNote]  # by field; the key is empty for a whole answer
    columns: dict[str, Any]
    acts: list[Act]


def view_of(store: RequestStore, topology: Topology, now: RowNow, story: Story | None) -> RowView:
    row = now.row
    result = result_of(story) if story else None
    answer = row.answer
    if answer is None and result:  # it was only called wrong, or dismissed
        answer = result.answer
    form = form_for(topology, story, answer)
    notes = {}
    if story and result:
        notes = _notes(story, result, form, answer, topology.for_request(story.submitted).task)
    why = _why(now, result)
    return RowView(
        number=now.id,
        id=row.id,
        origin=row.origin,
        request=row.request,
        version=now.version,
        status=row.status,
        why=why,
        why_in_words=_WHY[why],
        check_whole=now.is_checked_whole,
        error=cause_in(row.error) or _doubt_of_the_whole(result, form),
        duplicate_of=row.duplicate_of,
        form=form,
        answer=answer,
        notes=notes,
        columns=row.columns,
        acts=newest_acts(store, Scope(now.id), MOST_ACTS)[0],
    )


def _why(now: RowNow, result: Result | None) -> str:
    status = now.row.status
    if now.is_drawn:
        return "audit"
    if status in ("unreadable", "unfinished", "accepted"):
        return status
    if now.is_spot_check:
        return "spot check"
    if status != "to review":
        return "reviewed"
    if result is None or result.outcome is None:
        return "no answer"
    if result.doubts:
        return "doubtful"
    return "unsure" if result.outcome in ("agreed", "verified") else result.outcome


def _doubt_of_the_whole(result: Result | None, form: Field) -> str | None:
    if result is None or form.kind != "object":
        return None
    return next((doubt.cause for doubt in result.doubts if not doubt.field), None)


def _notes(
    story: Story, result: Result, form: Field, answer: Any, task: Task
) -> dict[str, FieldNote]:
    conventions = task.conventions
    alternatives = alternatives_of(story, result, task)
    if form.kind != "object":
        rivals = rivals_for("", story, alternatives)
        doubt = result.doubts[0].cause if result.doubts else None
        return {"": _note(form, answer, doubt, result.score, rivals, conventions)}
    notes = {}
    for field in form.fields:
        value = answer.get(field.name) if isinstance(answer, dict) else None
        causes = [one.cause for one in result.doubts if one.field.partition(".")[0] == field.name]
        score = story.decision.field_scores.get(field.name)
        rivals = rivals_for(field.name, story, alternatives)
        notes[field.name] = _note(
            field, value, next(iter(causes), None), score, rivals, conventions
        )
    return notes


def _note(
    field: Field,
    value: Any,
    doubt: str | None,
    score: float | None,
    drafted: list[Rival],
    conventions: Conventions,
) -> FieldNote:
    """`drafted` has each value that some draft gave, the winner's first."""
    is_lacking = is_blank(value) and not field.may_be_blank and field.kind != "list"
    weakest_first = [
        None,
        "the job is not sure of it" if score is not None and score < SURE else None,
        "the voices disagree" if len(drafted) > 1 else None,
        "no value was found" if is_lacking and drafted else None,
        doubt,
    ]
    urgency = max((rank for rank, cause in enumerate(weakest_first) if cause), default=0)
    rivals = drafted if len(drafted) > 1 or (drafted and drafted[0].value != value) else []
    days = read_date(value, conventions) if field.kind == "date" else ()
    if len(days) > 1:
        rivals = [*rivals, *(Rival(day.isoformat(), [f"{day.day} {day:%B}"]) for day in days)]
    return FieldNote(weakest_first[urgency], urgency, rivals)
