"""When two answers are the same: equality after normalising by the task's schema."""

from collections.abc import Callable
from typing import Any

from multidraft.base.values import digest, storable
from multidraft.formats.answers import coerce, normalise
from multidraft.formats.schemas import fields_of
from multidraft.topology import Task


class Comparer:
    """Two answers are the same if their keys are. `custom` is the topology's `[decide] key`."""

    def __init__(self, task: Task, custom: Callable[[Any], Any] | None = None) -> None:
        self._task = task
        self._custom = custom

    def key(self, answer: Any) -> str:
        if self._custom:
            return digest(storable(self._custom(answer)))
        return digest(self._normalised(answer))

    def has_key(self, answer: Any, key: str | None) -> bool:
        """For an answer as a draft gave it, which a user's key function may be unable to take."""
        try:
            return self.key(coerce(answer, self._task.schema or {}, self._task.conventions)) == key
        except Exception:
            return False

    def fields(self, answer: Any) -> dict[str, str]:
        """A key for each of an object's fields. Any other answer has none."""
        if not isinstance(answer, dict):
            return {}
        empty = dict.fromkeys(fields_of(self._task.schema or {}))
        normal = empty | self._normalised(answer)
        return {name: digest(value, 8) for name, value in normal.items()}

    def _normalised(self, answer: Any) -> Any:
        return normalise(answer, self._task.schema, self._task.conventions)
