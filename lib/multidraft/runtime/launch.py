"""One instance as a process: `python -m multidraft.KIND PORT ID`, by hand or by the supervisor."""

import errno
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from multidraft.base import diagnostics
from multidraft.base.errors import Error, InputError, StorageError, describe
from multidraft.base.home import Home
from multidraft.base.pace import collect_seldom
from multidraft.log import open_log
from multidraft.log.write_lock import defer_terminal_stops
from multidraft.runtime.component import Component
from multidraft.runtime.control import ControlServer
from multidraft.runtime.registry import ProcessInfo, Registry
from multidraft.runtime.runner import Runner
from multidraft.runtime.running import REPLACE_ME, TRY_LATER, choose
from multidraft.runtime.services import ProcessServices
from multidraft.runtime.wake import Interest, Listener, Waker
from multidraft.topology import Drafter, Instance, Reader, Topology
from multidraft.topology.load import DEFAULT, check_id
from multidraft.topology.spec import Gateway

S = TypeVar("S", bound=Instance)


def main(spec: type[S], make: Callable[[ProcessServices, S], Component]) -> None:
    """Parse the command line, and run the instance until it is told to stop."""

    @click.command(help=f"Run one {spec.kind} instance. PORT takes status and quit; 0 is any.")
    @click.argument("port", type=click.IntRange(0, 65535))
    @click.argument("instance_id", metavar="ID")
    @click.option("-t", "--topology", "file", type=Path, help="The topology file.")
    @click.option("--home", help="The folder with the log.")
    @click.option("--model", help="Replaces the topology's default model.")
    @click.option("--supervised", is_flag=True, hidden=True)
    @click.option("--quiet", is_flag=True, hidden=True)
    def command(
        port: int,
        instance_id: str,
        file: Path | None,
        home: str | None,
        model: str | None,
        supervised: bool,
        quiet: bool,
        from_start: bool = False,
        **given: Any,
    ) -> None:
        try:
            diagnostics.configure(logging.INFO)
            place = Home.find(home).create()
            running = Registry(place).running()
            topology = running.topology if running and supervised else choose(place, file, model)
            if running and running.ollama_host:
                os.environ["OLLAMA_HOST"] = running.ollama_host
            unasked = not (running or file) and topology.folder == str(DEFAULT.resolve().parent)
            declared = () if unasked else topology.instances
            instance = _instance(topology, declared, spec, check_id(instance_id), given)
            if instance.ollama_host:
                os.environ["OLLAMA_HOST"] = instance.ollama_host
            code = _serve(place, topology, instance, make, port, supervised, from_start, quiet)
        except (Error, OSError) as error:
            with suppress(OSError):
                click.echo(f"error: {describe(error)}", err=True)
            may_pass = isinstance(error, StorageError) or getattr(error, "errno", 0) == errno.ENOSPC
            code = TRY_LATER if supervised and may_pass else getattr(error, "exit_code", 1)
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)  # a thread that a user's function started must not hold the process

    if issubclass(spec, Reader):
        command.params.append(click.Option(["--reader"], help="A name or module:function."))
    if issubclass(spec, Gateway):
        command.params.append(
            click.Option(["--http", "http"], type=click.IntRange(0, 65535), help="Its port.")
        )
    if issubclass(spec, Drafter):
        command.params += [
            click.Argument(["sources"], required=False),
            click.Option(["--strategy"], help="A name or module:function."),
            click.Option(["--from-start"], is_flag=True, help="Also draft for earlier percepts."),
        ]
    command(prog_name=f"python -m multidraft.{spec.kind}")


def _instance(
    topology: Topology,
    declared: Sequence[Instance],
    spec: type[S],
    instance_id: str,
    given: dict[str, Any],
) -> S:
    """The topology's instance of this id, or a new one, with what the command line changes."""
    known = (i for i in declared if isinstance(i, spec) and i.id == instance_id)
    changes = {key: value for key, value in given.items() if value is not None}
    if changes.keys() & {"reader", "strategy"}:
        changes["options"] = {}
    if "http" in changes:
        changes["port"] = changes.pop("http")
    if "sources" in changes:
        changes["sources"] = tuple(check_id(s.strip()) for s in changes["sources"].split(","))
    instance = next(known, None) or spec(id=instance_id)
    if isinstance(instance, Reader | Drafter):  # on its card, for the roster
        changes["model"] = instance.model or topology.model
    return msgspec.structs.replace(instance, **changes)


def _role(instance: Instance, registry: Registry) -> str:
    if not isinstance(instance, Drafter):
        return f", as {instance.reader}" if isinstance(instance, Reader) else ""
    names = [Reader(id=source).name for source in instance.sources or ()]
    sources = (name if registry.alive(name) else f"{name} (not running)" for name in names)
    return f", as {instance.strategy} on {', '.join(sources) or 'every percept'}"


def _serve(
    home: Home,
    topology: Topology,
    instance: S,
    make: Callable[[ProcessServices, S], Component],
    port: int,
    supervised: bool,
    from_start: bool,
    quiet: bool,
) -> int:
    registry = Registry(home)
    try:
        registry.hold(instance.name)  # until the process ends
    except OSError as error:
        raise InputError(f"cannot write in {home.run}: {error.strerror}. Use --home.") from None
    log = open_log(home, waker := Waker(home))
    services = ProcessServices(instance.name, home, log, topology, supervised, from_start)
    runner = Runner(instance.kind, services, lambda: make(services, instance))
    listener = Listener(home, Interest.of(runner.subscription.topics, runner.subscription.kinds))
    services.nudge, waker.own = listener.nudge, listener.name
    signalled: list[int] = []

    def on_signal(number: int, _: object) -> None:
        signalled.append(number)
        services.stopping.set()

    def on_quit() -> dict[str, Any]:
        services.stopping.set()
        listener.nudge()
        return {}

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, on_signal)
    signal.set_wakeup_fd(listener.nudge_fd, warn_on_full_buffer=False)
    defer_terminal_stops()
    server = ControlServer(
        port,
        {"status": lambda: msgspec.to_builtins(runner.snapshot()), "quit": on_quit, "ping": dict},
    )
    where = (os.getpid(), socket.gethostname(), server.port, server.token)
    spec = msgspec.to_builtins(instance)
    process_info = ProcessInfo(
        instance.name, instance.kind, *where, runner.subscription.topics, spec, supervised
    )
    members = services.peers.members
    leave = members.join(process_info, runner.snapshot, on_quit) if members else None
    registry.announce(process_info)
    if not (supervised or quiet):
        click.echo(
            f"{instance.name} is ready on port {server.port}{_role(instance, registry)}", err=True
        )

    collect_seldom()
    asked = runner.run(listener.wait)

    # So that a model call under way is closed and recorded, and a brief write can finish.
    services.jobs.abandon_all(patience=2.0 if instance.kind == "action" else 0.5)
    services.crashes.clear()
    listener.close()
    if leave:
        leave()
    log.close()
    registry.withdraw(instance.name)
    if not asked:
        return REPLACE_ME
    # Only `quit` keeps a supervised instance down: after a stray signal it is started again.
    return 128 + signalled[0] if signalled and supervised else 0
