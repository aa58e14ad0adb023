"""The row index's table of settlements, each with how its last delivery stands."""

import sqlite3
from collections.abc import Collection

from multidraft.story.projection import as_json

SETTLEMENTS = """
    CREATE TABLE settlements (
        position INTEGER PRIMARY KEY,  -- on the topic `input`
        job TEXT,
        row INTEGER,
        is_latest INTEGER,             -- of its row
        delivery TEXT,                 -- the newest request that delivers it
        stage TEXT                     -- 'due', 'under way', 'failed' or 'delivered'
    );
    CREATE INDEX settlements_by_row ON settlements (row);
    CREATE INDEX settlements_by_stage ON settlements (job, stage, is_latest)
"""
TABLES = {"settlements": SETTLEMENTS}


def add(db: sqlite3.Connection, position: int, job: str, row_id: int) -> None:
    db.execute("UPDATE settlements SET is_latest = 0 WHERE row = ?", (row_id,))
    db.execute("INSERT INTO settlements VALUES (?, ?, ?, 1, NULL, 'due')", (position, job, row_id))


def note_deliveries(db: sqlite3.Connection, requests: Collection[str]) -> None:
    """Bring the settlements up to date that these requests deliver, if any do."""
    db.execute(
        """UPDATE settlements SET (delivery, stage) = (
            SELECT id, CASE WHEN state = 'done' THEN 'delivered'
                WHEN finished THEN 'failed' ELSE 'under way' END
            FROM requests WHERE delivers = settlements.position ORDER BY position DESC LIMIT 1
        )
        WHERE position IN (
            SELECT delivers FROM requests WHERE id IN (SELECT value FROM json_each(?))
        )""",
        (as_json(requests),),
    )


def hand_over(db: sqlite3.Connection, old_row: int, new_row: int) -> None:
    """For two rows that turn out to be one."""
    db.execute("UPDATE settlements SET row = ? WHERE row = ?", (new_row, old_row))
    db.execute(
        """UPDATE settlements
        SET is_latest = position = (SELECT max(position) FROM settlements WHERE row = ?1)
        WHERE row = ?1""",
        (new_row,),
    )
