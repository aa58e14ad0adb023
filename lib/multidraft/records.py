"""The typed bodies of the log's rows. These are the stored format: see docs/log.md.

A field may be added with a default. Any other change needs a new `version` and a migration.
"""

import hashlib
from typing import Any, ClassVar, Literal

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
    plan: dict[str, Any] | None = None  # a written plan, which is carried out in place of drafting
    plan_only: bool = False
    read_only: bool = False
    via: str | None = None  # a way in by which its text may be anyone's, as a document's is
    instruction: str | None = None  # added to the task's
    schema: dict[str, Any] | None = None  # for a task that has none
    history: tuple[tuple[str, str], ...] = ()  # earlier turns that came with it
    conversation: str | None = None
    recipe: str | None = None
    family: str | None = None
    retry_of: str | None = None
    retries: int = 0
    made: tuple[str, ...] = ()  # the bindings of the writes that earlier tries began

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


class Responded(Record, frozen=True):
    """The operator's reply to the question that is this row's cause."""

    kind = "responded"
    value: Any
    via: str
    user: str | None = None


class Told(Record, frozen=True):
    """A fact from the user."""

    kind = "told"
    job: str
    name: str
    value: Any


class Forgotten(Record, frozen=True):
    """Takes this row's request out of memory; or, with a `fact`, all that was known of that."""

    kind = "forgotten"
    job: str
    fact: str | None = None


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


class Recall(Part, frozen=True, omit_defaults=False):
    """What a draft had from one faculty: requests by their ids, or facts in words."""

    by: str
    row: str | None = None
    items: tuple[str, ...] = ()
    note: str | None = None  # why it had nothing, or less than all
    untrusted: bool = False


class Drafted(Record, frozen=True):
    kind = "draft"
    slot: Slot
    voice: str
    form: Literal["answer", "prompt", "plan"]
    value: Any  # None for a written plan, which the input's row holds
    working: str | None = None
    recalled: tuple[Recall, ...] = ()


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
    recipe: str | None = None
    recipe_reason: str | None = None


class Observation(Part, frozen=True):
    """Why a plan needs another round. With no `step`, it is about the plan as a whole."""

    scope: str
    trigger: str
    step: str | None = None
    affected: tuple[str, ...] = ()
    surprise: bool = True  # False where an open plan has come to its end


class Opened(Record, frozen=True):
    kind = "opened"
    topology: str  # its hash; the row's cause is the row that declared it
    readers: tuple[str, ...]
    seats: tuple[Seat, ...]
    observation: Observation | None = None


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
    resolved: Any = None  # the answer that a prompt or a read-only plan came to
    fields: dict[str, str] = {}  # for an object, the key of each field
    exact: bool = True  # False if it fits the schema only once "4" is read as 4
    error: str | None = None
    outage: bool = False
    pending: bool = False  # a plan with steps left to run: its key stands for those
    setback: str | None = None  # why a plan cannot finish as it is. Any other survivor beats it
    imaginer: str | None = (
        None  # who is yet to try the plan. A second row then takes this one's place
    )
    imagined: str | None = None  # in that second row: the prediction's row, or why there is none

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
    void: bool = False  # the topology changed; a new round opens at once

    @property
    def winning_key(self) -> str | None:
        return next((ballot.key for ballot in self.ballots if ballot.draft == self.winner), None)


class Replied(Record, frozen=True):
    kind = "reply"
    state: Literal["done", "failed"]
    answer: Any = None
    error: str | None = None
    conclusion: "Conclusion | None" = None  # where a plan ran, this replaces the decision's figures


class Conclusion(Part, frozen=True):
    reason: str
    outcome: Outcome | None = None
    confidence: float | None = None


# Written by Action about a plan, on `action.<id>`.


class Place(Part, frozen=True):
    """One step of one plan. `scope` is the row that brought the step in."""

    scope: str
    step: str


class StepEnded(Record, frozen=True):
    """A step's result is its cause's, if that is a tool's result or a reply. Else it is here."""

    kind = "step_ended"
    place: Place
    state: Literal["done", "failed", "blocked"]
    reason: str | None = None
    result: Any = None
    lost: bool = False  # its effect happened, but what the tool returned is not known
    fatal: bool = False  # no further step of the request starts
    outage: bool = False


class Asked(Record, frozen=True):
    kind = "question"
    place: Place
    about: Literal["approval", "input", "unknown"]
    binding: str  # what the reply holds for: a tool with its arguments, or one call
    message: str
    schema: dict[str, Any]
    tool: str | None = None
    effect: Effect | None = None
    args: dict[str, Any] | None = None
    expires: float | None = None


class Lapsed(Record, frozen=True):
    """The question that is this row's cause expired with no reply."""

    kind = "lapsed"


class Notified(Record, frozen=True):
    """The operator's hook was run for the question that is this row's cause."""

    kind = "notified"
    error: str | None = None


class Waiting(Record, frozen=True):
    """Nothing can go on until one of these questions has its reply, or expires."""

    kind = "waiting"
    questions: tuple[str, ...]
    until: float | None = None


class Concluded(Record, frozen=True):
    """The checks' findings on the answer of the finished plan that is this row's cause."""

    kind = "concluded"
    judged: Judged


# Written by the tool door, on `tool.<name>`.


class Gated(Record, frozen=True):
    kind = "gate"
    tool: str
    verdict: Policy
    reason: str
    place: Place | None = None
    binding: str | None = None
    approval: str | None = None  # the question whose reply allows it


class ToolBegan(Record, frozen=True):
    """The intent. Its cause is the gate's row. For an effect it is synced before the tool runs."""

    kind = "intent"
    tool: str
    effect: Effect
    binding: str
    purpose: Purpose = "step"
    args: dict[str, Any] | None = None  # a step's long arguments are left to its plan
    place: Place | None = None
    slot: Slot | None = None  # whose draft it serves, if it is no step's
    attempt: int = 0
    about: str | None = None  # the call that it reads back or checks
    trusted: bool = False
    idempotent: bool = False
    key: str | None = None
    host: str | None = None
    locks: tuple[str, ...] = ()  # held by whatever executes it, for as long as that lives


class ToolEnded(Record, frozen=True):
    kind = "observed"
    result: Any = None
    error: str | None = None
    seconds: float = 0.0
    unknown: bool = False  # it ended with no result: a time-out or a death
    alive: bool = False  # and its executor is not known to be dead
    outage: bool = False
    plan: dict[str, Any] | None = None  # the steps that a specialist gave in place of a result
    facts: dict[str, Any] = {}  # what the topology says that this result shows


# A question to a faculty, on `query.<name>`, and what the faculties write on their own topics.


class Consulted(Record, frozen=True):
    kind = "consulted"
    to: str
    query: str | None = None  # None is the request's own words
    names: tuple[str, ...] = ()  # of facts, in place of a query
    most: int | None = None


class Witness(Part, frozen=True, omit_defaults=False):
    source: str
    at: float
    row: str
    trusted: bool


class Fact(Part, frozen=True, omit_defaults=False):
    """One value of a name, with all who gave it. It stands if it is some source's latest word."""

    name: str
    value: Any
    standing: bool
    support: tuple[Witness, ...]


class Recalled(Record, frozen=True):
    kind = "recalled"
    requests: dict[str, float] = {}  # each with its similarity
    facts: tuple[Fact, ...] = ()
    note: str | None = None


class Embedded(Record, frozen=True):
    """The request's vector, so that a rebuild needs no model."""

    kind = "embedded"
    model: str
    vector: bytes  # little-endian float32


class Imagined(Record, frozen=True):
    """What came of the plan that is this row's cause, in a copy of the workspace."""

    kind = "imagined"
    diff: str = ""
    unknown: dict[str, str] = {}  # the steps that could not be tried, each with why
    failure: str | None = None
    judged: Judged | None = None  # the checks' findings there, if every step could be tried
    sandbox: bool = False


class Flagged(Record, frozen=True):
    kind = "flagged"
    rule: str
    subject: str
    message: str
    cleared: bool = False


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
