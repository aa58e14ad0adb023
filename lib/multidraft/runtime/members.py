"""Who runs on which machine, where the log is in PostgreSQL. The database carries status and quit.

Each process keeps a row fresh. So no port is open between the machines, and whoever may write
the log, and nobody else, can see or stop what works on it.
"""

import secrets
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from multidraft.base.errors import InputError, StorageError
from multidraft.base.home import Home
from multidraft.log import open_log
from multidraft.log.schema import MEMBER_LEASE
from multidraft.runtime.registry import SUPERVISOR, Down, ProcessInfo, Running
from multidraft.runtime.waiting import wait_until

REPORT_EVERY = 2.0
REPORT_NOW = ":roll"  # a notification that names no topic
RECONNECTED = ""  # what a subscriber hears when it may have missed notifications

_TAKE_NAME = """
    INSERT INTO members VALUES (?, ?, ?, ?, ?, clock(), false)
    ON CONFLICT (name) DO UPDATE SET
        host = excluded.host, run = excluded.run, card = excluded.card,
        report = excluded.report, seen = excluded.seen, quit = false
    WHERE members.host = excluded.host OR members.seen < clock() - ?
    RETURNING 1
"""


class Hosting(msgspec.Struct, frozen=True):
    """A supervisor's report."""

    running: Running
    downs: dict[str, Down]


@dataclass(frozen=True)
class Member:
    """A process on another machine. Its times are by the database server's clock."""

    name: str
    run: str  # new each time that the name is taken
    process_info: ProcessInfo  # with no token
    report: bytes  # an instance's Snapshot or a supervisor's Hosting, as JSON
    seen_at: float
    silent_for: float

    @property
    def alive(self) -> bool:
        return self.silent_for < MEMBER_LEASE

    @property
    def is_supervisor(self) -> bool:
        return self.process_info.kind == SUPERVISOR

    def hosting(self) -> Hosting:
        return msgspec.json.decode(self.report, type=Hosting)


@dataclass(frozen=True)
class RollCall:
    members: list[Member]
    called_at: float

    def has_answered(self, member: Member) -> bool:
        return member.seen_at >= self.called_at


class Members:
    """The table of members, as one host sees it."""

    def __init__(self, home: Home) -> None:
        # PostgreSQL's driver is an optional extra.
        from multidraft.log.connections import CHANNEL, server

        self.host = home.host
        self._home = home
        self._channel = CHANNEL
        self._server = server(home.store or "")
        self._has_tables = False

    def query(self, sql: str, *parameters: object) -> list[Any]:
        if not self._has_tables:
            open_log(self._home)  # which makes them
            self._has_tables = True
        return self._server.query(sql, parameters)

    def subscribe(self, hear: Callable[[str], None]) -> Callable[[], None]:
        """Pass each notification to `hear`, until the function that this returns is called."""
        return self._server.subscribe(hear)

    def elsewhere(self) -> list[Member]:
        """The processes of the other hosts, the last heard from first."""
        rows = self.query(
            "SELECT name, run, card, report, seen, clock() - seen FROM members"
            " WHERE host != ? ORDER BY seen DESC",
            self.host,
        )
        members = []
        for name, run, encoded, report, seen_at, silent_for in rows:
            process = msgspec.json.decode(encoded, type=ProcessInfo)
            members.append(Member(name, run, process, report, seen_at, silent_for))
        return members

    def roll_call(self, patience: float) -> RollCall:
        """Ask the others to report, and wait until all have or the time is up."""
        called_at = self._ask_for_reports()

        def all_have_answered() -> bool:
            return all(member.seen_at >= called_at for member in self.elsewhere() if member.alive)

        wait_until(all_have_answered, patience, every=0.02)
        return RollCall(self.elsewhere(), called_at)

    def stop(self, members: Collection[Member], patience: float) -> list[Member]:
        """Returns those that have not answered. They stop when they next reach the database."""
        runs = [member.run for member in members]

        def remaining() -> list[Member]:
            return [member for member in self.elsewhere() if member.run in runs]

        self.query("UPDATE members SET quit = true WHERE run among(?)", runs)
        self._ask_for_reports()
        wait_until(lambda: not any(member.alive for member in remaining()), patience, every=0.05)
        silent = remaining()
        lapsed_runs = [member.run for member in silent if not member.alive]
        self.query("DELETE FROM members WHERE run among(?)", lapsed_runs)
        return silent

    def forget_this_host(self, but: Collection[str]) -> None:
        self.query("DELETE FROM members WHERE host = ? AND NOT name among(?)", self.host, list(but))

    def join(
        self, process: ProcessInfo, report: Callable[[], object], on_quit: Callable[[], object]
    ) -> "Membership":
        """Hold the process's name on all machines, until the membership is left."""
        name = f"{SUPERVISOR} {self.host}" if process.kind == SUPERVISOR else process.name
        run = secrets.token_hex(8)
        encoded = msgspec.json.encode(msgspec.structs.replace(process, token="", host=self.host))
        first_report = msgspec.json.encode(report())
        if not self.query(_TAKE_NAME, name, self.host, run, encoded, first_report, MEMBER_LEASE):
            raise InputError(
                f"{name} is already running on another host. Leave it out with `spawn --only`, "
                f"or stop it: multidraft quit {name}"
            )
        return Membership(self, run, report, on_quit)

    def _ask_for_reports(self) -> float:
        rows = self.query("SELECT clock(), pg_notify(?, ?)", self._channel, REPORT_NOW)
        return float(rows[0][0])


class Membership:
    """Keeps one process's row fresh, from a thread of its own."""

    def __init__(
        self,
        members: Members,
        run: str,
        report: Callable[[], object],
        on_quit: Callable[[], object],
    ) -> None:
        self._members = members
        self._run = run
        self._report = report
        self._on_quit = on_quit
        self._report_is_due = threading.Event()
        self._has_left = threading.Event()
        self._unsubscribe = members.subscribe(self._hear)
        threading.Thread(target=self._keep_reporting, name="membership", daemon=True).start()

    def leave(self) -> None:
        self._has_left.set()
        self._unsubscribe()
        with suppress(StorageError):
            self._members.query("DELETE FROM members WHERE run = ?", self._run)

    def _hear(self, notification: str) -> None:
        if notification in (REPORT_NOW, RECONNECTED):
            self._report_is_due.set()

    def _keep_reporting(self) -> None:
        while not self._has_left.is_set():
            self._report_is_due.wait(REPORT_EVERY)
            self._report_is_due.clear()
            with suppress(StorageError):
                self._report_once()

    def _report_once(self) -> None:
        rows = self._members.query(
            "UPDATE members SET report = ?, seen = clock() WHERE run = ? RETURNING quit",
            msgspec.json.encode(self._report()),
            self._run,
        )
        has_lost_its_name = not rows  # it was given up while cut off, or another has taken it
        if has_lost_its_name or rows[0][0]:
            self._on_quit()
