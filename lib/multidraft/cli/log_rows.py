"""log: the rows themselves."""

import heapq
from contextlib import suppress
from typing import Any

import click
import msgspec

from multidraft.app.request_store import RequestStore
from multidraft.base.errors import InputError, choices
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.formats.records import Gone
from multidraft.log import Row, scan


def as_dict(row: Row[Any]) -> dict[str, Any]:
    return {
        "id": row.id,
        "topic": row.topic,
        "offset": row.offset,
        "at": row.at,
        "kind": row.record.was if isinstance(row.record, Gone) else row.record.kind,
        "version": row.record.version,
        "request": row.request,
        "round": row.round,
        "cause": row.cause,
        "hash": row.hash.hex(),
        "body": None if isinstance(row.record, Gone) else msgspec.to_builtins(row.record),
    }


@click.command("log")
@click.argument("topic", required=False)
@click.option("-f", "--follow", is_flag=True, help="Go on printing new rows, until Ctrl-C.")
@click.option("--request", metavar="ID", help="Only this request's rows.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@options.home
def log_command(
    topic: str | None, follow: bool, request: str | None, as_json: bool, home: Home
) -> None:
    """Print the rows of every topic, of one (candidate.1), or of one family (candidate)."""
    with RequestStore.existing(home) as store, suppress(KeyboardInterrupt):
        log = store.log

        def topics() -> list[str]:
            return [name for name in log.heads() if topic in (None, name, name.partition(".")[0])]

        if topic and not follow and not topics():
            fix = choices(topic, log.heads()) if log.heads() else "The log is empty."
            raise InputError(f'the topic "{topic}" has no rows. {fix}')
        only = store.find(request).id if request else None
        at: dict[str, int] = {}
        for _ in store.changes([""], None if follow else 0):
            streams = [scan(log, name, at.get(name, 0)) for name in topics()]
            for row in heapq.merge(*streams, key=lambda each: each.at):
                at[row.topic] = row.offset
                if only in (None, row.request):
                    show.json_out(as_dict(row)) if as_json else show.out(_line(row))


def _line(row: Row[Any]) -> str:
    shown = as_dict(row)
    body = "(pruned)" if shown["body"] is None else preview(shown["body"], 160)
    return f"{show.when(row.at)}  {row.id:<22} {shown['kind']:<11} {row.request or '-':<16}  {body}"
