"""Files that people hand in one by one, and that no folder on this machine has.

Nothing that was uploaded is ever replaced: another file with a name that is taken gets a number.
"""

import threading
from collections.abc import Iterator
from itertools import count
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct

from multidraft.app.inputs import file_name, input_of_file
from multidraft.app.intake import tables
from multidraft.app.intake.answers import EXPECTED
from multidraft.app.intake.batch import MOST_AHEAD
from multidraft.app.intake.folders import is_clutter
from multidraft.app.intake.item import Item
from multidraft.app.intake.placing import BatchOptions, Place, Placer
from multidraft.app.intake.records import Columns, items_of
from multidraft.app.intake.unreadable import UnreadableRows
from multidraft.app.request_store import RequestStore
from multidraft.base.errors import Backlog, InputError
from multidraft.formats import records as r
from multidraft.topology import Topology

UPLOADS = "uploads"  # the origin of documents. A table is an origin of its own, below it
LONGEST_NAME = 500
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
WORKBOOK_SUFFIX = ".xlsx"  # a table if it has the column of texts, and else a document

_naming = threading.Lock()  # so that two files cannot be given one name


class Uploaded(Struct, frozen=True):
    name: str  # as it is known from now on
    state: Literal["added", "known", "ignored", "unreadable"]
    rows: int = 0  # that are new
    row: int | None = None  # a document's id in the row index
    problem: str | None = None


def upload(
    store: RequestStore, topology: Topology, name: str, content: bytes, text_column: str
) -> Uploaded:
    """A document becomes one row, even if it cannot be read. A table's lines become rows."""
    path = _checked_path(name)
    if any(map(is_clutter, path.parts)):
        return Uploaded(str(path), "ignored")
    if store.log.holds_over(topology.limits.backlog - 1):
        raise Backlog(
            f"{topology.limits.backlog:,} rows are waiting to be drafted. "
            "Upload this later, or raise [limits] backlog."
        )
    items = lines_of(path, content, topology, Columns(text_column))
    with _naming:
        if items is None:
            return _add_document(store, topology, path, content)
        return _add_table(store, topology, path, r.file_hash(content), items)


def note_too_large(store: RequestStore, topology: Topology, name: str) -> Uploaded:
    """A file that was not even sent becomes a row too, so that it is not forgotten."""
    path = _checked_path(name)
    most = topology.limits.file_bytes
    problem = f"{path} is over {most:,} bytes. Split it, or raise [limits] file_bytes."
    if path.suffix.lower() in TABLE_SUFFIXES:
        raise InputError(problem)
    with _naming:
        return _add_unreadable(store, topology.name, path, problem)


def _checked_path(name: str) -> PurePosixPath:
    """The name is only ever a row's id. No file is opened by it."""
    steps = [step for step in file_name(name).split("/") if step.strip() not in ("", ".", "..")]
    if not steps or len(name) > LONGEST_NAME or "\0" in name:
        raise InputError(f"a file needs a name of up to {LONGEST_NAME} characters. Rename it.")
    return PurePosixPath(*steps)


def lines_of(
    path: PurePosixPath, content: bytes, topology: Topology, columns: Columns
) -> list[Item] | None:
    """None for a document."""
    suffix = path.suffix.lower()
    if suffix not in (*TABLE_SUFFIXES, WORKBOOK_SUFFIX):
        return None
    fix = "Say which column has the texts, and upload it again."
    language = topology.task.conventions.language
    try:
        table = tables.table_in(content, path, columns.text, {columns.id, EXPECTED}, fix, language)
    except InputError:
        if suffix == WORKBOOK_SUFFIX:
            return None
        raise
    if not table.lines:
        raise InputError(f"{path} has no rows. Put some in it.")
    if tables.column(columns.text) not in table.names:
        raise InputError(f'{path} has no "{columns.text}". {fix}')
    if len(table.lines) > topology.limits.backlog:
        raise InputError(f"{path} has over {topology.limits.backlog:,} rows. Split it.")
    return items_of(table, topology, columns)


def _add_document(
    store: RequestStore, topology: Topology, path: PurePosixPath, content: bytes
) -> Uploaded:
    job = topology.name
    try:
        given = input_of_file(content, path, topology)
    except InputError as error:
        return _add_unreadable(store, job, path, str(error))
    index = store.rows()
    for name in _numbered(path):
        row_id = index.row_id(job, UPLOADS, name)
        last = index.last_request(job, UPLOADS, name)
        if last and last.content == r.content_hash(given.text, given.data):
            break
        if row_id is None:
            break
    placer = Placer(store, topology, Place(UPLOADS), BatchOptions(retry_failed=True))
    (handled,) = placer.place([Item(name, name, lambda: given)])
    placer.submit_new()
    if last and last.request == handled.request:
        return Uploaded(name, "known", row=row_id)
    return Uploaded(name, "added", rows=1, row=store.rows().row_id(job, UPLOADS, name))


def _add_unreadable(store: RequestStore, job: str, path: PurePosixPath, problem: str) -> Uploaded:
    index = store.rows()
    unreadable = UnreadableRows(store, job, UPLOADS)
    name = next(
        name
        for name in _numbered(path)
        if unreadable.problems.get(name) == problem or index.row_id(job, UPLOADS, name) is None
    )
    unreadable.note(name, problem)
    unreadable.save()
    row_id = store.rows().row_id(job, UPLOADS, name)
    return Uploaded(name, "unreadable", row=row_id, problem=problem)


def _add_table(
    store: RequestStore, topology: Topology, path: PurePosixPath, file_hash: str, items: list[Item]
) -> Uploaded:
    job = topology.name
    hashes = {known.origin: known.inode for known in store.rows().inputs(job)}
    name = next(
        name for name in _numbered(path) if hashes.get(f"{UPLOADS}/{name}", file_hash) == file_hash
    )
    origin = Place(f"{UPLOADS}/{name}", file_hash)
    placer = Placer(store, topology, origin, BatchOptions(briefly=True))
    new = 0
    unreadable = UnreadableRows(store, job, origin.origin)
    for start in range(0, len(items), MOST_AHEAD):
        for handled in placer.place(items[start : start + MOST_AHEAD]):
            unreadable.note(handled.item.id, handled.problem, handled.item.columns)
            if not handled.problem and handled.row_id is None:
                new += 1
        placer.submit_new()
    unreadable.save()
    problem = None
    if unreadable.problems:
        problem = f"{len(unreadable.problems)} of its lines cannot be read, and wait in the review."
    return Uploaded(name, "added" if new else "known", rows=new, problem=problem)


def _numbered(path: PurePosixPath) -> Iterator[str]:
    yield str(path)
    for number in count(2):
        yield str(path.with_stem(f"{path.stem} ({number})"))
