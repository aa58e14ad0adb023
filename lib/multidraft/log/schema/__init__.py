"""The log's tables. Their format's version is the number of migrations that they have had.

To change them, append one migration to MIGRATIONS in `sqlite` and one in `postgres`, so that a
format means the same in both. A released migration never changes. Give a new table an entry in
COLUMNS and a line in `SqlLog.dump`, so that `backup` and `migrate` copy it.

A log is not migrated under a running topology. That is an earlier release's, since a process opens
the log before it announces itself, and it would stall at the first row that it cannot read.
"""

APPLICATION_ID = 0x4D445246  # "MDRF"

# A row of `members` that has been silent for so many seconds counts as dead.
MEMBER_LEASE = 10.0

# The columns that a row's hash covers, in the order in which it covers them.
ENVELOPE = "topic, position, kind, version, request, round, cause, at"

# What a copy of the log takes from each table. `seq` is left to the store that takes it in.
COLUMNS = {
    "rows": f"{ENVELOPE}, body_hash, hash, body",
    "queue": "request, job, batch, holder, fence, expires, parked",  # `parked` is the Stage
    "topics": "topic, head, hash",
    "cursors": "observer, topic, position",
    "files": "hash, body",
    "file_uses": "request, file",
    "readings": "file, part, page, method, body_hash, body",
}
