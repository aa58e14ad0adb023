"""The row index's table of the feedback that stands. What was retracted is only in the log."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any

from multidraft.app.rows import act_tables
from multidraft.app.rows.row import Correction
from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.projection import as_json

FEEDBACK = """
    CREATE TABLE feedback (
        position INTEGER PRIMARY KEY,  -- on the topic `input`
        request TEXT,
        unread_row INTEGER,            -- in place of a request, for a row that has none
        via TEXT,
        answer TEXT,
        key TEXT,
        user TEXT,
        dismissed INTEGER
    );
    CREATE INDEX feedback_by_request ON feedback (request);
    CREATE INDEX feedback_by_unread_row ON feedback (unread_row) WHERE unread_row IS NOT NULL
"""
_COLUMNS = "via, feedback.answer, key, user, dismissed, feedback.position"
_ON_CONTENT = f"""SELECT {_COLUMNS}, winning_key
    FROM requests JOIN feedback ON feedback.request = requests.id
    WHERE row = ? AND content = ? ORDER BY feedback.position DESC LIMIT 1"""
_ON_UNREAD_ROW = f"""SELECT {_COLUMNS}, NULL FROM feedback
    WHERE unread_row = ? ORDER BY position DESC LIMIT 1"""

Select = Callable[..., list[Any]]


def latest(select: Select, row_id: int, content: str | None) -> Correction | None:
    """The latest feedback on a row's content; or with None, on the row while it was unreadable."""
    found = select(_ON_CONTENT, row_id, content) if content else select(_ON_UNREAD_ROW, row_id)
    if not found:
        return None
    via, answer, key, user, dismissed, position, judged_key = found[0]
    feedback = r.Feedback(via, json.loads(answer), key, user, bool(dismissed))
    return Correction(feedback, judged_key, position)


def overruled_keys(select: Select, request: str) -> set[str | None]:
    """Those of the answers that were given for a request's row and content before its latest."""
    sql = """SELECT key FROM requests own
        JOIN requests judged ON judged.row = own.row AND judged.content = own.content
        JOIN feedback ON feedback.request = judged.id
        WHERE own.id = ? ORDER BY feedback.position"""
    keys = [key for (key,) in select(sql, request)]
    return set(keys) - set(keys[-1:])


def add(
    db: sqlite3.Connection, row: Row[Any], feedback: r.Feedback, unread_row: int | None = None
) -> None:
    act_tables.note(db, row, unread_row, _position_of_latest(db, row.request, unread_row))
    said = (as_json(feedback.answer), feedback.key, feedback.user, feedback.dismissed)
    db.execute(
        "INSERT INTO feedback VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (row.offset, row.request, unread_row, feedback.via, *said),
    )


def retract(db: sqlite3.Connection, row: Row[r.Retracted]) -> set[int]:
    """Returns the row that the feedback was on, if that has no request."""
    position = int((row.cause or "").rpartition(":")[2])
    sql = "DELETE FROM feedback WHERE position = ? RETURNING unread_row"
    unread_rows = {row_id for (row_id,) in db.execute(sql, [position]).fetchall() if row_id}
    unread_row = min(unread_rows, default=None)
    act_tables.note(db, row, unread_row, _position_of_latest(db, row.request, unread_row))
    return unread_rows


def hand_over(db: sqlite3.Connection, old_row: int, new_row: int | None) -> None:
    """Call this for a row that is deleted, since its id may be used again."""
    db.execute("UPDATE feedback SET unread_row = ? WHERE unread_row = ?", (new_row, old_row))
    db.execute("UPDATE acts SET row = ? WHERE row = ?", (new_row, old_row))


def _position_of_latest(
    db: sqlite3.Connection, request: str | None, unread_row: int | None
) -> int | None:
    def select(sql: str, *parameters: object) -> list[Any]:
        return db.execute(sql, parameters).fetchall()

    found = select("SELECT row, content FROM requests WHERE id = ?", request)
    row_id, content = found[0] if found else (unread_row, None)
    correction = latest(select, row_id or 0, content)
    return correction.position if correction else None
