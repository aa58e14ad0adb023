"""The commands prune, backup and migrate."""

import time
from pathlib import Path

import click

from multidraft.app import upkeep
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.cli import options, show


@click.command("prune")
@click.option("--older-than", "age", required=True, metavar="AGE", help="Such as 30d, 12h or 0s.")
@click.option("--dry-run", is_flag=True, help="Only count them.")
@options.home
def prune_command(age: str, dry_run: bool, home: Home) -> None:
    """Remove the inputs, drafts and calls of old finished requests. Their answers stay."""
    before = time.time() - options.seconds_in(age)
    with RequestStore.existing(home) as store:
        if dry_run:
            count = upkeep.count_prunable(store, before)
            show.say(f"{show.counted(count, 'request')} would be pruned.")
            return
        report = upkeep.prune_and_compact(store, before)
    show.say(
        f"Pruned {show.counted(report.requests, 'request')}. "
        f"The log had {report.bytes_before / 1e6:.1f} MB, "
        f"and has {report.bytes_after / 1e6:.1f} MB."
    )


@click.command("backup")
@click.argument("file", type=Path)
@options.home
def backup_command(file: Path, home: Home) -> None:
    """Copy the log to a new SQLite file, while work goes on."""
    upkeep.check_backup_path(file, home)
    with RequestStore.existing(home) as store:
        rows = upkeep.backup(store.log, file)
    show.say(f"Copied {show.counted(rows, 'row')} to {file}.")


@click.command("migrate")
@options.home
def migrate_command(home: Home) -> None:
    """Copy the home's SQLite log into the empty database that MULTIDRAFT_STORE names."""
    migration = upkeep.migrate(home)
    rows = show.counted(migration.rows, "row")
    show.say(f"Copied {rows} to {migration.place}. This home now uses that log.")
