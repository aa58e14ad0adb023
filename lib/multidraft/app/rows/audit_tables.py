"""The row index's tables of audits, and how each row of the log changes them."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from multidraft.formats import records as r
from multidraft.log import Row
from multidraft.story.projection import as_json

KINDS = (r.Frozen, r.Drawn, r.Certified, r.Withdrawn, r.Drifted)

AUDITS = """
    CREATE TABLE audits (
        position INTEGER PRIMARY KEY,  -- on the topic `input`
        id TEXT UNIQUE,
        job TEXT,
        at REAL,
        size INTEGER,
        max_error REAL,
        assurance REAL,
        attempt INTEGER,
        risk REAL,
        state TEXT,                    -- open, certified or withdrawn
        certificate TEXT,
        certified_at INTEGER,          -- a position
        reason TEXT                    -- why it was withdrawn
    )
"""
FROZEN = """
    CREATE TABLE frozen (
        audit TEXT,
        request TEXT,
        turn INTEGER,  -- its place in the order of leaving the pile; NULL if it has not left
        drawn INTEGER,
        PRIMARY KEY (audit, request)
    ) WITHOUT ROWID;
    CREATE INDEX frozen_by_request ON frozen (request)
"""
DRIFTS = "CREATE TABLE drifts (position INTEGER PRIMARY KEY, job TEXT, checked, wrong)"
TABLES = {"audits": AUDITS, "frozen": FROZEN, "drifts": DRIFTS}


def take(db: sqlite3.Connection, row: Row[Any]) -> None:
    """Apply a row, if it is of one of the KINDS."""
    match row.record:
        case r.Frozen() as frozen:
            _open(db, row, frozen)
        case r.Drawn(audit, requests, taken_out):
            _leave(db, audit, taken_out, drawn=False)
            _leave(db, audit, requests, drawn=True)
        case r.Certified() as certificate:
            _leave(db, certificate.audit, certificate.taken_out, drawn=False)
            db.execute(
                """UPDATE audits SET state = 'certified', certificate = ?, certified_at = ?,
                    max_error = ? WHERE id = ?""",
                (as_json(certificate), row.offset, certificate.max_error, certificate.audit),
            )
        case r.Withdrawn(audit, reason):
            db.execute(
                "UPDATE audits SET state = 'withdrawn', reason = ? WHERE id = ?", (reason, audit)
            )
        case r.Drifted(job, checked, wrong):
            db.execute("INSERT INTO drifts VALUES (?, ?, ?, ?)", (row.offset, job, checked, wrong))


def _open(db: sqlite3.Connection, row: Row[Any], frozen: r.Frozen) -> None:
    terms = (frozen.max_error, frozen.assurance, frozen.attempt, frozen.risk)
    db.execute(
        "INSERT INTO audits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'open', NULL, NULL, NULL)",
        (row.offset, row.id, frozen.job, row.at, len(frozen.requests), *terms),
    )
    db.executemany(
        "INSERT INTO frozen VALUES (?, ?, NULL, 0)",
        [(row.id, request) for request in frozen.requests],
    )


def _leave(db: sqlite3.Connection, audit: str, requests: Sequence[str], drawn: bool) -> None:
    (gone,) = db.execute("SELECT count(turn) FROM frozen WHERE audit = ?", (audit,)).fetchone()
    db.executemany(
        "UPDATE frozen SET turn = ?, drawn = ? WHERE audit = ? AND request = ?",
        [(turn, drawn, audit, request) for turn, request in enumerate(requests, gone)],
    )
