"""Measure file and data chores: .venv/bin/python scripts/bench/chores.py OUT

Each is judged by the files that it leaves. A run that was stopped goes on from what is in OUT.
docs/reference/tool-calls.md has the method.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
from chore_list import DESK, HELD_OUT, TUNED_ON, Chore, Files
from data import Row, read_lines

import multidraft

HERE = Path(__file__).with_name("desk")
INVOICE_JOB = Path(__file__).parents[2] / "examples/filing/invoices.toml"
LEARNED = 'name = "chores"\n[[episodic]]\n[[reason_plan]]\nstrategy = "precedent"\n'


def files_in(desk: Path) -> Files:
    files = (path for path in desk.rglob("*") if path.is_file())
    return {str(path.relative_to(desk)): path.read_text() for path in files}


def reset(desk: Path) -> None:
    for entry in desk.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for name, text in DESK.items():
        (desk / name).parent.mkdir(parents=True, exist_ok=True)
        (desk / name).write_text(text)


def prepare(folder: Path) -> None:
    """The desk, and a home in which the invoices have been read."""
    shutil.copytree(HERE, folder, dirs_exist_ok=True)
    shutil.copy(INVOICE_JOB, folder)
    (folder / "desk").mkdir()
    reset(folder / "desk")
    batch = ["batch", "desk/invoices", "-t", "invoices.toml", "--home", "home"]
    command = [sys.executable, "-m", "multidraft", *batch]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def attempt(folder: Path, head: str, chore: Chore, values: int, model: str) -> Row:
    """The operator approves whatever is asked, so a wrong plan shows in the files."""
    desk = folder / "desk"
    reset(desk)
    file = folder / "chores.toml"
    file.write_text('workspace = "desk"\n' + head + (HERE / "tools.toml").read_text())
    text = chore.text.format(*chore.values[values])
    with multidraft.open(file, folder / "home", model=model) as mind:
        started = time.monotonic()
        result = mind.ask(text)
        unasked = files_in(desk)
        outcome = result.outcome
        shown = []
        while result.questions and result.questions[0].kind == "approval":
            question = result.questions[0]
            shown.append([question.tool, question.calls or question.args])
            mind.respond(question.id, "yes")
            result = mind.result(result.request)
        seconds = time.monotonic() - started
        mind.cancel(result.request)
    return {
        "text": text,
        "right": chore.is_done(values, files_in(desk)),
        "wrote_unasked": unasked != DESK,
        "outcome": outcome,
        "approvals": shown,
        "calls": result.usage.model_calls,
        "seconds": seconds,
        "error": result.error,
    }


def measured(chore: Chore, strategy: str, model: str) -> Row:
    """Once with the model, and if that was right, with new values and no model."""
    drafter = f'name = "chores"\n[[reason_plan]]\nstrategy = "{strategy}"\n'
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        prepare(folder)
        first = attempt(folder, drafter, chore, 0, model)
        can_be_learned = first["right"] and first["approvals"]
        again = attempt(folder, LEARNED, chore, 1, model) if can_be_learned else None
    return first | {"again": again}


@click.command(help=__doc__)
@click.argument("out", type=Path)
@click.option("--model", default="smollm2-1.7b")
@click.option("--strategy", default="planner")
@click.option(
    "--tune", is_flag=True, help="Take the thirty that were tuned on, and not the others."
)
def main(out: Path, model: str, strategy: str, tune: bool) -> None:
    out.mkdir(parents=True, exist_ok=True)
    chores = TUNED_ON if tune else HELD_OUT
    file = out / f"chores-{strategy}{'-tune' if tune else ''}.jsonl"
    with file.open("a") as lines:
        for chore in chores[len(read_lines(file)) :]:
            print(json.dumps(measured(chore, strategy, model)), file=lines, flush=True)

    done = read_lines(file)
    again = [row["again"] for row in done if row["again"]]
    wrong = [row for row in done if not row["right"]]
    print(f"{len(done) - len(wrong)} of {len(done)} right")
    print(f"{sum(bool(row['approvals']) for row in wrong)} wrong ones were put to the operator")
    print(f"{sum(row['wrote_unasked'] for row in (*done, *again))} wrote unasked")
    print(f"{sum(row['calls'] for row in done) / len(done):.1f} model calls a chore")
    print(f"again, with new values: {sum(row['right'] for row in again)} of {len(again)} right,")
    print(f"in {sum(row['calls'] for row in again)} model calls")


if __name__ == "__main__":
    main()
