"""The versions of what a job has learned: their names, and their rows in the log."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.learning.examples import ExampleId
from multidraft.log import Log, Row
from multidraft.log.base import PAGE
from multidraft.story.round import Round
from multidraft.topology import Topology
from multidraft.topology.learned import learned_voices

TOPIC_PREFIX = "learner."


def basis_of(topology: Topology) -> str:
    """Names all that a version depends on, beside its examples."""
    voices = sorted({voice.name for voice in learned_voices(topology)})
    settings = msgspec.to_builtins([topology.task, topology.check, topology.decide.key])
    return digest([voices, settings, _methods_digest()])


def version_of(basis: str, examples: Sequence[ExampleId]) -> str:
    return digest([basis, [example.digest for example in examples]], 12)


@functools.cache
def _methods_digest() -> str:
    """Weights mean something only to the code that made them, so an upgrade trains afresh."""
    code = hashlib.sha256()
    for file in sorted(Path(__file__).with_name("methods").rglob("*.py")):
        code.update(file.read_bytes())
    return code.hexdigest()


class Versions:
    """One job's, under its present topology."""

    def __init__(self, log: Log, topology: Topology) -> None:
        self._log = log
        self._job = topology.name
        self._has_learner = bool(topology.learner)
        self.basis = basis_of(topology) if topology.learner else ""
        self._read_to: dict[str, int] = {}
        self._newest: Row[r.Learned] | None = None
        self._at = functools.lru_cache(maxsize=64)(self._read)

    def latest(self) -> Row[r.Learned] | None:
        """None if there is none, or if the newest was learned for another task or other voices."""
        if not self._has_learner:
            return None
        for topic, head in self._log.heads().items():
            if topic.startswith(TOPIC_PREFIX) and head > self._read_to.get(topic, 0):
                self._look_back(topic, head)
        if self._newest and self._newest.record.basis == self.basis:
            return self._newest
        return None

    def used_in(self, round_: Round) -> r.Learned | None:
        """The version that a round was opened under."""
        return self.at(round_.opening.record.learned if round_.opening else None)

    def at(self, row_id: str | None) -> r.Learned | None:
        return self._at(row_id) if row_id else None

    def _read(self, row_id: str) -> r.Learned:
        topic, _, offset = row_id.rpartition(":")
        (row,) = self._log.read(topic, int(offset) - 1, 1)
        learned: r.Learned = row.record
        return learned

    def _look_back(self, topic: str, head: int) -> None:
        """Jobs that share a home share the topic."""
        known = self._read_to.get(topic, 0)
        before = head + 1
        while before > known + 1:
            page = self._log.tail(topic, min(PAGE, before - known - 1), before)
            own = next((row for row in page if row.record.job == self._job), None)
            if own and (self._newest is None or own.at >= self._newest.at):
                self._newest = own
            if own or not page:
                break
            before = page[-1].offset
        self._read_to[topic] = head
