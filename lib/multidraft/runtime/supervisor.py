"""Runs a topology: starts it, keeps it up until it is to stop, and leaves no process behind."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.base.locks import FileLock
from multidraft.log import open_log
from multidraft.model.ollama import connection
from multidraft.model.ollama.local import install_to_start
from multidraft.model.servers import with_default_models
from multidraft.runtime.child import Child
from multidraft.runtime.children import Children
from multidraft.runtime.control import ControlServer
from multidraft.runtime.lifecycle import State
from multidraft.runtime.members import Hosting, Membership
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import SUPERVISOR, ProcessInfo, Registry, Running
from multidraft.runtime.signals import STOP_SIGNALS
from multidraft.topology import Topology
from multidraft.topology.models import model_uses

OLLAMA = "ollama"
WATCH_EVERY = 0.1
PING_EVERY = 2.0


class Supervisor:
    """`report` is given a line for each process that ends. An empty `only` runs all instances."""

    def __init__(
        self,
        home: Home,
        topology: Topology,
        model: str | None,
        report: Callable[[str], None],
        only: tuple[str, ...] = (),
    ) -> None:
        self._home = home.create()
        self._registry = Registry(home)
        self._peers = Peers(home)
        self._written = topology
        self._topology = topology.with_model(model)
        self._only = only
        self._children = Children(home, report)
        self._membership: Membership | None = None
        self._stopping = threading.Event()

    def run(self, on_ready: Callable[[], None], transient: bool = False) -> None:
        """Return after a clean stop. Raise if the topology cannot start, or cannot go on.

        A `transient` topology stops when its last client leaves.
        """
        self._registry.hold(SUPERVISOR)  # until the process ends, so that `quit` returns only then
        try:
            self._stop_on_signals()
            self._reset_run_state(transient)
            self._start()
            if not self._stopping.is_set():
                on_ready()
            self._watch()
        finally:
            self._stop()

    def _stop_on_signals(self) -> None:
        for number in STOP_SIGNALS:
            is_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not is_nohup:
                signal.signal(number, lambda *_: self._stopping.set())

    def _reset_run_state(self, transient: bool) -> None:
        self._registry.unpublish()
        self._registry.forget_the_dead()
        self._registry.transient.unlink(missing_ok=True)
        if transient:
            self._registry.transient.touch()

    def _start(self) -> None:
        open_log(self._home).close()  # a log that cannot be used fails here, once
        self._agree_with_other_hosts()
        ollama_host = self._start_ollama()
        self._topology = with_default_models(self._topology)
        running = Running(
            self._topology, self._written.digest, ollama_host, self._written.portable, self._only
        )
        self._registry.publish(running)
        self._join_other_hosts(running)
        for instance in self._topology.instances:
            if instance.name in running.names:
                self._children.add_instance(instance)
        self._children.start(self._stopping)
        self._announce()

    def _agree_with_other_hosts(self) -> None:
        """All hosts on a log run one topology. If this one names no model, it takes theirs."""
        for hosting in self._peers.hostings():
            theirs = hosting.running.topology
            if hosting.running.portable != self._written.portable:
                raise InputError(
                    f'another host runs a different topology, "{theirs.name}", on this '
                    "log. Give every host the same files, or stop all with `multidraft quit`."
                )
            self._topology = self._topology.with_model(self._topology.model or theirs.model)

    def _start_ollama(self) -> str | None:
        """Run the Ollama that `setup` prepared, if the topology may need one and none is named."""
        install = install_to_start()
        if install is None:
            return None
        if not any(use.server.is_at_ollama_host for use in model_uses(self._topology)):
            return None
        command = install.serve_command()
        ollama = Child(
            OLLAMA,
            command.arguments,
            self._home.output_of(OLLAMA),
            is_ready=lambda _pid: connection.endpoint_at(command.host).listens(),
            environment=command.environment,
        )
        self._children.add_server(ollama)
        self._children.start(self._stopping)
        os.environ["OLLAMA_HOST"] = command.host
        return command.host

    def _join_other_hosts(self, running: Running) -> None:
        members = self._peers.members
        if members is None:
            return
        members.forget_this_host(but=self._registry.names())
        shared = msgspec.structs.replace(running, ollama_host=None)
        self._membership = members.join(
            ProcessInfo(SUPERVISOR, SUPERVISOR, os.getpid(), host="", port=0, token=""),
            report=lambda: Hosting(shared, self._registry.downs()),
            on_quit=self._stopping.set,
        )

    def _announce(self) -> None:
        """Clients wait for this: it says that every instance is ready."""
        server = ControlServer(0, {"quit": self._stopping.set, "revive": self._children.revive})
        process = ProcessInfo(
            SUPERVISOR, SUPERVISOR, os.getpid(), socket.gethostname(), server.port, server.token
        )
        self._registry.announce(process)

    def _watch(self) -> None:
        clients_lock = self._registry.clients_lock()
        stall = self._topology.limits.stall
        pinged_at = time.monotonic()
        while not self._stopping.wait(WATCH_EVERY):
            now = time.monotonic()
            self._children.restart_the_dead(now)
            if now - pinged_at > min(PING_EVERY, stall / 2):
                self._children.kill_the_silent(now, stall)
                pinged_at = time.monotonic()
            if all(child.state is State.STOPPED for child in self._children.instances):
                return
            self._require_an_action()
            if self._is_no_longer_wanted(clients_lock):
                return

    def _require_an_action(self) -> None:
        actions = {action.name for action in self._topology.action}
        given_up = [
            child
            for child in self._children.instances
            if child.name in actions and child.state is State.GIVEN_UP
        ]
        if len(given_up) == len(actions):
            raise Error(f"no Action instance is left to decide. See {given_up[0].output.path}.")

    def _is_no_longer_wanted(self, clients_lock: FileLock) -> bool:
        """If so it keeps the lock, so that a new client waits and then starts its own topology."""
        transient = self._registry.transient
        if not transient.exists() or not clients_lock.take():
            return False
        if transient.exists():  # the last client may have asked to keep it just before it left
            return True
        clients_lock.release()
        return False

    def _stop(self) -> None:
        self._stopping.set()
        self._children.stop()
        self._registry.unpublish()
        self._registry.withdraw(SUPERVISOR)
        self._registry.forget_the_dead()
        if self._membership:
            self._membership.leave()
        if members := self._peers.members:
            with suppress(Error):
                members.forget_this_host(but=self._registry.names())
