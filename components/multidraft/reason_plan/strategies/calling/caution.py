"""Signs that a drafted write may not be what was asked for. Whatever the policy, it then asks."""

import re
from collections.abc import Sequence
from typing import Any

from multidraft.base.values import preview
from multidraft.formats.paths import role_of
from multidraft.formats.schemas import fields_of
from multidraft.reason_plan.strategies.calling.made import Call
from multidraft.reason_plan.strategies.calling.material import QUOTED, Material, leaves_in
from multidraft.reason_plan.strategies.calling.relevance import Vocabulary, words_in

_RESTRICTION = re.compile(
    r"""\b(?: not | never | no\ longer | cannot | \w+n['\u2019]t | except | excluding | unless | if
          | without | (?:other|rather)\ than | apart\ from | instead\ of | but )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_EXCEPTION = re.compile(
    r"""\b(?: except | exception\ of | exclud(?:e|ing) | besides | other\ than | apart\ from
          | but\ not | (?:all|everything)\ but | (?:that|which)\ (?:are|is)(?:\ not|n['\u2019]t)
          | skip(?:ping)? | omit(?:ting)? | ignor(?:e|ing) | leaving | non(?=-) )\b(?![./]\w)""",
    re.VERBOSE | re.IGNORECASE,
)
_DATE = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}")
_IDLE_WORDS = words_in(
    "file folder directory subfolder everything new called named out under inside them there then "
    "now just kindly both over including according"
)
_WHICH_OF_THEM = re.compile(r"\b(?:that|which|whose|where|with)\b.*", re.IGNORECASE)


def exception_in(material: Material) -> str | None:
    """The files that follow such a word would be offered as the very ones that are meant."""
    found = _EXCEPTION.search(QUOTED.sub(" ", material.request))
    return found[0] if found else None


def question_about(call: Call, calls: Sequence[Call], material: Material) -> str | None:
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
    if _picks_files(call) and (words := _words_unheeded(request, calls, used, material)):
        return f"the plan takes no account of: {', '.join(words)}"
    if (value := _worked_out(call, material)) is not None:
        return f"the model has worked out {value} by itself"
    return None


def _picks_files(call: Call) -> bool:
    return any(role_of(parameter) == "file" for parameter in fields_of(call.tool.schema).values())


def _words_unheeded(
    request: str, calls: Sequence[Call], used: list[Any], material: Material
) -> list[str]:
    """Any word that is no tool's and no value's may say which files are meant, as "oldest" does."""
    heeded = _IDLE_WORDS | words_in(" ".join(value for value in used if isinstance(value, str)))
    for call in calls:
        heeded |= Vocabulary.of(call.tool).weights.keys()
    for text in (*material.quoted, *material.paths):
        request = request.replace(text, " ")
    heeded |= {f"{word}s" for word in heeded}  # "PDFs" has no stem
    words = [word for word in re.findall(r"[^\W\d_]+", request) if words_in(word.lower())]
    after_the_verb = words[1:]
    return [word for word in dict.fromkeys(after_the_verb) if not words_in(word.lower()) <= heeded]


def _worked_out(call: Call, material: Material) -> Any:
    """A value that the model was left free to write, since the request only implies it."""
    for value in leaves_in([call.args, call.for_each]):
        if type(value) in (int, float) and material.has_numbers_to_work_out:
            return value
        if isinstance(value, str) and _DATE.match(value) and material.has_relative_dates:
            return value
    return None
