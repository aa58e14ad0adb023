"""The life of one instance's process: take the name, announce it, run the component, and leave."""

import os
import socket
from collections.abc import Callable
from typing import Any

import msgspec

from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.pace import collect_seldom
from multidraft.log import open_log
from multidraft.runtime.component import Component
from multidraft.runtime.control import ControlServer
from multidraft.runtime.exit_codes import REPLACE_ME
from multidraft.runtime.members import Membership
from multidraft.runtime.registry import ProcessInfo, Registry
from multidraft.runtime.runner import Runner
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.signals import handle_signals
from multidraft.runtime.wake import Interest, Listener, Waker
from multidraft.topology import Instance, Topology
from multidraft.topology.spec import Action

# How long work that is under way has to end, when the process stops.
TIME_TO_CLOSE_A_CALL = 0.5  # a model call is closed and recorded
TIME_TO_FINISH_A_WRITE = 2.0  # only Action causes effects (rule 8)


class InstanceProcess:
    """Holds the instance's name from when it is made until the process ends."""

    def __init__(
        self,
        home: Home,
        topology: Topology,
        instance: Instance,
        make_component: Callable[[ProcessServices], Component],
        *,
        supervised: bool,
        from_start: bool,
    ) -> None:
        self._instance = instance
        self._registry = Registry(home)
        self._membership: Membership | None = None
        self._stop_signal: int | None = None
        self._was_told_to_quit = False
        self._take_name()

        waker = Waker(home)
        log = open_log(home, waker)
        services = ProcessServices(instance.name, home, log, topology, supervised, from_start)
        self._services = services
        self._runner = Runner(instance.kind, services, lambda: make_component(services))

        subscription = self._runner.subscription
        self._listener = Listener(home, Interest.of(subscription.topics, subscription.kinds))
        services.nudge = self._listener.nudge
        waker.own_listener = self._listener.name
        handle_signals(self._on_signal, self._listener.nudge_fd)

    def _take_name(self) -> None:
        try:
            self._registry.hold(self._instance.name)
        except OSError as error:
            folder = self._registry.home.run
            raise InputError(f"cannot write in {folder}: {error.strerror}. Use --home.") from None

    def announce(self, port: int) -> ProcessInfo:
        """Take status and quit on `port`, and tell the others that this instance is ready."""
        commands = {"status": self._status, "quit": self._quit, "ping": lambda: None}
        server = ControlServer(port, commands)
        process = ProcessInfo(
            name=self._instance.name,
            kind=self._instance.kind,
            pid=os.getpid(),
            host=socket.gethostname(),
            port=server.port,
            token=server.token,
            topics=self._runner.subscription.topics,
            instance=msgspec.to_builtins(self._instance),
            supervised=self._services.supervised,
        )
        if members := self._services.peers.members:
            self._membership = members.join(process, self._runner.snapshot, self._quit)
        self._registry.announce(process)
        return process

    def run(self) -> int:
        """Work until it is to stop, and return the exit code."""
        collect_seldom()
        needs_replacing = not self._runner.run(self._listener.wait)
        self._leave()
        if needs_replacing:
            return REPLACE_ME
        if self._stop_signal and self._services.supervised:
            # Only `quit` keeps a supervised instance down: after a stray signal it starts again.
            return 128 + self._stop_signal
        return 0

    def _leave(self) -> None:
        services = self._services
        is_action = isinstance(self._instance, Action)
        services.jobs.abandon_all(TIME_TO_FINISH_A_WRITE if is_action else TIME_TO_CLOSE_A_CALL)
        services.crashes.clear()
        self._listener.close()
        if self._membership:
            self._membership.leave()
        services.log.close()
        if self._was_told_to_quit and services.supervised:
            self._registry.retire(self._instance.name)
        else:
            self._registry.withdraw(self._instance.name)

    def _status(self) -> dict[str, Any]:
        snapshot: dict[str, Any] = msgspec.to_builtins(self._runner.snapshot())
        return snapshot

    def _quit(self) -> None:
        self._was_told_to_quit = True
        self._services.stopping.set()
        self._listener.nudge()

    def _on_signal(self, number: int) -> None:
        self._stop_signal = self._stop_signal or number
        self._services.stopping.set()
