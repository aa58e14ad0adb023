"""Whether an HTN recipe hangs together: each task is declared, and each variable bound."""

from typing import Any

from multidraft.base.errors import InputError, choices
from multidraft.formats.plan.shape import Plan
from multidraft.topology.recipes import facts
from multidraft.topology.recipes.contracts import Method, Primitive, Task, directives
from multidraft.topology.recipes.findings import Findings, Location
from multidraft.topology.spec import Recipe


def check_htn(recipe: Recipe, findings: Findings) -> None:
    declared = _declarations(recipe, findings)
    with_a_method = set()
    for position, method in enumerate(directives(recipe, "method", Method)):
        with findings.at(Location("method", position, method.name)):
            with_a_method.add(_signature(method.task))
            _require_sound_method(method, declared)
    for position, task in enumerate(directives(recipe, "task", Task)):
        with findings.at(Location("task", position, task.name)):
            _require_sound_task(task, with_a_method, is_first=position == 0)
    for position, step in enumerate(directives(recipe, "step", Primitive)):
        with findings.at(Location("step", position, step.name)):
            _require_sound_step(step, number=position + 1)


def _signature(text: str) -> str:
    """What names a task whatever its terms: "stack ?x b" gives "stack _ _"."""
    name, *terms = facts.parse(text)
    blanks = ["_" for _ in terms]
    return " ".join([str(name), *blanks])


def _declarations(recipe: Recipe, findings: Findings) -> dict[str, str]:
    """Whether each signature is that of a "task" or of a "step"."""
    kinds: dict[str, str] = {}
    for kind in ("task", "step"):
        for position, table in enumerate(recipe.directives.get(kind, ())):
            with findings.at(Location(kind, position, table["name"])):
                signature = _signature(table["name"])
                if signature in kinds:
                    raise InputError("another task or step has that name. Rename one.")
                kinds[signature] = kind
    return kinds


def _require_sound_method(method: Method, declared: dict[str, str]) -> None:
    tasks = [signature for signature, kind in declared.items() if kind == "task"]
    own = _signature(method.task)
    if own not in tasks:
        raise InputError(f'no [[task]] is "{own}". {choices(own, tasks)}')
    unknown = [subtask for subtask in map(_signature, method.subtasks) if subtask not in declared]
    if unknown:
        fix = choices(unknown[0], declared)
        raise InputError(f'no [[task]] or [[step]] is "{unknown[0]}". {fix}')
    _require_bound(method.subtasks, _bound_by(method.task, method.when))


def _require_sound_task(task: Task, with_a_method: set[str], is_first: bool) -> None:
    if not task.goal and _signature(task.name) not in with_a_method:
        raise InputError(
            f'it has no method. Add a [[method]] with task = "{task.name}", '
            "or give it a goal for react."
        )
    variables = facts.variables(task.name)
    if is_first and variables:
        raise InputError("the first task is where planning starts. Remove its variables.")
    _require_bound(task.goal, variables)


def _require_sound_step(step: Primitive, number: int) -> None:
    for fact in (*step.add, *step.remove):
        facts.parse(fact)
    _require_bound([step.args, step.add, step.expect], _bound_by(step.name, step.when))
    if step.expect is not None and not facts.variables(step.expect):
        # Only a plan can check an `expect`, and any tool will do for that.
        Plan.from_dict({"steps": [{"id": str(number), "tool": "any", "expect": step.expect}]})


def _bound_by(head: str, conditions: tuple[str, ...]) -> set[str]:
    """The variables that these bind. Raises InputError if one is compared before it is bound."""
    bound = facts.variables(head)
    for text in conditions:
        condition = facts.parse(text)
        affirmed = condition[1:] if facts.is_negation(condition) else condition
        if facts.is_test(affirmed):
            _require_bound(text, bound)
        if not facts.is_test(condition):
            bound |= facts.variables(text)
    return bound


def _require_bound(used: Any, bound: set[str]) -> None:
    unbound = sorted(facts.variables(used) - bound)
    if unbound:
        fix = "Put it in the name, or in an earlier condition."
        raise InputError(f"nothing binds {unbound[0]}. {fix}")
