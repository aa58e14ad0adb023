"""A whole topology, and the names of all its tables.

docs/reference/topology.md describes each key.
"""

from collections import Counter
from typing import Any

import msgspec
from msgspec.structs import replace

from multidraft.base.values import digest
from multidraft.formats.records import Submitted
from multidraft.topology.instances import (
    DELIVERER,
    INSTANCE_KINDS,
    Action,
    Auditor,
    Deliverer,
    Drafter,
    Episodic,
    Gateway,
    Imagination,
    Instance,
    Learner,
    Reader,
    Representation,
    ShortTerm,
)
from multidraft.topology.settings import (
    OLLAMA,
    Accept,
    Budget,
    Check,
    Decide,
    Deliver,
    Example,
    Limits,
    Operator,
    Recipe,
    Server,
    Specialist,
    Task,
    Tool,
)
from multidraft.topology.table import Name, Table

__all__ = [
    "DELIVERER",
    "INSTANCE_KINDS",
    "OLLAMA",
    "Accept",
    "Action",
    "Auditor",
    "Budget",
    "Check",
    "Decide",
    "Deliver",
    "Deliverer",
    "Drafter",
    "Episodic",
    "Example",
    "Gateway",
    "Imagination",
    "Instance",
    "Learner",
    "Limits",
    "Name",
    "Operator",
    "Reader",
    "Recipe",
    "Representation",
    "Server",
    "ShortTerm",
    "Specialist",
    "Table",
    "Task",
    "Tool",
    "Topology",
]


class Topology(Table, frozen=True):
    name: Name
    folder: str  # where its modules and commands are found; set by the loader
    model: Name | None = None
    server: tuple[Server, ...] = ()
    task: Task = Task()
    schema_class: str | None = None  # the module:Class that the task's schema is of, if any
    perception: tuple[Reader, ...] = (Reader(id="1"),)
    reason_plan: tuple[Drafter, ...] = ()
    action: tuple[Action, ...] = (Action(id="1"),)
    short_term: tuple[ShortTerm, ...] = ()
    episodic: tuple[Episodic, ...] = ()
    representation: tuple[Representation, ...] = ()
    imagination: tuple[Imagination, ...] = ()
    learner: tuple[Learner, ...] = ()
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
    accept: Accept = Accept()
    deliver: Deliver | None = None
    budget: Budget = Budget()
    limits: Limits = Limits()

    @property
    def instances(self) -> tuple[Instance, ...]:
        return (
            *self.perception,
            *self.reason_plan,
            *self.action,
            *self.short_term,
            *self.episodic,
            *self.representation,
            *self.imagination,
            *self.learner,
            *self.auditor,
            *self.gateway,
            *([DELIVERER] if self.deliver else []),
        )

    @property
    def digest(self) -> str:
        return digest(self.to_dict())

    @property
    def portable(self) -> str:
        """Its hash without its paths, which may differ between machines."""
        recipes = tuple(replace(recipe, file="") for recipe in self.loaded)
        return replace(self, folder="", loaded=recipes).digest

    @property
    def most_sharing(self) -> int:
        """The size of the largest group of Perception instances that share their inputs out."""
        return max(
            Counter(one.shares_with or one.id for one in self.perception).values(), default=1
        )

    @property
    def key_variables(self) -> list[str]:
        return [server.key_variable for server in self.server if server.key_variable]

    def server_named(self, name: str | None) -> Server:
        """With no name, the default one."""
        if name is None:
            return self.server[0] if self.server else OLLAMA
        return next(server for server in self.server if server.name == name)

    def server_of(self, instance: Instance) -> Server:
        if instance.ollama_host:
            return Server(name=instance.name, api="ollama", url=instance.ollama_host)
        return self.server_named(instance.server)

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self)
        return plain

    def with_model(self, model: str | None) -> "Topology":
        """With another default model. None changes nothing."""
        return replace(self, model=model) if model else self

    def for_request(self, submitted: Submitted) -> "Topology":
        """With the instruction and the schema that the request brought, if it brought any."""
        if submitted.delivers:  # its plan's result is no answer to the task
            return replace(self, task=Task(), check=(), decide=replace(self.decide, key=None))
        if submitted.instruction is None and submitted.schema is None:
            return self
        instructions = [text for text in (self.task.instruction, submitted.instruction) if text]
        task = replace(self.task, instruction="\n".join(instructions) or None)
        if submitted.schema is not None:  # the examples are of another form
            task = replace(task, schema=submitted.schema, examples=())
        return replace(self, task=task)

    def recipe(self, name: str | None) -> Recipe | None:
        return next((recipe for recipe in self.loaded if recipe.name == name), None)
