"""A reviewer's act on a row. It holds only if the row is still as the reviewer saw it.

Nothing here gives the verdicts that a label earns: see `bounding.settling.settle`.
"""

from typing import Any, NamedTuple

from msgspec.structs import replace

from multidraft.app import feedback
from multidraft.app.forms import Field, blank_fields, form_of, read_form, require_fit
from multidraft.app.request_store import RequestStore
from multidraft.app.rows import act_tables
from multidraft.app.rows.row import JobRow
from multidraft.base.errors import InputError
from multidraft.base.values import digest
from multidraft.formats import records as r
from multidraft.formats.answers import with_iso_dates
from multidraft.log import Entry
from multidraft.story.story import Story, stories
from multidraft.topology import Topology

_ROW = f"""
    SELECT rows.job, rows.content, rows.feedback,
        (SELECT max(position) FROM acts WHERE position IN ({act_tables.ON_THE_ROW})
            AND kind IN {tuple(kind.kind for kind in act_tables.RULINGS)}),
        rows.feedback IS NULL AND (rows.accepted OR grounds IS 'spot check'),
        rows.feedback IS NULL AND EXISTS (
            SELECT 1 FROM frozen JOIN audits ON audits.id = frozen.audit
            WHERE frozen.request = rows.request AND drawn AND audits.state = 'open'
        )
    FROM rows LEFT JOIN requests ON requests.id = rows.request WHERE rows.id = ?1
"""
_IS_EVIDENCE = """
    SELECT 1 FROM requests JOIN frozen ON frozen.request = requests.id
    JOIN audits ON audits.id = frozen.audit
    WHERE requests.row = ? AND turn IS NOT NULL AND audits.state = 'certified' AND certified_at > ?
"""


class NoSuchRow(InputError):
    """No row has this number."""


class RowChanged(InputError):
    """Someone has ruled on the row, or its input was replaced, since it was shown."""


class RowNow(NamedTuple):
    id: int  # in the row index
    job: str
    row: JobRow
    version: str  # changes with its content, and with each act on it
    feedback_at: int | None  # the position of the feedback that holds
    last_ruling_at: int | None
    is_spot_check: bool
    is_drawn: bool  # for an open audit, which waits for its label

    @property
    def seen(self) -> "Seen":
        return Seen(self.id, self.row.request, self.version)

    @property
    def is_checked_whole(self) -> bool:
        """Its label speaks for rows that nobody sees, so no field of it may go unread."""
        return self.is_drawn or self.is_spot_check


class Seen(NamedTuple):
    """A row as it was shown. It may have been drafted again since, which changes nothing."""

    row_id: int
    request: str | None
    version: str


class Proposal(NamedTuple):
    """An answer that fits the task, with whatever speaks against it."""

    feedback: r.Feedback
    warnings: list[str]


def row_now(store: RequestStore, row_id: int) -> RowNow:
    index = store.rows()
    with index.tables.reading():
        found = index.tables.select(_ROW, row_id)
        if not found:
            raise NoSuchRow(f"there is no row {row_id}.")
        (row,) = index.with_ids([row_id])
    job, content, feedback_at, ruling_at, is_spot_check, is_drawn = found[0]
    version = digest([row.id, content, ruling_at])
    return RowNow(
        row_id, job, row, version, feedback_at, ruling_at, bool(is_spot_check), bool(is_drawn)
    )


def form_for(topology: Topology, story: Story | None, like: Any) -> Field:
    """By the job's schema as it is now, which may have gained a label since the row was drafted."""
    task = topology.for_request(story.submitted).task if story else topology.task
    return form_of(task.schema, like)


def propose(store: RequestStore, topology: Topology, seen: Seen, filled: Any, via: str) -> Proposal:
    """Read a filled form. Raises InputError if it breaks the schema; a failed check only warns."""
    story = _story_seen(store, seen)
    form = form_for(topology, story, row_now(store, seen.row_id).row.answer)
    answer = read_form(filled, form, topology.task.conventions)
    warnings = [f"{name} is empty" for name in blank_fields(answer, form)]
    task = topology.task
    try:
        if story is None:  # no document can settle a date later
            answer = with_iso_dates(answer, task.schema, task.conventions)
            return Proposal(feedback.fitted(topology, answer, via), warnings)
        label = feedback.label_for(store, story, answer, via).feedback
    except InputError:
        require_fit(answer, task.schema, filled)  # which names the field, if one is to blame
        raise
    return Proposal(label, warnings + feedback.objections_to(store, story, label))


def rule(store: RequestStore, seen: Seen, ruling: r.Feedback) -> None:
    """Record feedback on a row, or raise RowChanged."""
    signed = replace(ruling, user=store.user)
    story = _story_seen(store, seen)

    def entries() -> list[Entry]:
        now = _unchanged(store, seen)
        if story is None:
            return [Entry(r.INPUT, r.Entered(now.job, now.row.origin or "", now.row.id, signed))]
        feedback.require_decided(story)
        return [feedback.entry_for(story, signed)]

    store.append_checked(entries, outdated_by=act_tables.RULINGS)


def undo(store: RequestStore, seen: Seen, via: str) -> None:
    """Take back the feedback that holds for a row, if it is the caller's own."""

    def entries() -> list[Entry]:
        now = _unchanged(store, seen)
        if now.feedback_at is None:
            raise InputError(f"{now.row.id} has no feedback to take back.")
        if now.row.reviewed_by != store.user:
            raise InputError(
                f"{now.row.reviewed_by or 'someone else'} reviewed {now.row.id}, so you cannot "
                "take that back. Correct the row instead."
            )
        if store.rows().tables.select(_IS_EVIDENCE, now.id, now.feedback_at):
            raise InputError(
                f"an audit's result rests on the check of {now.row.id}, so that cannot be taken "
                "back. If it was mistaken, correct the row."
            )
        (given,) = store.log.read(r.INPUT, now.feedback_at - 1, 1)
        return [Entry(r.INPUT, r.Retracted(via, store.user), given.request, cause=given.id)]

    store.append_checked(entries, outdated_by=(*act_tables.RULINGS, r.Certified))


def _unchanged(store: RequestStore, seen: Seen) -> RowNow:
    now = row_now(store, seen.row_id)
    if now.version == seen.version:
        return now
    if now.feedback_at is None:
        change = "was replaced, or a review of it was taken back,"
    else:
        change = f"was {_DONE[now.row.status]} by {now.row.reviewed_by or 'someone else'}"
    raise RowChanged(f"{now.row.id} {change} since you opened it. Nothing of yours was saved.")


_DONE = {
    "confirmed": "confirmed",
    "corrected": "corrected",
    "wrong": "marked as wrong",
    "dismissed": "dismissed",
    "taught": "taught",
}


def _story_seen(store: RequestStore, seen: Seen) -> Story | None:
    now = _unchanged(store, seen)
    if now.row.request is None:
        return None
    request = seen.request or ""
    sql = "SELECT 1 FROM requests JOIN rows ON rows.id = row AND rows.content = requests.content"
    if not store.rows().tables.select(f"{sql} WHERE requests.id = ? AND row = ?", request, now.id):
        raise InputError(f'"{request}" is no request of {now.row.id}. Open the row again.')
    return stories(store.log, [request])[request]
