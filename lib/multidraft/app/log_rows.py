"""Reading the log's own rows: of a topic, of a request, or as they are written."""

import base64
import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, choices
from multidraft.formats import records as r
from multidraft.log import Log, Row, scan
from multidraft.story.story import Story
from multidraft.topology import Topology

EVERY_TOPIC = [""]


class RowView(msgspec.Struct, frozen=True, kw_only=True):
    """One row, as `log --json` prints it."""

    id: str
    topic: str
    offset: int
    at: float
    kind: str
    version: int
    request: str | None
    round: int
    cause: str | None
    hash: str
    body: dict[str, Any] | None  # None once it is pruned


@dataclass(frozen=True)
class Provenance:
    """All that is on record of one request."""

    topologies: dict[str, Topology]  # each that it was worked under, by its digest
    rows: list[RowView]  # in the order of time

    def to_dict(self) -> dict[str, Any]:
        topologies = {digest: topology.to_dict() for digest, topology in self.topologies.items()}
        return {"topologies": topologies, "rows": msgspec.to_builtins(self.rows)}


def provenance_of(store: RequestStore, story: Story, *, with_files: bool = False) -> Provenance:
    """With `with_files`, the submitted row has its file's bytes too."""
    rows = sorted(store.log.about([story.id]), key=lambda row: row.at)
    topologies = {}
    for row in rows:
        if isinstance(row.record, r.Opened) and row.cause:
            topologies[row.record.topology] = store.declared(row.cause)
    return Provenance(topologies, [_view(store.log, row, with_files) for row in rows])


def read_rows(
    store: RequestStore,
    topic: str | None,
    reference: str | None,
    *,
    follow: bool,
    with_files: bool = False,
) -> Iterator[RowView]:
    """The rows in the order of time. With `follow` it goes on for ever, as more are written.

    `topic` keeps those of one topic ("candidate.1") or one family ("candidate"), and `reference`
    those of one request. With `with_files`, a submitted row has its file's bytes too.
    """
    log = store.log
    if topic and not follow:
        _require_rows(log, topic)
    request = store.find(reference).id if reference else None
    positions: dict[str, int] = {}
    for _ in store.changes(EVERY_TOPIC, None if follow else 0):
        if request:
            rows = _new_rows_of_request(log, request, topic, positions)
        else:
            rows = _new_rows(log, topic, positions)
        for row in rows:
            positions[row.topic] = row.offset
            yield _view(log, row, with_files)


def _require_rows(log: Log, wanted: str) -> None:
    topics = log.heads()
    if not any(_is_wanted(topic, wanted) for topic in topics):
        fix = choices(wanted, topics) if topics else "The log is empty."
        raise InputError(f'the topic "{wanted}" has no rows. {fix}')


def _is_wanted(topic: str, wanted: str | None) -> bool:
    family = topic.partition(".")[0]
    return wanted in (None, topic, family)


def _new_rows(log: Log, wanted: str | None, positions: dict[str, int]) -> Iterator[Row[Any]]:
    topics = [topic for topic in log.heads() if _is_wanted(topic, wanted)]
    streams = [scan(log, topic, positions.get(topic, 0)) for topic in topics]
    return heapq.merge(*streams, key=lambda row: row.at)


def _new_rows_of_request(
    log: Log, request: str, wanted: str | None, positions: dict[str, int]
) -> Iterator[Row[Any]]:
    streams: dict[str, list[Row[Any]]] = {}
    for row in log.about([request]):
        if _is_wanted(row.topic, wanted) and row.offset > positions.get(row.topic, 0):
            streams.setdefault(row.topic, []).append(row)
    # Merged and not sorted, so that each topic stays in order if a clock was set back.
    return heapq.merge(*streams.values(), key=lambda row: row.at)


def _view(log: Log, row: Row[Any], with_files: bool) -> RowView:
    record = row.record
    is_pruned = isinstance(record, r.Gone)
    return RowView(
        id=row.id,
        topic=row.topic,
        offset=row.offset,
        at=row.at,
        kind=record.was if is_pruned else record.kind,
        version=row.version,
        request=row.request,
        round=row.round,
        cause=row.cause,
        hash=row.hash.hex(),
        body=None if is_pruned else _body(log, record, with_files),
    )


def _body(log: Log, record: r.Record, with_files: bool) -> dict[str, Any]:
    """A file's name in the log is under `file`. `data` is only ever its bytes, in base64."""
    body: dict[str, Any] = msgspec.to_builtins(record)
    if isinstance(record, r.Submitted) and record.file:
        body["file"] = body.pop("data")
        if with_files:
            body["data"] = base64.b64encode(log.file(record.file.hash)).decode()
    return body
