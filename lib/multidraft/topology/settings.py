"""The tables of a topology that say what the job is, and by which rules it is done."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from multidraft.formats.records import Effect, Event, Outcome, Policy
from multidraft.formats.values import Conventions
from multidraft.topology.table import Command, Count, Name, Positive, Seconds, Share, Table

ConcurrentCalls = Annotated[int, Meta(ge=1, le=64)]


class Example(Table, frozen=True):
    text: str
    answer: Any
    working: str | None = None  # shown to voices that reason first


class Task(Table, frozen=True):
    instruction: str | None = None
    schema: dict[str, Any] | None = None
    examples: tuple[Example, ...] = ()
    day_first: bool | None = None
    locale: str | None = None

    @property
    def conventions(self) -> Conventions:
        """What settles a date or an amount that its document leaves open."""
        return Conventions.of(self.locale, self.day_first)


class Check(Table, frozen=True):
    use: Name
    name: Name | None = None
    proves: bool = False
    options: dict[str, Any] = {}


class Tool(Table, frozen=True):
    """None leaves a setting to the tool's server, or to tools/settings.py."""

    name: Name
    use: Name | None = None
    command: Command | None = None
    mcp: Command | None = None
    description: str | None = None
    args: dict[str, dict[str, Any]] = {}
    stdin: str | None = None
    output: Literal["text", "json"] = "text"
    only: tuple[str, ...] | None = None
    env: dict[str, str] = {}
    effect: Effect | None = None
    policy: Policy | None = None
    min_outcome: Outcome | None = None
    min_confidence: Share | None = None
    when_disputed: Policy | None = None
    when_untrusted: Policy | None = None
    when_repeated: Policy | None = None
    trusted: bool | None = None
    idempotent: bool | None = None
    read_back: Name | Command | None = None
    simulate: Name | Command | None = None
    facts: dict[str, Any] | None = None
    timeout: Seconds | None = None
    options: dict[str, Any] = {}


class Server(Table, frozen=True):
    """A model server. With the API "ollama" and no `url`, it is the one at OLLAMA_HOST."""

    name: Name
    api: Literal["ollama", "openai"]
    url: Name | None = None
    key: Name | None = None  # "$VARIABLE", never the key itself
    concurrent_calls: ConcurrentCalls | None = None

    @property
    def key_variable(self) -> str | None:
        return self.key.strip("${}") if self.key else None

    @property
    def is_at_ollama_host(self) -> bool:
        return self.api == "ollama" and self.url is None


OLLAMA = Server(name="ollama", api="ollama")  # where a topology has no [[server]]


class Specialist(Table, frozen=True):
    name: Name
    description: str = ""
    strategy: Name = "direct"
    instruction: str | None = None
    model: Name | None = None
    server: Name | None = None
    tools: tuple[str, ...] | None = None
    options: dict[str, Any] = {}


class Recipe(Table, frozen=True):
    """What a recipe file held when the topology was loaded."""

    name: Name
    paradigm: Name
    file: str
    description: str = ""
    family: tuple[Name, ...] = ()
    keywords: tuple[Name, ...] = ()
    tools: tuple[Name, ...] | None = None
    directives: dict[str, Any] = {}


class Operator(Table, frozen=True):
    notify: Command | None = None
    expires: Seconds | None = None


class Decide(Table, frozen=True):
    settle: Literal["all", "early"] = "all"
    deadline: Seconds = 300
    quorum: Positive = 2
    redrafts: Annotated[int, Meta(ge=0, le=10)] = 0
    min_confidence: Share | None = None
    key: Name | None = None
    min_score: Share = 0.8
    tier_score: Share = 0.5


class Accept(Table, frozen=True):
    """A bound on the wrong answers among those that are accepted unseen (rule 23)."""

    max_error: Annotated[float, Meta(gt=0, lt=1)] | None = None
    assurance: Annotated[float, Meta(ge=0.5, lt=1)] = 0.9


class Deliver(Table, frozen=True):
    """The files of the plans that hand a settled row on."""

    plan: Name
    corrected: Name | None = None
    withdrawn: Name | None = None
    retries: Annotated[int, Meta(ge=0, le=100)] = 5
    loaded: dict[Event, dict[str, Any]] = {}  # what they held, so that it is hashed and on record


class Budget(Table, frozen=True):
    """What one request may spend, over all its rounds."""

    calls: Count = 100
    tokens: Count = 200_000
    steps: Count = 2000
    rounds: Positive = 6
    seconds: Seconds | None = None


class Limits(Table, frozen=True):
    context: Positive = 4096
    reply_tokens: Positive = 1024
    call_timeout: Seconds = 300
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    concurrent_calls: ConcurrentCalls | None = None  # None leaves it to each server
    concurrent_steps: Annotated[int, Meta(ge=1, le=64)] = 8
    output_bytes: Annotated[int, Meta(ge=100, le=10**8)] = 200_000
    open_rounds: Annotated[int, Meta(ge=1, le=1000)] | None = None
    backlog: Positive = 100_000
    plan_steps: Positive = 10_000
    input_bytes: Positive = 1_000_000
    file_bytes: Positive = 20_000_000
    draft_bytes: Positive = 10_000_000
    lease: Annotated[float, Meta(ge=1, le=3600)] = 10
    stall: Annotated[float, Meta(ge=1, le=10**7)] = 30

    @property
    def least_rounds(self) -> int:
        """How many rounds may be open at once, however slow they are."""
        return self.open_rounds or 4
