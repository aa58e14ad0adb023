"""The tables of the row index, and how each row of the log changes them.

Which row a request belongs to is settled by the topic `input` alone, whose rows are in order.
What came of a request is copied from its story, so the order between topics does not matter.
"""

from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from multidraft.app.rows import act_tables, audit_tables, feedback_tables, settlement_tables
from multidraft.app.rows.row import Correction, status_of
from multidraft.app.rows.search import words_in, words_in_json
from multidraft.base.home import Home
from multidraft.base.values import digest, folded, preview
from multidraft.deciding.acceptance import AcceptanceRule, may_be_audited, verdict_of
from multidraft.formats import records as r
from multidraft.log import Log, Row
from multidraft.story.job_identity import DeclaredTopologies
from multidraft.story.projection import LogProjection, as_json, projection_file
from multidraft.story.result import state_of
from multidraft.story.story import PROGRESS, Story, stories

PREVIEW_WIDTH = 200
NEVER_SUBMITTED = 2**60  # added to the position of a row that could never be read, to put it last

ROWS = """
    CREATE TABLE rows (
        id INTEGER PRIMARY KEY,
        job TEXT,
        origin TEXT,       -- NULL for an ask
        name TEXT,
        position INTEGER,  -- of its first request on the topic `input`
        unreadable TEXT,   -- why the last batch could not read it
        unread_columns TEXT,
        -- The rest follows from its requests and their feedback.
        request TEXT,      -- the newest that was not cancelled
        content TEXT,
        feedback INTEGER,  -- the position of the feedback that holds
        status TEXT,
        reviewable INTEGER,
        accepted INTEGER,  -- the verdict, whatever a person has said since
        lot TEXT,          -- its place in the draw of spot checks
        changes INTEGER DEFAULT 0,
        examined INTEGER DEFAULT 0  -- how many of them are known to need no further settlement
    );
    CREATE UNIQUE INDEX rows_by_input ON rows (job, origin, name);
    CREATE INDEX rows_by_name ON rows (name);
    CREATE INDEX rows_by_position ON rows (position);
    CREATE INDEX rows_by_content ON rows (content, job, position);
    CREATE INDEX rows_by_status ON rows (status, job, reviewable, position);
    CREATE INDEX unreadable_rows ON rows (job, origin, position) WHERE unreadable IS NOT NULL;
    CREATE INDEX changed_rows ON rows (job, position) WHERE changes > examined;
    CREATE INDEX rows_by_lot ON rows (accepted, lot, job, reviewable)
"""
REQUESTS = """
    CREATE TABLE requests (
        position INTEGER PRIMARY KEY,  -- on the topic `input`
        id TEXT UNIQUE,
        row INTEGER,                   -- NULL for a delivery
        delivers INTEGER,
        job TEXT,
        row_name TEXT,
        conversation TEXT,
        at REAL,
        content TEXT,
        state TEXT,
        finished INTEGER,
        pruned INTEGER,
        taught INTEGER,
        outcome TEXT,
        confidence REAL,
        score REAL,
        panel TEXT,
        learned TEXT,                  -- the log row of the version that it was decided with
        doubted INTEGER,
        winning_key TEXT,
        accepted INTEGER,              -- NULL while there is no reply
        required_outcome TEXT,
        required_confidence REAL,
        asked_outcome TEXT,            -- by the request itself
        auditable INTEGER,
        max_error REAL,                -- these three are the verdict's
        grounds TEXT,
        audit TEXT,
        reassessed INTEGER,            -- the position of a verdict that came after the reply
        declared TEXT,                 -- the log row with its topology, once it has a reply
        own_schema TEXT,
        columns TEXT,
        answer TEXT,
        error TEXT,
        preview TEXT,
        words TEXT,                    -- all the values that a search covers, folded
        text TEXT                      -- as Perception read it
    );
    CREATE INDEX requests_by_row ON requests (row);
    CREATE INDEX deliveries ON requests (delivers) WHERE delivers IS NOT NULL;
    CREATE INDEX requests_by_grounds ON requests (grounds, job, reassessed)
        WHERE grounds IS NOT NULL;
    CREATE INDEX requests_by_conversation ON requests (conversation) WHERE conversation IS NOT NULL
"""
INPUTS = "CREATE TABLE inputs (job TEXT, origin TEXT, inode TEXT, PRIMARY KEY (job, origin))"
MOVES = "CREATE TABLE moves (job TEXT, old_origin TEXT, origin TEXT)"

_CHANGES_OF_STATE: tuple[type[r.Record], ...] = (*PROGRESS, r.Reassessed, r.ColumnsChanged)
_AMENDMENTS = (r.Pruned, r.Reassessed, r.ColumnsChanged)  # these change a request that has finished


class RowTables(LogProjection):
    tables: ClassVar[dict[str, str]] = {
        "rows": ROWS,
        "requests": REQUESTS,
        "feedback": feedback_tables.FEEDBACK,
        "inputs": INPUTS,
        "moves": MOVES,
        **act_tables.TABLES,
        **audit_tables.TABLES,
        **settlement_tables.TABLES,
    }
    topics = (r.INPUT, "action.")
    kinds = (
        *_CHANGES_OF_STATE,
        r.Pruned,
        r.Unreadable,
        r.Moved,
        r.Settlement,
        *act_tables.KINDS,
        *audit_tables.KINDS,
    )

    def __init__(self, home: Home, log: Log, declared: DeclaredTopologies) -> None:
        self._declared = declared
        super().__init__(projection_file(home, "rows"), log)

    def connected(self) -> None:
        self.db.create_function("folded", 1, folded, deterministic=True)
        self.db.create_function("words_in_json", 1, words_in_json, deterministic=True)
        self.db.create_function("accepts", 4, _accepts, deterministic=True)

    def take(self, rows: Sequence[Row[Any]]) -> None:
        requests = {row.request for row in rows if row.request}
        amended = {row.request for row in rows if row.request and type(row.record) in _AMENDMENTS}
        self._copy_stories(self._unfinished_among(requests) | amended)
        changed: set[int] = set()
        for row in rows:
            changed |= self._take_one(row)
        for row_id in changed | self._rows_of(requests):
            self._settle(row_id)
        settlement_tables.note_deliveries(self.db, requests)

    def _take_one(self, row: Row[Any]) -> set[int]:
        """Returns the rows that it changes, beside that of its request."""
        match row.record:
            case r.Submitted(delivers=int()):
                pass
            case r.Settlement(job=job, origin=origin, row=name, request=request):
                rows = self._rows_of({request}) if request else {self._row_named(job, origin, name)}
                settlement_tables.add(self.db, row.offset, job, *rows)
            case r.Submitted():
                self._assign_row(row)
                act_tables.note(self.db, row)
            case r.Feedback():
                feedback_tables.add(self.db, row, row.record)
            case r.Entered(job, origin, name, feedback):
                row_id = self._row_named(job, origin, name)
                feedback_tables.add(self.db, row, feedback, row_id)
                return {row_id}
            case r.Retracted():
                return feedback_tables.retract(self.db, row)
            case r.Unreadable():
                return self._replace_unreadable(row.record)
            case r.Moved():
                return self._move_input(row.record)
            case r.Pruned():
                act_tables.drop_pruned(self.db, row.request)
            case _ if isinstance(row.record, act_tables.KINDS):
                act_tables.note(self.db, row)
            case _:
                audit_tables.take(self.db, row)
        return set()

    def correction(self, row_id: int, content: str | None) -> Correction | None:
        """The latest feedback on any of the row's requests that had this content."""
        return feedback_tables.latest(self.select, row_id, content)

    def _values(self, sql: str, *parameters: object) -> set[Any]:
        return {value for (value,) in self.db.execute(sql, parameters)}

    def _unfinished_among(self, requests: set[str]) -> set[str]:
        sql = "SELECT id FROM requests WHERE id IN (SELECT value FROM json_each(?)) AND finished"
        return requests - self._values(sql, as_json(requests))

    def _rows_of(self, requests: set[str]) -> set[int]:
        sql = "SELECT row FROM requests WHERE id IN (SELECT value FROM json_each(?))"
        return self._values(sql, as_json(requests)) - {None}

    def _copy_stories(self, requests: Collection[str]) -> None:
        found = stories(self.log, requests, (*_CHANGES_OF_STATE, r.Perceived))
        entries = [_input_columns(story) | self._result_columns(story) for story in found.values()]
        if not entries:
            return
        columns = ", ".join(entries[0])
        values = ", ".join(f":{column}" for column in entries[0])
        self.db.executemany(
            f"""REPLACE INTO requests (row, {columns})
            VALUES ((SELECT row FROM requests WHERE id = :id), {values})""",
            entries,
        )

    def _result_columns(self, story: Story) -> dict[str, Any]:
        decision = story.decision
        reply = story.reply.record if story.reply else None
        opening = story.round.opening
        topology = self._declared.of(story) if reply else None
        verdict = verdict_of(story, topology) if topology else None
        return {
            "state": state_of(story),
            "finished": story.finished,
            "outcome": decision.outcome,
            "confidence": decision.confidence,
            "score": decision.score,
            "panel": decision.panel,
            "learned": opening.record.learned if opening else None,
            "doubted": bool(decision.doubts),
            "winning_key": decision.winning_key if reply else None,
            "accepted": verdict.accepted if verdict else None,
            "required_outcome": verdict.require if verdict else None,
            "required_confidence": verdict.min_confidence if verdict else None,
            "asked_outcome": story.submitted.require,
            "auditable": topology is not None and may_be_audited(story, topology),
            "max_error": verdict.max_error if verdict else None,
            "grounds": verdict.grounds if verdict else None,
            "audit": verdict.audit if verdict else None,
            "reassessed": story.reassessment.offset if story.reassessment else None,
            "declared": opening.cause if opening and reply else None,
            "answer": as_json(reply.answer if reply else None),
            "error": reply.error if reply else None,
        }

    def _assign_row(self, submission: Row[r.Submitted]) -> None:
        given = submission.record
        if given.row is None:
            row_id = self._add_row(given.job, None, submission.request or "")
        elif given.retry_of:  # it names the origin of that request, which may have moved since
            (row_id,) = self._rows_of({given.retry_of})
        else:
            row_id = self._row_named(given.job, given.origin, given.row)
            self.db.execute(
                "REPLACE INTO inputs VALUES (?, ?, ?)",
                (given.job, given.origin, given.origin_inode),
            )
        position = submission.offset
        self.db.execute("UPDATE requests SET row = ? WHERE position = ?", (row_id, position))
        self.db.execute(
            "UPDATE rows SET position = ? WHERE id = ? AND position > ?",
            (position, row_id, position),
        )

    def _row_named(self, job: str, origin: str | None, name: str) -> int:
        """The row's id. The row is added if it is new."""
        sql = "SELECT id FROM rows WHERE job = ? AND origin IS ? AND name = ?"
        found = self.db.execute(sql, (job, origin, name)).fetchone()
        return int(found[0]) if found else self._add_row(job, origin, name)

    def _add_row(self, job: str, origin: str | None, name: str) -> int:
        (row_id,) = self.db.execute("SELECT coalesce(max(id), 0) + 1 FROM rows").fetchone()
        self.db.execute(
            "INSERT INTO rows (id, job, origin, name, position) VALUES (?, ?, ?, ?, ?)",
            (row_id, job, origin, name, NEVER_SUBMITTED + row_id),
        )
        return int(row_id)

    def _replace_unreadable(self, listed: r.Unreadable) -> set[int]:
        """Returns the rows that were on the old list or are on the new one."""
        place = (listed.job, listed.origin)
        of_the_input = "job = ? AND origin = ? AND unreadable IS NOT NULL"
        changed = self._values(f"SELECT id FROM rows WHERE {of_the_input}", *place)
        self.db.execute(f"UPDATE rows SET unreadable = NULL WHERE {of_the_input}", place)
        self.db.execute("INSERT OR IGNORE INTO inputs VALUES (?, ?, NULL)", place)
        for name, problem in listed.rows.items():
            row_id = self._row_named(listed.job, listed.origin, name)
            cells = as_json(listed.columns[name]) if name in listed.columns else None
            self.db.execute(
                "UPDATE rows SET unreadable = ?, unread_columns = ? WHERE id = ?",
                (problem, cells, row_id),
            )
            changed.add(row_id)
        # What a person typed in stays, even if they then throw the bad file away.
        gone = self._values(
            """DELETE FROM rows
            WHERE position > ?3 AND +job = ?1 AND origin = ?2 AND unreadable IS NULL
                AND id NOT IN (SELECT unread_row FROM feedback WHERE unread_row AND NOT dismissed)
                AND NOT EXISTS (SELECT 1 FROM settlements WHERE row = rows.id)
            RETURNING id""",
            *place,
            NEVER_SUBMITTED,
        )
        for row_id in gone:
            feedback_tables.hand_over(self.db, row_id, None)
        return changed

    def _move_input(self, move: r.Moved) -> set[int]:
        """Returns the rows that both paths had. Each such pair becomes one, the older."""
        names = {"job": move.job, "old": move.old_origin, "new": move.origin}
        pairs = self.db.execute(
            """SELECT old.id, new.id, new.unreadable, min(old.position, new.position)
            FROM rows old JOIN rows new USING (job, name)
            WHERE job = :job AND old.origin = :old AND new.origin = :new""",
            names,
        ).fetchall()
        for kept, merged, unreadable, position in pairs:
            self.db.execute("UPDATE requests SET row = ? WHERE row = ?", (kept, merged))
            feedback_tables.hand_over(self.db, merged, kept)
            settlement_tables.hand_over(self.db, merged, kept)
            self.db.execute("DELETE FROM rows WHERE id = ?", (merged,))
            self.db.execute(
                "UPDATE rows SET unreadable = ?, position = ? WHERE id = ?",
                (unreadable, position, kept),
            )
        renaming = "SET origin = :new WHERE job = :job AND origin = :old"
        self.db.execute(f"UPDATE rows {renaming}", names)
        self.db.execute(f"UPDATE OR REPLACE inputs {renaming}", names)
        self.db.execute("INSERT INTO moves VALUES (:job, :old, :new)", names)
        return {kept for kept, *_ in pairs}

    def _settle(self, row_id: int) -> None:
        """Work out the columns of a row that follow from its requests and their feedback."""
        latest = self.db.execute(
            """SELECT requests.id, requests.content, requests.accepted, winning_key, pruned, taught
            FROM requests JOIN rows ON rows.id = requests.row
            WHERE rows.id = ? AND unreadable IS NULL
            ORDER BY state = 'cancelled', requests.position DESC LIMIT 1""",
            (row_id,),
        ).fetchone()
        update = """UPDATE rows SET request = ?, content = ?, feedback = ?, status = ?,
            reviewable = ?, accepted = ?, lot = ?, changes = changes + 1 WHERE id = ?"""
        if latest is None:
            entered = self.correction(row_id, None)
            position = entered.position if entered else None
            status = status_of(None, None, entered.feedback) if entered else "unreadable"
            self.db.execute(update, (None, None, position, status, False, None, None, row_id))
            return
        request, content, accepted, winning_key, pruned, taught = latest
        correction = self.correction(row_id, content)
        feedback = correction.feedback_for(winning_key) if correction else None
        feedback_at = correction.position if correction and feedback else None
        status = status_of(accepted, winning_key, feedback)
        if taught:  # it is in no pile, until a batch asks for it
            status = "taught"
            accepted = None
        reviewable = accepted is not None and not pruned
        lot = digest(request)
        self.db.execute(
            update, (request, content, feedback_at, status, reviewable, accepted, lot, row_id)
        )


def preview_of(given: r.Submitted) -> str:
    """A request's input on one line."""
    return preview(given.text or given.name or "(pruned)", PREVIEW_WIDTH)


def _input_columns(story: Story) -> dict[str, Any]:
    given = story.submitted
    text = story.source_text() if story.finished else given.text
    searched: list[object] = [story.id, given.row, given.name, story.columns, text]
    if given.text != text:
        searched.append(given.text)
    if story.reply:
        searched.append(story.reply.record.answer)
    return {
        "position": story.submission.offset,
        "id": story.id,
        "job": given.job,
        "row_name": given.row,
        "delivers": given.delivers,
        "conversation": given.conversation,
        "at": story.submission.at,
        "content": given.content,
        "pruned": story.pruned,
        "taught": given.taught,
        "own_schema": None if given.schema is None else as_json(given.schema),
        "columns": as_json(story.columns),
        "preview": preview_of(given),
        "words": words_in(searched),
        "text": text,
    }


def _accepts(
    required_outcome: r.Outcome | None,
    required_confidence: float | None,
    outcome: r.Outcome | None,
    confidence: float | None,
) -> bool | None:
    """The acceptance rule (rule 22) as an SQL function. With no rule there is no reply yet."""
    if required_outcome is None:
        return None
    rule = AcceptanceRule(required_outcome, required_confidence)
    return rule.verdict(outcome, confidence).accepted
