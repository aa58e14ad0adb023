"""Who is running in a home. One process at a time holds a name.

In the home's run state, NAME.lock is held by the live process, NAME.card has its ProcessInfo,
NAME.down says why the supervisor is not running it, and NAME.restarts how often it has died.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.locks import FileLock, is_held
from multidraft.base.text import replace_file
from multidraft.runtime.waiting import wait_until
from multidraft.topology import Topology

SUPERVISOR = "supervisor"
SUPERVISOR_PATIENCE = 150.0  # for one that is starting or stopping

T = TypeVar("T")


class ProcessInfo(msgspec.Struct, frozen=True):
    """What a process announces once it is ready."""

    name: str
    kind: str
    pid: int
    host: str
    port: int
    token: str  # new for each run, so that a stale quit cannot stop a restarted process
    topics: tuple[str, ...] = ()
    instance: dict[str, Any] = {}  # its table of the topology
    supervised: bool = False


class Down(msgspec.Struct, frozen=True):
    """Why the supervisor is not running an instance."""

    reason: str
    final: bool  # it will not be started again
    asked: bool = False  # it was told to quit


class Restarts(msgspec.Struct, frozen=True):
    """How often an instance has been started again under this supervisor, and why last."""

    count: int
    at: float
    cause: str


QUIT = Down("it was told to quit", final=True, asked=True)


class Running(msgspec.Struct, frozen=True):
    """What a supervisor runs."""

    topology: Topology
    written: str  # the topology's hash before any model was put in
    ollama_host: str | None = None  # of the Ollama that the supervisor started
    portable: str = ""  # the written topology's hash without its paths
    only: tuple[str, ...] = ()  # the instances that this supervisor runs, if not all

    @property
    def names(self) -> tuple[str, ...]:
        return self.only or tuple(instance.name for instance in self.topology.instances)


class Registry:
    def __init__(self, home: Home) -> None:
        self.home = home

    def hold(self, name: str) -> FileLock:
        """Take a name until the lock is closed, or the process ends."""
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

    def announce(self, process: ProcessInfo) -> None:
        replace_file(self._file(process.name, "card"), msgspec.json.encode(process))
        self._file(process.name, "down").unlink(missing_ok=True)

    def withdraw(self, name: str) -> None:
        self._file(name, "card").unlink(missing_ok=True)
        self._file(name, "down").unlink(missing_ok=True)

    def retire(self, name: str) -> None:
        """Withdraw a supervised instance that was told to quit, and have it stay down."""
        with suppress(OSError):  # on a full disk, the withdrawal alone tells the supervisor
            self.mark_down(name, QUIT)
        self._file(name, "card").unlink(missing_ok=True)

    def process_info(self, name: str) -> ProcessInfo | None:
        """What was last announced under this name. That process may have died since."""
        return _read(self._file(name, "card"), ProcessInfo)

    def process_infos(self, names: Iterable[str]) -> list[ProcessInfo]:
        announced = (self.process_info(name) for name in names)
        return [process for process in announced if process]

    def names(self) -> list[str]:
        """The instances that have announced themselves or are down, dead ones included."""
        files = [*self.home.run.glob("[!.]*.card"), *self.home.run.glob("[!.]*.down")]
        return sorted({file.stem for file in files} - {SUPERVISOR})

    def live_processes(self) -> list[ProcessInfo]:
        return self.process_infos(name for name in self.names() if self.alive(name))

    def forget_the_dead(self) -> None:
        for name in (*self.names(), SUPERVISOR):
            if not self.alive(name):
                self.withdraw(name)
        for file in self.home.run.glob("[!.]*.restarts"):
            if not self.alive(file.stem):
                file.unlink(missing_ok=True)

    def count_restart(self, name: str, cause: str) -> None:
        earlier = self.restarts(name)
        restarts = Restarts(earlier.count + 1 if earlier else 1, time.time(), cause)
        replace_file(self._file(name, "restarts"), msgspec.json.encode(restarts))

    def restarts(self, name: str) -> Restarts | None:
        return _read(self._file(name, "restarts"), Restarts)

    def mark_down(self, name: str, down: Down) -> None:
        replace_file(self._file(name, "down"), msgspec.json.encode(down))

    def down(self, name: str) -> Down | None:
        return _read(self._file(name, "down"), Down)

    def downs(self) -> dict[str, Down]:
        marks = {name: self.down(name) for name in self.names()}
        return {name: down for name, down in marks.items() if down}

    def publish(self, running: Running) -> None:
        replace_file(self._running_file, msgspec.json.encode(running))

    def unpublish(self) -> None:
        self._running_file.unlink(missing_ok=True)

    def running(self) -> Running | None:
        if not self.alive(SUPERVISOR):
            return None
        return _read(self._running_file, Running)

    def has_unreadable_topology(self) -> bool:
        """Whether a live supervisor has published its topology in another version's form."""
        return self.running() is None and self._running_file.exists() and self.alive(SUPERVISOR)

    def wait_for_supervisor(self) -> bool:
        """Wait while a supervisor is starting or stopping. True if one is up."""

        def is_up_or_gone() -> bool:
            return not self.alive(SUPERVISOR) or self.process_info(SUPERVISOR) is not None

        wait_until(is_up_or_gone, SUPERVISOR_PATIENCE)
        return self.alive(SUPERVISOR)

    @property
    def transient(self) -> Path:
        """Exists while the topology is to stop once its last client leaves."""
        return self._file(SUPERVISOR, "transient")

    def clients_lock(self) -> FileLock:
        """Each client holds it shared; whoever can take it alone knows that all have left."""
        return FileLock(self.home.run / "clients")

    def starting_lock(self) -> FileLock:
        """A client holds it while it looks for a supervisor, and starts one if there is none."""
        return FileLock(self.home.run / "starting")

    @property
    def _running_file(self) -> Path:
        return self._file(SUPERVISOR, "json")

    def _file(self, name: str, suffix: str) -> Path:
        return self.home.run / f"{name}.{suffix}"


def _read(file: Path, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=shape)
    except (FileNotFoundError, msgspec.DecodeError):  # a power cut can leave it empty
        return None
