"""The command `teach`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from multidraft.app.intake.records import Columns
from multidraft.app.intake.sources import Source
from multidraft.app.processes import topology_for
from multidraft.app.session import Session
from multidraft.app.teaching.columns import NamedColumns
from multidraft.app.teaching.known import UNSEEN_ADVICE, Known, read_known
from multidraft.app.teaching.lesson import learned_so_far, teach
from multidraft.base.home import Home
from multidraft.cli import exit_codes, options, show
from multidraft.cli.batch_progress import Messages, progress
from multidraft.formats import records as r
from multidraft.topology import Topology


@click.command("teach")
@click.argument("path", metavar="INPUT", type=Path)
@options.expected
@options.text_column
@options.expected_column
@options.id_column
@options.topology
@options.model
@options.by
@options.home
def teach_command(
    path: Path,
    expected: Path | None,
    text_column: str | None,
    expected_column: str | None,
    id_column: str,
    topology_file: Path | None,
    model: str | None,
    by: str | None,
    home: Home,
) -> None:
    """Take rows whose answers are known, and return once they are learned.

    Nothing is drafted for them, and they are neither reviewed nor exported.
    """
    topology = topology_for(home, topology_file, model)
    source = Source(path, topology, home, Columns(), None)
    named = NamedColumns(text_column, id_column, expected_column)
    known = read_known(source, expected, topology, named)
    _tell_of(known, source, topology)
    taught = 0
    with Session(home, topology_file, model, by) as session:
        messages = Messages()
        rows = teach(session, source, known, messages.moved, messages.failed)
        with progress(len(known.items)) as advance, closing(rows):
            for was_taught in rows:
                taught += was_taught
                advance()
        left_out = len(known.problems) + len(known.items) - taught
        show.say(_summary(taught, left_out, known.unanswered))
        if learned := learned_so_far(session):
            _tell_what_was_learned(learned)
    sys.exit(exit_codes.PROBLEM_FOUND if left_out else exit_codes.SUCCESS)


def _tell_of(known: Known, source: Source, topology: Topology) -> None:
    for note in known.notes:
        show.say(note)
    if known.unseen:
        rows = show.counted(known.unseen, "exported row")
        show.say(f"passed over {rows} that nobody has confirmed. {UNSEEN_ADVICE}", "warning")
    for warning in source.warnings:
        show.say(warning, "warning")
    if not topology.learner and not topology.episodic:
        show.say("the rows are kept, but nothing learns from them. Add [[learner]].", "warning")
    for problem in known.problems:
        show.say(problem, "failed")


def _summary(taught: int, left_out: int, unanswered: int) -> str:
    parts = [f"Taught {show.counted(taught, 'row')}"]
    if left_out:
        parts.append(f"{left_out} failed")
    if unanswered:
        parts.append(f"{unanswered} had no answer")
    return f"{'; '.join(parts)}."


def _tell_what_was_learned(learned: r.Learned) -> None:
    show.say(f"Learned from {show.counted(learned.examples, 'example')} in all.")
    for method in learned.methods:
        if not method.has_learned:
            show.say(f"  {method.name}: too few examples yet")
        elif method.tried:
            show.say(f"  {method.name}: right on {method.right} of {method.tried} held out")
