"""The storm's intake job: rows and files, a Learner, audits, corrections and delivery.

A reviewer works beside the faults, so that they strike in the middle of learning and auditing too.
"""

import random
import threading
from collections import Counter
from contextlib import suppress

from multidraft.app import feedback, questions
from multidraft.app.audit.offline import audit
from multidraft.app.bounding.pile import Pile
from multidraft.app.delivery.deliveries import Deliveries
from multidraft.app.delivery.waiting import wait_for_deliveries
from multidraft.app.request_store import RequestStore
from multidraft.app.reviewing.review import Review
from multidraft.app.running_job import RunningJob
from multidraft.base.errors import Error
from multidraft.formats import records as r
from multidraft.learning.versions import Versions
from multidraft.log import scan
from multidraft.story.result import result_of
from multidraft.topology import load
from tests.plans import appending, lines, tool, write
from tests.world import drafter

LABELS = ("red", "green", "blue")
FILE_EVERY = 7
FILE_BYTES = 5000
REVIEW_PAUSE = 2.0
MINE = """
def read(request, context):
    if request.data is None:
        return request.text
    read_once = context.readings(request.data)
    return read_once(1, "last line", lambda: request.data.splitlines()[-1]).decode()

def label(percept, context, model_too=False):
    if model_too and percept.text.endswith("1"):
        context.ask("Are you there?")
    return percept.text.split()[1]
"""
TOPOLOGY = (
    f'model = "tiny"\n[task]\nschema.enum = {list(LABELS)}',
    '[[perception]]\nreader = "mine:read"',
    '[[perception]]\nreader = "mine:read"\nshares_with = "1"',
    "[[action]]\n[[action]]\n[[learner]]",
    drafter("mine:label", model_too=True),
    drafter("learned"),
    '[accept]\nmax_error = 0.2\n[deliver]\nplan = "plan.json"',
    tool(
        name="append",
        command=["sh", "-c", 'echo "$1" >> out.txt', "--", "{line}"],
        read_back=["grep", "-qxF", "--", "{line}", "out.txt"],
        policy="allow",
        when_untrusted="allow",
    ),
    "[limits]\nlease = 1\nstall = 2\ncall_timeout = 1\nopen_rounds = 16",
)


def right_label(number):
    return LABELS[number % len(LABELS)]


class Intake:
    """Each row is to be delivered too, so half of the requests are rows."""

    requests_for_one = 2

    def __init__(self):
        self._is_over = threading.Event()
        self._reviewer = None
        self._crash = None
        self._labelled = {}  # what the reviewer last said of each row

    def write_job(self, world):
        world.mine(MINE)
        world.write("out.txt", "")
        write(world, appending("a", "${row.id} ${row.revision} ${row.event} ${row.answer}"))
        self._topology = load(world.topology(*TOPOLOGY))

    def request_for(self, number):
        text = f"a {right_label(number)} thing, number {number}"
        row = {"batch": True, "row": str(number), "origin": "storm"}
        if number % FILE_EVERY:
            return r.Submitted(text, "job", **row)
        data = random.Random(number).randbytes(FILE_BYTES) + f"\n{text}".encode()
        return r.Submitted("", "job", name=f"{number}.png", media="image/png", data=data, **row)

    def operate(self, storm):
        if self._reviewer is None:
            self._reviewer = threading.Thread(target=self._review, args=(storm,), daemon=True)
            self._reviewer.start()
        for question in questions.open_questions(storm.store.log):
            has_happened = question.args["line"] in lines(storm.world)
            replies = ("no", "yes") if question.kind == "approval" else ("done", "retry")
            with suppress(questions.QuestionClosed):  # a correction has overtaken it
                questions.respond(storm.store, question.id, replies[not has_happened], "client")

    def finish(self, storm):
        """Have the reviewer see all that is left, and have that delivered."""
        self._is_over.set()
        while self._reviewer.is_alive():
            storm.keep_running()
            self._reviewer.join(0.2)
        if self._crash:
            raise self._crash
        job = RunningJob(storm.store, self._topology, lambda: None)
        for _ in range(3):
            storm.keep_running()
            wait_for_deliveries(job, retry=True)

    def _review(self, storm):
        dice = random.Random(0)
        with RequestStore(storm.world.home) as store:
            job = RunningJob(store, self._topology, lambda: None)
            while True:
                is_the_last_look = self._is_over.wait(REVIEW_PAUSE)
                try:
                    items = Review(job).next(50)
                    self._give(store, {item.row.id: None for item in items})
                    if not is_the_last_look:
                        self._change_a_settled_row(store, dice)
                        deliveries = Deliveries(store, self._topology)
                        deliveries.begin([one.position for one in deliveries.standing().failures])
                    elif not items:
                        return
                except Error:  # the log or the model is out, and a person would try again
                    continue
                except Exception as error:
                    self._crash = error
                    return

    def _give(self, store, label_by_row):
        """None is the right label."""
        given = {row: label or right_label(int(row)) for row, label in label_by_row.items()}
        labels = [
            feedback.label_for(store, store.find(store.rows().request_of_row(row)), label, "review")
            for row, label in given.items()
        ]
        self._labelled |= given
        feedback.record_labels(store, labels)

    def _change_a_settled_row(self, store, dice):
        """Always the first that was seen, since many such errors would end an audit."""
        row = next(iter(self._labelled), None)
        if row and dice.random() < 0.5:
            feedback.mark_wrong(store, store.find(store.rows().request_of_row(row)), "review")
        elif row:
            self._give(store, {row: dice.choice(LABELS)})

    def examine(self, storm, sent):
        store = storm.store
        problems = [
            f"{one.rule}: {one.subject}: {one.message}" for one in audit(store.log).findings
        ]
        rows = list(store.rows().all("job"))
        if len(rows) != sent:
            problems.append(f"{sent} rows were sent, and {len(rows)} are there")
        accepted = [row for row in rows if row.status == "accepted"]
        wrong = [row for row in accepted if row.answer != right_label(int(row.id))]
        if len(wrong) > self._topology.accept.max_error * len(accepted):
            problems.append(f"{len(wrong)} of the {len(accepted)} accepted rows are wrong")
        for row in wrong:
            if not is_a_learned_guess(row, result_of(store.find(row.request))):
                problems.append(f"row {row.id} was accepted as {row.answer}")
        for row in rows:
            if row.status in ("to review", "unfinished"):
                problems.append(f"row {row.id} is still {row.status}")
        settled = {row.id: row.answer for row in rows if row.answer is not None}
        delivered = lines(storm.world)
        problems += problems_in_delivery(delivered, settled)
        given = (self.request_for(number).data for number in range(sent))
        files = {r.file_hash(data) for data in given if data}
        if differing := files ^ storm.stored_files():
            problems.append(f"{len(differing)} files were sent and not stored, or the reverse")
        learned = Versions(store.log, self._topology).latest()
        return {
            "requests": sum(1 for _ in scan(store.log, r.INPUT, kinds=[r.Submitted])),
            "rows": Counter(row.status for row in rows),
            "wrong yet accepted": len(wrong),
            "files": len(files),
            "examples": learned.record.examples if learned else 0,
            "audits": Counter(one.state for one in Pile(store.rows(), "job").audits()),
            "deliveries": Counter(line.split()[2] for line in delivered),
            "problems": problems,
        }


def is_a_learned_guess(row, result):
    """The bound allows such an error. Any other means that a fault has mixed something up."""
    is_read_rightly = all(
        reading.text.endswith(f" {row.id}") for reading in result.percepts if reading.text
    )
    learned = [draft for draft in result.drafts if draft.learned]
    others = [draft for draft in result.drafts if draft.answer and not draft.learned]
    return (
        is_read_rightly
        and all(draft.answer == right_label(int(row.id)) for draft in others)
        and any(draft.id == result.winner and draft.answer == row.answer for draft in learned)
    )


def problems_in_delivery(delivered, settled):
    """The receiver must get each change once and in order, and end with just the settled rows."""
    problems = []
    revisions = Counter()
    received = {}
    for line in delivered:
        row, revision, event, answer = line.split()
        if int(revision) <= revisions[row]:
            problems.append(f'"{line}" came twice, or too late')
        if (event == "settled") == (row in received):
            problems.append(f'"{line}" does not follow from what came before')
        revisions[row] = int(revision)
        received[row] = answer
        if event == "withdrawn":
            del received[row]
    differing = received.items() ^ settled.items()
    return problems + [f"the receiver and the export differ on {row}" for row, _ in differing]
