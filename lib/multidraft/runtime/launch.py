"""The command line of one instance: `python -m multidraft.KIND PORT ID`."""

import errno
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click
import msgspec

from multidraft.base import diagnostics
from multidraft.base.errors import Error, StorageError, describe
from multidraft.base.home import Home
from multidraft.runtime.component import Component
from multidraft.runtime.exit_codes import ERROR_PREFIX, TRY_LATER, exit_code_of
from multidraft.runtime.instance import InstanceProcess
from multidraft.runtime.registry import Registry, Running
from multidraft.runtime.selection import choose_topology
from multidraft.runtime.services import ProcessServices
from multidraft.topology import Drafter, Instance, Reader, Topology
from multidraft.topology.consistency import check_id
from multidraft.topology.load import DEFAULT
from multidraft.topology.spec import Gateway

S = TypeVar("S", bound=Instance)
MakeComponent = Callable[[ProcessServices, S], Component]

PORT = click.IntRange(0, 65535)


@dataclass(frozen=True)
class Arguments:
    port: int
    instance_id: str
    file: Path | None
    home: str | None
    model: str | None
    supervised: bool
    quiet: bool
    # Only some kinds take these.
    reader: str | None = None
    http: int | None = None
    listen: str | None = None
    sources: str | None = None
    strategy: str | None = None
    from_start: bool = False


def main(spec: type[S], make: MakeComponent[S]) -> None:
    """Parse the command line, and run the instance until it is told to stop."""
    command = click.Command(
        spec.kind,
        help=f"Run one {spec.kind} instance. PORT takes status and quit; 0 is any.",
        params=_parameters(spec),
        callback=lambda **parsed: _run_and_exit(spec, make, Arguments(**parsed)),
    )
    command(prog_name=f"python -m multidraft.{spec.kind}")


def _parameters(spec: type[Instance]) -> list[click.Parameter]:
    parameters = [
        click.Argument(["port"], type=PORT),
        click.Argument(["instance_id"], metavar="ID"),
        click.Option(["-t", "--topology", "file"], type=Path, help="The topology file."),
        click.Option(["--home"], help="The folder with the log."),
        click.Option(["--model"], help="Replaces the topology's default model."),
        click.Option(["--supervised"], is_flag=True, hidden=True),
        click.Option(["--quiet"], is_flag=True, hidden=True),
    ]
    if issubclass(spec, Reader):
        parameters.append(click.Option(["--reader"], help="A name or module:function."))
    if issubclass(spec, Gateway):
        parameters.append(click.Option(["--http"], type=PORT, help="Its port."))
        parameters.append(click.Option(["--listen"], help="Its address."))
    if issubclass(spec, Drafter):
        parameters += [
            click.Argument(["sources"], required=False),
            click.Option(["--strategy"], help="A name or module:function."),
            click.Option(["--from-start"], is_flag=True, help="Also draft for earlier percepts."),
        ]
    return parameters


def _run_and_exit(spec: type[S], make: MakeComponent[S], arguments: Arguments) -> NoReturn:
    try:
        code = _run(spec, make, arguments)
    except (Error, OSError) as error:
        with suppress(OSError):
            click.echo(f"{ERROR_PREFIX}{describe(error)}", err=True)
        code = TRY_LATER if arguments.supervised and _may_pass(error) else exit_code_of(error)
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code)  # a thread that a user's function started must not hold the process


def _may_pass(error: Error | OSError) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOSPC
    return isinstance(error, StorageError)


def _run(spec: type[S], make: MakeComponent[S], arguments: Arguments) -> int:
    diagnostics.configure(logging.INFO)
    home = Home.find(arguments.home).create()
    running = Registry(home).running()
    if running and arguments.supervised:
        topology = running.topology
    else:
        topology = choose_topology(home, arguments.file, arguments.model)
    declared = _declared_instance(spec, topology, running, arguments)
    instance = _with_arguments(declared, topology, arguments)
    _point_at_ollama(instance, running)
    if isinstance(instance, Reader) and topology.most_sharing > 1:  # OCR would take every core
        cores = max(1, (os.cpu_count() or 1) // topology.most_sharing)
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))

    process = InstanceProcess(
        home,
        topology,
        instance,
        lambda services: make(services, instance),
        supervised=arguments.supervised,
        from_start=arguments.from_start,
    )
    port = process.announce(arguments.port).port
    if not arguments.supervised and not arguments.quiet:
        click.echo(f"{instance.name} is ready on port {port}{_role(instance, home)}", err=True)
    return process.run()


def _declared_instance(
    spec: type[S], topology: Topology, running: Running | None, arguments: Arguments
) -> S:
    """The instance of this id in the user's topology, or else one with the defaults."""
    instance_id = check_id(arguments.instance_id)
    is_built_in = topology.folder == str(DEFAULT.resolve().parent)
    if running or arguments.file or not is_built_in:
        for instance in topology.instances:
            if isinstance(instance, spec) and instance.id == instance_id:
                return instance
    return spec(id=instance_id)


def _with_arguments(instance: S, topology: Topology, arguments: Arguments) -> S:
    changes: dict[str, Any] = {}
    # The declared options are those of the declared function, so they go with it.
    if arguments.reader is not None:
        changes |= {"reader": arguments.reader, "options": {}}
    if arguments.strategy is not None:
        changes |= {"strategy": arguments.strategy, "options": {}}
    if arguments.http is not None:
        changes["port"] = arguments.http
    if arguments.listen is not None:
        changes["listen"] = arguments.listen
    if arguments.sources is not None:
        sources = arguments.sources.split(",")
        changes["sources"] = tuple(check_id(source.strip()) for source in sources)
    if isinstance(instance, Reader | Drafter):  # the roster reads the model from its process info
        changes["model"] = instance.model or topology.model
    return msgspec.structs.replace(instance, **changes)


def _point_at_ollama(instance: Instance, running: Running | None) -> None:
    if instance.ollama_host:
        os.environ["OLLAMA_HOST"] = instance.ollama_host
    elif running and running.ollama_host:
        os.environ["OLLAMA_HOST"] = running.ollama_host


def _role(instance: Instance, home: Home) -> str:
    """The end of the line that says it is ready, such as ", as direct on perception_1"."""
    if isinstance(instance, Reader):
        return f", as {instance.reader}"
    if not isinstance(instance, Drafter):
        return ""
    registry = Registry(home)
    sources = []
    for source in instance.sources or ():
        name = Reader(id=source).name
        sources.append(name if registry.alive(name) else f"{name} (not running)")
    return f", as {instance.strategy} on {', '.join(sources) or 'every percept'}"
