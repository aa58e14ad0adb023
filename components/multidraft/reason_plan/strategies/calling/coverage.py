"""Whether a draft's calls account for the request. Voices of one model overlook the same things."""

from collections.abc import Sequence
from typing import Any

from multidraft.base.values import as_text, preview
from multidraft.formats.plan import references
from multidraft.formats.schemas import fields_of, walk
from multidraft.reason_plan.strategies.calling.made import Call
from multidraft.reason_plan.strategies.calling.material import Material, leaves_in
from multidraft.reason_plan.strategies.calling.relevance import words_in
from multidraft.reason_plan.strategies.calling.sums import CALCULATOR


def gap_in(call: Call, calls: Sequence[Call], material: Material) -> str | None:
    """Why agreeing on this call would show little. `calls` are all of the draft's."""
    if call.tool.name == CALCULATOR:  # a problem may well have numbers that do not matter
        return None
    used = list(leaves_in([[other.args, other.for_each] for other in calls]))
    if left_over := material.left_over(used):
        return f"it makes no use of: {', '.join(left_over)}"
    if made_up := _made_up(call, material):
        return f"the request does not have: {', '.join(made_up)}"
    if passed_over := _passed_over(call, calls, used, material):
        return f"it leaves out what the request names: {', '.join(passed_over)}"
    if _pairs_a_value_twice(call, calls):
        return "the request's values could be paired in other ways"
    return None


def _made_up(call: Call, material: Material) -> list[str]:
    values = [value for value in leaves_in([call.args, call.for_each]) if not _is_derived(value)]
    return [preview(as_text(value)) for value in values if not material.states(value)]


def _is_derived(value: Any) -> bool:
    return isinstance(value, bool) or bool(references.names(value))


def _passed_over(
    call: Call, calls: Sequence[Call], used: list[Any], material: Material
) -> list[str]:
    """The tool's choices and optional arguments that the request names, and no call has."""
    given = {name for other in calls for name in other.args}
    arguments = [name for name in fields_of(call.tool.schema) if name not in given]
    choices = [choice for part in walk(call.tool.schema) for choice in part.get("enum", ())]
    unused_words = material.words - words_in(f"{call.tool.name} {as_text(used)}")
    named = [*arguments, *(choice for choice in choices if isinstance(choice, str))]
    return [name for name in named if words_in(name) & unused_words]


def _pairs_a_value_twice(call: Call, calls: Sequence[Call]) -> bool:
    """Whether an argument changes between a tool's calls, and yet has one value in two of them."""
    alike = [other for other in calls if other.tool.name == call.tool.name]
    sets = [args for other in alike for args in _argument_sets(other)]
    for name in {name for args in sets for name in args}:
        values = {as_text(args.get(name)) for args in sets}
        if 1 < len(values) < len(sets):
            return True
    return False


def _argument_sets(call: Call) -> list[dict[str, Any]]:
    if not isinstance(call.for_each, list):
        return [call.args]
    return [item if isinstance(item, dict) else {"": item} for item in call.for_each]
