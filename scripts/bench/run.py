"""Measure multidraft and its baselines: .venv/bin/python scripts/bench/run.py DATA OUT [SET...]

A run that was stopped goes on from what is in OUT. docs/reference/benchmarks.md has the method.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import baselines
import click
from data import SETS, DataSet, Row, read_lines, write_lines
from summary import summarise

HERE = Path(__file__).resolve().parent
MELLEA = "mellea==0.8.0"
STEPS = ("multidraft", "plain", "rival")


def _run(*command: object, **env: str) -> str:
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, env=os.environ | env)
    if done.returncode:
        raise SystemExit("That step failed; the cause is above. Run this again to go on.")
    return done.stdout.decode()


def product(data: DataSet, rows: list[Row], out: Path) -> None:
    """`multidraft eval` in a new home, so that all it knows it has learned from earlier rows."""
    example = "receipts-rules" if data.name == "receipts" else data.name
    folder = HERE.parent.parent / "examples" / example if data.model else HERE / "recorded"
    drafts = out / "drafts.json"
    drafts.write_text(json.dumps({row["text"]: row["drafts"] for row in rows if "drafts" in row}))
    labelled = [{key: row[key] for key in ("id", "text", "expected")} for row in rows]
    multidraft = (sys.executable, "-m", "multidraft", "--home", out / "home")
    report = _run(
        *(*multidraft, "eval", write_lines(out / "rows.jsonl", labelled), "--json"),
        *("-t", folder / "multidraft.toml", "-o", out / "results.jsonl"),
        BENCH_DRAFTS=str(drafts),
        MULTIDRAFT_MODEL=data.model or "",
    )
    (out / "eval.json").write_text(report)
    seconds: dict[str, float] = defaultdict(float)
    for row in map(json.loads, _run(*multidraft, "log", "--json").splitlines()):
        if row["kind"] == "call_ended":
            seconds[row["request"]] += row["body"].get("seconds", 0)
    results = read_lines(out / "results.jsonl")
    write_lines(
        out / "multidraft.jsonl", [{**r, "seconds": seconds[r["request"]]} for r in results]
    )


def rival(data: DataSet, rows: list[Row], out: Path) -> None:
    if data.name == "word-problems" and data.model:
        method = partial(baselines.majority_of_five, data.name, data.model)
        baselines.run(method, rows, out / "majority-of-five.jsonl")
    elif data.name == "receipts":
        uv, python = (sys.executable, "-m", "uv"), out / "mellea" / "bin" / "python"
        _run(*uv, "venv", "--quiet", "--allow-existing", "-p", sys.executable, out / "mellea")
        _run(*uv, "pip", "install", "--quiet", "-p", python, MELLEA, "python-dateutil")
        given = write_lines(
            out / "mellea-rows.jsonl", [{"id": r["id"], "text": r["text"]} for r in rows]
        )
        _run(python, HERE / "with_mellea.py", data.model, given, out / "mellea.jsonl")


@click.command(help=__doc__)
@click.argument("folder", metavar="DATA", type=Path)
@click.argument("out", type=Path)
@click.argument("names", metavar="[SET]...", nargs=-1, type=click.Choice(list(SETS)))
@click.option("--split", type=click.Choice(["report", "tune", "all"]), default="report")
@click.option("--rows", "most", type=int, help="Only the split's first so many.")
@click.option("--rival-rows", default=30, help="For majority of five and Mellea. Default: 30.")
@click.option("--only", type=click.Choice(STEPS), multiple=True, help="Leave the other steps out.")
def main(
    folder: Path,
    out: Path,
    names: tuple[str, ...],
    split: str,
    most: int | None,
    rival_rows: int,
    only: tuple[str, ...],
) -> None:
    summary: dict[str, Any] = {}
    for data in (SETS[name] for name in names or SETS):
        rows, own = data.rows(folder, split)[:most], out.resolve() / data.name
        own.mkdir(parents=True, exist_ok=True)
        if "multidraft" in (only or STEPS):
            product(data, rows, own)
        if "plain" in (only or STEPS) and data.model:
            baselines.run(
                partial(baselines.plain, data.name, data.model), rows, own / "plain.jsonl"
            )
        if "rival" in (only or STEPS):
            rival(data, rows[:rival_rows], own)
        summary[data.name] = summarise(data, rows, own)
    (out / "summary.json").write_text(json.dumps(summary, indent=1))
    print(json.dumps(summary, indent=1))


if __name__ == "__main__":
    main()
