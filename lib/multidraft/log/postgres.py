"""The log in a PostgreSQL database, which several machines can share.

Writers take turns under one lock, as on SQLite, so no row commits behind a reader's cursor. Every
commit is synced: processes outlive a server's crash, and must not have seen a row that it lost.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from multidraft.base.errors import InputError, LogBusy, Unreachable
from multidraft.log.base import Marks, OnCommit
from multidraft.log.connections import CHANNEL, Connection, Cursor, server
from multidraft.log.schema import postgres as schema
from multidraft.log.sql_log import SqlLog
from multidraft.log.sql_transaction import SqlTransaction

WRITE_PATIENCE = 60.0  # seconds that a writer waits for a server that has gone away
LONGEST_PAYLOAD = 7000  # of a notification. The server refuses 8,000 bytes

_LARGE_TABLES = ("rows", "files", "readings")

# One round trip. Unlike an advisory lock, this one can be taken only by a role that may write.
_BEGIN_WRITING = "BEGIN; LOCK TABLE topics IN EXCLUSIVE MODE; SELECT clock()"


class PostgresLog(SqlLog):
    def __init__(self, url: str, on_commit: OnCommit | None = None, patience: float = 0) -> None:
        super().__init__(on_commit)
        self._server = server(url)
        self._patience = patience
        self.place = self._server.place
        with self._server.borrow("SHOW server_encoding") as (connection, encoding):
            if encoding.fetchall() != [("UTF8",)]:
                raise InputError(f"the database at {self.place} is not UTF8. Make one that is.")
            if not schema.is_current(connection, self.place):
                schema.migrate(connection, self.place)
        self.finish_upgrade()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        if any(isinstance(value, str) and "\0" in value for value in parameters):
            return []  # the server refuses such a name, so nothing has it
        return self._server.query(sql, parameters, self._patience)

    @contextmanager
    def _writing(self) -> Iterator[SqlTransaction]:
        with ExitStack() as stack:
            begin = self._server.borrow(_BEGIN_WRITING, patience=WRITE_PATIENCE, to_write=True)
            try:
                connection, results = stack.enter_context(begin)
            except Unreachable as error:
                # Only here is it certain that nothing was written, which LogBusy promises.
                raise LogBusy(str(error)) from None
            transaction = SqlTransaction(connection, _server_clock(results))
            yield transaction
            if transaction.marks:
                connection.execute("SELECT pg_notify(?, ?)", (CHANNEL, _payload(transaction.marks)))
            connection.execute("COMMIT")

    def _sync(self) -> None:
        """The server has synced each commit."""

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with self._server.explaining_errors(), closing(self._server.connect()) as connection:
            # It holds no lock, and its reader may pause for long between pages.
            connection.execute("SET idle_in_transaction_session_timeout = 0")
            connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def size(self) -> int:
        sql = "SELECT pg_total_relation_size(CAST(? AS text))"
        return sum(self._number(sql, table) for table in _LARGE_TABLES)

    def compact(self) -> None:
        self.query(f"VACUUM FULL {', '.join(_LARGE_TABLES)}")

    def close(self) -> None:
        self._server.close()


def _server_clock(results: Cursor) -> Callable[[], float]:
    """A clock that runs on from the time in the last result, so that all machines' rows agree."""
    while results.nextset():
        pass
    [(server_time,)] = results.fetchall()
    ahead: float = server_time - time.monotonic()
    return lambda: ahead + time.monotonic()


def _payload(marks: Marks) -> str:
    """The notification that tells listeners what was appended. An empty one wakes them all."""
    payload = " ".join(f"{topic}:{kind}" for topic, kind in marks)
    return payload if len(payload) < LONGEST_PAYLOAD else ""
