"""The faults of tests/storm.py. Each returns whether it found something to strike.

The sleeps here are how long a fault lasts.
"""

import functools
import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from multidraft.app.request_store import RequestStore
from multidraft.base.locks import is_held
from multidraft.log.write_lock import write_lock
from multidraft.runtime.registry import SUPERVISOR
from multidraft.runtime.status import collect
from multidraft.topology import load
from tests.fake_ollama import FakeOllama, Reply
from tests.postgres import Postgres
from tests.world import World

FREEZE_SECONDS = (0.2, 1.5, 3.5)  # the longer ones outlast the lease, and the supervisor's patience
MODEL_FAULT_SECONDS = 0.6


@dataclass(frozen=True)
class Storm:
    """A running topology, and the means to disturb it."""

    world: World
    ollama: FakeOllama
    store: RequestStore
    random: random.Random
    database: Postgres | None  # None if the log is in SQLite
    job: Any  # a `Numbers` or an `Intake`

    @functools.cached_property
    def instances(self):
        return [one.name for one in load(self.world.path / "multidraft.toml").instances]

    def keep_running(self):
        """As the operator would: start what was given up, and reply to what is asked."""
        registry = self.world.registry
        if not registry.alive(SUPERVISOR) or any(down.final for down in registry.downs().values()):
            command = [sys.executable, "-m", "multidraft", "spawn", "--detach"]
            subprocess.run(command, capture_output=True)
        self.job.operate(self)

    def stored_files(self):
        return {file_hash for (file_hash,) in self.store.log.query("SELECT hash FROM files")}

    @property
    def write_lock_file(self):
        return self.world.home.path / "log.db.lock"


def send(pid, number):
    """Returns whether the process was there to be signalled."""
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        return False
    return True


def signal_by_name(storm, name, number):
    """Returns the id of the process that was signalled, if there was one."""
    registry = storm.world.registry
    process = registry.process_info(name) if registry.alive(name) else None
    if process and send(process.pid, number):
        return process.pid
    return None


def thaw_later(storm, pid):
    time.sleep(storm.random.choice(FREEZE_SECONDS))
    send(pid, signal.SIGCONT)


def kill(storm):
    return signal_by_name(storm, storm.random.choice(storm.instances), signal.SIGKILL) is not None


def kill_the_supervisor(storm):
    return signal_by_name(storm, SUPERVISOR, signal.SIGKILL) is not None


def stop(storm):
    pid = signal_by_name(storm, storm.random.choice([*storm.instances, SUPERVISOR]), signal.SIGSTOP)
    if pid is None:
        return False
    thaw_later(storm, pid)
    return True


def lock_holder(storm):
    if not is_held(storm.write_lock_file):
        return None
    return int(storm.write_lock_file.read_text())


def stop_the_lock_holder(storm):
    instance_pids = {process.pid for process in storm.world.registry.live_processes()}
    give_up = time.monotonic() + 1
    while time.monotonic() < give_up:
        pid = lock_holder(storm)
        if pid not in instance_pids or not send(pid, signal.SIGSTOP):
            continue
        time.sleep(0.02)  # it may have let go before the signal came
        if lock_holder(storm) == pid:
            thaw_later(storm, pid)
            return True
        send(pid, signal.SIGCONT)
    return False


def lose_wake_ups(storm):
    listeners = storm.world.home.listeners.glob("[!.]*")
    hidden_names = {file: file.with_name(f".{file.name}") for file in listeners}
    for file, hidden in hidden_names.items():
        with suppress(FileNotFoundError):
            file.rename(hidden)
    time.sleep(1.2)
    for file, hidden in hidden_names.items():
        with suppress(FileNotFoundError):
            hidden.rename(file)
    return bool(hidden_names)


def reply_for_a_while(ollama, reply):
    """Returns whether any call got that reply."""
    calls_before = len(ollama.calls)
    ollama.play(reply)
    time.sleep(MODEL_FAULT_SECONDS)
    ollama.play("4")
    return len(ollama.calls) > calls_before


def fail_the_model(storm):
    return reply_for_a_while(storm.ollama, Reply(status=500, error="broken"))


def hang_the_model(storm):
    return reply_for_a_while(storm.ollama, Reply(gate=threading.Event()))


def stop_the_model(storm):
    storm.ollama.stop()
    time.sleep(MODEL_FAULT_SECONDS)
    storm.ollama.start()
    return True


def take_all_free_space(filler):
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        disk = os.statvfs(filler)
        most_blocks = max(1, disk.f_bavail - 8)
        os.posix_fallocate(file.fileno(), 0, most_blocks * disk.f_frsize)
        while True:  # until the disk refuses
            file.write(bytes(4096))


def fill_the_disk(storm):
    """It has struck once an instance says that it cannot write."""
    home = storm.world.home
    with write_lock(storm.write_lock_file, 60):
        storm.store.log.query("PRAGMA wal_checkpoint(TRUNCATE)")  # so the WAL must grow again
    filler = home.path / "filler"
    take_all_free_space(filler)
    try:
        time.sleep(0.5)
        return any("full" in (snapshot.error or "") for snapshot in collect(home))
    finally:
        filler.unlink(missing_ok=True)


def crash_the_database(storm):
    storm.database.crash()
    storm.database.start()
    return True


# A kill is three times as common as each of the others.
_ON_EITHER_STORE = (
    kill,
    kill,
    kill,
    kill_the_supervisor,
    stop,
    fail_the_model,
    hang_the_model,
    stop_the_model,
)
SQLITE_FAULTS = (*_ON_EITHER_STORE, stop_the_lock_holder, lose_wake_ups, fill_the_disk)
POSTGRES_FAULTS = (*_ON_EITHER_STORE, crash_the_database)
