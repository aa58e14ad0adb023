"""Patterns pick the answer out of the text, with no model."""

from multidraft import Answer, Context, Percept
from multidraft.base.errors import Abstain
from multidraft.formats import spans
from multidraft.formats.traits import declare
from multidraft.formats.typed_values import coerce
from multidraft.reason_plan.strategies import fields
from multidraft.topology import Task


def _valid(task: Task, patterns: fields.Patterns, last: tuple[str, ...] = ()) -> None:
    fields.check_patterns(task, patterns, last)


@declare(uses_model=False, plans="never", validate=_valid)
def rules(
    percept: Percept,
    context: Context,
    *,
    task: Task,
    patterns: fields.Patterns,
    last: tuple[str, ...] = (),
) -> Answer | None:
    """Each field takes its first pattern that matches. A required field with none passes."""
    if context.rejected:  # the same patterns would find the same again
        return None
    values, working = {}, []
    for name, tried in fields.by_field(patterns).items():
        for number, pattern in enumerate(tried, 1):
            if found := list(spans.matches(pattern, percept.text)):
                values[name] = found[-1 if name in last else 0]
                working.append(f"{name} by pattern {number}")
                break
    needed = {field.name for field in fields.fields(task) if field.required and task.schema}
    if not values or needed - values.keys():
        missing = sorted((needed or fields.by_field(patterns).keys()) - values.keys())
        raise Abstain(f"no pattern found the {' or the '.join(missing)}")
    return Answer(coerce(fields.assembled(values, task), task.schema or {}), ", ".join(working))
