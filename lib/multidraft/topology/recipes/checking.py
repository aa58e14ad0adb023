"""Whether a well-formed recipe makes sense: by itself, and with a topology's tools."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from multidraft.base.errors import InputError, choices
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import ID, Plan, check_graph
from multidraft.formats.schemas import check_schema
from multidraft.topology.recipes import board, facts
from multidraft.topology.recipes import contracts as c
from multidraft.topology.recipes.reading import Findings, read
from multidraft.topology.spec import Recipe

Use = tuple[tuple[str, int | None, object], str, dict[str, Any], bool]  # place, call, must it read
TEMPLATE_HOLES = ("roster", "tools", "task")
CLOSING_STEPS = re.compile(r"(verify|summarize)(-[0-9]+)?")


def load(path: Path) -> tuple[Recipe | None, Findings]:
    recipe, found = read(path)
    if recipe:
        {"htn": _htn, "blackboard": _board, "supervisor": _template}.get(recipe.paradigm, _steps)(
            recipe, found
        )
        for place, tool, _, _ in tool_uses(recipe):
            if recipe.tools is not None and tool not in recipe.tools:
                with found.at(*place):
                    raise InputError(f'the tool "{tool}" is not among its tools. Add it to tools.')
    return recipe, found


def _steps(recipe: Recipe, found: Findings) -> None:
    steps = recipe.directives.get("step", [])
    for number, step in enumerate(steps):
        if CLOSING_STEPS.fullmatch(step["id"]):
            with found.at("step", number, step["id"]):
                raise InputError("the paradigm gives that id to a step of its own. Choose another.")
    if steps:
        with found.at("step"):
            plan = Plan.from_dict({"steps": steps, "inputs": {board.REQUEST: ""}})
            check_graph(plan.steps, plan.inputs, None)
    if planning := c.one(recipe, "plan", c.Planning):
        with found.at("plan"):
            check_graph((), [board.REQUEST], [call.args for call in planning.look])


def _template(recipe: Recipe, found: Findings) -> None:
    if instruction := c.one(recipe, "instruction", c.Instruction):
        with found.at("instruction"):
            check_template(instruction.template)


def check_template(template: str) -> None:
    for hole in set(re.findall(r"\{(\w+)\}", template)) - set(TEMPLATE_HOLES):
        raise InputError(f"the template has no {{{hole}}}. {choices(hole, TEMPLATE_HOLES)}")


def _board(recipe: Recipe, found: Findings) -> None:
    sources = c.every(recipe, "source", c.Source)
    written = [board.REQUEST, *(source.write for source in sources)]
    for number, source in enumerate(sources):
        with found.at("source", number, source.name):
            if not ID.fullmatch(source.write) or source.write == board.REQUEST:
                raise InputError(
                    f'"{source.write}" cannot be written. Name a key, such as "notes".'
                )
            if source.name in (each.name for each in sources[:number]):
                raise InputError("another source has that name. Rename one.")
            if source.tool and source.prompt:
                raise InputError("it has a tool and a prompt. Make them two sources.")
            if source.schema is not None:
                check_schema(source.schema, "its schema")
            tested = [board.key_of(each) for each in source.when]
            for key in dict.fromkeys([*source.read, *references.names(source.args), *tested]):
                if key not in written:
                    problem = f"which no source writes. {choices(key, {*written} - {source.write})}"
                elif key not in written[: number + 1] and key not in tested:
                    problem = "which nothing wrote before it. Move it below the source that does."
                else:
                    continue
                place = found.place("source", number, source.name)
                found.warnings.append(f'{place}: it reads "{key}", {problem}')


def _signature(text: str) -> str:
    name, *terms = facts.parse(text)
    return " ".join([str(name), *("_" for _ in terms)])


def _bound(head: str, when: tuple[str, ...], used: Any) -> None:
    known = facts.variables(head)
    for text in when:
        condition = facts.parse(text)
        tested = condition[1:] if condition[0] == "not" else condition
        if facts.is_test(tested):
            _require_bound(text, known)
        known |= set() if facts.is_test(condition) else facts.variables(text)
    _require_bound(used, known)


def _require_bound(used: Any, known: set[str]) -> None:
    for name in sorted(facts.variables(used) - known):
        raise InputError(f"nothing binds {name}. Put it in the name, or in an earlier condition.")


def _htn(recipe: Recipe, found: Findings) -> None:
    methods, tasks = c.every(recipe, "method", c.Method), c.every(recipe, "task", c.Task)
    steps = c.every(recipe, "step", c.Primitive)
    declared: dict[str, str] = {}
    for directive in ("task", "step"):
        for number, entry in enumerate(recipe.directives.get(directive, ())):
            with found.at(directive, number, entry["name"]):
                if _signature(entry["name"]) in declared:
                    raise InputError("another task or step has that name. Rename one.")
                declared[_signature(entry["name"])] = directive
    decomposed = set()
    for number, method in enumerate(methods):
        with found.at("method", number, method.name):
            decomposed.add(own := _signature(method.task))
            if declared.get(own) != "task":
                known = [name for name, kind in declared.items() if kind == "task"]
                raise InputError(f'no [[task]] is "{own}". {choices(own, known)}')
            for name in (each for each in map(_signature, method.subtasks) if each not in declared):
                raise InputError(f'no [[task]] or [[step]] is "{name}". {choices(name, declared)}')
            _bound(method.task, method.when, method.subtasks)
    for number, task in enumerate(tasks):
        with found.at("task", number, task.name):
            if not task.goal and _signature(task.name) not in decomposed:
                raise InputError(
                    f'it has no method. Add a [[method]] with task = "{task.name}", '
                    "or give it a goal for react."
                )
            if not number and facts.variables(task.name):
                raise InputError("the first task is where planning starts. Remove its variables.")
            _bound(task.name, (), task.goal)
    for number, step in enumerate(steps):
        with found.at("step", number, step.name):
            for text in (*step.add, *step.remove):
                facts.parse(text)
            _bound(step.name, step.when, [step.args, step.add, step.expect])
            if step.expect is not None and not facts.variables(step.expect):
                Plan.from_dict(
                    {"steps": [{"id": str(number + 1), "tool": "t", "expect": step.expect}]}
                )


def tool_uses(recipe: Recipe) -> Iterator[Use]:
    planning = c.one(recipe, "plan", c.Planning)
    for call in planning.look if planning else ():
        yield ("plan", None, None), call.tool, call.args, True
    for number, call in enumerate(c.every(recipe, "observe", c.Call)):
        yield ("observe", number, None), call.tool, references.escaped(call.args), True
    for directive in ("step", "source"):
        for number, each in enumerate(recipe.directives.get(directive, ())):
            place, args = (
                (directive, number, each.get("name", each.get("id"))),
                each.get("args", {}),
            )
            if recipe.paradigm == "htn":  # a variable, like a reference, may stand for anything
                args = facts.fill(
                    references.escaped(args), dict.fromkeys(facts.variables(args), "${v}")
                )
            if "tool" in each:
                yield place, each["tool"], args, False
            if "tool" in (look := each.get("expect") or {}):
                yield place, look["tool"], look.get("args", {}), True
