"""One process's connections to a PostgreSQL server, and the notifications that come from it."""

import functools
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from multidraft.base.errors import InputError, LogBusy, StorageError, Unreachable
from multidraft.base.home import STORE

try:
    import psycopg
    from psycopg import conninfo
except ImportError:
    raise InputError('PostgreSQL needs an extra. Install it: pip install ".[postgres]"') from None

CHANNEL = "multidraft"
READERS = 3
PAUSE = 0.5
# A cut network gives no error by itself, at either end. A writer that is cut off or stopped loses
# its session, and with that the write lock.
CLIENT: dict[str, Any] = {
    "application_name": "multidraft",
    "connect_timeout": 3,
    "keepalives_idle": 3,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 6000,
}
SESSION = (
    "SET search_path = multidraft; SET client_encoding = 'UTF8'; SET synchronous_commit = on;"
    "SET lock_timeout = '60s'; SET idle_in_transaction_session_timeout = '10s';"
    "SET default_transaction_isolation = 'read committed'; SET tcp_keepalives_idle = 10;"
    "SET tcp_keepalives_interval = 2; SET tcp_user_timeout = 20000; SET jit = off"
)


@functools.cache
def _dialect(sql: str) -> str:
    return sql.replace("among(?)", "= ANY(?)").replace("?", "%s")


class Link:
    """A connection that speaks the SQL of sql.py."""

    def __init__(self, raw: "psycopg.Connection[Any]") -> None:
        self.raw, self.close = raw, raw.close

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> "psycopg.Cursor[Any]":
        return self.raw.execute(_dialect(sql), parameters or None)

    def executemany(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:  # a pipeline would take a second round trip
            self.execute(sql, rows[0])
        else:
            self.raw.cursor().executemany(_dialect(sql), rows)


def _settings(store: str) -> dict[str, Any]:
    """No message repeats the URL: once it is misread, any part of it may be the password."""
    rest = store.partition("://")[2]
    if rest.count("@") <= 1 and not re.search("[/?].*@", rest):
        with suppress(psycopg.Error, ValueError):
            return conninfo.conninfo_to_dict(store)
    raise InputError(
        f"{STORE} cannot be read. Write it like postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with @ / ? and % in a password as %40 %2F %3F and %25."
    )


class Server:
    def __init__(self, store: str) -> None:
        self._settings = _settings(store)
        open_ = {key: value for key, value in self._settings.items() if "password" not in key}
        self.place = conninfo.make_conninfo(**open_)
        self.database = open_.get("dbname")
        self._idle: list[Link] = []
        self._readers, self._writer = threading.Semaphore(READERS), threading.Semaphore()
        self._refusal = (0.0, "")
        self._subscribers: list[Callable[[str], None]] = []
        self._mutex, self._is_listening = threading.Lock(), False

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            state, first = error.sqlstate, str(error).partition("\n")[0]
            said = f"cannot use the log at {self.place}: {' '.join(first.split())}."
            if state == "55P03":
                raise LogBusy(f"{said} See in pg_locks who holds it.") from None
            cut = isinstance(error, psycopg.OperationalError) and not state
            if cut or (state or "").startswith(("08", "57P", "25P03")):
                raise Unreachable(f"{said} Check {STORE}, the server and the network.") from None
            raise StorageError(f"{said} Check the role's rights and the server's log.") from None

    def connect(self) -> Link:
        """After a failure, the next tries fail at once, so that a snapshot is not held up."""
        if time.monotonic() < self._refusal[0]:
            raise Unreachable(self._refusal[1])
        try:
            with self.explained():
                raw = psycopg.connect(autocommit=True, **CLIENT | self._settings)
                raw.execute(SESSION)
        except Unreachable as error:
            self._refusal = (time.monotonic() + PAUSE, str(error))
            raise
        return Link(raw)

    @contextmanager
    def borrowed(
        self, sql: str, parameters: Sequence[Any] = (), patience: float = 0.0, writer: bool = False
    ) -> Iterator[tuple[Link, "psycopg.Cursor[Any]"]]:
        """A connection on which `sql` has run, which must be safe to repeat."""
        with self._writer if writer else self._readers:
            link, cursor = self._begin(sql, parameters, time.monotonic() + patience)
            try:
                with self.explained():
                    yield link, cursor
            except BaseException:
                link.close()
                raise
            self._idle.append(link)

    def _begin(
        self, sql: str, parameters: Sequence[Any], give_up: float
    ) -> tuple[Link, "psycopg.Cursor[Any]"]:
        while True:
            link = used = None
            with suppress(IndexError):
                link = used = self._idle.pop()
            try:
                link = link or self.connect()
                with self.explained():
                    return link, link.execute(sql, parameters)
            except BaseException as error:
                if link:
                    link.close()
                if not isinstance(error, Unreachable) or (not used and time.monotonic() > give_up):
                    raise
            self.close() if used else time.sleep(PAUSE)  # a restart has cut the other idle ones too

    def query(self, sql: str, parameters: Sequence[Any] = (), patience: float = 0.0) -> list[Any]:
        with self.borrowed(sql, parameters, patience) as (_, cursor):
            return cursor.fetchall() if cursor.description else []

    def subscribe(self, hear: Callable[[str], None]) -> Callable[[], None]:
        """`hear` gets each payload, and an empty one whenever some may have been missed."""
        with self._mutex:
            self._subscribers.append(hear)
            if not self._is_listening:
                self._is_listening = True
                threading.Thread(target=self._listen, name="listen", daemon=True).start()
        return functools.partial(self._subscribers.remove, hear)

    def _is_wanted(self) -> bool:
        with self._mutex:
            self._is_listening = bool(self._subscribers)
            return self._is_listening

    def _listen(self) -> None:
        while self._is_wanted():
            with suppress(StorageError, psycopg.Error), closing(self.connect()) as link:
                link.execute(f"LISTEN {CHANNEL}")
                self._tell("")
                while self._is_wanted():
                    for note in link.raw.notifies(timeout=2):
                        self._tell(note.payload)
                return
            time.sleep(PAUSE)

    def _tell(self, payload: str) -> None:
        for hear in list(self._subscribers):
            hear(payload)

    def close(self) -> None:
        """Others in this process may go on: they connect again."""
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


server = functools.cache(Server)
