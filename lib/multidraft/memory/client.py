"""Asking the memory faculties, through the log, and keeping note of what they gave."""

import threading
import time
from collections.abc import Sequence
from typing import Any, Protocol

from multidraft.base.errors import Halted, Unanswered
from multidraft.deciding.claims import in_words
from multidraft.formats import records as r
from multidraft.log import Entry, Log, Row
from multidraft.log.caller import Caller
from multidraft.memory.episode import Episode, episode_of, is_confirmed, is_untrusted
from multidraft.story.story import WITHOUT_CALLS, Story, stories
from multidraft.topology import Topology

PATIENCE = 5.0
WITH_EMBEDDINGS = 25.0


class Asker(Protocol):
    """The process that puts the questions."""

    name: str
    log: Log
    topology: Topology

    def is_alive(self, instance: str) -> bool: ...


class MemoryClient:
    """For one piece of work. Each question is put once."""

    def __init__(self, services: Asker, caller: Caller, story: Story | None = None) -> None:
        self._services, self._caller, self._story = services, caller, story
        self._replies: dict[tuple[str, r.Consulted], Row[r.Recalled] | Unanswered] = {}
        self._noted: dict[object, r.Recall] = {}
        self._mutex = threading.Lock()

    @property
    def recalled(self) -> tuple[r.Recall, ...]:
        return tuple(self._noted.values())

    def turns(self) -> list[Episode]:
        if (story := self._story) is None:
            return []
        if story.submitted.conversation:
            return self._episodes("short_term", None, None, None)
        own: dict[str, Any] = {"request": story.id, "at": story.submission.at, "similarity": 1.0}
        turns = story.submitted.history
        return [
            Episode(text=q, answer=a, confirmed=False, corrected=False, **own) for q, a in turns
        ]

    def episodes(self, query: str | None, most: int | None, reader: str | None) -> list[Episode]:
        return self._episodes("episodic", query, most, reader)

    def _episodes(
        self, kind: str, query: str | None, most: int | None, reader: str | None
    ) -> list[Episode]:
        if (reply := self._or_note(kind, query=query, most=most)) is None:
            return []
        scores = reply.record.requests
        found = stories(self._services.log, scores, WITHOUT_CALLS)
        told: list[Story] = [found[request] for request in scores if not found[request].forgotten]
        told = [story for story in told if kind == "short_term" or is_confirmed(story)]
        self._note(reply, [story.id for story in told], any(map(is_untrusted, told)))
        return [episode_of(story, scores[story.id], reader) for story in told]

    def facts(self, query: str | None = None) -> list[r.Fact]:
        if (reply := self._or_note("representation", query=query)) is None:
            return []
        found = [fact for fact in reply.record.facts if fact.standing]
        doubtful = any(not any(each.trusted for each in fact.support) for fact in found)
        self._note(reply, [in_words(fact) for fact in found], doubtful)
        return found

    def known(self, *names: str) -> list[r.Fact]:
        """The standing facts of just these names. Raises Unanswered if that cannot be told."""
        if not self._services.topology.representation:
            raise Unanswered("the topology has no [[representation]]")
        reply = self._ask("representation", names=names).record
        if reply.note:
            raise Unanswered(reply.note)
        return [fact for fact in reply.facts if fact.standing]

    def _note(self, reply: Row[r.Recalled], items: Sequence[str], untrusted: bool) -> None:
        by = r.writer_of(reply.topic)
        self._noted[reply.id] = r.Recall(by, reply.id, tuple(items), reply.record.note, untrusted)

    def _or_note(self, kind: str, **query: Any) -> Row[r.Recalled] | None:
        if not (instances := getattr(self._services.topology, kind)):
            return None
        try:
            return self._ask(kind, **query)
        except Unanswered as error:
            self._noted[kind] = r.Recall(instances[0].name, note=f"{error}; drafted without it")
            return None

    def _ask(self, kind: str, **query: Any) -> Row[r.Recalled]:
        key = (kind, r.Consulted("", **query))
        with self._mutex:
            if key not in self._replies:
                silent = (
                    e
                    for (k, _), e in self._replies.items()
                    if k == kind and isinstance(e, Unanswered)
                )
                self._replies[key] = next(silent, None) or self._consult(kind, query)
        if isinstance(reply := self._replies[key], Unanswered):
            raise reply
        return reply

    def _consult(self, kind: str, query: dict[str, Any]) -> Row[r.Recalled] | Unanswered:
        services, caller = self._services, self._caller
        instances = getattr(services.topology, kind)
        if (to := next((each for each in instances if services.is_alive(each.name)), None)) is None:
            return Unanswered(f"{instances[0].name} is down")
        entry = Entry(
            f"query.{services.name}",
            r.Consulted(to.name, **query),
            caller.request,
            caller.round,
            caller.cause,
        )
        with services.log.transaction() as transaction:
            asked = transaction.append(entry)
        patience = WITH_EMBEDDINGS if getattr(to, "embeddings", None) else PATIENCE
        give_up, pause = time.monotonic() + patience, 0.001
        while time.monotonic() < give_up:
            if caller.halt.wait(pause := min(pause * 1.2, 0.05)):
                raise Halted
            for row in services.log.about([caller.request], [r.Recalled]):
                if row.cause == asked.id:
                    return row
        return Unanswered(f"{to.name} did not answer within {patience:g} s")
