"""The SQL that both stores speak.

It is SQLite's, with `?` for a parameter and two additions that each store translates:

- `clock()` is the store's own time, so that machines whose clocks differ agree on a lease.
- `x among(?)` tests whether `x` is in a list that is given as one parameter.
"""

import functools
from collections.abc import Sequence
from typing import Any, Protocol

from multidraft.formats.records import Record
from multidraft.log.base import KEPT


class SqlConnection(Protocol):
    """What the shared code needs of a database connection."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Any: ...

    def executemany(self, sql: str, rows: Sequence[Sequence[Any]], /) -> Any: ...


IS_READING = "file = ? AND part = ? AND page = ? AND method = ?"  # takes a ReadingKey


@functools.cache
def kind_list(kinds: tuple[type[Record], ...]) -> str:
    """The kinds' names as a list to follow IN, such as `('draft', 'reply')`."""
    names = ", ".join(f"'{record_type.kind}'" for record_type in kinds)
    return f"({names})"


# True of a row of the table `rows` whose body `prune` takes.
REMOVABLE = f"""kind NOT IN {kind_list(KEPT)} AND (kind != 'retained' OR EXISTS (
    SELECT 1 FROM rows told WHERE told.request = rows.request AND told.kind = 'forgotten'
))"""
