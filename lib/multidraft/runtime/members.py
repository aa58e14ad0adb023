"""Who runs on which machine, where the log is in PostgreSQL. The database carries status and quit.

Each process keeps a row fresh. So no port is open between the machines, and whoever may write
the log, and nobody else, can see or stop what works on it.
"""

import secrets
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from multidraft.base.errors import InputError, StorageError
from multidraft.base.home import Home
from multidraft.runtime.registry import SUPERVISOR, Down, ProcessInfo, Running

BEAT = 2.0
LEASE = 10.0  # a name that has been silent for so long may be taken on another machine
ROLL = ":roll"  # a notification that names no topic


class Hosting(msgspec.Struct, frozen=True):
    """A supervisor's report."""

    running: Running
    downs: dict[str, Down]


@dataclass(frozen=True)
class Member:
    name: str
    run: str
    process_info: ProcessInfo  # with no token
    report: bytes
    seen: float
    silent: float  # seconds, by the server's clock

    @property
    def alive(self) -> bool:
        return self.silent < LEASE

    @property
    def hosting(self) -> Hosting | None:
        is_supervisor = self.process_info.kind == SUPERVISOR
        return msgspec.json.decode(self.report, type=Hosting) if is_supervisor else None


class Members:
    def __init__(self, home: Home) -> None:
        from multidraft.log import open_log
        from multidraft.log.connections import CHANNEL, server

        self._home, self._channel, self._opened = home, CHANNEL, False
        self._server, self._open = server(home.store or ""), open_log
        self.host = home.host

    def query(self, sql: str, *parameters: object) -> list[Any]:
        if not self._opened:
            self._open(self._home)  # which makes the tables
            self._opened = True
        return self._server.query(sql, parameters)

    def elsewhere(self) -> list[Member]:
        sql = "SELECT name, run, card, report, seen, clock() - seen FROM members WHERE host != ?"
        return [
            Member(name, run, msgspec.json.decode(process_info, type=ProcessInfo), *rest)
            for name, run, process_info, *rest in self.query(f"{sql} ORDER BY seen DESC", self.host)
        ]

    def roll_call(self, patience: float) -> tuple[list[Member], float]:
        """The others, once all have reported or the time is up, and when they were called."""
        ((called, _),) = self.query("SELECT clock(), pg_notify(?, ?)", self._channel, ROLL)
        give_up = time.monotonic() + patience
        while any(m.alive and m.seen < called for m in self.elsewhere()):
            if time.monotonic() > give_up:
                break
            time.sleep(0.02)
        return self.elsewhere(), called

    def stop(self, members: Collection[Member], patience: float) -> list[Member]:
        """Returns those that have not answered. They stop when they next reach the database."""
        runs, give_up = [each.run for each in members], time.monotonic() + patience
        self.query("UPDATE members SET quit = true WHERE run among(?)", runs)
        self.query("SELECT pg_notify(?, ?)", self._channel, ROLL)
        while time.monotonic() < give_up and any(
            m.alive and m.run in runs for m in self.elsewhere()
        ):
            time.sleep(0.05)
        left = [each for each in self.elsewhere() if each.run in runs]
        self.query("DELETE FROM members WHERE run among(?)", [m.run for m in left if not m.alive])
        return left

    def forget_this_host(self, but: Collection[str]) -> None:
        self.query("DELETE FROM members WHERE host = ? AND NOT name among(?)", self.host, [*but])

    def join(
        self, process_info: ProcessInfo, report: Callable[[], object], on_quit: Callable[[], object]
    ) -> Callable[[], None]:
        """Hold the card's name on all machines, until the function that this returns is called."""
        name = f"{SUPERVISOR} {self.host}" if process_info.kind == SUPERVISOR else process_info.name
        run, due, left = secrets.token_hex(8), threading.Event(), threading.Event()
        public = msgspec.json.encode(
            msgspec.structs.replace(process_info, token="", host=self.host)
        )
        if not self.query(
            "INSERT INTO members VALUES (?, ?, ?, ?, ?, clock(), false) ON CONFLICT (name) DO"
            " UPDATE SET host = excluded.host, run = excluded.run, card = excluded.card,"
            " report = excluded.report, seen = excluded.seen, quit = false"
            " WHERE members.host = excluded.host OR members.seen < clock() - ? RETURNING 1",
            *(name, self.host, run, public, msgspec.json.encode(report()), LEASE),
        ):
            raise InputError(
                f"{name} is already running on another host. Leave it out with `spawn --only`, "
                f"or stop it: multidraft quit {name}"
            )

        def beat() -> None:
            sql = "UPDATE members SET report = ?, seen = clock() WHERE run = ? RETURNING quit"
            while not left.is_set():
                due.wait(BEAT)
                due.clear()
                with suppress(StorageError):
                    # With no row, it was given up while cut off, or another has its name.
                    if self.query(sql, msgspec.json.encode(report()), run) != [(False,)]:
                        on_quit()

        def leave() -> None:
            left.set()
            unsubscribe()
            with suppress(StorageError):
                self.query("DELETE FROM members WHERE run = ?", run)

        unsubscribe = self._server.subscribe(lambda said: due.set() if said in ("", ROLL) else None)
        threading.Thread(target=beat, name="presence", daemon=True).start()
        return leave
