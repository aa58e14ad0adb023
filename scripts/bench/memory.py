"""Peak memory over a log of large files: .venv/bin/python scripts/bench/memory.py

It needs Linux, and free disk of four times the files' size. docs/how-to/upkeep.md has the method.
"""

import json
import os
import random
import re
import secrets
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from runtime import ROOT, new_environment, show
from workload import COMMAND

TOPOLOGY = """
name = "bench"
perception = [{{ reader = "mine:read" }}]
reason_plan = [{{ strategy = "mine:first" }}, {{ strategy = "mine:second" }}]
gateway = [{{ port = {port} }}]
"""
# The reader uses every byte. The drafters always differ, so every row is up for review.
MINE = """
import hashlib
def read(request, context): return hashlib.sha256(request.data).hexdigest()
def first(percept, context): return percept.text[:8]
def second(percept, context): return percept.text[8:16]
"""
PAGES = (
    "/pages/topology",
    "/pages/rows",
    "/pages/overview",
    "/api/requests?limit=200",
    "/api/requests?search=scan",
)

Figures = dict[str, dict[str, float]]


class Job:
    """A folder of files and a home, with the command that works on them."""

    def __init__(self, folder: Path, command: Path, files: int) -> None:
        self.printed = ""
        self._command = command
        self._folder = folder
        self._files = files
        self._token = secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
        (folder / "multidraft.toml").write_text(TOPOLOGY.format(port=self._port))
        (folder / "mine.py").write_text(MINE)

    def write_files(self, size: int) -> None:
        inbox = self._folder / "inbox"
        inbox.mkdir()
        for number in range(self._files):
            noise = random.Random(number).randbytes(size)
            (inbox / f"scan{number}.pdf").write_bytes(b"%PDF-1.4\n" + noise)

    def measure(self, *arguments: str, typed: str = "") -> dict[str, float]:
        """Run a command to its end. What it printed is then in `printed`."""
        with tempfile.TemporaryFile("w+") as keys, tempfile.TemporaryFile("w+") as output:
            keys.write(typed)
            keys.seek(0)
            process = subprocess.Popen(
                [self._command, *arguments],
                cwd=self._folder,
                env=os.environ | {"MULTIDRAFT_TOKEN": self._token},
                stdin=keys,
                stdout=output,
                stderr=output,
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            self.printed = output.read()
        if process.returncode:
            raise SystemExit(f"{arguments[0]} exited with {process.returncode}:\n{self.printed}")
        return {"peak_mb": _megabytes(usage.ru_maxrss), "cpu_s": usage.ru_utime + usage.ru_stime}

    @contextmanager
    def _running(self) -> Iterator[dict[str, int]]:
        """The id of each process of the topology, by its name."""
        try:
            self.measure("spawn", "--detach")
            self.measure("status", "--json")
            yield {snapshot["name"]: snapshot["pid"] for snapshot in json.loads(self.printed)}
        finally:
            self.measure("quit")

    def take_in(self) -> Figures:
        with self._running() as pids:
            figures = {"batch": self.measure("batch", "inbox", "-o", "out.jsonl")}
            return figures | {name: _peak_of(pid) for name, pid in pids.items()}

    def read_back(self) -> Figures:
        figures = {"export": self.measure("export", "-o", "export.csv")}
        assert len((self._folder / "export.csv").read_text().splitlines()) == 1 + self._files
        figures["review"] = self.measure("review", typed="s\n" * self._files)
        assert len(set(re.findall(r"scan\d+\.pdf", self.printed))) == self._files
        figures["stats"] = self.measure("stats")
        figures |= self._browse()
        figures["audit"] = self.measure("audit")
        return figures

    def _browse(self) -> Figures:
        with self._running() as pids:
            for page in PAGES:
                self._get(page)
            for line in (self._folder / "out.jsonl").read_text().splitlines():
                self._get(f"/pages/requests/{json.loads(line)['request']}")
            [gateway] = [pid for name, pid in pids.items() if name.startswith("gateway")]
            workers = {f"gateway's child {pid}": _peak_of(pid) for pid in _children_of(gateway)}
            return {"gateway": _peak_of(gateway), **workers}

    def _get(self, path: str) -> None:
        headers = {"Authorization": f"Bearer {self._token}"}
        request = urllib.request.Request(f"http://127.0.0.1:{self._port}{path}", headers=headers)
        with urllib.request.urlopen(request) as response:
            response.read()

    def upgrade(self) -> Figures:
        """The first command of today's code on an earlier release's log."""
        self.measure("audit")
        [digest] = re.findall(r"^md1\.\S+", self.printed, re.MULTILINE)
        self._command = COMMAND
        started = time.perf_counter()
        figures = self.measure("log", "topology")
        figures["seconds"] = time.perf_counter() - started
        self.measure("audit", "--expect", digest)
        return {"upgrade": figures}

    def keep_up(self) -> Figures:
        return {
            "backup": self.measure("backup", "copy.db"),
            "prune": self.measure("prune", "--older-than", "0s"),
        }


def _peak_of(pid: int) -> dict[str, float]:
    """Of a process that is still running."""
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return {"peak_mb": _megabytes(int(kibibytes))}


def _children_of(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for listed in lists for child in listed.read_text().split()]


def _megabytes(kibibytes: int) -> float:
    return kibibytes * 1024 / 1e6


def _command_of(release: str, folder: Path) -> Path:
    wanted = f"multidraft[postgres] @ git+{ROOT.as_uri()}@{release}"
    python = new_environment(folder, wanted, "-c", str(ROOT / "requirements.lock"))
    return python.with_name("multidraft")


@click.command(help=__doc__)
@click.option("--files", default=300)
@click.option("--megabytes", default=3.0, help="The size of each file.")
@click.option("--release", metavar="COMMIT", help="This commit writes the log, which is upgraded.")
def main(files: int, megabytes: float, release: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        command = _command_of(release, Path(scratch, "release")) if release else COMMAND
        job = Job(Path(scratch), command, files)
        job.write_files(int(megabytes * 1e6))
        figures: dict[str, Any] = {"taking in": job.take_in()}
        if release:
            figures = {release: figures | job.read_back()} | job.upgrade()
        show(figures | job.read_back() | job.keep_up())


if __name__ == "__main__":
    main()
