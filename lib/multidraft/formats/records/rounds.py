"""What Perception, Reason/Plan, Action and the model client write in a round."""

from typing import Any, Literal

from multidraft.formats.document import Document, PageLayout
from multidraft.formats.records.base import Ending, Outcome, Part, Record

# Written by Perception, on `percept.<id>`.


class Perceived(Record, frozen=True):
    kind = "percept"
    raw: str | None = None
    intent: str | None = None
    text: str | None = None  # left out where it equals `raw`, or else `intent`
    whole: str | None = None  # all that was read of a file, if that is not `raw`
    layout: tuple[PageLayout, ...] = ()  # of `whole`, or else of `raw`

    @property
    def is_whole(self) -> bool:
        """Whether it has the input's own words, and not only a part or a restatement."""
        return self.raw is not None or self.whole is not None

    @property
    def document(self) -> Document:
        return Document(self.whole or self.raw or self.words, self.layout)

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

    @property
    def again(self) -> "Slot":
        """The place of the redraft that would follow it."""
        return Slot(self.by, self.source, self.sample, self.attempt + 1)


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
    sureness: dict[str, float] = {}  # the voice's own, by field
    learned: str | None = None  # the version that it used (rule 21)
    likelihood: dict[str, float] = {}  # by field, as the model's token probabilities have it
    copy_of: str | None = None  # the draft that it repeats, from an earlier request of its row


class NoDraft(Record, frozen=True):
    kind = "no_draft"
    slot: Slot
    state: Ending
    reason: str | None = None
    outage: bool = False


# Written by Action, on `topology` and `action.<id>`.


class Declared(Record, frozen=True):
    """The topology under which the rounds that name this row as their cause are opened."""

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
    server: str | None = None
    thinking_tokens: int = 0


class Observation(Part, frozen=True):
    """Why a plan needs another round. With no `step`, it is about the plan as a whole."""

    scope: str
    trigger: str
    step: str | None = None
    affected: tuple[str, ...] = ()
    surprise: bool = True  # False where an open plan has come to its end
    alike: tuple[str, ...] = ()  # the step's siblings that failed in the same way


class Opened(Record, frozen=True):
    """The start of a round, which pins its roster (rule 6)."""

    kind = "opened"
    topology: str  # its hash; the row's cause is the row that declared it
    readers: tuple[str, ...]
    seats: tuple[Seat, ...]
    observation: Observation | None = None
    naming: int = 1  # in which way the seats' voices are named: see topology/voices.py
    learned: str | None = None  # the row of the version that its learned voices and its score use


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
    # The answer that a prompt or a read-only plan came to. Or the draft's own, with a date or an
    # amount spelled out that only its document settles.
    resolved: Any = None
    fields: dict[str, str] = {}  # for an object, the key of each field
    exact: bool = True  # False if it fits the schema only once "4" is read as 4
    error: str | None = None
    outage: bool = False
    pending: bool = False  # a plan with steps left to run: its key stands for those
    setback: str | None = None  # why a plan cannot finish as it is. Any other survivor beats it
    doubt: str | None = None  # why a plan's drafter is unsure of it. It then makes up no quorum
    imaginer: str | None = None  # who is yet to try the plan. A second row then replaces this
    imagined: str | None = None  # in that second row: the prediction's row, or why there is none

    @property
    def objection(self) -> str | None:
        """Why the draft does not survive, or None if it does."""
        if self.error:
            return self.error
        if not self.checks:
            return None
        failed = [check for check in self.checks if check.passed is False]
        return "; ".join(f"{check.name}: {check.reason}" for check in failed) or None

    @property
    def proof(self) -> str | None:
        """The name of the first check that proved the answer, if one did."""
        for check in self.checks:
            if check.proves and check.passed:
                return check.name
        return None


class Ballot(Part, frozen=True):
    """How one draft fared in the vote."""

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


class Doubt(Part, frozen=True, omit_defaults=False):
    """Why one field of the winning answer may be misread. `field` is empty for a whole answer."""

    field: str
    cause: str


class Decided(Record, frozen=True):
    """The end of a round, with all that the choice rested on (rule 11)."""

    kind = "decided"
    reason: str
    winner: str | None = None
    outcome: Outcome | None = None
    confidence: float | None = None
    panel: str = ""  # names the task, voices and checks: confidence is learned per panel
    ballots: tuple[Ballot, ...] = ()
    absent: tuple[Absence, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # with any, the outcome is "disputed"
    score: float | None = None  # the learned chance that the answer is right
    field_scores: dict[str, float] = {}
    paused: bool = False  # the model was out of reach; a new round opens when it is back
    void: bool = False  # the topology changed; a new round opens at once

    @property
    def winning_key(self) -> str | None:
        return next((ballot.key for ballot in self.ballots if ballot.draft == self.winner), None)


Grounds = Literal["audit", "carried", "spot check"]


class Verdict(Part, frozen=True):
    """Whether an answer is accepted, and the rule that it was held to (rule 22)."""

    accepted: bool
    shortfall: str | None = None  # why not
    require: Outcome = "agreed"
    min_confidence: float | None = None
    max_error: float | None = None
    grounds: Grounds | None = None  # under `max_error`: how `audit` bears on this answer
    audit: str | None = None


class Replied(Record, frozen=True):
    kind = "reply"
    state: Literal["done", "failed"]
    answer: Any = None
    error: str | None = None
    conclusion: "Conclusion | None" = None  # where a plan ran, this replaces the decision's figures
    verdict: Verdict | None = None


class Conclusion(Part, frozen=True):
    """The support for the answer of a plan that has run."""

    reason: str
    outcome: Outcome | None = None
    confidence: float | None = None


# Written by the model client, on `call.<name>`.


class CallBegan(Record, frozen=True):
    kind = "call"
    model: str
    digest: str
    messages: list[dict[str, Any]]
    options: dict[str, Any]
    format: dict[str, Any] | None = None
    voice: str | None = None
    attempt: int = 0
    server: str | None = None  # its name, where the topology has a [[server]]
    slots: int = 1  # how many calls that server takes at once


class CallEnded(Record, frozen=True):
    kind = "call_ended"
    text: str = ""
    thinking: str = ""
    prompt_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    error: str | None = None
    outage: bool = False
