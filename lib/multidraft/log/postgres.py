"""The log in a PostgreSQL database, which several machines can share.

Writers take turns under one lock, as on SQLite, so no row commits behind a reader's cursor. Every
commit is synced: processes outlive a server's crash, and must not have seen a row that it lost.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from multidraft.base.errors import InputError, LogBusy, Unreachable
from multidraft.log.base import OnCommit
from multidraft.log.connections import CHANNEL, Link, server
from multidraft.log.schema import APPLICATION_ID
from multidraft.log.sql import SqlLog, SqlTransaction

WRITE_PATIENCE = 60.0
LONGEST_PAYLOAD = 7000
NAME = 'text COLLATE "C"'
# Append only: a released migration never changes.
MIGRATIONS = [
    f"""
    CREATE TABLE format (version int);
    INSERT INTO format VALUES (0);
    CREATE FUNCTION clock() RETURNS float8 LANGUAGE sql
        AS 'SELECT extract(epoch FROM clock_timestamp())::float8';
    CREATE TABLE rows (
        seq bigserial PRIMARY KEY, topic {NAME}, position bigint, kind text, version int,
        request {NAME}, round int, cause text, at float8, body_hash bytea, hash bytea, body bytea,
        UNIQUE (topic, position));
    CREATE INDEX ON rows (request);
    CREATE TABLE topics (topic {NAME} PRIMARY KEY, head bigint, hash bytea);
    CREATE TABLE cursors (
        observer text, topic {NAME}, position bigint, PRIMARY KEY (observer, topic));
    CREATE TABLE queue (
        seq bigserial PRIMARY KEY, request {NAME} UNIQUE, job text, batch int, holder text,
        fence bigint DEFAULT 0, expires float8 DEFAULT 0, parked int DEFAULT 0);
    CREATE INDEX ON queue (job, batch, seq);
    CREATE TABLE members (
        name text PRIMARY KEY, host text, run text, card bytea, report bytea, seen float8,
        quit boolean)
    """
]
# Unlike an advisory lock, this one can be taken only by a role that may write the log.
LOCK = "LOCK TABLE topics IN EXCLUSIVE MODE"


class PostgresLog(SqlLog):
    def __init__(self, store: str, on_commit: OnCommit | None = None, patience: float = 0) -> None:
        super().__init__(on_commit)
        self._server, self._patience = server(store), patience
        self.place = self._server.place
        with self._server.borrowed("SHOW server_encoding") as (link, encoding):
            if encoding.fetchall() != [("UTF8",)]:
                raise InputError(f"the database at {self.place} is not UTF8. Make one that is.")
            if self._version(link) < len(MIGRATIONS):
                self._migrate(link)

    def _version(self, link: Link) -> int:
        tables = link.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'multidraft'")
        if not (names := {name for (name,) in tables}):
            return 0
        if "format" not in names:
            raise InputError(f"the schema multidraft at {self.place} is no log. Rename it.")
        ((version,),) = link.execute("SELECT version FROM multidraft.format")
        if version > len(MIGRATIONS):
            raise InputError(
                f"the log at {self.place} has format {version}, and this release reads up to "
                f"{len(MIGRATIONS)}. Upgrade multidraft."
            )
        return int(version)

    def _migrate(self, link: Link) -> None:
        link.execute(f"BEGIN; SELECT pg_advisory_xact_lock({APPLICATION_ID})")
        if not link.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'multidraft'").rowcount:
            link.execute("CREATE SCHEMA multidraft")
        for step in MIGRATIONS[self._version(link) :]:
            link.execute(f"{step}; UPDATE format SET version = version + 1")
        link.execute("COMMIT")

    def query(self, sql: str, *parameters: object) -> list[Any]:
        if any(isinstance(each, str) and "\0" in each for each in parameters):
            return []  # the server refuses such a name, so nothing has it
        return self._server.query(sql, parameters, self._patience)

    @contextmanager
    def _writing(self) -> Iterator[SqlTransaction]:
        with ExitStack() as stack:
            begin = f"BEGIN; {LOCK}; SELECT clock()"
            try:
                link, told = stack.enter_context(
                    self._server.borrowed(begin, patience=WRITE_PATIENCE, writer=True)
                )
            except Unreachable as error:
                raise LogBusy(str(error)) from None
            while told.nextset():
                pass
            ahead = told.fetchall()[0][0] - time.monotonic()
            yield (transaction := SqlTransaction(link, lambda: ahead + time.monotonic()))
            if transaction.marks:
                said = " ".join(f"{topic}:{kind}" for topic, kind in transaction.marks)
                link.execute(
                    "SELECT pg_notify(?, ?)", (CHANNEL, said * (len(said) < LONGEST_PAYLOAD))
                )
            link.execute("COMMIT")

    def _sync(self) -> None:
        """The server has synced each commit."""

    @contextmanager
    def _snapshot(self) -> Iterator[Link]:
        with self._server.explained(), closing(self._server.connect()) as link:
            link.execute("SET idle_in_transaction_session_timeout = 0")
            link.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield link

    def size(self) -> int:
        return int(self.query("SELECT pg_total_relation_size('rows')")[0][0])

    def compact(self) -> None:
        self.query("VACUUM FULL rows")

    def close(self) -> None:
        self._server.close()
