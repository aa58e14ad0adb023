"""A row as an input offers it, before it is submitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from multidraft.app.inputs import Input


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    place: str  # where it is, for a message: "line 3", or a file's name
    load: Callable[[], Input]  # raises InputError for a bad row. A file is read only by this
    version: object = None  # changes when the row does
    expected: Any = None
    note: str | None = None  # a warning about it
    columns: dict[str, Any] | None = None  # the other cells of its line of a table
