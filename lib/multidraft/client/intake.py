"""Teaching, review, the report and export, for a program."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from multidraft.app.intake.placing import Place
from multidraft.app.intake.records import Columns
from multidraft.app.intake.sources import Source
from multidraft.app.jobs import JobAtHand, settle_verdicts
from multidraft.app.reviewing.report import report_on
from multidraft.app.reviewing.review import Review
from multidraft.app.rows import export
from multidraft.app.rows.review import ReviewItem, review_queue
from multidraft.app.rows.row import JobRow
from multidraft.app.session import Session
from multidraft.app.submitter import OWN_ROWS
from multidraft.app.teaching import lesson
from multidraft.app.teaching.columns import NamedColumns
from multidraft.app.teaching.known import read_known
from multidraft.base.errors import Error, InputError
from multidraft.base.home import StrPath
from multidraft.client.given import examples_in
from multidraft.client.shape import Shape

logger = logging.getLogger(__name__)


def teach(
    session: Session,
    shape: Shape,
    examples: Iterable[Mapping[str, Any]] | StrPath,
    expected: StrPath | None,
) -> int:
    problems: list[str] = []
    topology = session.topology
    if isinstance(examples, str | PathLike):
        source = Source(Path(examples), topology, session.store.home, Columns(), None)
        answers = Path(expected) if expected else None
        known = read_known(source, answers, topology, NamedColumns())
        if known.problems:
            raise InputError(known.problems[0])
        rows = lesson.teach(session, source, known, logger.info, problems.append)
    elif expected is None:
        items = examples_in(examples, shape, topology)
        rows = lesson.teach_items(session, Place(OWN_ROWS), items, problems.append)
    else:
        raise InputError('`expected` is a table for a folder. Give each example its "expected".')
    with closing(rows):
        taught = sum(rows)
    session.wait_until_learned()
    if problems:
        raise Error(f"{taught} were taught, and {len(problems)} not. The first: {problems[0]}")
    return taught


def review(session: Session, most: int) -> list[ReviewItem]:
    if JobAtHand(session.topology, None).plans_its_review:
        return Review(session).next(most)
    standing = review_queue(session.store, session.topology.name, limit=most).items
    return standing or Review(session).next(most)  # which waits for rows that are being drafted


def report(session: Session) -> dict[str, Any]:
    _settle(session)
    plain: dict[str, Any] = msgspec.to_builtins(report_on(session.store, session.topology))
    return plain


def rows(session: Session, settled: bool) -> Iterator[JobRow]:
    _settle(session)
    return iter(export.Export(session.store, session.topology.name, settled_only=settled))


def save(session: Session, path: Path, settled: bool, iso_dates: bool) -> int:
    _settle(session)
    if path.resolve().is_relative_to(session.store.home.path):
        raise InputError(f"{path} is inside the home. Name another file.")
    form = export.format_of(path)
    job = session.topology.name
    chosen = export.Export(
        session.store, job, settled_only=settled, iso_dates=iso_dates or form == "xlsx"
    )
    if warning := chosen.check_destination(path):
        logger.warning("%s", warning)
    export.save(chosen, [session.topology.task], path, form)
    return chosen.statuses.total()


def _settle(session: Session) -> None:
    settle_verdicts(session.store, [JobAtHand(session.topology, None)])
