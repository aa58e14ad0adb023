"""Measure the runtime beside LangGraph: .venv/bin/python scripts/bench/runtime.py COMMAND

Run nothing else meanwhile. docs/performance.md has the method.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click
import psutil
from data import read_lines

import multidraft
from multidraft.base.home import Home
from multidraft.formats.records import CallEnded
from multidraft.log import open_log, scan
from multidraft.runtime.registry import SUPERVISOR, Registry

HERE = Path(__file__).resolve().parent
LANGGRAPH = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2")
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
ROWS_A_REQUEST = 14


class Bench:
    """A running topology in a folder of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.home, self.asked = folder, Home(folder / ".multidraft"), 0

    def run(self, *arguments: str) -> float:
        started = time.perf_counter()
        subprocess.run([COMMAND, *arguments], cwd=self.folder, check=True, capture_output=True)
        return time.perf_counter() - started

    def latency_ms(self, count: int) -> float:
        times = []
        with multidraft.open(home=self.home.path) as mind:
            for n in range(count):
                started = time.perf_counter()
                result = mind.ask(text := f"What is {n} plus 2?")
                times.append(time.perf_counter() - started)
                assert (result.answer, result.outcome, len(result.drafts)) == (
                    len(text),
                    "agreed",
                    4,
                )
        self.asked += count
        return statistics.median(times) * 1000

    def batch(self, count: int) -> float:
        """Requests a second, with the command's start and its writing of every result."""
        rows = ({"id": str(self.asked + n), "text": f"What is {n} plus 2?"} for n in range(count))
        (self.folder / "rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        seconds = self.run("batch", "rows.jsonl", "-o", "results.jsonl")
        outcomes = [each["outcome"] for each in read_lines(self.folder / "results.jsonl")]
        assert outcomes == ["agreed"] * count
        self.asked += count
        return count / seconds

    def processes(self) -> dict[str, psutil.Process]:
        registry = Registry(self.home)
        cards = [*registry.live_processes(), registry.process_info(SUPERVISOR)]
        return {
            process_info.name: psutil.Process(process_info.pid)
            for process_info in cards
            if process_info
        }

    def cpu(self) -> dict[str, float]:
        own = {name: sum(each.cpu_times()[:2]) for name, each in self.processes().items()}
        return own | {"batch": sum(psutil.Process().cpu_times()[2:4])}

    def largest_mb(self) -> float:
        return float(max(each.memory_info().rss for each in self.processes().values()) / 1e6)


@contextmanager
def bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "multidraft.toml").write_text(TOPOLOGY)
        Path(scratch, "mine.py").write_text(MINE)
        made = Bench(Path(scratch).resolve())
        try:
            yield made
        finally:
            made.run("quit")


def show(figures: dict[str, Any]) -> None:
    print(
        json.dumps(
            json.loads(json.dumps(figures), parse_float=lambda x: round(float(x), 3)), indent=1
        )
    )


@click.group(help=__doc__)
def main() -> None:
    trees = [HERE.parents[1] / name for name in ("lib", "components")]
    subprocess.run([sys.executable, "-m", "compileall", "-q", *trees], check=True)


def _ours(asks: int, rows: int) -> dict[str, float]:
    with bench() as own:
        figures = {"ready_s": own.run("spawn", "--detach"), "latency_ms": own.latency_ms(asks)}
        figures["status_s"] = own.run("status")
        before, figures["requests_a_second"] = own.cpu(), own.batch(rows)
        spent = {f"cpu_ms {k}": (v - before[k]) / rows * 1000 for k, v in own.cpu().items()}
        own.run("quit")
        with closing(open_log(own.home)) as log:
            log.heads()  # the last connection to close folds the WAL in
        return figures | spent | {"bytes_a_request": own.home.database.stat().st_size / own.asked}


@main.command()
@click.option("--turns", default=5, help="Each side is measured so often, in turn.")
@click.option("--asks", default=300)
@click.option("--rows", default=10_000)
def compare(turns: int, asks: int, rows: int) -> None:
    """Latency, throughput, bytes and start-up: the medians, and ours as a share of theirs."""
    sides: dict[str, list[dict[str, float]]] = {"multidraft": [], "langgraph": []}
    with tempfile.TemporaryDirectory() as scratch:
        uv, python = (sys.executable, "-m", "uv", "--quiet"), f"{scratch}/venv/bin/python"
        subprocess.run([*uv, "venv", "-p", sys.executable, f"{scratch}/venv"], check=True)
        subprocess.run([*uv, "pip", "install", "-p", python, *LANGGRAPH], check=True)
        for _ in range(turns):
            theirs = [python, str(HERE / "with_langgraph.py"), scratch, str(asks)]
            sides["langgraph"].append(json.loads(subprocess.check_output(theirs)))
            sides["multidraft"].append(_ours(asks, rows))
    found = {
        side: {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        for side, runs in sides.items()
    }
    ratios = {key: found["multidraft"][key] / value for key, value in found["langgraph"].items()}
    show({**found, "ratio": ratios})


@main.command()
@click.option("--seconds", default=30)
def idle(seconds: int) -> None:
    """What a topology costs while it waits, after some work."""
    with bench() as own:
        own.run("spawn", "--detach")
        own.latency_ms(100)
        time.sleep(2)
        before = own.cpu()
        time.sleep(seconds)
        spent = sum(own.cpu().values()) - sum(before.values())
        show({"percent_of_a_core": spent / seconds * 100, "largest_mb": own.largest_mb()})


@main.command()
def scale() -> None:
    """Latency and memory at 100,000 and at 1,000,000 rows, in the processes that wrote them."""
    with bench() as small, bench() as large:
        sides = {100_000: small, 1_000_000: large}
        for rows, own in sides.items():
            own.run("spawn", "--detach")
            while (lacking := -(-rows // ROWS_A_REQUEST) - own.asked) > 0:
                own.batch(min(lacking, 7200))
        turns = [[own.latency_ms(200) for own in sides.values()] for _ in range(5)]
        latencies = [statistics.median(side) for side in zip(*turns, strict=True)]
        memory = [own.largest_mb() for own in sides.values()]
    show({"rows": list(sides), "latency_ms": latencies, "largest_mb": memory})


@main.command("model")
@click.argument("data", type=Path)
@click.option("--rows", default=12)
@click.option("--model", "name", default="smollm2-360m")
@click.option("--open-rounds", "windows", multiple=True, type=int, default=(1, 4, 12))
def with_model(data: Path, rows: int, name: str, windows: tuple[int, ...]) -> None:
    """How busy a batch keeps the model, and what making a voice's calls in a row saves."""
    given, found = read_lines(data / "word-problems.jsonl")[-rows:], {}
    for window in windows:
        with bench() as own:
            shutil.copytree(
                HERE.parents[1] / "examples/word-problems", own.folder, dirs_exist_ok=True
            )
            file = own.folder / "multidraft.toml"
            file.write_text(file.read_text().replace("open_rounds = 25", f"open_rounds = {window}"))
            (own.folder / "rows.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in given))
            own.run("spawn", "--detach", "--model", name)
            seconds = own.run("batch", "rows.jsonl", "-o", "results.jsonl")
            with closing(open_log(own.home)) as log:
                ended = (scan(log, topic, kinds=[CallEnded]) for topic in log.heads())
                calls = [row.record.seconds for topic in ended for row in topic]
        found[f"open_rounds {window}"] = {
            "calls": len(calls),
            "seconds_a_request": seconds / rows,
            "model_busy": sum(calls) / seconds,
        }
    show(found)


if __name__ == "__main__":
    main()
