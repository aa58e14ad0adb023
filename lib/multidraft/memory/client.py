"""Asking the memory faculties, through the log, and keeping note of what they gave."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from multidraft.base.errors import Halted, Unanswered
from multidraft.deciding.claims import in_words
from multidraft.formats import records as r
from multidraft.log import Entry, Log, Row
from multidraft.log.caller import Caller
from multidraft.memory.episode import (
    Episode,
    PastPlan,
    episode_of,
    is_confirmed,
    is_untrusted,
    past_plan_of,
)
from multidraft.story.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import Instance, Topology, spec

# Seconds to wait for a reply.
PATIENCE = 5.0
PATIENCE_WITH_EMBEDDINGS = 25.0  # the model may have to be loaded first

# Most replies take milliseconds, so the log is polled quickly at first.
FIRST_PAUSE = 0.0012
PAUSE_GROWTH = 1.2
LONGEST_PAUSE = 0.05


class Asker(Protocol):
    """The process that puts the queries."""

    name: str
    log: Log
    topology: Topology

    def is_alive(self, instance: str) -> bool: ...


class _Query(NamedTuple):
    text: str | None = None  # None is the request's own words
    names: tuple[str, ...] = ()
    most: int | None = None
    plans: bool = False


class MemoryClient:
    """Memory for one piece of work, such as a draft.

    Each query is put once, and a faculty that has failed to answer is not waited for again.
    Except in `known`, a faculty that is missing, down or silent gives nothing.
    """

    def __init__(self, services: Asker, caller: Caller, story: Story | None = None) -> None:
        self._services = services
        self._caller = caller
        self._story = story
        self._replies: dict[tuple[str, _Query], Row[r.Recalled]] = {}  # by kind of faculty
        self._failures: dict[str, Unanswered] = {}  # by kind of faculty
        self._recalled: dict[str, r.Recall] = {}  # by the reply's id; for a failure, by the kind
        self._mutex = threading.Lock()

    @property
    def recalled(self) -> tuple[r.Recall, ...]:
        """What the work has been given so far, to go on record with it."""
        return tuple(self._recalled.values())

    def turns(self) -> list[Episode]:
        """The earlier turns of the request's conversation, oldest first."""
        if self._story is None:
            return []
        if not self._story.submitted.conversation:
            return _turns_that_came_with(self._story)
        reply = self._ask_or_go_without(self._services.topology.short_term, _Query())
        if reply is None:
            return []
        return self._give_episodes(reply, self._stories_in(reply), reader=None)

    def episodes(self, query: str | None, most: int | None, reader: str | None) -> list[Episode]:
        """The confirmed episodes that are most like `query`, or like the request if it is None."""
        reply = self._ask_or_go_without(self._services.topology.episodic, _Query(query, most=most))
        if reply is None:
            return []
        confirmed = [story for story in self._stories_in(reply) if is_confirmed(story)]
        return self._give_episodes(reply, confirmed, reader)

    def plans(self) -> list[PastPlan]:
        """The judged plans of the requests that are most like this one, the newest first."""
        reply = self._ask_or_go_without(self._services.topology.episodic, _Query(plans=True))
        if reply is None or not reply.record.requests:
            return []
        given = sorted(self._stories_in(reply), key=lambda story: -story.submission.offset)
        self._note(reply, [story.id for story in given], any(map(is_untrusted, given)))
        return [plan for plan in map(past_plan_of, given) if plan]

    def facts(self, query: str | None = None) -> list[r.Fact]:
        """The standing facts that bear on `query`, or on the request if it is None."""
        reply = self._ask_or_go_without(self._services.topology.representation, _Query(query))
        if reply is None:
            return []
        facts = [fact for fact in reply.record.facts if fact.standing]
        untrusted = not all(_has_trusted_witness(fact) for fact in facts)
        self._note(reply, [in_words(fact) for fact in facts], untrusted)
        return facts

    def known(self, *names: str) -> list[r.Fact]:
        """The standing facts of just these names. Raises Unanswered if that cannot be told."""
        instances = self._services.topology.representation
        if not instances:
            raise Unanswered("the topology has no [[representation]]")
        reply = self._ask(instances, _Query(names=names)).record
        if reply.note:
            raise Unanswered(reply.note)
        return [fact for fact in reply.facts if fact.standing]

    def _stories_in(self, reply: Row[r.Recalled]) -> list[Story]:
        """A reply names requests only. They are read now, since the faculty may lag behind."""
        requests = reply.record.requests
        story_of = stories(self._services.log, requests, WITHOUT_CALLS)
        return [story_of[request] for request in requests if not story_of[request].forgotten]

    def _give_episodes(
        self, reply: Row[r.Recalled], given: Sequence[Story], reader: str | None
    ) -> list[Episode]:
        untrusted = any(is_untrusted(story) for story in given)
        self._note(reply, [story.id for story in given], untrusted)
        similarities = reply.record.requests
        return [episode_of(story, similarities[story.id], reader) for story in given]

    def _note(self, reply: Row[r.Recalled], items: Sequence[str], untrusted: bool) -> None:
        faculty = r.writer_of(reply.topic)
        recall = r.Recall(faculty, reply.id, tuple(items), reply.record.note, untrusted)
        self._recalled[reply.id] = recall

    # Putting a query to one of a faculty's instances

    def _ask_or_go_without(
        self, instances: Sequence[Instance], query: _Query
    ) -> Row[r.Recalled] | None:
        if not instances:
            return None
        try:
            return self._ask(instances, query)
        except Unanswered as error:
            first = instances[0]
            self._recalled[first.kind] = r.Recall(first.name, note=f"{error}; drafted without it")
            return None

    def _ask(self, instances: Sequence[Instance], query: _Query) -> Row[r.Recalled]:
        kind = instances[0].kind
        with self._mutex:
            if (kind, query) in self._replies:
                return self._replies[kind, query]
            if kind in self._failures:
                raise self._failures[kind]
            try:
                reply = self._consult(self._first_alive(instances), query)
            except Unanswered as error:
                self._failures[kind] = error
                raise
            self._replies[kind, query] = reply
            return reply

    def _first_alive(self, instances: Sequence[Instance]) -> Instance:
        for instance in instances:
            if self._services.is_alive(instance.name):
                return instance
        raise Unanswered(f"{instances[0].name} is down")

    def _consult(self, instance: Instance, query: _Query) -> Row[r.Recalled]:
        caller = self._caller
        topic = f"query.{self._services.name}"
        record = r.Consulted(instance.name, query.text, query.names, query.most, query.plans)
        entry = Entry(topic, record, caller.request, caller.round, caller.cause)
        with self._services.log.transaction() as transaction:
            asked = transaction.append(entry)
        return self._wait_for_reply(instance, asked)

    def _wait_for_reply(self, instance: Instance, asked: Row[r.Consulted]) -> Row[r.Recalled]:
        patience = _patience_with(instance)
        give_up_at = time.monotonic() + patience
        pause = FIRST_PAUSE
        while time.monotonic() < give_up_at:
            if self._caller.halt.wait(pause):
                raise Halted
            for reply in self._services.log.about([self._caller.request], [r.Recalled]):
                if reply.cause == asked.id:
                    return reply
            pause = min(pause * PAUSE_GROWTH, LONGEST_PAUSE)
        raise Unanswered(f"{instance.name} did not answer within {patience:g} s")


def _patience_with(instance: Instance) -> float:
    if isinstance(instance, spec.Episodic) and instance.embeddings:
        return PATIENCE_WITH_EMBEDDINGS
    return PATIENCE


def _has_trusted_witness(fact: r.Fact) -> bool:
    return any(witness.trusted for witness in fact.support)


def _turns_that_came_with(story: Story) -> list[Episode]:
    """A client that keeps its own conversation submits the earlier turns with each request."""
    return [
        Episode(
            request=story.id,
            at=story.submission.at,
            text=question,
            answer=answer,
            confirmed=False,
            corrected=False,
            similarity=1.0,
        )
        for question, answer in story.submitted.history
    ]
