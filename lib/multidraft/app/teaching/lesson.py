"""Having known rows read, and recording each one's answer as feedback (rule 21)."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from multidraft.app import feedback
from multidraft.app.history import TAUGHT
from multidraft.app.intake.batch import Batch
from multidraft.app.intake.handled import Handled
from multidraft.app.intake.item import Item
from multidraft.app.intake.moves import record_moves
from multidraft.app.intake.placing import BatchOptions, Place
from multidraft.app.intake.sources import Source
from multidraft.app.session import Session
from multidraft.app.teaching.known import Known
from multidraft.base.errors import InputError
from multidraft.formats import records as r
from multidraft.learning.versions import Versions

Tell = Callable[[str], object]


def teach(
    session: Session, source: Source, known: Known, on_move: Tell, on_failure: Tell
) -> Generator[bool, None, None]:
    """As `teach_items`, for a file or a folder. `on_move` is told where that was before."""
    for old_origin in record_moves(session.store, session.topology, source, known.inputs):
        on_move(old_origin)
    yield from teach_items(session, source.place, known.items, on_failure, source.is_gone)


def teach_items(
    session: Session,
    place: Place,
    items: Sequence[Item],
    on_failure: Tell,
    is_gone: Callable[[str], bool] = lambda _row: False,
) -> Generator[bool, None, None]:
    """For each row, whether it was taught. `on_failure` is told why one was not."""
    options = BatchOptions(taught=True, retry_failed=True)
    batch = Batch(session, place, options, lambda _reason: None, is_gone)
    labels: list[feedback.Label] = []
    try:
        with closing(batch.run(items)) as rows:
            for handled in rows:
                try:
                    labels.append(_label_for(session, handled))
                except InputError as error:
                    on_failure(handled.problem or f"{handled.item.place}: {error}")
                    yield False
                else:
                    yield True
    finally:  # all at once, so that the Learner trains once
        feedback.record_labels(session.store, labels)


def _label_for(session: Session, handled: Handled) -> feedback.Label:
    story = handled.story
    if story is None or story.reply is None:
        raise InputError("it was cancelled, or waits for the operator. Teach it again later.")
    if story.submitted.taught and story.reply.record.error:
        raise InputError(story.reply.record.error)
    return feedback.label_for(session.store, story, handled.item.expected, TAUGHT)


def learned_so_far(session: Session) -> r.Learned | None:
    """Waits until every label is learned. None if the job has no Learner, or no label."""
    session.wait_until_learned()
    latest = Versions(session.store.log, session.topology).latest()
    return latest.record if latest else None
