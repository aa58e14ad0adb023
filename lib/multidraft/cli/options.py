"""Options that several commands share."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.base.text import replace_file
from multidraft.formats.records import OUTCOMES
from multidraft.topology import load

if TYPE_CHECKING:
    from multidraft.app.request_store import RequestStore

BELOW_THE_BAR = WAITING = 3
F = TypeVar("F", bound=Callable[..., Any])

home = click.option(
    "--home",
    metavar="DIR",
    callback=lambda _context, _option, value: Home.find(value),
    help="The folder with the log. Default: MULTIDRAFT_HOME, else ./.multidraft.",
)
topology = click.option(
    "-t",
    "--topology",
    "topology_file",
    type=Path,
    metavar="FILE",
    help="Default: the one running, else ./multidraft.toml, else the built-in one.",
)
model = click.option(
    "--model", metavar="NAME", help="Replaces the topology's default. Also MULTIDRAFT_MODEL."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
require = click.option(
    "--require",
    type=click.Choice(OUTCOMES),
    help="Exit with 3 if an outcome is weaker than this.",
)
min_confidence = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    help="Exit with 3 if a confidence is lower, or not yet earned.",
)
read_only = click.option("--read-only", is_flag=True, help="Have the gate refuse every write.")
recipe = click.option("--recipe", metavar="NAME", help="Pin this recipe: only its paradigm drafts.")
family = click.option("--family", metavar="NAME", help="Follow only recipes of this family.")
conversation = click.option("--conversation", metavar="NAME", help="The named conversation.")
no_wait = click.option(
    "--no-wait", is_flag=True, help="Print the request's id, and leave it running."
)
for_operator = click.option(
    "--wait-for-operator",
    "for_operator",
    is_flag=True,
    help="At a question, wait for a reply from elsewhere, and do not exit with 3.",
)
job = click.option(
    "-t",
    "--topology",
    "topology_file",
    type=Path,
    metavar="FILE",
    help="Only the requests of this topology. Default: all in the home.",
)


def repeated() -> str:
    """This command's -t and --home, for the end of a command that it suggests."""
    context, words = click.get_current_context(), []
    if file := context.params.get("topology_file"):
        words += ["-t", str(file)]
    if context.get_parameter_source("home") is click.core.ParameterSource.COMMANDLINE:
        words += ["--home", str(context.params["home"].path)]
    return f" {shlex.join(words)}" if words else ""


def job_of(file: Path | None, store: "RequestStore") -> str | None:
    name = load(file).name if file else None
    if name and name not in (jobs := store.jobs()):
        fix = choices(name, jobs) if jobs else "Name its home with --home."
        raise InputError(f'the topology "{name}" has never run in {store.home.path}. {fix}')
    return name


def output(words: str) -> Callable[[F], F]:
    return click.option("-o", "--output", type=Path, metavar="OUT", help=words)


def checked_output(path: Path, home: Home) -> Path:
    """Refused before any work is done, not after it."""
    if path.resolve().is_relative_to(home.path):
        raise InputError(f"{path} is inside the home. Name another file with -o.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} would not be a workbook. End its name in .csv or .jsonl.")
    if path.is_dir() or not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise InputError(f"cannot write {path}. With -o, name a file in a folder that exists.")
    return path


def write_output(path: Path, content: bytes) -> None:
    """An earlier file is replaced only once the new one is whole."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(content)
    else:
        replace_file(path.resolve(), content, path.stat().st_mode if path.exists() else 0o666)
