"""What each faculty gains, measured with it and without: scripts/bench/faculties.py COMMAND

Run it with .venv/bin/python. docs/reference/benchmarks.md has the method.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from data import read_lines, same_number, same_receipt, same_span

import multidraft
from multidraft.topology.load import DEFAULT

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SIDES = ("without", "with")
FOLLOW_UPS: dict[str, Callable[[int], float]] = {
    "and double that?": lambda n: 2 * n,
    "Add 15 to it.": lambda n: n + 15,
    "What is half of that?": lambda n: n / 2,
    "Now subtract 7.": lambda n: n - 7,
    "Multiply the result by 3.": lambda n: 3 * n,
}
SERVICES = (
    "billing",
    "search",
    "mail",
    "backup",
    "login",
    "reports",
    "chat",
    "storage",
    "queue",
    "cache",
)
OWNERS = ("Ines", "Omar", "Theo", "Nora", "Mei", "Ravi", "Sara", "Luis", "Anya", "Kofi")
BUGS = (  # a function's head and docstring, its faulty body, and what its test asserts
    ("last(items)", "The last item.", "return items[0]", "last([1, 2, 3]) == 3"),
    ("mean(xs)", "The mean.", "return sum(xs) // len(xs)", "mean([1, 2]) == 1.5"),
    ("upto(n)", "The list 1 to n, with n.", "return list(range(1, n))", "upto(3) == [1, 2, 3]"),
    (
        "vowels(s)",
        "How many vowels, in any case.",
        "return sum(c in 'aeiou' for c in s)",
        "vowels('Ada') == 2",
    ),
    (
        "clamp(x, lo, hi)",
        "x held between lo and hi.",
        "return max(hi, min(lo, x))",
        "clamp(5, 1, 9) == 5 and clamp(0, 1, 9) == 1",
    ),
    ("leap(y)", "Whether y is a leap year.", "return y % 4 == 0", "leap(2000) and not leap(1900)"),
    (
        "unique(xs)",
        "Each item once, in order.",
        "return sorted(set(xs))",
        "unique([3, 1, 3]) == [3, 1]",
    ),
    (
        "words(s)",
        "How many words.",
        "return len(s.split(' '))",
        "words('a  b') == 2 and words('') == 0",
    ),
)
STORED = """
import json, pathlib

def stored(percept, context, number):
    plan = json.loads(pathlib.Path(__file__).with_name("plans.json").read_text())[number]
    return None if context.progress or not plan else multidraft.Plan.from_dict(plan)
"""
TEST = """import unittest
from stats import *

class Test(unittest.TestCase):
    def test(self):
        assert {}
"""
model_option = click.option("--model", default="smollm2-360m")


@click.group(help=__doc__)
def main() -> None:
    pass


@contextmanager
def running(topology: str, model: str) -> Iterator[multidraft.Mind]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "bench.toml").write_text(topology)
        with multidraft.open(
            Path(scratch, "bench.toml"), Path(scratch, "home"), model=model
        ) as mind:
            yield mind


@main.command()
@click.argument("data", type=Path)
@click.argument("out", type=Path)
@click.option("--rows", "most", default=300)
@click.option("--only", type=click.Choice(SIDES))
@model_option
def receipts(data: Path, out: Path, most: int, only: str | None, model: str) -> None:
    """Episodic Memory: errors in each hundred rows. A stopped run goes on from OUT."""
    rows = read_lines(data / "receipts.jsonl")[:most]
    report: dict[str, dict[str, Counter[str]]] = defaultdict(dict)
    for side in [only] if only else SIDES:
        folder = shutil.copytree(EXAMPLES / "receipts-rules", out / side, dirs_exist_ok=True)
        added = (folder / "memory.toml").read_text() if side == "with" else ""
        with (folder / "multidraft.toml").open("a") as topology:  # each label before the next row
            topology.write(f"\n{added}\n[limits]\nopen_rounds = 1\n")
        (folder / "rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        command = ["eval", "rows.jsonl", "-o", "results.jsonl", "--model", model, "--home", "home"]
        subprocess.run(
            [sys.executable, "-m", "multidraft", *command],
            cwd=folder,
            check=True,
            stdout=sys.stderr,
        )
        shops = [re.sub(r"\W", "", row["expected"]["company"]).casefold() for row in rows]
        seen = [shop in shops[:at] for at, shop in enumerate(shops)]
        scored = list(zip(rows, read_lines(folder / "results.jsonl"), seen, strict=True))
        for start in range(0, len(rows), 100):
            part = scored[start : start + 100]
            report[f"rows {start + 1} to {start + len(part)}"][side] = _counts(part)
    print(json.dumps(report, indent=1))


def _counts(scored: list[tuple[Any, Any, bool]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row, result, seen in scored:
        right = same_receipt(result["answer"], row["expected"])
        accepted = result["outcome"] == "agreed"
        counts.update(errors=int(not right), accepted=int(accepted))
        counts.update(known_shop=int(seen), known_shop_errors=int(seen and not right))
        counts["accepted_right"] += accepted and right
        counts["tokens"] += result["usage"]["prompt_tokens"] + result["usage"]["output_tokens"]
        for draft in (d for d in result["drafts"] if d["kind"] and not d["attempt"]):
            counts[f"{draft['by']} drafted"] += 1
            counts[f"{draft['by']} right"] += same_receipt(draft["answer"], row["expected"])
    return counts


@main.command()
@model_option
def conversation(model: str) -> None:
    """Short Term: follow-up questions that are right, in the default topology."""
    right: Counter[str] = Counter()
    draw = random.Random(1)
    with running(DEFAULT.read_text(), model) as mind:
        for number, (text, wanted) in enumerate(list(FOLLOW_UPS.items()) * 4):
            a, b, name = draw.randint(3, 40), draw.randint(2, 20) * 2, f"talk-{number}"
            first = mind.ask(f"What is {a} times {b}?", conversation=name)
            for side, own in zip(SIDES, (None, name), strict=True):
                answer = mind.ask(text, conversation=own).answer
                right[side] += first.answer == a * b and same_number(answer, wanted(a * b))
    print(json.dumps({"follow_ups": 4 * len(FOLLOW_UPS), "right": right}))


@main.command()
@model_option
def facts(model: str) -> None:
    """Representation: questions on things that only the user's facts can tell."""
    draw, right = random.Random(1), Counter[str]()
    known: dict[str, Any] = {f"{name} port": draw.randint(2000, 9999) for name in SERVICES}
    known |= {f"{name} owner": owner for name, owner in zip(SERVICES, OWNERS, strict=True)}
    base = '[task]\ninstruction = "Reply with the bare name or number."\n'
    base += 'schema = { type = "string" }\n[[reason_plan]]\nstrategy = "direct"\n'
    for side in SIDES:
        with running(base + "[[representation]]" * (side == "with"), model) as mind:
            for name, value in known.items() if side == "with" else ():
                mind.tell(name, value)
            for name, value in known.items():
                service, what = name.split()
                asked = "Which port does {} use?" if what == "port" else "Who is the owner of {}?"
                right[side] += same_span(mind.ask(asked.format(service)).answer, value)
    print(json.dumps({"questions": len(known), "right": right}))


def _passes(project: Path) -> bool:
    command = [sys.executable, "-B", "-m", "unittest"]
    try:
        return not subprocess.run(command, cwd=project, capture_output=True, timeout=10).returncode
    except subprocess.TimeoutExpired:
        return False


@main.command()
@click.option("--model", default="smollm2-1.7b")
def repairs(model: str) -> None:
    """Imagination: what reaches the real folder. Both sides get the very same drafts."""
    counts = {side: Counter[str]() for side in SIDES}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(EXAMPLES / "repair", Path(scratch, "repair")))
        project, text = folder / "project", (folder / "multidraft.toml").read_text()
        (folder / "mine.py").write_text((folder / "mine.py").read_text() + STORED)
        voices = "".join(
            f'[[reason_plan]]\nstrategy = "mine:stored"\nnumber = {n}\n' for n in range(3)
        )
        rest = text[text.index("[[tool]]") :].replace(
            'min_outcome = "verified"', 'when_disputed = "allow"'
        )
        (folder / "without.toml").write_text(f'workspace = "project"\n{voices}{rest}')
        for head, says, body, asserted in BUGS:
            source = f'def {head}:\n    """{says}"""\n    {body}\n'
            (project / "test_stats.py").write_text(TEST.format(asserted))
            for side, file in (("with", "multidraft.toml"), ("without", "without.toml")):
                (project / "stats.py").write_text(source)
                with multidraft.open(folder / file, Path(scratch, side), model=model) as mind:
                    result = mind.ask("Mend stats.py")
                (folder / "plans.json").write_text(
                    json.dumps([draft.plan for draft in result.drafts])
                )
                changed = (project / "stats.py").read_text() != source
                counts[side][
                    "mended"
                    if _passes(project)
                    else "bad patch written"
                    if changed
                    else "left as it was"
                ] += 1
    print(json.dumps({"bugs": len(BUGS), **counts}))


if __name__ == "__main__":
    main()
