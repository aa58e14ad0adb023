"""The command log."""

from contextlib import suppress

import click
import msgspec

from multidraft.app.log_rows import RowView, read_rows
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.base.values import preview
from multidraft.cli import options, show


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
        for row in read_rows(store, topic, request, follow=follow, with_files=as_json):
            if as_json:
                show.json_out(msgspec.to_builtins(row))
            else:
                show.out(_line(row))


def _line(row: RowView) -> str:
    body = "(pruned)" if row.body is None else preview(row.body, 160)
    return f"{show.when(row.at)}  {row.id:<22} {row.kind:<11} {row.request or '-':<16}  {body}"
