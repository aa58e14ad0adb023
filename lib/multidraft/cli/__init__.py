"""The `multidraft` command. Each subcommand's module is imported only when it is run."""

import importlib
import io
import os
import sys

import click

from multidraft.base.errors import Error, describe
from multidraft.log.write_lock import defer_terminal_stops

INTERRUPTED = 130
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


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"multidraft.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="multidraft", prog_name="multidraft")
@click.option("--home", help="As on each command, for those who like it first.")
def cli(home: str | None) -> None:
    """Competing drafts from a small local model, picked by evidence and kept on record."""
    if home:
        os.environ["MULTIDRAFT_HOME"] = home


def main() -> None:
    defer_terminal_stops()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="multidraft")
    except (Error, OSError) as error:
        from multidraft.cli.show import say

        say(f"error: {describe(error)}")
        sys.exit(getattr(error, "exit_code", 1))
