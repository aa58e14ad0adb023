"""The options and the types of values that several commands share."""

import math
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.base.people import checked_name
from multidraft.formats.records import OUTCOMES
from multidraft.story.job_identity import load_job

if TYPE_CHECKING:  # `status` has no need of it, and is to start quickly
    from multidraft.app.request_store import RequestStore

CommandFunction = TypeVar("CommandFunction", bound=Callable[..., Any])


class FiniteRange(click.FloatRange):
    """The type of every flag that takes a fraction.

    click's own range lets NaN through, as no comparison with NaN is true.
    """

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number. Give one such as 0.5.", param, ctx)
        return number


SHARE = FiniteRange(0, 1)
STANDARD_INPUT = "standard input"  # the `via` of text that is piped in
SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_AGE = re.compile(r"(?P<number>[0-9]{1,12}(?:\.[0-9]+)?) ?(?P<unit>[smhdw])")


def _find_home(_context: click.Context, _option: click.Parameter, folder: str | None) -> Home:
    return Home.find(folder)


home = click.option(
    "--home",
    metavar="DIR",
    callback=_find_home,
    help="The folder with the log. Default: MULTIDRAFT_HOME, else ./.multidraft.",
)
by = click.option(
    "--by",
    metavar="NAME",
    callback=lambda _context, _option, name: None if name is None else checked_name(name),
    help="Whose act this is, for `history`. Default: the login name.",
)
topology = click.option(
    "-t",
    "--topology",
    "topology_file",
    type=Path,
    metavar="FILE",
    help="Default: the one running, else ./multidraft.toml, else the built-in one.",
)
job = click.option(
    "-t",
    "--topology",
    "topology_file",
    type=Path,
    metavar="FILE",
    help="Only the requests of this topology. Default: all in the home.",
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
    type=SHARE,
    help="Exit with 3 if a confidence is lower, or not yet earned.",
)
accept_no_weaker = click.option(
    "--require", type=click.Choice(OUTCOMES), help="Accept no outcome that is weaker than this."
)
accept_no_less_confident = click.option(
    "--min-confidence", type=SHARE, help="Accept no confidence lower than this."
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

text_column = click.option(
    "--text-column", metavar="NAME", help="Default: text, else the one with the most text."
)
expected_column = click.option(
    "--expected-column", metavar="NAME", help="Default: expected, else one for each field."
)
id_column = click.option("--id-column", default="id", metavar="NAME", help="Default: id.")
expected = click.option(
    "--expected", type=Path, metavar="FILE", help="A table of `id` and answers, for a folder."
)


def output(help_text: str) -> Callable[[CommandFunction], CommandFunction]:
    return click.option("-o", "--output", type=Path, metavar="OUT", help=help_text)


def repeated() -> str:
    """This command's -t and --home, to put at the end of a command that it suggests."""
    context = click.get_current_context()
    words = []
    if file := context.params.get("topology_file"):
        words += ["-t", str(file)]
    if context.get_parameter_source("home") is click.core.ParameterSource.COMMANDLINE:
        words += ["--home", str(context.params["home"].path)]
    return f" {shlex.join(words)}" if words else ""


def job_of(file: Path | None, store: "RequestStore") -> str | None:
    """The name of the job that the `job` option picks. None stands for every job."""
    if file is None:
        return None
    name = load_job(store.home, file).name
    known = store.jobs()
    if name not in known:
        fix = choices(name, known) if known else "Name its home with --home."
        raise InputError(f'the topology "{name}" has never run in {store.home.path}. {fix}')
    return name


def checked_output(path: Path, home: Home, may_be_xlsx: bool = False) -> Path:
    """Refuse a value of -o that could not be written, before any work is done for it."""
    if path.resolve().is_relative_to(home.path):
        raise InputError(f"{path} is inside the home. Name another file with -o.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods") or (suffix == ".xlsx" and not may_be_xlsx):
        raise InputError(
            f"{path} would not be a workbook. End its name in .csv or .jsonl, "
            "or use `export -o FILE.xlsx`."
        )
    must_be_writable = path if path.exists() else path.resolve().parent
    if path.is_dir() or not os.access(must_be_writable, os.W_OK):
        raise InputError(f"cannot write {path}. With -o, name a file in a folder that exists.")
    return path


def seconds_in(age: str) -> float:
    """An age such as "30d" or "1.5h", in seconds."""
    match = _AGE.fullmatch(age.strip().lower())
    if match is None:
        raise InputError(f'"{age}" is no age. Write a number and one of s, m, h, d, w, like 30d.')
    return float(match["number"]) * SECONDS_PER_UNIT[match["unit"]]
