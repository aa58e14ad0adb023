"""The commands `batch` and `eval`."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import click

from multidraft.app.evaluation.scoring import Scores
from multidraft.app.intake.handled import Handled
from multidraft.app.intake.item import Item
from multidraft.app.intake.placing import BatchOptions
from multidraft.app.intake.records import Columns
from multidraft.app.intake.run import BatchRun, Ending, Tally
from multidraft.app.intake.sources import Source
from multidraft.app.intake.tables import STANDARD_INPUT
from multidraft.app.processes import topology_for
from multidraft.app.rows.row import Demands
from multidraft.app.session import Session
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.base.pace import collect_seldom
from multidraft.cli import exit_codes, figures, options, show
from multidraft.formats import records as r

QUIET_PROGRESS = 30.0  # seconds between progress lines, where there is no terminal
SUMMARY_ORDER: tuple[Ending, ...] = (
    "accepted",
    "to review",
    "confirmed",
    "corrected",
    "wrong",
    "waiting",
    "failed",
    "unreadable",
)


@dataclass(frozen=True)
class SharedArguments:
    """The values of `_shared_options`."""

    path: Path
    output: Path | None
    fresh: bool
    retry_failed: bool
    text_column: str
    id_column: str
    topology_file: Path | None
    model: str | None
    home: Home


def _shared_options(command: options.CommandFunction) -> options.CommandFunction:
    for option in (
        options.home,
        options.model,
        options.topology,
        click.option("--id-column", default="id", metavar="NAME", help="Default: id."),
        click.option("--text-column", default="text", metavar="NAME", help="Default: text."),
        click.option("--retry-failed", is_flag=True, help="Ask again the rows that failed before."),
        click.option("--fresh", is_flag=True, help="Ask every row again."),
        options.output("One result a line; CSV if the name ends in .csv."),
        click.argument("path", metavar="INPUT", type=Path),
    ):
        command = option(command)
    return command


@click.command("batch")
@_shared_options
@click.option("--watch", is_flag=True, help="Go on taking new rows or files, until Ctrl-C.")
@options.require
@options.min_confidence
@options.read_only
def batch_command(
    watch: bool,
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
    source = _source(arguments)
    items = source.items() if watch else source.require_items()
    demands = Demands(require, min_confidence)
    batch_options = BatchOptions(
        demands, read_only, fresh=arguments.fresh, retry_failed=arguments.retry_failed
    )
    results_on_screen = arguments.output is None and sys.stdout.isatty()
    collect_seldom()
    with _running(arguments, source, batch_options, sys.stdout) as run:
        run.recognise_input(items)
        if watch:
            _watch(run, source, results_on_screen)
        else:
            _answer_all(run, items, results_on_screen)
    show.say(_summary(run.tally) + _next_step(run.tally, demands))
    if not watch:
        sys.exit(_exit_code(run.tally, demands))


@click.command("eval")
@_shared_options
@options.as_json
def eval_command(as_json: bool, **shared: Any) -> None:
    """Run a batch, and score it against each row's `expected`.

    A label becomes feedback only after its row is decided. No drafter or check ever sees one.
    """
    arguments = SharedArguments(**shared)
    source = _source(arguments)
    items = source.require_items()
    if all(item.expected is None for item in items):
        raise InputError(f'no row of {source.path} has "expected". Add labels, or use `batch`.')
    batch_options = BatchOptions(
        fresh=arguments.fresh, retry_failed=arguments.retry_failed, scoring=True
    )
    scores = Scores()
    started = time.monotonic()

    def score(handled: Handled) -> None:
        if handled.story:
            scores.add(handled.story, handled.label, bool(handled.accepted))

    with _running(arguments, source, batch_options, None) as run:
        run.recognise_input(items)
        _answer_all(run, items, results_on_screen=False, on_row=score)
    unreadable = run.tally.endings["unreadable"]
    report = scores.report() | {
        "unreadable": unreadable,
        "resumed": run.tally.resumed,
        "seconds": round(time.monotonic() - started, 1),
    }
    if as_json:
        show.json_out(report)
    else:
        click.echo(figures.report_text(report))
    sys.exit(exit_codes.PROBLEM_FOUND if unreadable else exit_codes.SUCCESS)


def _source(arguments: SharedArguments) -> Source:
    """Starts nothing, so that a wrong file leaves nothing behind."""
    topology = topology_for(arguments.home, arguments.topology_file, arguments.model)
    if arguments.output:
        options.checked_output(arguments.output, arguments.home)
    columns = Columns(arguments.text_column, arguments.id_column)
    return Source(arguments.path, topology, arguments.home, columns, arguments.output)


@contextmanager
def _running(
    arguments: SharedArguments, source: Source, batch_options: BatchOptions, stream: TextIO | None
) -> Iterator[BatchRun]:
    with Session(arguments.home, arguments.topology_file, arguments.model) as session:
        run = BatchRun(session, source, batch_options, _Messages(), arguments.output, stream)
        try:
            yield run
        except KeyboardInterrupt:
            show.say(f"Stopped after {_summary(run.tally)} Run the same command to go on.")
            raise
        finally:
            run.close()


class _Messages:
    """Prints what a batch tells its onlooker."""

    def moved(self, old_origin: str) -> None:
        show.say(f"This input was at {old_origin}. Its rows keep their answers and corrections.")

    def paused(self, reason: str) -> None:
        show.say(f"{reason} The batch then goes on by itself.", "paused")

    def warned(self, message: str) -> None:
        show.say(message, "warning")

    def failed(self, message: str) -> None:
        show.say(message, "failed")

    def waiting(self, place: str) -> None:
        show.say(f"{place}: see `multidraft questions`, then run this again", "waiting")


def _watch(run: BatchRun, source: Source, results_on_screen: bool) -> None:
    show.say(f"Watching {source.path}. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        for items in run.arrivals():
            _answer_all(run, items, results_on_screen)
            show.say(_summary(run.tally))


def _answer_all(
    run: BatchRun,
    items: Sequence[Item],
    results_on_screen: bool,
    on_row: Callable[[Handled], None] | None = None,
) -> None:
    has_room_for_a_bar = sys.stderr.isatty() and not results_on_screen
    progress = _progress_bar if has_room_for_a_bar else _progress_lines
    with progress(len(items)) as advance, closing(run.answer(items)) as rows:
        for handled in rows:
            advance()
            if on_row:
                on_row(handled)


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[], None]]:
    from rich import progress  # slow to import, and only a terminal needs it
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=900,  # rows finish in waves
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)


@contextmanager
def _progress_lines(total: int) -> Iterator[Callable[[], None]]:
    done = 0
    told_at = time.monotonic()

    def advance() -> None:
        nonlocal done, told_at
        done += 1
        if time.monotonic() - told_at > QUIET_PROGRESS:
            show.say(f"{done} of {total} rows")
            told_at = time.monotonic()

    yield advance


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
    if not tally.endings["to review"]:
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
