"""The table of rows: putting files into it, looking through it, and downloading it."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

from litestar import Request, get, post
from litestar.concurrency import sync_to_thread
from litestar.params import FromQuery, JSONBody, QueryParameter
from litestar.response import Stream
from msgspec import Meta

from multidraft.app.bounding.pile import Pile
from multidraft.app.intake import uploads
from multidraft.app.rows import downloads
from multidraft.app.rows.row import JobRow, RowFilter, Status
from multidraft.base.values import preview
from multidraft.formats.schemas import fields_of
from multidraft.gateway.guards import FOR_REVIEWERS
from multidraft.gateway.logins import Caller
from multidraft.gateway.parameters import Body, Store, TheService
from multidraft.gateway.responses import download_headers

ROWS_ON_A_PAGE = 50
CHUNK_BYTES = 2**16
Offset = Annotated[int, QueryParameter(ge=0, le=2**62)]
_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class RowNumbers(Body):
    rows: Annotated[list[Annotated[int, Meta(ge=1, le=2**62)]], Meta(max_length=10_000)]


@post("/pages/uploads", status_code=200, opt=FOR_REVIEWERS)
async def upload(
    service: TheService,
    store: Store,
    request: Request[Caller, Any, Any],
    name: FromQuery[str],
    text_column: FromQuery[str] = "text",
    too_large: FromQuery[bool] = False,
) -> uploads.Uploaded:
    """The body is the file. One that is over the limit is only named, with `too_large`."""
    if too_large:
        return await sync_to_thread(uploads.note_too_large, store, service.topology, name)
    content = await request.body()
    return await sync_to_thread(uploads.upload, store, service.topology, name, content, text_column)


@post("/pages/uploads/progress", status_code=200, opt=FOR_REVIEWERS, sync_to_thread=True)
def progress(service: TheService, store: Store, data: JSONBody[RowNumbers]) -> dict[str, Any]:
    """What has come of these rows, and how many of the job's are still being drafted."""
    index = store.rows()
    statuses = index.statuses(data.rows)
    return {
        "statuses": statuses,
        "errors": index.reading_errors(data.rows),
        "drafting": Pile(index, service.topology.name).count_under_way(),
    }


@get("/pages/rows", sync_to_thread=True)
def table(
    service: TheService,
    store: Store,
    search: FromQuery[str] = "",
    status: FromQuery[Status | None] = None,
    origin: FromQuery[str | None] = None,
    offset: Offset = 0,
) -> dict[str, Any]:
    """Newest first."""
    job = service.topology.name
    index = store.rows()
    with index.tables.reading():
        found = index.matching(job, RowFilter(search, status, origin))
        end = max(0, len(found) - offset)
        numbers = found[max(0, end - ROWS_ON_A_PAGE) : end]
        lines = list(map(_line, numbers, index.with_ids(numbers)))
    return {
        "rows": lines[::-1],
        "count": len(found),
        "page_size": ROWS_ON_A_PAGE,
        "fields": list(fields_of(service.topology.task.schema or {})),
        "statuses": index.counts(job),
        "origins": [known.origin for known in index.inputs(job)],
    }


def _line(number: int, row: JobRow) -> dict[str, Any]:
    return {
        "number": number,
        "id": None if row.id == row.request else row.id,
        "status": row.status,
        "answer": row.answer,
        "error": row.error,
        "text": preview(row.text, 120),
        "reviewed_by": row.reviewed_by,
        "grounds": row.grounds,
        "columns": row.columns,
    }


@get("/pages/download", sync_to_thread=True)
def download(
    service: TheService,
    form: FromQuery[Literal["csv", "xlsx"]],
    search: FromQuery[str] = "",
    status: FromQuery[Status | None] = None,
    origin: FromQuery[str | None] = None,
    settled: FromQuery[bool] = False,
) -> Stream:
    topology = service.topology
    wanted = RowFilter(search, status, origin)
    with tempfile.TemporaryDirectory(dir=service.home.run) as folder:
        path = Path(folder, "rows")
        service.workbench.exporter.submit(
            downloads.save_rows, service.home, topology, wanted, settled, path, form
        ).result()
        file = path.open("rb")  # which outlives its name
    headers = download_headers(f"{topology.name}.{form}")
    return Stream(_chunks(file), media_type=_MEDIA_TYPES[form], headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


ROUTES = (progress, table, download)
