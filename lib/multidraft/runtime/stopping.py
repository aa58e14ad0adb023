"""Stopping one instance or a whole topology, in this home and on other hosts."""

import os
import signal
from collections.abc import Sequence
from contextlib import suppress

from multidraft.base.errors import Error, InputError, choices
from multidraft.base.home import Home
from multidraft.runtime import control
from multidraft.runtime.members import Member, Members
from multidraft.runtime.peers import Peers
from multidraft.runtime.registry import QUIT, SUPERVISOR, ProcessInfo, Registry
from multidraft.runtime.waiting import wait_until

QUIT_PATIENCE = 5.0


def quit_all(home: Home, only: str | None = None, here: bool = False) -> list[str]:
    """Stop one instance, or everything on the log, and wait. Returns the names that stopped.

    `here` leaves the other hosts running.
    """
    peers = Peers(home)
    members = None if here else peers.members
    if only:
        _quit_instance(peers.here, members, only)
        return [only]
    stopped = _quit_home(peers.here)
    if members:
        stopped += _quit_other_hosts(members)
    return stopped


def _quit_instance(registry: Registry, members: Members | None, name: str) -> None:
    if members and not registry.alive(name):
        remote = [member for member in members.elsewhere() if member.name == name]
        if remote:
            _quit_remote_instance(members, remote[0])
            return
    _quit_local_instance(registry, name)


def _quit_remote_instance(members: Members, member: Member) -> None:
    if members.stop([member], QUIT_PATIENCE):
        host = member.process_info.host
        raise Error(f"{host} did not answer. {member.name} stops once it is in reach.")


def _quit_local_instance(registry: Registry, name: str) -> None:
    if not registry.home.exists() or name not in registry.names():
        live = _live_names(registry)
        fix = choices(name, live) if live else "Nothing is running in this home."
        raise InputError(f'"{name}" is not running. {fix}')
    running = registry.running()
    registry.mark_down(name, QUIT)  # so that it stays down even if it has to be killed
    stop_processes(registry, [name])
    if running and name in running.names:
        registry.mark_down(name, QUIT)  # one that was just starting has removed the mark
    else:
        registry.withdraw(name)


def _quit_home(registry: Registry) -> list[str]:
    if not registry.home.exists():
        return []
    live = _live_names(registry)
    registry.wait_for_supervisor()
    stop_processes(registry, [SUPERVISOR])
    stop_processes(registry, _live_names(registry))  # those that were started by hand
    registry.forget_the_dead()
    return live


def _quit_other_hosts(members: Members) -> list[str]:
    others = members.elsewhere()
    if silent := members.stop(others, QUIT_PATIENCE):
        hosts = ", ".join(sorted({member.process_info.host for member in silent}))
        raise Error(
            f"{hosts} did not answer, and stops once it is in reach. Any other host has stopped."
        )
    return [member.name for member in others if not member.is_supervisor]


def _live_names(registry: Registry) -> list[str]:
    return [process.name for process in registry.live_processes()]


def stop_processes(registry: Registry, names: Sequence[str]) -> None:
    """Tell processes of this home to quit, kill those that do not, and wait until all are gone."""
    processes = registry.process_infos(name for name in names if registry.alive(name))

    def all_are_gone() -> bool:
        return not any(_still_runs(registry, process) for process in processes)

    control.call(processes, "quit")
    if wait_until(all_are_gone, QUIT_PATIENCE):
        return
    for process in processes:
        if registry.alive(process.name) and registry.process_info(process.name) == process:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
    wait_until(all_are_gone, QUIT_PATIENCE)


def _still_runs(registry: Registry, process: ProcessInfo) -> bool:
    """Whether the same run still holds the name. It withdraws its info just before it ends."""
    return registry.alive(process.name) and registry.process_info(process.name) in (process, None)
