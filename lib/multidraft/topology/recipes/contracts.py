"""Each paradigm's contract, as data: its directives, their order, and which are required."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from multidraft.formats.plan.shape import Step
from multidraft.topology.spec import Name, Recipe, Table

T = TypeVar("T")

CLOSING_STEP_ID = re.compile(r"(verify|summarize)(-[0-9]+)?")  # for steps that a paradigm adds


class Prompting(Table, frozen=True):
    prompt: Name


class Call(Table, frozen=True):
    tool: Name
    args: dict[str, Any] = {}


class Planning(Table, frozen=True):
    prompt: Name
    look: tuple[Call, ...] = ()  # read-only calls whose results the model is shown first
    run: bool = False  # for `planner`: have the model's steps carried out


class Verify(Table, frozen=True):
    standard: Name
    retries: Annotated[int, Meta(ge=0, le=5)] = 1


class Method(Table, frozen=True):
    task: Name
    subtasks: tuple[Name, ...]
    name: str = ""
    when: tuple[Name, ...] = ()


class Task(Table, frozen=True):
    name: Name
    goal: Name | None = None  # what `react` is given where no method applies


class Primitive(Table, frozen=True):
    """With no tool, it changes only what the planner knows."""

    name: Name
    tool: Name | None = None
    args: dict[str, Any] = {}
    expect: dict[str, Any] | None = None
    when: tuple[Name, ...] = ()
    add: tuple[Name, ...] = ()
    remove: tuple[Name, ...] = ()


class Source(Table, frozen=True):
    name: Name
    write: Name
    read: tuple[Name, ...] = ()
    when: tuple[Name, ...] = ()
    tool: Name | None = None
    args: dict[str, Any] = {}
    prompt: Name | None = None
    schema: dict[str, Any] | None = None


class Instruction(Table, frozen=True):
    template: Name


class Roster(Table, frozen=True):
    order: tuple[Name, ...]


@dataclass(frozen=True)
class Directive:
    name: str
    shape: type[msgspec.Struct]
    many: bool = False
    required: bool = False

    @property
    def header(self) -> str:
        return f"[[{self.name}]]" if self.many else f"[{self.name}]"

    @property
    def required_keys(self) -> list[str]:
        return [field.name for field in msgspec.structs.fields(self.shape) if field.required]


STEPS = Directive("step", Step, many=True)
CONTRACTS: dict[str, tuple[Directive, ...]] = {
    "react": (Directive("goal", Prompting, required=True),),
    "planner": (
        Directive("plan", Planning, required=True),
        STEPS,
        Directive("verify", Verify),
        Directive("summarize", Prompting),
    ),
    "reflect": (Directive("goal", Prompting), Directive("critic", Verify, required=True)),
    "rewoo": (
        Directive("plan", Planning, required=True),
        STEPS,
        Directive("synthesize", Prompting),
    ),
    "htn": (
        Directive("observe", Call, many=True),
        Directive("method", Method, many=True),
        Directive("task", Task, many=True, required=True),
        Directive("step", Primitive, many=True),
        Directive("summarize", Prompting),
    ),
    "blackboard": (Directive("source", Source, many=True, required=True),),
    "supervisor": (Directive("instruction", Instruction), Directive("roster", Roster)),
}


def directive(recipe: Recipe | None, name: str, shape: type[T]) -> T | None:
    """The recipe's table of this name, if there is a recipe and it has one."""
    if recipe is None or name not in recipe.directives:
        return None
    return msgspec.convert(recipe.directives[name], shape)


def directives(recipe: Recipe | None, name: str, shape: type[T]) -> list[T]:
    """The recipe's list of tables of this name, which may be empty."""
    if recipe is None:
        return []
    return [msgspec.convert(table, shape) for table in recipe.directives.get(name, ())]


def prompt_of(recipe: Recipe | None, name: str) -> str | None:
    """The text of a directive that is only a prompt, such as `goal`."""
    table = directive(recipe, name, Prompting)
    return table.prompt if table else None
