"""`${a}` and `${a.field}`: finding, renaming and filling in references. `$${` escapes."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from multidraft.base.errors import Error, InputError
from multidraft.base.values import as_text, preview

_TOKEN = re.compile(r"\$\$\{|\$\{([^{}]*)\}|\$\{")
_PATH = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_/-]*(\.[^.]+)*")
LOST = object()  # stands for the result of a call that is known only to have happened


class Unresolved(Error):
    """A reference leads nowhere in the results that there are."""


def _path(token: re.Match[str]) -> list[str] | None:
    if token[0] == "$${":
        return None
    inner = re.sub(r"\[([0-9]+)\]", r".\1", (token[1] or "").strip())
    if not _PATH.fullmatch(inner):
        raise InputError(
            f'"{preview(token.string[token.start() :], 30)}" is no reference. '
            "Write ${step} or ${step.field}, or $${ for the text ${."
        )
    return inner.split(".")


def _each_text(value: Any, change: Callable[[str, str | None], Any], key: str | None = None) -> Any:
    if isinstance(value, dict):
        return {name: _each_text(item, change, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in value]
    return change(value, key) if isinstance(value, str) and "${" in value else value


def paths(value: Any) -> Iterator[list[str]]:
    if isinstance(value, str):
        yield from filter(None, map(_path, _TOKEN.finditer(value)))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from paths(item)


def names(value: Any) -> list[str]:
    """The steps and inputs that a value refers to."""
    return list(dict.fromkeys(path[0] for path in paths(value)))


def is_alone(value: Any) -> bool:
    """Whether the value is one reference and nothing else, and so keeps its result's type."""
    return isinstance(value, str) and bool((t := _TOKEN.fullmatch(value)) and _path(t))


def escaped(value: Any) -> Any:
    """The value as a literal: nothing in it is read as a reference."""
    return _each_text(value, lambda text, _: text.replace("${", "$${"))


def renamed(value: Any, new: Mapping[str, str]) -> Any:
    def one(token: re.Match[str]) -> str:
        path = _path(token)
        return (
            f"${{{'.'.join([new[path[0]], *path[1:]])}}}" if path and path[0] in new else token[0]
        )

    return _each_text(value, lambda text, _: _TOKEN.sub(one, text))


def look_up(path: list[str], values: Mapping[str, Any]) -> Any:
    found: Any = values
    for depth, part in enumerate(path):
        if isinstance(found, Mapping) and part in found:
            found = found[part]
        elif isinstance(found, list) and re.fullmatch("-?[0-9]{1,9}", part):
            if not -len(found) <= int(part) < len(found):
                raise Unresolved(f"${{{'.'.join(path)}}} is beyond a list of {len(found)}")
            found = found[int(part)]
        else:
            holder = f": {'.'.join(path[:depth])} is {preview(found)}" if depth else ""
            raise Unresolved(f"there is no ${{{'.'.join(path)}}}{holder}")
        if found is LOST:
            raise Unresolved(f"the result of step {path[0]} was lost in a crash or a time-out")
    return found


def filled(
    value: Any,
    values: Mapping[str, Any],
    spell: Callable[[Any, str | None], str] = lambda found, _: as_text(found),
) -> Any:
    """One pass, so a result that looks like a reference stays text.

    `spell` gives the text of a value that stands among other text, under some key.
    """

    def text_of(text: str, key: str | None) -> Any:
        def one(token: re.Match[str]) -> str:
            path = _path(token)
            return spell(look_up(path, values), key) if path else "${"

        if is_alone(text):
            return look_up(next(paths(text)), values)
        return _TOKEN.sub(one, text)

    return _each_text(value, text_of)
