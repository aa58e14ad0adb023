"""Logs with files in them, on either store: changing one by hand, and making one of format 1."""

from contextlib import closing

from multidraft.formats import records as r
from multidraft.log import codec, open_log
from multidraft.log.base import TablePage

_ADDED_BY_FORMAT_2 = ("files", "file_uses", "readings", "upgrade")


def edit(log, sql, *parameters):
    """Change the log behind the product's back."""
    log.query(sql, *parameters)


def write_format_1(home, submissions):
    """Leave a log of format 1 with these rows, each with its file inside. Returns their hashes."""
    hashes = []
    with closing(open_log(home)) as log:
        last_hash = codec.GENESIS
        for offset, submitted in enumerate(submissions, 1):
            request = f"request{offset}"
            envelope = (r.INPUT, offset, "submitted", 1, request, 0, None, 1000.0 + offset)
            body = codec.pack(submitted)
            body_hash = codec.body_hash(body)
            last_hash = codec.row_hash(last_hash, envelope, body_hash)
            hashes.append(last_hash)
            with log.transaction() as transaction:
                transaction.load(TablePage("rows", [(*envelope, body_hash, last_hash, body)]))
                transaction.enqueue(request, submitted.job, submitted.batch)
        edit(log, "INSERT INTO topics VALUES (?, ?, ?)", r.INPUT, len(hashes), last_hash)
        for table in _ADDED_BY_FORMAT_2:
            edit(log, f"DROP TABLE {table}")
        edit(log, "UPDATE format SET version = 1" if home.store else "PRAGMA user_version = 1")
    return hashes
