"""Looking rows up. The index is derived from the log, so no question here scans the log."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from multidraft.app.rows.row import (
    EVERY_ROW,
    NO_DEMANDS,
    Correction,
    Demands,
    JobRow,
    RowFilter,
    Status,
    cause_in,
)
from multidraft.app.rows.search import Search
from multidraft.app.rows.tables import RowTables
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.formats.answers import coerce, with_iso_dates
from multidraft.log import Log
from multidraft.log.base import PAGE
from multidraft.story.job_identity import DeclaredTopologies
from multidraft.story.projection import as_json
from multidraft.story.result import State
from multidraft.story.story import Story

# In every query that is built from these, ?1 and ?2 are the caller's demands.
ACCEPTED_UNDER_DEMANDS = """(
    SELECT accepts(
        coalesce(?1, required_outcome), coalesce(?2, required_confidence), outcome, confidence
    ) AND (max_error IS NULL OR requests.accepted)
    FROM requests WHERE requests.id = rows.request AND requests.accepted IS NOT NULL
)"""
# Whether an audit or a spot check needs the answer of this request to stay as it is.
_IS_HELD = """(grounds IS 'spot check' OR EXISTS (
    SELECT 1 FROM frozen JOIN audits ON audits.id = frozen.audit
    WHERE frozen.request = requests.id AND state = 'open'
))"""
WAITS = f"status = 'to review' AND reviewable AND NOT {_IS_HELD}"
_STATUS = f"""CASE
    WHEN ?1 IS NULL AND ?2 IS NULL OR status NOT IN ('accepted', 'to review') THEN status
    WHEN {ACCEPTED_UNDER_DEMANDS} THEN 'accepted'
    ELSE 'to review'
END"""
_DUPLICATE_OF = """(
    SELECT twin.name FROM rows twin
    WHERE twin.content = rows.content AND twin.job = rows.job AND twin.position < rows.position
        AND twin.status != 'taught'
    ORDER BY twin.position LIMIT 1
)"""
# What a search covers of a row that has feedback, or no request. It is slow, but they are few.
_ALL_WORDS = """(
    coalesce((SELECT words FROM requests WHERE requests.id = rows.request), folded(name))
    || ' ' || folded(coalesce(unreadable, '')) || words_in_json(unread_columns)
    || words_in_json((SELECT answer FROM feedback WHERE position = rows.feedback))
)"""
_SELECT_ROWS = f"""
    SELECT rows.position, name, origin, {_STATUS}, unreadable, {_DUPLICATE_OF}, rows.request,
        state, outcome, confidence, error, text, requests.answer, feedback.answer, declared,
        own_schema, max_error, grounds, audit, feedback.user,
        coalesce(columns, unread_columns, '{{}}')
    FROM rows
    LEFT JOIN requests ON requests.id = rows.request
    LEFT JOIN feedback ON feedback.position = rows.feedback
"""


class _Selected(NamedTuple):
    """One result of _SELECT_ROWS. Answers and the schema are JSON text."""

    position: int
    name: str
    origin: str | None
    status: Status
    unreadable: str | None
    duplicate_of: str | None
    request: str | None
    state: State
    outcome: r.Outcome | None
    confidence: float | None
    error: str | None
    text: str
    answer: str
    correction: str | None
    declared: str | None
    own_schema: str | None
    max_error: float | None
    grounds: r.Grounds | None
    audit: str | None
    reviewed_by: str | None
    columns: str


class LastRequest(NamedTuple):
    """The newest request of a batch row, cancelled or not."""

    request: str
    content: str
    submitted_at: float
    row_id: int
    columns: str  # as JSON
    status: Status | None  # the row's, if that follows from an answer of this very request
    declared: str | None


@dataclass(frozen=True)
class KnownInput:
    """A file or folder that a job has had as a batch's input."""

    origin: str
    inode: str | None


class RowIndex:
    """The rows as they were at the last `catch_up`. Safe to share between threads."""

    def __init__(self, home: Home, log: Log, declared: DeclaredTopologies) -> None:
        self.tables = RowTables(home, log, declared)
        self._declared = declared

    def catch_up(self, seconds: float | None = None) -> bool:
        """Take in what the log has gained. Returns False if `seconds` ran out first."""
        return self.tables.catch_up(seconds)

    def drop_pruned_text(self) -> None:
        """Catch up, and leave no copy of what was pruned in the index's files."""
        self.tables.catch_up()
        self.tables.select("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.tables.close()

    def all(
        self,
        job: str | None,
        demands: Demands = NO_DEMANDS,
        iso_dates: bool = False,
        wanted: RowFilter = EVERY_ROW,
    ) -> Iterator[JobRow]:
        """The rows of one job, or of every job, oldest first. Taught rows are left out."""
        if wanted != EVERY_ROW:
            yield from self.with_ids(self.matching(job, wanted), demands, iso_dates)
            return
        where = "rows.position > ?3 AND status != 'taught' AND (?4 IS NULL OR rows.job = ?4)"
        after = 0
        while page := self._select(where, demands, after, job):
            for selected in page:
                yield self._row(selected, iso_dates)
            after = page[-1].position

    def matching(self, job: str | None, wanted: RowFilter) -> list[int]:
        """The ids of the rows that `all` gives, oldest first."""
        where = """status != 'taught' AND (?1 IS NULL OR job = ?1)
            AND (?2 IS NULL OR status = ?2) AND (?3 IS NULL OR origin = ?3)"""
        search = Search.of(wanted.search, first=4)
        if search.words:
            where += f""" AND (
                request IN (SELECT id FROM requests WHERE {search.found_in("words")})
                OR (feedback IS NOT NULL OR request IS NULL) AND {search.found_in(_ALL_WORDS)}
            )"""
        sql = f"SELECT id FROM rows WHERE {where} ORDER BY position"
        found = self.tables.select(sql, job, wanted.status, wanted.origin, *search.words)
        return [row_id for (row_id,) in found]

    def named(
        self, job: str, origin: str, names: Iterable[str], demands: Demands = NO_DEMANDS
    ) -> Iterator[JobRow]:
        """These rows of one input, in the order of `names`."""
        where = """rows.id IN (
            SELECT id FROM rows
            WHERE job = ?3 AND origin = ?4 AND name IN (SELECT value FROM json_each(?5))
        )"""
        todo = iter(names)
        while wanted := list(islice(todo, PAGE)):
            page = self._select(where, demands, job, origin, as_json(wanted))
            by_name = {selected.name: selected for selected in page}
            yield from (self._row(by_name[name]) for name in wanted if name in by_name)

    def with_ids(
        self, row_ids: Sequence[int], demands: Demands = NO_DEMANDS, iso_dates: bool = False
    ) -> Iterator[JobRow]:
        """The rows with these ids of the table `rows`, which must come oldest first."""
        where = "rows.id IN (SELECT value FROM json_each(?3))"
        for start in range(0, len(row_ids), PAGE):
            page = self._select(where, demands, as_json(row_ids[start : start + PAGE]))
            yield from (self._row(selected, iso_dates) for selected in page)

    def statuses(self, row_ids: Sequence[int]) -> dict[int, Status]:
        sql = "SELECT id, status FROM rows WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.tables.select(sql, as_json(row_ids)))

    def texts(self, row_ids: Sequence[int]) -> dict[int, str]:
        sql = """SELECT rows.id, text FROM rows JOIN requests ON requests.id = rows.request
            WHERE rows.id IN (SELECT value FROM json_each(?))"""
        return dict(self.tables.select(sql, as_json(row_ids)))

    def reading_errors(self, row_ids: Sequence[int]) -> dict[int, str]:
        """For those of the rows that wait with no text, why none could be read."""
        sql = """SELECT rows.id, coalesce(unreadable, error)
            FROM rows LEFT JOIN requests ON requests.id = rows.request
            WHERE rows.id IN (SELECT value FROM json_each(?))
                AND (status = 'unreadable' OR status = 'to review' AND text = '')"""
        found = self.tables.select(sql, as_json(row_ids))
        return {row_id: cause_in(error) or "no text was read" for row_id, error in found}

    def row_id(self, job: str, origin: str, name: str) -> int | None:
        sql = "SELECT id FROM rows WHERE job = ? AND origin = ? AND name = ?"
        found = self.tables.select(sql, job, origin, name)
        return int(found[0][0]) if found else None

    def row_of_request(self, request: str) -> int:
        ((row_id,),) = self.tables.select("SELECT row FROM requests WHERE id = ?", request)
        if row_id is None:
            raise InputError(f"request {request} is a delivery. Name the row that it delivers.")
        return int(row_id)

    def content_of(self, request: str) -> str:
        """The hash of its input."""
        ((content,),) = self.tables.select("SELECT content FROM requests WHERE id = ?", request)
        return str(content)

    def unread_rows(self, name: str) -> list[int]:
        """The ids of the rows of this name that have no request, since they could not be read."""
        sql = "SELECT id FROM rows WHERE name = ? AND request IS NULL"
        return [row_id for (row_id,) in self.tables.select(sql, name)]

    def counts(self, job: str | None) -> dict[Status, int]:
        """How many rows have each status."""
        sql = "SELECT status, count(*) FROM rows WHERE ?1 IS NULL OR job = ?1 GROUP BY status"
        return dict(self.tables.select(sql, job))

    def jobs(self) -> set[str]:
        """Those that have had a batch."""
        return {job for (job,) in self.tables.select("SELECT DISTINCT job FROM inputs")}

    def waiting(self, job: str, unless_by: str | None) -> list[str]:
        """The requests of the rows that wait for a person and are not held, oldest first.

        `unless_by` leaves out those that were decided with this version of what was learned.
        """
        sql = f"""SELECT request FROM rows JOIN requests ON requests.id = rows.request
            WHERE rows.job = ? AND {WAITS} AND (?2 IS NULL OR learned IS NOT ?2)
            ORDER BY rows.position"""
        return [request for (request,) in self.tables.select(sql, job, unless_by)]

    def waiting_among(self, requests: Sequence[str]) -> set[str]:
        """Those of them that `waiting` has."""
        sql = f"""SELECT requests.id FROM requests CROSS JOIN rows ON rows.id = requests.row
            WHERE requests.id IN (SELECT value FROM json_each(?))
                AND rows.request = requests.id AND {WAITS}"""
        return {request for (request,) in self.tables.select(sql, as_json(requests))}

    def still_needed(self) -> set[str]:
        """The requests that a person may yet be asked about, in jobs with an error bound.

        And a delivery that has failed: the next try needs its row, and what the others did.
        """
        sql = """SELECT request FROM rows JOIN requests ON requests.id = rows.request
            WHERE status = 'to review' AND max_error IS NOT NULL
            UNION SELECT id FROM settlements JOIN requests ON delivers = settlements.position
            WHERE is_latest AND stage != 'delivered'
            UNION SELECT request FROM settlements JOIN rows ON rows.id = settlements.row
            WHERE is_latest AND stage IN ('failed', 'under way')"""
        return {request for (request,) in self.tables.select(sql)}

    def requests_in_conversation(self, job: str, conversation: str) -> list[str]:
        """The turns of a conversation, oldest first."""
        sql = "SELECT id FROM requests WHERE job = ? AND conversation = ? ORDER BY position"
        return [request for (request,) in self.tables.select(sql, job, conversation)]

    def request_of_row(self, name: str, unique: bool = False) -> str | None:
        """The request that answers the batch row with this id.

        If several inputs have such a row it is the newest, or with `unique`, an error.
        """
        sql = """SELECT origin, requests.id FROM rows JOIN requests ON requests.row = rows.id
            WHERE name = ? AND row_name = name AND (request IS NULL OR request = requests.id)
            GROUP BY rows.id ORDER BY max(requests.position) DESC"""
        found = self.tables.select(sql, name)
        if unique and len(found) > 1:
            options = " or ".join(f"{request} ({origin})" for origin, request in found)
            raise InputError(f'"{name}" is a row of several inputs. Name its request: {options}.')
        return str(found[0][1]) if found else None

    def correction_for(self, story: Story) -> Correction | None:
        """The latest feedback on the content that this request's row had."""
        found = self.tables.select("SELECT row FROM requests WHERE id = ?", story.id)
        return self.tables.correction(found[0][0], story.submitted.content) if found else None

    def last_request(self, job: str, origin: str, name: str) -> LastRequest | None:
        return self.last_requests(job, origin, [name]).get(name)

    def last_requests(self, job: str, origin: str, names: Sequence[str]) -> dict[str, LastRequest]:
        """By the rows' names. A row that has never been asked is left out."""
        sql = """SELECT name, requests.id, requests.content, at, rows.id, columns,
                CASE WHEN state = 'done' AND rows.request = requests.id AND NOT (pruned OR taught)
                    THEN status END,
                declared
            FROM (SELECT value FROM json_each(?3)) wanted
            CROSS JOIN rows ON rows.job = ?1 AND origin = ?2 AND name = wanted.value
            CROSS JOIN requests
                ON requests.position = (SELECT max(position) FROM requests WHERE row = rows.id)"""
        found = self.tables.select(sql, job, origin, as_json(names))
        return {columns[0]: LastRequest._make(columns[1:]) for columns in found}

    def inputs(self, job: str | None) -> list[KnownInput]:
        """The newest first."""
        sql = """SELECT origin, inode FROM inputs
            WHERE origin IS NOT NULL AND (?1 IS NULL OR job = ?1) ORDER BY rowid DESC"""
        return [KnownInput(*found) for found in self.tables.select(sql, job)]

    def count_submitted(self, job: str, origin: str) -> int:
        """How many rows an input has, apart from those that cannot be read."""
        sql = "SELECT count(request) FROM rows WHERE job = ? AND origin = ?"
        return int(self.tables.select(sql, job, origin)[0][0])

    def count_moves_from(self, job: str, origin: str) -> int:
        """How many inputs have been at this path, and moved away."""
        sql = "SELECT count(*) FROM moves WHERE job = ? AND old_origin = ?"
        return int(self.tables.select(sql, job, origin)[0][0])

    def unreadable(self, job: str, origin: str) -> r.Unreadable:
        """The rows that the last batch on an input could not read."""
        sql = """SELECT name, unreadable, unread_columns FROM rows INDEXED BY unreadable_rows
            WHERE unreadable IS NOT NULL AND job = ? AND origin = ? ORDER BY position"""
        found = self.tables.select(sql, job, origin)
        problems = {name: problem for name, problem, _ in found}
        columns = {name: msgspec.json.decode(cells) for name, _, cells in found if cells}
        return r.Unreadable(job, origin, problems, columns)

    def _select(self, where: str, demands: Demands, *parameters: object) -> list[_Selected]:
        """One page. The parameters of `where` are numbered from 3."""
        sql = f"{_SELECT_ROWS} WHERE {where} ORDER BY rows.position LIMIT {PAGE}"
        found = self.tables.select(sql, demands.require, demands.min_confidence, *parameters)
        return [_Selected(*columns) for columns in found]

    def _row(self, selected: _Selected, iso_dates: bool = False) -> JobRow:
        if selected.request is None:
            return JobRow(
                selected.name,
                selected.status,
                answer=msgspec.json.decode(selected.correction or "null"),
                error=selected.unreadable,
                origin=selected.origin,
                reviewed_by=selected.reviewed_by,
                columns=msgspec.json.decode(selected.columns),
            )
        is_accepted = selected.status == "accepted"
        return JobRow(
            id=selected.name,
            status=selected.status,
            answer=self._answer(selected, iso_dates),
            outcome=selected.outcome,
            confidence=selected.confidence,
            state=selected.state,
            error=selected.error,
            duplicate_of=selected.duplicate_of,
            origin=selected.origin,
            request=selected.request,
            text=selected.text,
            max_error=selected.max_error,
            grounds=selected.grounds if is_accepted else None,
            audit=selected.audit if is_accepted else None,
            reviewed_by=selected.reviewed_by,
            columns=msgspec.json.decode(selected.columns),
        )

    def _answer(self, selected: _Selected, iso_dates: bool) -> Any:
        """The correction, or else the reply's answer with the types that the task asks for."""
        answer = msgspec.json.decode(selected.correction or selected.answer)
        if selected.declared is None:
            return answer
        task = self._declared.at(selected.declared).task
        schema = msgspec.json.decode(selected.own_schema) if selected.own_schema else task.schema
        if selected.correction is None:
            answer = coerce(answer, schema or {}, task.conventions)
        return with_iso_dates(answer, schema, task.conventions) if iso_dates else answer
