"""The typed bodies of the log's rows. These are the stored format: see docs/log.md.

A field may be added with a default. Any other change needs a new `version` and a migration.
"""

import hashlib
from typing import Any, ClassVar, Literal

from msgspec import Struct

Outcome = Literal["disputed", "unconfirmed", "agreed", "verified"]
OUTCOMES: tuple[Outcome, ...] = ("disputed", "unconfirmed", "agreed", "verified")
Ending = Literal["passed", "failed", "skipped", "cancelled"]

INPUT = "input"
TOPOLOGY = "topology"
WRITER_TOPICS = {"perception": "percept", "reason_plan": "candidate", "action": "action"}


def writer_of(topic: str) -> str:
    """The name of the instance that writes an instance's topic."""
    prefix, _, instance = topic.partition(".")
    return next(f"{kind}_{instance}" for kind, own in WRITER_TOPICS.items() if own == prefix)


class Part(Struct, frozen=True, omit_defaults=True):
    """A value inside a record."""


class Record(Part, frozen=True):
    kind: ClassVar[str]
    version: ClassVar[int] = 1


# Written by clients, on `input`.


class Submitted(Record, frozen=True):
    kind = "submitted"
    text: str
    job: str  # the name of the topology that is to answer
    to: str | None = None
    batch: bool = False
    row: str | None = None
    origin: str | None = None  # the file or folder that a batch row came from
    require: Outcome | None = None
    min_confidence: float | None = None
    name: str | None = None
    media: str | None = None
    data: bytes | None = None

    @property
    def content(self) -> str:
        """The input's hash."""
        return hashlib.sha256(self.text.encode() + b"\0" + (self.data or b"")).hexdigest()


class Cancelled(Record, frozen=True):
    kind = "cancelled"


class Feedback(Record, frozen=True):
    """The right answer and its comparison key. With no key, only that the winner was wrong."""

    kind = "feedback"
    via: str
    answer: Any = None
    key: str | None = None


class Unreadable(Record, frozen=True):
    """The rows of a batch's input that cannot be read, each with why. It replaces the last list."""

    kind = "unreadable"
    job: str
    origin: str
    rows: dict[str, str] = {}


# Written by Perception, on `percept.<id>`.


class Perceived(Record, frozen=True):
    kind = "percept"
    raw: str | None = None
    intent: str | None = None
    text: str | None = None  # left out where it equals `raw`, or else `intent`

    @property
    def words(self) -> str:
        return next((part for part in (self.text, self.raw, self.intent) if part is not None), "")


class NoPercept(Record, frozen=True):
    kind = "no_percept"
    state: Ending
    reason: str | None = None
    outage: bool = False


# Written by Reason/Plan, on `candidate.<id>`.


class Slot(Part, frozen=True, order=True):
    """The place of one draft in a round."""

    by: str
    source: str
    sample: int = 0
    attempt: int = 0


class Drafted(Record, frozen=True):
    kind = "draft"
    slot: Slot
    voice: str
    form: Literal["answer", "prompt"]
    value: Any
    working: str | None = None


class NoDraft(Record, frozen=True):
    kind = "no_draft"
    slot: Slot
    state: Ending
    reason: str | None = None
    outage: bool = False


# Written by Action, on `topology` and `action.<id>`.


class Declared(Record, frozen=True):
    kind = "declared"
    digest: str
    topology: dict[str, Any]


class Seat(Part, frozen=True):
    """One Reason/Plan instance on a round's roster."""

    by: str
    voice: str
    sources: tuple[str, ...]
    tier: int = 0
    samples: int = 1
    redrafts: int = 0
    model: str | None = None
    temperature: float | None = None


class Opened(Record, frozen=True):
    kind = "opened"
    topology: str  # its hash; the row's cause is the row that declared it
    readers: tuple[str, ...]
    seats: tuple[Seat, ...]


class TierCalled(Record, frozen=True):
    kind = "tier_called"
    tier: int


class Redraft(Record, frozen=True):
    """Asks for a new draft in place of the rejected one that is this row's cause."""

    kind = "redraft"
    slot: Slot


class Finding(Part, frozen=True, omit_defaults=False):
    """What one check said. `passed` is None where it abstained."""

    name: str
    passed: bool | None
    proves: bool = False
    reason: str | None = None


class Judged(Record, frozen=True):
    """The checks' findings on the draft that is this row's cause."""

    kind = "judged"
    key: str | None = None  # equal keys are the same answer; None if there is no answer
    checks: tuple[Finding, ...] = ()
    resolved: Any = None  # the model's answer, where the draft is a prompt
    fields: dict[str, str] = {}  # for an object, the key of each field
    exact: bool = True  # False if it fits the schema only once "4" is read as 4
    error: str | None = None
    outage: bool = False

    @property
    def objection(self) -> str | None:
        """Why the draft does not survive, or None if it does."""
        failed = (f"{c.name}: {c.reason}" for c in self.checks if c.passed is False)
        return self.error or "; ".join(failed) or None


class Ballot(Part, frozen=True):
    draft: str
    voice: str
    key: str | None = None
    weight: float = 0.0  # this draft's share of its voice's weight
    rejected: bool = False
    proved: bool = False
    lost_because: str | None = None


class Absence(Part, frozen=True):
    """Someone on the roster who had not answered by the decision. A reader has no slot."""

    by: str
    state: Ending
    reason: str
    slot: Slot | None = None


class Decided(Record, frozen=True):
    kind = "decided"
    reason: str
    winner: str | None = None
    outcome: Outcome | None = None
    confidence: float | None = None
    panel: str = ""  # names the task, voices and checks: confidence is learned per panel
    ballots: tuple[Ballot, ...] = ()
    absent: tuple[Absence, ...] = ()
    paused: bool = False  # the model was out of reach; a new round opens when it is back

    @property
    def winning_key(self) -> str | None:
        return next((ballot.key for ballot in self.ballots if ballot.draft == self.winner), None)


class Replied(Record, frozen=True):
    kind = "reply"
    state: Literal["done", "failed"]
    answer: Any = None
    error: str | None = None


# Written by the model door, on `call.<name>`.


class CallBegan(Record, frozen=True):
    kind = "call"
    model: str
    digest: str
    messages: list[dict[str, Any]]
    options: dict[str, Any]
    format: dict[str, Any] | None = None
    voice: str | None = None
    attempt: int = 0


class CallEnded(Record, frozen=True):
    kind = "call_ended"
    text: str = ""
    thinking: str = ""
    prompt_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    error: str | None = None
    outage: bool = False


KINDS: dict[str, type[Record]] = {record.kind: record for record in Record.__subclasses__()}
