"""What the SQLite and the PostgreSQL log have in common: the same tables, and the same SQL.

In it, `clock()` is the store's own time, and `among(?)` follows a value that is to be in a list.
"""

import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from multidraft.base.errors import Conflict
from multidraft.formats import records as r
from multidraft.log import codec
from multidraft.log.base import KEPT, PAGE, Entry, Kinds, OnCommit, Row, Stage, Table, Ticket

NEVER = 1e18
STAGES = tuple(Stage)
COUNT_QUEUE = "SELECT count(*) FROM queue"
ENVELOPE = "topic, position, kind, version, request, round, cause, at"
COLUMNS = {
    "rows": f"{ENVELOPE}, body_hash, hash, body",
    "queue": "request, job, batch, holder, fence, expires, parked",
    "topics": "topic, head, hash",
    "cursors": "observer, topic, position",
}


class Connection(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Any: ...

    def executemany(self, sql: str, rows: Sequence[Sequence[Any]], /) -> Any: ...


@functools.cache
def _listed(kinds: tuple[type[r.Record], ...]) -> str:
    return "({})".format(", ".join(f"'{kind.kind}'" for kind in kinds))


class SqlTransaction:
    def __init__(self, db: Connection, clock: Callable[[], float] = time.time) -> None:
        self.db, self._execute, self._clock = db, db.execute, clock
        self._heads: dict[str, tuple[int, bytes]] = {}
        self._rows: list[tuple[Any, ...]] = []
        self.marks: set[tuple[str, str]] = set()

    def append(self, entry: Entry) -> Row[Any]:
        topic, record, at = entry.topic, entry.record, self._clock()
        last, previous = (
            self._heads.get(topic)
            or self._execute("SELECT head, hash FROM topics WHERE topic = ?", (topic,)).fetchone()
            or (0, codec.GENESIS)
        )
        request, round_, cause = entry.request, entry.round, entry.cause
        envelope = (topic, last + 1, record.kind, record.version, request, round_, cause, at)
        body = codec.pack(record)
        body_hash = codec.body_hash(body)
        row_hash = codec.link(previous, envelope, body_hash)
        self._rows.append((*envelope, body_hash, row_hash, body))
        self._heads[topic] = (last + 1, row_hash)
        self.marks.add((topic, record.kind))
        return Row(topic, last + 1, at, request, round_, cause, record, row_hash)

    def flush(self) -> None:
        if self._rows:
            self.load(("rows", self._rows))
            self.db.executemany(
                "INSERT INTO topics VALUES (?, ?, ?)"
                " ON CONFLICT (topic) DO UPDATE SET head = excluded.head, hash = excluded.hash",
                [(topic, *head) for topic, head in self._heads.items()],
            )

    def load(self, table: Table) -> None:
        name, rows = table
        places = ", ".join("?" * len(rows[0]))
        self.db.executemany(f"INSERT INTO {name} ({COLUMNS[name]}) VALUES ({places})", rows)

    def advance(self, observer: str, topic: str, old: int, new: int) -> None:
        if not old:
            sql = "INSERT INTO cursors VALUES (?, ?, 0) ON CONFLICT DO NOTHING"
            self._execute(sql, (observer, topic))
        moved = self._execute(
            "UPDATE cursors SET position = ? WHERE observer = ? AND topic = ? AND position = ?",
            (new, observer, topic, old),
        )
        if not moved.rowcount:
            raise Conflict(f"the cursor of {observer} on {topic} has moved. Run one {observer}.")

    def enqueue(self, request: str, job: str, batch: bool) -> None:
        sql = "INSERT INTO queue (request, job, batch) VALUES (?, ?, ?)"
        self._execute(sql, (request, job, int(batch)))

    def claim(self, seen: Ticket, holder: str, seconds: float) -> int | None:
        taken = self._execute(
            "UPDATE queue SET holder = ?, fence = fence + 1, expires = clock() + ? WHERE"
            " request = ? AND fence = ? AND expires = ? AND (expires <= clock() OR holder = ?)",
            (holder, seconds, seen.request, seen.fence, seen.expires, holder),
        )
        return seen.fence + 1 if taken.rowcount else None

    def renew(self, request: str, fence: int, seconds: float, stage: Stage | None = None) -> bool:
        renewed = self._execute(
            "UPDATE queue SET expires = clock() + ?, parked = coalesce(?, parked)"
            " WHERE request = ? AND fence = ?",
            (seconds, None if stage is None else int(stage), request, fence),
        )
        return bool(renewed.rowcount)

    def shelve(self, request: str, seconds: float | None) -> None:
        self._execute(
            "UPDATE queue SET holder = NULL, fence = fence + 1, expires = clock() + ?, parked = ?"
            " WHERE request = ?",
            (NEVER if seconds is None else seconds, int(Stage.WAITING), request),
        )

    def wake(self, request: str) -> bool:
        sql = "UPDATE queue SET expires = CASE WHEN holder IS NULL THEN 0 ELSE expires END"
        return bool(self._execute(f"{sql} WHERE request = ?", (request,)).rowcount)

    def finish(self, request: str) -> bool:
        return bool(self._execute("DELETE FROM queue WHERE request = ?", (request,)).rowcount)

    def prune(self, request: str) -> None:
        sql = f"UPDATE rows SET body = NULL WHERE request = ? AND kind NOT IN {_listed(KEPT)}"
        self._execute(sql, (request,))


class SqlLog(ABC):
    def __init__(self, on_commit: OnCommit | None) -> None:
        self._on_commit = on_commit

    @abstractmethod
    def query(self, sql: str, *parameters: object) -> list[Any]:
        """One statement, and all of its rows."""

    @abstractmethod
    def _writing(self) -> AbstractContextManager[SqlTransaction]:
        """Holds the one write lock, and commits at its end."""

    @abstractmethod
    def _sync(self) -> None:
        """Return once every commit so far is on disk."""

    @abstractmethod
    def _snapshot(self) -> AbstractContextManager[Connection]: ...

    @contextmanager
    def transaction(self, sync: bool = False) -> Iterator[SqlTransaction]:
        with self._writing() as transaction:
            yield transaction
            transaction.flush()
        if self._on_commit and transaction.marks:
            self._on_commit(transaction.marks)
        if sync:
            self._sync()

    def _rows(self, where: str, kinds: Kinds, order: str, *parameters: object) -> list[Row[Any]]:
        if kinds is not None:
            where += f" AND kind IN {_listed(tuple(kinds))}"
            where += " AND (body IS NOT NULL OR kind = 'submitted')"
        sql = f"SELECT {ENVELOPE}, hash, body FROM rows WHERE {where} ORDER BY {order}"
        found, unpack = [], codec.unpack
        for topic, n, kind, version, request, round_, cause, at, own, body in self.query(
            sql, *parameters
        ):
            if body is None:
                record = self._left_of(topic, n, kind, request)
            else:
                record = unpack(topic, n, kind, version, body)
            found.append(Row(topic, n, at, request, round_, cause, record, own))
        return found

    def _left_of(self, topic: str, offset: int, kind: str, request: str) -> r.Record:
        if kind != r.Submitted.kind:
            return r.Gone(kind)
        if not (pruned := self.about([request], [r.Pruned])):
            raise codec.damaged(topic, offset, "it has no body")
        given: r.Submitted = pruned[0].record.given
        return given

    def heads(self) -> dict[str, int]:
        return dict(self.query("SELECT topic, head FROM topics ORDER BY topic"))

    def cursors(self, observer: str) -> dict[str, int]:
        return dict(self.query("SELECT topic, position FROM cursors WHERE observer = ?", observer))

    def read(
        self, topic: str, after: int = 0, limit: int = PAGE, kinds: Kinds = None
    ) -> list[Row[Any]]:
        where = "topic = ? AND position > ?"
        return self._rows(where, kinds, "position LIMIT ?", topic, after, limit)

    def tail(
        self, topic: str, limit: int, before: int | None = None, kinds: Kinds = None
    ) -> list[Row[Any]]:
        end = 2**62 if before is None else before
        where = "topic = ? AND position < ?"
        return self._rows(where, kinds, "position DESC LIMIT ?", topic, end, limit)

    def about(self, requests: Collection[str], kinds: Kinds = None) -> list[Row[Any]]:
        where = "request among(?)"
        return self._rows(where, kinds, "seq", [q for q in requests if "\0" not in q])

    def requests(self, prefix: str, limit: int) -> list[str]:
        sql = "SELECT DISTINCT request FROM rows WHERE request >= ? AND request < ?"
        sql += " ORDER BY request LIMIT ?"
        return [found for (found,) in self.query(sql, prefix, prefix + "\U0010ffff", limit)]

    def _tickets(self, where: str, *parameters: object) -> list[Ticket]:
        sql = "SELECT request, holder, fence, expires, expires <= clock(), parked FROM queue WHERE "
        return [
            Ticket(request, holder, fence, expires, bool(expired), STAGES[stage])
            for request, holder, fence, expires, expired, stage in self.query(
                sql + where, *parameters
            )
        ]

    def queue(self, job: str, batch: bool, limit: int) -> list[Ticket]:
        where = "job = ? AND batch = ? AND parked < ? ORDER BY seq LIMIT ?"
        return self._tickets(where, job, int(batch), int(Stage.ACTING), limit)

    def aside(self, job: str) -> list[Ticket]:
        where = "job = ? AND (parked = ? OR parked = ? AND expires <= clock()) ORDER BY seq"
        return self._tickets(where, job, int(Stage.ACTING), int(Stage.WAITING))

    def under_way(self) -> list[str]:
        return [ticket.request for ticket in self._tickets("fence > 0 ORDER BY seq")]

    def queued(self, requests: Collection[str]) -> dict[str, Stage]:
        found = self.query("SELECT request, parked FROM queue WHERE request among(?)", [*requests])
        return {request: STAGES[stage] for request, stage in found}

    def holds_over(self, most: int) -> bool:
        span = "SELECT (SELECT max(seq) FROM queue) - (SELECT min(seq) FROM queue) + 1"  # no scan
        return all((self.query(sql)[0][0] or 0) > most for sql in (span, COUNT_QUEUE))

    def prunable(self, before: float, after: str, limit: int) -> list[str]:
        found = self.query(
            "SELECT request FROM rows WHERE request > ? AND kind != 'pruned' GROUP BY request"
            " HAVING max(at) < ? AND request NOT IN (SELECT request FROM queue) AND"
            f" count(CASE WHEN body IS NOT NULL AND kind NOT IN {_listed(KEPT)} THEN 1 END) > 0"
            " ORDER BY request LIMIT ?",
            *(after, before, limit),
        )
        return [request for (request,) in found]

    def dump(self) -> Iterator[Table]:
        with self._snapshot() as db:
            for name in ("rows", "queue"):
                sql = f"SELECT seq, {COLUMNS[name]} FROM {name} WHERE seq > ? ORDER BY seq LIMIT ?"
                after = 0
                while page := db.execute(sql, (after, PAGE)).fetchall():
                    yield name, [row[1:] for row in page]
                    after = page[-1][0]
            for name in ("topics", "cursors"):
                if page := db.execute(f"SELECT {COLUMNS[name]} FROM {name}").fetchall():
                    yield name, page

    def requests_after(self, request: str, limit: int) -> list[str]:
        sql = "SELECT DISTINCT request FROM rows WHERE request > ? ORDER BY request LIMIT ?"
        return [found for (found,) in self.query(sql, request, limit)]

    def topics_with_rows(self) -> list[str]:
        return [topic for (topic,) in self.query("SELECT DISTINCT topic FROM rows")]

    def hash_at(self, topic: str, offset: int) -> bytes | None:
        sql = "SELECT hash FROM rows WHERE topic = ? AND position = ?"
        found = self.query(sql, topic, offset)
        return _as_bytes(found[0][0]) if found else None

    def unfinished(self, job: str) -> int:
        return int(self.query(f"{COUNT_QUEUE} WHERE job = ? AND batch = 0", job)[0][0])

    def count(self, request: str, kind: type[r.Record]) -> int:
        sql = "SELECT count(*) FROM rows WHERE request = ? AND kind = ?"
        return int(self.query(sql, request, kind.kind)[0][0])

    def verify(self, topic: str) -> int | None:
        head = self.heads().get(topic, 0)
        previous, expected = codec.GENESIS, 1
        while page := self.query(
            f"SELECT {COLUMNS['rows']}, CASE WHEN body IS NULL AND kind NOT IN {_listed(KEPT)} THEN"
            " EXISTS (SELECT 1 FROM rows p WHERE p.request = rows.request AND p.kind = 'pruned')"
            " END FROM rows WHERE topic = ? AND position >= ? ORDER BY position LIMIT ?",
            *(topic, expected, PAGE),
        ):
            for *envelope, body_hash, row_hash, body, pruned in page:
                whole = pruned or codec.body_hash(_as_bytes(body)) == body_hash
                whole = whole and envelope[1] == expected and isinstance(body_hash, bytes)
                if not whole or codec.link(previous, envelope, body_hash) != row_hash:
                    return expected
                previous, expected = row_hash, expected + 1
        known = self.heads().get(topic, 0)  # later, since the topic may have grown meanwhile
        return expected if expected <= head else known + 1 if expected - 1 > known else None


def _as_bytes(value: object) -> bytes:
    """SQLite lets an editor put a value of any type in a column."""
    return value if isinstance(value, bytes) else str(value).encode()
