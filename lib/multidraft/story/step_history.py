"""The rows about a request's steps, tool calls and questions, joined."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from multidraft.formats import records as r
from multidraft.formats.plan.references import LOST
from multidraft.log import Row

KINDS = (
    *(r.Gated, r.ToolBegan, r.ToolEnded, r.StepEnded),
    *(r.Asked, r.Responded, r.Lapsed, r.Notified, r.Waiting),
)


@dataclass
class StepHistory:
    """Rows may be added in any order, and more than once."""

    calls: dict[str, Row[r.ToolBegan]] = field(default_factory=dict)
    endings: dict[str, Row[r.ToolEnded]] = field(default_factory=dict)  # by call
    questions: dict[str, Row[r.Asked]] = field(default_factory=dict)
    replies: dict[str, Row[r.Responded]] = field(default_factory=dict)  # by question
    lapsed: set[str] = field(default_factory=set)
    notified: dict[str, r.Notified] = field(default_factory=dict)
    waits: dict[str, r.Waiting] = field(default_factory=dict)
    ended: dict[r.StepId, Row[r.StepEnded]] = field(default_factory=dict)
    expansions: dict[r.StepId, Row[r.ToolEnded]] = field(default_factory=dict)
    _rows: dict[str, Row[Any]] = field(default_factory=dict)
    _at: dict[r.StepId | None, list[Row[Any]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, row: Row[Any]) -> None:
        if row.id in self._rows:
            return
        self._rows[row.id], cause = row, row.cause or ""
        match row.record:
            case r.ToolBegan():
                self.calls[row.id] = row
                self._note_expansion(row.id)
            case r.ToolEnded():
                # An executor that was given up may yet report. What it knows beats "unknown".
                if cause not in self.endings or not row.record.unknown:
                    self.endings[cause] = row
                self._note_expansion(cause)
            case r.StepEnded(place=place):
                self.ended[place] = row
            case r.Asked():
                self.questions[row.id] = row
            case r.Responded():
                self.replies[cause] = row
            case r.Lapsed():
                self.lapsed.add(cause)
            case r.Notified():
                self.notified[cause] = row.record
            case r.Waiting():
                self.waits[row.id] = row.record
        if isinstance(row.record, r.Gated | r.ToolBegan | r.Asked | r.StepEnded):
            self._at[row.record.place].append(row)

    def _note_expansion(self, call: str) -> None:
        began, ended = self.calls.get(call), self.endings.get(call)
        if began and began.record.place and ended and ended.record.plan is not None:
            self.expansions[began.record.place] = ended

    def at(self, place: r.StepId | None, kind: type[r.Record]) -> list[Row[Any]]:
        """A step's rows of one kind, oldest first."""
        rows = [row for row in self._at.get(place, ()) if isinstance(row.record, kind)]
        return sorted(rows, key=lambda row: (row.at, row.offset))

    def only(self, place: r.StepId) -> "StepHistory":
        """A copy with one step's rows, for the thread that works on that step."""
        own, rows = StepHistory(), self._at.get(place, [])
        later = (self.endings.get(row.id) or self.replies.get(row.id) for row in rows)
        own.extend([*rows, *filter(None, later)])
        own.lapsed = set(self.lapsed)
        return own

    def extend(self, rows: Iterable[Row[Any]]) -> None:
        for row in rows:
            self.add(row)

    def is_open(self, question: str) -> bool:
        return question not in self.replies and question not in self.lapsed

    def asking(self, place: r.StepId) -> Row[r.Asked] | None:
        return next((row for row in self.at(place, r.Asked) if self.is_open(row.id)), None)

    def open_questions(self) -> list[Row[r.Asked]]:
        rows = (row for row in self.questions.values() if self.is_open(row.id))
        return sorted(rows, key=lambda row: (row.at, row.offset))

    @property
    def waiting(self) -> bool:
        return any(
            all(map(self.is_open, each.questions)) and time.time() < (each.until or float("inf"))
            for each in self.waits.values()
        )

    def seen(self, place: r.StepId) -> Any:
        """What an ended step observed, whether or not that was as expected."""
        ended = self.ended[place]
        if ended.record.lost:
            return LOST
        match getattr(self._rows.get(ended.cause or ""), "record", None):
            case r.ToolEnded(result=result, plan=None) | r.Responded(value=result):
                return result
        return ended.record.result
