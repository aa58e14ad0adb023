"""The command `batch`, and what `eval` shares with it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import click

from multidraft.app.intake.handled import Ending, Handled
from multidraft.app.intake.item import Item
from multidraft.app.intake.placing import BatchOptions
from multidraft.app.intake.records import Columns
from multidraft.app.intake.run import BatchRun, Tally, is_a_table
from multidraft.app.intake.sources import Source
from multidraft.app.intake.tables import STANDARD_INPUT
from multidraft.app.processes import topology_for
from multidraft.app.rows.row import Demands
from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.pace import collect_seldom
from multidraft.cli import delivery, exit_codes, options, show
from multidraft.cli.batch_progress import Messages, progress
from multidraft.formats import records as r

FRESH_STARTS_OVER = (
    "--fresh starts from the first row. Leave it out to finish the rows that were begun, "
    "and the others keep any answer that they had."
)
SUMMARY_ORDER: tuple[Ending, ...] = (
    "queued",
    "accepted",
    "to review",
    "confirmed",
    "corrected",
    "wrong",
    "dismissed",
    "waiting",
    "failed",
    "unreadable",
)


@dataclass(frozen=True)
class SharedArguments:
    """The values of `shared_options`."""

    path: Path
    output: Path | None
    fresh: bool
    retry_failed: bool
    text_column: str
    id_column: str
    topology_file: Path | None
    model: str | None
    by: str | None
    home: Home


def shared_options(command: options.CommandFunction) -> options.CommandFunction:
    for option in (
        options.home,
        options.by,
        options.model,
        options.topology,
        options.id_column,
        click.option("--text-column", default="text", metavar="NAME", help="Default: text."),
        click.option("--retry-failed", is_flag=True, help="Ask again the rows that failed before."),
        click.option("--fresh", is_flag=True, help="Ask every row again."),
        options.output("One result a line; CSV if the name ends in .csv."),
        click.argument("path", metavar="INPUT", type=Path),
    ):
        command = option(command)
    return command


@click.command("batch")
@shared_options
@click.option("--watch", is_flag=True, help="Go on taking new rows or files, until Ctrl-C.")
@click.option("--no-wait", is_flag=True, help="Queue the rows, and leave the topology at work.")
@options.require
@options.min_confidence
@options.read_only
def batch_command(
    watch: bool,
    no_wait: bool,
    read_only: bool,
    require: r.Outcome | None,
    min_confidence: float | None,
    **shared: Any,
) -> None:
    """Answer each row of a JSON Lines or CSV file, or each file in a folder.

    Rows have `text`, and may have `id`. Run it again to resume: finished rows are not redone.
    """
    arguments = SharedArguments(**shared)
    if watch and arguments.path == STANDARD_INPUT:
        raise InputError("standard input cannot be watched. Name a file or a folder.")
    if no_wait and (watch or arguments.output):
        raise InputError("--no-wait has no results to give. Leave out -o and --watch.")
    source = source_of(arguments)
    items = source.items() if watch else source.require_items()
    demands = Demands(require, min_confidence)
    writes_a_table = arguments.output is not None and is_a_table(arguments.output)
    batch_options = BatchOptions(
        demands,
        read_only,
        fresh=arguments.fresh,
        retry_failed=arguments.retry_failed,
        briefly=no_wait or (writes_a_table and not watch),
    )
    results_on_screen = arguments.output is None and sys.stdout.isatty()
    collect_seldom()
    with running(arguments, source, batch_options, sys.stdout) as run:
        run.recognise_input(items)
        if no_wait:
            run.session.attachment.keep()
            run.queue(items)
        elif watch:
            _watch(run, source, arguments.fresh, results_on_screen)
        else:
            answer_all(run, items, results_on_screen)
        delivers = run.session.topology.deliver and not (no_wait or watch)
        deliveries = run.session.finish_deliveries() if delivers else None
    show.say(_summary(run.tally) + _next_step(run.tally, demands))
    code = _exit_code(run.tally, demands)
    if deliveries:
        delivery.tell_of(deliveries)
        code = code or delivery.exit_code_of(deliveries)
    if not watch:
        sys.exit(code)


def source_of(arguments: SharedArguments) -> Source:
    """Starts nothing, so that a wrong file leaves nothing behind."""
    topology = topology_for(arguments.home, arguments.topology_file, arguments.model)
    if arguments.output:
        options.checked_output(arguments.output, arguments.home)
    columns = Columns(arguments.text_column, arguments.id_column)
    return Source(arguments.path, topology, arguments.home, columns, arguments.output)


@contextmanager
def running(
    arguments: SharedArguments, source: Source, batch_options: BatchOptions, stream: TextIO | None
) -> Iterator[BatchRun]:
    with Session(arguments.home, arguments.topology_file, arguments.model, arguments.by) as session:
        run = BatchRun(session, source, batch_options, Messages(), arguments.output, stream)
        with closing(run), _telling_of_a_stop(run, batch_options.fresh):
            yield run


@contextmanager
def _telling_of_a_stop(run: BatchRun, fresh: bool) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        how = FRESH_STARTS_OVER if fresh else "Run the same command to go on."
        show.say(f"Stopped after {_summary(run.tally)} {how}")
        raise


def _watch(run: BatchRun, source: Source, fresh: bool, results_on_screen: bool) -> None:
    show.say(f"Watching {source.path}. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        for items in run.arrivals():
            with _telling_of_a_stop(run, fresh):
                answer_all(run, items, results_on_screen)
            show.say(_summary(run.tally))


def answer_all(
    run: BatchRun,
    items: Sequence[Item],
    results_on_screen: bool,
    on_row: Callable[[Handled], None] | None = None,
) -> None:
    with progress(len(items), results_on_screen) as advance, closing(run.answer(items)) as rows:
        for handled in rows:
            advance()
            if on_row:
                on_row(handled)


def _summary(tally: Tally) -> str:
    """For example: "4 rows: 3 accepted, 1 to review."."""
    endings = tally.endings
    parts = [f"{endings[ending]} {ending}" for ending in SUMMARY_ORDER if endings[ending]]
    line = f"{show.counted(endings.total(), 'row')}: {', '.join(parts) or 'none'}."
    if not tally.resumed:
        return line
    line += f" Finished before: {tally.resumed}"
    if tally.outdated:
        line += f", {tally.outdated} under another topology"
    return f"{line}; --fresh asks again."


def _next_step(tally: Tally, demands: Demands) -> str:
    if not tally.endings["to review"] and not tally.endings["queued"]:
        return ""
    command = " Next: multidraft review"
    if demands.require:
        command += f" --require {demands.require}"
    if demands.min_confidence:
        command += f" --min-confidence {demands.min_confidence}"
    return command


def _exit_code(tally: Tally, demands: Demands) -> int:
    endings = tally.endings
    if endings["failed"] or endings["unreadable"]:
        return exit_codes.PROBLEM_FOUND
    if endings["waiting"]:
        return exit_codes.WAITING
    if endings["to review"] and (demands.require or demands.min_confidence):
        return exit_codes.NOT_ACCEPTED
    return exit_codes.SUCCESS
