"""The runtime's workload, through public names only, so that any release can run it.

As a script, in that release's environment: ASKS ROWS. It prints its figures as JSON.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

import multidraft

COMMAND = Path(sys.executable).with_name("multidraft")
TOPOLOGY = """
name = "bench"
perception = [{ reader = "mine:read" }, { reader = "mine:read" }]
reason_plan = [{ strategy = "mine:first" }, { strategy = "mine:second" }]
"""
MINE = """
def read(request, context): return request.text
def first(percept, context): return len(percept.text)
def second(percept, context): return len(percept.text)
"""
DRAFTS_A_REQUEST = 4


class Job:
    """A topology and its home, in a folder of their own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / ".multidraft"
        self.requests = 0

    def run(self, *arguments: str) -> bytes:
        done = subprocess.run([COMMAND, *arguments], cwd=self.folder, capture_output=True)
        if done.returncode:
            raise SystemExit(done.stderr.decode())
        return done.stdout

    def seconds_for(self, *arguments: str) -> float:
        started = time.perf_counter()
        self.run(*arguments)
        return time.perf_counter() - started

    def write_rows(self, rows: list[dict[str, Any]]) -> None:
        (self.folder / "rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    def latency_ms(self, count: int) -> float:
        """The median of so many requests, one after another."""
        seconds = []
        with multidraft.open(home=self.home) as mind:
            for number in range(count):
                text = f"What is {number} plus 2?"
                started = time.perf_counter()
                result = mind.ask(text)
                seconds.append(time.perf_counter() - started)
                assert result.answer == len(text)
                assert result.outcome == "agreed"
                assert len(result.drafts) == DRAFTS_A_REQUEST
        self.requests += count
        return statistics.median(seconds) * 1000

    def batch(self, count: int) -> float:
        """Requests a second, with the command's start and its writing of every result."""
        numbers = range(self.requests, self.requests + count)
        self.write_rows([{"id": str(n), "text": f"What is {n} plus 2?"} for n in numbers])
        seconds = self.seconds_for("batch", "rows.jsonl", "-o", "results.jsonl")
        lines = (self.folder / "results.jsonl").read_text().splitlines()
        assert [json.loads(line)["outcome"] for line in lines] == ["agreed"] * count
        self.requests += count
        return count / seconds

    def processes(self) -> dict[str, psutil.Process]:
        snapshots = json.loads(self.run("status", "--json"))
        instances = {snapshot["name"]: psutil.Process(snapshot["pid"]) for snapshot in snapshots}
        supervisor = next(iter(instances.values())).parent()
        assert supervisor
        return instances | {"supervisor": supervisor}

    def stored_bytes(self) -> tuple[int, int]:
        """Of the log, and of the whole home. Nothing may be running."""
        self.run("log", "topology")  # the last connection to close folds the WAL in
        files = [path for path in self.home.rglob("*") if path.is_file()]
        return (self.home / "log.db").stat().st_size, sum(path.stat().st_size for path in files)


def cpu_seconds(processes: dict[str, psutil.Process]) -> dict[str, float]:
    times = {name: process.cpu_times() for name, process in processes.items()}
    return {name: spent.user + spent.system for name, spent in times.items()}


def _commands_cpu_seconds() -> float:
    spent = psutil.Process().cpu_times()
    return float(spent.children_user + spent.children_system)


@contextmanager
def new_job() -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(Path(scratch).resolve())
        (job.folder / "multidraft.toml").write_text(TOPOLOGY)
        (job.folder / "mine.py").write_text(MINE)
        try:
            yield job
        finally:
            job.run("quit")


def measure(asks: int, rows: int) -> dict[str, float]:
    with new_job() as job:
        figures = {"ready_s": job.seconds_for("spawn", "--detach")}
        figures["latency_ms"] = job.latency_ms(asks)
        figures["status_s"] = job.seconds_for("status")
        processes = job.processes()
        before = cpu_seconds(processes) | {"batch": _commands_cpu_seconds()}
        figures["requests_a_second"] = job.batch(rows)
        after = cpu_seconds(processes) | {"batch": _commands_cpu_seconds()}
        for name in after:
            figures[f"cpu_ms {name}"] = (after[name] - before[name]) / rows * 1000
        job.run("quit")
        log_bytes, home_bytes = job.stored_bytes()
        figures["log_bytes_a_request"] = log_bytes / job.requests
        figures["bytes_a_request"] = home_bytes / job.requests
    return figures


if __name__ == "__main__":
    print(json.dumps(measure(asks=int(sys.argv[1]), rows=int(sys.argv[2]))))
