"""Taking a job's sample documents to a table, to show a newcomer what it is for."""

import shlex
import sys
from contextlib import closing
from pathlib import Path

from multidraft.app.intake.placing import BatchOptions
from multidraft.app.intake.records import Columns
from multidraft.app.intake.run import BatchRun
from multidraft.app.intake.sources import Source
from multidraft.app.rows.row import JobRow
from multidraft.app.session import Session
from multidraft.app.teaching.columns import NamedColumns
from multidraft.app.teaching.known import read_known
from multidraft.app.teaching.lesson import teach
from multidraft.base.home import Home
from multidraft.cli import show
from multidraft.cli.batch_progress import Messages
from multidraft.cli.batches import answer_all
from multidraft.formats.schemas import fields_of
from multidraft.story.job_identity import JOB_FILE

KNOWN = "known.jsonl"
INBOX = "inbox"
OWN_HOME = ".multidraft"


def show_job(folder: Path, model: str | None) -> None:
    """Its home is in its folder, so that commands which are run there find it."""
    with Session(Home.find(folder / OWN_HOME), folder / JOB_FILE, model) as session:
        if (folder / KNOWN).exists():
            _teach(session, folder / KNOWN)
        rows = _answer(session, folder / INBOX)
    fields = list(fields_of(session.topology.task.schema or {}))
    header = ["FILE", *map(str.upper, fields or ["answer"]), "STATUS"]
    show.print_table(header, [[row.id, *_cells(row, fields), row.status] for row in rows])
    program = shlex.quote(str(Path(sys.executable).with_name("multidraft")))
    show.say("\nTo see each value on its page, correct it, or upload files of your own, run:")
    show.say(f"  cd {shlex.quote(str(folder))} && {program} serve")


def _teach(session: Session, path: Path) -> None:
    source = Source(path, session.topology, session.store.home, Columns(), None)
    known = read_known(source, None, session.topology, NamedColumns())
    show.say(f"\nLearning from {show.counted(len(known.items), 'known answer')}...")
    messages = Messages()
    list(teach(session, source, known, messages.moved, messages.failed))
    session.wait_until_learned()


def _answer(session: Session, inbox: Path) -> list[JobRow]:
    source = Source(inbox, session.topology, session.store.home, Columns(), None)
    items = source.require_items()
    show.say(f"Reading {show.counted(len(items), 'file')} in {inbox}...\n")
    with closing(BatchRun(session, source, BatchOptions(), Messages(), None, None)) as run:
        run.recognise_input(items)
        answer_all(run, items, results_on_screen=True)
    rows = session.store.rows().all(session.topology.name, iso_dates=True)
    return [row for row in rows if row.origin == source.origin]


def _cells(row: JobRow, fields: list[str]) -> list[object]:
    if not fields:
        return [row.answer]
    values = [(row.answer or {}).get(name) for name in fields]
    return [f"{value:.2f}" if _is_in_cents(value) else value for value in values]


def _is_in_cents(value: object) -> bool:
    return isinstance(value, float) and round(value, 2) == value
