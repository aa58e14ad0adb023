"""An input's rows, in a temporary file, so that memory does not grow with their number."""

import pickle
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

CACHE_KILOBYTES = 500


class Spool(Sequence[T]):
    """Rows in order, each with an id of its own. `make` gives a row from its id and its parts."""

    def __init__(self, make: Callable[..., T]) -> None:
        self._make = make
        self._count = 0
        self._db = sqlite3.connect("", check_same_thread=False)  # a file that has no name
        self._db.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
        self._db.execute("CREATE TABLE rows (id TEXT UNIQUE, parts BLOB)")
        weakref.finalize(self, self._db.close)

    def add(self, row_id: str, *parts: Any) -> bool:
        """False, and nothing is added, if the id is taken."""
        sql = "INSERT OR IGNORE INTO rows VALUES (?, ?)"
        added = self._db.execute(sql, (row_id, pickle.dumps(parts))).rowcount
        self._count += added
        return bool(added)

    def has(self, row_id: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM rows WHERE id = ?", (row_id,)).fetchall())

    def get(self, row_id: str) -> T | None:
        found = self._db.execute("SELECT parts FROM rows WHERE id = ?", (row_id,)).fetchone()
        return self._make(row_id, *pickle.loads(found[0])) if found else None

    def ids(self) -> Iterator[str]:
        return (row_id for (row_id,) in self._db.execute("SELECT id FROM rows ORDER BY rowid"))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        for row_id, parts in self._db.execute("SELECT id, parts FROM rows ORDER BY rowid"):
            yield self._make(row_id, *pickle.loads(parts))

    def __getitem__(self, index: Any) -> Any:
        wanted = range(self._count)[index]
        if isinstance(wanted, range):
            return [self[one] for one in wanted]
        sql = "SELECT id, parts FROM rows WHERE rowid = ?"
        row_id, parts = self._db.execute(sql, (wanted + 1,)).fetchone()
        return self._make(row_id, *pickle.loads(parts))
