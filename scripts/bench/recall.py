"""Time recall in a large memory: .venv/bin/python scripts/bench/recall.py DATA

The episodes are the data's receipts and word problems, each with its numbers drawn anew. What is
timed is `context.recall()` in a drafter: the query's row, the search, the reply's row, and loading
the episodes. With --embeddings it also takes in the model's call for the query, and the stored
vectors are random ones of that model's width.
"""

import json
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from data import read_lines

import multidraft
from multidraft.base.home import Home
from multidraft.formats import records as r
from multidraft.log import Entry, open_log
from multidraft.memory.vectors import packed
from multidraft.model.servers import model_server

TOPOLOGY = 'name = "recall"\n[[reason_plan]]\nstrategy = "mine:timed"\n[[episodic]]\n'
MINE = """
import time

def timed(percept, context):
    started = time.perf_counter()
    found = context.recall()
    return [1000 * (time.perf_counter() - started), len(found)]
"""


def fill(home: Home, texts: list[str], count: int, model: str | None) -> None:
    log, draw, noise = open_log(home), random.Random(1), np.random.default_rng(1)
    width = len(model_server().embed(model, "width").vector) if model else 0
    for start in range(0, count, 1000):
        with log.transaction() as transaction:
            for number in range(start, min(count, start + 1000)):
                text = re.sub(r"[0-9]+", lambda _: str(draw.randrange(1000)), draw.choice(texts))
                request = f"{draw.getrandbits(64):016x}"
                transaction.append(Entry(r.INPUT, r.Submitted(text, "recall"), request))
                transaction.append(Entry("action.old", r.Replied("done", number), request, 1))
                transaction.append(
                    Entry(r.INPUT, r.Feedback("bench", number, str(number)), request)
                )
                if model:
                    vector = r.Embedded(model, packed(noise.normal(size=width).tolist()))
                    transaction.append(Entry("episodic.1", vector, request))
    with log.transaction() as transaction:  # the other instances have seen it all long ago
        for topic, head in log.heads().items():
            for name in ("perception_1", "reason_plan_1", "episodic_1"):
                transaction.advance(name, topic, 0, head)
    log.close()


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--episodes", default=100_000)
@click.option("--embeddings", metavar="MODEL")
def main(data: Path, episodes: int, embeddings: str | None) -> None:
    sets = {
        name: [row["text"] for row in read_lines(data / f"{name}.jsonl")]
        for name in ("receipts", "word-problems")
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch), Home(Path(scratch, "home"))
        (folder / "multidraft.toml").write_text(
            TOPOLOGY + f'embeddings = "{embeddings}"' * bool(embeddings)
        )
        (folder / "mine.py").write_text(MINE)
        fill(home, [text for texts in sets.values() for text in texts], episodes, embeddings)
        started = time.monotonic()
        with multidraft.open(folder / "multidraft.toml", home.path) as mind:
            while any(process["state"] != "idle" for process in mind.status()):
                time.sleep(0.5)
            report: dict[str, object] = {
                "episodes": episodes,
                "rebuild_s": round(time.monotonic() - started),
            }
            for name, texts in sets.items():
                answers = [mind.ask(text).answer for text in texts[:100]]
                times = sorted(ms for ms, _ in answers)
                report[name] = {
                    "median_ms": round(statistics.median(times), 1),
                    "p95_ms": round(times[94], 1),
                    "found": sum(count > 0 for _, count in answers),
                }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
