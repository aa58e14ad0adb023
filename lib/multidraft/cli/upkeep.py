"""prune, backup and migrate."""

import os
import re
import time
from pathlib import Path

import click

from multidraft.app import upkeep
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, StorageError
from multidraft.base.home import Home
from multidraft.cli import options, show

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds_in(age: str) -> float:
    if not (found := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) ?([smhdw])", age.strip().lower())):
        raise InputError(f'"{age}" is no age. Write a number and one of s, m, h, d, w, like 30d.')
    return float(found[1]) * UNITS[found[2]]


@click.command("prune")
@click.option("--older-than", "age", required=True, metavar="AGE", help="Such as 30d, 12h or 0s.")
@click.option("--dry-run", is_flag=True, help="Only count them.")
@options.home
def prune_command(age: str, dry_run: bool, home: Home) -> None:
    """Remove the inputs, drafts and calls of old finished requests. Their answers stay."""
    before = time.time() - seconds_in(age)
    with RequestStore.existing(home) as store:
        log, size = store.log, store.log.size()
        if dry_run:
            count = sum(map(len, upkeep.prunable(log, before)))
            show.say(f"{show.counted(count, 'request')} would be pruned.")
            return
        said = f"Pruned {show.counted(upkeep.prune(log, before), 'request')}"
        try:
            log.compact()
        except StorageError as error:
            raise StorageError(f"{said}, but the space is not given back: {error}") from None
        show.say(f"{said}. The log had {size / 1e6:.1f} MB, and has {log.size() / 1e6:.1f} MB.")


@click.command("backup")
@click.argument("file", type=Path)
@options.home
def backup_command(file: Path, home: Home) -> None:
    """Copy the log to a new SQLite file, while work goes on."""
    if os.path.lexists(file):
        raise InputError(f"{file} exists. Name a new file.")
    if file.resolve().is_relative_to(home.path):
        raise InputError(f"{file} is inside the home. Name a file elsewhere.")
    if not file.parent.is_dir():
        raise InputError(f"there is no folder {file.parent}. Make it, or name another file.")
    with RequestStore.existing(home) as store:
        show.say(f"Copied {show.counted(upkeep.backup(store.log, file), 'row')} to {file}.")


@click.command("migrate")
@options.home
def migrate_command(home: Home) -> None:
    """Copy the home's SQLite log into the empty database that MULTIDRAFT_STORE names."""
    count, place = upkeep.migrate(home)
    show.say(f"Copied {show.counted(count, 'row')} to {place}. This home now uses that log.")
