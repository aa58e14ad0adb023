"""Feeding rows to a running topology, a few at a time, and handing them back in order."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import islice

from multidraft.app import feedback
from multidraft.app.bounding.carrying import carry_over
from multidraft.app.evaluation.contributions import Contributions
from multidraft.app.intake.handled import Handled
from multidraft.app.intake.item import Item
from multidraft.app.intake.placing import BatchOptions, Place, Placer
from multidraft.app.intake.unreadable import UnreadableRows
from multidraft.app.rows.row import status_of
from multidraft.app.running_job import DECISION_TOPICS, RESTS
from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.base.pace import Pace
from multidraft.checks import comparer
from multidraft.deciding.acceptance import verdict_of
from multidraft.deciding.compare import Comparer
from multidraft.formats import records as r
from multidraft.log import Stage
from multidraft.story.story import PROGRESS, Story, stories

AHEAD = 64  # rows that are submitted but not finished; only these go on after a Ctrl-C
MOST_AHEAD = 1000  # however quick they are
MOST_HELD = 2 * MOST_AHEAD  # rows in memory, while one that comes before them is slow
LEARNING_STEP = 1.2  # in scoring, the labels grow by no more than this before they are learned

# The index and the voices' totals are kept up meanwhile, so that `review` and `stats` answer at
# once. Each gets at most this much of each second.
INDEXING_SECONDS = 0.3


class _Todo:
    """The rows that are yet to be placed. It is false once there are none."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._left = len(items)
        self._items = iter(items)

    def __bool__(self) -> bool:
        return self._left > 0

    def take(self, most: int) -> list[Item]:
        taken = list(islice(self._items, most))
        self._left -= len(taken)
        return taken


class Batch:
    """One pass over some of an input's rows."""

    def __init__(
        self,
        session: Session,
        source: Place,
        options: BatchOptions,
        on_pause: Callable[[str | None], None],
        is_gone: Callable[[str], bool] = lambda _row: False,
    ) -> None:
        """`on_pause` is told why the topology has paused, or None while it has not.

        `is_gone` tells, by its id, whether a row has left the input.
        """
        self._is_gone = is_gone
        self._session = session
        self._store = session.store
        self._source = source
        self._options = options
        self._on_pause = on_pause
        self._index = self._store.rows()
        self._indexed_at = time.monotonic()
        self._placer = Placer(self._store, session.topology, source, options)
        self._least_rounds = session.topology.limits.least_rounds
        self._pace = Pace(max(AHEAD, 2 * self._least_rounds), MOST_AHEAD, 1.0)
        self._held: deque[Handled] = deque()  # placed and not yet handed back, in order
        self._unfinished: dict[str, Handled] = {}  # those of them that are being worked on
        self._labels_given = 0
        self._labels_learned = 0

    def run(self, items: Sequence[Item]) -> Generator[Handled, None, None]:
        """Each row once it has come to rest."""
        return self._noting_the_unreadable(self._feed(_Todo(items)))

    def queue(self, items: Sequence[Item]) -> Generator[Handled, None, None]:
        """Each row once it is queued. Only one that had finished before has its story."""
        return self._noting_the_unreadable(self._place_all(_Todo(items)))

    def as_they_stand(self, rows: Iterable[Handled]) -> Iterator[Handled]:
        """These rows, which come with their stories, with their verdicts and corrections."""
        for handled in rows:
            assert handled.story
            self._finish(handled, handled.story)
            yield handled

    def _place_all(self, todo: _Todo) -> Iterator[Handled]:
        while placed := self._placer.place(todo.take(MOST_AHEAD)):
            self._placer.submit_new()
            for handled in placed:
                if handled.story:
                    self._finish(handled, handled.story)
                yield handled

    def _noting_the_unreadable(self, rows: Iterator[Handled]) -> Generator[Handled, None, None]:
        job = self._session.topology.name
        origin = self._source.origin
        listed = UnreadableRows(self._store, job, origin)
        listed.drop(self._is_gone)
        try:
            for handled in rows:
                columns = None if self._options.taught else handled.item.columns
                listed.note(handled.item.id, handled.problem, columns)
                yield handled
        finally:
            listed.save()

    def _feed(self, todo: _Todo) -> Iterator[Handled]:
        for _ in self._session.progress(DECISION_TOPICS, kinds=(r.Decided, *RESTS)):
            self._collect()
            yield from self._advance(todo)
            if not self._held:
                self._catch_up()
                return
            if time.monotonic() - self._indexed_at >= 1:
                self._catch_up()

    def _advance(self, todo: _Todo) -> Iterator[Handled]:
        """Place rows and hand rows back, until the next one has to be waited for."""
        while True:
            self._fill(todo)
            while self._held and self._held[0].request not in self._unfinished:
                yield self._held.popleft()
            if not (todo and self._room()):
                return

    def _room(self) -> int:
        """How many more rows may be placed. In scoring, labels must keep pace with decisions."""
        most_unfinished = self._least_rounds if self._options.scoring else self._pace.room
        return max(0, min(most_unfinished - len(self._unfinished), MOST_HELD - len(self._held)))

    def _fill(self, todo: _Todo) -> None:
        self._let_labels_be_learned()
        while todo and (room := self._room()):
            for handled in self._placer.place(todo.take(room)):
                self._held.append(handled)
                if handled.story:
                    self._finish(handled, handled.story)
                elif handled.request and not handled.resumed:
                    self._unfinished[handled.request] = handled
            if not self._unfinished:  # nothing is before them, so they need not be held
                break
        self._placer.submit_new()

    def _let_labels_be_learned(self) -> None:
        """Quick rows would otherwise all be scored before the Learner had made one version."""
        if self._labels_given > self._labels_learned * LEARNING_STEP:
            self._session.wait_until_learned()
            self._labels_learned = self._labels_given

    def _collect(self) -> None:
        """Finish the rows whose requests have ended, or wait for the operator."""
        log = self._store.log
        stages = log.queued(self._unfinished)
        ended = [request for request in self._unfinished if request not in stages]
        halted_ids = [
            request for request, stage in stages.items() if stage in (Stage.PAUSED, Stage.WAITING)
        ]
        halted = list(stories(log, halted_ids, PROGRESS).values())
        waiting = [story.id for story in halted if story.waiting]
        topology = self._session.topology
        if ended and topology.accept.max_error is not None and not self._options.scoring:
            carry_over(self._store, topology.name, topology.accept.max_error)
        for story in stories(log, ended + waiting).values():
            self._finish(self._unfinished.pop(story.id), story)
            self._pace.note()
        self._on_pause(_reason_for_pause(halted))

    def _finish(self, handled: Handled, story: Story) -> None:
        handled.story = story
        if self._options.scoring and story.reply and handled.item.expected is not None:
            self._give_label(handled, story)
        winning_key = story.decision.winning_key
        handled.feedback = self._feedback_on(handled, story)
        handled.verdict = self._verdict(story)
        handled.status = status_of(handled.accepted, winning_key, handled.feedback)

    def _give_label(self, handled: Handled, story: Story) -> None:
        topology = self._session.topology
        expected = handled.item.expected
        try:
            label = feedback.give_label(self._store, story, expected, topology, self._comparer)
        except InputError as error:
            handled.note = f"its label is not used: {error}"
        else:
            handled.label = label.key
            self._labels_given += not handled.resumed

    @cached_property
    def _comparer(self) -> Comparer:
        return comparer(self._session.topology)

    def _feedback_on(self, handled: Handled, story: Story) -> r.Feedback | None:
        """As `feedback_in_force`, but without catching the index up for every row."""
        correction = None
        if handled.row_id is not None:
            correction = self._index.tables.correction(handled.row_id, story.submitted.content)
        own = story.feedback
        if own and (correction is None or correction.position < own.offset):
            return own.record
        return correction.feedback_for(story.decision.winning_key) if correction else None

    def _verdict(self, story: Story) -> r.Verdict | None:
        if story.reply is None:
            return None
        demands = self._options.demands
        topology = self._store.topology_of(story)
        return verdict_of(story, topology, demands.require, demands.min_confidence)

    def _catch_up(self) -> None:
        self._index.catch_up(INDEXING_SECONDS)
        with closing(Contributions(self._store.home, self._store.log)) as totals:
            totals.catch_up(INDEXING_SECONDS)
        self._indexed_at = time.monotonic()


def _reason_for_pause(halted: list[Story]) -> str | None:
    for story in halted:
        decision = story.round.decision
        if decision and decision.paused and not story.finished:
            return decision.reason
    return None
