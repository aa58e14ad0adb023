"""`${a}` and `${a.field}`: finding, renaming and filling in references. `$${` escapes."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from multidraft.base.errors import Error, InputError
from multidraft.base.values import as_text, preview

LOST = object()  # stands for the result of a call that is known only to have happened
Spell = Callable[[Any, str | None], str]

_ESCAPE = "$${"
_TOKEN = re.compile(r"\$\$\{|\$\{(?P<inner>[^{}]*)\}|\$\{")
_PATH = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_/-]*(\.[^.]+)*")
_BRACKETED_INDEX = re.compile(r"\[([0-9]+)\]")
_INDEX = re.compile(r"-?[0-9]{1,9}")


class Unresolved(Error):
    """A reference leads nowhere in the results that there are."""


def paths(value: Any) -> Iterator[list[str]]:
    """Each reference anywhere in a value: `${a.size}` is `["a", "size"]`."""
    if isinstance(value, str):
        for token in _TOKEN.finditer(value):
            if path := _path_of(token):
                yield path
    elif isinstance(value, dict):
        yield from paths(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from paths(item)


def names(value: Any) -> list[str]:
    """The steps and inputs that a value refers to."""
    return list(dict.fromkeys(path[0] for path in paths(value)))


def to(name: str) -> str:
    """The reference that stands for a step's result, or a part of it, such as `${a}`."""
    return _written([name])


def is_alone(value: Any) -> bool:
    """Whether the value is one reference and nothing else, and so keeps its result's type."""
    token = _TOKEN.fullmatch(value) if isinstance(value, str) else None
    return token is not None and _path_of(token) is not None


def escaped(value: Any) -> Any:
    """The value as a literal: nothing in it is read as a reference."""
    return _map_texts(value, lambda text, _: text.replace("${", _ESCAPE))


def without(text: str) -> str:
    """What is left of a text once its references are taken out."""
    return _TOKEN.sub(" ", text)


def renamed(value: Any, new_names: Mapping[str, str]) -> Any:
    def rename(token: re.Match[str]) -> str:
        path = _path_of(token)
        if path is None or path[0] not in new_names:
            return token[0]
        return _written([new_names[path[0]], *path[1:]])

    return _map_texts(value, lambda text, _: _TOKEN.sub(rename, text))


def look_up(path: list[str], values: Mapping[str, Any]) -> Any:
    """Raises Unresolved, saying how far the path led."""
    found: Any = values
    for depth, part in enumerate(path):
        if isinstance(found, Mapping) and part in found:
            found = found[part]
        elif isinstance(found, list) and _INDEX.fullmatch(part):
            if not -len(found) <= int(part) < len(found):
                raise Unresolved(f"{_written(path)} is beyond a list of {len(found)}")
            found = found[int(part)]
        else:
            holder = f": {'.'.join(path[:depth])} is {preview(found)}" if depth else ""
            raise Unresolved(f"there is no {_written(path)}{holder}")
        if found is LOST:
            raise Unresolved(f"the result of step {path[0]} was lost in a crash or a time-out")
    return found


def filled(
    value: Any, values: Mapping[str, Any], spell: Spell = lambda found, _: as_text(found)
) -> Any:
    """Fills in each reference, in one pass, so a result that looks like a reference stays text.

    `spell` gives the text of a value that stands among other text, and is told under which key.
    """

    def fill(text: str, key: str | None) -> Any:
        def replacement(token: re.Match[str]) -> str:
            path = _path_of(token)
            return spell(look_up(path, values), key) if path else "${"

        if is_alone(text):
            return look_up(next(paths(text)), values)
        return _TOKEN.sub(replacement, text)

    return _map_texts(value, fill)


def _path_of(token: re.Match[str]) -> list[str] | None:
    """None for the escape."""
    if token[0] == _ESCAPE:
        return None
    inner = _BRACKETED_INDEX.sub(r".\1", (token["inner"] or "").strip())
    if not _PATH.fullmatch(inner):
        raise InputError(
            f'"{preview(token.string[token.start() :], 30)}" is no reference. '
            "Write ${step} or ${step.field}, or $${ for the text ${."
        )
    return inner.split(".")


def _written(path: list[str]) -> str:
    return "${" + ".".join(path) + "}"


def _map_texts(value: Any, change: Callable[[str, str | None], Any], key: str | None = None) -> Any:
    """A copy in which each text that may hold a reference is changed."""
    if isinstance(value, dict):
        return {name: _map_texts(item, change, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(item, change) for item in value]
    if isinstance(value, str) and "${" in value:
        return change(value, key)
    return value
