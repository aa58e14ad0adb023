"""spawn, status and quit."""

import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import click
import msgspec

from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.runtime.running import Attachment, model_override, quit_all, share_of
from multidraft.runtime.status import Snapshot, collect
from multidraft.topology import load, load_default


@click.command("spawn")
@click.argument("file", metavar="[TOPOLOGY]", type=Path, required=False)
@click.option("--detach", is_flag=True, help="Return once all are ready, and leave them running.")
@click.option("--only", metavar="NAMES", help="Only these instances or kinds, with commas between.")
@options.topology
@options.model
@options.home
def spawn_command(
    file: Path | None,
    detach: bool,
    only: str | None,
    topology_file: Path | None,
    model: str | None,
    home: Home,
) -> None:
    """Start a topology and keep it running, until `quit` or Ctrl-C."""
    file = file or topology_file
    if detach:
        with closing(Attachment(home, file, model, supervise=True, only=only)) as attachment:
            attachment.keep()
            attachment.revive()
            show.say(f"{attachment.topology.name} is ready. Stop it with `multidraft quit`.")
        return
    from multidraft.runtime.supervisor import Supervisor

    topology = load(file) if file else load_default()
    share = share_of(topology, only)
    names = ", ".join(share or (instance.name for instance in topology.instances))
    supervisor = Supervisor(home, topology, model_override(model), _say_if_heard, share)
    supervisor.run(lambda: show.say(f"{topology.name} is ready: {names}. Ctrl-C stops it."))
    _say_if_heard(f"{topology.name} has stopped.")


def _say_if_heard(line: str) -> None:
    with suppress(OSError):  # a closed terminal or pipe must not end the supervisor
        show.say(line)


@click.command("status")
@click.argument("name", required=False)
@click.option("--watch", is_flag=True, help="Refresh each second, until Ctrl-C.")
@options.as_json
@options.home
def status_command(name: str | None, watch: bool, as_json: bool, home: Home) -> None:
    """Show every component's snapshot, or one's."""
    with suppress(KeyboardInterrupt):
        while True:
            snapshots = collect(home, name)
            if name and not snapshots and not watch:
                known = [each.name for each in collect(home)]
                fix = choices(name, known) if known else "Nothing is running in this home."
                raise InputError(f'there is no component "{name}". {fix}')
            if watch and not as_json and sys.stdout.isatty():
                click.clear()
            if as_json:
                show.json_out(msgspec.to_builtins(snapshots))
            elif snapshots:
                click.echo(_table(snapshots))
                for each in snapshots:
                    for flag in each.flags:
                        click.echo(f"{show.coloured('flag')}: {each.name}: {show.harmless(flag)}")
            else:
                show.say(
                    f"Nothing is running in {home.path}. `multidraft spawn` starts a topology."
                )
            if not watch:
                return
            time.sleep(1)


def _table(snapshots: list[Snapshot]) -> str:
    rows = [
        (
            each.name,
            each.state,
            each.pid,
            None if each.uptime_s is None else f"{each.uptime_s:.0f}s",
            sum(cursor["lag"] for cursor in each.cursors.values()),
            " ".join(f"{k}={n}" for k, n in sorted(each.counters.items()) if n and k != "rows"),
            f"error: {each.error}" if each.error else preview(each.last.get("text", ""), 40),
        )
        for each in snapshots
    ]
    header = ("NAME", "STATE", "PID", "UP", "LAG", "COUNTERS", "LAST")
    if len({each.host for each in snapshots} - {""}) < 2:
        return show.table(header, rows)
    plan_step = [
        (row[0], each.host or None, *row[1:]) for row, each in zip(rows, snapshots, strict=True)
    ]
    return show.table((header[0], "HOST", *header[1:]), plan_step)


@click.command("quit")
@click.argument("name", required=False)
@click.option("--here", is_flag=True, help="Leave the other hosts running.")
@options.home
def quit_command(name: str | None, here: bool, home: Home) -> None:
    """Stop everything, on every host, or one component. Unfinished requests resume on a restart."""
    stopped = quit_all(home, name, here)
    show.say(f"Stopped {', '.join(stopped)}." if stopped else f"Nothing is running in {home.path}.")
