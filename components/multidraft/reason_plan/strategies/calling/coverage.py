"""Whether a draft's calls account for the request. Voices of one model overlook the same things."""

import re
from collections.abc import Sequence
from typing import Any

from multidraft.base.values import as_text, preview
from multidraft.formats.paths import role_of
from multidraft.formats.plan import references
from multidraft.formats.schemas import fields_of, walk
from multidraft.reason_plan.strategies.calling.arguments import about_argument
from multidraft.reason_plan.strategies.calling.made import Call
from multidraft.reason_plan.strategies.calling.material import Material, leaves_in
from multidraft.reason_plan.strategies.calling.relevance import Vocabulary, words_in
from multidraft.reason_plan.strategies.calling.sums import CALCULATOR
from multidraft.reason_plan.strategies.calling.units import converted

_UNIT = re.compile(r"[A-Za-z]{1,3}/[A-Za-z]{1,3}")


def gap_in(call: Call, calls: Sequence[Call], material: Material) -> str | None:
    """Why agreeing on this call would show little. `calls` are all of the draft's."""
    if call.tool.name == CALCULATOR:  # a problem may well have numbers that do not matter
        return None
    used = list(leaves_in([[other.args, other.for_each] for other in calls]))
    if left_over := _left_over(call, used, material):
        return f"it makes no use of: {', '.join(left_over)}"
    if any(map(role_of, fields_of(call.tool.schema).values())):
        return None  # its paths were found for it, and caution.py has the signs for those
    if made_up := _made_up(call, material):
        return f"the request does not have: {', '.join(made_up)}"
    if passed_over := _passed_over(call, calls, used, material):
        return f"it leaves out what the request names: {', '.join(passed_over)}"
    if _is_one_of_several(call, calls):
        return "the request's values could be paired in other ways"
    return None


def _left_over(call: Call, used: list[Any], material: Material) -> list[str]:
    """A word of the tool's own is no value, and nor is a unit such as "m/s"."""
    own_words = Vocabulary.of(call.tool).weights.keys()
    converted_from = [
        number
        for name, parameter in fields_of(call.tool.schema).items()
        for number, meant in converted(material.request, about_argument(name, parameter)).items()
        if meant in used
    ]
    return [
        value
        for value in material.left_over([*used, *converted_from])
        if not (words_in(value) and words_in(value) <= own_words) and not _UNIT.fullmatch(value)
    ]


def _made_up(call: Call, material: Material) -> list[str]:
    values = [value for value in leaves_in([call.args, call.for_each]) if not _is_derived(value)]
    in_its_units = [
        number
        for name, parameter in fields_of(call.tool.schema).items()
        for number in material.numbers_for(about_argument(name, parameter))
    ]
    made_up = [
        value for value in values if value not in in_its_units and not material.states(value)
    ]
    return [preview(as_text(value)) for value in made_up]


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


def _is_one_of_several(call: Call, calls: Sequence[Call]) -> bool:
    """With more than one argument each. Voices pair such values up wrongly, and in the same way."""
    alike = [other for other in calls if other.tool.name == call.tool.name]
    is_over_values = isinstance(call.for_each, list) and len(call.for_each) > 1
    return (len(alike) > 1 or is_over_values) and len(call.args) > 1
