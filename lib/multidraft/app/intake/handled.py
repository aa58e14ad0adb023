"""What came of one row of a batch."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from msgspec import structs

from multidraft.app.intake.item import Item
from multidraft.app.rows.row import Status
from multidraft.formats import records as r
from multidraft.story.result import Result, Usage, result_of
from multidraft.story.story import Story

Ending = Status | Literal["queued", "waiting", "failed"]


@dataclass
class Handled:
    """A row and its story, or why it has none."""

    item: Item
    request: str | None = None
    story: Story | None = None  # once it has come to rest
    problem: str | None = None  # why it could not be read
    verdict: r.Verdict | None = None  # under the demands of this run, whatever feedback says
    status: Status = "unreadable"
    row_id: int | None = None  # in the row index, if it had been asked before
    feedback: r.Feedback | None = None  # what holds for the row
    label: str | None = None  # the key of its `expected`, once it is decided
    note: str | None = None  # why its `expected` is not used
    resumed: bool = False  # it had finished before this run
    outdated: bool = False  # and under a topology that differs from this one

    @property
    def accepted(self) -> bool | None:
        return self.verdict.accepted if self.verdict else None

    def to_dict(self) -> dict[str, Any]:
        """Its line of JSON: the request's result, with the row's id, status and correction."""
        result = result_of(self.story) if self.story else _refusal(self.problem)
        return {
            "id": None,  # so that it comes first
            **msgspec.to_builtins(structs.replace(result, id=self.item.id)),
            "request": self.request,
            "accepted": self.accepted,
            "shortfall": self.verdict.shortfall if self.verdict else None,
            "status": self.status,
            "correction": self.feedback.answer if self.feedback else None,
        }


def _refusal(problem: str | None) -> Result:
    return Result(
        request="",
        state="failed",
        outcome=None,
        answer=None,
        confidence=None,
        winner=None,
        reason=None,
        support={},
        drafts=[],
        percepts=[],
        usage=Usage(model_calls=0, prompt_tokens=0, output_tokens=0),
        error=problem,
    )
