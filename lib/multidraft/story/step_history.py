"""The rows about a request's steps, tool calls and questions, joined."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from multidraft.formats import records as r
from multidraft.formats.plan.references import LOST
from multidraft.log import Row

KINDS = (
    r.Gated,
    r.ToolBegan,
    r.ToolEnded,
    r.StepEnded,
    r.Expanded,
    r.Asked,
    r.Responded,
    r.Lapsed,
    r.Notified,
    r.Waiting,
)


@dataclass
class StepHistory:
    """Rows may be added in any order, and more than once."""

    calls: dict[str, Row[r.ToolBegan]] = field(default_factory=dict)
    endings: dict[str, Row[r.ToolEnded]] = field(default_factory=dict)  # by call
    questions: dict[str, Row[r.Asked]] = field(default_factory=dict)
    replies: dict[str, Row[r.Responded]] = field(default_factory=dict)  # by question
    lapsed: set[str] = field(default_factory=set)  # the questions that expired
    notified: dict[str, r.Notified] = field(default_factory=dict)  # by question
    waits: dict[str, r.Waiting] = field(default_factory=dict)
    ended: dict[r.StepId, Row[r.StepEnded]] = field(default_factory=dict)
    # The results in which a specialist gave steps, by the delegated step.
    expansions: dict[r.StepId, Row[r.ToolEnded]] = field(default_factory=dict)
    sets: dict[r.StepId, Row[r.Expanded]] = field(default_factory=dict)  # by the `for_each` step
    ended_in_turn: list[r.StepId] = field(default_factory=list)  # as they were added
    writes_by_scope: dict[str, set[str]] = field(default_factory=dict)  # their bindings
    _by_id: dict[str, Row[Any]] = field(default_factory=dict)
    _by_step: dict[r.StepId | None, list[Row[Any]]] = field(default_factory=dict)

    def add(self, row: Row[Any]) -> None:
        if row.id in self._by_id:
            return
        self._by_id[row.id] = row
        if isinstance(row.record, r.Gated | r.ToolBegan | r.Asked | r.StepEnded):
            self._by_step.setdefault(row.record.place, []).append(row)
        cause = row.cause or ""
        match row.record:
            case r.ToolBegan(place=place, effect=effect, binding=binding):
                self.calls[row.id] = row
                if place and effect != "read":
                    self.writes_by_scope.setdefault(place.scope, set()).add(binding)
                self._note_expansion(row.id)
            case r.ToolEnded():
                # An executor that was given up may yet report. What it knows beats "unknown".
                if cause not in self.endings or not row.record.unknown:
                    self.endings[cause] = row
                self._note_expansion(cause)
            case r.StepEnded(place=place):
                self.ended[place] = row
                self.ended_in_turn.append(place)
            case r.Expanded(place=place):
                self.sets[place] = row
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

    def extend(self, rows: Iterable[Row[Any]]) -> None:
        for row in rows:
            self.add(row)

    def at(self, place: r.StepId | None, kind: type[r.Record]) -> list[Row[Any]]:
        """A step's rows of one kind, oldest first. Drafters' calls are at None."""
        rows = self._by_step.get(place, ())
        return _oldest_first(row for row in rows if isinstance(row.record, kind))

    def only(self, place: r.StepId) -> "StepHistory":
        """A copy with one step's rows, for the thread that works on that step."""
        copy = StepHistory(lapsed=set(self.lapsed))
        for row in self._by_step.get(place, ()):
            copy.add(row)
            if row.id in self.endings:
                copy.add(self.endings[row.id])
            if row.id in self.replies:
                copy.add(self.replies[row.id])
        return copy

    def is_open(self, question: str) -> bool:
        return question not in self.replies and question not in self.lapsed

    def asking(self, place: r.StepId) -> Row[r.Asked] | None:
        """The question that the step waits on, if there is one."""
        return next((row for row in self.at(place, r.Asked) if self.is_open(row.id)), None)

    def open_questions(self) -> list[Row[r.Asked]]:
        return _oldest_first(row for row in self.questions.values() if self.is_open(row.id))

    @property
    def waiting(self) -> bool:
        """Whether nothing can go on until the operator replies."""
        return any(map(self._still_holds, self.waits.values()))

    def seen(self, place: r.StepId) -> Any:
        """What an ended step observed, whether or not that was as expected."""
        ending = self.ended[place]
        if ending.record.lost:
            return LOST
        cause = self._by_id.get(ending.cause or "")
        match cause.record if cause else None:
            case r.ToolEnded(result=result, plan=None) | r.Responded(value=result):
                return result
        return ending.record.result

    def _note_expansion(self, call: str) -> None:
        if call not in self.calls or call not in self.endings:
            return
        place = self.calls[call].record.place
        if place and self.endings[call].record.plan is not None:
            self.expansions[place] = self.endings[call]

    def _still_holds(self, wait: r.Waiting) -> bool:
        if wait.until and time.time() >= wait.until:
            return False
        return all(map(self.is_open, wait.questions))


def _oldest_first(rows: Iterable[Row[Any]]) -> list[Row[Any]]:
    return sorted(rows, key=lambda row: (row.at, row.offset))
