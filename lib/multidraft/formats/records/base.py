"""What all records are made of, and the topics that they go on."""

import functools
from typing import ClassVar, Literal

from msgspec import Struct

Outcome = Literal["disputed", "unconfirmed", "agreed", "verified"]
OUTCOMES: tuple[Outcome, ...] = ("disputed", "unconfirmed", "agreed", "verified")
Ending = Literal["passed", "failed", "skipped", "cancelled"]
Effect = Literal["read", "write", "destructive"]
Policy = Literal["allow", "ask", "deny"]
Purpose = Literal["step", "read_back", "expect", "draft"]

INPUT = "input"
TOPOLOGY = "topology"
# For each kind of process, what its instances' topics start with.
WRITER_TOPICS = {
    "perception": "percept",
    "reason_plan": "candidate",
    "action": "action",
    "short_term": "short_term",
    "episodic": "episodic",
    "representation": "representation",
    "imagination": "imagination",
    "learner": "learner",
    "auditor": "auditor",
    "gateway": "gateway",
    "deliverer": "deliverer",
}
_WRITER_KINDS = {prefix: kind for kind, prefix in WRITER_TOPICS.items()}


@functools.cache
def writer_of(topic: str) -> str:
    """The instance that writes a topic: "perception_1" for "percept.1"."""
    prefix, _, instance = topic.partition(".")
    return f"{_WRITER_KINDS[prefix]}_{instance}"


class Part(Struct, frozen=True, omit_defaults=True, gc=False):
    """A value inside a record."""


class Record(Part, frozen=True):
    kind: ClassVar[str]
    version: ClassVar[int] = 1


class Gone(Record, frozen=True):
    """Stands in for a body that was pruned. It is never stored."""

    kind = "gone"
    was: str
