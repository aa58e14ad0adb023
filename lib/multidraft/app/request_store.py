"""What a client writes to the log, or reads of it, whether or not a topology is running."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Self

import msgspec

from multidraft.base.errors import Backlog, InputError
from multidraft.base.home import Home
from multidraft.base.values import storable, within
from multidraft.formats import records as r
from multidraft.log import Entry, open_log, scan
from multidraft.log.base import Kinds
from multidraft.runtime.wake import SLOW_POLL, Interest, Listener, Waker
from multidraft.story.lookup import find
from multidraft.story.result import state_of
from multidraft.story.story import Story, declared_at
from multidraft.topology import Topology

SERVER_PATIENCE = 60.0
IDLE_LISTENERS = 2


def keyed_to_plan(story: Story, feedback: r.Feedback) -> r.Feedback:
    """A plan that writes wins by its writes. If its answer is the right one, so were those."""
    end = story.concluded.get(story.decision.winner or "")
    same = end and feedback.key and end.key == feedback.key
    return msgspec.structs.replace(feedback, key=story.decision.winning_key) if same else feedback


class RequestStore:
    backlog: int | None = None

    def __init__(self, home: Home) -> None:
        self.home = home
        self._listeners: dict[Interest, list[Listener]] = defaultdict(list)
        self._waker = Waker(home)
        self._topologies: dict[str, Topology] = {}
        self.log = open_log(home, self._waker, SERVER_PATIENCE)

    @classmethod
    def existing(cls, home: Home) -> Self:
        if not home.has_log():
            raise InputError(
                f"there is no log in {home.path}. Ask something first, or name a home with --home."
            )
        return cls(home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._listeners:
            for listener in self._listeners.popitem()[1]:
                listener.close()
        self._waker.close()
        self.log.close()

    def submit(self, requests: dict[str, r.Submitted]) -> None:
        """On disk when this returns. A request that is already there is left as it is."""
        with self.log.transaction(sync=True) as transaction:
            known = {row.request for row in self.log.about(requests, [r.Submitted])}
            asks = any(not each.batch for key, each in requests.items() if key not in known)
            if asks and self.backlog and self.log.holds_over(self.backlog - 1):
                raise Backlog(
                    f"{self.backlog:,} requests are unfinished, so this one is not taken. "
                    "Wait for them, cancel some, or raise [limits] backlog."
                )
            for request, submitted in requests.items():
                if request not in known:
                    transaction.append(Entry(r.INPUT, submitted, request))
                    transaction.enqueue(request, submitted.job, submitted.batch)

    def cancel(self, request: str) -> bool:
        """False if it had finished. Taking it off the queue stops any decision from landing."""
        with self.log.transaction(sync=True) as transaction:
            if cancelled := transaction.finish(request):
                transaction.append(Entry(r.INPUT, r.Cancelled(), request))
        return cancelled

    def topology_of(self, story: Story) -> Topology:
        """The topology that the request's last round was opened under."""
        opening = story.round.opening
        if opening is None or opening.cause is None:
            raise InputError(f"request {story.id} has not been worked on. Wait for its result.")
        return self.declared(opening.cause).for_request(story.submitted)

    def declared(self, row_id: str) -> Topology:
        if row_id not in self._topologies:
            self._topologies[row_id] = declared_at(self.log, row_id)
        return self._topologies[row_id]

    def tell(self, job: str, name: str, value: Any) -> None:
        if not isinstance(name, str) or not 0 < len(name.strip()) <= 200:
            raise InputError("a fact's name is text of up to 200 characters. Give it one.")
        told = r.Told(job, storable(name.strip(), "the name"), storable(value, "the value"))
        within(told.value, "the value")
        with self.log.transaction(sync=True) as transaction:
            transaction.append(Entry(r.INPUT, told))

    def forget(self, job: str, requests: Collection[str] = (), fact: str | None = None) -> None:
        with self.log.transaction(sync=True) as transaction:
            for request in [None] if fact else requests:
                transaction.append(Entry(r.INPUT, r.Forgotten(job, fact), request))

    def jobs(self) -> set[str]:
        """The names of the topologies that have run in this home."""
        return {row.record.topology["name"] for row in scan(self.log, r.TOPOLOGY)}

    def unreadable(self) -> dict[tuple[str, str], dict[str, str]]:
        """For each job and input, the rows that could not be read when it was last run."""
        lists = (row.record for row in scan(self.log, r.INPUT, kinds=[r.Unreadable]))
        return {(each.job, each.origin): each.rows for each in lists}

    def note_unreadable(self, rows: r.Unreadable) -> None:
        with self.log.transaction(sync=True) as transaction:
            transaction.append(Entry(r.INPUT, rows))

    @staticmethod
    def decided(story: Story) -> Story:
        if story.reply is None:
            state = state_of(story)
            raise InputError(f"request {story.id} is {state}. Give feedback on a decided request.")
        return story

    def feedback(self, story: Story, answer: Any, via: str, known: bool = True) -> r.Feedback:
        """Record the right answer; or, if it is not `known`, only that the winner was wrong."""
        from multidraft.checks import comparer, label
        from multidraft.formats.schemas import violation

        topology = self.topology_of(self.decided(story))
        feedback = label(topology, comparer(topology), answer, via) if known else r.Feedback(via)
        if known and (problem := violation(feedback.answer, topology.task.schema or {})):
            raise InputError(f"the answer does not fit the task: {problem}. Correct it.")
        within(feedback.answer, "the answer", topology.limits.input_bytes)
        feedback = keyed_to_plan(story, feedback)
        self.record(story, feedback)
        return feedback

    def record(self, story: Story, feedback: r.Feedback) -> None:
        if not story.feedback or story.feedback.record != feedback:
            cause = story.reply.id if story.reply else None
            with self.log.transaction(sync=True) as transaction:
                story.add(transaction.append(Entry(r.INPUT, feedback, story.id, 0, cause)))

    def find(self, reference: str, unique: bool = False) -> Story:
        return find(self.log, reference, unique)

    def changes(
        self, topics: Sequence[str], timeout: float | None = None, kinds: Kinds = None
    ) -> Iterator[None]:
        """Yields at once, then whenever there may be such a new row, until the time-out."""
        give_up = time.monotonic() + (float("inf") if timeout is None else timeout)
        interest = Interest.of(topics, kinds)
        try:  # every writer has to connect to a new one
            listener = self._listeners[interest].pop()
        except IndexError:
            listener = Listener(self.home, interest)
        try:
            yield
            while (left := give_up - time.monotonic()) > 0:
                listener.wait(min(left, SLOW_POLL))
                yield
        finally:
            idle = self._listeners.get(interest)
            if idle is not None and len(idle) < IDLE_LISTENERS:
                idle.append(listener)
            else:
                listener.close()
