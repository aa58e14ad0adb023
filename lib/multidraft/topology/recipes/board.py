"""The `when` of a blackboard source: "KEY", "missing KEY", "KEY is VALUE" and the like."""

import re
from collections.abc import Mapping
from typing import Any

from multidraft.base.errors import InputError
from multidraft.base.values import as_text
from multidraft.formats.plan import references
from multidraft.formats.typed_values import plain_text

REQUEST = "request"  # the one key that is on the board from the start
_WHEN = re.compile(r"(?s)(missing )?([\w-]+(?:\.[\w-]+)*)(?: (is not|is|contains|lacks) (.+))?")


def _parts(condition: str) -> re.Match[str]:
    found = _WHEN.fullmatch(condition.strip())
    if not found or (found[1] and found[3]):
        raise InputError(
            f'"{condition}" is no condition. Write "KEY", "missing KEY", or "KEY" and then '
            '"is", "is not", "contains" or "lacks" and a value.'
        )
    return found


def key_of(condition: str) -> str:
    return _parts(condition)[2].partition(".")[0]


def holds(condition: str, board: Mapping[str, Any]) -> bool:
    missing, path, verb, wanted = _parts(condition).groups()
    try:
        value = references.look_up(path.split("."), board)
    except references.Unresolved:
        return bool(missing)
    if not verb:
        return (value in (None, "", [], {})) == bool(missing)
    text, wanted = plain_text(as_text(value)), plain_text(wanted)
    found = text == wanted if verb.startswith("is") else wanted in text
    return bool(found != (verb in ("is not", "lacks")))
