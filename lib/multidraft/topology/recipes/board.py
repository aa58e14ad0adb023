"""The `when` of a blackboard source: "KEY", "missing KEY", "KEY is VALUE" and the like."""

import re
from collections.abc import Mapping
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.plan import references
from multidraft.formats.values import plain_text

REQUEST = "request"  # the one key that is on the board from the start
_CONDITION = re.compile(
    r"(?P<missing>missing )?"
    r"(?P<path>[\w-]+(?:\.[\w-]+)*)"
    r"(?: (?P<verb>is not|is|contains|lacks) (?P<wanted>.+))?",
    re.DOTALL,
)


def key_of(condition: str) -> str:
    """The key of the board that a condition looks at. Raises InputError if it is no condition."""
    return _parse(condition)["path"].partition(".")[0]


def holds(condition: str, board: Mapping[str, Any]) -> bool:
    parts = _parse(condition)
    wants_it_missing = parts["missing"] is not None
    try:
        value = references.look_up(parts["path"].split("."), board)
    except references.Unresolved:
        return wants_it_missing
    if parts["verb"]:
        return _compare(plain_text(as_text(value)), parts["verb"], plain_text(parts["wanted"]))
    is_empty = value in (None, "", [], {})
    return is_empty == wants_it_missing


def _parse(condition: str) -> re.Match[str]:
    parts = _CONDITION.fullmatch(condition.strip())
    if parts is None or (parts["missing"] and parts["verb"]):
        raise InputError(
            f'"{condition}" is no condition. Write "KEY", "missing KEY", or "KEY" and then '
            '"is", "is not", "contains" or "lacks" and a value.'
        )
    return parts


def _compare(text: str, verb: str, wanted: str) -> bool:
    match verb:
        case "is":
            return text == wanted
        case "is not":
            return text != wanted
        case "contains":
            return wanted in text
        case _:
            return wanted not in text
