"""The commands spawn, status and quit."""

import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from multidraft.app import processes
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.runtime.snapshot import Snapshot
from multidraft.topology import Topology

REFRESH_SECONDS = 1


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
        topology = processes.start_detached(home, file, model, only)
        show.say(f"{topology.name} is ready. Stop it with `multidraft quit`.")
        return
    topology = processes.supervise(
        home, file, model, only, on_ready=_say_ready, on_event=_say_if_heard
    )
    _say_if_heard(f"{topology.name} has stopped.")


def _say_ready(topology: Topology, instances: Collection[str]) -> None:
    show.say(f"{topology.name} is ready: {', '.join(instances)}. Ctrl-C stops it.")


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
    if not watch:
        _print_status(processes.snapshots(home, name), as_json, home)
        return
    with suppress(KeyboardInterrupt):
        while True:
            snapshots = processes.snapshots(home, name, must_exist=False)
            if sys.stdout.isatty() and not as_json:
                click.clear()
            _print_status(snapshots, as_json, home)
            time.sleep(REFRESH_SECONDS)


def _print_status(snapshots: list[Snapshot], as_json: bool, home: Home) -> None:
    if as_json:
        show.json_out(msgspec.to_builtins(snapshots))
    elif snapshots:
        _print_table(snapshots)
        _print_flags(snapshots)
    else:
        show.say(f"Nothing is running in {home.path}. `multidraft spawn` starts a topology.")


def _print_table(snapshots: list[Snapshot]) -> None:
    header = ["NAME", "STATE", "PID", "UP", "LAG", "COUNTERS", "LAST"]
    rows = [_status_row(snapshot) for snapshot in snapshots]
    hosts = {snapshot.host for snapshot in snapshots if snapshot.host}
    if len(hosts) > 1:
        header.insert(1, "HOST")
        for row, snapshot in zip(rows, snapshots, strict=True):
            row.insert(1, snapshot.host or None)
    show.print_table(header, rows)


def _status_row(snapshot: Snapshot) -> list[object]:
    uptime = None if snapshot.uptime_s is None else f"{snapshot.uptime_s:.0f}s"
    last = preview(snapshot.last.get("text", ""), 40)
    if snapshot.error:
        last = f"error: {snapshot.error}"
    counters = _counters_text(snapshot.counters)
    return [snapshot.name, snapshot.state, snapshot.pid, uptime, snapshot.lag, counters, last]


def _counters_text(counters: dict[str, int]) -> str:
    shown = [name for name in sorted(counters) if counters[name] and name != "rows"]
    return " ".join(f"{name}={counters[name]}" for name in shown)


def _print_flags(snapshots: list[Snapshot]) -> None:
    for snapshot in snapshots:
        for flag in snapshot.flags:
            click.echo(f"{show.coloured('flag')}: {snapshot.name}: {show.harmless(flag)}")
        if restarts := snapshot.restarts:
            times = show.counted(restarts.count, "time")
            last = f"last at {show.when(restarts.at)}: {show.harmless(restarts.cause)}"
            click.echo(f"{show.coloured('restarted')}: {snapshot.name}: {times}, {last}")


@click.command("quit")
@click.argument("name", required=False)
@click.option("--here", is_flag=True, help="Leave the other hosts running.")
@options.home
def quit_command(name: str | None, here: bool, home: Home) -> None:
    """Stop everything, on every host, or one component. Unfinished requests resume on a restart."""
    if stopped := processes.stop(home, name, only_here=here):
        show.say(f"Stopped {', '.join(stopped)}.")
    else:
        show.say(f"Nothing is running in {home.path}.")
