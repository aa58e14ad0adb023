"""doctor and setup."""

import os
import platform
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import click
import msgspec
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from multidraft.app import lint
from multidraft.base.errors import Error
from multidraft.base.home import Home
from multidraft.cli import options, show
from multidraft.log import open_log
from multidraft.model import local, server, setup
from multidraft.runtime.running import choose, model_override
from multidraft.runtime.status import collect
from multidraft.topology import Topology
from multidraft.topology.spec import INSTANCE_KINDS

Finding = tuple[str, str]
LOW_DISK = 200_000_000


@click.command("doctor")
@options.topology
@options.model
@options.home
def doctor_command(topology_file: Path | None, model: str | None, home: Home) -> None:
    """Check the home, the log's hash chains, the topology, Ollama and the model."""
    problems = 0
    for findings in (_home(home), _job(home, topology_file, model)):
        try:
            for level, line in findings:
                click.echo(f"{show.coloured(f'{level:<8}')}{show.harmless(line)}")
                problems += level == "problem"
        except Error as error:
            click.echo(f"{show.coloured('problem ')}{show.harmless(str(error))}")
            problems += 1
    sys.exit(bool(problems))


def _home(home: Home) -> Iterator[Finding]:
    yield "ok", f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    folder = next(path for path in (home.path, *home.path.parents) if os.path.exists(path))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise Error(f"the home {home.path} cannot be written. Choose another with --home.")
    free = shutil.disk_usage(folder).free
    yield "warning" if free < LOW_DISK else "ok", f"home {home.path}, {free / 1e9:.1f} GB free"
    if home.has_log():
        with closing(open_log(home)) as log:
            heads = log.heads()
            if broken := [f"{topic}:{at}" for topic in heads if (at := log.verify(topic))]:
                raise Error(f"the hash chain breaks at {', '.join(broken)}. Restore from a backup.")
        where = f" at {log.place}" * bool(home.store)
        yield "ok", f"log of {sum(heads.values())} rows{where}, hash chains whole"
    for each in collect(home):
        if each.state in ("dead", "unresponsive"):
            yield "problem", f"{each.name} is {each.state}: {each.error}"


def _job(home: Home, file: Path | None, model: str | None) -> Iterator[Finding]:
    topology = choose(home, file, model)
    mistakes = lint.mistakes(topology)
    yield from (("problem", mistake) for mistake in mistakes)
    if not mistakes:
        yield "ok", f"topology {topology.name}, {len(topology.instances)} instances"
    yield from _models(topology)


def _models(topology: Topology) -> Iterator[Finding]:
    own = [each for each in topology.instances if each.ollama_host]
    for each in own:
        host = each.ollama_host or ""
        if server.listens(host):
            yield "ok", f"the Ollama of {each.name}, at {host}"
        else:
            yield "problem", f"{each.name}: {server.unreachable(host)}"
    shared = {k: tuple(e for e in getattr(topology, k) if e not in own) for k in INSTANCE_KINDS}
    users = msgspec.structs.replace(topology, **shared).model_users()
    needed = {model for use, model in users if model or ":" not in use}
    if not needed:
        if not own:
            yield "ok", "the topology names no model, and no built-in in it needs one"
        return
    with ExitStack() as stack:
        if install := local.wanted():
            stack.enter_context(setup.serving(install))
        count = len(server.models())
        where = (
            f"{install.program}, started when needed" if install else server.shown(server.address())
        )
        yield "ok", f"Ollama at {where}, {count} model(s)"
        for model in sorted(needed, key=str):
            name, digest = server.find(model)
            yield "ok", f"model {name} ({digest[:12]})"


class _Reporter:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("", visible=False)
        self._status = ""

    def say(self, line: str) -> None:
        self._progress.stop()
        show.say(line)

    def step(self, status: str, completed: int | None, total: int | None) -> None:
        status = show.harmless(status)[:60]
        if self._progress.console.is_terminal:
            self._progress.start()
            done = {"completed": completed or 0, "total": total or 1}
            self._progress.update(self._task, description=status, visible=True, **done)  # type: ignore[arg-type]
        elif status != self._status:
            show.say(f"  {status}")
        self._status = status


@click.command("setup")
@click.option(
    "--model",
    metavar="NAME",
    help=f"One from Ollama's library, or a starter: {', '.join(setup.STARTERS)}.",
)
@click.option("--ask", "question", metavar="TEXT", help="Then ask this, showing the drafts.")
@options.home
@click.pass_context
def setup_command(
    context: click.Context, model: str | None, question: str | None, home: Home
) -> None:
    """Get Ollama and a model, downloading only what is missing."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    context.call_on_close(progress.stop)
    named = os.environ.get("OLLAMA_HOST")
    with setup.prepared(model_override(model), _Reporter(progress)) as name:
        if name in setup.STARTERS:
            show.say(
                f"It is a starter. For real work: multidraft setup --model {server.RECOMMENDED}"
            )
        if named and os.environ["OLLAMA_HOST"] != named:
            show.say("Later commands start this Ollama by themselves once OLLAMA_HOST is unset.")
        if question is not None:
            from multidraft.cli.requests import ask_command

            show.say(f"\n{question}")
            context.invoke(ask_command, text=question, drafts=True, model=name, home=home)
