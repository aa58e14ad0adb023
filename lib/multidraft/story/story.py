"""One request's rows, joined. Rows may be added in any order, and more than once."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property, partial
from typing import Any

import msgspec
from msgspec.structs import replace

from multidraft.base.values import preview
from multidraft.formats import records as r
from multidraft.formats.document import Document
from multidraft.formats.extension_api import LoadFile, Request
from multidraft.formats.plan.shape import Plan
from multidraft.log import Log, Row
from multidraft.log.base import Kinds
from multidraft.story.plan_state import PlanState
from multidraft.story.round import KINDS as OF_A_ROUND
from multidraft.story.round import Round
from multidraft.story.step_history import KINDS as OF_A_PLAN
from multidraft.story.step_history import StepHistory
from multidraft.topology import Topology

_CALLS = (r.CallBegan, r.CallEnded, r.Embedded, r.Consulted, r.Recalled)
WITHOUT_CALLS = [kind for kind in r.KINDS.values() if kind not in _CALLS]
# Enough to tell what state a request is in.
PROGRESS: list[type[r.Record]] = [
    r.Submitted,
    r.Opened,
    r.Decided,
    r.Replied,
    r.Cancelled,
    r.Waiting,
    r.Responded,
    r.Lapsed,
]
OBJECTIVE_WIDTH = 200


class Story:
    def __init__(
        self,
        submission: Row[r.Submitted],
        rows: Iterable[Row[Any]] = (),
        fetch_file: Callable[[str], bytes] | None = None,
    ) -> None:
        """`fetch_file` is the log's `file`. Only `request` needs it."""
        self._fetch_file = fetch_file
        self.id = submission.request or ""
        self.submission = submission
        self.submitted = submission.record
        self.rounds: dict[int, Round] = {}
        self.reply: Row[r.Replied] | None = None
        self.pruned = bool(self.submitted.pruned)
        self.forgotten = self.pruned
        self.told_to_forget = False  # a pruned request is out of memory, but is still learned from
        self.retained: r.Retained | None = None
        self.cancelled = False
        self.feedback: Row[r.Feedback] | None = None  # the latest that is not retracted
        self._all_feedback: dict[str, Row[r.Feedback]] = {}
        self._retracted: set[str | None] = set()
        self._changed_columns: Row[r.ColumnsChanged] | None = None  # the latest
        self.reassessment: Row[r.Reassessed] | None = None  # the latest
        self.calls: dict[str, Row[r.CallBegan]] = {}
        self.call_endings: dict[str, r.CallEnded] = {}  # by call
        self.concluded: dict[str, r.Judged] = {}  # by the plan's last draft
        self._plans: dict[str, Plan] = {}  # by draft
        for row in rows:
            self.add(row)

    @cached_property
    def step_history(self) -> StepHistory:
        return StepHistory()

    def add(self, row: Row[Any]) -> None:
        if type(row.record) in OF_A_ROUND:
            if row.round not in self.rounds:
                self.rounds[row.round] = Round(row.round)
            self.rounds[row.round].add(row)
            return
        match row.record:
            case r.Submitted():
                pass
            case r.Replied():
                self.reply = row
            case r.Cancelled():
                self.cancelled = True
            case r.Forgotten():
                self.forgotten = True
                self.told_to_forget = True
            case r.Retained():
                self.retained = row.record
            case r.Feedback():
                self._all_feedback[row.id] = row
                self._choose_feedback()
            case r.Retracted():
                self._retracted.add(row.cause)
                self._choose_feedback()
            case r.ColumnsChanged():
                if self._changed_columns is None or self._changed_columns.offset < row.offset:
                    self._changed_columns = row
            case r.Reassessed():
                if self.reassessment is None or self.reassessment.offset < row.offset:
                    self.reassessment = row
            case r.CallBegan():
                self.calls[row.id] = row
            case r.CallEnded():
                self.call_endings[row.cause or ""] = row.record
            case r.Concluded(judged=judged):
                self.concluded[row.cause or ""] = judged
            case _ if isinstance(row.record, OF_A_PLAN):
                self.step_history.add(row)

    def _choose_feedback(self) -> None:
        standing = [row for row in self._all_feedback.values() if row.id not in self._retracted]
        self.feedback = max(standing, key=lambda row: row.offset, default=None)

    @property
    def columns(self) -> dict[str, Any]:
        """The other cells of its line of a table, as the last batch found them."""
        return (self._changed_columns or self.submission).record.columns

    @property
    def round(self) -> Round:
        """The latest round. Before the first, an empty one with the number 0."""
        return self.rounds[max(self.rounds)] if self.rounds else Round(0)

    def in_order(self) -> list[Round]:
        """The rounds, first to last."""
        return [self.rounds[number] for number in sorted(self.rounds)]

    def decided(self) -> list[Round]:
        return [round_ for round_ in self.in_order() if round_.decision]

    def has_closed(self, number: int) -> bool:
        """Whether the round of this number needs nothing more."""
        return self.finished or self.rounds[number].decision is not None

    @property
    def finished(self) -> bool:
        return self.cancelled or self.reply is not None

    @property
    def stands_alone(self) -> bool:
        """Whether its answer follows from its text alone, and is for any later request to see."""
        given = self.submitted
        is_special = given.plan_only or given.delivers
        return not (is_special or given.conversation or given.history or given.instruction)

    @property
    def writes_begun(self) -> set[str]:
        """The bindings of its tool calls that may have changed something."""
        calls = [row.record for row in self.step_history.calls.values()]
        return {call.binding for call in calls if call.effect != "read"}

    @property
    def waiting(self) -> bool:
        """Whether nothing can happen until the operator replies."""
        return not self.finished and self.step_history.waiting

    @property
    def verdict(self) -> r.Verdict | None:
        """The latest verdict on record (rule 22)."""
        if self.reply is None:
            return None
        return self.reassessment.record.verdict if self.reassessment else self.reply.record.verdict

    @property
    def decision(self) -> r.Decided:
        """The decision behind the answer. Where a plan ran, its conclusion gives the figures."""
        decision = self.round.decision or r.Decided("")
        if self.reply is None:
            return replace(decision, outcome=None, confidence=None)
        conclusion = self.reply.record.conclusion
        if conclusion is None:
            return decision
        for round_ in self.in_order():
            if round_.decision and round_.decision.winner:
                decision = round_.decision
        return replace(
            decision,
            reason=conclusion.reason,
            outcome=conclusion.outcome,
            confidence=conclusion.confidence,
        )

    def draft(self, draft_id: str) -> Row[r.Drafted] | None:
        for round_ in list(self.rounds.values()):  # a copy, since another thread may be adding
            if draft := round_.draft(draft_id):
                return draft
        return None

    def seat_of(self, draft_id: str) -> r.Seat | None:
        draft = self.draft(draft_id)
        if draft is None:
            return None
        return self.rounds[draft.round].seats.get(draft.record.slot.by)

    def winners(self) -> list[Row[r.Drafted]]:
        winners = (round_.winner for round_ in self.decided())
        return [winner for winner in winners if winner]

    def committed(self) -> list[Row[r.Drafted]]:
        """The plans that won their rounds, and so are to be carried out."""
        if self.submitted.plan_only:
            return []
        return [winner for winner in self.winners() if winner.record.form == "plan"]

    def plan_of(self, draft: Row[r.Drafted]) -> Plan:
        if draft.id not in self._plans:
            written = draft.record.value or self.submitted.plan
            self._plans[draft.id] = msgspec.convert(written, Plan)
        return self._plans[draft.id]

    def plan_state(self, before: int | None = None) -> PlanState:
        """The plan as it stands, or as it stood before a round. With no plan, it is false."""
        plan_state = PlanState(self.step_history)
        for draft in self.committed():
            if before is None or draft.round < before:
                observation = self.rounds[draft.round].observation
                plan_state.lay(self.plan_of(draft), draft.id, draft.round, observation)
        if not plan_state.objective:
            plan_state.objective = preview(self.submitted.text, OBJECTIVE_WIDTH)
        return plan_state

    @property
    def request(self) -> Request:
        """The input, as a reader is given it."""
        given = self.submitted
        is_turn = bool(given.conversation or given.history)
        return Request(self.id, given.text, given.name, given.media, self._data(), is_turn=is_turn)

    def _data(self) -> bytes | LoadFile | None:
        data = self.submitted.data
        if not isinstance(data, r.StoredFile):
            return data
        assert self._fetch_file is not None
        return partial(self._fetch_file, data.hash)

    def source(self, reader: str | None = None) -> Document:
        """The input's words. A file has them only as a reader took them down."""
        on_the_input = [round_ for round_ in self.in_order() if not round_.observation]
        if not self.submitted.media or not on_the_input or not on_the_input[-1].percepts:
            return Document(self.submitted.text)
        round_ = on_the_input[-1]
        return round_.percepts[_fullest_reader(round_, reader)].record.document

    def source_text(self, reader: str | None = None) -> str:
        return self.source(reader).text


def _fullest_reader(round_: Round, preferred: str | None) -> str:
    """A reader that gave the input's own words, and not only a restatement, if one did."""
    readers = sorted(round_.percepts)
    candidates = [name for name in readers if round_.percepts[name].record.is_whole] or readers
    return preferred if preferred in candidates else candidates[0]


def stories(log: Log, requests: Collection[str], kinds: Kinds = None) -> dict[str, Story]:
    """The stories of those requests that exist, in the order in which they were submitted."""
    if not requests:
        return {}
    rows = log.about(requests, kinds)
    submissions = [row for row in rows if isinstance(row.record, r.Submitted)]
    found = {row.request or "": Story(row, fetch_file=log.file) for row in submissions}
    for row in rows:
        found[row.request or ""].add(row)
    return found


def declared_at(log: Log, row_id: str) -> Topology:
    """The topology that this row declares."""
    offset = int(row_id.rpartition(":")[2])
    (row,) = log.read(r.TOPOLOGY, offset - 1, 1)
    return msgspec.convert(row.record.topology, Topology)
