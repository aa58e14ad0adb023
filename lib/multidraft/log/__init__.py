"""The durable topics. `base` is the interface; `open_log` is the only way to a store."""

from collections.abc import Callable, Collection

from multidraft.home import Home
from multidraft.log.base import Entry, Log, Row, Stage, Ticket, Transaction, scan

__all__ = ["Entry", "Log", "Row", "Stage", "Ticket", "Transaction", "open_log", "scan"]


def open_log(home: Home, on_commit: Callable[[Collection[str]], None] | None = None) -> Log:
    """The home's log, made or migrated as needed. `on_commit` is told which topics grew."""
    from multidraft.log.sqlite import SqliteLog

    return SqliteLog(home.create().database, on_commit)
