"""Outside the sandbox the copy has a path of its own, so paths into the workspace are respelled."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import asdict, replace

from multidraft.tools.links import follow_links

T = TypeVar("T")


class Relocation:
    def __init__(self, real: str, copy: str) -> None:
        self._real, self._copy = real, copy
        self._named = re.compile(rf"(?<![\w.~]){re.escape(real)}(?![\w.-]*[\w-])")

    def inward(self, value: T) -> T:
        """With every mention of the real workspace made one of the copy."""
        return value if self._real == self._copy else _respelled(value, self._to_copy)

    def outward(self, value: T) -> T:
        return _respelled(value, lambda text: text.replace(self._copy, self._real))

    def _to_copy(self, text: str) -> str:
        if text.startswith("/") and "\0" not in text and not self._named.match(text):
            with suppress(OSError):
                led_to = follow_links(Path(text))  # it may get there through a link
                text = str(led_to) if led_to.is_relative_to(self._real) else text
        # The copy may lie inside the workspace, as when that holds the folder for temporary files.
        parts = text.split(self._copy)
        return self._copy.join(self._named.sub(lambda _: self._copy, part) for part in parts)


def _respelled(value: T, change: Callable[[str], str]) -> T:
    changed: Any = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, dict):
        changed = {name: _respelled(item, change) for name, item in value.items()}
    elif isinstance(value, list | tuple):
        changed = type(value)(_respelled(item, change) for item in value)
    elif isinstance(value, msgspec.Struct):
        changed = replace(value, **_respelled(asdict(value), change))
    return cast(T, changed)
