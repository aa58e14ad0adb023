"""A plan and its steps, and what can be checked of one without knowing the tools."""

import graphlib
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from multidraft.base.errors import InputError, choices
from multidraft.base.values import storable
from multidraft.formats.plan import conditions, references
from multidraft.formats.schemas import Schema, check_schema
from multidraft.formats.validation import convert

ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,39}")
ITEM = "item"  # in a step with `for_each`, the name of each item in turn


class _Shape(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Look(_Shape, frozen=True, kw_only=True):
    """An `expect` that is about a read-only call, made after the step."""

    tool: str
    schema: dict[str, Any]
    args: dict[str, Any] = {}
    within: Annotated[float, Meta(ge=0, le=3600)] = 0  # seconds for which it is tried again


class Step(_Shape, frozen=True, kw_only=True):
    """A call to a tool, a goal for a specialist, or a question.

    docs/reference/plans.md has each key.
    """

    id: str
    goal: str = ""
    why: str | None = None
    doubt: str | None = None  # why its drafter is unsure of it
    task: str | None = None  # the HTN task that it carries out, by which a repair knows it
    for_each: str | list[Any] | None = None  # a list, or a reference to one
    tool: str | None = None
    delegate: str | None = None
    ask: str | None = None
    args: dict[str, Any] = {}
    reply: dict[str, Any] | None = None  # the schema of the operator's or the specialist's reply
    after: tuple[str, ...] = ()
    requires: dict[str, Any] | None = None
    expect: dict[str, Any] | None = None

    @property
    def call_name(self) -> str | None:
        """What its call is recorded as. A delegated step is called like a tool."""
        if self.delegate and not self.tool:
            return f"specialist:{self.delegate}"
        return self.tool

    @property
    def look(self) -> Look | None:
        if self.expect and "tool" in self.expect:
            return msgspec.convert(self.expect, Look)
        return None

    @property
    def tools(self) -> list[str]:
        """Its own tool, and the one that its `expect` calls."""
        names = [self.tool] if self.tool else []
        if self.look:
            names.append(self.look.tool)
        return names

    @property
    def sources(self) -> list[str]:
        """The steps and inputs whose values go into what it does."""
        names = references.names([self.args, self.goal if self.delegate else None, self.ask])
        return list(dict.fromkeys([*references.names(self.for_each), *self._outer(names)]))

    @property
    def needs(self) -> list[str]:
        """All that must have a value before it can run."""
        names = [name for name in conditions.subjects(self.requires) if name != conditions.KNOWN]
        names += references.names(self.requires)
        names += [name for name in references.names(self.expect) if name != self.id]
        return list(dict.fromkeys([*self.after, *self.sources, *self._outer(names)]))

    def _outer(self, names: list[str]) -> list[str]:
        """Without the name of its own item."""
        if self.for_each is None:
            return names
        return [name for name in names if name != ITEM]

    def for_item(self, number: int) -> "Step":
        """The step that `for_each` makes for one item."""
        step = replace(self, id=f"{self.id}/{number}", for_each=None)
        return step.renamed({self.id: step.id, ITEM: step.item_input})

    @property
    def item_input(self) -> str:
        """For a step that `for_item` made, the name of the input that holds its item."""
        return f"{self.id}/{ITEM}"

    def renamed(self, new_names: Mapping[str, str]) -> "Step":
        """With other ids in all its references."""
        for_each = references.renamed(self.for_each, new_names)
        if for_each is not None:
            new_names = {old: new for old, new in new_names.items() if old != ITEM}
        return replace(
            self,
            for_each=for_each,
            goal=references.renamed(self.goal, new_names) if self.delegate else self.goal,
            ask=references.renamed(self.ask, new_names),
            args=references.renamed(self.args, new_names),
            after=tuple(new_names.get(name, name) for name in self.after),
            requires=self.requires and conditions.with_subjects_renamed(self.requires, new_names),
            expect=references.renamed(self.expect, new_names),
        )

    def does_the_same(self, other: "Step") -> bool:
        return (
            self.tool == other.tool
            and self.delegate == other.delegate
            and self.ask == other.ask
            and self.args == other.args
            and self.for_each == other.for_each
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
        document = _with_list_of_ids(storable(written), "replaces")
        if isinstance(document.get("steps"), list):
            numbered = enumerate(document["steps"], 1)
            document["steps"] = [_read_step(step, number) for number, step in numbered]
        plan = convert(document, cls, "the plan")
        _check_plan(plan)
        return plan

    @classmethod
    def question(cls, message: str, schema: dict[str, Any] | None = None) -> "Plan":
        """A plan that asks the operator. The reply begins the next round."""
        step = {
            "id": "ask",
            "goal": "clarify the objective",
            "ask": references.escaped(message),
            "reply": schema,
        }
        return cls.from_dict({"steps": [step], "open": True})

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = storable(msgspec.to_builtins(self))
        return plain

    @property
    def result(self) -> Any:
        """The answer, with its references still in it."""
        if self.answer is None and self.steps:
            return f"${{{self.steps[-1].id}}}"
        return self.answer


def check_graph(
    steps: Iterable[Step], inputs: Collection[str], answer: Any, hint: str = ""
) -> None:
    """Refuses a reference that leads nowhere, and a cycle. `hint` is added to the fix."""
    graph = {step.id: step.needs for step in steps}
    referrers = {f'step "{name}"': needs for name, needs in graph.items()}
    referrers["the answer"] = references.names(answer)
    for place, needs in referrers.items():
        unknown = [name for name in needs if name not in graph and name not in inputs]
        if unknown:
            fix = choices(unknown[0], [*graph, *inputs]) if graph else "Remove it."
            if unknown[0] == ITEM:
                fix = 'Only a step with "for_each" has one.'
            raise InputError(
                f'{place} refers to "{unknown[0]}", which is no step and no input. {fix}{hint}'
            )
    _refuse_a_cycle(graph)


def _refuse_a_cycle(graph: Mapping[str, list[str]]) -> None:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(f"the steps form a cycle: {cycle}. Remove one dependency.") from None


def _check_plan(plan: Plan) -> None:
    if not plan.steps and plan.answer is None and plan.replaces is None:
        raise InputError('the plan has no steps. Add some under "steps".')
    bad_names = [name for name in plan.inputs if not ID.fullmatch(name)]
    if bad_names:
        raise InputError(
            f'"{bad_names[0]}" cannot name an input. Use letters, digits, "_" and "-".'
        )
    taken = set(plan.inputs)
    for step in plan.steps:
        if step.id in taken:
            raise InputError(f'"{step.id}" names two steps or inputs. Give each its own id.')
        taken.add(step.id)
    references.names(plan.answer)  # raises for a malformed reference
    _refuse_a_cycle({step.id: step.needs for step in plan.steps})


def _read_step(written: Any, number: int) -> Step:
    if not isinstance(written, dict):
        raise InputError(f"step {number} is not an object. Give it an id, a goal, a tool and args.")
    written = _with_list_of_ids(written, "after")
    if "id" in written:
        written["id"] = _as_id(written["id"])
    place = f'step "{written["id"]}"' if isinstance(written.get("id"), str) else f"step {number}"
    step = convert(written, Step, place)
    _check_id(step.id, place)
    _check_work(step, place)
    if step.expect is not None:
        _check_expect(step.expect, place)
    if step.requires:
        step = replace(step, requires=_read_requires(step.requires, place))
    try:
        references.names([step.args, step.ask, step.requires, step.expect, step.for_each])
        if step.delegate:
            references.names(step.goal)
    except InputError as malformed:
        raise InputError(f"{place}: {malformed}") from None
    if isinstance(step.for_each, str) and not references.is_alone(step.for_each):
        raise InputError(
            f'{place}: "for_each" is no list. Give one, or a reference such as "${{find.files}}".'
        )
    return step


def _as_id(written: Any) -> Any:
    """People and models number their steps."""
    return str(written) if type(written) is int else written


def _with_list_of_ids(table: dict[str, Any], key: str) -> dict[str, Any]:
    """Under this key, one id stands for a list of one, and null for nothing."""
    table = dict(table)
    written = table.pop(key, None)
    if written is not None:
        ids = written if isinstance(written, list) else [written]
        table[key] = [_as_id(name) for name in ids]
    return table


def _check_id(name: str, place: str) -> None:
    if name == conditions.KNOWN:
        raise InputError(f"{place} has the name of what Representation knows. Give it another id.")
    if not ID.fullmatch(name):
        raise InputError(f'{place} cannot have that id. Use up to 40 letters, digits, "_" and "-".')


def _check_work(step: Step, place: str) -> None:
    has_work = step.tool or step.delegate or step.ask
    if not has_work or (step.tool and step.delegate):
        raise InputError(f'{place} must have "tool", "delegate" or "ask". Give it one.')
    if step.reply is not None:
        if step.tool:
            raise InputError(f'{place} has a tool, so it takes no "reply". Use "expect".')
        check_schema(step.reply, f'{place}: "reply"')
    if step.delegate and not step.goal:
        raise InputError(f'{place} is delegated but has no "goal". Say what is to be done.')


def _check_expect(expect: Schema, place: str) -> None:
    if "tool" in expect:
        look = convert(expect, Look, f'{place}: "expect"')
        conditions.check(look.schema, f'{place}: the schema of "expect"')
    else:
        conditions.check(expect, f'{place}: "expect"')


def _read_requires(written: Schema, place: str) -> Schema:
    about_nothing = f'{place}: "requires" names no step. Write it as {{"STEP": SCHEMA}}.'
    holds_schemas = all(isinstance(value, dict) for value in written.values())
    if conditions.is_short_form(written) and not holds_schemas:
        raise InputError(about_nothing)
    requires = conditions.long_form(written)
    conditions.check(requires, f'{place}: "requires"')
    if not conditions.subjects(requires):
        raise InputError(about_nothing)
    return requires
