"""Measure what token likelihoods add to the score: python scripts/bench/likelihood.py DATA OUT

The score is fitted to the same drafts with and without them, and judged on rows that it has not
seen. A run that was stopped goes on from the drafts in OUT. docs/reference/learning.md has the
method.
"""

import json
import operator
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from data import Row, read_lines, same_number, same_receipt
from sklearn.metrics import brier_score_loss, roc_auc_score

import multidraft
from multidraft.checks.judge import comparer
from multidraft.deciding.score import Offer, evidence_for_each
from multidraft.formats.records import Judged
from multidraft.learning.fitting import Trial, candidates, fit_scorer
from multidraft.topology import Topology, load

FOLDS = 5
RECEIPT = """
locale = "en_GB"
instruction = "Read this receipt."
schema.type = "object"
schema.required = ["company", "date", "total"]
schema.properties.company = { type = "string", format = "name" }
schema.properties.date = { type = "string", format = "date" }
schema.properties.total = { type = "number", format = "money" }
"""


class Job(NamedTuple):
    task: str
    strategy: str
    rows: int
    is_right: Callable[[Any, Any], bool]


def jobs(data: Path) -> dict[str, Job]:
    labels = sorted({row["expected"] for row in read_lines(data / "categories.jsonl")})
    sorting = f'instruction = "What is this about?"\nschema.enum = {json.dumps(labels)}'
    return {
        "categories": Job(sorting, "direct", 200, operator.eq),
        "word-problems": Job('schema.type = "number"', "compute", 200, same_number),
        "receipts": Job(RECEIPT, "select", 100, same_receipt),
    }


def drafted(file: Path, rows: list[Row], model: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as home, multidraft.open(file, home, model=model) as mind:
        for row in rows:
            drafts = [draft for draft in mind.ask(row["text"]).drafts if draft.answer is not None]
            offers = [[draft.by, draft.answer, draft.likelihood] for draft in drafts]
            yield {"expected": row["expected"], "offers": offers}


def trial_of(row: Row, topology: Topology, job: Job, with_likelihood: bool) -> Trial:
    keys = comparer(topology)

    def offer(voice: str, answer: Any, likelihood: dict[str, float]) -> Offer:
        judged = Judged(keys.key(answer), fields=keys.fields(answer))
        return Offer(voice, answer, judged, likelihood=likelihood if with_likelihood else {})

    offers = [offer(*drafted) for drafted in row["offers"]]
    right = [one for one in offers if job.is_right(one.answer, row["expected"])]
    label = right[0] if right else offer("label", row["expected"], {})
    return Trial([], candidates(evidence_for_each(offers, [], topology.task), offers, label))


def held_out_figures(trials: list[Trial]) -> str:
    """The AUC is the mean of the folds', since their scores are on different scales."""
    scores = []
    rights = []
    areas = []
    for fold in range(FOLDS):
        others = [trial for number, trial in enumerate(trials) if number % FOLDS != fold]
        weights = fit_scorer(others).weights
        tried = [trial.in_the_end[0] for trial in trials[fold::FOLDS]]
        own_scores = [one.evidence.score(weights).whole for one in tried]
        own_rights = [one.is_right for one in tried]
        scores += own_scores
        rights += own_rights
        areas.append(roc_auc_score(own_rights, own_scores))
    return f"{sum(areas) / FOLDS:.2f} | {brier_score_loss(rights, scores):.3f}"


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("out", type=Path)
@click.option("--model", default="smollm2-360m")
def main(data: Path, out: Path, model: str) -> None:
    out.mkdir(parents=True, exist_ok=True)
    print("| Set | Drafts | Right | AUC without | Brier without | AUC with | Brier with |")
    for name, job in jobs(data).items():
        file = out / f"{name}.toml"
        file.write_text(f'[task]\n{job.task}\n[[reason_plan]]\nstrategy = "{job.strategy}"')
        stored = out / f"{name}.jsonl"
        rows = read_lines(data / f"{name}.jsonl")[-job.rows :]
        with stored.open("a") as lines:
            for line in drafted(file, rows[len(read_lines(stored)) :], model):
                print(json.dumps(line), file=lines, flush=True)

        done = [row for row in read_lines(stored) if row["offers"]]
        without, with_them = (
            [trial_of(row, load(file), job, wanted) for row in done] for wanted in (False, True)
        )
        right = sum(trial.in_the_end[0].is_right for trial in without)
        figures = f"{held_out_figures(without)} | {held_out_figures(with_them)}"
        print(f"| {name} | {len(done)} | {right} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
