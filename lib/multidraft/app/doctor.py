"""Examining a machine: the home, the log, the processes, the topology and the model server."""

import os
import platform
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Literal, NamedTuple

from multidraft.app import lint, processes
from multidraft.app.audit.offline import broken_chains
from multidraft.base.errors import Error
from multidraft.base.home import Home
from multidraft.documents.ocr import has_an_engine
from multidraft.documents.ocr.errors import INSTALL
from multidraft.log import open_log
from multidraft.model.ollama import local, models, setup
from multidraft.model.servers import model_server
from multidraft.runtime.snapshot import DEAD, UNRESPONSIVE
from multidraft.topology import Topology
from multidraft.topology.models import model_uses
from multidraft.topology.spec import Server

LOW_DISK_BYTES = 200_000_000


class Diagnosis(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    message: str


def examine(home: Home, topology_file: Path | None, model: str | None) -> Iterator[Diagnosis]:
    """Each diagnosis as it is made. An error ends the home's or the job's part, not the other."""
    for part in (_examine_home(home), _examine_job(home, topology_file, model)):
        try:
            yield from part
        except Error as error:
            yield Diagnosis("problem", str(error))


def _examine_home(home: Home) -> Iterator[Diagnosis]:
    yield Diagnosis("ok", f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    yield _examine_disk(home)
    if home.has_log():
        yield _examine_log(home)
    for snapshot in processes.snapshots(home):
        if snapshot.state in (DEAD, UNRESPONSIVE):
            yield Diagnosis("problem", f"{snapshot.name} is {snapshot.state}: {snapshot.error}")


def _examine_disk(home: Home) -> Diagnosis:
    nearest = next(path for path in (home.path, *home.path.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise Error(f"the home {home.path} cannot be written. Choose another with --home.")
    free = shutil.disk_usage(nearest).free
    message = f"home {home.path}, {free / 1e9:.1f} GB free"
    return Diagnosis("warning" if free < LOW_DISK_BYTES else "ok", message)


def _examine_log(home: Home) -> Diagnosis:
    with closing(open_log(home)) as log:
        if breaks := broken_chains(log):
            raise Error(f"the hash chain breaks at {', '.join(breaks)}. Restore from a backup.")
        rows = sum(log.heads().values())
        where = f" at {log.place}" if home.store else ""
    return Diagnosis("ok", f"log of {rows} rows{where}, hash chains whole")


def _examine_job(home: Home, file: Path | None, model: str | None) -> Iterator[Diagnosis]:
    topology = processes.topology_for(home, file, model)
    mistakes = lint.mistakes(topology)
    for mistake in mistakes:
        yield Diagnosis("problem", mistake)
    if not mistakes:
        yield Diagnosis("ok", f"topology {topology.name}, {len(topology.instances)} instances")
    reads_documents = any(instance.reader == "document" for instance in topology.perception)
    if reads_documents and not has_an_engine():
        yield Diagnosis("warning", f"scans cannot be read without OCR. {INSTALL}")

    needed = _models_by_server(topology)
    if not needed:
        yield Diagnosis("ok", "the topology names no model, and no built-in in it needs one")
    for server, names in needed.items():
        try:
            yield from _examine_server(server, names)
        except Error as error:
            yield Diagnosis("problem", str(error))


def _models_by_server(topology: Topology) -> dict[Server, set[str | None]]:
    """None stands for a server's default model."""
    needed: dict[Server, set[str | None]] = {server: set() for server in topology.server}
    for instance in topology.instances:
        if instance.ollama_host:
            needed[topology.server_of(instance)] = set()
    for use in model_uses(topology):
        if use.model or use.certain:
            needed.setdefault(use.server, set()).add(use.model)
    return needed


def _examine_server(table: Server, needed: set[str | None]) -> Iterator[Diagnosis]:
    install = local.install_to_start() if table.is_at_ollama_host else None
    with setup.serving(install) if install else nullcontext():
        server = model_server(table)
        endpoint = server.endpoint
        if table.is_at_ollama_host:
            place = f"{install.program}, started when needed" if install else endpoint.shown
            yield Diagnosis("ok", f"Ollama at {place}, {len(models.installed(endpoint))} model(s)")
        elif endpoint.listens():
            yield Diagnosis("ok", f"the server of {table.name}, at {endpoint.shown}")
        else:
            raise Error(
                f"{table.name}: {server.name} does not answer at {endpoint.shown}. "
                "Start it, or correct the address."
            )
        for name in sorted(needed, key=str):
            model = server.find_model(name)
            digest = model.digest[:12] or "no digest"
            yield Diagnosis("ok", f"model {model.name} ({digest})")
