"""Patterns pick the answer out of the text, with no model."""

from collections.abc import Collection

from multidraft import Abstain, Answer, Context, Percept, declare
from multidraft.formats import spans
from multidraft.reason_plan.strategies.fields import (
    Patterns,
    check_patterns,
    patterns_by_field,
    source_for,
)
from multidraft.topology import Task
from multidraft.topology.fields import assembled, innermost_fields


def _validate(task: Task, patterns: Patterns, last: tuple[str, ...] = ()) -> None:
    check_patterns(task, patterns, last)


@declare(uses_model=False, plans="never", validate=_validate)
def rules(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    patterns: Patterns,
    last: tuple[str, ...] = (),
) -> Answer | None:
    """Each field takes its first pattern that matches. Abstains if a required one has none."""
    if context.rejected:  # the same patterns would find the same again
        return None
    table = patterns_by_field(patterns)
    source = source_for(percept, task)
    kinds = {field.name: field.kind for field in innermost_fields(task)}
    values = {}
    working = []
    for name, field_patterns in table.items():
        for number, pattern in enumerate(field_patterns, 1):
            found = list(spans.matches(pattern, source, kinds.get(name, "text")))
            if found:
                values[name] = found[-1] if name in last else found[0]
                working.append(f"{name} by pattern {number}")
                break
    required = _required(task)
    missing = required - values.keys()
    if missing or not values:
        raise Abstain(_not_found(missing or table))
    return Answer(assembled(values, task), ", ".join(working))


def _required(task: Task) -> set[str]:
    if not task.schema:
        return set()
    return {field.name for field in innermost_fields(task) if field.required}


def _not_found(names: Collection[str]) -> str:
    return f"no pattern found the {' or the '.join(sorted(names))}"
