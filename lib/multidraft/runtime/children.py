"""A supervisor's processes: getting them ready, restarting what dies, and stopping them all."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from multidraft.base.errors import Error
from multidraft.base.home import Home
from multidraft.runtime import control
from multidraft.runtime.child import Child, Exit
from multidraft.runtime.crashes import died_at_work
from multidraft.runtime.exit_codes import REPLACE_ME, TRY_LATER, error_from
from multidraft.runtime.lifecycle import Ending, State
from multidraft.runtime.registry import QUIT, Down, Registry
from multidraft.runtime.waiting import wait_until
from multidraft.topology import Instance
from multidraft.topology.extensions import registered

START_PATIENCE = 60.0
STOP_PATIENCE = 2.5
PING_PATIENCE = 0.5


class Children:
    """`report` is given a line for each process that ends."""

    def __init__(self, home: Home, report: Callable[[str], None]) -> None:
        self._home = home
        self._registry = Registry(home)
        self._report = report
        self._mutex = threading.Lock()  # `revive` comes on the control thread
        self.instances: list[Child] = []
        self._servers: list[Child] = []  # they hold no name in the registry, and take no quit

    @property
    def _all(self) -> list[Child]:
        return [*self._servers, *self.instances]

    def add_server(self, server: Child) -> None:
        self._servers.append(server)

    def add_instance(self, instance: Instance) -> None:
        def has_announced_itself(pid: int) -> bool:
            process = self._registry.process_info(instance.name)
            return process is not None and process.pid == pid

        module = registered("kind")[instance.kind].module
        command = [sys.executable, "-P", "-m", module, "0", instance.id]
        command += ["--home", str(self._home.path), "--supervised"]
        output_path = self._home.output_of(instance.name)
        self.instances.append(Child(instance.name, command, output_path, has_announced_itself))

    def start(self, stopping: threading.Event) -> None:
        """Start all that have been added, and wait until they are ready. Raises if one fails."""
        while not stopping.is_set():
            now = time.monotonic()
            for child in self._all:
                _require_sound_start(child, now)
                self._start_if_due(child, now)
            if all(child.state is not State.STARTING for child in self._all):
                return
            stopping.wait(0.02)

    def restart_the_dead(self, now: float) -> None:
        with self._mutex:
            self._reap(now)
            for child in self._all:
                with suppress(OSError):  # such as too many open files: it is tried again
                    self._start_if_due(child, now)

    def revive(self) -> None:
        """Start again what was told to quit, or was given up."""
        with self._mutex:
            self._reap(time.monotonic())
            for child in self._all:
                if child.lifecycle.is_down_for_good:
                    child.lifecycle.revive()
                    self._registry.withdraw(child.name)

    def kill_the_silent(self, now: float, stall: float) -> None:
        """End an instance that is stopped or stuck: it may hold the write lock or the model."""
        running = [child for child in self.instances if child.is_running]
        answered = self._ping([child for child in running if child.state is State.UP])
        for child in running:
            patience = stall if child.state is State.UP else START_PATIENCE
            if child.name in answered:
                child.heard_at = now
            elif now - child.heard_at > patience:
                with self._mutex:
                    child.kill_for_silence()

    def stop(self) -> None:
        """Ask all to end, and kill what is left after a while."""
        with self._mutex:
            children = self._all
            self.instances = []
            self._servers = []
        for child in children:
            child.terminate()
        wait_until(lambda: not any(child.is_running for child in children), STOP_PATIENCE)
        for child in children:
            child.kill()

    def _start_if_due(self, child: Child, now: float) -> None:
        # An instance that someone started by hand keeps its name for as long as it lives.
        if child.lifecycle.is_due(now) and not self._registry.alive(child.name):
            child.start(now)

    def _ping(self, children: Sequence[Child]) -> set[str]:
        processes = self._registry.process_infos(child.name for child in children)
        return set(control.call(processes, "ping", PING_PATIENCE))

    def _reap(self, now: float) -> None:
        for server in self._servers:
            if exit_ := server.poll(now):
                self._note_end(server, Ending.DIED, exit_, now)
        for child in self.instances:
            if exit_ := child.poll(now):
                down = self._note_end(child, self._ending_of(child, exit_), exit_, now)
                with suppress(OSError):
                    self._registry.mark_down(child.name, down)
                    if not down.final:
                        self._registry.count_restart(child.name, exit_.reason)
            elif child.state is State.DUE and self._registry.down(child.name) == QUIT:
                child.lifecycle.ended(Ending.QUIT, now)  # told while it waited to be started again

    def _ending_of(self, child: Child, exit_: Exit) -> Ending:
        if self._was_told_to_quit(child, exit_):
            return Ending.QUIT
        if exit_.code == REPLACE_ME:
            return Ending.REPLACE
        if exit_.code == TRY_LATER:
            return Ending.TRY_LATER
        if died_at_work(self._home, child.name):
            return Ending.DIED_AT_WORK
        return Ending.DIED

    def _was_told_to_quit(self, child: Child, exit_: Exit) -> bool:
        if self._registry.down(child.name) == QUIT:
            return True
        # The code alone does not tell, since a user's function may call `os._exit(0)`.
        has_withdrawn = self._registry.process_info(child.name) is None
        return exit_.code == 0 and child.state is State.UP and has_withdrawn

    def _note_end(self, child: Child, ending: Ending, exit_: Exit, now: float) -> Down:
        child.lifecycle.ended(ending, now)
        down = _why_down(child, exit_)
        self._report(f"{child.name}: {down.reason}")
        return down


def _require_sound_start(child: Child, now: float) -> None:
    if exit_ := child.poll(now):
        raise error_from(exit_.code, f"{child.name} could not start: {exit_.reason}")
    if child.state is State.STARTING and now - child.lifecycle.started_at > START_PATIENCE:
        raise Error(f"{child.name} was not ready in {START_PATIENCE:g} s. See {child.output.path}.")


def _why_down(child: Child, exit_: Exit) -> Down:
    if child.state is State.STOPPED:
        return QUIT
    if child.state is State.GIVEN_UP:
        deaths = f"given up after {child.lifecycle.deaths} deaths in a row"
        return Down(f"{deaths}; last, {exit_.reason}. See {child.output.path}", final=True)
    return Down(f"{exit_.reason}; starting it again", final=False)
