"""The `multidraft` command. It parses and prints; what a command does is in app/."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import click

from multidraft.base import diagnostics
from multidraft.base.errors import Error, describe
from multidraft.cli import exit_codes, show
from multidraft.cli.signals import unwinding_on_termination
from multidraft.log.write_lock import defer_terminal_stops


class Listing(NamedTuple):
    module: str  # in this package. It has the command `ask` as `ask_command`
    summary: str  # its line in `multidraft --help`


COMMANDS = {
    "ask": Listing("requests", "Send one request, and print its answer."),
    "run": Listing("plans", "Carry out a written plan."),
    "questions": Listing("plans", "List what waits for the operator."),
    "respond": Listing("plans", "Reply to a question."),
    "explain": Listing("requests", "Show a request's drafts, and why each won or lost."),
    "list": Listing("requests", "List the requests."),
    "retry": Listing("requests", "Draft a finished request again."),
    "cancel": Listing("requests", "Stop a request."),
    "chat": Listing("remembering", "Hold a conversation."),
    "recall": Listing("remembering", "Search past requests."),
    "tell": Listing("remembering", "Record a fact."),
    "facts": Listing("remembering", "List the known facts."),
    "forget": Listing("remembering", "Take something out of memory."),
    "audit": Listing("auditing", "Check the whole log, and print its head digest."),
    "read": Listing("reading", "Show what is read from a file."),
    "teach": Listing("teaching", "Take rows whose answers are known."),
    "batch": Listing("batches", "Answer each row of a file or a folder."),
    "review": Listing("review", "Go through the doubtful answers."),
    "feedback": Listing("corrections", "Record the right answer to a request."),
    "report": Listing("report", "Say what is accepted, and on what evidence."),
    "export": Listing("corrections", "Write the answers, with their corrections."),
    "deliver": Listing("delivery", "Deliver the settled rows that are due."),
    "history": Listing("people", "Say who changed or approved what."),
    "user": Listing("people", "Add, list or remove a login."),
    "eval": Listing("evaluation", "Run a batch, and score it."),
    "replay": Listing("figures", "Judge the stored drafts anew."),
    "stats": Listing("figures", "Show each voice's record and cost."),
    "spawn": Listing("processes", "Start a topology, and keep it running."),
    "serve": Listing("serving", "Serve the console and the HTTP APIs."),
    "mcp": Listing("serving", "Be an MCP server."),
    "trace": Listing("serving", "Print a request as OpenTelemetry spans."),
    "status": Listing("processes", "Show what each component is doing."),
    "quit": Listing("processes", "Stop everything, or one component."),
    "log": Listing("log_rows", "Print the log's rows."),
    "prune": Listing("upkeep", "Remove the bodies of old requests."),
    "backup": Listing("upkeep", "Copy the log to a new file."),
    "migrate": Listing("upkeep", "Copy a SQLite log into PostgreSQL."),
    "init": Listing("starting", "Write a job from the names of its fields or labels."),
    "lint": Listing("project", "Check topologies, recipes and plans."),
    "recipes": Listing("project", "List the topology's recipes."),
    "doctor": Listing("machine", "Check the home, the topology and the model."),
    "setup": Listing("machine", "Get Ollama and a model."),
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
    """Imports a command's module only to run it, so that `--help` and `status` are quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"multidraft.cli.{COMMANDS[cmd_name].module}")
        command: click.Command = vars(module)[f"{cmd_name}_command"]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, listing.summary) for name, listing in COMMANDS.items()])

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
