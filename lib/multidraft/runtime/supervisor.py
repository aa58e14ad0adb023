"""Starts a topology, restarts what dies, and leaves no process behind."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from multidraft.base.errors import Error, InputError, describe
from multidraft.base.home import Home
from multidraft.log import open_log
from multidraft.model import local, server
from multidraft.runtime import control
from multidraft.runtime.child import Child
from multidraft.runtime.crashes import died_at_work
from multidraft.runtime.members import Hosting
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import QUIT, SUPERVISOR, Down, ProcessInfo, Registry, Running
from multidraft.runtime.running import REPLACE_ME
from multidraft.topology import Instance, Topology
from multidraft.topology.extensions import registered

OLLAMA = "ollama"
START_PATIENCE = 60.0
STOP_PATIENCE = 2.5
ROLL_CALL = 2.0


class Supervisor:
    def __init__(
        self,
        home: Home,
        topology: Topology,
        model: str | None,
        say: Callable[[str], None],
        only: tuple[str, ...] = (),
    ) -> None:
        self._home, self._registry, self._say = home.create(), Registry(home), say
        self._written, self._topology = topology, topology.with_model(model)
        self._only, self._peers = only, Peers(home)
        self._leave: Callable[[], None] = lambda: None
        self._children: list[Child] = []
        self._stopping = threading.Event()
        self._stalled: set[str] = set()
        self._turn = threading.Lock()  # `revive` comes on the control thread

    def run(self, on_ready: Callable[[], None], transient: bool = False) -> None:
        """Return after a clean stop. Raise if the topology cannot start, or cannot go on."""
        registry = self._registry
        registry.hold(SUPERVISOR)  # until the process ends, so that `quit` returns only then
        try:
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                    signal.signal(number, lambda *_: self._stopping.set())
            registry.unpublish()
            registry.forget_the_dead()
            registry.transient.unlink(missing_ok=True)
            if transient:
                registry.transient.touch()
            self._start()
            if not self._stopping.is_set():
                on_ready()
            self._watch()
        finally:
            self._stop()

    def _quit(self) -> dict[str, Any]:
        self._stopping.set()
        return {}

    def _revive(self) -> dict[str, Any]:
        with self._turn:
            self._reap(time.monotonic())
            for child in self._children:
                if child.state in ("stopped", "given up"):
                    child.state, child.deaths = "due", 0
                    self._registry.withdraw(child.name)
        return {}

    def _start(self) -> None:
        open_log(self._home).close()
        for other in (each.running for each in self._peers.hostings()):
            if other.portable != self._written.portable:
                raise InputError(
                    f'another host runs a different topology, "{other.topology.name}", on this '
                    "log. Give every host the same files, or stop all with `multidraft quit`."
                )
            self._topology = self._topology.with_model(self._topology.model or other.topology.model)
        host, written = self._start_ollama(), self._written
        if any(":" not in use and not model for use, model in self._topology.model_users()):
            self._topology = self._topology.with_model(server.pick_if_reachable())
        running = Running(self._topology, written.digest, host, written.portable, self._only)
        self._registry.publish(running)
        if members := self._peers.members:
            members.forget_this_host(but=self._registry.names())
            process_info = ProcessInfo(SUPERVISOR, SUPERVISOR, os.getpid(), "", 0, "")
            shared = msgspec.structs.replace(running, ollama_host=None)
            self._leave = members.join(
                process_info, lambda: Hosting(shared, self._registry.downs()), self._quit
            )
        self._children += [
            self._child(each) for each in self._topology.instances if each.name in running.names
        ]
        self._wait_until_ready()
        listening = control.ControlServer(0, {"quit": self._quit, "revive": self._revive})
        where = (os.getpid(), socket.gethostname(), listening.port, listening.token)
        self._registry.announce(ProcessInfo(SUPERVISOR, SUPERVISOR, *where))

    def _start_ollama(self) -> str | None:
        """Run the Ollama that `setup` prepared, if the topology may need one and none is named."""
        install = local.wanted() if self._topology.model_users() else None
        if install is None:
            return None
        host, command, env = install.serving()
        output = self._home.output_of(OLLAMA)
        self._children.append(Child(OLLAMA, command, output, lambda _: server.listens(host), env))
        self._wait_until_ready()
        os.environ["OLLAMA_HOST"] = host
        return host

    def _child(self, instance: Instance) -> Child:
        module = registered("kind")[instance.kind].module
        command = [sys.executable, "-P", "-m", module, "0", instance.id]
        command += ["--home", str(self._home.path), "--supervised"]
        output = self._home.output_of(instance.name)
        return Child(instance.name, command, output, partial(self._has_card, instance.name))

    def _has_card(self, name: str, pid: int) -> bool:
        process_info = self._registry.process_info(name)
        return process_info is not None and process_info.pid == pid

    def _wait_until_ready(self) -> None:
        while not self._stopping.is_set():
            now = time.monotonic()
            for child in self._children:
                if (code := child.poll(now)) is not None:
                    kind = InputError if code == InputError.exit_code else Error
                    raise kind(f"{child.name} could not start: {child.why(code)}")
                self._start_if_due(child, now)
                if child.state == "starting" and now - child.started > START_PATIENCE:
                    raise Error(
                        f"{child.name} was not ready in {START_PATIENCE:g} s. See {child.output}."
                    )
            if all(child.state != "starting" for child in self._children):
                return
            self._stopping.wait(0.02)

    def _start_if_due(self, child: Child, now: float) -> None:
        # An instance that someone started by hand keeps its name for as long as it lives.
        if child.state == "due" and now >= child.due and not self._registry.alive(child.name):
            child.start(now)

    def _watch(self) -> None:
        clients, called = self._registry.clients_lock(), time.monotonic()
        while not self._stopping.wait(0.1):
            now = time.monotonic()
            with self._turn:
                self._reap(now)
                for child in self._children:
                    with suppress(OSError):  # such as a full disk: it is tried again
                        self._start_if_due(child, now)
            if now - called > min(ROLL_CALL, self._topology.limits.stall / 2):
                self._call_the_roll(now)
                called = time.monotonic()
            instances = [child for child in self._children if child.name != OLLAMA]
            if all(child.state == "stopped" for child in instances):
                return
            actions = [c for c in instances if c.name in {a.name for a in self._topology.action}]
            if len(self._topology.action) == sum(child.state == "given up" for child in actions):
                raise Error(f"no Action instance is left to decide. See {actions[0].output}.")
            if self._registry.transient.exists() and clients.take():
                if self._registry.transient.exists():
                    return  # with the lock, so that a new client waits and then starts its own
                clients.release()

    def _reap(self, now: float) -> None:
        for child in self._children:
            if (code := child.poll(now)) is not None:
                self._on_end(child, code, now)
            elif child.state == "due" and self._registry.down(child.name) == QUIT:
                child.state = "stopped"  # told while it was waiting to be started again

    def _on_end(self, child: Child, code: int, now: float) -> None:
        why = child.why(code)
        if child.name in self._stalled:
            self._stalled.discard(child.name)
            why = "it had stopped answering, and was ended"
        elif code == REPLACE_ME:
            why = "it was left with code that never returned"
        if child.name == OLLAMA:
            code = code or 1
        elif self._registry.down(child.name) == QUIT:
            code = 0
        child.ended(code, now, died_at_work(self._home, child.name))
        if child.state == "stopped":
            down = QUIT
        elif child.state == "given up":
            reason = f"given up after {child.deaths} deaths in a row; last, {why}"
            down = Down(f"{reason}. See {child.output}", final=True)
        else:
            down = Down(f"{why}; starting it again", final=False)
        self._say(f"{child.name}: {down.reason}")
        if child.name != OLLAMA:
            with suppress(OSError):
                self._registry.mark_down(child.name, down)

    def _call_the_roll(self, now: float) -> None:
        """End a child that is stopped or stuck: it may hold the write lock or the model."""
        children = [child for child in self._children if child.group and child.name != OLLAMA]
        cards = [
            self._registry.process_info(child.name) for child in children if child.state == "up"
        ]
        replies = control.call(
            [process_info for process_info in cards if process_info], "ping", timeout=0.5
        )
        for child in children:
            patience = self._topology.limits.stall if child.state == "up" else START_PATIENCE
            if child.name in replies:
                child.heard = now
            elif now - child.heard > patience:
                with self._turn:
                    if child.group:
                        self._stalled.add(child.name)
                        child.group.kill()

    def _stop(self) -> None:
        self._stopping.set()
        with self._turn:
            groups = [child.group for child in self._children if child.group]
            self._children = []
        for group in groups:
            group.terminate()
        give_up = time.monotonic() + STOP_PATIENCE
        while any(g.process.poll() is None for g in groups) and time.monotonic() < give_up:
            time.sleep(0.01)
        for group in groups:
            group.kill()
        self._registry.unpublish()
        self._registry.withdraw(SUPERVISOR)
        self._registry.forget_the_dead()
        self._leave()
        with suppress(Error):
            if members := self._peers.members:
                members.forget_this_host(but=self._registry.names())


def _detached() -> None:
    """Started by `running.start`: the order comes on stdin, and one line goes back on stdout."""
    home, topology, model, only = msgspec.json.decode(
        sys.stdin.buffer.read(), type=tuple[str, Topology, str | None, tuple[str, ...]]
    )

    def report(code: int, message: str) -> None:
        with suppress(OSError):  # whoever started it may have left
            os.write(1, msgspec.json.encode([code, message]) + b"\n")
        os.dup2(2, 1)

    def say(line: str) -> None:
        with suppress(OSError):
            print(time.strftime("%Y-%m-%d %H:%M:%S"), line, file=sys.stderr, flush=True)

    try:
        Supervisor(Home.find(home), topology, model, say, only).run(partial(report, 0, ""), True)
    except (Error, OSError) as error:
        report(getattr(error, "exit_code", 1), describe(error))
        sys.exit(1)


if __name__ == "__main__":
    _detached()
