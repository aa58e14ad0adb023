"""What a row is, and the rules that give it its status."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from multidraft.formats import records as r
from multidraft.story.result import State

Status = Literal[
    "accepted",
    "confirmed",
    "corrected",
    "wrong",
    "to review",
    "unfinished",
    "unreadable",
    "taught",
    "dismissed",
]
SETTLED: tuple[Status, ...] = ("accepted", "confirmed", "corrected")
UNSEEN: tuple[Status, ...] = ("accepted", "to review")  # decided, and no person has judged it
_WHO_FAILED = re.compile(r"^no draft survived: |\b(?:(?:perception|reason_plan)_[\w-]+(?:, |: ))+")


class JobRow(Struct, frozen=True):
    """A row as it stands, with its correction applied. It is one line of an export."""

    id: str  # within its origin. An `ask` is a row of its own, and has its request's id
    status: Status
    answer: Any = None
    outcome: r.Outcome | None = None
    confidence: float | None = None
    state: State = "failed"
    error: str | None = None
    duplicate_of: str | None = None  # an earlier row with the very same content
    origin: str | None = None
    request: str | None = None
    text: str = ""
    max_error: float | None = None  # the bound that it is held to, if its job has one
    grounds: r.Grounds | None = None  # how `audit` speaks for it, if it is accepted under that
    audit: str | None = None
    reviewed_by: str | None = None
    columns: dict[str, Any] = {}  # the other cells of its line of a table


@dataclass(frozen=True)
class Demands:
    """What a caller requires of an answer, in place of the rule that it was submitted under."""

    require: r.Outcome | None = None
    min_confidence: float | None = None


NO_DEMANDS = Demands()


@dataclass(frozen=True)
class RowFilter:
    """`search` covers a row's id, its input as it was read, its other cells and its answers."""

    search: str = ""
    status: Status | None = None
    origin: str | None = None


EVERY_ROW = RowFilter()


@dataclass(frozen=True)
class Correction:
    """The latest feedback on a row's content, on whichever of its requests it was given."""

    feedback: r.Feedback
    judged_key: str | None  # of the answer that that request had
    position: int  # on the topic `input`

    def feedback_for(self, winning_key: str | None) -> r.Feedback | None:
        """A right answer holds for every request. "Wrong" holds only for the same answer."""
        is_only_wrong = self.feedback.key is None and not self.feedback.dismissed
        if is_only_wrong and self.judged_key != winning_key:
            return None
        return self.feedback


def status_of(
    accepted: bool | None, winning_key: str | None, feedback: r.Feedback | None
) -> Status:
    """`accepted` is the acceptance rule's verdict (rule 22), or None while there is no reply."""
    if feedback is not None:
        if feedback.dismissed:
            return "dismissed"
        if feedback.key is None:
            return "wrong"
        return "confirmed" if feedback.key == winning_key else "corrected"
    if accepted is None:
        return "unfinished"
    return "accepted" if accepted else "to review"


def cause_in(error: str | None) -> str | None:
    """Why a row has no answer, without the names of the processes, which tell a clerk nothing."""
    return _WHO_FAILED.sub("", error) if error else None
