"""The commands that offer a topology to other programs: serve, mcp and trace."""

import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import click

from multidraft.app import tracing
from multidraft.app.gateway_process import GatewayDidNotStart, GatewayProcess, login_link
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.base import tokens
from multidraft.base.addresses import is_loopback
from multidraft.base.home import Home
from multidraft.cli import options, show
from multidraft.runtime.attachment import Attachment


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8750; 0 is any.")
@click.option("--listen", metavar="ADDRESS", help="Default: 127.0.0.1; 0.0.0.0 is every one.")
@options.topology
@options.model
@options.home
def serve_command(
    port: int | None, listen: str | None, topology_file: Path | None, model: str | None, home: Home
) -> None:
    """Serve the console and the HTTP APIs, until Ctrl-C. It prints the login links."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        closing(Attachment(home, topology_file, model)) as attachment,
        closing(GatewayProcess(home, attachment.topology, port, listen)) as gateway,
    ):
        try:
            url = gateway.wait_for_url()
        except GatewayDidNotStart as error:
            sys.exit(error.exit_code)  # it has said why
        show.out(url)
        show.say(f'Serving "{attachment.topology.name}". Ctrl-C stops it. To log in, open:')
        show.say(f"  operator   {login_link(url, tokens.FULL, home)}")
        show.say(f"  read-only  {login_link(url, tokens.READ_ONLY, home)}")
        if not is_loopback(gateway.listens_on):
            show.say(
                "other machines can call it, and with no TLS its tokens can be read.", "warning"
            )
        gateway.wait_until_stopped(attachment)


@click.command("mcp")
@options.read_only
@options.topology
@options.model
@options.home
def mcp_command(read_only: bool, topology_file: Path | None, model: str | None, home: Home) -> None:
    """Be an MCP server on standard input and output, with the tools ask, explain and status."""
    # Imported here, since MCP's library would slow the start of the other commands.
    from multidraft.cli.mcp_server import make_server, serve

    with Session(home, topology_file, model) as session:
        serve(make_server(session, read_only))


@click.command("trace")
@click.argument("reference", metavar="ID")
@click.option("--to", "collector", metavar="URL", help="An OTLP/HTTP collector's /v1/traces.")
@options.home
def trace_command(reference: str, collector: str | None, home: Home) -> None:
    """Print a request as OpenTelemetry spans, one a line, or send it to a collector."""
    with RequestStore.existing(home) as store:
        trace = tracing.trace_of(store.find(reference), time.time())
    if collector:
        tracing.send(trace, collector)
        show.say(f"Sent {show.counted(len(trace), 'span')}.")
        return
    for span in trace:
        print(span.to_json(indent=None))
