"""The `multidraft` command. It parses and prints; what a command does is in app/."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from multidraft.base import diagnostics
from multidraft.base.errors import Error, describe
from multidraft.cli import exit_codes, show
from multidraft.cli.signals import unwinding_on_termination
from multidraft.log.write_lock import defer_terminal_stops

# Each command with its module, in the order of --help. `ask` is `requests.ask_command`.
COMMANDS = {
    "ask": "requests",
    "run": "plans",
    "questions": "plans",
    "respond": "plans",
    "explain": "requests",
    "list": "requests",
    "retry": "requests",
    "cancel": "requests",
    "chat": "remembering",
    "recall": "remembering",
    "tell": "remembering",
    "facts": "remembering",
    "forget": "remembering",
    "audit": "auditing",
    "batch": "batches",
    "review": "corrections",
    "feedback": "corrections",
    "export": "corrections",
    "eval": "batches",
    "replay": "figures",
    "stats": "figures",
    "spawn": "processes",
    "serve": "serving",
    "mcp": "serving",
    "trace": "serving",
    "status": "processes",
    "quit": "processes",
    "log": "log_rows",
    "prune": "upkeep",
    "backup": "upkeep",
    "migrate": "upkeep",
    "init": "project",
    "lint": "project",
    "recipes": "project",
    "doctor": "machine",
    "setup": "machine",
}


@contextmanager
def _exiting_on_error() -> Iterator[None]:
    """Turn an error that is no bug into one line and its exit code."""
    try:
        yield
    except Error as error:
        show.say(f"error: {describe(error)}")
        sys.exit(error.exit_code)
    except OSError as error:
        show.say(f"error: {describe(error)}")
        sys.exit(Error.exit_code)


class Commands(click.Group):
    """Imports a command's module only when it is needed, so that a quick command starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"multidraft.cli.{COMMANDS[cmd_name]}")
        command: click.Command = vars(module)[f"{cmd_name}_command"]
        return command

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with _exiting_on_error():
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # click would print "Aborted!" and exit with 1
            sys.exit(exit_codes.for_signal(signal.SIGINT))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="multidraft", prog_name="multidraft")
@click.option("--home", help="As on each command, for those who like it first.")
def cli(home: str | None) -> None:
    """Competing drafts from a small local model, picked by evidence and kept on record."""
    if home:
        os.environ["MULTIDRAFT_HOME"] = home


def main() -> None:
    """Set up this process, and run the command that its arguments name."""
    defer_terminal_stops()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with _exiting_on_error():
        diagnostics.configure()
    with unwinding_on_termination():
        cli(prog_name="multidraft")
