"""How well a job learns: .venv/bin/python scripts/bench/learning.py COMMAND DATA OUT ...

Each run goes through the commands, in a job that `init` wrote. A run that was stopped goes on from
what is in OUT. docs/reference/learning.md has the method.
"""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import psutil
from data import Row, letters, read_lines, same_receipt, write_lines
from runtime import ROOT, new_environment, show
from workload import COMMAND

from multidraft.formats.answers import coerce
from multidraft.formats.document import Document
from multidraft.formats.values import Source
from multidraft.learning.methods.catalogue import make_method, methods_for
from multidraft.learning.methods.protocol import Case, Example
from multidraft.topology import load

HERE = Path(__file__).resolve().parent
MODEL = "smollm2-360m"
LANGEXTRACT = "langextract==1.7.1"
RECEIPT = ("--fields", "company:name, date:date, total:money", "--locale", "en_GB")
CITATION = (
    "--fields",
    "author:name?, title:name?, journal:name?, container_title:name?, publisher:name?, "
    "location:name?, year:name?, pages:name?",
)


def _same_citation(answer: Any, expected: Row) -> bool:
    return isinstance(answer, dict) and all(
        letters(answer.get(name) or "") == letters(value or "") for name, value in expected.items()
    )


@dataclass(frozen=True)
class Kind:
    """The first rows of its file teach. The last are reported on, and those before them tune."""

    file: str
    init: tuple[str, ...]  # empty for a list of the labels that the file has
    last: int
    is_right: Callable[[Any, Any], bool]

    def rows(self, data: Path) -> list[Row]:
        rows = read_lines(data / self.file)
        if not rows:
            raise SystemExit(f"{data} has no {self.file}. Name the folder with the data.")
        return rows

    def tried(self, data: Path, split: str) -> list[Row]:
        rows = self.rows(data)
        return rows[-self.last :] if split == "report" else rows[-2 * self.last : -self.last]

    def job(self, data: Path, folder: Path, *flags: str) -> Path:
        if not (folder / "multidraft.toml").exists():
            labels = () if self.init else sorted({row["expected"] for row in self.rows(data)})
            _run(Path(), "init", folder, *(self.init or ("--labels", ",".join(labels))), *flags)
        return folder.resolve()


KINDS = {
    "receipts": Kind("receipts.jsonl", RECEIPT, 100, same_receipt),
    "scans": Kind("receipts.jsonl", RECEIPT, 100, same_receipt),
    "citations": Kind("citations.jsonl", CITATION, 600, _same_citation),
    "categories": Kind("categories.jsonl", (), 1000, lambda answer, label: answer == label),
}

data_argument = click.argument("data", type=click.Path(exists=True, path_type=Path))
out_argument = click.argument("out", type=Path)
kind_argument = click.argument("name", metavar="SET", type=click.Choice(list(KINDS)))
no_model_option = click.option("--no-model", is_flag=True, help="As on `init`.")


def _run(job: Path, *arguments: object) -> str:
    """Exit code 1 only says that some rows failed, and those count as wrong."""
    command = [str(COMMAND), *map(str, arguments)]
    done = subprocess.run(command, cwd=job, stdout=subprocess.PIPE, text=True)
    if done.returncode > 1:
        raise SystemExit("That step failed; the cause is above. Run this again to go on.")
    return done.stdout


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _teach(job: Path, rows: list[Row]) -> None:
    if rows:
        _run(job, "teach", write_lines(job / "taught.jsonl", rows))


def _without_labels(job: Path, rows: list[Row]) -> Path:
    return write_lines(job / "rows.jsonl", [{"id": r["id"], "text": r["text"]} for r in rows])


def _batch(job: Path, given: Path, *flags: object) -> None:
    _run(job, "batch", given, "-o", job / "results.jsonl", "--home", job / ".multidraft", *flags)


def _drop_the_models_voice(topology: Path) -> None:
    tables = topology.read_text().split("\n\n")
    topology.write_text("\n\n".join(table for table in tables if "tier = 1" not in table))


def _scored(results: list[Row], rows: list[Row], kind: Kind) -> Row:
    expected = {row["id"]: row["expected"] for row in rows}
    right = [one for one in results if kind.is_right(one["answer"], expected[one["id"]])]
    return {
        "rows": len(rows),
        "right": len(right),
        "accepted": sum(bool(one.get("accepted")) for one in results),
        "accepted and right": sum(bool(one.get("accepted")) for one in right),
    }


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_argument
@out_argument
@kind_argument
@click.option("--after", default=50, help="How many rows are taught first.")
@click.option("--split", type=click.Choice(["report", "tune"]), default="report")
@click.option("--rows", "most", type=int, help="Only the split's first so many.")
@no_model_option
def taught(
    data: Path, out: Path, name: str, after: int, split: str, most: int | None, no_model: bool
) -> None:
    """The decision on rows whose labels the job never sees, after so many taught ones."""
    kind = KINDS[name]
    flags = ["--no-model"] if no_model else []
    job = kind.job(data, out / f"{name}-{split}-{after}{''.join(flags)}", *flags)
    _teach(job, kind.rows(data)[:after])
    if name == "scans":
        rows = read_lines(data / "scans" / "expected.jsonl")
        _batch(job, data.resolve() / "scans" / "inbox")
    else:
        rows = kind.tried(data, split)[:most]
        _batch(job, _without_labels(job, rows))
    results = read_lines(job / "results.jsonl")
    expected = {row["id"]: row["expected"] for row in rows}
    voices: dict[str, int] = {}
    for result in results:
        for draft in result["drafts"]:
            is_right = kind.is_right(draft["answer"], expected[result["id"]])
            voices[draft["by"]] = voices.get(draft["by"], 0) + is_right
    show({job.name: _scored(results, rows, kind) | {"each voice's right drafts": voices}})


@main.command()
@data_argument
@out_argument
@kind_argument
@click.option("--max-error", default=0.05)
@click.option("--seeds", default=5, help="Each shuffles the rows. An audit's draws have no seed.")
@click.option("--no-chat", is_flag=True, help="Keep the embeddings, and drop the model's voice.")
@no_model_option
def pile(
    data: Path, out: Path, name: str, max_error: float, seeds: int, no_chat: bool, no_model: bool
) -> None:
    """All rows from no labels, with `eval --review` as the reviewer."""
    kind = KINDS[name]
    flags = ["--max-error", str(max_error), *(["--no-model"] if no_model else [])]
    runs = []
    for seed in range(seeds):
        job = kind.job(data, out / f"{name}-pile{''.join(flags)}-{no_chat}-{seed}", *flags)
        if no_chat:
            _drop_the_models_voice(job / "multidraft.toml")
        rows = kind.rows(data)
        random.Random(seed).shuffle(rows)
        if not (job / "eval.json").exists():
            given = write_lines(job / "rows.jsonl", rows)
            (job / "eval.json").write_text(_run(job, "eval", given, "--review", "--json"))
        exported = map(json.loads, _run(job, "export", "--format", "jsonl").splitlines())
        unseen = [row | {"accepted": True} for row in exported if row["status"] == "accepted"]
        scored = _scored(unseen, rows, kind)
        report = json.loads((job / "eval.json").read_text())
        runs.append(
            {
                "unseen": len(unseen) / len(rows),
                "wrong among them": 1 - scored["right"] / len(unseen) if unseen else None,
                "random checks": report["review"]["checks"],
                "seconds": report["seconds"],
            }
        )
    show({"median unseen": statistics.median(run["unseen"] for run in runs), "runs": runs})


@main.command()
@data_argument
@out_argument
@click.option("--rows", "most", default=100)
def rivals(data: Path, out: Path, most: int) -> None:
    """Receipts after 50 taught, beside the patterns and LangExtract. OUT must be new."""
    kind = KINDS["receipts"]
    out = out.resolve()
    out.mkdir(parents=True)
    python = new_environment(out / "langextract", LANGEXTRACT, "ollama", "python-dateutil")
    rows = kind.tried(data, "report")[:most]
    given = _without_labels(out, rows)
    job = kind.job(data, out / "learned")
    patterns = out / "patterns"
    patterns.mkdir()
    example = ROOT / "examples" / "receipts-rules" / "multidraft.toml"
    theirs: list[str | Path] = [
        python,
        HERE / "with_langextract.py",
        MODEL,
        job / "taught.jsonl",
        given,
    ]
    teaching = _seconds(lambda: _teach(job, kind.rows(data)[:50]))
    ways: dict[Path, Callable[[], object]] = {
        job: lambda: _batch(job, given, "--model", MODEL),
        patterns: lambda: _batch(patterns, given, "--model", MODEL, "-t", example),
        out / "langextract": lambda: subprocess.run(
            [*theirs, out / "langextract" / "results.jsonl"], check=True
        ),
    }
    figures = {}
    for folder, work in ways.items():
        seconds = _seconds(work)
        results = read_lines(folder / "results.jsonl")
        figures[folder.name] = _scored(results, rows, kind) | {"seconds": seconds}
    show(figures | {"seconds of teaching": teaching})


@main.command()
@data_argument
@out_argument
@kind_argument
@click.option("--rows", "count", default=5000, help="Beyond the file's, its rows come again.")
def cost(data: Path, out: Path, name: str, count: int) -> None:
    """The Learner's time and memory for one version, and the time for one draft. It needs Linux."""
    kind = KINDS[name]
    job = kind.job(data, out / f"{name}-cost-{count}", "--no-model")
    known = kind.rows(data)
    rows = [known[number % len(known)] for number in range(count)]
    numbered = [
        {"id": number, "text": f"{row['text']}\n#{number}", "expected": row["expected"]}
        for number, row in enumerate(rows)
    ]
    _run(job, "spawn", "--detach")
    try:
        (status,) = json.loads(_run(job, "status", "learner_1", "--json"))
        whole = _seconds(lambda: _teach(job, numbered))
        times = psutil.Process(status["pid"]).cpu_times()
        peak = _peak_mb(status["pid"])
    finally:
        _run(job, "quit")
    learner = {"CPU seconds": times.user + times.system, "peak MB": peak}
    show({"teach, seconds": whole, "learner": learner, "ms a draft": _draft_times(job, rows)})


def _peak_mb(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    (kilobytes,) = [line.split()[1] for line in lines if line.startswith("VmHWM")]
    return int(kilobytes) * 1024 // 10**6


def _draft_times(job: Path, rows: list[Row]) -> dict[str, float]:
    """The median for each method, from the text to the answer, with nothing worked out before."""
    task = load(job / "multidraft.toml").task

    def case(row: Row) -> Case:
        return Case(Source(Document(row["text"]), task.conventions))

    answers = [coerce(row["expected"], task.schema or {}, task.conventions) for row in rows]
    examples = [Example(case(row), answer) for row, answer in zip(rows, answers, strict=True)]
    medians = {}
    for name in methods_for(task):
        method = make_method(name, task)
        trained = method.load(method.train(examples) or b"")
        seconds = [_seconds(partial(trained.guess, [case(row)])) for row in rows[:200]]
        medians[name] = 1000 * statistics.median(seconds)
    return medians


if __name__ == "__main__":
    main()
