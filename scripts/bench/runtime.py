"""Measure the runtime: .venv/bin/python scripts/bench/runtime.py COMMAND

Run nothing else meanwhile. docs/reference/performance.md has the method.
"""

import json
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import psutil
from data import read_lines
from workload import Job, cpu_seconds, new_job

import multidraft

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LANGGRAPH = ("langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2")
ROWS_A_REQUEST = 14
LARGEST_BATCH = 7200

Figures = dict[str, float]


def show(figures: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 3))
    print(json.dumps(rounded, indent=1))


def new_environment(folder: Path, *requirements: str) -> Path:
    """The Python of a new environment that has these installed."""
    uv = (sys.executable, "-m", "uv", "--quiet")
    python = folder / "bin" / "python"
    subprocess.run([*uv, "venv", "-p", sys.executable, folder], check=True)
    install = [*uv, "pip", "install", "--compile-bytecode", "-p", str(python)]
    subprocess.run([*install, *requirements], check=True)
    return python


def largest_mb(processes: dict[str, psutil.Process]) -> float:
    return float(max(process.memory_info().rss for process in processes.values()) / 1e6)


def medians(runs: list[Figures]) -> Figures:
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


@click.group(help=__doc__)
def main() -> None:
    trees = [ROOT / "lib", ROOT / "components"]
    subprocess.run([sys.executable, "-m", "compileall", "-q", *trees], check=True)


@main.command()
@click.option("--turns", default=5, help="Each side is measured so often, in turn.")
@click.option("--asks", default=300)
@click.option("--rows", default=10_000)
@click.option("--release", metavar="COMMIT", help="Also measure this commit of multidraft.")
def compare(turns: int, asks: int, rows: int, release: str | None) -> None:
    """Latency, throughput, bytes and start-up: the medians, and ours as a share of the others'."""
    workload = [HERE / "workload.py", asks, rows]
    with tempfile.TemporaryDirectory() as scratch:
        langgraph = new_environment(Path(scratch, "langgraph"), *LANGGRAPH)
        commands: dict[str, list[object]] = {
            "multidraft": [sys.executable, *workload],
            "langgraph": [langgraph, HERE / "with_langgraph.py", scratch, asks],
        }
        if release:
            wanted = (f"git+{ROOT.as_uri()}@{release}", "psutil")
            lock = ("-c", str(ROOT / "requirements.lock"))
            commands[release] = [
                new_environment(Path(scratch, "release"), *wanted, *lock),
                *workload,
            ]
        runs: dict[str, list[Figures]] = {side: [] for side in commands}
        for _ in range(turns):
            for side, command in commands.items():
                runs[side].append(json.loads(subprocess.check_output(list(map(str, command)))))
    found = {side: medians(figures) for side, figures in runs.items()}
    ours = found["multidraft"]
    ratios = {
        f"ratio to {side}": {name: ours[name] / value for name, value in theirs.items() if value}
        for side, theirs in found.items()
        if theirs is not ours
    }
    show(found | ratios)


@main.command()
@click.option("--seconds", default=30)
def idle(seconds: int) -> None:
    """What a topology costs while it waits, after some work."""
    with new_job() as job:
        job.run("spawn", "--detach")
        job.latency_ms(100)
        processes = job.processes()
        time.sleep(2)
        before = sum(cpu_seconds(processes).values())
        time.sleep(seconds)
        spent = sum(cpu_seconds(processes).values()) - before
        show({"percent_of_a_core": spent / seconds * 100, "largest_mb": largest_mb(processes)})


@main.command()
def scale() -> None:
    """Latency and memory at 100,000 and at 1,000,000 rows, in the processes that wrote them."""
    with new_job() as small, new_job() as large:
        jobs = {100_000: small, 1_000_000: large}
        for rows, job in jobs.items():
            job.run("spawn", "--detach")
            _fill(job, requests=math.ceil(rows / ROWS_A_REQUEST))
        latencies: dict[int, list[float]] = {rows: [] for rows in jobs}
        for _ in range(5):
            for rows, job in jobs.items():
                latencies[rows].append(job.latency_ms(200))
        show(
            {
                "rows": list(jobs),
                "latency_ms": [statistics.median(latencies[rows]) for rows in jobs],
                "largest_mb": [largest_mb(job.processes()) for job in jobs.values()],
            }
        )


def _fill(job: Job, requests: int) -> None:
    while job.requests < requests:
        job.batch(min(requests - job.requests, LARGEST_BATCH))


@main.command()
def chain() -> None:
    """How the time of a plan whose steps each wait for the last grows with its length."""
    with new_job() as job:
        job.run("spawn", "--detach")
        seconds: dict[int, list[float]] = {250: [], 1000: []}
        with multidraft.open(home=job.home) as mind:
            for _ in range(3):
                for length, times in seconds.items():
                    started = time.perf_counter()
                    assert mind.run(_counting_to(length)).answer == length
                    times.append(time.perf_counter() - started)
    short, long = map(statistics.median, seconds.values())
    show({"steps": list(seconds), "seconds": [short, long], "ratio": long / short})


def _counting_to(length: int) -> dict[str, Any]:
    sums = ["1", *(f"${{{number}}} + 1" for number in range(length - 1))]
    steps = [
        {"id": number, "tool": "calculator", "args": {"expression": expression}}
        for number, expression in enumerate(sums)
    ]
    return {"steps": steps}


@main.command("model")
@click.argument("data", type=Path)
@click.option("--rows", default=12)
@click.option("--model", default="smollm2-360m")
@click.option("--open-rounds", "settings", multiple=True, type=int, default=(1, 4, 12))
def with_model(data: Path, rows: int, model: str, settings: tuple[int, ...]) -> None:
    """How busy a batch keeps the model, and what making a voice's calls in a row saves."""
    problems = read_lines(data / "word-problems.jsonl")[-rows:]
    show({f"open_rounds {n}": _word_problems(problems, model, open_rounds=n) for n in settings})


def _word_problems(problems: list[dict[str, Any]], model: str, open_rounds: int) -> Figures:
    with new_job() as job:
        shutil.copytree(ROOT / "examples/word-problems", job.folder, dirs_exist_ok=True)
        file = job.folder / "multidraft.toml"
        file.write_text(
            file.read_text().replace("open_rounds = 25", f"open_rounds = {open_rounds}")
        )
        job.write_rows(problems)
        job.run("spawn", "--detach", "--model", model)
        seconds = job.seconds_for("batch", "rows.jsonl", "-o", "results.jsonl")
        log = map(json.loads, job.run("log", "--json").splitlines())
        calls = [row["body"].get("seconds", 0) for row in log if row["kind"] == "call_ended"]
    return {
        "calls": len(calls),
        "seconds_a_request": seconds / len(problems),
        "model_busy": sum(calls) / seconds,
    }


if __name__ == "__main__":
    main()
