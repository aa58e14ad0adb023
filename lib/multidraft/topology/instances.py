"""The tables of a topology that each stand for a process."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from multidraft.formats.records import WRITER_TOPICS
from multidraft.topology.table import Count, Name, Positive, Seconds, Share, Table

DEFAULT_READER = "verbatim"  # it takes the text as it is, and calls no model


class Instance(Table, frozen=True):
    """One process."""

    kind: ClassVar[str]
    id: str
    server: Name | None = None
    ollama_host: Name | None = None

    @property
    def offered(self) -> dict[str, str]:
        """The keys of its own that also go to a function with a parameter of that name."""
        return {"ollama_host": self.ollama_host} if self.ollama_host else {}

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.id}"

    @property
    def topic(self) -> str:
        return f"{WRITER_TOPICS[self.kind]}.{self.id}"


class Reader(Instance, frozen=True):
    kind = "perception"
    reader: Name = DEFAULT_READER
    model: Name | None = None
    shares_with: Name | None = None  # the id of the instance whose inputs it takes a share of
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
    thinking_tokens: Count = 0
    recipe: Name | None = None
    options: dict[str, Any] = {}

    def readers(self, declared: Iterable[Reader]) -> list[Reader]:
        """Its sources, and the instances that share with them. With no `sources` there are none."""
        sources = self.sources or ()
        sharing = [reader for reader in declared if reader.shares_with in sources]
        return [*(Reader(id=source) for source in sources), *sharing]

    def sources_among(
        self, readers: tuple[str, ...], declared: Iterable[Reader]
    ) -> tuple[str, ...]:
        """Of these names of Perception instances, those that it drafts for."""
        if not self.sources:
            return readers
        wanted = {reader.name for reader in self.readers(declared)}
        return tuple(name for name in readers if name in wanted)


class Action(Instance, frozen=True):
    kind = "action"


class ShortTerm(Instance, frozen=True):
    kind = "short_term"
    window: Annotated[int, Meta(ge=1, le=1000)] = 20
    tokens: Positive = 1000


class Episodic(Instance, frozen=True):
    kind = "episodic"
    examples: Annotated[int, Meta(ge=0, le=20)] = 2
    similarity: Share = 0.2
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


class Learner(Instance, frozen=True):
    kind = "learner"


class Auditor(Instance, frozen=True):
    kind = "auditor"
    every: Seconds = 2
    lag: Positive = 1000


class Gateway(Instance, frozen=True):
    kind = "gateway"
    listen: Name = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8750
    hosts: tuple[Name, ...] = ()
    open_requests: Positive = 200
    traces: Name | None = None


class Deliverer(Instance, frozen=True):
    """It has no table of its own: `[deliver]` brings it."""

    kind = "deliverer"


DELIVERER = Deliverer(id="1")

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
        Learner,
        Auditor,
        Gateway,
    )
}
