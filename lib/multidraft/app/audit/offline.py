"""Auditing a whole log, and the head digest with which a later audit shows that it only grew."""

import base64
import binascii
import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from multidraft.app.audit.invariants import breaches
from multidraft.base.errors import InputError, StorageError
from multidraft.formats import records as r
from multidraft.log import Log, Row
from multidraft.log.base import PAGE
from multidraft.story.story import WITHOUT_CALLS

PREFIX = "md1"


@dataclass(frozen=True)
class Report:
    rows: int
    requests: int
    findings: list[r.Flagged]
    digest: str


def _hash_at(log: Log, heads: Mapping[str, int]) -> str:
    """Each row's hash covers all before it in its topic, so the heads cover the log."""
    parts = [[t, n, (log.hash_at(t, n) or b"").hex()] for t, n in sorted(heads.items())]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def head_digest(log: Log, heads: Mapping[str, int]) -> str:
    """It names each topic's length too, so that it can be checked once the log has grown."""
    lengths = zlib.compress(json.dumps(dict(heads), separators=(",", ":")).encode(), 9)
    return (
        f"{PREFIX}.{_hash_at(log, heads)}.{base64.urlsafe_b64encode(lengths).decode().rstrip('=')}"
    )


def read_digest(digest: str) -> tuple[str, dict[str, int]]:
    try:
        prefix, own, lengths = digest.strip().split(".")
        text = zlib.decompressobj().decompress(base64.urlsafe_b64decode(f"{lengths}==="), 10**6)
        heads = {str(topic): int(head) for topic, head in json.loads(text).items()}
        if prefix == PREFIX and len(own) == 64:
            return own, heads
    except (ValueError, TypeError, AttributeError, zlib.error, binascii.Error):
        pass
    raise InputError(f'that is no head digest. Give the whole line that starts with "{PREFIX}.".')


def _against(log: Log, digest: str) -> Iterator[r.Flagged]:
    own, heads = read_digest(digest)
    if short := [topic for topic, head in heads.items() if log.hash_at(topic, head) is None]:
        for topic in short:
            yield r.Flagged("removed", topic, f"its row {heads[topic]}, the last, is gone")
    elif _hash_at(log, heads) != own:
        yield r.Flagged("rewritten", "the log", "rows that the digest covers are not as they were")


def _requests(log: Log) -> Iterator[list[str]]:
    after = ""
    while page := log.requests_after(after, PAGE):
        yield page
        after = page[-1]


def _by_request(log: Log, requests: list[str]) -> Iterator[r.Flagged]:
    queued = log.queued(requests)  # first: one that ends meanwhile then has its ending below
    try:
        rows = log.about(requests, WITHOUT_CALLS)
    except StorageError as error:
        if len(requests) == 1:
            yield r.Flagged("damaged", requests[0], str(error))
        for request in requests if len(requests) > 1 else ():
            yield from _by_request(log, [request])
        return
    grouped: dict[str, list[Row[r.Record]]] = {request: [] for request in requests}
    for row in rows:
        grouped[row.request or ""].append(row)
    for request, own in grouped.items():
        yield from breaches(request, own)
        kinds = {type(row.record) for row in own}
        if r.Submitted in kinds and request not in queued and not kinds & {r.Replied, r.Cancelled}:
            yield r.Flagged("lost", request, "it has no ending, and is not in the queue")


def audit(log: Log, expected: str | None = None) -> Report:
    heads, count = log.heads(), 0
    findings = list(_against(log, expected)) if expected else []
    for topic in sorted({*heads, *log.topics_with_rows()}):
        if offset := log.verify(topic):
            findings.append(r.Flagged("chain", f"{topic}:{offset}", "the hash chain breaks here"))
    for page in _requests(log):
        findings += _by_request(log, page)
        count += len(page)
    return Report(sum(heads.values()), count, findings, head_digest(log, heads))
