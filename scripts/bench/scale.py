"""What grows with a home's rows: .venv/bin/python scripts/bench/scale.py sizes DATA FOLDER

It needs Linux. docs/reference/performance.md has the method.
"""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
from piles import copies, multidraft, rows_of, write_job, write_rows
from workload import COMMAND

REPEATS = 3
NOT_ACCEPTED = 3
PRINTED = "printed.txt"
TAUGHT_RECEIPTS = 100
RECEIPT_FIELDS = "company:name, date:date, total:money"
COMMANDS = {
    "review --next 10": ("review", "--next", "10"),
    "stats": ("stats",),
    "A restart, until an answer": ("ask", "Total 12.50"),
    "Resuming with --no-wait": ("batch", "rows.jsonl", "--no-wait"),
    "Resuming, to CSV": ("batch", "rows.jsonl", "-o", "results.csv"),
    "Resuming, to JSON Lines": ("batch", "rows.jsonl", "-o", "results.jsonl"),
    "export to CSV": ("export", "-o", "export.csv"),
}
SLOW = ("Resuming, to JSON Lines", "export to CSV")  # these are run once


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def peak_of(pid: int) -> float:
    """In megabytes, or 0 once the process has ended."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return 0
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) / 1000


def cost_of(folder: Path, *arguments: str) -> Cost:
    """The memory is the command's own, without the topology's. What it prints goes to PRINTED."""
    started = time.perf_counter()
    with (folder / PRINTED).open("wb") as printed:
        process = subprocess.Popen(
            [COMMAND, *arguments], cwd=folder, stdout=printed, stderr=subprocess.DEVNULL
        )
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, peak_of(process.pid))
        time.sleep(0.01)
    if process.returncode not in (0, NOT_ACCEPTED):
        raise SystemExit(f"{' '.join(arguments)} exited with {process.returncode} in {folder}")
    return Cost(time.perf_counter() - started, peak)


def costs_of_building(job: str, data: Path, folder: Path, count: int) -> dict[str, Cost]:
    write_rows(folder / "rows.jsonl", copies(write_job(job, data, folder), count))
    multidraft(folder, "spawn", "--detach")
    costs = {"batch": cost_of(folder, "batch", "rows.jsonl")}
    snapshots = json.loads(subprocess.check_output([COMMAND, "status", "--json"], cwd=folder))
    costs["Its largest process"] = Cost(0, max(peak_of(one["pid"]) for one in snapshots))
    multidraft(folder, "quit")
    return costs


def add_costs_of_commands(costs: dict[Path, dict[str, Cost]]) -> None:
    """The homes take turns, since a machine's speed drifts.

    A command's first run is given too, where it may have to catch up with the log.
    """
    for name, arguments in COMMANDS.items():
        runs: dict[Path, list[Cost]] = {folder: [] for folder in costs}
        for folder in [*costs] * (1 if name in SLOW else REPEATS):
            runs[folder].append(cost_of(folder, *arguments))
            if "--no-wait" in arguments:
                multidraft(folder, "quit")
        for folder, own in runs.items():
            costs[folder][name] = median_of(own)
            if name in ("review --next 10", "stats"):
                costs[folder][f"{name}, the first time"] = own[0]


def costs_of_an_audit(data: Path, folder: Path, count: int) -> dict[str, Cost]:
    """The reviewer finds every answer right."""
    write_rows(folder / "rows.jsonl", copies(write_job("receipts", data, folder), count))
    with (folder / "multidraft.toml").open("a") as topology:
        topology.write("\n[accept]\nmax_error = 0.1\n")
    multidraft(folder, "batch", "rows.jsonl")
    reviews = []
    feedbacks = []
    while True:
        reviews.append(cost_of(folder, "review", "--next", "10", "--json"))
        asked = json.loads((folder / PRINTED).read_text())
        if not asked:
            break
        labels = [{"id": row["id"], "expected": row["answer"]} for row in asked]
        write_rows(folder / "labels.jsonl", labels)
        feedbacks.append(cost_of(folder, "feedback", "--from", "labels.jsonl"))
    return {
        "The review that begins it": reviews[0],
        "Each later review": median_of(reviews[1:-1]),
        "Each feedback": median_of(feedbacks[:-1]),
        "The feedback that ends it": feedbacks[-1],
        "The review after that": reviews[-1],
        "report": cost_of(folder, "report"),
    }


def median_of(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def print_table(title: str, small: dict[str, Cost], large: dict[str, Cost]) -> None:
    print(f"| {title} | Seconds | Ratio | MB | Ratio |\n" + "|---" * 5 + "|")
    for name, few in small.items():
        many = large[name]
        times = f"{few.seconds:.1f}, {many.seconds:.1f} | {many.seconds / (few.seconds or 1):.1f}"
        sizes = f"{few.megabytes:.0f}, {many.megabytes:.0f} | {many.megabytes / few.megabytes:.2f}"
        print(f"| {name} | {times if few.seconds else ' | '} | {sizes} |")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("data", type=Path)
@click.argument("folder", type=Path)
@click.option("--job", type=click.Choice(["receipts", "messages"]), default="receipts")
@click.option("--rows", default=50_000, help="The larger size. The other is a tenth of it.")
def sizes(data: Path, folder: Path, job: str, rows: int) -> None:
    """Each command's time and memory at two sizes. FOLDER must be new."""
    folder.mkdir(parents=True)
    homes = {folder / str(count): count for count in (rows // 10, rows)}
    costs = {home: costs_of_building(job, data, home, count) for home, count in homes.items()}
    add_costs_of_commands(costs)
    print_table(f"Of {job}", *costs.values())


@main.command()
@click.argument("data", type=Path)
@click.argument("folder", type=Path)
@click.option("--rows", default=50_000, help="The larger size. The other is a tenth of it.")
def audit(data: Path, folder: Path, rows: int) -> None:
    """The time and memory of an audit's steps at two sizes. FOLDER must be new."""
    folder.mkdir(parents=True)
    costs = [costs_of_an_audit(data, folder / str(count), count) for count in (rows // 10, rows)]
    print_table("An audit", *costs)


@main.command()
@click.argument("data", type=Path)
@click.option("--rows", default=2000)
def learned(data: Path, rows: int) -> None:
    """How many text receipts a second the learned voices answer, with the command's start."""
    receipts = rows_of(data / "receipts.jsonl")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        multidraft(folder, "init", "--fields", RECEIPT_FIELDS, "--locale", "en_GB", "--no-model")
        write_rows(folder / "known.jsonl", receipts[:TAUGHT_RECEIPTS])
        multidraft(folder, "teach", "known.jsonl")
        write_rows(folder / "rows.jsonl", copies(receipts[TAUGHT_RECEIPTS:], rows))
        seconds = cost_of(folder, "batch", "rows.jsonl", "-o", "results.jsonl").seconds
        accepted = sum(bool(row["accepted"]) for row in rows_of(folder / "results.jsonl"))
    print(f"{rows / seconds:.0f} a second; {accepted} of {rows} were accepted")


@main.command()
@click.argument("data", type=Path)
@click.option("--scans", default=20)
@click.option("--readers", default=os.cpu_count())
def ocr(data: Path, scans: int, readers: int) -> None:
    """A pile of scans through one Perception instance, and through several that share it out."""
    seconds = {}
    for count in (1, readers):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            others = '[[perception]]\nreader = "document"\nshares_with = "1"\n' * (count - 1)
            first = '[[perception]]\nreader = "document"\n'
            drafter = '[[reason_plan]]\nstrategy = "mine:length"\n'
            (folder / "multidraft.toml").write_text(first + others + drafter)
            (folder / "mine.py").write_text(
                "def length(percept, context): return len(percept.text)"
            )
            (folder / "inbox").mkdir()
            for scan in sorted((data / "scans/inbox").iterdir())[:scans]:
                shutil.copy(scan, folder / "inbox")
            seconds[count] = cost_of(folder, "batch", "inbox").seconds
        print(f"{count} reader(s): {seconds[count]:.1f} s for {scans} scans")
    print(f"ratio: {seconds[readers] / seconds[1]:.2f}")


if __name__ == "__main__":
    main()
