"""The row index's table of what people have done (rule 24). The details stay in the log."""

import sqlite3
from typing import Any

from multidraft.formats import records as r
from multidraft.log import Row

EVAL = "eval"  # the `via` of a label that came with the input, and not from a person
RULINGS = (r.Feedback, r.Entered, r.Retracted)  # these change what holds for a row
KINDS = (
    *RULINGS,
    r.Submitted,
    r.Responded,
    r.Cancelled,
    r.Told,
    r.Forgotten,
    r.UserAdded,
    r.UserRemoved,
)

ACTS = """
    CREATE TABLE acts (
        position INTEGER PRIMARY KEY,  -- on the topic `input`
        at REAL,
        user TEXT,
        kind TEXT,                     -- its record's, or 'batched' for a batch's row
        request TEXT,
        row INTEGER,                   -- only where it has no request
        otherwise INTEGER              -- the position of the feedback that holds but for it
    );
    CREATE INDEX acts_by_request ON acts (request) WHERE request IS NOT NULL;
    CREATE INDEX acts_by_row ON acts (row) WHERE row IS NOT NULL
"""
TABLES = {"acts": ACTS}

# The positions of the acts on the row ?1.
ON_THE_ROW = """
    SELECT position FROM acts WHERE row = ?1
    UNION ALL
    SELECT acts.position FROM requests JOIN acts ON acts.request = requests.id
    WHERE requests.row = ?1
"""


def note(
    db: sqlite3.Connection, row: Row[Any], row_id: int | None = None, otherwise: int | None = None
) -> None:
    """Add a row of one of the KINDS, if a person wrote it."""
    record = row.record.feedback if isinstance(row.record, r.Entered) else row.record
    kind = row.record.kind
    if isinstance(record, r.Feedback) and record.via == EVAL:
        return
    if isinstance(record, r.Submitted) and record.batch:
        if record.retry_of:  # a redraft
            return
        kind = "batched"
    db.execute(
        "INSERT INTO acts VALUES (?, ?, ?, ?, ?, ?, ?)",
        (row.offset, row.at, record.user, kind, row.request, row_id, otherwise),
    )


def drop_pruned(db: sqlite3.Connection, request: str | None) -> None:
    """`prune` removes a request's questions, and the replies with them."""
    db.execute("DELETE FROM acts WHERE request = ? AND kind = ?", (request, r.Responded.kind))
