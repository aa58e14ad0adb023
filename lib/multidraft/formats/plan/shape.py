"""A plan and its steps, and what can be checked of one without knowing the tools."""

import graphlib
import json
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.base.text import read_text
from multidraft.base.values import as_text, storable
from multidraft.formats.plan import conditions, references
from multidraft.formats.schemas import check_schema

ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,39}")


class _Shape(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Look(_Shape, frozen=True, kw_only=True):
    """An `expect` that is about a read-only call, made after the step."""

    tool: str
    schema: dict[str, Any]
    args: dict[str, Any] = {}
    within: Annotated[float, Meta(ge=0, le=3600)] = 0


class Step(_Shape, frozen=True, kw_only=True):
    id: str
    goal: str = ""
    why: str | None = None
    tool: str | None = None
    delegate: str | None = None
    ask: str | None = None
    args: dict[str, Any] = {}
    reply: dict[str, Any] | None = None  # the schema of the operator's or the specialist's reply
    after: tuple[str, ...] = ()
    requires: dict[str, Any] | None = None
    expect: dict[str, Any] | None = None

    @property
    def look(self) -> Look | None:
        return msgspec.convert(self.expect, Look) if self.expect and "tool" in self.expect else None

    @property
    def sources(self) -> list[str]:
        """The steps and inputs whose values go into what it does."""
        return references.names([self.args, self.goal if self.delegate else None, self.ask])

    @property
    def needs(self) -> list[str]:
        """All that must have a value before it can run."""
        checked = [name for name in references.names(self.expect) if name != self.id]
        subjects = [name for name in conditions.subjects(self.requires) if name != conditions.KNOWN]
        required = [*subjects, *references.names(self.requires)]
        return list(dict.fromkeys([*self.after, *self.sources, *required, *checked]))

    def renamed(self, new: Mapping[str, str]) -> "Step":
        """With other ids in all its references."""
        return replace(
            self,
            goal=references.renamed(self.goal, new) if self.delegate else self.goal,
            ask=references.renamed(self.ask, new),
            args=references.renamed(self.args, new),
            after=tuple(new.get(name, name) for name in self.after),
            requires=self.requires and conditions.with_subjects_renamed(self.requires, new),
            expect=references.renamed(self.expect, new),
        )

    def does_the_same(self, other: "Step") -> bool:
        return all(
            getattr(self, k) == getattr(other, k) for k in ("tool", "delegate", "ask", "args")
        )


class Plan(_Shape, frozen=True, kw_only=True):
    """Steps that Action carries out. Make one with `from_dict` or `question`."""

    objective: str = ""
    steps: tuple[Step, ...] = ()
    answer: Any = None  # None is the last step's result
    inputs: dict[str, Any] = {}
    open: bool = False  # once its steps are done, another round is to go on from their results
    replaces: tuple[str, ...] | None = None  # in a repair; None is the step that went wrong

    @classmethod
    def from_dict(cls, written: Mapping[str, Any]) -> "Plan":
        """Raises InputError, naming the place, for anything that is not a plan."""
        if not isinstance(written, Mapping):
            raise InputError('a plan is an object with "objective" and "steps". Write it as one.')
        document = storable(written)
        _refuse_unknown(document, cls.__struct_fields__, "the plan")
        if isinstance(document.get("steps"), list):
            document["steps"] = [_step(each, n) for n, each in enumerate(document["steps"], 1)]
        plan: Plan = _converted(_with_text_ids(document, "replaces"), cls, "the plan")
        _check(plan)
        return plan

    @classmethod
    def question(cls, message: str, schema: dict[str, Any] | None = None) -> "Plan":
        """A plan that asks the operator. The reply begins the next round."""
        step = {"id": "ask", "goal": "clarify the objective", "ask": references.escaped(message)}
        return cls.from_dict({"steps": [step | {"reply": schema}], "open": True})

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = storable(msgspec.to_builtins(self))
        return plain

    @property
    def result(self) -> Any:
        """The answer, with its references still in it."""
        return f"${{{self.steps[-1].id}}}" if self.answer is None and self.steps else self.answer


def read_plan(path: Path) -> Plan:
    text = read_text(path)
    try:
        return Plan.from_dict(json.loads(text, object_pairs_hook=_without_doubles))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Correct it there.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _without_doubles(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f'the key "{key}" is there twice. Remove one.')
        found[key] = value
    return found


def with_inputs(plan: Plan, values: Mapping[str, Any]) -> Plan:
    """The plan with these inputs set. Every input must then have a value."""
    used = {name for step in plan.steps for name in step.needs} | {*references.names(plan.answer)}
    known = (used | plan.inputs.keys()) - {step.id for step in plan.steps}
    for name in values.keys() - known:
        raise InputError(f'the plan has no input "{name}". {choices(name, known)}')
    inputs = plan.inputs | storable(values)
    for name in (name for name, value in inputs.items() if value is None):
        raise InputError(f'the input "{name}" has no value. Give it with --set {name}=VALUE.')
    objective = re.sub(r"\$\{([\w-]+)\}", lambda m: as_text(inputs.get(m[1], m[0])), plan.objective)
    return replace(plan, objective=objective, inputs=inputs)


def check_graph(
    steps: Iterable[Step], inputs: Collection[str], answer: Any, hint: str = ""
) -> None:
    """Refuses a reference that leads nowhere, and a cycle."""
    graph = {step.id: step.needs for step in steps}
    places = [(f'step "{name}"', needs) for name, needs in graph.items()]
    for place, needs in (*places, ("the answer", references.names(answer))):
        for name in (name for name in needs if name not in graph and name not in inputs):
            known = choices(name, [*graph, *inputs]) if graph else "Remove it."
            raise InputError(
                f'{place} refers to "{name}", which is no step and no input. {known}{hint}'
            )
    _refuse_a_cycle(graph)


def _refuse_a_cycle(graph: Mapping[str, list[str]]) -> None:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(f"the steps form a cycle: {cycle}. Remove one dependency.") from None


def _refuse_unknown(table: Mapping[str, Any], known: Collection[str], place: str) -> None:
    for key in (key for key in table if key not in known):
        raise InputError(f'{place} has the unknown key "{key}". {choices(key, known)}')


def _converted(value: Any, kind: type, place: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {str(error).replace('`', '')}. Correct that value.") from None


def _with_text_ids(table: dict[str, Any], key: str) -> dict[str, Any]:
    if table.get(key) is None:
        return {name: value for name, value in table.items() if name != key}
    listed = table[key] if isinstance(table[key], list) else [table[key]]
    return table | {key: [str(each) if type(each) is int else each for each in listed]}


def _step(written: Any, number: int) -> Step:
    if not isinstance(written, dict):
        raise InputError(f"step {number} is not an object. Give it an id, a goal, a tool and args.")
    if type(written.get("id")) is int:
        written["id"] = str(written["id"])
    place = f'step "{written["id"]}"' if isinstance(written.get("id"), str) else f"step {number}"
    _refuse_unknown(written, Step.__struct_fields__, place)
    step: Step = _converted(_with_text_ids(written, "after"), Step, place)
    if step.id == conditions.KNOWN:
        raise InputError(f"{place} has the name of what Representation knows. Give it another id.")
    if not ID.fullmatch(step.id):
        raise InputError(f'{place} cannot have that id. Use up to 40 letters, digits, "_" and "-".')
    if not (step.tool or step.delegate or step.ask) or (step.tool and step.delegate):
        raise InputError(f'{place} must have "tool", "delegate" or "ask". Give it one.')
    if step.reply is not None:
        if step.tool:
            raise InputError(f'{place} has a tool, so it takes no "reply". Use "expect".')
        check_schema(step.reply, f'{place}: "reply"')
    if step.delegate and not step.goal:
        raise InputError(f'{place} is delegated but has no "goal". Say what is to be done.')
    if step.expect and "tool" in step.expect:
        _refuse_unknown(step.expect, Look.__struct_fields__, f'{place}: "expect"')
        look = _converted(step.expect, Look, f'{place}: "expect"')
        conditions.check(look.schema, f'{place}: the schema of "expect"')
    elif step.expect is not None:
        conditions.check(step.expect, f'{place}: "expect"')
    if step.requires:
        about_nothing = f'{place}: "requires" names no step. Write it as {{"STEP": SCHEMA}}.'
        if not all(isinstance(each, dict) for each in step.requires.values()) and (
            conditions.long_form(step.requires) is not step.requires
        ):
            raise InputError(about_nothing)
        step = replace(step, requires=conditions.long_form(step.requires))
        conditions.check(step.requires, f'{place}: "requires"')
        if not conditions.subjects(step.requires):
            raise InputError(about_nothing)
    try:
        step.needs  # noqa: B018
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return step


def _check(plan: Plan) -> None:
    if not plan.steps and plan.answer is None and plan.replaces is None:
        raise InputError('the plan has no steps. Add some under "steps".')
    for name in (name for name in plan.inputs if not ID.fullmatch(name)):
        raise InputError(f'"{name}" cannot name an input. Use letters, digits, "_" and "-".')
    seen = set(plan.inputs)
    for step in plan.steps:
        if step.id in seen:
            raise InputError(f'"{step.id}" names two steps or inputs. Give each its own id.')
        seen.add(step.id)
    references.names(plan.answer)
    _refuse_a_cycle({step.id: step.needs for step in plan.steps})
