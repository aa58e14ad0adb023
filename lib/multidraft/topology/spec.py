"""What a topology holds, with every default. docs/topology.md describes each key."""

from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from multidraft.base.values import digest
from multidraft.formats.records import WRITER_TOPICS, Effect, Outcome, Policy, Seat, Submitted

Name = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Positive = Annotated[int, Meta(ge=1, le=10**12)]
Seconds = Annotated[float, Meta(gt=0, le=10**7)]
Command = Annotated[tuple[str, ...], Meta(min_length=1)]

# Built-ins that never call the model, so that naming another one does not change their voice.
MODEL_FREE = frozenset({"verbatim", "excerpt", "document", "arithmetic", "rules", "precedent"})
# Built-ins that never draft a plan, and those that draft one only for `ask --plan-only`.
ANSWERING = frozenset({"passthrough", "direct", "select", "rules"})
CALCULATING = frozenset({"arithmetic", "compute"})
PARADIGMS = ("react", "planner", "reflect", "rewoo", "htn", "blackboard", "supervisor")


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults are left out when stored, so a key added in a later release changes no hash."""


class Example(Table, frozen=True):
    text: str
    answer: Any
    working: str | None = None  # shown to voices that reason first


class Task(Table, frozen=True):
    instruction: str | None = None
    schema: dict[str, Any] | None = None
    examples: tuple[Example, ...] = ()
    day_first: bool | None = None


class Instance(Table, frozen=True):
    kind: ClassVar[str]
    id: str
    ollama_host: Name | None = None

    @property
    def offered(self) -> dict[str, str]:
        """A user's function may have an option of this name."""
        return {"ollama_host": self.ollama_host} if self.ollama_host else {}

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.id}"

    @property
    def topic(self) -> str:
        return f"{WRITER_TOPICS[self.kind]}.{self.id}"


class Reader(Instance, frozen=True):
    kind = "perception"
    reader: Name = "verbatim"
    model: Name | None = None
    options: dict[str, Any] = {}


class Drafter(Instance, frozen=True):
    kind = "reason_plan"
    strategy: Name = "passthrough"
    sources: tuple[str, ...] | None = None
    tier: Count = 0
    samples: Annotated[int, Meta(ge=1, le=50)] = 1
    redrafts: Annotated[int, Meta(ge=0, le=10)] | None = None
    model: Name | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    recipe: Name | None = None
    options: dict[str, Any] = {}


class Action(Instance, frozen=True):
    kind = "action"


class ShortTerm(Instance, frozen=True):
    kind = "short_term"
    window: Annotated[int, Meta(ge=1, le=1000)] = 20
    tokens: Positive = 1000


class Episodic(Instance, frozen=True):
    kind = "episodic"
    examples: Annotated[int, Meta(ge=0, le=20)] = 2
    similarity: Annotated[float, Meta(ge=0, le=1)] = 0.2
    embeddings: Name | None = None


class Representation(Instance, frozen=True):
    kind = "representation"
    subject: Name | None = None
    fields: tuple[Name, ...] = ()


class Imagination(Instance, frozen=True):
    kind = "imagination"
    timeout: Seconds = 120
    copy_bytes: Positive = 200_000_000
    sandbox: Literal["auto", "required", "off"] = "auto"


class Auditor(Instance, frozen=True):
    kind = "auditor"
    every: Seconds = 2
    lag: Positive = 1000


class Gateway(Instance, frozen=True):
    kind = "gateway"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8750
    hosts: tuple[Name, ...] = ()
    open_requests: Positive = 200
    traces: Name | None = None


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
    min_confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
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


class Specialist(Table, frozen=True):
    name: Name
    description: str = ""
    strategy: Name = "direct"
    instruction: str | None = None
    model: Name | None = None
    tools: tuple[str, ...] | None = None
    options: dict[str, Any] = {}


class Recipe(Table, frozen=True):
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
    min_confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    key: Name | None = None


class Budget(Table, frozen=True):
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
    concurrent_calls: Annotated[int, Meta(ge=1, le=64)] = 1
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
        return self.open_rounds or 4


class Topology(Table, frozen=True):
    name: Name
    folder: str  # where its modules and commands are found; set by the loader
    model: Name | None = None
    task: Task = Task()
    perception: tuple[Reader, ...] = (Reader(id="1"),)
    reason_plan: tuple[Drafter, ...] = ()
    action: tuple[Action, ...] = (Action(id="1"),)
    short_term: tuple[ShortTerm, ...] = ()
    episodic: tuple[Episodic, ...] = ()
    representation: tuple[Representation, ...] = ()
    imagination: tuple[Imagination, ...] = ()
    auditor: tuple[Auditor, ...] = ()
    gateway: tuple[Gateway, ...] = ()
    check: tuple[Check, ...] = ()
    workspace: Name = "."
    tool: tuple[Tool, ...] = ()
    specialist: tuple[Specialist, ...] = ()
    operator: Operator = Operator()
    recipes: tuple[Name, ...] = ()
    loaded: tuple[Recipe, ...] = ()  # what those files held, so that it is hashed and on record
    decide: Decide = Decide()
    budget: Budget = Budget()
    limits: Limits = Limits()

    @property
    def instances(self) -> tuple[Instance, ...]:
        return tuple(each for kind in INSTANCE_KINDS for each in getattr(self, kind))

    @property
    def digest(self) -> str:
        return digest(self.to_dict())

    @property
    def portable(self) -> str:
        """Its hash without its paths, which may differ between machines."""
        recipes = tuple(msgspec.structs.replace(each, file="") for each in self.loaded)
        return msgspec.structs.replace(self, folder="", loaded=recipes).digest

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain

    def with_model(self, model: str | None) -> "Topology":
        return msgspec.structs.replace(self, model=model) if model else self

    def for_request(self, given: Submitted) -> "Topology":
        """With the instruction and the schema that the request brought, if it brought any."""
        if given.instruction is None and given.schema is None:
            return self
        task, orders = self.task, filter(None, (self.task.instruction, given.instruction))
        task = msgspec.structs.replace(task, instruction="\n".join(orders) or None)
        if given.schema is not None:  # the examples are of another form
            task = msgspec.structs.replace(task, schema=given.schema, examples=())
        return msgspec.structs.replace(self, task=task)

    @property
    def has_one_ollama(self) -> bool:
        return not any(each.ollama_host for each in self.instances)

    def model_users(self) -> list[tuple[str, str | None]]:
        """The reader or strategy, and the model, of each instance that may call one."""
        uses = [(i.reader, i.model) for i in self.perception]
        uses += [(i.strategy, i.model) for i in self.reason_plan]
        uses += [(i.strategy, i.model) for i in self.specialist]
        uses += [("embeddings", i.embeddings) for i in self.episodic if i.embeddings]
        return [(use, model or self.model) for use, model in uses if use not in MODEL_FREE]

    def seat(
        self,
        drafter: Drafter,
        readers: tuple[str, ...],
        recipe: Recipe | None = None,
        why: str | None = None,
    ) -> Seat:
        """A drafter's place on a roster that has these Perception instances."""
        model = None if drafter.strategy in MODEL_FREE else drafter.model or self.model
        follows = [[recipe.tools, recipe.directives]] if recipe else []
        prompt = digest([drafter.options, msgspec.to_builtins(self.task), *follows], 6)
        strategy = drafter.strategy + (f"/{recipe.name}" if recipe else "")
        wanted = drafter.sources and [Reader(id=source).name for source in drafter.sources]
        return Seat(
            by=drafter.name,
            voice=f"{strategy}{f'@{model}' if model else ''}#{prompt}",
            sources=tuple(name for name in readers if not wanted or name in wanted),
            tier=drafter.tier,
            samples=drafter.samples,
            redrafts=self.decide.redrafts if drafter.redrafts is None else drafter.redrafts,
            model=model,
            temperature=drafter.temperature,
            recipe=recipe.name if recipe else None,
            recipe_reason=why,
        )

    def recipe(self, name: str | None) -> Recipe | None:
        return next((each for each in self.loaded if each.name == name), None)


INSTANCE_KINDS: dict[str, type[Instance]] = {
    spec.kind: spec
    for spec in (
        Reader,
        Drafter,
        Action,
        ShortTerm,
        Episodic,
        Representation,
        Imagination,
        Auditor,
        Gateway,
    )
}
