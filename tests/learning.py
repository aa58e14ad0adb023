"""Invented rows for jobs that learn, and running such a job's commands in the test's process."""

import json
import random
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from multidraft.app.request_store import RequestStore
from multidraft.story.job_identity import load_job
from tests.command_line import run, run_json
from tests.intake import parse_lines
from tests.pipeline import PATIENCE, Pipeline

TOPICS = {
    "billing": ["invoice", "refund", "charged", "payment", "receipt"],
    "delivery": ["parcel", "courier", "shipping", "arrived", "tracking"],
    "login": ["password", "locked", "account", "username", "reset"],
}
FILLER = ["please", "my", "the", "today", "again", "help", "why", "hello", "thanks", "still"]
SHOPS = ["Alder Tools Ltd", "Birch Paper GmbH", "Cedar Foods Inc", "Dogwood Print Co", "Elm Works"]
GOODS = ["Hex bolts", "Printer paper", "Oat milk", "Blue ink", "Door hinge", "Tape", "Wood glue"]
INVOICE = "supplier:name, number:id, date:date, due:date?, total:money"


def messages(count, seed=0):
    dice = random.Random(seed)
    rows = []
    for number in range(count):
        label = list(TOPICS)[number % len(TOPICS)]
        words = dice.sample(TOPICS[label], 3) + dice.sample(FILLER, 3)
        dice.shuffle(words)
        text = f"{' '.join(words)} {seed}x{number}"
        rows.append({"id": f"m{seed}-{number}", "text": text, "expected": label})
    return rows


def invoices(count, seed=0, with_lines=False):
    dice = random.Random(seed)
    return [_invoice(dice, f"i{seed}-{number}", with_lines) for number in range(count)]


def _invoice(dice, row, with_lines):
    lines = [
        {"item": item, "amount": dice.randint(100, 9000) / 100}
        for item in dice.sample(GOODS, dice.randint(2, 4))
    ]
    expected = {
        "supplier": dice.choice(SHOPS),
        "number": f"A-{dice.randint(2000, 9999)}",
        "date": f"2025-03-{dice.randint(10, 28)}",
        "due": dice.choice([None, f"2025-04-{dice.randint(10, 28)}"]),
        "total": round(sum(line["amount"] for line in lines), 2),
    }
    text = [expected["supplier"], f"Invoice No. {expected['number']}", f"Date {expected['date']}"]
    text += [f"{line['item']}    {line['amount']:.2f}" for line in lines]
    text.append(f"Total {expected['total']:.2f}")
    if expected["due"]:
        text.append(f"Pay by {expected['due']}")
    if with_lines:
        expected["lines"] = lines
    return {"id": row, "text": "\n".join(text), "expected": expected}


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def batch(rows, name="rows.jsonl"):
    """Each row's result, by its id."""
    return {result["id"]: result for result in parse_lines(run("batch", write(name, rows)).stdout)}


def teach(rows, name="known.jsonl"):
    return run("teach", write(name, rows)).stderr


def give_answers(served, rows):
    expected = {row["id"]: row["expected"] for row in rows}
    labels = [{"id": item["id"], "expected": expected[item["id"]]} for item in served]
    run("feedback", "--from", write("labels.jsonl", labels))


def review_to_the_end(rows, at_a_time=20):
    """Answers truly whatever is asked. Returns all that was served."""
    seen = []
    while served := run_json("review", "--next", at_a_time):
        give_answers(served, rows)
        seen += served
    return seen


class InProcess:
    """Stands in for the supervisor: the components run while a command waits for them."""

    def __init__(self, world):
        self._world = world
        self._cleanup = ExitStack()
        self._digest = None
        self.pipeline = None

    def attach(self, home, file, model):
        topology = load_job(home, file)
        if topology.digest != self._digest:
            self.restart()
            self._digest = topology.digest
        return _Attachment(topology)

    def restart(self):
        """As a kill would: whatever the components had in memory is lost."""
        self.stop()
        self.pipeline = self._cleanup.enter_context(Pipeline(self._world))

    def stop(self):
        self._cleanup.close()

    def changes(self):
        give_up = time.monotonic() + PATIENCE
        while time.monotonic() < give_up:
            yield
            self.pipeline.turn()
        raise AssertionError("what the command waits for did not come in time")


class _Attachment:
    has_started = False
    is_transient = True
    started_beside = ()

    def __init__(self, topology):
        self.topology = topology

    def absence(self):
        return None

    def keep(self):
        pass

    def close(self):
        pass


@pytest.fixture
def processes(world, monkeypatch):
    """With this, a command that needs a running topology starts no process."""
    stand_in = InProcess(world)
    monkeypatch.setattr("multidraft.app.session.Attachment", stand_in.attach)
    monkeypatch.setattr(RequestStore, "changes", lambda *_, **__: stand_in.changes())
    monkeypatch.setattr("multidraft.app.reviewing.turns.why_nothing_decides", lambda *_: None)
    monkeypatch.setattr("multidraft.cli.batches.collect_seldom", lambda: None)
    monkeypatch.setattr("multidraft.learner.QUIET_SECONDS", 0)
    monkeypatch.setattr("multidraft.learner.QUIET_SECONDS_BEFORE_REDRAFTING", PATIENCE)
    monkeypatch.setattr("multidraft.app.reviewing.review.LOOK_INTERVAL", 0)
    monkeypatch.setattr("multidraft.app.delivery.waiting.LOOK_INTERVAL", 0)
    monkeypatch.setattr("multidraft.deliverer.LEAST_INTERVAL", 0)
    monkeypatch.setattr("multidraft.app.bounding.carrying.LOTS", random.Random(1))
    yield stand_in
    stand_in.stop()
