"""Signs that a drafted write may not be what was asked for. Whatever the policy, it then asks."""

import re
from collections.abc import Sequence

from multidraft.base.values import preview
from multidraft.reason_plan.strategies.calling.made import Call
from multidraft.reason_plan.strategies.calling.material import QUOTED, Material, leaves_in

_RESTRICTION = re.compile(
    r"""\b(?: not | never | no\ longer | cannot | \w+n['\u2019]t | except | excluding | unless | if
          | without | (?:other|rather)\ than | apart\ from | instead\ of | but )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_EXCEPTION = re.compile(
    r"\b(?:except|excluding|other than|apart from|but not|(?:all|everything) but)\b", re.IGNORECASE
)
_WHICH_OF_THEM = re.compile(r"\b(?:that|which|whose|where|with)\b.*", re.IGNORECASE)


def exception_in(material: Material) -> str | None:
    """The files that follow such a word would be offered as the very ones that are meant."""
    found = _EXCEPTION.search(QUOTED.sub(" ", material.request))
    return found[0] if found else None


def doubt_about(call: Call, calls: Sequence[Call], material: Material) -> str | None:
    """The step's question for the operator, if it needs one. `calls` are all of the draft's."""
    if call.tool.effect == "read":
        return None
    used = list(leaves_in([[other.args, other.for_each] for other in calls]))
    request = material.request
    for text in (value for value in used if isinstance(value, str) and " " in value):
        request = request.replace(text, " ")  # such words may be those of a message to be sent
    if restriction := _RESTRICTION.search(request):
        return f'the request says "{restriction[0]}", which the plan may not heed'
    is_over_a_listing = isinstance(call.for_each, str)
    if is_over_a_listing and (left_over := material.left_over(used)):
        return f"the plan makes no use of: {', '.join(left_over)}"
    takes_them_all = any(one.lists_a_pattern and one.id in call.sources for one in calls)
    if takes_them_all and (condition := _WHICH_OF_THEM.search(request)):
        return f'the plan may not heed "{preview(condition[0])}"'
    return None
