"""Each paradigm's contract, as data: its directives, their order, and which are required."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from multidraft.topology.spec import Name, Recipe, Table

T = TypeVar("T")


class Say(Table, frozen=True):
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
    shape: Any  # `dict` is a plan's step
    many: bool = False
    required: bool = False


STEPS = Directive("step", dict, many=True)
CONTRACTS: dict[str, tuple[Directive, ...]] = {
    "react": (Directive("goal", Say, required=True),),
    "planner": (
        Directive("plan", Planning, required=True),
        STEPS,
        Directive("verify", Verify),
        Directive("summarize", Say),
    ),
    "reflect": (Directive("goal", Say), Directive("critic", Verify, required=True)),
    "rewoo": (Directive("plan", Planning, required=True), STEPS, Directive("synthesize", Say)),
    "htn": (
        Directive("observe", Call, many=True),
        Directive("method", Method, many=True),
        Directive("task", Task, many=True, required=True),
        Directive("step", Primitive, many=True),
        Directive("summarize", Say),
    ),
    "blackboard": (Directive("source", Source, many=True, required=True),),
    "supervisor": (Directive("instruction", Instruction), Directive("roster", Roster)),
}


def one(recipe: Recipe | None, name: str, shape: type[T]) -> T | None:
    given = recipe.directives.get(name) if recipe else None
    return None if given is None else msgspec.convert(given, shape)


def every(recipe: Recipe | None, name: str, shape: type[T]) -> list[T]:
    given = recipe.directives.get(name, ()) if recipe else ()
    return [msgspec.convert(each, shape) for each in given]
