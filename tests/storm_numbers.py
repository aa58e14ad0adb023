"""The storm's plain job: each request's right answer is its number, and some have an effect."""

import random
from collections import Counter

from multidraft.app import questions
from multidraft.app.audit.offline import audit
from multidraft.formats import records as r
from multidraft.log import scan
from multidraft.story.story import PROGRESS, stories
from tests.plans import appending, lines, plan, tool
from tests.world import drafter

EFFECT_EVERY = 40
MODEL_EVERY = 10
FILE_EVERY = 7
FILE_BYTES = 50_000
MINE = f"""
def read(request, context):
    if request.data is None:
        return request.text
    read_once = context.readings(request.data)
    return read_once(1, "last line", lambda: request.data.splitlines()[-1]).decode()

def count(percept, context, model_too=False):
    number = int(percept.text)
    if model_too and number % {MODEL_EVERY} == 1:
        context.ask("Are you there?")
    return number
"""
TOPOLOGY = (
    'model = "tiny"',
    '[[perception]]\nreader = "mine:read"',
    '[[perception]]\nreader = "mine:read"',
    "[[action]]\n[[action]]",
    drafter("mine:count"),
    drafter("mine:count", model_too=True),
    tool("mine:append", policy="allow", read_back="mine:has_line"),
    "[limits]\nlease = 1\nstall = 2\ncall_timeout = 1\nopen_rounds = 16",
)


def file_for(number):
    return random.Random(number).randbytes(FILE_BYTES) + f"\n{number}".encode()


def ending_of(story):
    if story.decision.outcome:
        return story.decision.outcome
    return story.reply.record.state if story.reply else None


def problem_with(story, effects):
    """A request must end with its number or with an error, and its effect must match that."""
    if story.reply is None:
        return f"request {story.id} has no reply"
    reply = story.reply.record
    number = int(story.id, 16)
    is_done = reply.state == "done"
    is_sound = reply.answer == number if is_done else bool(reply.error)
    if not is_sound:
        return f"request {story.id} ended as {reply}"
    if story.submitted.plan and is_done != (str(number) in effects):
        return f"request {story.id} is {reply.state}, against what the file shows"
    return None


class Numbers:
    requests_for_one = 1

    def __init__(self, with_files):
        self._with_files = with_files

    def write_job(self, world):
        world.mine(MINE)
        world.topology(*TOPOLOGY)

    def request_for(self, number):
        """Its right answer is its number.

        Some are plans that also append that to a file. Some have it only at the end of their file.
        """
        text = str(number)
        if number % EFFECT_EVERY == 0:
            return r.Submitted(text, "job", plan=plan(appending("a", text), answer=number))
        is_batch = number % 3 != 0
        if self._with_files and number % FILE_EVERY == 0:
            return r.Submitted("", "job", batch=is_batch, data=file_for(number))
        return r.Submitted(text, "job", batch=is_batch)

    def operate(self, storm):
        """Look whether an effect in doubt has happened."""
        for question in questions.open_questions(storm.store.log):
            has_happened = question.args["line"] in lines(storm.world)
            reply = "done" if has_happened else "retry"
            questions.respond(storm.store, question.id, reply, "client")

    def finish(self, storm):
        pass

    def examine(self, storm, sent):
        log = storm.store.log
        problems = [
            f"{found.rule}: {found.subject}: {found.message}" for found in audit(log).findings
        ]
        effects = Counter(lines(storm.world))
        for line, times in effects.items():
            if times > 1:
                problems.append(f"the effect {line} happened {times} times")
        endings = Counter()
        for submission in scan(log, r.INPUT, kinds=[r.Submitted]):
            (story,) = stories(log, [submission.request], PROGRESS).values()
            endings[ending_of(story)] += 1
            if problem := problem_with(story, effects):
                problems.append(problem)
        if endings.total() != sent:
            problems.append(f"{sent} were sent, and {endings.total()} are there")
        given = (self.request_for(number).data for number in range(sent))
        files = {r.file_hash(data) for data in given if data}
        if differing := files ^ storm.stored_files():
            problems.append(f"{len(differing)} files were sent and not stored, or the reverse")
        return {
            "requests": sent,
            "endings": endings,
            "effects": len(effects),
            "files": len(files),
            "problems": problems,
        }
