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
WRITER_TOPICS = {"perception": "percept", "reason_plan": "candidate"} | {
    kind: kind
    for kind in (
        "action",
        "short_term",
        "episodic",
        "representation",
        "imagination",
        "auditor",
        "gateway",
    )
}


@functools.cache
def writer_of(topic: str) -> str:
    """The name of the instance that writes an instance's topic."""
    prefix, _, instance = topic.partition(".")
    return next(f"{kind}_{instance}" for kind, own in WRITER_TOPICS.items() if own == prefix)


class Part(Struct, frozen=True, omit_defaults=True, gc=False):
    """A value inside a record."""


class Record(Part, frozen=True):
    kind: ClassVar[str]
    version: ClassVar[int] = 1


class Gone(Record, frozen=True):
    """Stands in for a body that was pruned. It is never stored."""

    kind = "gone"
    was: str
