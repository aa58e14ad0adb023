"""Results and rows as a program gets them: with typed values, and with corrections applied."""

from contextlib import suppress
from typing import Any, Generic

from msgspec.structs import asdict
from typing_extensions import TypeVar

from multidraft.app.feedback import feedback_in_force
from multidraft.app.request_store import RequestStore
from multidraft.app.results import result_for_a_program
from multidraft.app.rows.fields import Field, fields_in
from multidraft.app.rows.row import JobRow, Status, status_of
from multidraft.client.shape import Shape, Unfit
from multidraft.formats import records as r
from multidraft.story import result as plain
from multidraft.story.story import Story
from multidraft.topology import Task

T = TypeVar("T", default=Any, covariant=True)


class Result(plain.Result, Generic[T], frozen=True, kw_only=True):
    """The JSON result's keys as attributes, and these three."""

    status: Status = "unfinished"
    value: T | None = None
    fields: dict[str, Field] = {}

    def to_dict(self) -> dict[str, Any]:
        keys = plain.Result.__struct_fields__
        return plain.Result(**{key: getattr(self, key) for key in keys}).to_dict()


class Row(JobRow, Generic[T], frozen=True):
    """A line of an export, with its typed value."""

    value: T | None = None
    why: str | None = None  # it needs a person, in a review


def typed_result(store: RequestStore, story: Story, shape: Shape) -> Result[Any]:
    result = result_for_a_program(store, story)
    if story.reply is None:
        return Result(**asdict(result))
    task = store.topology_of(story).task
    feedback = _feedback_on(store, story)
    keys = asdict(result)
    try:
        value = shape.value_of(feedback.answer if feedback else result.answer, task)
    except Unfit as unfit:
        value = None
        if result.accepted:
            keys |= {"accepted": False, "shortfall": f"it does not fit your schema: {unfit}"}
    return Result(
        **keys,
        status=status_of(bool(keys["accepted"]), story.decision.winning_key, feedback),
        value=value,
        fields=fields_in(story, result, task, feedback),
    )


def _feedback_on(store: RequestStore, story: Story) -> r.Feedback | None:
    """Only a named row has several requests, so any other is spared the index."""
    if story.submitted.row is not None:
        return feedback_in_force(store, story)
    return story.feedback.record if story.feedback else None


def typed_row(row: JobRow, shape: Shape, task: Task, why: str | None = None) -> Row[Any]:
    value = None
    with suppress(Unfit):
        value = shape.value_of(row.answer, task)
    return Row(**asdict(row), value=value, why=why)
