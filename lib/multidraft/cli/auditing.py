"""audit, and the provenance that `explain --full` adds."""

import sys
from collections.abc import Iterator
from typing import Any

import click
import msgspec

from multidraft.app.audit.offline import audit, read_digest
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.cli.log_rows import as_dict
from multidraft.formats import records as r
from multidraft.story.story import Story


@click.command("audit")
@click.option("--expect", metavar="DIGEST", help="A head digest from an earlier audit of this log.")
@options.as_json
@options.home
def audit_command(expect: str | None, as_json: bool, home: Home) -> None:
    """Check the whole log, and print its head digest, to be kept elsewhere."""
    if expect is not None:
        read_digest(expect)
    with RequestStore.existing(home) as store:
        report = audit(store.log, expect)
    found = [{"rule": f.rule, "subject": f.subject, "message": f.message} for f in report.findings]
    digest = None if found else report.digest  # one of a damaged log would vouch for the damage
    if as_json:
        counts = {"rows": report.rows, "requests": report.requests}
        show.json_out({"version": 1, **counts, "findings": found, "digest": digest})
    else:
        for each in found:
            show.say(": ".join(each.values()), "problem")
        if digest:
            show.out(digest)
        checked = (
            f"{show.counted(report.rows, 'row')} of {show.counted(report.requests, 'request')}"
        )
        same = ", and all that the digest covers is as it was" * bool(expect)
        show.say(
            f"{checked}: "
            + (show.counted(len(found), "problem") if found else f"no problem{same}")
            + "."
        )
    sys.exit(bool(found))


def provenance(store: RequestStore, story: Story) -> dict[str, Any]:
    """Every row of the request in the order of time, and each topology that it was worked under."""
    rows = sorted(store.log.about([story.id]), key=lambda row: row.at)
    openings = [row for row in rows if isinstance(row.record, r.Opened)]
    topologies = {
        row.record.topology: store.declared(row.cause or "").to_dict() for row in openings
    }
    return {"topologies": topologies, "rows": [as_dict(row) for row in rows]}


def provenance_lines(found: dict[str, Any]) -> Iterator[str]:
    for digest, topology in found["topologies"].items():
        yield f"\ntopology {digest}"
        yield from (
            f"  {key} = {msgspec.json.encode(value).decode()}" for key, value in topology.items()
        )
    start = found["rows"][0]["at"]
    yield f"\nrows, from {show.when(start)}"
    for row in found["rows"]:
        body = dict(row["body"] or {})
        cause = f"  from {row['cause']}" if row["cause"] else ""
        yield f"  +{row['at'] - start:.3f}s  {row['id']}  {row['kind']}{cause}"
        for message in body.pop("messages", ()):
            yield show.field(message["role"], message["content"], 10**7, 6)
        for ballot in body.pop("ballots", ()):
            yield show.field("ballot", ballot, 10**7, 6)
        for key, value in body.items():
            yield show.field(key, preview(value) if key in ("data", "vector") else value, 10**7, 6)
