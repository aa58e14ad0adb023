"""Feeding rows to a running topology, a few at a time, and taking up where a run left off."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from multidraft.app.intake.sources import Item
from multidraft.app.request_store import keyed_to_plan
from multidraft.app.session import RESTS, Session
from multidraft.base.errors import InputError
from multidraft.base.pace import Pace
from multidraft.base.values import digest
from multidraft.checks import comparer, label
from multidraft.deciding.compare import Comparer
from multidraft.formats import records as r
from multidraft.formats.schemas import violation
from multidraft.log import Stage
from multidraft.story.result import Result, Usage, result_of, state_of
from multidraft.story.story import PROGRESS, Story, stories

EVAL = "eval"
AHEAD = 64  # rows that are submitted but not finished; only these go on after a Ctrl-C
MOST_AHEAD = 1000


@dataclass
class Handled:
    """A row and its story, or why it has none."""

    item: Item
    request: str | None = None
    story: Story | None = None
    problem: str | None = None
    note: str | None = None
    label: str | None = None  # the key of its `expected`, once it is decided
    resumed: bool = False  # it had finished before this run
    outdated: bool = False  # and under a topology that differs from this one

    def to_dict(self) -> dict[str, Any]:
        result = result_of(self.story) if self.story else _refused(self.problem)
        return {"id": self.item.id, **msgspec.to_builtins(result), "request": self.request}


def _refused(problem: str | None) -> Result:
    empty: dict[str, Any] = dict.fromkeys(("outcome", "answer", "confidence", "winner", "reason"))
    empty |= {"support": {}, "drafts": [], "percepts": []}
    usage = Usage(model_calls=0, prompt_tokens=0, output_tokens=0)
    return Result(request="", state="failed", usage=usage, error=problem, **empty)


@dataclass
class Batch:
    session: Session
    origin: str
    require: r.Outcome | None = None
    min_confidence: float | None = None
    read_only: bool = False
    fresh: bool = False
    retry_failed: bool = False
    scoring: bool = False  # each row's label becomes feedback once the row is decided
    on_pause: Callable[[str | None], None] = lambda _: None

    def __post_init__(self) -> None:
        place = (self.session.topology.name, self.origin)
        self._unreadable = self.session.unreadable().get(place, {})
        self._digest = self.session.topology.digest

    @cached_property
    def _comparer(self) -> Comparer:
        return comparer(self.session.topology)

    def run(
        self, items: Sequence[Item], present: Collection[str]
    ) -> Generator[Handled, None, None]:
        """Each row once it has finished, in order. `present` has every id in the input."""
        bad = {row: why for row, why in self._unreadable.items() if row in present}
        try:
            for handled in self._each(items):
                bad.pop(handled.item.id, None)
                bad |= {handled.item.id: handled.problem} if handled.problem else {}
                yield handled
        finally:
            self._note_unreadable(bad)

    def _each(self, items: Sequence[Item]) -> Iterator[Handled]:
        session, todo = self.session, deque(items)
        rounds = session.topology.limits.least_rounds
        pace = Pace(max(AHEAD, 2 * rounds), MOST_AHEAD, 1.0)
        line: deque[Handled] = deque()
        waiting: dict[str, Handled] = {}
        for _ in session.progress([r.INPUT, "action."], kinds=(r.Decided, *RESTS)):
            self._collect(waiting, pace)
            room = rounds if self.scoring else pace.room  # labels must keep pace
            while True:
                new: dict[str, r.Submitted] = {}
                while todo and len(waiting) < room:
                    line.append(handled := self._place(todo.popleft(), new))
                    if handled.request and not handled.story:
                        waiting[handled.request] = handled
                    elif len(line) == 1:
                        break
                if new:
                    session.submit(new)
                while line and line[0].request not in waiting:
                    yield line.popleft()
                if line or not todo:
                    break
            if not line:
                return

    def _place(self, item: Item, new: dict[str, r.Submitted]) -> Handled:
        """Find the row's request from an earlier run, or add one to `new`."""
        try:
            given = item.load()
        except InputError as error:
            return Handled(item, problem=f"{item.place}: {error}")
        log, topology = self.session.log, self.session.topology
        submitted = r.Submitted(
            job=topology.name,
            batch=True,
            row=item.id,
            origin=self.origin,
            require=self.require,
            min_confidence=self.min_confidence,
            read_only=self.read_only,
            **vars(given),
        )
        # A request's id starts with its row's hash, so the log's own index finds earlier runs.
        start = digest([topology.name, item.id], 8)
        earlier = stories(log, log.requests(start, 10**6)).values()
        for story in reversed(earlier):
            was = story.submitted
            if (was.job, was.row) != (topology.name, item.id):
                continue
            if was.content == submitted.content and (found := self._resumed(item, story)):
                return found
            if was.content == submitted.content or was.origin == self.origin:
                break
        request = start + digest([item.id, submitted.content, len(earlier)], 8)
        new[request] = submitted
        return Handled(item, request)

    def _resumed(self, item: Item, story: Story) -> Handled | None:
        if not story.finished:
            return Handled(item, story.id)
        state, opening = state_of(story), story.round.opening
        outdated = not opening or opening.record.topology != self._digest
        again = self.fresh or (self.retry_failed and state == "failed")
        if again or state == "cancelled" or (self.scoring and (outdated or story.pruned)):
            return None
        return self._finish(Handled(item, story.id, resumed=True, outdated=outdated), story)

    def _collect(self, waiting: dict[str, Handled], pace: Pace) -> None:
        log = self.session.log
        stages = log.queued(waiting)
        halted = [key for key, stage in stages.items() if stage in (Stage.PAUSED, Stage.WAITING)]
        seen = stories(log, halted, PROGRESS).values()
        ended = [*(key for key in waiting if key not in stages), *(s.id for s in seen if s.waiting)]
        for story in stories(log, ended).values():
            self._finish(waiting.pop(story.id), story)
            pace.note()
        decisions = [each.round.decision for each in seen if not each.finished]
        self.on_pause(next((d.reason for d in decisions if d and d.paused), None))

    def _finish(self, handled: Handled, story: Story) -> Handled:
        handled.story, expected = story, handled.item.expected
        if self.scoring and story.reply and expected is not None:
            topology = self.session.topology
            try:
                told = label(topology, self._comparer, expected, EVAL)
                if problem := violation(told.answer, topology.task.schema or {}, only="type"):
                    raise InputError(f"{problem}. Correct it.")
            except InputError as error:
                handled.note = f"its label is not used: {error}"
                return handled
            handled.label = (told := keyed_to_plan(story, told)).key
            if not story.feedback or story.feedback.record.via == EVAL:  # a person's word stays
                self.session.record(story, told)
        return handled

    def _note_unreadable(self, rows: dict[str, str]) -> None:
        if rows != self._unreadable:
            self.session.note_unreadable(
                r.Unreadable(self.session.topology.name, self.origin, rows)
            )
            self._unreadable = rows
