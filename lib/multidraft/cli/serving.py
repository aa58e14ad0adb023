"""serve, mcp and trace."""

import signal
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import quote

import click

from multidraft.app import tracing
from multidraft.app.request_store import RequestStore
from multidraft.app.session import Session
from multidraft.base import tokens
from multidraft.base.errors import Error, InputError
from multidraft.base.home import Home
from multidraft.base.process import ProcessGroup
from multidraft.cli import options, show
from multidraft.runtime.registry import Registry
from multidraft.runtime.running import Attachment
from multidraft.runtime.status import collect


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), help="On loopback. Default: 8750; 0 is any.")
@options.topology
@options.model
@options.home
def serve_command(
    port: int | None, topology_file: Path | None, model: str | None, home: Home
) -> None:
    """Serve the console and the HTTP APIs, until Ctrl-C. It prints the login links."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        attachment = stack.enter_context(closing(Attachment(home, topology_file, model)))
        declared, registry, own = attachment.topology.gateway, Registry(home), None
        name = declared[0].name if declared else "gateway_1"
        if not registry.alive(name):
            command = [
                sys.executable,
                "-P",
                "-m",
                "multidraft.gateway",
                "0",
                name.partition("_")[2],
            ]
            command += [
                "--home",
                str(home.path),
                "--quiet",
                *(["--http", str(port)] * (port is not None)),
            ]
            stack.callback(registry.withdraw, name)
            stack.callback((own := ProcessGroup(command)).kill)
        while not (url := next((each.last.get("url") for each in collect(home, name)), None)):
            if own and (code := own.process.poll()) is not None:
                sys.exit(code or 1)  # it has said why
            if not own and not registry.alive(name):
                raise Error(f"{name} has stopped. See `multidraft status`.")
            time.sleep(0.05)
        if port and not url.endswith(f":{port}"):
            raise InputError(f"{name} is serving at {url} already. Leave out --port.")
        show.out(url)
        show.say(f'Serving "{attachment.topology.name}". Ctrl-C stops it. To log in, open:')
        for label, which in (("operator", tokens.FULL), ("read-only", tokens.READ_ONLY)):
            known = f"{url}/#token={quote(tokens.token(home, which), safe='')}"
            show.say(f"  {label:<10} {known}")
        while registry.alive(name) or (not own and attachment.absence() is None):
            time.sleep(0.3)
        if own and (code := own.process.wait()):
            raise Error(f"the gateway exited with {code}. Run `multidraft serve` again.")


@click.command("mcp")
@options.read_only
@options.topology
@options.model
@options.home
def mcp_command(read_only: bool, topology_file: Path | None, model: str | None, home: Home) -> None:
    """Be an MCP server on standard input and output, with the tools ask, explain and status."""
    from multidraft.cli.mcp_server import server

    with Session(home, topology_file, model) as session:
        server(session, read_only).run()


@click.command("trace")
@click.argument("reference", metavar="ID")
@click.option("--to", "endpoint", metavar="URL", help="An OTLP/HTTP collector's /v1/traces.")
@options.home
def trace_command(reference: str, endpoint: str | None, home: Home) -> None:
    """Print a request as OpenTelemetry spans, one a line, or send it to a collector."""
    with RequestStore.existing(home) as store:
        spans = tracing.recorded(store.find(reference), time.time())
    if endpoint:
        tracing.send(spans, endpoint)
        show.say(f"Sent {show.counted(len(spans), 'span')}.")
    for span in () if endpoint else spans:
        print(span.to_json(indent=None))
