"""A job whose batches are answered in the test's own process, for the tests of rows."""

import csv
import io
import json
from pathlib import Path

from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.checks import comparer
from multidraft.formats import records as r
from multidraft.formats.answers import coerce
from multidraft.log import Entry
from multidraft.story.job_identity import load_job
from tests.command_line import run
from tests.world import drafter

READER = "perception_1"
ACTION = "action.1"
TWO_VOICES = drafter("mine:echo") + drafter("mine:say")
RECEIPT = """
[task.schema]
type = "object"
required = ["shop", "total"]
properties = { shop = { type = "string" }, total = { type = "number" } }
"""


def receipt(total, shop="Café"):
    return {"shop": shop, "total": total}


def words(text):
    """The drafts for an input: each of its words is one voice's answer. "fail" gives none."""
    return [] if text == "fail" else text.split()


class Job:
    """Stands in for the processes of the topology in the current folder. The first draft wins."""

    def __init__(self):
        self.drafts_for = words
        self.asked = []  # the text of each request, in the order in which they were answered

    def answer_queued(self, store, topology):
        tickets = store.log.queue(topology.name, True, 10_000)
        submissions = store.log.about([ticket.request for ticket in tickets], [r.Submitted])
        with store.log.transaction() as transaction:
            declared = r.Declared(topology.digest, topology.to_dict())
            cause = transaction.append(Entry(r.TOPOLOGY, declared)).id if submissions else None
            for submission in submissions:
                text = submission.record.text
                drafts = self.drafts_for(text)
                _write_round(transaction, topology, submission.request, cause, text, drafts)
                self.asked.append(text)


def _write_round(transaction, topology, request, declared, text, drafts):
    def write(topic, record, cause=None):
        return transaction.append(Entry(topic, record, request, 1, cause)).id

    compare = comparer(topology)
    voices = [f"reason_plan_{number}" for number in range(1, len(drafts) + 1)]
    seats = tuple(r.Seat(voice, voice, (READER,)) for voice in voices)
    write(ACTION, r.Opened(topology.digest, (READER,), seats), declared)
    write("percept.1", r.Perceived(text or "words on a scan"))
    ballots = []
    for number, (voice, answer) in enumerate(zip(voices, drafts, strict=True), 1):
        drafted = r.Drafted(r.Slot(voice, READER), voice, "answer", answer)
        draft = write(f"candidate.{number}", drafted)
        typed = coerce(answer, topology.task.schema or {})
        write(ACTION, r.Judged(compare.key(typed), fields=compare.fields(typed)), draft)
        ballots.append(r.Ballot(draft, voice, compare.key(typed), 1.0))
    if ballots:
        decided = r.Decided("it won", ballots[0].draft, _outcome(ballots), ballots=tuple(ballots))
        write(ACTION, decided)
        write(ACTION, r.Replied("done", drafts[0]))
    else:
        write(ACTION, r.Decided("no draft survived"))
        write(ACTION, r.Replied("failed", error="no draft survived"))
    transaction.finish(request)


def _outcome(ballots):
    if len(ballots) == 1:
        return "unconfirmed"
    return "agreed" if len({ballot.key for ballot in ballots}) == 1 else "disputed"


class _Session:
    def __init__(self, job, home, file, user):
        self._job = job
        self.topology = load_job(home, file)
        self.store = RequestStore(home, user)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.store.close()

    def wait_until_learned(self):
        pass

    def progress(self, topics, kinds):
        while True:
            yield
            self._job.answer_queued(self.store, self.topology)


def job_in_process(world, monkeypatch):
    """Give the world a topology, and have a Job answer its batches."""
    made = Job()
    world.topology(TWO_VOICES)
    monkeypatch.setattr(
        "multidraft.cli.batches.Session",
        lambda home, file, model, user: _Session(made, home, file, user),
    )
    monkeypatch.setattr("multidraft.cli.batches.collect_seldom", lambda: None)
    return made


def open_store():
    """The store of the home in the current folder."""
    return RequestStore(Home.find())


def write_rows(name="rows.jsonl", **text_by_id):
    lines = [json.dumps({"id": row, "text": text}) + "\n" for row, text in text_by_id.items()]
    Path(name).write_text("".join(lines))
    return name


def write_files(folder, **text_by_stem):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for stem, text in text_by_stem.items():
        Path(folder, f"{stem}.txt").write_text(text)
    return folder


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def parse_table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def exported(*keys, flags=()):
    """These values of each exported row. By default its id, its status and its answer."""
    rows = parse_lines(run("export", "--format", "jsonl", *flags).stdout)
    return pick(rows, *(keys or ("id", "status", "answer")))


def export_without(name, *columns):
    rows = parse_table(run("export").stdout)
    with Path(name).open("w", newline="") as file:
        kept = [column for column in rows[0] if column not in columns]
        writer = csv.DictWriter(file, kept, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
