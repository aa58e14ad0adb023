"""The command `eval`."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from multidraft.app.evaluation.played_review import Player
from multidraft.app.evaluation.scoring import Scores
from multidraft.app.intake.handled import Handled
from multidraft.app.intake.item import Item
from multidraft.app.intake.placing import BatchOptions
from multidraft.app.intake.run import BatchRun
from multidraft.app.intake.sources import Source
from multidraft.app.teaching.columns import NamedColumns
from multidraft.app.teaching.known import read_known
from multidraft.base.errors import InputError
from multidraft.cli import batches, exit_codes, figures, options, show

AT_A_TIME = 50


@click.command("eval")
@batches.shared_options
@options.expected
@options.expected_column
@click.option(
    "--review", "plays", is_flag=True, help="Give only the labels that `review` would ask for."
)
@click.option(
    "--at-a-time",
    type=click.IntRange(min=1),
    default=AT_A_TIME,
    metavar="N",
    help=f"With --review, the most rows in a turn. Default: {AT_A_TIME}.",
)
@options.as_json
def eval_command(
    expected: Path | None,
    expected_column: str | None,
    plays: bool,
    at_a_time: int,
    as_json: bool,
    **shared: Any,
) -> None:
    """Run a batch, and score it against each row's `expected`.

    A label becomes feedback only after its row is decided. No drafter or check ever sees one.
    """
    arguments = batches.SharedArguments(**shared)
    if plays and arguments.output:
        raise InputError("--review writes no results. Run `multidraft export` after it.")
    source = batches.source_of(arguments)
    items = _labelled_items(source, arguments, expected, expected_column)
    batch_options = BatchOptions(
        fresh=arguments.fresh, retry_failed=arguments.retry_failed, scoring=not plays
    )
    started = time.monotonic()
    with batches.running(arguments, source, batch_options, None) as run:
        run.recognise_input(items)
        report = _play(run, source, items, at_a_time) if plays else _score(run, items)
    unreadable = run.tally.endings["unreadable"]
    report |= {
        "unreadable": unreadable,
        "resumed": run.tally.resumed,
        "seconds": round(time.monotonic() - started, 1),
    }
    if as_json:
        show.json_out(report)
    else:
        click.echo(figures.report_text(report, with_curve=bool(source.topology.learner)))
        if source.topology.accept.max_error is not None and not plays:
            show.say("Every row got its label, so no audit was needed. --review plays one.")
    sys.exit(exit_codes.PROBLEM_FOUND if unreadable else exit_codes.SUCCESS)


def _labelled_items(
    source: Source, arguments: batches.SharedArguments, expected: Path | None, column: str | None
) -> list[Item]:
    if expected is None and column is None:
        items = list(source.require_items())
        if all(item.expected is None for item in items):
            raise InputError(f'no row of {source.path} has "expected". Add labels, or use `batch`.')
        return items
    named = NamedColumns(arguments.text_column, arguments.id_column, column)
    known = read_known(source, expected, source.topology, named)
    for problem in known.problems:
        show.say(problem, "warning")
    answers = {item.id: item.expected for item in known.items}
    return [replace(item, expected=answers.get(item.id)) for item in known.inputs]


def _score(run: BatchRun, items: Sequence[Item]) -> dict[str, Any]:
    scores = Scores()

    def score(handled: Handled) -> None:
        if handled.story:
            scores.add(handled.story, handled.label, bool(handled.accepted))

    batches.answer_all(run, items, results_on_screen=False, on_row=score)
    return scores.report() | {"curve": [point._asdict() for point in scores.curve()]}


def _play(run: BatchRun, source: Source, items: Sequence[Item], at_a_time: int) -> dict[str, Any]:
    def tell(seen: int) -> None:
        show.say(f"{seen} of {len(items)} rows reviewed")

    run.queue(items)
    return Player(run.session, source.origin, items).play(at_a_time, tell).report()
