"""The rows of one input that cannot be read. The log has them as one list, which is replaced."""

from collections.abc import Callable
from typing import Any

from multidraft.app.request_store import RequestStore
from multidraft.formats import records as r


class UnreadableRows:
    def __init__(self, store: RequestStore, job: str, origin: str) -> None:
        self._store = store
        self._on_record = store.rows().unreadable(job, origin)
        self.problems = dict(self._on_record.rows)
        self._columns = dict(self._on_record.columns)

    def drop(self, is_gone: Callable[[str], bool]) -> None:
        self.problems = {name: why for name, why in self.problems.items() if not is_gone(name)}

    def note(self, name: str, problem: str | None, columns: dict[str, Any] | None = None) -> None:
        self.problems.pop(name, None)
        self._columns.pop(name, None)
        if problem:
            self.problems[name] = problem
        if problem and columns:
            self._columns[name] = columns

    def save(self) -> None:
        columns = {name: cells for name, cells in self._columns.items() if name in self.problems}
        listed = r.Unreadable(self._on_record.job, self._on_record.origin, self.problems, columns)
        if listed != self._on_record:
            self._store.append(listed)
