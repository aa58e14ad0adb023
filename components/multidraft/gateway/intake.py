"""The routes by which a program hands rows in and gets the settled ones back. They are public."""

import asyncio
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any

import msgspec
from litestar import Request, Response, get, post
from litestar.concurrency import sync_to_thread
from litestar.datastructures import UploadFile
from litestar.params import FromPath, FromQuery, QueryParameter

from multidraft.app.bounding.settling import settle
from multidraft.app.delivery.feed import Feed, read_feed
from multidraft.app.inputs import Input, file_name
from multidraft.app.intake import uploads
from multidraft.app.intake.item import Item
from multidraft.app.intake.own_rows import Taken, take_rows
from multidraft.app.intake.records import Columns
from multidraft.app.rows.row import JobRow
from multidraft.app.submitter import OWN_ROWS, checked_row_id
from multidraft.app.terms import Terms
from multidraft.base.errors import InputError
from multidraft.base.values import digest, storable, within
from multidraft.formats.records import file_hash
from multidraft.formats.validation import convert
from multidraft.gateway.api import Wait, submitted_result
from multidraft.gateway.logins import Caller
from multidraft.gateway.parameters import Body, IdempotencyKey, Store, TheService
from multidraft.gateway.responses import REFUSALS, Refusal
from multidraft.gateway.service import Attachment, Service
from multidraft.story.result import Result

Call = Request[Caller, Any, Any]
FeedLimit = Annotated[int, QueryParameter(ge=1, le=1000)]
FEED_POLL = 0.25
MULTIPART = "multipart/form-data"


class NewRow(Body):
    id: str | None = None
    text: str = ""
    file: bytes | None = None  # in base64
    name: str | None = None
    columns: dict[str, Any] = {}


class NewRows(Body):
    rows: list[NewRow]


class Batch(msgspec.Struct):
    rows: list[Taken]


@post("/api/files", summary="Submit a file.", responses=REFUSALS)
async def submit_file(
    service: TheService,
    store: Store,
    request: Call,
    id: FromQuery[str | None] = None,
    name: FromQuery[str | None] = None,
    key: IdempotencyKey = None,
    wait: Wait = 0,
) -> Response[Result]:
    """The body is the file itself, or a multipart form with one file. The rest is as for a text."""
    if request.content_type[0] != MULTIPART:
        file = Attachment(name or id or "file", await request.body())
    elif len(files := await _files_in(request)) == 1:
        file = files[0]._replace(name=name or files[0].name)
    else:
        raise InputError(f"the form has {len(files)} files. Send one, or use /api/batches.")
    given = await sync_to_thread(service.read_input, "", file)
    return await submitted_result(service, store, given, Terms(), key, id, wait)


@post("/api/batches", summary="Submit many rows.", responses=REFUSALS, status_code=202)
async def submit_batch(
    service: TheService, store: Store, request: Call, text_column: FromQuery[str] = "text"
) -> Batch:
    """The body is {"rows": [{"id", "text" or "file" in base64, "name", "columns"}]}.

    Or it is a multipart form of files. Each document is then a row, and so is each line of a table.
    """
    if request.content_type[0] == MULTIPART:
        files = await _files_in(request)
        items = await sync_to_thread(_items_of_files, service, files, Columns(text_column))
    else:
        body = convert(storable(await request.json(), "the body"), NewRows, "the body")
        items = _items_of_rows(service, body.rows)
    if not items:
        raise InputError("the batch has no rows. Put some in it.")
    return Batch(await sync_to_thread(take_rows, store, service.topology, items))


async def _files_in(request: Call) -> list[Attachment]:
    files = []
    for key, part in (await request.form()).multi_items():
        if not isinstance(part, UploadFile):
            raise InputError(f'the form\'s "{key}" is no file. Put any setting in the query.')
        files.append(Attachment(file_name(part.filename), await part.read()))
    return files


def _items_of_files(service: Service, files: list[Attachment], columns: Columns) -> list[Item]:
    items = []
    for file in files:
        name = checked_row_id(file.name)
        lines = uploads.lines_of(PurePosixPath(name), file.content, service.topology, columns)
        if lines is None:
            items.append(Item(name, name, partial(_read, service, "", file)))
        for line in lines or ():  # two tables may each count their lines from 1
            items.append(replace(line, id=f"{name}/{line.id}", place=f"{name}, {line.place}"))
    return items


def _items_of_rows(service: Service, rows: list[NewRow]) -> list[Item]:
    """With no id, a row is known by all that it has. Twins are numbered, as in a table."""
    items = []
    twins: Counter[str] = Counter()
    for number, row in enumerate(rows, 1):
        place = f"row {number}"
        within(row.columns, f"{place}: its columns", service.topology.limits.input_bytes)
        if row.id is None:
            content = digest([row.text, row.file and file_hash(row.file), row.columns])
            twins[content] += 1
            row_id = content if twins[content] == 1 else f"{content}#{twins[content]}"
        else:
            row_id = checked_row_id(row.id)
        file = None if row.file is None else Attachment(row.name or row_id, row.file)
        load = partial(_read, service, row.text, file)
        items.append(Item(row_id, place, load, columns=row.columns))
    return items


def _read(service: Service, text: str, file: Attachment | None) -> Input:
    """One row that is too large spoils no other."""
    try:
        return service.read_input(text, file)
    except Refusal as refusal:
        raise InputError(str(refusal)) from None


@get("/api/rows/{id:path}", summary="A row as it stands.", responses=REFUSALS, sync_to_thread=True)
def row(service: TheService, store: Store, id: FromPath[str]) -> JobRow:
    """By the id that it was submitted with. Corrections are applied, and dates are ISO 8601."""
    topology = service.topology
    name = id.removeprefix("/")
    if topology.accept.max_error is not None:
        settle(store, topology.name, topology.accept)
    index = store.rows()
    row_id = index.row_id(topology.name, OWN_ROWS, name)
    if row_id is None:
        raise Refusal(404, "not_found", f'no row was submitted with the id "{name}".')
    return next(index.with_ids([row_id], iso_dates=True))


@get("/api/feed", summary="The changes to the settled rows, oldest first.", responses=REFUSALS)
async def feed(
    service: TheService,
    store: Store,
    after: FromQuery[str] = "",
    limit: FeedLimit = 100,
    wait: Wait = 0,
) -> Feed:
    """Give a reply's `after` to get what follows. `wait` holds on until there is a change."""
    if wait:
        service.waiters.require_room()
    deadline = time.monotonic() + wait
    with service.waiters.waiting_for("the feed"):
        while True:
            news = await sync_to_thread(store.log.heads)
            page = await sync_to_thread(read_feed, store, service.topology, after, limit)
            while not page.changes and await sync_to_thread(store.log.heads) == news:
                if time.monotonic() >= deadline:
                    return page
                await asyncio.sleep(FEED_POLL)
            if page.changes or time.monotonic() >= deadline:
                return page
            await asyncio.sleep(FEED_POLL)


ROUTES = (row, feed)
WITH_FILES = (submit_file, submit_batch)
