"""One process's connections to a PostgreSQL server, and the notifications that come from it."""

import functools
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from multidraft.base.errors import InputError, LogBusy, StorageError, Unreachable, install_extra
from multidraft.base.home import STORE

try:
    import psycopg
    from psycopg import conninfo
except ImportError:
    raise InputError(f"PostgreSQL needs more packages. {install_extra('postgres')}") from None

CHANNEL = "multidraft"
MOST_READERS = 3  # connections of one process, beside its one writer
RECONNECT_SECONDS = 0.5
LISTEN_SECONDS = 2.0  # between looks at whether anybody still subscribes

# A cut network gives no error by itself, so both ends probe it.
_CLIENT_SETTINGS: dict[str, Any] = {
    "application_name": "multidraft",
    "connect_timeout": 3,
    "keepalives_idle": 3,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 6000,
}
# A writer that is cut off or stopped loses its session, and with that the write lock.
_SESSION_SETTINGS = """
    SET search_path = multidraft;
    SET client_encoding = 'UTF8';
    SET synchronous_commit = on;
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '60s';
    SET idle_in_transaction_session_timeout = '10s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 2;
    SET tcp_user_timeout = 20000;
    SET jit = off
"""

# SQLSTATE codes, or their starts.
_LOCK_TIMED_OUT = "55P03"
_SESSION_LOST = (
    "08",  # the connection failed
    "57P",  # the server is stopping or starting
    "25P03",  # the transaction was idle for too long
)

Cursor = psycopg.Cursor[Any]
Subscriber = Callable[[str], None]


def parse_url(url: str) -> dict[str, Any]:
    """The settings in a connection's URL.

    No message repeats the URL: once it is misread, any part of it may be the password.
    """
    after_scheme = url.partition("://")[2]
    has_unescaped_password = after_scheme.count("@") > 1 or re.search("[/?].*@", after_scheme)
    if not has_unescaped_password:
        with suppress(psycopg.Error, ValueError):
            return conninfo.conninfo_to_dict(url)
    raise InputError(
        f"{STORE} cannot be read. Write it like postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with @ / ? and % in a password as %40 %2F %3F and %25."
    )


class Connection:
    """A connection that speaks the SQL that sql.py describes."""

    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self._raw = raw

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> Cursor:
        return self._raw.execute(_translate(sql), parameters or None)

    def executemany(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:  # a pipeline would take a second round trip
            self.execute(sql, rows[0])
        else:
            self._raw.cursor().executemany(_translate(sql), rows)

    def notifications(self, seconds: float) -> Iterator[str]:
        """The payloads that come within that time."""
        for notification in self._raw.notifies(timeout=seconds):
            yield notification.payload

    def close(self) -> None:
        self._raw.close()


@functools.cache
def _translate(sql: str) -> str:
    return sql.replace("among(?)", "= ANY(?)").replace("?", "%s")


class Server:
    """A small pool of connections to one database. Get it with `server`."""

    def __init__(self, url: str) -> None:
        self._settings = parse_url(url)
        public = {key: value for key, value in self._settings.items() if "password" not in key}
        self.place = conninfo.make_conninfo(**public)
        self.database = public.get("dbname")
        self._idle: list[Connection] = []  # `pop` and `append` are atomic, so no mutex
        self._readers = threading.Semaphore(MOST_READERS)
        self._writer = threading.Semaphore(1)
        self._no_connecting_until = 0.0
        self._why_unreachable = ""
        self._listener = _Listener(self.connect)

    def query(self, sql: str, parameters: Sequence[Any] = (), patience: float = 0.0) -> list[Any]:
        """Run one statement that is safe to repeat, and return its rows, if any."""
        with self.borrow(sql, parameters, patience) as (_, cursor):
            return cursor.fetchall() if cursor.description else []

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """Call `subscriber` with each payload, and with "" whenever some may have been missed.

        Returns the function that ends this.
        """
        return self._listener.subscribe(subscriber)

    @contextmanager
    def borrow(
        self,
        sql: str,
        parameters: Sequence[Any] = (),
        patience: float = 0.0,
        to_write: bool = False,
    ) -> Iterator[tuple[Connection, Cursor]]:
        """A connection on which `sql` has run, and the result of that.

        `sql` also shows whether the connection is alive, so it must be safe to repeat. A server
        that does not answer is tried for `patience` seconds.
        """
        turn = self._writer if to_write else self._readers
        with turn:
            connection, cursor = self._execute_patiently(sql, parameters, patience)
            try:
                with self.explaining_errors():
                    yield connection, cursor
            except BaseException:
                connection.close()  # which rolls back
                raise
            self._idle.append(connection)

    def _execute_patiently(
        self, sql: str, parameters: Sequence[Any], patience: float
    ) -> tuple[Connection, Cursor]:
        give_up_at = time.monotonic() + patience
        while True:
            idle = self._take_idle()
            try:
                connection = idle or self.connect()
                return connection, self._execute_or_close(connection, sql, parameters)
            except Unreachable:
                if idle:  # the server may be back from a restart, which cut the other idle ones too
                    self.close()
                elif time.monotonic() > give_up_at:
                    raise
                else:
                    time.sleep(RECONNECT_SECONDS)

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _execute_or_close(
        self, connection: Connection, sql: str, parameters: Sequence[Any]
    ) -> Cursor:
        try:
            with self.explaining_errors():
                return connection.execute(sql, parameters)
        except BaseException:
            connection.close()
            raise

    def connect(self) -> Connection:
        """A new connection, outside the pool.

        After a failure, the next tries fail at once, so that a process's snapshot is not held up.
        """
        if time.monotonic() < self._no_connecting_until:
            raise Unreachable(self._why_unreachable)
        try:
            with self.explaining_errors():
                raw = psycopg.connect(autocommit=True, **(_CLIENT_SETTINGS | self._settings))
                raw.execute(_SESSION_SETTINGS)
        except Unreachable as error:
            self._why_unreachable = str(error)
            self._no_connecting_until = time.monotonic() + RECONNECT_SECONDS
            raise
        return Connection(raw)

    def close(self) -> None:
        """Close the idle connections. Others in this process may go on: they connect again."""
        while connection := self._take_idle():
            connection.close()

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn the driver's errors into ours."""
        try:
            yield
        except psycopg.Error as error:
            raise self._storage_error(error) from None

    def _storage_error(self, error: psycopg.Error) -> StorageError:
        first_line = str(error).partition("\n")[0]
        cause = f"cannot use the log at {self.place}: {' '.join(first_line.split())}."
        if error.sqlstate == _LOCK_TIMED_OUT:
            return LogBusy(f"{cause} See in pg_locks who holds it.")
        if _is_session_lost(error):
            return Unreachable(f"{cause} Check {STORE}, the server and the network.")
        return StorageError(f"{cause} Check the role's rights and the server's log.")


def _is_session_lost(error: psycopg.Error) -> bool:
    if error.sqlstate:
        return error.sqlstate.startswith(_SESSION_LOST)
    return isinstance(error, psycopg.OperationalError)  # the server said nothing at all


@functools.cache
def server(url: str) -> Server:
    """The one pool that this process has for that database."""
    return Server(url)


class _Listener:
    """A thread that passes notifications on, and lives for as long as anybody subscribes."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._subscribers: list[Subscriber] = []
        self._mutex = threading.Lock()
        self._is_running = False

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        with self._mutex:
            self._subscribers.append(subscriber)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="listen", daemon=True).start()
        return functools.partial(self._subscribers.remove, subscriber)

    def _run(self) -> None:
        while self._keep_running():
            try:
                self._listen()
            except (StorageError, psycopg.Error):
                time.sleep(RECONNECT_SECONDS)
            else:
                return

    def _listen(self) -> None:
        with closing(self._connect()) as connection:
            # Listen first, and only then have them read the log, so that nothing falls between.
            connection.execute(f"LISTEN {CHANNEL}")
            self._publish("")
            while self._keep_running():
                for payload in connection.notifications(LISTEN_SECONDS):
                    self._publish(payload)

    def _keep_running(self) -> bool:
        """Once this is False the thread must end, since the next subscriber starts another."""
        with self._mutex:
            self._is_running = bool(self._subscribers)
            return self._is_running

    def _publish(self, payload: str) -> None:
        for subscriber in list(self._subscribers):
            subscriber(payload)
