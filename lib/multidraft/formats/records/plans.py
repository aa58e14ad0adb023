"""What is written while a plan is carried out."""

from typing import Any, Literal

from multidraft.formats.records.base import Effect, Part, Policy, Purpose, Record
from multidraft.formats.records.rounds import Judged, Slot

# Written by Action about a plan, on `action.<id>`.


class StepId(Part, frozen=True):
    """One step of one plan. `scope` is the row that brought the step in."""

    scope: str
    step: str


class StepEnded(Record, frozen=True):
    """A step's result is its cause's, if that is a tool's result or a reply. Else it is here."""

    kind = "step_ended"
    place: StepId
    state: Literal["done", "failed", "blocked"]
    reason: str | None = None
    result: Any = None
    lost: bool = False  # its effect happened, but what the tool returned is not known
    fatal: bool = False  # no further step of the request starts
    outage: bool = False


class Asked(Record, frozen=True):
    kind = "question"
    place: StepId
    about: Literal["approval", "input", "unknown"]
    binding: str  # what the reply holds for: a tool with its arguments, or one call
    message: str
    schema: dict[str, Any]
    tool: str | None = None
    effect: Effect | None = None
    args: dict[str, Any] | None = None
    expires: float | None = None
    calls: tuple[dict[str, Any], ...] = ()  # in place of `args`: those of each call of a set
    bindings: tuple[str, ...] = ()  # of those calls


class Expanded(Record, frozen=True):
    """A step with `for_each` has its items. From here on, each is a step of its own."""

    kind = "expanded"
    place: StepId
    items: list[Any]
    approval: str | None = None  # the question whose reply allows the set
    approved: tuple[str | None, ...] = ()  # then for each item, the binding that was shown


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


# Written by the tool executor, on `tool.<name>`.


class Gated(Record, frozen=True):
    kind = "gate"
    tool: str
    verdict: Policy
    reason: str
    place: StepId | None = None
    binding: str | None = None
    approval: str | None = None  # the question whose reply allows it
    routine: bool = False  # it was allowed with nothing to add


class ToolBegan(Record, frozen=True):
    """The intent. Its cause is the gate's row. For an effect it is synced before the tool runs."""

    kind = "intent"
    tool: str
    effect: Effect
    binding: str
    purpose: Purpose = "step"
    args: dict[str, Any] | None = None  # a step's long arguments are left to its plan
    place: StepId | None = None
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
