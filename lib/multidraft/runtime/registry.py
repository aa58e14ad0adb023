"""Who is running in a home. One process at a time holds a name, and leaves a card beside it."""

from pathlib import Path
from typing import Any

import msgspec

from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.locks import FileLock, is_held
from multidraft.base.text import replace_file
from multidraft.topology import Topology

SUPERVISOR = "supervisor"


class ProcessInfo(msgspec.Struct, frozen=True):
    name: str
    kind: str
    pid: int
    host: str
    port: int
    token: str  # new for each run, so that a stale quit cannot stop a restarted process
    topics: tuple[str, ...] = ()
    instance: dict[str, Any] = {}
    supervised: bool = False


class Down(msgspec.Struct, frozen=True):
    """Why the supervisor is not running an instance. If `final`, it will not start it again."""

    reason: str
    final: bool
    asked: bool = False


QUIT = Down("it was told to quit", final=True, asked=True)


class Running(msgspec.Struct, frozen=True):
    """The supervised topology, and its file's hash before any model was put in."""

    topology: Topology
    written: str
    ollama_host: str | None = None
    portable: str = ""  # that hash without the file's paths
    only: tuple[str, ...] = ()  # the instances that this supervisor runs, if not all

    @property
    def names(self) -> tuple[str, ...]:
        return self.only or tuple(each.name for each in self.topology.instances)


class Registry:
    def __init__(self, home: Home) -> None:
        self.home = home

    def _file(self, name: str, ending: str) -> Path:
        return self.home.run / f"{name}.{ending}"

    def _read(self, name: str, ending: str, kind: type) -> Any:
        try:
            return msgspec.json.decode(self._file(name, ending).read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):  # a power cut can leave it empty
            return None

    def hold(self, name: str) -> FileLock:
        lock = FileLock(self._file(name, "lock"))
        if not lock.take(patience=1):
            lock.close()
            what = "a topology" if name == SUPERVISOR else name
            stop = "multidraft quit" if name == SUPERVISOR else f"multidraft quit {name}"
            raise InputError(f"{what} is already running in {self.home.path}. Stop it: {stop}")
        self._file(name, "card").unlink(missing_ok=True)
        return lock

    def alive(self, name: str) -> bool:
        return is_held(self._file(name, "lock"))

    def announce(self, process_info: ProcessInfo) -> None:
        replace_file(self._file(process_info.name, "card"), msgspec.json.encode(process_info))
        self._file(process_info.name, "down").unlink(missing_ok=True)

    def withdraw(self, name: str) -> None:
        for ending in ("card", "down"):
            self._file(name, ending).unlink(missing_ok=True)

    def process_info(self, name: str) -> ProcessInfo | None:
        process_info: ProcessInfo | None = self._read(name, "card", ProcessInfo)
        return process_info

    def names(self) -> list[str]:
        """The instances that have a card or are down, dead ones included."""
        files = [*self.home.run.glob("[!.]*.card"), *self.home.run.glob("[!.]*.down")]
        return sorted({file.stem for file in files} - {SUPERVISOR})

    def live_processes(self) -> list[ProcessInfo]:
        return [
            process_info
            for name in self.names()
            if self.alive(name) and (process_info := self.process_info(name))
        ]

    def forget_the_dead(self) -> None:
        for name in (*self.names(), SUPERVISOR):
            if not self.alive(name):
                self.withdraw(name)

    def mark_down(self, name: str, down: Down) -> None:
        replace_file(self._file(name, "down"), msgspec.json.encode(down))

    def down(self, name: str) -> Down | None:
        down: Down | None = self._read(name, "down", Down)
        return down

    def downs(self) -> dict[str, Down]:
        return {name: down for name in self.names() if (down := self.down(name))}

    def publish(self, running: Running) -> None:
        replace_file(self._file(SUPERVISOR, "json"), msgspec.json.encode(running))

    def unpublish(self) -> None:
        self._file(SUPERVISOR, "json").unlink(missing_ok=True)

    def running(self) -> Running | None:
        return self._read(SUPERVISOR, "json", Running) if self.alive(SUPERVISOR) else None

    @property
    def transient(self) -> Path:
        """Exists while the topology is to stop once its last client leaves."""
        return self._file(SUPERVISOR, "transient")

    def clients_lock(self) -> FileLock:
        """Each client holds it shared; whoever can take it alone knows that all have left."""
        return FileLock(self.home.run / "clients")
