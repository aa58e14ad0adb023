"""batch and eval."""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import click

from multidraft.app.evaluation.scoring import Scores
from multidraft.app.intake import export
from multidraft.app.intake.answers import Answers, Standing
from multidraft.app.intake.batch import Batch, Handled
from multidraft.app.intake.sources import Item, Source
from multidraft.app.session import Session
from multidraft.base.errors import Error, InputError, ModelUnavailable
from multidraft.base.home import Home
from multidraft.base.pace import collect_seldom
from multidraft.cli import figures, options, show
from multidraft.formats import records as r
from multidraft.runtime.running import choose

WATCH_EVERY = 0.5
QUIET_PROGRESS = 30.0  # seconds between progress lines, where there is no terminal


def _shared(command: options.F) -> options.F:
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


class _Run:
    """Shows a batch's progress, writes its results, and counts them."""

    def __init__(
        self, batch: Batch, source: Source, output: Path | None, lines: TextIO | None
    ) -> None:
        self._batch, self._source, self._output, self._lines = batch, source, output, lines
        self._answers = Answers(batch.session, batch.require, batch.min_confidence)
        self._table: dict[str, Standing] = {}
        self._paused: str | None = None
        self.counts: Counter[str] = Counter()
        batch.on_pause = self._on_pause

    def _on_pause(self, reason: str | None) -> None:
        if reason and reason != self._paused:
            show.say(f"{reason} The batch then goes on by itself.", "paused")
        self._paused = reason

    def go(self, items: Sequence[Item]) -> Iterator[Handled]:
        try:
            finished = self._batch.run(items, self._source.ids)
            with _progress(len(items), self._lines) as advance, closing(finished):
                for handled in finished:
                    self._take(handled)
                    advance()
                    yield handled
        finally:
            if self._output and not self._lines:
                table = export.csv_bytes(export.as_csv(list(self._table.values())))
                options.write_output(self._output, table)

    def _take(self, handled: Handled) -> None:
        item, story = handled.item, handled.story
        for note in filter(None, (item.note, handled.note)):
            show.say(f"{item.place}: {note}", "warning")
        bad = Standing(item.id, "unreadable", error=handled.problem, origin=self._source.origin)
        standing = self._answers.of(story) if story else bad
        if standing.state == "waiting":
            show.say(f"{item.place}: see `multidraft questions`, then run this again", "waiting")
        elif standing.state != "done":
            why = standing.error or "it was cancelled"
            show.say(handled.problem or f"{item.place}: {why}", "failed")
        done = standing.state == "done"
        unfinished = "waiting" if standing.state == "waiting" else "failed"
        self.counts[standing.status if done else unfinished if story else "unreadable"] += 1
        self.counts.update(resumed=handled.resumed, outdated=handled.outdated, rows=1)
        if self._lines:
            self._lines.write(f"{json.dumps(handled.to_dict(), check_circular=False)}\n")
            self._lines.flush()
        elif self._output:
            self._table[item.id] = standing

    def summary(self) -> str:
        counts = self.counts
        names: tuple[str, ...] = ("accepted", "to review", "confirmed", "corrected", "wrong")
        names += ("waiting", "failed", "unreadable")
        parts = ", ".join(f"{counts[name]} {name}" for name in names if counts[name])
        line = f"{show.counted(counts['rows'], 'row')}: {parts or 'none'}."
        if counts["resumed"]:
            line += f" Finished before: {counts['resumed']}"
            other = f", {counts['outdated']} under another topology" * bool(counts["outdated"])
            line += f"{other}; --fresh asks again."
        return line


@contextmanager
def _progress(total: int, lines: TextIO | None) -> Iterator[Callable[[], None]]:
    """A bar on a terminal that the results do not go to; elsewhere, a line now and then."""
    if sys.stderr.isatty() and not (lines and lines.isatty()):
        from rich import progress
        from rich.console import Console

        columns = (progress.BarColumn(), progress.MofNCompleteColumn())
        times = (progress.TimeElapsedColumn(), progress.TimeRemainingColumn())
        with progress.Progress(
            *columns,
            *times,
            console=Console(stderr=True),
            redirect_stdout=False,
            refresh_per_second=2,
            speed_estimate_period=900,  # rows finish in waves
        ) as bar:
            task = bar.add_task("", total=total)
            yield lambda: bar.advance(task)
        return
    done, told = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, told
        done += 1
        if time.monotonic() - told > QUIET_PROGRESS:
            show.say(f"{done} of {total} rows")
            told = time.monotonic()

    yield advance


def _read(given: dict[str, Any], watch: bool = False) -> tuple[Source, list[Item]]:
    """Before anything is started, so that a wrong file leaves nothing behind."""
    home: Home = given["home"]
    topology = choose(home, given["topology_file"], given["model"])
    ignore = [options.checked_output(given["output"], home)] if given["output"] else []
    columns = (given["text_column"], given["id_column"])
    source = Source(given["path"], topology, home, *columns, ignore)
    items = source.items()
    if not items and not watch:
        raise InputError(f"{source.path} has no rows. Put some in it, or name another input.")
    return source, items


@contextmanager
def _running(
    source: Source, given: dict[str, Any], stdout: TextIO | None, **settings: Any
) -> Iterator[_Run]:
    output: Path | None = given["output"]
    with ExitStack() as stack:
        session = Session(given["home"], given["topology_file"], given["model"])
        stack.enter_context(session)
        _refuse_a_missing_model(session)
        lines = None if output else stdout
        if output and output.suffix.lower() != ".csv":
            lines = stack.enter_context(output.open("w", encoding="utf-8"))
        again = {"fresh": given["fresh"], "retry_failed": given["retry_failed"]}
        run = _Run(Batch(session, source.origin, **again, **settings), source, output, lines)
        try:
            yield run
        except KeyboardInterrupt:
            show.say(f"Stopped after {run.summary()} Run the same command to go on.")
            raise


def _refuse_a_missing_model(session: Session) -> None:
    """A mistyped model would pause the batch for ever. A server that is down may come back."""
    from multidraft.model import server

    if not session.topology.has_one_ollama or session.home.store:
        return
    names = {model for use, model in session.topology.model_users() if model and ":" not in use}
    try:
        installed = server.models() if names else {}
    except ModelUnavailable:
        return
    for name in names:
        if server.digest_in(installed, name) is None:
            raise Error(str(server.missing(name)))


@click.command("batch")
@_shared
@click.option("--watch", is_flag=True, help="Go on taking new rows or files, until Ctrl-C.")
@options.require
@options.min_confidence
@options.read_only
def batch_command(
    watch: bool,
    read_only: bool,
    require: r.Outcome | None,
    min_confidence: float | None,
    **given: Any,
) -> None:
    """Answer each row of a JSON Lines or CSV file, or each file in a folder.

    Rows have `text`, and may have `id`. Run it again to resume: finished rows are not redone.
    """
    if watch and str(given["path"]) == "-":
        raise InputError("standard input cannot be watched. Name a file or a folder.")
    source, items = _read(given, watch)
    collect_seldom()
    terms = {"require": require, "min_confidence": min_confidence, "read_only": read_only}
    with _running(source, given, sys.stdout, **terms) as run:
        if watch:
            _watch(source, run)
        else:
            for _ in run.go(items):
                pass
    bar = {"--require": require, "--min-confidence": min_confidence}
    flags = "".join(f" {flag} {value}" for flag, value in bar.items() if value)
    show.say(run.summary() + f" Next: multidraft review{flags}" * bool(run.counts["to review"]))
    if not watch and (run.counts["failed"] or run.counts["unreadable"]):
        sys.exit(1)
    short = run.counts["to review"] and (require or min_confidence)
    if not watch and (short or run.counts["waiting"]):
        sys.exit(options.BELOW_THE_BAR)


def _watch(source: Source, run: _Run) -> None:
    show.say(f"Watching {source.path}. Ctrl-C stops it.")
    complaint = None
    with suppress(KeyboardInterrupt):
        while True:
            try:
                items = source.fresh()
            except InputError as error:  # it may be whole again at the next look
                if complaint != (complaint := str(error)):
                    show.say(complaint, "warning")
                items = []
            if items and sum(1 for _ in run.go(items)):
                show.say(run.summary())
            time.sleep(WATCH_EVERY)


@click.command("eval")
@_shared
@options.as_json
def eval_command(as_json: bool, **given: Any) -> None:
    """Run a batch, and score it against each row's `expected`.

    A label becomes feedback only after its row is decided. No drafter or check ever sees one.
    """
    source, items = _read(given)
    if all(item.expected is None for item in items):
        raise InputError(f'no row of {source.path} has "expected". Add labels, or use `batch`.')
    scores, started = Scores(), time.monotonic()
    with _running(source, given, None, scoring=True) as run:
        for handled in run.go(items):
            if handled.story:
                scores.add(handled.story, handled.label)
    counts = {name: run.counts[name] for name in ("unreadable", "resumed")}
    report = scores.report() | counts | {"seconds": round(time.monotonic() - started, 1)}
    show.json_out(report) if as_json else click.echo(figures.report_text(report))
    sys.exit(bool(run.counts["unreadable"]))
