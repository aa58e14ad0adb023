"""Outside the sandbox the copy has a path of its own, so paths into the workspace are respelled."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from multidraft.tools.links import follow_links

T = TypeVar("T")


class Relocation:
    def __init__(self, workspace: Path, copy: Path) -> None:
        self._workspace = str(workspace)
        self._copy = str(copy)
        # Not as a part of another name: /work is in /work/a, but not in /work2 or in ./work.
        self._mention = re.compile(rf"(?<![\w.~]){re.escape(self._workspace)}(?![\w.-]*[\w-])")

    def inward(self, value: T) -> T:
        """With every mention of the real workspace made one of the copy."""
        if self._workspace == self._copy:
            return value
        respelled: T = _respelled(value, self._into_copy)
        return respelled

    def outward(self, value: T) -> T:
        """With every mention of the copy made one of the real workspace."""
        respelled: T = _respelled(value, lambda text: text.replace(self._copy, self._workspace))
        return respelled

    def _into_copy(self, text: str) -> str:
        # The copy may lie inside the workspace, as when that holds the folder for temporary files.
        parts = self._without_alias(text).split(self._copy)
        return self._copy.join(self._mention.sub(lambda _: self._copy, part) for part in parts)

    def _without_alias(self, text: str) -> str:
        """A path may get into the workspace through a link, and so never mention it."""
        if not text.startswith("/") or "\0" in text or self._mention.match(text):
            return text
        try:
            real = follow_links(Path(text))
        except OSError:
            return text
        return str(real) if real.is_relative_to(self._workspace) else text


def _respelled(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {name: _respelled(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_respelled(item, change) for item in value)
    if isinstance(value, msgspec.Struct):
        return replace(value, **_respelled(asdict(value), change))
    return value
