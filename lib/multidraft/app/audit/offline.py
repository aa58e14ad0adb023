"""Auditing a whole log, with no topology running."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from multidraft.app.audit.digest import changes_since, head_digest, read_digest
from multidraft.app.audit.files import FileCheck
from multidraft.app.audit.invariants import breaches
from multidraft.base.errors import StorageError
from multidraft.formats import records as r
from multidraft.log import Log, Row, scan
from multidraft.log.base import PAGE
from multidraft.story.story import WITHOUT_CALLS


@dataclass(frozen=True)
class AuditReport:
    rows: int
    requests: int
    findings: list[r.Flagged]
    digest: str | None  # None if there are findings, since it would vouch for the damage


def audit(log: Log, earlier_digest: str | None = None) -> AuditReport:
    """Check every hash chain, request and file, and what an earlier audit's digest covers."""
    heads = log.heads()
    findings: list[r.Flagged] = []
    if earlier_digest:
        findings += changes_since(log, read_digest(earlier_digest))
    for row_id in broken_chains(log):
        findings.append(r.Flagged("chain", row_id, "the hash chain breaks here"))

    files = FileCheck(log)
    request_count = 0
    for requests in _pages_of_requests(log):
        findings += _audit_requests(log, requests, files)
        request_count += len(requests)

    digest = None if findings else head_digest(log, heads)
    return AuditReport(sum(heads.values()), request_count, findings, digest)


def broken_chains(log: Log) -> list[str]:
    """For each topic whose hash chain is broken, the id of the first row at which it is."""
    breaks = []
    for topic in sorted({*log.heads(), *log.topics_with_rows()}):
        if offset := log.verify(topic):
            breaks.append(f"{topic}:{offset}")
    return breaks


def damaged_files(log: Log) -> Iterator[r.Flagged]:
    """The requests whose file is missing or changed."""
    files = FileCheck(log)
    for submission in scan(log, r.INPUT, kinds=[r.Submitted]):
        yield from files.findings(submission)


def _pages_of_requests(log: Log) -> Iterator[list[str]]:
    after = ""
    while page := log.requests_after(after, PAGE):
        yield page
        after = page[-1]


def _audit_requests(log: Log, requests: list[str], files: FileCheck) -> Iterator[r.Flagged]:
    queued = log.queued(requests)  # first: one that ends meanwhile then has its ending below
    try:
        rows = log.about(requests, WITHOUT_CALLS)
    except StorageError as error:
        yield from _find_damaged(log, requests, files, error)
        return

    for row in rows:
        if isinstance(row.record, r.Submitted):
            yield from files.findings(row)
    for request, own_rows in _by_request(requests, rows).items():
        yield from breaches(request, own_rows)
        if _is_unfinished(own_rows) and request not in queued:
            yield r.Flagged("lost", request, "it has no ending, and is not in the queue")


def _find_damaged(
    log: Log, requests: list[str], files: FileCheck, error: StorageError
) -> Iterator[r.Flagged]:
    """One unreadable row fails its whole page, so the page's requests are taken one by one."""
    if len(requests) == 1:
        yield r.Flagged("damaged", requests[0], str(error))
        return
    for request in requests:
        yield from _audit_requests(log, [request], files)


def _by_request(requests: list[str], rows: list[Row[Any]]) -> dict[str, list[Row[Any]]]:
    grouped: dict[str, list[Row[Any]]] = {request: [] for request in requests}
    for row in rows:
        if row.request:
            grouped[row.request].append(row)
    return grouped


def _is_unfinished(rows: list[Row[Any]]) -> bool:
    kinds = {type(row.record) for row in rows}
    return r.Submitted in kinds and kinds.isdisjoint({r.Replied, r.Cancelled})
